/* SPDX-License-Identifier: MIT */
/* The state of publishers and subscribers, and the methods that all endpoints have. */
#ifndef TOPICDEV_PYTHON_ENDPOINT_H
#define TOPICDEV_PYTHON_ENDPOINT_H

#include "encoder.h"
#include "handle.h"

#include <topicdev/publisher.h>
#include <topicdev/subscriber.h>

/* The base class of Publisher, Subscriber, Server and Client, whose handles have endpoint_ops. */
extern PyTypeObject endpoint_type;

struct endpoint_ops {
	struct handle_ops handle_ops;
	int (*get_status)(void *library_handle, struct topicdev_status *status);
	int (*get_peers)(void *library_handle, struct topicdev_peers *peers);
	int (*get_topic)(void *library_handle, struct topicdev_topic **topic);
};

/* Defines kind##_ops over topicdev_##kind##_fd() and so on. The arguments complete handle_ops. */
#define DEFINE_ENDPOINT_OPS(kind, ...)                                                        \
	static int get_##kind##_fd(struct handle *handle)                                     \
	{                                                                                     \
		return topicdev_##kind##_fd(handle->library_handle);                          \
	}                                                                                     \
	static int get_##kind##_status(void *endpoint, struct topicdev_status *status)        \
	{                                                                                     \
		return topicdev_##kind##_status(endpoint, status);                            \
	}                                                                                     \
	static int get_##kind##_peers(void *endpoint, struct topicdev_peers *peers)           \
	{                                                                                     \
		return topicdev_##kind##_peers(endpoint, peers);                              \
	}                                                                                     \
	static int get_##kind##_topic(void *endpoint, struct topicdev_topic **topic)          \
	{                                                                                     \
		return topicdev_##kind##_topic(endpoint, topic);                              \
	}                                                                                     \
	static const struct endpoint_ops kind##_ops = {                                       \
		{ .size = sizeof(struct py_##kind), .get_fd = get_##kind##_fd, __VA_ARGS__ }, \
		get_##kind##_status,                                                          \
		get_##kind##_peers,                                                           \
		get_##kind##_topic,                                                           \
	}

struct py_publisher {
	struct handle handle;
	struct encoder encoder;
};

struct py_subscriber {
	struct handle handle;
	bool is_receiving; /* set during a receive call, and while a node task exists */
	bool is_type_declared; /* @type came from the caller, not from the topic */
	bool is_group_member;
	PyObject *type; /* the Type that decodes messages */
	PyObject *deferred_exception; /* ended a batch, and is raised by the next receive call */
	uint64_t topic_id;
	uint64_t max_publisher_id; /* of all messages received so far */
	uint64_t max_bytes;
	uint64_t held_bytes; /* in messages that are read in place */
	uint32_t max_held;
	uint32_t held_count;
	uint32_t held_frame_count; /* of the held messages that have dma-bufs */
};

#endif
