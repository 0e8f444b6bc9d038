// SPDX-License-Identifier: MIT
/*
 * The data section is always scanned, so that records missing from the index are found. If the
 * summary is intact and trusted, the scan skips the chunks that it lists.
 */
#include <inttypes.h>

#include "definitions.h"
#include "record_io.h"
#include "scan.h"
#include "util/text.h"

/* Messages outside chunks are grouped into blocks of up to this size. */
#define UNCHUNKED_BLOCK_SIZE (1 << 20)

struct scan {
	struct mcap_reader *reader;
	uint64_t data_start;
	bool has_footer;

	/* From the summary. */
	struct buffer indexed_chunks; /* of struct mcap_block, in file order */
	size_t next_chunk; /* the first entry of @indexed_chunks that the scan has not reached */
	struct mcap_time_range summary_range;
	bool has_complete_counts; /* the Statistics record covers every channel and message */
	bool skip_indexed_chunks;

	struct buffer records; /* of the current chunk */
	bool needs_data_crc; /* some messages are not covered by a chunk CRC */
	uint64_t orphan_count; /* messages whose channel is undefined */
};

static void count_chunk(struct mcap_reader *reader, enum mcap_compression compression,
			uint64_t compressed_size, uint64_t uncompressed_size)
{
	reader->chunk_totals[compression].count++;
	reader->chunk_totals[compression].compressed_size += compressed_size;
	reader->chunk_totals[compression].uncompressed_size += uncompressed_size;
}

static const char *read_chunk_index(struct scan *scan, struct span body)
{
	struct mcap_reader *reader = scan->reader;
	struct mcap_block block = { .reader = reader, .is_chunk = true };
	enum mcap_compression compression;
	uint64_t compressed_size;
	struct span channels;

	block.start = take_uint(&body, 8);
	block.end = take_uint(&body, 8);
	block.offset = take_uint(&body, 8);
	block.size = take_uint(&body, 8);
	block.first_channel = buffer_count(&reader->block_channel_ids, uint16_t);
	for (channels = take_prefixed(&body); channels.size; block.channel_count++) {
		*buffer_append(&reader->block_channel_ids, uint16_t) = take_uint(&channels, 2);
		take_uint(&channels, 8); /* offset of the Message Index */
	}
	block.index_size = take_uint(&body, 8);
	compression = mcap_parse_compression_id(take_prefixed(&body));
	compressed_size = take_uint(&body, 8);
	count_chunk(reader, compression, compressed_size, take_uint(&body, 8));

	if (body.overrun || channels.overrun || block.offset < scan->data_start ||
	    block.offset > reader->size || block.size < MCAP_RECORD_PREFIX_SIZE ||
	    block.size > reader->size - block.offset ||
	    block.index_size > reader->size - block.offset - block.size)
		return "malformed Chunk Index record";
	*buffer_append(&scan->indexed_chunks, struct mcap_block) = block;
	return NULL;
}

static const char *read_statistics(struct scan *scan, struct span body)
{
	struct mcap_reader *reader = scan->reader;
	uint64_t channel_count, total_count = 0;
	struct span counts;

	scan->summary_range.message_count = take_uint(&body, 8);
	take_uint(&body, 2); /* schema count */
	channel_count = take_uint(&body, 4);
	take_bytes(&body, 12); /* attachment, metadata and chunk counts */
	scan->summary_range.start = take_uint(&body, 8);
	scan->summary_range.end = take_uint(&body, 8);
	for (counts = take_prefixed(&body); counts.size;) {
		struct mcap_stream *stream = mcap_reader_find_stream(reader, take_uint(&counts, 2));
		uint64_t message_count = take_uint(&counts, 8);

		if (stream) {
			stream->message_count = message_count;
			total_count += message_count;
		}
	}
	if (body.overrun || counts.overrun)
		return "malformed Statistics record";
	scan->has_complete_counts = total_count == scan->summary_range.message_count &&
				    channel_count == mcap_reader_count_streams(reader);
	return NULL;
}

/* *@size includes the prefix. */
static const char *read_prefix(struct mcap_reader *reader, uint64_t offset, uint8_t *opcode,
			       uint64_t *size)
{
	struct span prefix;
	const char *error = mcap_read_bytes(reader, offset, MCAP_RECORD_PREFIX_SIZE, &prefix);

	if (error)
		return error;
	*opcode = take_uint(&prefix, 1);
	*size = take_uint(&prefix, 8);
	if (!*opcode)
		return "invalid opcode 0";
	if (*size > reader->size - offset - MCAP_RECORD_PREFIX_SIZE)
		return MCAP_ERROR_FILE_TRUNCATED;
	*size += MCAP_RECORD_PREFIX_SIZE;
	return NULL;
}

