/* SPDX-License-Identifier: MIT */
#ifndef TOPICCTL_ENDPOINT_WAIT_H
#define TOPICCTL_ENDPOINT_WAIT_H

#include <stdint.h>

/*
 * Waits until the topic exists with at least the given endpoint counts. Passive subscribers are
 * counted, and a service needs a server.
 * Returns EXIT_SUCCESS, or reports the error and returns EXIT_FAILURE.
 */
int wait_for_endpoints(const char *topic_name, uint64_t min_publishers, uint64_t min_subscribers,
		       int64_t timeout_ns);

#endif
