/* SPDX-License-Identifier: MIT */
/*
 * An egress sends one topic to one other bridge, or to all of ROS 2. Each egress has its own thread,
 * subscriber queue and DDS writer, so a slow reader does not delay any other egress.
 *
 * egress_bridge.c and egress_ros.c each embed a struct egress as the first member of their own
 * state, and implement struct egress_ops.
 */
#ifndef BRIDGE_DDS_EGRESS_H
#define BRIDGE_DDS_EGRESS_H

#include "endpoint.h"
#include "local_topic.h"
#include "stream.h"
#include "util/subscriber_chain.h"

#define EGRESS_ORIGIN_CACHE_SIZE 16

struct egress;

/* All operations except destroy run on the egress thread. */
struct egress_ops {
	/* Source times of a device clock are sent unchanged, instead of the publish time. */
	bool keeps_device_time;
	/* Optional. Runs once, before the topic is known. */
	void (*init)(struct egress *egress);
	/* egress->topic has changed. Returns whether its messages can be sent. */
	bool (*begin_topic)(struct egress *egress);
	void (*send_records)(struct egress *egress, const struct stream_record *records,
			     size_t count, bool is_history);
	/* Optional. The queue is empty. Returns the deadline for the next call, or NO_DEADLINE. */
	int64_t (*handle_idle)(struct egress *egress, bool has_publisher, bool peers_changed);
	/* Required for egress_request_blocking(). Returns whether writes have to wait. */
	bool (*is_paused)(struct egress *egress);
	/* Optional. The topic was closed. */
	void (*end_topic)(struct egress *egress);
	/* The thread is about to exit. */
	void (*close_writers)(struct egress *egress);
	/* Frees the structure that embeds @egress. */
	void (*destroy)(struct egress *egress);
};

struct egress {
	/* Set before egress_start() */
	const struct egress_ops *ops;
	struct local_topic *local;
	bool sends_history;

	pthread_t thread;
	int wake_fd; /* signalled after a change of stopping or blocking_is_requested */
	atomic_bool stopping;
	atomic_bool blocking_is_requested;
	_Atomic uint64_t sent_count;

	/* Used by the egress thread */
	struct subscriber_chain subscribers;
	struct subscriber_chain successor; /* has another policy, or is closed */
	bool cannot_block; /* the topic does not allow blocking */
	uint64_t next_sequence; /* follows that of the last message */
	uint64_t last_publish_time_ns;
	/* The result of a receive that belongs to the next batch */
	const struct topicdev_message *deferred_message;
	int deferred_error;
	struct topicdev_topic *topic;
	struct endpoint *writer; /* for egress_write(); the operations set it */
	bool can_send;
	bool has_reported_frames;
	bool discards_backlog; /* a write failed while stopping */
	uint64_t subscribe_time_ns;
	uint64_t
		counted_evictions; /* the current subscriber's evictions that are in local->stats */
	uint32_t skipped_count; /* for the next record */
	int64_t rate_interval_ns;
	int64_t next_send_ns;
	struct origin_cache_entry {
		uint64_t publisher_id;
		enum publisher_origin origin;
	} origin_cache[EGRESS_ORIGIN_CACHE_SIZE];
};

/* Starts the thread. On failure, logs a warning, destroys @egress and returns false. */
bool egress_start(struct egress *egress);

/* Selects whether a full queue blocks the publisher, if the topic allows that. Does not wait. */
void egress_request_blocking(struct egress *egress, bool is_requested);

/* Makes the thread send its backlog, unless the link stalls, and exit. Does not wait. */
void egress_request_stop(struct egress *egress);

/* Requests a stop, joins the thread and destroys @egress. */
void egress_free(struct egress *egress);

/* For the operations. Returns early on a stop request. */
void egress_sleep_until(struct egress *egress, int64_t deadline_ns);

/*
 * For the operations: writes @sample with the DDS timestamp @time_ns, and drops the caller's
 * reference. Adds @message_count to sent and returns true, or to lost_out and returns false.
 */
bool egress_write(struct egress *egress, struct opaque_sample *sample, uint64_t time_ns,
		  size_t message_count);

#endif
