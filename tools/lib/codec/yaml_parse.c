// SPDX-License-Identifier: MIT
/* Builds a json-c tree from libyaml's events. Scalars are resolved as in YAML 1.1, which ROS 2 uses. */
#include <ctype.h>
#include <math.h>
#include <yaml.h>

#include "error.h"
#include "json_parse.h"
#include "output.h"
#include "yaml_parse.h"

struct parser {
	yaml_parser_t yaml;
	yaml_event_t event; /* the current one */
	struct json_object *anchors; /* maps each name to an array that enum anchor_item indexes */
	size_t estimated_memory; /* with each alias expanded, as the encoders will expand it */
	int peak_depth; /* within the node being parsed, also with each alias expanded */
};

enum anchor_item {
	ANCHOR_VALUE,
	ANCHOR_MEMORY,
	ANCHOR_HEIGHT,
};

static int parse_node(struct parser *parser, int depth, struct json_object **json);

static int fail_at_mark(yaml_mark_t mark, const char *cause)
{
	return codec_fail(EBADMSG, "invalid YAML: %s at line %zu, column %zu", cause, mark.line + 1,
			  mark.column + 1);
}

static int fail_at_event(const struct parser *parser, const char *cause)
{
	return fail_at_mark(parser->event.start_mark, cause);
}

static int read_event(struct parser *parser)
{
	yaml_event_delete(&parser->event);
	if (yaml_parser_parse(&parser->yaml, &parser->event))
		return 0;
	if (parser->yaml.error == YAML_MEMORY_ERROR)
		exit_out_of_memory();
	if (parser->yaml.error == YAML_READER_ERROR)
		return codec_fail(EBADMSG, "invalid YAML: %s at byte %zu", parser->yaml.problem,
				  parser->yaml.problem_offset);
	return fail_at_mark(parser->yaml.problem_mark, parser->yaml.problem);
}

static int check_limits(struct parser *parser, size_t added_memory, int depth)
{
	parser->estimated_memory += added_memory;
	parser->peak_depth = MAX(parser->peak_depth, depth);
	if (depth > JSON_MAX_DEPTH)
		return fail_at_event(parser, "the nesting is too deep");
	return parser->estimated_memory > CODEC_MAX_MEMORY ? codec_fail_memory_limit() : 0;
}

/* @digits has no sign. Returns NULL unless it is an integer whose value fits in 64 bits. */
static struct json_object *resolve_integer(const char *digits, bool is_negative)
{
	bool is_binary = !strncmp(digits, "0b", 2) && isdigit((unsigned char)digits[2]);
	uint64_t magnitude;
	char *end;

	errno = 0;
	magnitude = is_binary ? strtoull(digits + 2, &end, 2) : strtoull(digits, &end, 0);
	if (*end || errno || (is_negative && magnitude > UINT64_C(1) << 63))
		return NULL;
	return check_alloc(is_negative ? json_object_new_int64((int64_t)-magnitude) :
					 json_object_new_uint64(magnitude));
}

/* Returns NULL unless @text is a number. */
static struct json_object *resolve_number(const char *text)
{
	const char *magnitude = text + (*text == '-' || *text == '+');
	struct json_object *json;
	char *digits, *end;
	double real;

	if (!isdigit((unsigned char)magnitude[*magnitude == '.']))
		return NULL;
	digits = end = check_alloc(strdup(magnitude));
	for (; *magnitude; magnitude++)
		if (*magnitude != '_')
			*end++ = *magnitude;
	*end = '\0';
	json = resolve_integer(digits, *text == '-');
	real = strtod(digits, &end);
	if (!json && !*end && !strpbrk(digits, "xX"))
		json = check_alloc(json_object_new_double(*text == '-' ? -real : real));
	free(digits);
	return json;
}

