// SPDX-License-Identifier: MIT
#include "action.h"
#include "util/text.h"
#include "wrapper.h"

#define LENGTH_SIZE 4
#define STRING_SCHEMA "string data\n"
#define BYTES_SCHEMA                                                                \
	"std_msgs/MultiArrayLayout layout\nuint8[] data" BAG_SECTION_PREFIX         \
	"std_msgs/MultiArrayLayout\n"                                               \
	"std_msgs/MultiArrayDimension[] dim\nuint32 data_offset" BAG_SECTION_PREFIX \
	"std_msgs/MultiArrayDimension\nstring label\nuint32 size\nuint32 stride\n"

/* The little-endian CDR header, and for the bytes wrapper an empty layout. A length follows. */
static const uint8_t header[12] = { 0, 1 };

static const struct {
	struct mcap_schema schema;
	size_t header_size;
	size_t terminator_size;
} wrappers[] = {
	[BAG_STRING_WRAPPER] = { { "std_msgs/msg/String",
				   "ros2msg",
				   { (const uint8_t *)STRING_SCHEMA, sizeof(STRING_SCHEMA) - 1 } },
				 4,
				 1 },
	[BAG_BYTES_WRAPPER] = { { "std_msgs/msg/UInt8MultiArray",
				  "ros2msg",
				  { (const uint8_t *)BYTES_SCHEMA, sizeof(BYTES_SCHEMA) - 1 } },
				12,
				0 },
};

const struct mcap_schema *bag_get_wrapper_schema(enum bag_wrapper wrapper)
{
	return &wrappers[wrapper].schema;
}

bool bag_can_wrap(enum bag_wrapper wrapper, struct span payload)
{
	return wrapper != BAG_STRING_WRAPPER || !payload.size ||
	       (!memchr(payload.data, '\0', payload.size) &&
		text_is_utf8(payload.data, payload.size));
}

void bag_write_message(struct mcap_writer *writer, const struct mcap_message *message,
		       enum bag_wrapper wrapper)
{
	size_t header_size = wrappers[wrapper].header_size;
	size_t terminator_size = wrappers[wrapper].terminator_size;
	uint8_t prefix[sizeof(header) + LENGTH_SIZE];

	if (wrapper == BAG_NO_WRAPPER) {
		mcap_writer_add_message(writer, message);
		return;
	}
	memcpy(prefix, header, sizeof(header));
	store_uint(prefix + header_size, message->data.size + terminator_size, LENGTH_SIZE);
	mcap_writer_add_wrapped_message(writer, message,
					make_span(prefix, header_size + LENGTH_SIZE),
					make_span("", terminator_size));
}

static bool unwrap_message(enum bag_wrapper wrapper, struct span *message)
{
	size_t header_size = wrappers[wrapper].header_size;
	bool has_header =
		!span_compare(take_bytes(message, header_size), make_span(header, header_size));
	struct span payload = take_prefixed(message);

	if (!has_header || message->overrun || payload.size < wrappers[wrapper].terminator_size)
		return false;
	*message = make_span(payload.data, payload.size - wrappers[wrapper].terminator_size);
	return true;
}

bool bag_unwrap_string(struct span *message)
{
	return unwrap_message(BAG_STRING_WRAPPER, message);
}

bool bag_unwrap_bytes(struct span *message)
{
	return unwrap_message(BAG_BYTES_WRAPPER, message);
}
