/* SPDX-License-Identifier: MIT */
/*
 * The mapped ring between a publisher that makes system calls and the reader of
 * libtopicdev/src/core/receive.c: claims, evictions, and both sides' sleeps and wake-ups.
 */
#define MESSAGES 5
#define MEMORY_SIZE QUEUE_MEMORY_SIZE

#include "queue.pml"

bool publisher_sleeps;

proctype publisher()
{
	byte message = 1;

	do
	:: message > MESSAGES -> break
	:: else ->
		lock(kernel_stores);
		if
		:: policy == BLOCK -> check_space()
		:: else -> make_space()
		fi;

		if
		:: full && policy == BLOCK ->
			/* topic_endpoint_wait() joins the wait queue, then checks again. */
			locked = false;
			publisher_sleeps = true;
			lock(kernel_stores);
			check_space();
			atomic { publisher_sleeps = publisher_sleeps && full; locked = false };
			!publisher_sleeps
		:: atomic { full && policy != BLOCK -> account_for(message); message++; locked = false }
		:: else ->
			atomic { push(message); message++; locked = false };
			wake_subscribers()
		fi
	od
}

/* topic_subscriber_sync() */
inline sync()
{
	lock(reader_stores);
	reap_claim();
	if
	:: evicts -> begin_turn(); end_turn()
	:: else
	fi;
	if
	:: atomic { blocked -> blocked = false; kernel_stores!BLOCKED, 0; locked = false };
		publisher_sleeps = false
	:: else -> locked = false
	fi;
	/* A processor sees its own stores. */
	len(kernel_stores) == 0
}

proctype reader()
{
	byte position, known_turn, loaded, copy;

start:
	loaded = memory[TURN];
	if
	:: loaded % 2 -> loaded = 0; sync(); goto start
	:: loaded % 2 == 0 && loaded != known_turn ->
		/* adopt_turn() */
		d_step {
			if
			:: memory[TURN] == loaded -> known_turn = loaded; position = memory[TAIL]
			:: else
			fi;
			loaded = 0
		};
		goto start
	:: else -> loaded = 0
	fi;

	if
	:: position == memory[HEAD] ->
		/* topic_endpoint_wait() joins the wait queue with a barrier. */
		atomic { len(reader_stores) == 0 -> reader_sleeps = true };
		loaded = memory[HEAD];
		if
		:: is_empty(loaded) ->
			loaded = 0;
end_asleep:		!reader_sleeps
		:: else -> atomic { reader_sleeps = false; loaded = 0 }
		fi;
		goto start
	:: else
	fi;

	copy = memory[SLOT(position)];
	claim_slot(copy);
	d_step { finish_receive(copy) };
	notify_space();
	goto start
}

init {
	read_environment();
	atomic { run store_buffers(); run reader(); run publisher() };

	/*
	 * Once all processes are blocked, no wake-up may have been lost and the counts must be
	 * exact.
	 */
	timeout;
	reap_claim();
	assert(accounted_count == MESSAGES && head == tail && taken == received);
	assert(policy != BLOCK || received == MESSAGES)
}
