// SPDX-License-Identifier: MIT
/*
 * In YAML, an object with members, and an array whose first item is such an object, is a block with
 * one line for each entry. That is not known when the scope opens, so each scope starts inline and
 * its opening brackets are replaced when the first key arrives.
 *
 * The text outside the selected field is written as JSON and removed by value_writer_finish().
 */
#include "units.h"
#include "value_writer.h"

#define INDENT_WIDTH 2
#define NO_INDEX UINT64_MAX

enum scope_layout {
	LAYOUT_JSON,
	LAYOUT_INLINE,
	LAYOUT_BLOCK,
};

struct value_scope {
	size_t start; /* offset of the opening bracket */
	size_t item_count;
	enum scope_layout layout;
	bool is_array;
};

struct path_step {
	const char *key;
	size_t key_size;
	uint64_t index; /* NO_INDEX unless @key is a number */
};

size_t value_writer_select_field(struct value_writer *writer, const char *path)
{
	char *rest = writer->path_text = check_alloc(strdup(path));
	size_t required_items = 0;

	for (const char *key; (key = strtok_r(rest, ".[]", &rest)); writer->path_length++) {
		struct path_step *step = buffer_append(&writer->path, struct path_step);

		step->key = key;
		step->key_size = strlen(key);
		if (parse_count(key, &step->index))
			required_items = MAX(required_items, MIN(step->index, INT32_MAX) + 1);
		else
			step->index = NO_INDEX;
	}
	return required_items;
}

void value_writer_start(struct value_writer *writer, struct buffer *output, enum value_style style)
{
	writer->output = output;
	writer->style = style;
	writer->is_plain_json =
		style == VALUE_STYLE_JSON && !writer->path_length && !writer->hides_arrays;
	writer->scopes.size = 0;
	writer->depth = 0;
	writer->matched_steps = 0;
	writer->value_start = writer->field_start = output->size;
	writer->field_complete = writer->field_is_block = false;
}

bool value_writer_finish(struct value_writer *writer)
{
	struct buffer *output = writer->output;

	if (writer->path_length) {
		output->size = writer->value_start;
		if (!writer->field_complete)
			return false;
		output->size += writer->field_end - writer->field_start;
		memmove(output->data + writer->value_start, output->data + writer->field_start,
			writer->field_end - writer->field_start);
	}
	if (writer->style == VALUE_STYLE_YAML)
		buffer_add_string(output, writer->field_is_block ? "\n---\n" : "\n");
	return true;
}

void value_writer_free(struct value_writer *writer)
{
	free(writer->path_text);
	buffer_free(&writer->path);
	buffer_free(&writer->scopes);
	*writer = (struct value_writer){};
}

/* The outermost scope has a @depth of 1. */
static struct value_scope *get_scope(const struct value_writer *writer, size_t depth)
{
	return buffer_items(&writer->scopes, struct value_scope) + depth - 1;
}

static bool is_in_field(const struct value_writer *writer)
{
	return writer->matched_steps == writer->path_length && !writer->field_complete;
}

/* Called where an entry of the innermost scope ends, if that scope is outside the field. */
static void leave_entry(struct value_writer *writer)
{
	if (is_in_field(writer)) {
		writer->field_end = writer->output->size;
		writer->field_complete = true;
	}
	writer->matched_steps = MIN(writer->matched_steps, writer->depth - 1);
}

/* Called where the value of such an entry starts. @key is NULL for an array item. */
static void enter_entry(struct value_writer *writer, const char *key, size_t key_size)
{
	const struct path_step *step;

	if (writer->field_complete || writer->matched_steps != writer->depth - 1)
		return;
	step = buffer_items(&writer->path, struct path_step) + writer->matched_steps;
	if (key ? key_size == step->key_size && !memcmp(key, step->key, key_size) :
		  step->index == get_scope(writer, writer->depth)->item_count - 1) {
		writer->matched_steps++;
		writer->field_start = writer->output->size;
	}
}

static enum scope_layout choose_layout(const struct value_writer *writer, bool is_array)
{
	const struct value_scope *parent;

	if (writer->style == VALUE_STYLE_JSON || !is_in_field(writer) ||
	    (is_array && writer->hides_arrays))
		return LAYOUT_JSON;
	if (writer->depth == writer->path_length)
		return LAYOUT_INLINE;
	parent = get_scope(writer, writer->depth);
	if (parent->layout == LAYOUT_BLOCK ||
	    (parent->layout == LAYOUT_INLINE && parent->item_count == 1 && !is_array))
		return LAYOUT_INLINE;
	return LAYOUT_JSON;
}

