/* SPDX-License-Identifier: MIT */
/* The session of one connected viewer: its requests, its subscriptions and the order of its output. */
#ifndef BRIDGE_FOXGLOVE_VIEWER_H
#define BRIDGE_FOXGLOVE_VIEWER_H

#include "channel_table.h"

struct lws;
struct viewer;
struct viewer_subscription;

/* The state that all viewers share. */
struct viewer_context {
	struct channel_table table;
	/* Each subscriber is added edge-triggered, with its struct viewer_subscription as data.ptr. */
	int epoll_fd;
	int64_t max_delay_ns;
	char session_id[24];
};

struct viewer *viewer_create(struct viewer_context *context, struct lws *socket);
void viewer_destroy(struct viewer *viewer);

/* Handles one part of a WebSocket message. Returns false if the connection must be closed. */
bool viewer_handle_input(struct viewer *viewer, const void *data, size_t size);

/* Call when the viewer's socket is writable. */
void viewer_handle_writable(struct viewer *viewer);

/* Call after channel_table_update(). */
void viewer_handle_table_update(struct viewer *viewer);

/* Call for each epoll event of a subscriber, and then call viewer_send_pending() for all viewers. */
void viewer_handle_subscriber_event(struct viewer_subscription *entry);
void viewer_send_pending(struct viewer *viewer);

#endif
