/* SPDX-License-Identifier: MIT */
/*
 * Publishes at a fixed rate or, without one, as fast as the subscribers receive. A file is read far
 * faster than a queue drains, so without backpressure nearly all of its messages would be lost.
 */
#ifndef TOPICCTL_SENDER_H
#define TOPICCTL_SENDER_H

#include <topicdev.h>
#include <topicdev/rate.h>

#include "util/buffer.h"

struct sender {
	/* Set by the caller */
	struct topicdev_publisher *publisher;
	const char *topic_name;
	enum topicdev_clock clock; /* of the source times */
	double hz; /* 0 for no fixed rate */
	int64_t stall_timeout_ns; /* how long to wait for a full reject-newest queue */
	int64_t timeout_ns; /* how long to wait for a full queue with the block policy */

	/* For the caller to read */
	uint64_t published_count;
	uint64_t rejected_count;

	/* Private */
	struct topicdev_rate rate;
	bool is_due; /* the wait for the next message's cycle is over */
	struct buffer skipped; /* of struct skipped_subscriber */
};

/* Returns the value that the publisher's wait_rejecting option must have. */
static inline bool sender_uses_backpressure(const struct sender *sender)
{
	return !sender->hz && sender->stall_timeout_ns;
}

/* Waits until the rate allows the next message. Returns false after a stop request. */
bool sender_wait_until_due(struct sender *sender);

/*
 * Sets the source times of @messages and publishes them, unless a stop is requested first. Reports
 * errors, and returns an exit status.
 */
int sender_send(struct sender *sender, struct topicdev_outgoing *messages, size_t count);

void sender_close(struct sender *sender);

#endif
