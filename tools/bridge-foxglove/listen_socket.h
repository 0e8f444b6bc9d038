/* SPDX-License-Identifier: MIT */
/* The listening socket. libwebsockets would not report why it cannot bind one of its own. */
#ifndef BRIDGE_FOXGLOVE_LISTEN_SOCKET_H
#define BRIDGE_FOXGLOVE_LISTEN_SOCKET_H

#include <stdbool.h>
#include <stdint.h>

struct listen_socket {
	int fd; /* non-blocking */
	uint16_t port;
	bool is_loopback;
	char url[128];
};

/* Returns an exit status, after reporting any error. A @port of 0 selects a free port. */
int listen_socket_open(struct listen_socket *listener, const char *address, uint16_t port);

#endif
