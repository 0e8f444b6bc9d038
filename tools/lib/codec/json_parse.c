// SPDX-License-Identifier: MIT
/* Parses JSON with json-c, adding a memory limit and the checks that json-c omits. */
#include <ctype.h>

#include "error.h"
#include "json_parse.h"
#include "output.h"
#include "util/text.h"

#define EXCERPT_LENGTH 16

struct parser {
	struct json_tokener *tokener;
	struct json_object *json;
	const char *text;
	size_t size;
	size_t fed_size;
	bool done;
};

static int fail_incomplete(void)
{
	return codec_fail(ENODATA, "invalid JSON: unexpected end of input");
}

static int fail_at_offset(const struct parser *parser, size_t offset, const char *cause)
{
	size_t remaining = parser->size - MIN(offset, parser->size);

	if (!remaining)
		return fail_incomplete();
	return codec_fail(EBADMSG, "invalid JSON: %s at byte %zu, from '%.*s'", cause, offset,
			  (int)MIN(remaining, EXCERPT_LENGTH), parser->text + offset);
}

static int feed_bytes(struct parser *parser, const char *bytes, size_t size)
{
	enum json_tokener_error error;

	if (parser->done)
		return 0;
	parser->json = json_tokener_parse_ex(parser->tokener, bytes, (int)size);
	error = json_tokener_get_error(parser->tokener);
	parser->done = error == json_tokener_success;
	if (parser->done || error == json_tokener_continue)
		return 0;
	return fail_at_offset(parser,
			      parser->fed_size + json_tokener_get_parse_end(parser->tokener),
			      json_tokener_error_desc(error));
}

static int feed_text_until(struct parser *parser, size_t end)
{
	bool was_done = parser->done;
	int err = feed_bytes(parser, parser->text + parser->fed_size, end - parser->fed_size);

	if (!was_done)
		parser->fed_size += json_tokener_get_parse_end(parser->tokener);
	return err;
}

static bool exceeds_64_bits(const char *token, size_t size)
{
	const char *limit = *token == '-' ? "-9223372036854775808" : "18446744073709551615";

	if (size < strlen(limit))
		return false;
	for (size_t i = *token == '-'; i < size; i++)
		if (!isdigit((unsigned char)token[i]))
			return false;
	return size > strlen(limit) || memcmp(token, limit, size) > 0;
}

static bool is_number_character(char c)
{
	return (c >= '0' && c <= '9') || c == '.' || c == 'e' || c == 'E' || c == '+' || c == '-';
}

/*
 * Scans the text ahead of json-c, to estimate its memory use. json-c would clamp an integer that
 * exceeds 64 bits, so ".0" is inserted after each such integer to make it a double.
 */
static int feed_text(struct parser *parser)
{
	const char *text = parser->text;
	size_t size = parser->size, estimated_memory = size;
	int err = 0;

	for (size_t offset = 0, start; !err && offset < size;) {
		char c = text[offset];

		if (estimated_memory > CODEC_MAX_MEMORY)
			return codec_fail_memory_limit();
		start = offset++;
		if (c == '"') {
			for (; offset < size && text[offset] != '"'; offset++)
				offset += text[offset] == '\\';
			offset++;
		} else if (c == '{' || c == '[') {
			estimated_memory += JSON_CONTAINER_MEMORY;
		} else if (c == ',' || c == ':') {
			estimated_memory += JSON_VALUE_MEMORY;
		} else if (c == '\'' || !c) {
			err = fail_at_offset(parser, start, "unexpected character");
		} else if (c == '-' || isdigit((unsigned char)c)) {
			while (offset < size && is_number_character(text[offset]))
				offset++;
			if (exceeds_64_bits(text + start, offset - start))
				err = feed_text_until(parser, offset) ?:
									feed_bytes(parser, ".0", 2);
		}
	}
	/* json-c needs a NUL to detect the end of a top-level number. */
	return err ?: feed_text_until(parser, size) ?: feed_bytes(parser, "", 1);
}

int codec_parse_json(const char *text, size_t size, struct json_object **json)
{
	/* Creating a tokener costs as much as parsing a short message: reuse it until it fails. */
	static __thread struct json_tokener *cached_tokener;
	struct parser parser = { .tokener = cached_tokener, .text = text, .size = size };
	int err;

	if (!parser.tokener)
		parser.tokener = check_alloc(json_tokener_new_ex(JSON_MAX_DEPTH));
	json_tokener_reset(parser.tokener);
	json_tokener_set_flags(parser.tokener, JSON_TOKENER_STRICT);
	if (!text_is_utf8(text, size))
		err = codec_fail(EBADMSG, "invalid JSON: the text is not UTF-8");
	else
		err = feed_text(&parser);
	if (!err && !parser.done)
		err = fail_incomplete();
	if (err)
		json_tokener_free(parser.tokener);
	cached_tokener = err ? NULL : parser.tokener;
	*json = parser.json;
	return err;
}
