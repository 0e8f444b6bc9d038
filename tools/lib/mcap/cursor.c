// SPDX-License-Identifier: MIT
#include "cursor.h"
#include "heap.h"
#include "record_io.h"

/* Blocks that overlap in time have to be in memory together. */
#define MAX_LOADED_BYTES (UINT64_C(1) << 30)

struct message_ref {
	uint64_t time;
	size_t offset; /* in loaded_block.records */
};

struct loaded_block {
	struct mcap_reader *reader;
	uint64_t offset;
	struct buffer records;
	struct buffer messages; /* of struct message_ref: the selected messages, sorted */
	size_t next_index;
};

struct mcap_cursor {
	struct mcap_query query;
	struct heap pending; /* of struct mcap_block */
	struct heap loaded; /* of struct loaded_block */
	struct loaded_block *spare; /* kept after its last message, whose payload is still in use */
	uint64_t loaded_bytes;
	struct mcap_reader *last_reader;
	uint64_t last_offset;
	struct mcap_compression_context compression_context;
	struct buffer payload; /* the last decompressed payload */
};

/* Returns false only if the index shows that @block has no selected message. */
static bool may_match(const struct mcap_query *query, const struct mcap_block *block)
{
	const struct mcap_reader *reader = block->reader;

	if (block->end < query->first_time || block->start > query->last_time ||
	    block->offset < reader->first_offset)
		return false;
	for (uint32_t i = 0; i < block->channel_count; i++) {
		uint16_t id = buffer_items(&reader->block_channel_ids,
					   uint16_t)[block->first_channel + i];
		const struct mcap_stream *stream = mcap_reader_find_stream(reader, id);

		if (!stream || (stream->selected && block->end >= stream->first_time))
			return true;
	}
	return !block->channel_count;
}

struct mcap_cursor *mcap_cursor_open(const struct mcap_query *query)
{
	struct mcap_cursor *cursor = check_alloc(calloc(1, sizeof(*cursor)));
	uint64_t rank = 0;

	cursor->query = *query;
	for (size_t r = 0; r < query->reader_count; r++) {
		const struct buffer *blocks = &query->readers[r]->blocks;

		for (size_t i = 0; i < buffer_count(blocks, struct mcap_block); i++) {
			struct mcap_block *block = &buffer_items(blocks, struct mcap_block)[i];
			struct heap_entry entry = { query->file_order ? 0 : block->start, rank++,
						    block };

			if (may_match(query, block))
				heap_push(&cursor->pending, entry);
		}
	}
	return cursor;
}

static void free_block(struct loaded_block *block)
{
	if (!block)
		return;
	buffer_free(&block->records);
	buffer_free(&block->messages);
	free(block);
}

void mcap_cursor_close(struct mcap_cursor *cursor)
{
	for (size_t i = 0; i < cursor->loaded.count; i++)
		free_block(cursor->loaded.entries[i].item);
	free_block(cursor->spare);
	mcap_compression_context_free(&cursor->compression_context);
	buffer_free(&cursor->payload);
	free(cursor->loaded.entries);
	free(cursor->pending.entries);
	free(cursor);
}

static int compare_message_refs(const void *a, const void *b)
{
	const struct message_ref *first = a, *second = b;

	if (first->time != second->time)
		return first->time < second->time ? -1 : 1;
	return first->offset < second->offset ? -1 : 1;
}

static const char *index_messages(const struct mcap_query *query, const struct mcap_block *block,
				  struct loaded_block *loaded)
{
	struct span remaining = make_buffer_span(&loaded->records), body;
	struct mcap_message message;
	uint64_t previous_time = 0;
	bool sorted = true;
	uint8_t opcode;

	for (size_t offset = 0; take_record(&remaining, &opcode, &body);
	     offset = loaded->records.size - remaining.size) {
		const struct mcap_stream *stream;
		uint64_t time;

		if (opcode && opcode != MCAP_MESSAGE)
			continue;
		if (!opcode || !parse_message(body, &message))
			return MCAP_ERROR_CHUNK_MALFORMED;
		if (message.log_time < block->start || message.log_time > block->end)
			return "a log time is outside the range in the chunk index";
		stream = mcap_reader_find_stream(block->reader, message.channel_id);
		if (!stream && !block->reader->corruption)
			return "a message refers to an undefined channel";
		if (!stream || !stream->selected || message.log_time > query->last_time ||
		    message.log_time < MAX(query->first_time, stream->first_time))
			continue;

		time = query->file_order ? 0 : message.log_time;
		*buffer_append(&loaded->messages, struct message_ref) =
			(struct message_ref){ time, offset };
		sorted &= time >= previous_time;
		previous_time = time;
	}
	if (!sorted)
		qsort(loaded->messages.data, buffer_count(&loaded->messages, struct message_ref),
		      sizeof(struct message_ref), compare_message_refs);
	return remaining.overrun ? MCAP_ERROR_CHUNK_TRUNCATED : NULL;
}

