// SPDX-License-Identifier: MIT
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/report.h"
#include "listen_socket.h"

union socket_address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

static bool parse_address(union socket_address *address, const char *text, uint16_t port)
{
	address->ipv6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
	if (inet_pton(AF_INET6, text, &address->ipv6.sin6_addr) == 1)
		return true;
	address->ipv4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
	return inet_pton(AF_INET, text, &address->ipv4.sin_addr) == 1;
}

int listen_socket_open(struct listen_socket *listener, const char *address, uint16_t port)
{
	union socket_address local;
	socklen_t size = sizeof(local);
	bool is_ipv6;
	int fd;

	if (!strcmp(address, "localhost"))
		address = "127.0.0.1";
	if (!parse_address(&local, address, port))
		return report_usage_error("--address: '%s' is not an IPv4 or IPv6 address",
					  address);
	fd = socket(local.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return report_errno("create a socket for %s", address);
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, &local.any, size) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, &local.any, &size)) {
		report_error("listen on port %u of %s: %s%s", port, address, strerror(errno),
			     errno == EADDRINUSE ? "; choose another port with --port" : "");
		close(fd);
		return EXIT_FAILURE;
	}
	is_ipv6 = local.any.sa_family == AF_INET6;
	listener->fd = fd;
	listener->port = ntohs(is_ipv6 ? local.ipv6.sin6_port : local.ipv4.sin_port);
	listener->is_loopback = is_ipv6 ? IN6_IS_ADDR_LOOPBACK(&local.ipv6.sin6_addr) :
					  ntohl(local.ipv4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
	snprintf(listener->url, sizeof(listener->url), "ws://%s%s%s:%u", is_ipv6 ? "[" : "",
		 address, is_ipv6 ? "]" : "", listener->port);
	return EXIT_SUCCESS;
}
