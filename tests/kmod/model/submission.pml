/* SPDX-License-Identifier: MIT */
/*
 * The submission protocol of kmod/credit.c, kmod/submission.c and libtopicdev/src/core, between a
 * publisher, a reader that takes entries in place and sleeps, and a third thread. The third thread
 * closes the topic if CLOSES=1 is set, and otherwise flushes. Size classes are not modelled.
 *
 * To keep the search short, the kernel's loads between two barriers under its lock are one step. Its
 * stores still become visible one at a time.
 *
 * The publisher has no store buffer: its compare-and-swap follows its stores with no load between.
 * The block policy is left out, because it gets credit only where reject-newest would accept.
 */
#define MESSAGES 3

#define MODE QUEUE_MEMORY_SIZE
#define LIMIT (MODE + 1)
#define CLAIM_BASE (MODE + 2)
#define PENDING_ACCEPTED (MODE + 3)
#define PENDING_CLAIM (MODE + 4)
#define STATE (MODE + 5)
#define COUNT (MODE + 6)
#define CLOSED (MODE + 7)
#define ENTRY(index) (MODE + 8 + (index))
#define MEMORY_SIZE ENTRY(MESSAGES)

#include "queue.pml"

#define NO_BARRIER_AFTER_REVOKE 11
#define COMMIT_IS_NOT_ATOMIC 12
#define NO_BARRIER_AFTER_ENTRY_CLAIM 13
#define ENTRY_CLAIM_IS_ASSUMED_ACCEPTED 14
#define ENTRY_CLAIM_IS_ASSUMED_VOID 15
#define CLAIM_BASE_IS_CONSTANT 16
#define WAITER_DOES_NOT_REVOKE 17
#define REVOKE_DOES_NOT_FLUSH 18
#define WAITER_IS_NOT_RECHECKED 19
#define DEPTH_IS_NOT_CHECKED 20
#define CLOSE_DOES_NOT_FLUSH 21
#define STATE_IS_READ_LAST 22
#define TURN_RESETS_POSITION 23
#define QUEUE_IS_READ_AFTER_UNLOCK 24

#define GRANT_NONE 0
#define GRANT_ACCEPT 1
#define GRANT_REJECT 2
#define GRANT_POLICY 3

bool closes;
#define message_count (MESSAGES - closes)

/* The kernel's private state. There is a grant unless grant_mode is GRANT_NONE. */
bool grant_closed, topic_closed;
byte grant_mode, grant_limit, grant_count, claim_base, flush_next;

/*
 * The specification's state: the number of publishes that have taken effect, those of them that were
 * reported as rejected, and the number of receives that have returned.
 */
byte published, rejected, returned;

#define claimed_count (memory[PENDING_CLAIM] > claim_base && \
		       memory[PENDING_CLAIM] <= claim_base + grant_count -> \
		       memory[PENDING_CLAIM] - claim_base : 0)

inline close_grant()
{
	if
	:: !grant_closed ->
		atomic { grant_closed = true; kernel_stores!CLOSED, 1 };
		barrier(kernel_stores, NO_BARRIER_AFTER_REVOKE);
		grant_count = memory[COUNT]
	:: else
	fi
}

inline accept_pending_claim()
{
	flush_next = claimed_count;
	reap_claim();
	atomic {
		if
		:: flush_next && head == tail ->
			taken = taken + flush_next;
			tail = tail + flush_next;
			head = tail;
			kernel_stores!HEAD, head;
			kernel_stores!PENDING_ACCEPTED, claim_base + flush_next
		:: else -> flush_next = 0
		fi
	}
}

/* topic_flush(). It evicts for one entry at a time, where the kernel may evict ahead. */
inline flush()
{
	if
	:: grant_mode != GRANT_NONE ->
		close_grant();
		if
		:: grant_mode != GRANT_REJECT ->
			begin_turn();
			accept_pending_claim();
			do
			:: atomic {
				flush_next < grant_count ->
				reap_claim();
				if
				:: evicts -> evict_if_full()
				:: else
				fi;
				push(memory[ENTRY(flush_next)]);
				flush_next++
			}
			:: else -> break
			od;
			atomic { kernel_stores!LIMIT, 0; end_turn() }
		:: else
		fi;
		atomic {
			kernel_stores!MODE, GRANT_NONE;
			grant_mode = GRANT_NONE;
			grant_closed = false;
			grant_limit = 0;
			grant_count = 0;
			flush_next = 0
		}
	:: else
	fi
}

