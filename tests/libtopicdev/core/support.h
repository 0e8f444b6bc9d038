/* SPDX-License-Identifier: MIT */
/* Helpers for the core library's tests. The harness runs each test in its own process. */
#ifndef CORE_SUPPORT_H
#define CORE_SUPPORT_H

#include "library_assert.h"
#include "numbered_message.h"
#include "process.h"

#define TIMEOUT_NS ((int64_t)(TIMEOUT_MS * MS))

/* Too large for a ring slot and for the submission ring. */
#define POOLED_SIZE 5000

#define PUBLISHER_OPTIONS(...) (&(struct topicdev_publisher_options){ __VA_ARGS__ })
#define SUBSCRIBER_OPTIONS(...) (&(struct topicdev_subscriber_options){ __VA_ARGS__ })

/* These take designated initializers of the options. The topic is named after the test. */
#define create_publisher(...) create_publisher_with(_metadata, PUBLISHER_OPTIONS(__VA_ARGS__))
#define create_subscriber(...) create_subscriber_with(_metadata, SUBSCRIBER_OPTIONS(__VA_ARGS__))

static inline struct topicdev_publisher *
create_publisher_with(struct __test_metadata *_metadata,
		      const struct topicdev_publisher_options *options)
{
	struct topicdev_publisher *pub;

	ASSERT_OK(topicdev_publisher_open(&pub, _metadata->name, options));
	return pub;
}

static inline struct topicdev_subscriber *
create_subscriber_with(struct __test_metadata *_metadata,
		       const struct topicdev_subscriber_options *options)
{
	struct topicdev_subscriber *sub;

	ASSERT_OK(topicdev_subscriber_open(&sub, _metadata->name, options));
	return sub;
}

/* @size must be at most POOLED_SIZE. */
static inline int publish_number(struct topicdev_publisher *pub, uint32_t number, size_t size)
{
	char payload[POOLED_SIZE] = {};

	write_message_number(payload, size, number);
	return topicdev_publish(pub, payload, size, NULL);
}

/* Returns the next message's number, -EPIPE at the end of the stream, or the receive's error. */
static inline int64_t receive_number(struct topicdev_subscriber *sub, int64_t timeout_ns)
{
	const struct topicdev_message *message;
	int64_t ret = topicdev_receive(sub, &message, timeout_ns);

	if (ret <= 0)
		return ret ?: -EPIPE;
	ret = get_message_number(message);
	topicdev_release(message);
	return ret;
}

static inline int get_poll_events(int fd)
{
	return get_pending_events(fd, POLLIN | POLLOUT | POLLPRI);
}

static inline void close_endpoints(struct topicdev_publisher *pub, struct topicdev_subscriber *sub)
{
	topicdev_publisher_close(pub);
	topicdev_subscriber_close(sub);
}

#endif
