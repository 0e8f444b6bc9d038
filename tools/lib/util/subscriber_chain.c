// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "subscriber_chain.h"

static int append_subscriber(struct subscriber_chain *chain)
{
	int err = topicdev_subscriber_open(&chain->items[chain->count], chain->topic,
					   &chain->options);

	chain->count += !err;
	return err;
}

int subscriber_chain_open(struct subscriber_chain *chain, const char *topic,
			  const struct topicdev_subscriber_options *options)
{
	*chain = (struct subscriber_chain){ .topic = topic, .options = *options };
	chain->options.weak = true;
	return append_subscriber(chain);
}

void subscriber_chain_close(struct subscriber_chain *chain)
{
	while (chain->count)
		topicdev_subscriber_close(chain->items[--chain->count]);
}

int subscriber_chain_receive(struct subscriber_chain *chain,
			     const struct topicdev_message **message)
{
	int result = topicdev_receive(chain->items[0], message, 0);

	if (result == -EAGAIN)
		chain->cannot_extend = false;
	return result;
}

bool is_refusal_error(int error)
{
	return error == -EPROTOTYPE || error == -EACCES || error == -EPERM || error == -ENOSPC;
}

bool subscriber_chain_advance(struct subscriber_chain *chain)
{
	if (chain->count < 2)
		return false;
	topicdev_subscriber_close(chain->items[0]);
	chain->count--;
	for (size_t i = 0; i < chain->count; i++)
		chain->items[i] = chain->items[i + 1];
	chain->cannot_extend = false;
	return true;
}

int subscriber_chain_get_end_fd(const struct subscriber_chain *chain)
{
	if (!chain->count || chain->cannot_extend || chain->is_shut_down)
		return -1;
	return topicdev_subscriber_fd(chain->items[chain->count - 1]);
}

static uint64_t count_missed_messages(struct topicdev_subscriber *subscriber)
{
	struct topicdev_status status;
	struct topicdev_topic *topic;
	uint64_t missed_count = 0;

	if (topicdev_subscriber_topic(subscriber, &topic))
		return 0;
	if (!topicdev_subscriber_status(subscriber, &status) && topic->messages > status.offered)
		missed_count = topic->messages - status.offered;
	free(topic);
	return missed_count;
}

uint64_t subscriber_chain_extend(struct subscriber_chain *chain)
{
	struct pollfd end = { .fd = subscriber_chain_get_end_fd(chain) };
	struct topicdev_subscriber *newest;
	struct topicdev_status status;

	if (poll(&end, 1, 0) <= 0)
		return 0;
	newest = chain->items[chain->count - 1];
	chain->cannot_extend = chain->count == SUBSCRIBER_CHAIN_CAPACITY ||
			       topicdev_subscriber_status(newest, &status) ||
			       !(status.state == TOPICDEV_DETACHED ||
				 (status.state == TOPICDEV_CLOSED && chain->options.follow)) ||
			       append_subscriber(chain);
	if (chain->cannot_extend)
		return 0;
	/* Otherwise it would also attach to the next topic, and duplicate its messages. */
	topicdev_subscriber_shutdown(newest);
	return count_missed_messages(chain->items[chain->count - 1]);
}

void subscriber_chain_shut_down(struct subscriber_chain *chain)
{
	if (chain->count && !chain->is_shut_down)
		chain->is_shut_down = !topicdev_subscriber_shutdown(chain->items[chain->count - 1]);
}
