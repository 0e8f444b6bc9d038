// SPDX-License-Identifier: MIT
#include "cli/output.h"
#include "hex_dump.h"
#include "renderer.h"
#include "util/json_append.h"
#include "util/text.h"

#define TEXT_BYTES_PER_ITEM 16

void renderer_init(struct renderer *renderer, size_t max_items, const char *field, bool force_hex)
{
	*renderer = (struct renderer){
		.max_hex_lines = max_items,
		.limits = { .items = max_items, .text = max_items * TEXT_BYTES_PER_ITEM },
		.selects_field = field,
		.force_hex = force_hex,
	};
	if (field) {
		/* Truncation must not remove an item that the path refers to. */
		size_t required_items = value_writer_select_field(&renderer->writer, field);

		if (max_items)
			renderer->limits.items = MAX(max_items, required_items);
	}
}

void renderer_close(struct renderer *renderer)
{
	codec_close(renderer->codec);
	value_writer_free(&renderer->writer);
	buffer_free(&renderer->text);
}

bool renderer_set_type(struct renderer *renderer, const struct topicdev_type *type)
{
	bool is_json = !strcmp(type->encoding, TOPICDEV_ENCODING_JSON);
	int err;

	codec_close(renderer->codec);
	renderer->codec = NULL;
	err = codec_open(type, &renderer->codec);
	renderer->style = is_json ? VALUE_STYLE_JSON : VALUE_STYLE_YAML;
	renderer->is_text = !strcmp(type->encoding, TOPICDEV_ENCODING_TEXT);
	renderer->is_binary = err && (*type->encoding || type->size);
	return !err || !*type->encoding || renderer->force_hex;
}

static bool decodes_fields(const struct renderer *renderer)
{
	return renderer->codec && !renderer->is_text && !renderer->force_hex;
}

static bool requires_hex(const struct renderer *renderer)
{
	return renderer->force_hex || renderer->is_binary;
}

/* Appends to @output only if the result is RENDER_DONE. */
static enum render_result decode_message(struct renderer *renderer,
					 const struct topicdev_message *message,
					 struct buffer *output, enum value_style style)
{
	value_writer_start(&renderer->writer, output, style);
	if (codec_write(renderer->codec, message->data, message->size, &renderer->limits,
			&renderer->writer))
		return RENDER_UNDECODED;
	return value_writer_finish(&renderer->writer) ? RENDER_DONE : RENDER_NO_FIELD;
}

enum render_result renderer_print_text(struct renderer *renderer, FILE *out,
				       const struct topicdev_message *message)
{
	enum render_result result = RENDER_DONE;
	struct buffer *text = &renderer->text;

	if (decodes_fields(renderer)) {
		text->size = 0;
		result = decode_message(renderer, message, text, renderer->style);
		if (result == RENDER_DONE) {
			if (renderer->style == VALUE_STYLE_JSON)
				buffer_add_string(text, "\n");
			fwrite(text->data, 1, text->size, out);
		}
		if (result != RENDER_UNDECODED)
			return result;
	} else if (renderer->selects_field) {
		return RENDER_NO_FIELD;
	} else if (!requires_hex(renderer) &&
		   (renderer->is_text || text_is_readable(message->data, message->size))) {
		text_write(out, message->data, message->size, TEXT_MANY_LINES);
		fputc('\n', out);
		return RENDER_DONE;
	}
	print_hex_dump(out, message->data, message->size, renderer->max_hex_lines);
	fputs("---\n", out);
	return result;
}

enum render_result renderer_append_json(struct renderer *renderer, struct buffer *json,
					const struct topicdev_message *message)
{
	enum render_result result = RENDER_DONE;

	if (decodes_fields(renderer)) {
		size_t member_start = json->size;

		json_append_key(json, "data");
		result = decode_message(renderer, message, json, VALUE_STYLE_JSON);
		if (result != RENDER_DONE)
			json->size = member_start;
		if (result != RENDER_UNDECODED)
			return result;
	} else if (renderer->selects_field) {
		return RENDER_NO_FIELD;
	} else if (!requires_hex(renderer)) {
		json_append_text_or_hex(json, "data", "hex", message->data, message->size);
		return RENDER_DONE;
	}
	json_append_key(json, "hex");
	json_append_hex_string(json, message->data, message->size);
	return result;
}
