// SPDX-License-Identifier: MIT
#include "qos.h"

#define VALUE_COUNT 6

/* The index of each value is its number in rmw's enumeration. */
static const struct {
	const char *prefix;
	const char *values[VALUE_COUNT];
} policies[] = {
	{ "history: ", { "system_default", "keep_last", "keep_all", "unknown" } },
	{ "reliability: ",
	  { "system_default", "reliable", "best_effort", "unknown", "best_available" } },
	{ "durability: ",
	  { "system_default", "transient_local", "volatile", "unknown", "best_available" } },
	{ "liveliness: ",
	  { "system_default", "automatic", "manual_by_node", "manual_by_topic", "unknown",
	    "best_available" } },
};

static bool skip_prefix(struct span *text, const char *prefix)
{
	bool is_found = span_starts_with(*text, prefix);

	if (is_found)
		take_bytes(text, strlen(prefix));
	return is_found;
}

/* If @text begins with a policy and a named value, consumes both and appends their numeric form. */
static bool convert_policy(struct span *text, struct buffer *output)
{
	for (size_t i = 0; i < sizeof(policies) / sizeof(*policies); i++) {
		struct span remaining = *text;

		if (!skip_prefix(&remaining, policies[i].prefix))
			continue;
		for (int number = 0; number < VALUE_COUNT && policies[i].values[number]; number++) {
			if (!skip_prefix(&remaining, policies[i].values[number]))
				continue;
			buffer_add_string(output, policies[i].prefix);
			put_uint(output, '0' + number, 1);
			*text = remaining;
			return true;
		}
	}
	return false;
}

void bag_put_numeric_qos(struct buffer *output, struct span profiles)
{
	struct buffer converted = {};

	while (profiles.size)
		if (!convert_policy(&profiles, &converted))
			put_bytes(&converted, take_bytes(&profiles, 1));
	put_prefixed(output, make_buffer_span(&converted));
	buffer_free(&converted);
}