static const char *read_body(struct mcap_reader *reader, uint64_t offset, uint64_t size,
			     struct span *body)
{
	return mcap_read_bytes(reader, offset + MCAP_RECORD_PREFIX_SIZE,
			       size - MCAP_RECORD_PREFIX_SIZE, body);
}

static const char *read_summary_records(struct scan *scan, uint64_t offset, uint64_t end)
{
	struct mcap_reader *reader = scan->reader;
	const char *error = NULL;
	struct span body;
	uint8_t opcode;

	for (uint64_t size = 0; offset < end && !error; offset += size) {
		error = read_prefix(reader, offset, &opcode, &size) ?:
				read_body(reader, offset, size, &body);
		if (error)
			break;
		if (opcode == MCAP_SCHEMA || opcode == MCAP_CHANNEL)
			error = mcap_add_definition(reader, opcode, body);
		else if (opcode == MCAP_CHUNK_INDEX)
			error = read_chunk_index(scan, body);
		else if (opcode == MCAP_STATISTICS)
			error = read_statistics(scan, body);
	}
	return error;
}

static int compare_offsets(const void *a, const void *b)
{
	const struct mcap_block *first = a, *second = b;

	return (first->offset > second->offset) - (first->offset < second->offset);
}

static void read_summary(struct scan *scan)
{
	struct mcap_reader *reader = scan->reader;
	uint64_t footer_offset = reader->size - MCAP_FOOTER_SIZE - MCAP_MAGIC_SIZE, start;
	uint32_t expected_crc, crc = 0;
	const char *error = NULL;
	struct span tail;

	if (mcap_read_bytes(reader, footer_offset, MCAP_FOOTER_SIZE + MCAP_MAGIC_SIZE, &tail) ||
	    take_uint(&tail, 1) != MCAP_FOOTER ||
	    take_uint(&tail, 8) != MCAP_FOOTER_SIZE - MCAP_RECORD_PREFIX_SIZE)
		return;
	start = take_uint(&tail, 8) ?: footer_offset;
	take_uint(&tail, 8); /* offset of the Summary Offset records */
	expected_crc = take_uint(&tail, 4);
	scan->has_footer = span_equals(tail, MCAP_MAGIC);
	if (!scan->has_footer)
		return;

	if (start < scan->data_start || start > footer_offset)
		error = "the footer points outside the file";
	else if (expected_crc)
		error = mcap_compute_file_crc(reader, start, footer_offset + MCAP_FOOTER_SIZE - 4,
					      &crc);
	if (!error && crc != expected_crc)
		error = MCAP_ERROR_BAD_CRC;
	error = error ?: read_summary_records(scan, start, footer_offset);
	if (error) {
		mcap_report_corruption(reader, "summary", MIN(start, footer_offset), error);
		scan->indexed_chunks.size = 0;
	}
	if (scan->indexed_chunks.size)
		qsort(scan->indexed_chunks.data,
		      buffer_count(&scan->indexed_chunks, struct mcap_block),
		      sizeof(struct mcap_block), compare_offsets);
}

static void count_message(struct scan *scan, const struct mcap_message *message,
			  struct mcap_time_range *time_range)
{
	struct mcap_reader *reader = scan->reader;
	struct mcap_stream *stream = mcap_reader_find_stream(reader, message->channel_id);

	mcap_time_range_add(time_range, message->log_time);
	if (!stream) {
		scan->orphan_count++;
		return;
	}
	if (!scan->skip_indexed_chunks)
		stream->message_count++;
	mcap_time_range_add(&reader->time_range, message->log_time);
}

/* Validates the records of a chunk, and adds the schemas and channels among them. */
static const char *validate_records(struct mcap_reader *reader, struct span records)
{
	struct mcap_message message;
	const char *error = NULL;
	struct span body;
	uint8_t opcode;

	while (!error && take_record(&records, &opcode, &body)) {
		if (opcode == MCAP_SCHEMA || opcode == MCAP_CHANNEL)
			error = mcap_add_definition(reader, opcode, body);
		else if (!opcode || (opcode == MCAP_MESSAGE && !parse_message(body, &message)))
			error = MCAP_ERROR_CHUNK_MALFORMED;
	}
	return records.overrun ? MCAP_ERROR_CHUNK_TRUNCATED : error;
}