void value_writer_push_scope(struct value_writer *writer, bool is_array)
{
	enum scope_layout layout = choose_layout(writer, is_array);

	*buffer_append(&writer->scopes, struct value_scope) = (struct value_scope){
		.start = writer->output->size,
		.layout = layout,
		.is_array = is_array,
	};
	writer->depth++;
}

void value_writer_add_summary(struct value_writer *writer, const char *kind, size_t length)
{
	buffer_add_string(writer->output, "\"<");
	buffer_add_string(writer->output, kind);
	buffer_add_string(writer->output, ", length: ");
	json_append_unsigned(writer->output, length);
	buffer_add_string(writer->output, ">\"");
}

/* An array that the path leads through is not hidden, because it contains the selected field. */
static bool is_in_hidden_array(const struct value_writer *writer)
{
	return writer->hides_arrays && writer->depth > writer->path_length &&
	       get_scope(writer, writer->depth)->is_array;
}

bool value_writer_count_hidden_items(struct value_writer *writer, size_t count)
{
	if (!is_in_hidden_array(writer))
		return false;
	get_scope(writer, writer->depth)->item_count += count;
	return true;
}

void value_writer_pop_scope(struct value_writer *writer)
{
	const struct value_scope *scope = get_scope(writer, writer->depth);

	if (writer->depth <= writer->path_length)
		leave_entry(writer);
	if (is_in_hidden_array(writer)) {
		writer->output->size = scope->start;
		value_writer_add_summary(writer, "array", scope->item_count);
	} else if (scope->layout != LAYOUT_BLOCK) {
		buffer_add(writer->output, scope->is_array ? "]" : "}", 1);
	}
	writer->scopes.size -= sizeof(*scope);
	writer->depth--;
}

/* Starts a line that is indented for the entries of the scope at @depth. */
static void start_line(struct value_writer *writer, size_t depth)
{
	size_t indent = INDENT_WIDTH * (depth - writer->path_length - 1);
	char *line = buffer_extend(writer->output, 1 + indent);

	line[0] = '\n';
	memset(line + 1, ' ', indent);
}

/* Converts the still empty inline scope at @depth, and an inline array around it, to a block. */
static void convert_to_block(struct value_writer *writer, size_t depth)
{
	struct value_scope *scope = get_scope(writer, depth);

	scope->layout = LAYOUT_BLOCK;
	writer->output->size = scope->start;
	if (depth == writer->path_length + 1) {
		writer->field_is_block = true;
	} else if (get_scope(writer, depth - 1)->layout == LAYOUT_INLINE) {
		convert_to_block(writer, depth - 1);
		buffer_add_string(writer->output, "- ");
	} else if (!get_scope(writer, depth - 1)->is_array) {
		writer->output->size--; /* the space after the key's colon */
		start_line(writer, depth);
	}
}

void value_writer_add_key(struct value_writer *writer, const char *key, size_t key_size)
{
	struct value_scope *scope = writer->is_plain_json ? NULL : get_scope(writer, writer->depth);
	bool on_path = scope && writer->depth <= writer->path_length;
	struct buffer *output = writer->output;

	if (on_path)
		leave_entry(writer);
	if (!scope || scope->layout == LAYOUT_JSON) {
		json_append_comma(output);
		json_append_string(output, key, key_size);
		buffer_add_string(output, ":");
	} else {
		if (scope->layout == LAYOUT_INLINE)
			convert_to_block(writer, writer->depth);
		else
			start_line(writer, writer->depth);
		json_append_escaped(output, key, key_size);
		buffer_add_string(output, ": ");
	}
	if (on_path)
		enter_entry(writer, key, key_size);
}

void value_writer_separate_item(struct value_writer *writer)
{
	struct value_scope *scope = get_scope(writer, writer->depth);
	bool on_path = writer->depth <= writer->path_length;

	if (on_path)
		leave_entry(writer);
	if (scope->item_count++) {
		if (scope->layout == LAYOUT_JSON) {
			buffer_add_string(writer->output, ",");
		} else if (scope->layout == LAYOUT_INLINE) {
			buffer_add_string(writer->output, ", ");
		} else {
			start_line(writer, writer->depth);
			buffer_add_string(writer->output, "- ");
		}
	}
	if (on_path)
		enter_entry(writer, NULL, 0);
}
