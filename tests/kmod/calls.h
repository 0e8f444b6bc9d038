/* SPDX-License-Identifier: MIT */
/*
 * Thin wrappers for the raw ABI of services. A request's payload is derived from the call's id, and
 * a reply's from REPLY_TAG() of that id.
 */
#ifndef CALLS_H
#define CALLS_H

#include "reader.h"

#define REPLY_TAG(id) ((id) + 1000000)

/* These take a service name and any options. */
#define try_create_server(...) \
	try_create_publisher(__VA_ARGS__, .contract.service = 1, .contract.multi_publisher = 1)
#define try_create_client(...)                                    \
	try_create_subscriber(__VA_ARGS__, .contract.service = 1, \
			      .queue.flags = TOPIC_SUB_REATTACHES)
#define create_server(...) check_result(try_create_server(__VA_ARGS__))
#define create_client(...) check_result(try_create_client(__VA_ARGS__))

int try_call(int client, uint64_t id, uint32_t size, uint64_t deadline_ns, uint32_t flags);
void submit_call(int client, uint64_t id, uint32_t size);

/*
 * Reads one outcome of at most 2 * POOLED_SIZE bytes, and verifies a reply's payload. Returns the
 * outcome, or -errno if there is none.
 */
int read_outcome(int client, struct topic_record *record);
/* Returns whether the next outcome is @outcome for the call @id. */
bool has_outcome(int client, uint64_t id, int outcome);

int try_take_request(int server, struct topic_request *request);
/* Whether the payload of @request is that of the call @id. */
bool is_request_valid(int server, const struct topic_request *request, uint64_t id);
/* Takes a request, and verifies that it is the call @id. */
struct topic_request take_request(int server, uint64_t id);
/* Replies to @request_id, which belongs to the call @id. */
int try_reply(int server, uint64_t request_id, uint64_t id, uint32_t size, uint32_t flags);
/* Maps the pool of the client that made @request_id, which must have a buffer. */
char *map_client_pool(int server, uint64_t request_id);

#endif