/* try_grant(). Sets credit, which stays 0 if there is none. */
inline request_credit()
{
	lock(kernel_stores);
	flush();
	reap_claim();
	if
	:: !evicts -> check_space()
	:: else
	fi;
	if
	:: atomic {
		!topic_closed && (!reader_sleeps || (full && !evicts)) ->
		grant_mode = (evicts -> GRANT_POLICY : (full -> GRANT_REJECT : GRANT_ACCEPT));
		grant_limit = (grant_mode == GRANT_ACCEPT -> DEPTH - (head - tail) : MESSAGES);
		credit = grant_limit;
		rejects = grant_mode == GRANT_REJECT;
		kernel_stores!COUNT, 0;
		kernel_stores!CLOSED, 0;
		kernel_stores!MODE, grant_mode
	};
		/* open_queues() */
		if
		:: !rejects ->
			begin_turn();
			atomic {
				credit = (reader_sleeps && fault != WAITER_IS_NOT_RECHECKED -> 0 : credit);
				claim_base = claim_base + (fault == CLAIM_BASE_IS_CONSTANT -> 0 : MESSAGES);
				kernel_stores!LIMIT, grant_limit;
				kernel_stores!CLAIM_BASE, claim_base;
				end_turn()
			};
			if
			:: !credit -> flush()
			:: else
			fi
		:: else
		fi
	:: else
	fi;
	/* A processor sees its own stores. */
	atomic { len(kernel_stores) == 0 -> locked = false }
}

inline finish_commit()
{
	count++;
	memory[COUNT] = count;
	published++;
	if
	:: rejects ->
		/* A receive that has returned has freed a slot, which the publisher must see. */
		assert(published - 1 - rejected - returned >= DEPTH);
		rejected++;
		account_for(published)
	:: else
	fi
}

/* Tries each message through the ring, with or without new credit, and then by system call. */
proctype publisher()
{
	byte credit, count;
	bool rejects;

start:
	if
	:: published == message_count -> goto done
	:: published < message_count && count < credit
	:: atomic { published < message_count && count == credit -> credit = 0; count = 0; rejects = false };
		if
		:: atomic { request_credit() }
		:: skip
		fi
	fi;

	/* td_credit_append() and td_credit_commit() */
	if
	:: count < credit ->
		memory[ENTRY(count)] = published + 1;
		if
		:: atomic { !memory[CLOSED] && fault != COMMIT_IS_NOT_ATOMIC -> finish_commit() };
			goto start
		:: !memory[CLOSED] && fault == COMMIT_IS_NOT_ATOMIC -> atomic { finish_commit() };
			goto start
		:: memory[CLOSED]
		fi
	:: else
	fi;

	/* fanout() */
	atomic {
		credit = 0;
		count = 0;
		rejects = false;
		lock(kernel_stores);
		if
		:: topic_closed -> locked = false; goto done
		:: else
		fi;
		flush();
		make_space();
		if
		:: full -> published++; rejected++; account_for(published); locked = false
		:: else -> push(published + 1); locked = false; wake_subscribers(); published++
		fi
	};
	goto start;
done:
	skip
}

/* Any call that flushes, such as TOPIC_IOC_STATUS, after a waiter has revoked the credit. */
proctype flusher()
{
end:	atomic {
		grant_closed && !locked && len(kernel_stores) == 0 -> locked = true;
		flush();
		locked = false
	}
}

/* topic_end() */
proctype closer()
{
	atomic {
		lock(kernel_stores);
		if
		:: fault != CLOSE_DOES_NOT_FLUSH -> flush()
		:: else
		fi;
		topic_closed = true;
		kernel_stores!STATE, 1;
		locked = false
	};
	atomic { len(kernel_stores) == 0 -> reader_sleeps = false }
}

/* topic_subscriber_sync() */
inline sync()
{
	atomic {
		lock(reader_stores);
		flush();
		reap_claim();
		if
		:: evicts -> begin_turn(); end_turn()
		:: else
		fi;
		if
		:: blocked -> blocked = false; kernel_stores!BLOCKED, 0
		:: else
		fi;
		len(kernel_stores) == 0 -> locked = false
	}
}

inline load_readable()
{
	loaded = memory[HEAD];
	atomic { readable = !is_empty(loaded); loaded = 0 }
}