static size_t get_memory_size(const struct loaded_block *block)
{
	return block->records.capacity + block->messages.capacity;
}

static bool load_next_block(struct mcap_cursor *cursor)
{
	struct heap_entry entry = cursor->pending.entries[0];
	const struct mcap_block *block = entry.item;
	struct loaded_block *loaded = cursor->spare ?: check_alloc(calloc(1, sizeof(*loaded)));
	const char *error;

	if (cursor->last_reader && cursor->last_reader != block->reader)
		mcap_reader_free_buffers(cursor->last_reader);
	cursor->last_reader = block->reader;

	heap_pop(&cursor->pending);
	cursor->spare = loaded;
	loaded->reader = block->reader;
	loaded->offset = block->offset;
	loaded->messages.size = 0;
	loaded->next_index = 0;
	error = mcap_read_block(block, &loaded->records);
	error = error ?: index_messages(&cursor->query, block, loaded);
	if (!error && cursor->loaded_bytes + get_memory_size(loaded) > MAX_LOADED_BYTES)
		error = "the chunks that overlap in time exceed the limit of 1 GiB";
	if (error) {
		mcap_report_corruption(block->reader,
				       block->reader->storage_ops ? "messages" : "chunk",
				       block->offset, error);
		return false;
	}

	if (loaded->messages.size) {
		entry.time = buffer_items(&loaded->messages, struct message_ref)[0].time;
		entry.item = loaded;
		heap_push(&cursor->loaded, entry);
		cursor->loaded_bytes += get_memory_size(loaded);
		cursor->spare = NULL;
	}
	return true;
}

uint64_t mcap_cursor_get_offset(const struct mcap_cursor *cursor)
{
	return cursor->last_offset;
}

static struct mcap_stream *read_message(struct mcap_cursor *cursor, struct mcap_message *message)
{
	struct span record, body = {};
	const struct message_ref *messages;
	struct loaded_block *block;
	uint8_t opcode;

	while (cursor->pending.count &&
	       (!cursor->loaded.count ||
		heap_is_before(cursor->pending.entries, cursor->loaded.entries)))
		if (!load_next_block(cursor))
			return NULL;
	if (!cursor->loaded.count)
		return NULL;

	block = cursor->loaded.entries[0].item;
	messages = buffer_items(&block->messages, struct message_ref);
	record = make_buffer_span(&block->records);
	take_bytes(&record, messages[block->next_index++].offset);
	take_record(&record, &opcode, &body);
	parse_message(body, message);
	cursor->last_offset = block->offset;

	if (block->next_index < buffer_count(&block->messages, struct message_ref)) {
		heap_sift_down(&cursor->loaded, messages[block->next_index].time);
	} else {
		heap_pop(&cursor->loaded);
		cursor->loaded_bytes -= get_memory_size(block);
		free_block(cursor->spare);
		cursor->spare = block;
	}
	return mcap_reader_find_stream(block->reader, message->channel_id);
}

static bool is_compressed(const struct mcap_stream *stream, struct span payload)
{
	if (stream->payload_compression == MCAP_PAYLOAD_DETECT)
		return span_starts_with(payload, MCAP_ZSTD_MAGIC);
	return stream->payload_compression == MCAP_PAYLOAD_ZSTD;
}

/* Returns NULL or a static error message. */
static const char *extract_payload(struct mcap_cursor *cursor, const struct mcap_stream *stream,
				   struct span *payload)
{
	if (is_compressed(stream, *payload)) {
		const char *error = mcap_decompress_frames(&cursor->compression_context, *payload,
							   MCAP_MAX_PAYLOAD_SIZE, &cursor->payload);

		if (error)
			return error;
		*payload = make_buffer_span(&cursor->payload);
	}
	if (stream->unwrap_payload && !stream->unwrap_payload(payload))
		return "the CDR wrapper of the payload is malformed";
	return NULL;
}

struct mcap_stream *mcap_cursor_next(struct mcap_cursor *cursor, struct mcap_message *message)
{
	struct mcap_stream *stream;

	while ((stream = read_message(cursor, message))) {
		const char *error = extract_payload(cursor, stream, &message->data);

		if (!error)
			break;
		stream->skipped_count++;
		stream->skip_cause = stream->skip_cause ?: error;
	}
	return stream;
}
