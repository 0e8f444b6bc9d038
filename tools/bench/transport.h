/* SPDX-License-Identifier: MIT */
/* The interface that each transport implements, and helpers for those implementations. */
#ifndef BENCH_TRANSPORT_H
#define BENCH_TRANSPORT_H

#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <sys/uio.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif

#define MAX_BURST 128
#define MAX_PUBLISHERS 16
#define MAX_SUBSCRIBERS 1000
#define MAX_TOPICS 128
#define NAME_SIZE 64
/* The depth of every queue, equal to topicdev's default. It exceeds the largest burst. */
#define QUEUE_DEPTH 256

/* One of the topics of a handle. */
struct topic_spec {
	unsigned int id; /* unique under the handle's name, and less than MAX_TOPICS */
	unsigned int size; /* of its largest message */
	unsigned int subscriber_count;
	/* Only in a job with a node_count: */
	unsigned int publisher_node;
	unsigned int subscriber_nodes; /* a bit mask */
};

/* One run of one workload on one transport. Each field up to max_samples is a key in the plan. */
struct job {
	const char *workload;
	const char *peer;
	const char *variant; /* selects among the transport's own implementations */
	const char *policy; /* the overflow policy, by its topicdev name */
	const char *observer; /* an additional subscriber that is not waited for: see observer.c */
	unsigned int size; /* of a message, in bytes */
	unsigned int min_size; /* if set, a burst mixes sizes from this to @size */
	unsigned int stride; /* bytes between the words that a timed round checks */
	unsigned int publishers;
	unsigned int subscribers;
	unsigned int stalled; /* additional subscribers, which never read */
	unsigned int topics;
	unsigned int burst; /* messages in a round */
	unsigned int batch; /* publish a burst in one call */
	unsigned int loan; /* fill the message in place */
	unsigned int spin; /* receivers never sleep */
	unsigned int unpinned; /* the scheduler chooses the CPUs of a client and its server */
	unsigned int asleep; /* start a round only when every subscriber sleeps */
	unsigned int count_syscalls; /* slows every system call, so the run's times are not used */
	unsigned int duration_ms; /* of the timed rounds */
	unsigned int min_samples;
	unsigned int max_samples;

	/*
	 * Set by a workload whose processes, the nodes, each have different topics. Each handle then
	 * gets its own copy of the job. Without a node_count, every handle has the same topics.
	 */
	unsigned int node_count;
	unsigned int node;
	const struct topic_spec *topic_specs; /* @topics entries */
};

/* Returns true after the last expected message. */
typedef bool message_fn(void *context, struct iovec message);

/*
 * Request/reply between one client and one server, which is opened first. Each function that
 * returns a message sleeps until it arrives, and releases the previous one.
 */
struct call_transport {
	void *(*open_client)(const struct job *job, const char *name);
	struct iovec (*call)(void *client, const void *data, size_t size);
	void *(*open_server)(const struct job *job, const char *name);
	struct iovec (*receive_request)(void *server);
	void (*reply)(void *server, const void *data, size_t size);

	/* Optional: reply() and receive_request() in one step. */
	struct iovec (*reply_and_receive)(void *server, const void *data, size_t size);
	/* Optional if exit() releases the resources. */
	void (*close_client)(void *client);
	void (*close_server)(void *server);
};

/*
 * A handle covers all of the job's topics, under one name prefix. Publishers are opened first. Any
 * failure exits the process, which fails the run.
 */
struct transport {
	const char *name;
	bool polls; /* its subscribers cannot sleep while they wait for a message */

	/*
	 * Optional, and called in the parent of a job's processes. set_up() returns the PID of the
	 * daemon that the job uses, or 0.
	 */
	pid_t (*set_up)(const struct job *job);
	void (*tear_down)(void);

	/* Optional: create and destroy the process's node, context or participant. */
	void (*enter)(const struct job *job);
	void (*leave)(void);

	void *(*advertise)(const struct job *job, const char *name);
	/* Optional: wait until each topic's subscribers have joined @join_count times in total. */
	void (*wait_for_subscribers)(void *publisher, unsigned int join_count);
	void (*publish)(void *publisher, unsigned int topic, const void *data, size_t size);
	/* These three are optional, and publish() is the fallback. A batch uses the first topic. */
	void (*publish_batch)(void *publisher, const struct iovec *messages, unsigned int count);
	void *(*loan)(void *publisher, unsigned int topic, size_t size);
	void (*commit)(void *publisher, unsigned int topic, void *data, size_t size);
	/* This and unsubscribe() are optional if exit() releases the resources. */
	void (*unadvertise)(void *publisher);

	void *(*subscribe)(const struct job *job, const char *name);
	/* Releases the previous message, then sleeps or spins for the next one on any topic. */
	struct iovec (*receive)(void *subscriber);
	/* Replaces receive() where the API uses callbacks: calls @handle until it returns true. */
	void (*dispatch)(void *subscriber, message_fn *handle, void *context);
	void (*unsubscribe)(void *subscriber);

	const struct call_transport *calls; /* optional */
};

extern const struct transport aeron_transport, cyclone_transport, floor_transport,
	iceoryx_transport, iceoryx2_transport, topicdev_transport, topicdev_file_transport,
	unix_transport, zenoh_transport, zeromq_transport;

/* transports/roudi.c */
pid_t roudi_resume(const struct job *job);
void roudi_pause(void);
void roudi_stop(void);

static inline struct topic_spec get_topic_spec(const struct job *job, unsigned int index)
{
	struct topic_spec spec = { index, job->size, job->subscribers, 0, 0 };

	return job->topic_specs ? job->topic_specs[index] : spec;
}

static inline bool streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static inline struct iovec make_iovec(const void *data, size_t size)
{
	struct iovec message = { .iov_base = (void *)data, .iov_len = size };

	return message;
}

static inline void *allocate_zeroed(size_t size)
{
	void *memory = calloc(1, size ?: 1);

	if (!memory)
		err(1, "cannot allocate %zu bytes", size);
	return memory;
}

/* For calls that return -1 and set errno. */
static inline long check_errno(long result, const char *operation)
{
	if (result < 0)
		err(1, "%s", operation);
	return result;
}

#endif
