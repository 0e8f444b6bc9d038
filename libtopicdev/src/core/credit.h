/* SPDX-License-Identifier: MIT */
#ifndef TD_CREDIT_H
#define TD_CREDIT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/single_threaded.h>

#include <linux/topic.h>

#include "atomic.h"

/**
 * struct td_credit - a publisher's side of the submission ring
 * @skip_count: number of publishes to make by system call before trying credit again. It is only a
 *	hint, and is accessed without @locked.
 * @min_size: minimum size of a message that can be appended
 * @size_range: maximum size of such a message minus @min_size
 * @locked: try-lock that protects the members below. A thread that fails to take it publishes by
 *	system call.
 * @count: number of committed entries
 * @offset: offset of the next payload in the ring's data
 * @ring: the submission ring, or NULL until it is mapped
 * @granted: the current credit, with the remaining class_counts. Its count is 0 if there is none.
 * @backoff: grows exponentially while credit is refused or hardly used, and sets @skip_count
 * @probe_count: number of consecutive requests made before @ring was mapped, or for another size
 */
struct td_credit {
	uint32_t skip_count;
	uint32_t min_size;
	uint32_t size_range;
	bool locked;
	uint32_t count;
	uint32_t offset;
	struct topic_submission *ring;
	struct topic_credit granted;
	uint32_t backoff;
	uint32_t probe_count;
};

/* How to publish a message that the previous credit did not cover. */
enum td_credit_action {
	TD_CREDIT_APPEND, /* append it under the new credit */
	TD_CREDIT_SYSCALL, /* publish it by system call */
	TD_CREDIT_SYSCALL_AND_REQUEST, /* likewise, to wake subscribers; then request credit */
};

void td_credit_init(struct td_credit *credit, const struct topic_contract *contract);
void td_credit_destroy(struct td_credit *credit);
void td_credit_invalidate_after_fork(struct td_credit *credit);
void td_credit_populate(struct td_credit *credit, int fd);

/*
 * These require the lock. @size is the size of the next message. The requests return 0 or a positive
 * errno value; td_credit_request_or_map() maps the submission ring if the kernel requires that.
 */
enum td_credit_action td_credit_renew(struct td_credit *credit, int fd, uint32_t size);
int td_credit_request(struct td_credit *credit, int fd, uint32_t size);
int td_credit_request_or_map(struct td_credit *credit, int fd, uint32_t size);

static __always_inline bool td_credit_allows_size(const struct td_credit *credit, const void *data,
						  size_t size)
{
	/* A NULL payload takes the system call, which reports the error. */
	return size - credit->min_size <= credit->size_range && data;
}

/* Returns true, and decrements skip_count, if this publish must use a system call. */
static __always_inline bool td_credit_skip(struct td_credit *credit)
{
	uint32_t skip_count = load_relaxed(&credit->skip_count);

	if (skip_count)
		store_relaxed(&credit->skip_count, skip_count - 1);
	return skip_count;
}

static __always_inline bool td_credit_try_lock(struct td_credit *credit)
{
	if (!__libc_single_threaded)
		return !__atomic_exchange_n(&credit->locked, true, __ATOMIC_ACQUIRE);

	/* Only a signal handler can interrupt this sequence, and it unlocks before returning. */
	if (load_relaxed(&credit->locked))
		return false;
	store_relaxed(&credit->locked, true);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return true;
}

static __always_inline void td_credit_unlock(struct td_credit *credit)
{
	store_release(&credit->locked, false);
}

static __always_inline bool td_credit_is_open(const struct td_credit *credit)
{
	return credit->granted.count && !load_relaxed(&credit->ring->head.closed);
}

/* Writes entry @index without committing it. Returns false if the credit does not cover it. */
static __always_inline bool td_credit_append(struct td_credit *credit, uint32_t index,
					     const void *data, uint32_t size, uint64_t now_ns,
					     uint64_t source_time_ns)
{
	uint32_t *class_count = credit->granted.class_counts, offset = credit->offset;
	struct topic_submission *ring = credit->ring;

	if (unlikely(size > TOPIC_INLINE_SIZE))
		class_count += 26 - __builtin_clz(size - 1);
	if (unlikely(index >= credit->granted.count || offset > TOPIC_SUBMISSION_MAX_OFFSET ||
		     !*class_count))
		return false;
	--*class_count;
	credit->offset = offset + ((size + TOPIC_RECORD_ALIGN - 1) & -TOPIC_RECORD_ALIGN);
	ring->entries[index] = (struct topic_submission_entry){
		.publish_time_ns = now_ns,
		.source_time_ns = source_time_ns,
		.offset = offset,
		.size = size,
	};
	memcpy(ring->data + offset, data, size);
	return true;
}

/* Publishes the entries up to @count. Returns false, publishing none, if the credit is revoked. */
static __always_inline bool td_credit_commit(struct td_credit *credit, uint32_t count)
{
	const uint32_t unit = (union topic_submission_head){ .count = 1 }.word;
	uint32_t expected = credit->count * unit;

	/* Pairs with the acquires of the count, by readers and by the kernel's close_grant(). */
	if (unlikely(!__atomic_compare_exchange_n(&credit->ring->head.word, &expected, count * unit,
						  false, __ATOMIC_RELEASE, __ATOMIC_RELAXED)))
		return false;
	credit->count = count;
	return true;
}

#endif
