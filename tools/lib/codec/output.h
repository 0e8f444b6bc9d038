/* SPDX-License-Identifier: MIT */
/* The JSON output of a decoder, with the truncation and memory limits that all encodings share. */
#ifndef TOOLS_CODEC_OUTPUT_H
#define TOOLS_CODEC_OUTPUT_H

#include "util/json_append.h"
#include "util/value_writer.h"

/* One byte of input can expand to a thousand, as JSON text or as a parser's tree. */
#define CODEC_MAX_MEMORY (512 << 20)

struct codec_output {
	struct value_writer *writer; /* for objects, arrays, keys and items */
	struct buffer *json; /* the output of @writer, for scalars */
	size_t max_items;
	size_t max_string_size;
};

int codec_fail_memory_limit(void);

static inline int codec_check_output_size(const struct codec_output *output)
{
	return output->json->size > CODEC_MAX_MEMORY ? codec_fail_memory_limit() : 0;
}

/* Each closes a value, after "... N more" if @omitted_count is not 0. */
void codec_end_string(struct buffer *json, size_t omitted_count);
void codec_end_array(const struct codec_output *output, size_t omitted_count);

/* Appends a JSON string, truncated to @output->max_string_size. */
void codec_append_string(const struct codec_output *output, const char *text, size_t size);

#endif
