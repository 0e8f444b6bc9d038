// SPDX-License-Identifier: MIT
/* Fuzzes what the Foxglove bridge parses for a client: requests, and the Origin and Host headers. */
#include "../../tools/bridge-foxglove/access.h"
#include "../../tools/bridge-foxglove/request.h"
#include "fuzzer.h"

static void check_request(const uint8_t *data, size_t size)
{
	struct request request;
	const char *error = request_parse(&request, data, size);

	/* An item takes at least a digit and a separator. */
	assert(error ? *error : buffer_count(&request.items, struct request_item) <= size / 2);
	buffer_free(&request.items);
}

static void check_header(const char *value)
{
	static const struct string_list no_patterns;
	const struct string_list itself = { &value, 1 };

	if (is_origin_allowed(value, &no_patterns))
		assert(strstr(value, "://") && !strpbrk(value, "@#?\\ "));
	if (is_host_allowed(value, &no_patterns))
		assert(!strpbrk(value, "/@#?\\ "));
	if (is_valid_origin_pattern(value))
		assert(is_origin_allowed(value, &itself));
	if (is_valid_host_pattern(value) && strcmp(value, "*") != 0)
		assert(is_host_allowed(value, &itself));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = check_alloc(strndup((const char *)data, size));

	check_request(data, size);
	check_header(text);
	free(text);
	return 0;
}
