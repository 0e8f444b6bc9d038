// SPDX-License-Identifier: MIT
#include "chunk.h"
#include "crc.h"

#define INDEX_ENTRY_SIZE 16

static inline bool take_message(struct span *records, struct mcap_message *message)
{
	struct span body;
	uint8_t opcode;

	return take_record(records, &opcode, &body) && parse_message(body, message);
}

/* Stores each channel's message count in @chunk->scratch. */
static void count_messages(struct mcap_chunk *chunk, struct span records)
{
	struct mcap_time_range time_range = {};
	struct mcap_message message;

	chunk->channels.size = 0;
	while (take_message(&records, &message)) {
		if (!chunk->scratch[message.channel_id]++)
			buffer_append(&chunk->channels, struct mcap_chunk_channel)->id =
				message.channel_id;
		mcap_time_range_add(&time_range, message.log_time);
	}
	chunk->time_range = time_range;
}

static void build_indexes(struct mcap_chunk *chunk, struct span records)
{
	struct mcap_chunk_channel *channels =
		buffer_items(&chunk->channels, struct mcap_chunk_channel);
	size_t count = buffer_count(&chunk->channels, struct mcap_chunk_channel);
	struct buffer *indexes = &chunk->indexes;
	struct mcap_message message;
	struct span remaining = records;

	/* Replace each count in @chunk->scratch with the offset of the channel's next entry. */
	indexes->size = 0;
	for (size_t i = 0; i < count; i++) {
		uint32_t *slot = &chunk->scratch[channels[i].id];
		size_t size = (size_t)*slot * INDEX_ENTRY_SIZE;

		channels[i].message_count = *slot;
		channels[i].index_offset = begin_record(indexes, MCAP_MESSAGE_INDEX);
		put_uint(indexes, channels[i].id, 2);
		put_uint(indexes, size, 4);
		*slot = indexes->size;
		buffer_extend(indexes, size);
		end_record(indexes, channels[i].index_offset);
	}

	for (size_t offset = 0; take_message(&remaining, &message);
	     offset = records.size - remaining.size) {
		uint8_t *entry = indexes->data + chunk->scratch[message.channel_id];

		store_uint(store_uint(entry, message.log_time, 8), offset, 8);
		chunk->scratch[message.channel_id] += INDEX_ENTRY_SIZE;
	}

	for (size_t i = 0; i < count; i++)
		chunk->scratch[channels[i].id] = 0;
}

void mcap_chunk_build(struct mcap_chunk *chunk, enum mcap_compression compression,
		      struct span records, uint32_t records_crc)
{
	struct buffer *header = &chunk->header;
	uint32_t crc;

	records_crc = records_crc ?: mcap_update_crc(0, records);
	if (!chunk->scratch)
		chunk->scratch = check_alloc(calloc(MCAP_ID_COUNT, sizeof(*chunk->scratch)));
	count_messages(chunk, records);
	build_indexes(chunk, records);

	/* Incompressible records are stored uncompressed, which also avoids a second CRC pass. */
	chunk->stored_records = mcap_compress(&chunk->compression_context, compression, records,
					      &chunk->compression_buffer);
	if (chunk->stored_records.size >= records.size) {
		chunk->stored_records = records;
		compression = MCAP_UNCOMPRESSED;
	}
	chunk->compression = compression;
	chunk->records = records;

	header->size = 0;
	begin_record(header, MCAP_CHUNK);
	put_uint(header, chunk->time_range.start, 8);
	put_uint(header, chunk->time_range.end, 8);
	put_uint(header, records.size, 8);
	put_uint(header, records_crc, 4);
	put_string(header, mcap_get_compression_id(compression));
	put_uint(header, chunk->stored_records.size, 8);
	store_uint(header->data + 1,
		   header->size - MCAP_RECORD_PREFIX_SIZE + chunk->stored_records.size, 8);

	crc = mcap_update_crc(0, make_buffer_span(header));
	if (compression == MCAP_UNCOMPRESSED)
		crc = mcap_combine_crcs(crc, records_crc, records.size);
	else
		crc = mcap_update_crc(crc, chunk->stored_records);
	chunk->crc = mcap_update_crc(crc, make_buffer_span(&chunk->indexes));
}

void mcap_chunk_free(struct mcap_chunk *chunk)
{
	buffer_free(&chunk->header);
	buffer_free(&chunk->indexes);
	buffer_free(&chunk->channels);
	buffer_free(&chunk->compression_buffer);
	mcap_compression_context_free(&chunk->compression_context);
	free(chunk->scratch);
}
