/* SPDX-License-Identifier: MIT */
/*
 * A browser lets every web page connect to a WebSocket on loopback. These checks of the handshake's
 * headers keep other pages than the viewers from reading topics.
 */
#ifndef BRIDGE_FOXGLOVE_ACCESS_H
#define BRIDGE_FOXGLOVE_ACCESS_H

#include "cli/options.h"

/* Returns whether @text has the form SCHEME://HOST[:PORT], or is "null" or "*". */
bool is_valid_origin_pattern(const char *text);

/* Returns whether @text is a host name without a port, or "*". */
bool is_valid_host_pattern(const char *text);

/* Accepts @patterns, the official viewers, and pages that are served on loopback. */
bool is_origin_allowed(const char *origin, const struct string_list *patterns);

/*
 * Accepts @patterns, IP addresses, localhost and this machine's name, each with an optional port. A
 * page that has rebound its own DNS name to this machine sends that name instead.
 */
bool is_host_allowed(const char *host, const struct string_list *patterns);

#endif