/* topic_revoke_credit(). Sets readable. */
inline revoke_credit()
{
	if
	:: memory[MODE] != GRANT_NONE && fault != WAITER_DOES_NOT_REVOKE ->
		atomic {
			lock(reader_stores);
			if
			:: grant_mode != GRANT_NONE ->
				close_grant();
				if
				:: grant_mode != GRANT_REJECT && is_empty(head) &&
				   claimed_count != grant_count && fault != REVOKE_DOES_NOT_FLUSH ->
					flush()
				:: else
				fi
			:: else
			fi;
			len(kernel_stores) == 0 -> readable = !is_empty(head); locked = false
		};
		if
		:: fault == QUEUE_IS_READ_AFTER_UNLOCK -> load_readable()
		:: else
		fi
	:: else -> load_readable()
	fi
}

proctype reader()
{
	byte position, known_turn, base, limit, known_claim_base, loaded, copy, min_message;
	bool has_ended, readable;

start:
	atomic {
		copy = 0;
		has_ended = memory[STATE];
		/* An evicting queue has already dropped the messages below min_message. */
		min_message = (evicts && published > DEPTH -> published - DEPTH + 1 : 0)
	};
	loaded = memory[TURN];
	if
	:: loaded % 2 -> loaded = 0; goto retry_after_sync
	:: loaded % 2 == 0 && loaded != known_turn ->
		/* adopt_turn() */
		d_step {
			if
			:: memory[TURN] == loaded ->
				known_turn = loaded;
				base = memory[HEAD];
				limit = memory[LIMIT];
				known_claim_base = memory[CLAIM_BASE];
				if
				:: evicts || position < memory[TAIL] || position > base ||
				   fault == TURN_RESETS_POSITION -> position = memory[TAIL]
				:: else
				fi
			:: else
			fi;
			loaded = 0
		};
		goto start
	:: else -> loaded = 0
	fi;

	/* take_fast_path() and check_backlog(). Only an empty queue needs the turn checked again. */
	loaded = (limit -> base + memory[COUNT] : memory[HEAD]);
	if
	:: loaded == position && limit && memory[TURN] != known_turn -> loaded = 0; goto start
	:: loaded == position && (!limit || memory[TURN] == known_turn) -> loaded = 0; goto wait
	:: loaded < position || (limit && loaded > position + DEPTH && fault != DEPTH_IS_NOT_CHECKED) ->
		loaded = 0;
		goto retry_after_sync
	:: else -> loaded = 0
	fi;

	if
	:: position >= base && position < base + limit ->
		/* take_entry() */
		copy = memory[ENTRY(position - base)];
		reader_stores!PENDING_CLAIM, known_claim_base + position - base + 1;
		barrier(reader_stores, NO_BARRIER_AFTER_ENTRY_CLAIM);
		if
		:: memory[TURN] != known_turn && fault != ENTRY_CLAIM_IS_ASSUMED_ACCEPTED ->
			/* resolve_entry_claim() */
			memory[TURN] % 2 == 0;
			if
			:: memory[PENDING_ACCEPTED] != known_claim_base + position - base + 1 ||
			   fault == ENTRY_CLAIM_IS_ASSUMED_VOID -> goto start
			:: else
			fi
		:: else
		fi;
		position++
	:: else ->
		copy = memory[SLOT(position)];
		claim_slot(copy)
	fi;
	d_step { assert(copy >= min_message); min_message = 0; finish_receive(copy) };
	notify_space();
	returned++;
	goto start;

retry_after_sync:
	sync();
	goto start;

wait:
	if
	:: has_ended || (memory[STATE] && fault == STATE_IS_READ_LAST) -> goto done
	:: else
	fi;
	/* topic_endpoint_wait() joins the wait queue with a barrier. */
	atomic { len(reader_stores) == 0 -> reader_sleeps = true; min_message = 0 };
	revoke_credit();
	if
	:: !readable && !memory[STATE] ->
end_asleep:	!reader_sleeps
	:: else -> atomic { reader_sleeps = false; readable = false }
	fi;
	goto start;
done:
	skip
}

init {
	read_environment();
	c_code { now.closes = atoi(getenv("CLOSES")); };
	atomic {
		run store_buffers();
		run reader();
		run publisher();
		if
		:: closes -> run closer()
		:: else -> run flusher()
		fi
	};

	/*
	 * Once all processes are blocked, no message may be unread or lost and the counts must be
	 * exact.
	 */
	timeout;
	atomic { flush(); reap_claim() };
	assert(accounted_count == published && head == tail && taken == received);
	assert(published == message_count || topic_closed)
}