static const char *visit_chunk(struct scan *scan, uint64_t offset, uint64_t size)
{
	struct mcap_reader *reader = scan->reader;
	struct mcap_block block = { reader, offset, size, .is_chunk = true };
	struct mcap_time_range time_range = {};
	struct mcap_message message;
	struct mcap_stored_chunk chunk;
	struct span records, body;
	const char *error;
	uint8_t opcode;

	error = mcap_read_chunk(&block, &chunk, &scan->records);
	records = make_buffer_span(&scan->records);
	error = error ?: validate_records(reader, records);
	if (error)
		return error;

	while (take_record(&records, &opcode, &body))
		if (opcode == MCAP_MESSAGE && parse_message(body, &message))
			count_message(scan, &message, &time_range);
	block.start = time_range.start;
	block.end = time_range.end;
	if (time_range.message_count)
		*buffer_append(&reader->blocks, struct mcap_block) = block;
	count_chunk(reader, chunk.compression, chunk.data.size, chunk.uncompressed_size);
	scan->needs_data_crc |= !chunk.crc;
	return NULL;
}

static const char *visit_message(struct scan *scan, uint64_t offset, uint64_t size)
{
	struct mcap_reader *reader = scan->reader;
	size_t count = buffer_count(&reader->blocks, struct mcap_block);
	struct mcap_block *block = NULL;
	struct mcap_time_range time_range = {};
	struct mcap_message message;
	struct span header;
	const char *error = read_body(reader, offset, MIN(size, MCAP_MESSAGE_HEADER_SIZE), &header);

	if (error || !parse_message(header, &message))
		return error ?: "the Message record is too short";
	if (size > MCAP_MAX_RECORD_SIZE)
		return MCAP_ERROR_TOO_LARGE;
	count_message(scan, &message, &time_range);
	scan->needs_data_crc = true;

	if (count)
		block = &buffer_items(&reader->blocks, struct mcap_block)[count - 1];
	if (!block || block->is_chunk || block->offset + block->size != offset ||
	    block->size + size > UNCHUNKED_BLOCK_SIZE) {
		block = buffer_append(&reader->blocks, struct mcap_block);
		*block = (struct mcap_block){ reader, offset, .start = UINT64_MAX };
	}
	block->size += size;
	block->start = MIN(block->start, time_range.start);
	block->end = MAX(block->end, time_range.end);
	return NULL;
}

static const char *visit_record(struct scan *scan, uint8_t opcode, uint64_t offset, uint64_t size)
{
	struct span body;

	switch (opcode) {
	case MCAP_SCHEMA:
	case MCAP_CHANNEL:
		return read_body(scan->reader, offset, size, &body) ?:
			       mcap_add_definition(scan->reader, opcode, body);
	case MCAP_MESSAGE:
		return visit_message(scan, offset, size);
	case MCAP_CHUNK:
		return visit_chunk(scan, offset, size);
	case MCAP_METADATA:
	case MCAP_ATTACHMENT:
		*buffer_append(&scan->reader->aux_records, struct mcap_aux_record) =
			(struct mcap_aux_record){ opcode, offset, size };
		return NULL;
	default:
		return NULL;
	}
}

static void verify_data_crc(struct scan *scan, uint64_t offset)
{
	struct mcap_reader *reader = scan->reader;
	uint32_t expected_crc, crc = 0;
	const char *error;
	struct span body;

	if (reader->corruption || (reader->mode == MCAP_TRUST_INDEX && !scan->needs_data_crc) ||
	    read_body(reader, offset, MCAP_DATA_END_SIZE, &body))
		return;
	expected_crc = take_uint(&body, 4);
	error = expected_crc ? mcap_compute_file_crc(reader, 0, offset, &crc) : NULL;
	if (error || crc != expected_crc)
		mcap_report_corruption(reader, "data section that ends", offset,
				       error ?: MCAP_ERROR_BAD_CRC);
}

/* Returns NULL if the scan has passed every indexed chunk. */
static const struct mcap_block *peek_indexed_chunk(const struct scan *scan)
{
	if (scan->next_chunk == buffer_count(&scan->indexed_chunks, struct mcap_block))
		return NULL;
	return &buffer_items(&scan->indexed_chunks, struct mcap_block)[scan->next_chunk];
}

