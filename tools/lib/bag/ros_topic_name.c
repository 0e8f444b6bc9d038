// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "mcap/bytes.h"
#include "mcap/crc.h"
#include "ros_topic_name.h"

/* RMW_TOPIC_MAX_NAME_LENGTH */
#define MAX_NAME_LENGTH 247

static bool is_identifier_start(char byte)
{
	return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_';
}

/* A slash is invalid at the end of a name, and before another slash. */
static bool is_valid_byte(const char *position)
{
	if (*position == '/')
		return position[1] && position[1] != '/';
	return is_identifier_start(*position) || (*position >= '0' && *position <= '9');
}

char *bag_format_topic_name(const char *name)
{
	struct buffer result = {};
	char escape[sizeof("_01234567")];

	buffer_add_string(&result, *name ? "/" : "/x");
	for (const char *position = name; *position; position++) {
		/* The prefix is not "_", because ROS 2 hides such a topic. */
		if (result.data[result.size - 1] == '/' && !is_identifier_start(*position))
			buffer_add_string(&result, "x");
		if (is_valid_byte(position)) {
			buffer_add(&result, position, 1);
		} else {
			snprintf(escape, sizeof(escape), "_%02X", (uint8_t)*position);
			buffer_add_string(&result, escape);
		}
	}
	if (result.size > MAX_NAME_LENGTH) {
		snprintf(escape, sizeof(escape), "_%08" PRIX32,
			 mcap_update_crc(0, make_string_span(name)));
		result.size = MAX_NAME_LENGTH - strlen(escape);
		buffer_add_string(&result, escape);
	}
	buffer_add(&result, "", 1);
	return (char *)result.data;
}
