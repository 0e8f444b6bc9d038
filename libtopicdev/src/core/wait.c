// SPDX-License-Identifier: MIT
/* Waiting for a message: spinning, and sleeping in the kernel. */
#include <errno.h>
#include <sys/ioctl.h>

#include "atomic.h"
#include "deadline.h"
#include "device.h"
#include "wait.h"

/* The number of polls between two clock readings while spinning. */
#define SPIN_ROUNDS 512

/* A pause instruction after every poll would add its duration to each message's latency. */
#define ROUNDS_PER_PAUSE 32

/* How long to poll after the last message of a burst: about the cost of a sleep. */
#define BUSY_POLL_NS 5000

/* Only a hint: the receive that follows checks again. */
static __always_inline bool has_queue_changed(const struct topicdev_subscriber *subscriber)
{
	const struct td_pending *pending = &subscriber->pending;

	if (load_relaxed(&subscriber->ring->turn) != subscriber->turn)
		return true;
	if (pending->grant.limit)
		return pending->base + load_relaxed(&pending->ring->head.count) !=
		       subscriber->position;
	return load_relaxed(&subscriber->ring->head) != subscriber->position;
}

/* Returns whether the queue has changed. */
static bool spin_until_changed(const struct topicdev_subscriber *subscriber, uint64_t deadline_ns)
{
	uint64_t end_ns = 0, now_ns;

	for (;;) {
		for (int round = 1; round <= SPIN_ROUNDS; round++) {
			if (has_queue_changed(subscriber))
				return true;
			if (round % ROUNDS_PER_PAUSE == 0)
				td_relax_cpu();
		}
		now_ns = td_get_local_time_ns();
		end_ns = end_ns ?: now_ns + (uint64_t)(subscriber->spin_ns & INT64_MAX);
		if (now_ns >= end_ns || (deadline_ns && now_ns >= deadline_ns) ||
		    load_acquire(&subscriber->ring->state) > TOPIC_STATE_ATTACHED)
			return false;
	}
}

/*
 * A subscriber that is faster than a burst would sleep after every few messages, and each wake-up
 * costs the publisher a system call.
 * Returns whether the queue has changed.
 */
static bool busy_poll(const struct topicdev_subscriber *subscriber)
{
	uint64_t publish_time_ns = subscriber->slot->public.publish_time_ns;

	if (subscriber->position - subscriber->last_sleep_position < 2)
		return false;
	while (!has_queue_changed(subscriber))
		if (td_get_host_time_ns() - publish_time_ns > BUSY_POLL_NS)
			return false;
	return true;
}

int td_fail_wait(const struct topicdev_subscriber *subscriber, int code)
{
	if (code == ETIMEDOUT || code == EINTR)
		return td_fail(code, "%s waiting for a message on '%s'",
			       code == EINTR ? "interrupted while" : "timed out",
			       subscriber->address.name);
	return td_fail_ioctl(code, "receive from", subscriber->address.name);
}

int td_wait_until_readable(struct topicdev_subscriber *subscriber, uint64_t deadline_ns)
{
	if (subscriber->spin_ns ? spin_until_changed(subscriber, deadline_ns) :
				  busy_poll(subscriber))
		return 0;
	subscriber->last_sleep_position = subscriber->position;
	if (!ioctl(subscriber->handle.fd, TOPIC_IOC_WAIT, deadline_ns ? &deadline_ns : NULL))
		return 0;
	return td_fail_wait(subscriber, errno);
}
