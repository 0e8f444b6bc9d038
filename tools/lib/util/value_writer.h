/* SPDX-License-Identifier: MIT */
/*
 * Writes the structure of a nested value as JSON or as YAML, and can select one field of it.
 *
 * The caller announces each object, array, key and item, and the writer appends the punctuation.
 * Scalars have the same form in both styles, so the caller appends them to writer->output with
 * json_append.h.
 */
#ifndef UTIL_VALUE_WRITER_H
#define UTIL_VALUE_WRITER_H

#include <stdbool.h>

#include "json_append.h"

enum value_style {
	VALUE_STYLE_JSON, /* no whitespace and no final newline */
	VALUE_STYLE_YAML, /* complete lines; a "---" line follows a value that has fields */
};

/* A zero-initialized struct is ready for use. It keeps its memory from one value to the next. */
struct value_writer {
	struct buffer *output;

	/* Set before value_writer_start(), to replace each such value with its length. */
	bool hides_arrays;
	bool hides_strings; /* for the caller, which writes the scalars */

	/* Private */
	enum value_style style;
	bool is_plain_json; /* JSON without a selected field, which needs no state */
	char *path_text;
	struct buffer path; /* of struct path_step, which point into path_text */
	size_t path_length;
	struct buffer scopes; /* of struct value_scope: the open objects and arrays */
	size_t depth; /* the number of open scopes */
	size_t matched_steps; /* how many steps of the path lead to the current position */
	size_t value_start; /* the remaining offsets are into @output */
	size_t field_start;
	size_t field_end;
	bool field_complete;
	bool field_is_block;
};

/*
 * Restricts all later output to the field at @path, such as "poses[0].position". Call it at most
 * once. Returns how many items of an array the indices in @path require.
 */
size_t value_writer_select_field(struct value_writer *writer, const char *path);

/* Starts a value at the end of @output. An unfinished previous value is abandoned. */
void value_writer_start(struct value_writer *writer, struct buffer *output, enum value_style style);

/* Completes the value. Returns false, with nothing appended, if the selected field was absent. */
bool value_writer_finish(struct value_writer *writer);

void value_writer_free(struct value_writer *writer);

/* Starts a member of the open object. The member's value must follow. */
void value_writer_add_key(struct value_writer *writer, const char *key, size_t key_size);

/* Appends a string such as "<array, length: 3>", which stands for a hidden value. */
void value_writer_add_summary(struct value_writer *writer, const char *kind, size_t length);

/* If the open array is hidden, adds @count items to its length and returns true. */
bool value_writer_count_hidden_items(struct value_writer *writer, size_t count);

/* Private: the general cases of the inline functions below. */
void value_writer_push_scope(struct value_writer *writer, bool is_array);
void value_writer_pop_scope(struct value_writer *writer);
void value_writer_separate_item(struct value_writer *writer);

static inline void value_writer_begin_object(struct value_writer *writer)
{
	if (!writer->is_plain_json)
		value_writer_push_scope(writer, false);
	buffer_add_string(writer->output, "{");
}

static inline void value_writer_end_object(struct value_writer *writer)
{
	if (writer->is_plain_json)
		buffer_add_string(writer->output, "}");
	else
		value_writer_pop_scope(writer);
}

/* A faster value_writer_add_key() for a @name that contains no character that needs escaping. */
static inline void value_writer_add_identifier(struct value_writer *writer, const char *name)
{
	if (writer->is_plain_json)
		json_append_key(writer->output, name);
	else
		value_writer_add_key(writer, name, strlen(name));
}

static inline void value_writer_begin_array(struct value_writer *writer)
{
	if (!writer->is_plain_json)
		value_writer_push_scope(writer, true);
	buffer_add_string(writer->output, "[");
}

static inline void value_writer_end_array(struct value_writer *writer)
{
	if (writer->is_plain_json)
		buffer_add_string(writer->output, "]");
	else
		value_writer_pop_scope(writer);
}

/* Starts an item of the open array. The item's value must follow. */
static inline void value_writer_add_item(struct value_writer *writer)
{
	if (writer->is_plain_json)
		json_append_comma(writer->output);
	else
		value_writer_separate_item(writer);
}

/* A faster value_writer_add_item() for an item that is not the first. */
static inline void value_writer_add_next_item(struct value_writer *writer)
{
	if (writer->is_plain_json)
		buffer_add_string(writer->output, ",");
	else
		value_writer_separate_item(writer);
}

#endif