static struct json_object *resolve_plain_scalar(const char *text)
{
	if (!strcasecmp(text, "true") || !strcasecmp(text, "yes") || !strcasecmp(text, "on"))
		return json_object_new_boolean(true);
	if (!strcasecmp(text, "false") || !strcasecmp(text, "no") || !strcasecmp(text, "off"))
		return json_object_new_boolean(false);
	/* These are the codec's spellings of the numbers that JSON lacks. */
	if (!strcasecmp(text, ".nan"))
		return json_object_new_string("NaN");
	if (!strcasecmp(text + (*text == '-' || *text == '+'), ".inf"))
		return json_object_new_string(*text == '-' ? "-Infinity" : "Infinity");
	return resolve_number(text) ?: json_object_new_string(text);
}

static int parse_scalar(struct parser *parser, struct json_object **json)
{
	const char *text = (const char *)parser->event.data.scalar.value;
	const char *tag = (const char *)parser->event.data.scalar.tag;
	size_t length = parser->event.data.scalar.length;
	int err = check_limits(parser, JSON_VALUE_MEMORY + 2 * length, 0);

	if (err)
		return err;
	if (tag && strcmp(tag, YAML_STR_TAG) != 0)
		return fail_at_event(parser, "only the tag !!str is supported");
	if (tag || parser->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE) {
		*json = check_alloc(json_object_new_string_len(text, (int)length));
	} else if (length && strcmp(text, "~") != 0 && strcasecmp(text, "null") != 0) {
		*json = check_alloc(resolve_plain_scalar(text));
		json_object_set_userdata(*json, check_alloc(strdup(text)),
					 json_object_free_userdata);
	}
	return 0;
}

static int parse_alias(struct parser *parser, int depth, struct json_object **json)
{
	struct json_object *anchor = json_object_object_get(
		parser->anchors, (const char *)parser->event.data.alias.anchor);

	if (!anchor)
		return fail_at_event(parser, "the alias has no anchor");
	*json = json_object_get(json_object_array_get_idx(anchor, ANCHOR_VALUE));
	return check_limits(
		parser, json_object_get_int64(json_object_array_get_idx(anchor, ANCHOR_MEMORY)),
		depth + json_object_get_int(json_object_array_get_idx(anchor, ANCHOR_HEIGHT)));
}

static int parse_item(struct parser *parser, int depth, struct json_object *array)
{
	struct json_object *item = NULL;
	int err = parse_node(parser, depth, &item);

	if (json_object_array_add(array, item))
		exit_out_of_memory();
	return err;
}

static int check_key(const struct parser *parser, struct json_object *object)
{
	const char *key = (const char *)parser->event.data.scalar.value;

	if (parser->event.type != YAML_SCALAR_EVENT ||
	    strlen(key) != parser->event.data.scalar.length)
		return fail_at_event(parser, "a key must be a string without a NUL");
	if (!strcmp(key, "<<"))
		return fail_at_event(parser, "merge keys are not supported");
	if (json_object_object_get_ex(object, key, NULL))
		return fail_at_event(parser, "duplicate key");
	return 0;
}

static int parse_member(struct parser *parser, int depth, struct json_object *object)
{
	yaml_mark_t key_mark = parser->event.start_mark;
	struct json_object *value = NULL;
	int err = check_key(parser, object);
	char *key;

	if (err)
		return err;
	key = check_alloc(strdup((const char *)parser->event.data.scalar.value));
	err = check_limits(parser, JSON_VALUE_MEMORY + strlen(key), 0);
	err = err ?: read_event(parser);
	err = err ?: parse_node(parser, depth, &value);
	/* YAML reads "{x:1}" as the key "x:1" without a value. */
	if (!err && !value && strchr(key, ':'))
		err = fail_at_mark(key_mark, "a space must follow the colon of the key");
	if (json_object_object_add(object, key, value))
		exit_out_of_memory();
	free(key);
	return err;
}

static int parse_collection(struct parser *parser, int depth, struct json_object **json)
{
	bool is_mapping = parser->event.type == YAML_MAPPING_START_EVENT;
	yaml_event_type_t end_type = is_mapping ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT;
	int err = check_limits(parser, JSON_CONTAINER_MEMORY, depth + 1);

	*json = check_alloc(is_mapping ? json_object_new_object() : json_object_new_array());
	while (!err) {
		err = read_event(parser);
		if (err || parser->event.type == end_type)
			break;
		err = (is_mapping ? parse_member : parse_item)(parser, depth + 1, *json);
	}
	return err;
}

