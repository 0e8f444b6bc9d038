/* SPDX-License-Identifier: MIT */
/* Formats payloads for display: decoded with the topic's schema, or else as text or hex. */
#ifndef TOPICCTL_RENDERER_H
#define TOPICCTL_RENDERER_H

#include <stdio.h>
#include <topicdev.h>

#include "codec/codec.h"
#include "util/value_writer.h"

#define RENDERER_DEFAULT_MAX_ITEMS 16

/* After renderer_init(), a caller may adjust @limits and @writer. The other fields are private. */
struct renderer {
	size_t max_hex_lines;
	struct codec_limits limits;
	bool selects_field;
	bool force_hex;

	struct codec *codec;
	enum value_style style;
	bool is_text;
	bool is_binary; /* the type has an encoding or a fixed size, but no codec could be opened */
	struct value_writer writer;
	struct buffer text; /* reused for each message */
};

enum render_result {
	RENDER_DONE,
	RENDER_UNDECODED, /* written as hex instead; codec_error() has the cause */
	RENDER_NO_FIELD, /* the message lacks the selected field, and nothing was written */
};

/*
 * @max_items limits the items of each array and the lines of hex; 0 is unlimited. @field is a path
 * such as "header.stamp", or NULL for the whole message. @force_hex disables decoding.
 */
void renderer_init(struct renderer *renderer, size_t max_items, const char *field, bool force_hex);
void renderer_close(struct renderer *renderer);

/* Returns false if @type has an encoding that cannot be decoded. codec_error() has the cause. */
bool renderer_set_type(struct renderer *renderer, const struct topicdev_type *type);

/* Prints complete lines that are safe on a terminal. */
enum render_result renderer_print_text(struct renderer *renderer, FILE *out,
				       const struct topicdev_message *message);

/* Appends the member "data" or "hex" to the open object in @json. */
enum render_result renderer_append_json(struct renderer *renderer, struct buffer *json,
					const struct topicdev_message *message);

#endif
