/* SPDX-License-Identifier: MIT */
/*
 * A weak subscription that keeps up with restarts of its publisher.
 *
 * A weak subscriber does not keep its topic alive, and it attaches to the next topic only after its
 * queue has been drained. A slow consumer would therefore miss the first messages of a restarted
 * publisher. A chain opens a successor as soon as the topic ends, and switches to the successor
 * after the backlog.
 */
#ifndef UTIL_SUBSCRIBER_CHAIN_H
#define UTIL_SUBSCRIBER_CHAIN_H

#include <topicdev.h>

#define SUBSCRIBER_CHAIN_CAPACITY 8

struct subscriber_chain {
	const char *topic;
	struct topicdev_subscriber_options options;
	struct topicdev_subscriber *items[SUBSCRIBER_CHAIN_CAPACITY]; /* oldest first */
	size_t count; /* 0 while closed */
	bool cannot_extend; /* until the backlog has been drained */
	bool is_shut_down;
};

/*
 * Opens a weak subscriber, and returns the result of topicdev_subscriber_open(). @topic and the
 * pointers in @options must outlive the chain.
 */
int subscriber_chain_open(struct subscriber_chain *chain, const char *topic,
			  const struct topicdev_subscriber_options *options);
void subscriber_chain_close(struct subscriber_chain *chain);

/* Returns the subscriber that messages are received from, or NULL if @chain is closed. */
static inline struct topicdev_subscriber *
subscriber_chain_get_current(struct subscriber_chain *chain)
{
	return chain->count ? chain->items[0] : NULL;
}

/* topicdev_receive() on the current subscriber, without waiting. */
int subscriber_chain_receive(struct subscriber_chain *chain,
			     const struct topicdev_message **message);

/* Returns whether @error from a receive is a refusal, after which the subscriber remains usable. */
bool is_refusal_error(int error);

/*
 * Call after a receive has returned 0, with no message held. Replaces the current subscriber with
 * its successor, or returns false if there is none.
 */
bool subscriber_chain_advance(struct subscriber_chain *chain);

/*
 * Returns a descriptor, or -1, to poll with an empty event mask while the caller is not receiving.
 * Any event on it calls for subscriber_chain_extend().
 */
int subscriber_chain_get_end_fd(const struct subscriber_chain *chain);

/*
 * Opens a successor if the newest subscriber's topic has ended. Returns the number of messages that
 * the next topic had already published without it.
 */
uint64_t subscriber_chain_extend(struct subscriber_chain *chain);

/* Stops new messages from being queued. The backlog can still be received. */
void subscriber_chain_shut_down(struct subscriber_chain *chain);

#endif
