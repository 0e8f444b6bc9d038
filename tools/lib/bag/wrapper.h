/* SPDX-License-Identifier: MIT */
/* Stores any payload as a standard ROS 2 message in CDR, and extracts it again. */
#ifndef BAG_WRAPPER_H
#define BAG_WRAPPER_H

#include "mcap/writer.h"

enum bag_wrapper {
	BAG_NO_WRAPPER,
	BAG_STRING_WRAPPER, /* std_msgs/msg/String */
	BAG_BYTES_WRAPPER, /* std_msgs/msg/UInt8MultiArray */
};

/* @wrapper must not be BAG_NO_WRAPPER. */
const struct mcap_schema *bag_get_wrapper_schema(enum bag_wrapper wrapper);

/* A CDR string holds only UTF-8 without NUL bytes. */
bool bag_can_wrap(enum bag_wrapper wrapper, struct span payload);

/* Like mcap_writer_add_message(), but stores the payload inside @wrapper. */
void bag_write_message(struct mcap_writer *writer, const struct mcap_message *message,
		       enum bag_wrapper wrapper);

/* Each narrows a message that bag_write_message() wrote to its payload, or returns false. */
bool bag_unwrap_string(struct span *message);
bool bag_unwrap_bytes(struct span *message);

#endif
