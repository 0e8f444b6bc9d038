/* SPDX-License-Identifier: MIT */
/* Decides on the HTTP requests of connections that are not yet viewers. */
#ifndef BRIDGE_FOXGLOVE_HANDSHAKE_H
#define BRIDGE_FOXGLOVE_HANDSHAKE_H

#include <stdbool.h>
#include <stddef.h>

/* Two names of one protocol. Foxglove offers the first, and Lichtblick offers both. */
#define SDK_SUBPROTOCOL "foxglove.sdk.v1"
#define WEBSOCKET_SUBPROTOCOL "foxglove.websocket.v1"

#define MAX_HEADER_SIZE 16384

struct lws;

/*
 * Returns whether the upgrade to @protocol is allowed. Otherwise it sends and reports the refusal,
 * and the caller closes the connection.
 */
bool handshake_check_upgrade(struct lws *socket, const char *protocol, size_t viewer_count);

/* Answers a request that is not a WebSocket handshake. The caller closes the connection. */
void handshake_refuse_http(struct lws *socket);

#endif
