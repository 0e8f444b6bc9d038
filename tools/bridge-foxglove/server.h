/* SPDX-License-Identifier: MIT */
/* The event loop, which connects libwebsockets, the channel table and the viewers. */
#ifndef BRIDGE_FOXGLOVE_SERVER_H
#define BRIDGE_FOXGLOVE_SERVER_H

#include "listen_socket.h"

/* Reports that the bridge is ready, and serves viewers until a signal. Returns the exit status. */
int server_run(const struct listen_socket *listener);

#endif