/* The offset and size come from the index, so a corrupt record prefix affects only this chunk. */
static const char *visit_indexed_chunk(struct scan *scan, const struct mcap_block *block)
{
	scan->next_chunk++;
	if (!scan->skip_indexed_chunks)
		return visit_chunk(scan, block->offset, block->size);
	*buffer_append(&scan->reader->blocks, struct mcap_block) = *block;
	return NULL;
}

/* Like read_prefix(), but also fails if the record would hide @next_chunk, which may be NULL. */
static const char *read_data_prefix(struct mcap_reader *reader, const struct mcap_block *next_chunk,
				    uint64_t offset, uint8_t *opcode, uint64_t *size)
{
	const char *error = read_prefix(reader, offset, opcode, size);

	if (error)
		return error;
	if (*opcode == MCAP_FOOTER || (*opcode == MCAP_DATA_END && *size != MCAP_DATA_END_SIZE))
		return "the Data End record is missing or malformed";
	if (next_chunk && (*opcode == MCAP_DATA_END || *size > next_chunk->offset - offset))
		return "the record conflicts with the chunk index";
	return NULL;
}

/* Processes the record at @offset. Returns the number of bytes to advance, or 0 to stop. */
static uint64_t scan_record(struct scan *scan, uint64_t offset)
{
	const struct mcap_block *next_chunk = peek_indexed_chunk(scan);
	struct mcap_reader *reader = scan->reader;
	uint8_t opcode = MCAP_CHUNK;
	const char *error;
	uint64_t size = 0;

	if (next_chunk && next_chunk->offset < offset) {
		error = "the chunk overlaps another chunk";
	} else if (next_chunk && next_chunk->offset == offset) {
		size = next_chunk->size + next_chunk->index_size;
		error = visit_indexed_chunk(scan, next_chunk);
	} else {
		opcode = 0;
		error = read_data_prefix(reader, next_chunk, offset, &opcode, &size);
		if (!error && opcode == MCAP_DATA_END) {
			verify_data_crc(scan, offset);
			return 0;
		}
		if (error)
			size = next_chunk ? next_chunk->offset - offset : 0;
		else
			error = visit_record(scan, opcode, offset, size);
	}
	if (!error)
		return size;
	mcap_report_corruption(reader, opcode == MCAP_CHUNK ? "chunk" : "record", offset, error);
	return reader->mode == MCAP_RECOVER ? size : 0;
}

static void scan_data_section(struct scan *scan)
{
	uint64_t offset = scan->data_start;

	for (uint64_t size; offset < scan->reader->size; offset += size) {
		size = scan_record(scan, offset);
		if (!size)
			return;
	}
	mcap_report_corruption(scan->reader, "end", offset, "the file is truncated");
}

static void check_completeness(struct scan *scan)
{
	struct mcap_reader *reader = scan->reader;
	const struct mcap_stream *unresolved = mcap_resolve_schemas(reader);
	char *error = NULL;

	if (!scan->has_footer && !reader->corruption)
		error = text_format("the footer is missing");
	else if (scan->orphan_count)
		error = text_format("%" PRIu64 " messages have no channel", scan->orphan_count);
	else if (unresolved)
		error = text_format("the schema of %s is missing", unresolved->channel.topic);
	else if (scan->has_complete_counts &&
		 reader->time_range.message_count < scan->summary_range.message_count)
		error = text_format("%" PRIu64 " of %" PRIu64 " messages are missing",
				    scan->summary_range.message_count -
					    reader->time_range.message_count,
				    scan->summary_range.message_count);
	if (error)
		mcap_report_corruption(reader, "end", reader->size, error);
	free(error);
}

void mcap_scan_file(struct mcap_reader *reader, uint64_t data_start)
{
	struct scan scan = { .reader = reader, .data_start = data_start };

	read_summary(&scan);
	scan.skip_indexed_chunks = reader->mode == MCAP_TRUST_INDEX && scan.indexed_chunks.size &&
				   scan.has_complete_counts && !mcap_resolve_schemas(reader);
	if (!scan.skip_indexed_chunks) {
		for (size_t i = 0; i < mcap_reader_count_streams(reader); i++)
			mcap_reader_get_stream(reader, i)->message_count = 0;
		memset(reader->chunk_totals, 0, sizeof(reader->chunk_totals));
	}

	scan_data_section(&scan);
	if (scan.skip_indexed_chunks)
		reader->time_range = scan.summary_range;
	check_completeness(&scan);
	reader->indexed = scan.indexed_chunks.size;

	buffer_free(&scan.indexed_chunks);
	buffer_free(&scan.records);
}
