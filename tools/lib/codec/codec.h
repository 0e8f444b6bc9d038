/* SPDX-License-Identifier: MIT */
/*
 * Conversion between message payloads and JSON, for the text, JSON, CDR, struct and protobuf
 * encodings. Functions return 0 or -errno, and codec_error() then gives the cause. A codec is not
 * thread-safe.
 */
#ifndef TOOLS_CODEC_H
#define TOOLS_CODEC_H

#include <topicdev/type.h>

#include "error.h"
#include "util/value_writer.h"

struct codec;

/* Limits on decoded output; 0 means unlimited. A truncated value ends with "... N more". */
struct codec_limits {
	size_t items; /* maximum items of each array */
	size_t text; /* maximum bytes of each string */
};

/*
 * The codec keeps no pointer into @type. Returns -ENOTSUP if the encoding is missing or unknown, or
 * if it requires a schema and there is none. Returns another error if the schema is invalid.
 */
int codec_open(const struct topicdev_type *type, struct codec **codec);

/* @codec may be NULL. */
void codec_close(struct codec *codec);

/*
 * Appends one compact JSON value to @json: a string for a text payload, and an object for a typed
 * message. A failure leaves @json unchanged. @limits may be NULL.
 */
int codec_decode(struct codec *codec, const void *payload, size_t size,
		 const struct codec_limits *limits, struct buffer *json);

/*
 * Like codec_decode(), but writes the value with @writer, which chooses the style and may select a
 * field. The caller starts @writer and, after a success, finishes it.
 */
int codec_write(struct codec *codec, const void *payload, size_t size,
		const struct codec_limits *limits, struct value_writer *writer);

/*
 * Encodes @text, which is the payload itself for the text encoding and JSON for the others. A
 * missing field gets its default, and an unknown field is an error. Returns -ENODATA if the JSON is
 * incomplete. The caller frees @payload.
 */
int codec_encode(struct codec *codec, const char *text, size_t length, void **payload,
		 size_t *size);

/* Like codec_encode(), but for what a user types: it also accepts a YAML mapping instead of JSON. */
int codec_encode_input(struct codec *codec, const char *text, size_t length, void **payload,
		       size_t *size);

/*
 * As in ROS 2, "now" for a Time and "auto" for a Header are encoded as the current Unix time.
 * Returns whether the last message that @codec encoded had either.
 */
bool codec_has_current_time(const struct codec *codec);

#endif