/* Returns a copy of the anchor of the node that @event starts, or NULL. */
static char *copy_anchor_name(const yaml_event_t *event)
{
	const yaml_char_t *name = event->data.scalar.anchor;

	if (event->type == YAML_MAPPING_START_EVENT)
		name = event->data.mapping_start.anchor;
	else if (event->type == YAML_SEQUENCE_START_EVENT)
		name = event->data.sequence_start.anchor;
	return name ? check_alloc(strdup((const char *)name)) : NULL;
}

static int add_anchor(struct parser *parser, const char *name, struct json_object *value,
		      size_t memory, int height)
{
	struct json_object *anchor = check_alloc(json_object_new_array());

	if (json_object_array_put_idx(anchor, ANCHOR_VALUE, json_object_get(value)) ||
	    json_object_array_put_idx(anchor, ANCHOR_MEMORY,
				      check_alloc(json_object_new_uint64(memory))) ||
	    json_object_array_put_idx(anchor, ANCHOR_HEIGHT,
				      check_alloc(json_object_new_int(height))) ||
	    json_object_object_add(parser->anchors, name, anchor))
		exit_out_of_memory();
	return check_limits(parser, JSON_CONTAINER_MEMORY, 0);
}

/* Parses the node that the current event starts, inside @depth collections. */
static int parse_node(struct parser *parser, int depth, struct json_object **json)
{
	size_t initial_memory = parser->estimated_memory;
	int outer_peak_depth = parser->peak_depth, err;
	char *anchor_name;

	if (parser->event.type == YAML_ALIAS_EVENT)
		return parse_alias(parser, depth, json);
	anchor_name = copy_anchor_name(&parser->event);
	parser->peak_depth = depth;
	err = parser->event.type == YAML_SCALAR_EVENT ? parse_scalar(parser, json) :
							parse_collection(parser, depth, json);
	if (!err && anchor_name)
		err = add_anchor(parser, anchor_name, *json,
				 parser->estimated_memory - initial_memory,
				 parser->peak_depth - depth);
	parser->peak_depth = MAX(parser->peak_depth, outer_peak_depth);
	free(anchor_name);
	return err;
}

/* Reads the next event that is not the start of the stream or the boundary of a document. */
static int read_content_event(struct parser *parser)
{
	const yaml_event_t *event = &parser->event;
	int err;

	do {
		err = read_event(parser);
	} while (!err && (event->type == YAML_STREAM_START_EVENT ||
			  event->type == YAML_DOCUMENT_START_EVENT ||
			  event->type == YAML_DOCUMENT_END_EVENT ||
			  /* The empty document after a final "---" */
			  (event->type == YAML_SCALAR_EVENT && !event->data.scalar.length)));
	return err;
}

static int parse_stream(struct parser *parser, struct json_object **json)
{
	int err = read_content_event(parser);

	if (!err && parser->event.type != YAML_MAPPING_START_EVENT)
		return codec_fail(
			EBADMSG,
			"expected JSON, or fields in YAML such as '{name: value}' with a space after each colon");
	err = err ?: parse_node(parser, 0, json);
	err = err ?: read_content_event(parser);
	if (!err && parser->event.type != YAML_STREAM_END_EVENT)
		return fail_at_event(parser,
				     "one message is expected, but a second document starts");
	return err;
}

int codec_parse_yaml(const char *text, size_t size, struct json_object **json)
{
	struct parser parser = { .anchors = check_alloc(json_object_new_object()) };
	int err;

	*json = NULL;
	if (!yaml_parser_initialize(&parser.yaml))
		exit_out_of_memory();
	yaml_parser_set_input_string(&parser.yaml, (const unsigned char *)(size ? text : ""), size);
	err = parse_stream(&parser, json);
	yaml_event_delete(&parser.event);
	yaml_parser_delete(&parser.yaml);
	json_object_put(parser.anchors);
	return err;
}
