/* SPDX-License-Identifier: MIT */
/*
 * A service worker is the thread that forwards the calls of one service in one direction. It never
 * waits for a peer, so a stalled host delays only its own calls.
 *
 * service_export.c and service_import.c each embed a struct service_worker as the first member of
 * their own state, and implement struct service_worker_ops.
 */
#ifndef BRIDGE_DDS_SERVICE_WORKER_H
#define BRIDGE_DDS_SERVICE_WORKER_H

#include <poll.h>

#include "call_format.h"
#include "discovery.h"
#include "local_topic.h"
#include "outbox.h"
#include "participant.h"
#include "util/units.h"

/* The intervals at which a worker retries a write, and checks states that have no event. */
#define SERVICE_RETRY_INTERVAL_NS (5 * NS_PER_MS)
#define SERVICE_CHECK_INTERVAL_NS (100 * NS_PER_MS)
#define SERVICE_LOCAL_FD_COUNT 2

/* The reader of another bridge. */
struct service_peer {
	uint64_t handle;
	dds_guid_t guid;
	char partition[sizeof(participant.partition)];
};

/* A snapshot that the main thread passes to a worker, which then owns its memory. */
struct service_view {
	struct topicdev_topic *local_service; /* NULL unless a program offers it on this host */
	struct buffer peers; /* of struct service_peer */
	char *ros_request_type; /* the DDS type of the oldest ROS 2 server, or NULL */
};

/* The connection to one other bridge. */
struct service_link {
	struct service_link *next;
	struct service_peer peer;
	struct outbox outbox;
	uint64_t stream_id; /* chosen by the export: see call_format.h */

	/* For an export */
	bool is_up_to_date; /* the peer knows whether the service is offered */

	/* For an import */
	struct opaque_sample *offer; /* NULL while the peer has no server */
	struct topicdev_topic contract; /* points into offer */
	uint64_t offer_writer;
	size_t call_count;
};

/* A sample that a worker's reader has received. */
struct service_sample {
	struct opaque_sample *sample;
	uint64_t writer;
	struct writer_info info;
};

struct service_worker;

/* All operations run on the worker's thread. */
struct service_worker_ops {
	bool is_export;
	/* Runs for a link that has just been opened. */
	void (*open_link)(struct service_worker *worker, struct service_link *link);
	/* Runs before @link is freed. */
	void (*close_link)(struct service_worker *worker, struct service_link *link);
	/* Returns false if @received is malformed. */
	bool (*handle_bridge_sample)(struct service_worker *worker, struct service_link *link,
				     const struct service_sample *received);
	void (*handle_ros_sample)(struct service_worker *worker,
				  const struct service_sample *received);
	/* A remote writer of either kind has left, after its last sample. */
	void (*remove_writer)(struct service_worker *worker, uint64_t writer);
	/*
	 * Runs after each batch of events. Stores the local descriptors to wait for in @fds, and
	 * returns the maximum time until the next call, or NO_DEADLINE.
	 */
	int64_t (*make_progress)(struct service_worker *worker,
				 struct pollfd fds[SERVICE_LOCAL_FD_COUNT]);
	/* The thread is about to close the links and exit. */
	void (*finish)(struct service_worker *worker);
};

struct service_worker {
	/* Set before service_worker_start() */
	const struct service_worker_ops *ops;
	struct local_topic *local;

	pthread_t thread;
	int wake_fd;
	atomic_bool stopping;

	/* The event queue */
	pthread_mutex_t lock;
	struct buffer events;

	/* Used by the worker's thread */
	struct service_view view;
	struct endpoint bridge_reader;
	struct service_link *links;
	struct endpoint ros_reader;
	struct outbox ros_outbox;
};

/* Iterates over the list @owner->calls of an export or an import. The body may remove @call. */
#define for_each_call(call, owner)                                    \
	for (typeof((owner)->calls) call = (owner)->calls, next_call; \
	     call && (next_call = call->next, true); call = next_call)

/* @worker comes from malloc(). On failure, logs a warning, frees @worker and returns NULL. */
struct service_worker *service_worker_start(struct service_worker *worker);

/* Takes ownership of the contents of @view. */
void service_worker_update(struct service_worker *worker, struct service_view *view);

/* Ends the calls in progress, joins the thread and frees @worker. Accepts NULL. */
void service_worker_free(struct service_worker *worker);

/* For the operations: queues a sample about the call @id, which is 0 for CALL_QUERY. */
void service_link_send(struct service_link *link, enum call_code code, uint64_t id,
		       const void *data, size_t size);

/* The DDS type and the type hash of the requests or the replies of a ROS 2 service. */
struct ros_call_type {
	const char *dds_type;
	const char *hash;
};

/* For the operations: opens ros_reader and ros_outbox. Returns false after logging a warning. */
bool service_worker_open_ros(struct service_worker *worker, struct ros_call_type request,
			     struct ros_call_type reply);
void service_worker_close_ros(struct service_worker *worker);

#endif
