/* SPDX-License-Identifier: MIT */
/**
 * DOC: The type of a topic's messages
 *
 * The kernel treats a message as opaque bytes. A type describes those bytes, so that incompatible
 * programs cannot share a topic and so that tools can decode the messages. "topicctl gen" generates
 * a &struct topicdev_type from a .msg file or a protobuf descriptor set. The manual's page on
 * message types (types.md) describes the encodings and defines the hash.
 */
#ifndef TOPICDEV_TYPE_H
#define TOPICDEV_TYPE_H

#include <topicdev/base.h>

/**
 * define TOPICDEV_ENCODING_STRUCT - a plain C struct
 *
 * The schema is ROS 2 .msg text, followed by the text of the types that it uses.
 */
#define TOPICDEV_ENCODING_STRUCT "struct"

/**
 * define TOPICDEV_ENCODING_CDR - CDR with its header of 4 bytes, as ROS 2 sends it
 *
 * The schema is the same text as for %TOPICDEV_ENCODING_STRUCT.
 */
#define TOPICDEV_ENCODING_CDR "cdr"

/**
 * define TOPICDEV_ENCODING_PROTOBUF - a serialised protobuf message
 *
 * The schema is a binary FileDescriptorSet, and the schema name is the message's full name.
 */
#define TOPICDEV_ENCODING_PROTOBUF "protobuf"

/**
 * define TOPICDEV_ENCODING_JSON - JSON text
 *
 * The text is UTF-8. The schema is optional. If present, it is a JSON Schema.
 */
#define TOPICDEV_ENCODING_JSON "json"

/**
 * define TOPICDEV_ENCODING_TEXT - text without a terminating NUL
 *
 * The text is UTF-8. There is no schema.
 */
#define TOPICDEV_ENCODING_TEXT "text"

/**
 * define TOPICDEV_DEFAULT - default member initializer in a struct from "topicctl gen"
 * @...: The items of the default. Without any, the member is zero.
 *
 * Expands to nothing in C, and in C++11, where the struct would no longer be an aggregate.
 */
#if defined(__cplusplus) && __cplusplus >= 201402L
#define TOPICDEV_DEFAULT(...) = { __VA_ARGS__ }
#else
#define TOPICDEV_DEFAULT(...)
#endif

/**
 * struct topicdev_type - description of a topic's messages
 * @name: Type name, such as "sensor_msgs/msg/Imu".
 * @hash: Type hash, as topicdev_type_complete() computes it.
 * @size: Size of every message in bytes, or 0 if the size varies.
 * @alignment: Alignment that a message requires, in bytes.
 * @encoding: One of the TOPICDEV_ENCODING_* strings, or an application's own name.
 * @schema_name: Name of the message within @schema. %NULL means @name.
 * @schema: Definition of the message, in a format that depends on @encoding.
 * @schema_size: Size of @schema in bytes.
 *
 * A member that is 0 or %NULL is unset, and is compatible with any value that the topic has. The
 * struct does not own the memory that it points to.
 */
struct topicdev_type {
	const char *name TOPICDEV_OPTIONAL;
	uint64_t hash TOPICDEV_OPTIONAL;
	uint32_t size TOPICDEV_OPTIONAL;
	uint32_t alignment TOPICDEV_OPTIONAL;
	const char *encoding TOPICDEV_OPTIONAL;
	const char *schema_name TOPICDEV_OPTIONAL;
	const void *schema TOPICDEV_OPTIONAL;
	size_t schema_size TOPICDEV_OPTIONAL;
};

/**
 * topicdev_type_complete() - compute the hash and the layout of a type
 * @type: The type to modify. It is unchanged after a failure.
 *
 * Sets the hash from the encoding and the schema. For a plain struct, also sets the size and the
 * alignment. Does nothing if the type has no encoding, or is CDR or a struct without a schema.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EINVAL - The .msg text or the type's name is invalid. Or the encoding is "struct", and the
 *   type has no fixed size or @type->size differs from that size.
 * * %-E2BIG - The schema exceeds one of the limits in <topicdev/schema.h>.
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_type_complete(struct topicdev_type *type);

#endif
