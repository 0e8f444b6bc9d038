/* SPDX-License-Identifier: MIT */
/* Parses the JSON requests of a viewer. */
#ifndef BRIDGE_FOXGLOVE_REQUEST_H
#define BRIDGE_FOXGLOVE_REQUEST_H

#include <stdbool.h>

#include "util/buffer.h"

#define MAX_REQUEST_SIZE 65536
#define READ_ONLY_ERROR "the bridge is read-only: it accepts only subscribe and unsubscribe"

struct request_item {
	uint32_t subscription_id;
	uint32_t channel_id; /* only if is_subscribe */
};

struct request {
	bool is_subscribe; /* otherwise unsubscribe */
	struct buffer items; /* of struct request_item */
};

/*
 * Returns NULL, or an error message that is valid until the next call. The caller frees
 * @request->items in both cases.
 */
const char *request_parse(struct request *request, const void *text, size_t size);

#endif
