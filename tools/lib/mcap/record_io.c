// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "crc.h"
#include "record_io.h"
#include "util/text.h"

#define READ_AHEAD_SIZE 4096
#define CRC_READ_SIZE (1 << 20)

const char *mcap_read_bytes(struct mcap_reader *reader, uint64_t offset, uint64_t size,
			    struct span *bytes)
{
	struct buffer *buffer = &reader->read_buffer;

	if (offset > reader->size || size > reader->size - offset)
		return MCAP_ERROR_FILE_TRUNCATED;
	if (size > MCAP_MAX_RECORD_SIZE + READ_AHEAD_SIZE)
		return MCAP_ERROR_TOO_LARGE;

	if (offset < reader->read_buffer_offset ||
	    offset + size > reader->read_buffer_offset + buffer->size) {
		size_t read_size = MAX(size, READ_AHEAD_SIZE);

		buffer->size = 0;
		reader->read_buffer_offset = offset;
		buffer_reserve(buffer, read_size);
		while (buffer->size < size) {
			ssize_t result =
				pread(reader->fd, buffer->data + buffer->size,
				      read_size - buffer->size, (off_t)(offset + buffer->size));

			if (result <= 0)
				return result ? strerror(errno) :
						"the file was truncated while open";
			buffer->size += result;
		}
	}
	*bytes = make_span(buffer->data + (offset - reader->read_buffer_offset), size);
	return NULL;
}

const char *mcap_compute_file_crc(struct mcap_reader *reader, uint64_t start, uint64_t end,
				  uint32_t *crc)
{
	struct span bytes;

	*crc = 0;
	for (uint64_t offset = start; offset < end; offset += bytes.size) {
		const char *error =
			mcap_read_bytes(reader, offset, MIN(end - offset, CRC_READ_SIZE), &bytes);

		if (error)
			return error;
		*crc = mcap_update_crc(*crc, bytes);
	}
	return NULL;
}

static const char *parse_chunk(struct span record, struct mcap_stored_chunk *chunk)
{
	struct span body;
	uint8_t opcode;

	if (!take_record(&record, &opcode, &body) || opcode != MCAP_CHUNK)
		return "the record does not match the chunk index";
	take_bytes(&body, 16); /* start time and end time */
	chunk->uncompressed_size = take_uint(&body, 8);
	chunk->crc = take_uint(&body, 4);
	chunk->compression = mcap_parse_compression_id(take_prefixed(&body));
	chunk->data = take_bytes(&body, take_uint(&body, 8));
	if (body.overrun)
		return MCAP_ERROR_BAD_LENGTH;
	return chunk->uncompressed_size > MCAP_MAX_RECORD_SIZE ? MCAP_ERROR_TOO_LARGE : NULL;
}

const char *mcap_read_chunk(const struct mcap_block *block, struct mcap_stored_chunk *chunk,
			    struct buffer *records)
{
	struct mcap_reader *reader = block->reader;
	struct span record;
	const char *error = mcap_read_bytes(reader, block->offset, block->size, &record);

	error = error ?: parse_chunk(record, chunk);
	if (error)
		return error;
	records->size = 0;
	error = mcap_decompress(&reader->compression_context, chunk->compression, chunk->data,
				buffer_extend(records, chunk->uncompressed_size),
				chunk->uncompressed_size);
	if (!error && chunk->crc && chunk->crc != mcap_update_crc(0, make_buffer_span(records)))
		return MCAP_ERROR_BAD_CRC;
	return error;
}

const char *mcap_read_block(const struct mcap_block *block, struct buffer *records)
{
	struct mcap_stored_chunk chunk;
	struct span bytes = {};
	const char *error;

	if (block->reader->storage_ops)
		return block->reader->storage_ops->read_block(block, records);
	if (block->is_chunk)
		return mcap_read_chunk(block, &chunk, records);
	error = mcap_read_bytes(block->reader, block->offset, block->size, &bytes);
	records->size = 0;
	put_bytes(records, bytes);
	return error;
}

void mcap_report_corruption(struct mcap_reader *reader, const char *subject, uint64_t offset,
			    const char *cause)
{
	const char *unit = reader->storage_ops ? reader->storage_ops->offset_unit : "byte";
	char *description = text_format("%s at %s %" PRIu64 ": %s", subject, unit, offset, cause);

	if (reader->on_warning) {
		char *warning = text_format("%s: %s", reader->path, description);

		reader->on_warning(warning);
		free(warning);
	}
	if (reader->corruption)
		free(description);
	else
		reader->corruption = description;
}
