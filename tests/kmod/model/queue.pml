/* SPDX-License-Identifier: MIT */
/*
 * Shared by both models: the memory model, and the operations of kmod/queue.c, kmod/policy.c and
 * kmod/fanout.c on one subscriber's queue. Tickets and read() are not modelled.
 *
 * Stores to shared memory pass through a FIFO buffer per processor, so a load can be reordered
 * before an earlier store unless a barrier separates them. Other reorderings, which acquire and
 * release operations forbid, are not modelled.
 *
 * The environment variable POLICY selects the policy, and FAULT removes one safeguard. The
 * including file defines MESSAGES and MEMORY_SIZE.
 */
#define DEPTH 2

#define REJECT_NEWEST 0
#define DROP_OLDEST 1
#define KEEP_LATEST 2
#define BLOCK 3
#define evicts (policy == DROP_OLDEST || policy == KEEP_LATEST)

#define NO_BARRIER_AFTER_SLOT_CLAIM 1
#define NO_BARRIER_IN_TURN 2
#define NO_BARRIER_BEFORE_WAKE 3
#define NO_BARRIER_AFTER_BLOCKED 4
#define TURN_IS_NOT_CHECKED 5
#define ACCEPTED_IS_NOT_CHECKED 6
#define BLOCKED_IS_NOT_CHECKED 7

byte policy, fault;

/* Addresses in shared memory. The writer of each word also keeps a private copy. */
#define HEAD 0
#define TURN 1
#define TAIL 2
#define ACCEPTED 3
#define BLOCKED 4
#define CURSOR 5
#define SLOT(position) (6 + (position) % DEPTH)
#define QUEUE_MEMORY_SIZE (6 + DEPTH)
byte memory[MEMORY_SIZE];

/* The kernel's stores are all under one lock, so one buffer serves it on every processor. */
chan kernel_stores = [16] of { byte, byte };
chan reader_stores = [2] of { byte, byte };

/* The kernel's private state. */
bool locked, blocked, reader_sleeps;
byte head, tail, claim, accepted, turn, taken;
byte queued[DEPTH];

#define full (head - tail == DEPTH)

/* The specification's state. Messages are numbered from 1, and each is received or lost once. */
bool accounted[MESSAGES + 1];
byte accounted_count, last_received, received;

inline account_for(message)
{
	assert(message && !accounted[message]);
	accounted[message] = true;
	accounted_count++
}

inline finish_receive(message)
{
	assert(message > last_received);
	account_for(message);
	last_received = message;
	received++;
	message = 0
}

inline read_environment()
{
	c_code {
		now.policy = atoi(getenv("POLICY"));
		now.fault = atoi(getenv("FAULT"));
	}
}

inline barrier(stores, removing_fault)
{
	len(stores) == 0 || fault == removing_fault
}

/* Locking drains the caller's store buffer, and makes the previous holder's stores visible. */
inline lock(stores)
{
	atomic { !locked && len(stores) == 0 && len(kernel_stores) == 0 -> locked = true }
}

proctype store_buffers()
{
	byte address, value;

end:	do
	:: d_step { kernel_stores?address, value -> memory[address] = value; address = 0; value = 0 }
	:: d_step { reader_stores?address, value -> memory[address] = value; address = 0; value = 0 }
	od
}

/* topic_queue_reap_claim() */
inline reap_claim()
{
	d_step {
		if
		:: memory[CURSOR] != claim && memory[CURSOR] > tail && memory[CURSOR] <= head ->
			taken = taken + memory[CURSOR] - tail;
			tail = memory[CURSOR];
			accepted = tail
		:: else
		fi;
		claim = memory[CURSOR]
	}
}

/* topic_queue_is_empty(), for a head that has been loaded already */
#define is_empty(loaded_head) \
	((memory[CURSOR] == loaded_head && loaded_head != claim) || tail == loaded_head)

inline begin_turn()
{
	atomic { turn++; kernel_stores!TURN, turn };
	barrier(kernel_stores, NO_BARRIER_IN_TURN);
	reap_claim()
}

inline end_turn()
{
	atomic {
		turn++;
		kernel_stores!TAIL, tail;
		kernel_stores!ACCEPTED, accepted;
		kernel_stores!TURN, turn
	}
}

/* evict_for() */
inline evict_if_full()
{
	d_step {
		if
		:: full ->
			do
			:: full || (policy == KEEP_LATEST && head != tail) ->
				account_for(queued[tail % DEPTH]);
				tail++
			:: else -> break
			od
		:: else
		fi;
		skip
	}
}

/* topic_queue_push() */
inline push(message)
{
	atomic {
		assert(!full);
		queued[head % DEPTH] = message;
		kernel_stores!SLOT(head), message;
		head++;
		kernel_stores!HEAD, head
	}
}

/* topic_queue_check_room() */
inline check_space()
{
	if
	:: full && !blocked -> reap_claim()
	:: else
	fi;
	if
	:: full ->
		if
		:: atomic { !blocked -> blocked = true; kernel_stores!BLOCKED, 1 }
		:: else
		fi;
		barrier(kernel_stores, NO_BARRIER_AFTER_BLOCKED);
		reap_claim()
	:: else
	fi
}

/* The part of topic_queue_offer() that comes before the message is pushed or rejected. */
inline make_space()
{
	reap_claim();
	if
	:: full && evicts -> begin_turn(); evict_if_full(); end_turn()
	:: else
	fi
}

inline wake_subscribers()
{
	barrier(kernel_stores, NO_BARRIER_BEFORE_WAKE);
	reader_sleeps = false
}

/* claim_slot() and is_slot_claim_accepted() of the library. The including file defines sync(). */
inline claim_slot(copy)
{
	atomic { position++; reader_stores!CURSOR, position };
	barrier(reader_stores, NO_BARRIER_AFTER_SLOT_CLAIM);
	if
	:: evicts && fault != TURN_IS_NOT_CHECKED && memory[TURN] != known_turn ->
		if
		:: memory[ACCEPTED] != position -> sync()
		:: else
		fi;
		if
		:: memory[ACCEPTED] != position || fault == ACCEPTED_IS_NOT_CHECKED ->
			copy = 0;
			goto start
		:: else
		fi
	:: else
	fi
}

inline notify_space()
{
	if
	:: memory[BLOCKED] && fault != BLOCKED_IS_NOT_CHECKED -> sync()
	:: else
	fi
}
