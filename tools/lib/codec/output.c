// SPDX-License-Identifier: MIT
#include "error.h"
#include "output.h"

int codec_fail_memory_limit(void)
{
	return codec_fail(E2BIG, "the message needs more than %d MiB as JSON",
			  CODEC_MAX_MEMORY >> 20);
}

void codec_end_string(struct buffer *json, size_t omitted_count)
{
	if (omitted_count) {
		buffer_add_string(json, "... ");
		json_append_unsigned(json, omitted_count);
		buffer_add_string(json, " more");
	}
	buffer_add_string(json, "\"");
}

void codec_end_array(const struct codec_output *output, size_t omitted_count)
{
	if (omitted_count && !value_writer_count_hidden_items(output->writer, omitted_count)) {
		value_writer_add_item(output->writer);
		buffer_add_string(output->json, "\"");
		codec_end_string(output->json, omitted_count);
	}
	value_writer_end_array(output->writer);
}

void codec_append_string(const struct codec_output *output, const char *text, size_t size)
{
	size_t length = MIN(size, output->max_string_size);

	if (output->writer->hides_strings) {
		value_writer_add_summary(output->writer, "string", size);
		return;
	}
	/* Do not split a UTF-8 sequence, which has at most 3 continuation bytes. */
	for (int i = 0; i < 3 && length && length < size && (text[length] & 0xc0) == 0x80; i++)
		length--;
	buffer_add_string(output->json, "\"");
	json_append_escaped(output->json, text, length);
	codec_end_string(output->json, size - length);
}
