// SPDX-License-Identifier: MIT
/*
 * Each row of "topics" becomes a channel, and each run of rows of "messages" a block. A cursor
 * then orders the messages by timestamp and row, as rosbag2 does, without the file's own index.
 */
#include <inttypes.h>
#include <search.h>

#include "channel_keys.h"
#include "database.h"
#include "mcap/definitions.h"
#include "mcap/record_io.h"
#include "qos.h"
#include "sqlite_reader.h"
#include "type_name.h"
#include "util/text.h"

#define BLOCK_SIZE (1 << 20)

static const char rows_out_of_order[] = "the rows are out of order";

struct topic {
	int64_t row_id;
	struct mcap_stream *stream;
	size_t last_block_number; /* of the last block that has this topic, from 1 */
};

/* A row of "message_definitions". */
struct definition {
	char *type, *encoding, *hash;
	struct buffer text;
};

struct sqlite_storage {
	struct bag_database database;
	sqlite3_stmt *block_query;
	struct buffer topics; /* of struct topic, by row ID */
	/* Rows that share pages could otherwise make a small file deliver any amount of data. */
	uint64_t remaining_bytes;
};

static const char *get_error(const struct sqlite_storage *storage)
{
	return sqlite3_errmsg(storage->database.connection);
}

/* Finalizes @statement, whose last step returned @result. Returns NULL or an error message. */
static const char *finish_query(sqlite3_stmt *statement, int result)
{
	sqlite3_finalize(statement);
	return result == SQLITE_DONE ? NULL : sqlite3_errstr(result);
}

static bool consume_bytes(struct sqlite_storage *storage, uint64_t size)
{
	if (size >= storage->remaining_bytes)
		return false;
	storage->remaining_bytes -= size + 1;
	return true;
}

static bool consume_row(struct sqlite_storage *storage, sqlite3_stmt *statement)
{
	uint64_t size = 0;

	for (int i = 0; i < sqlite3_column_count(statement); i++)
		if (sqlite3_column_type(statement, i) != SQLITE_INTEGER)
			size += sqlite3_column_bytes(statement, i);
	return consume_bytes(storage, size);
}

static int compare_definitions(const void *a, const void *b)
{
	return strcmp(((const struct definition *)a)->type, ((const struct definition *)b)->type);
}

static void free_definition(void *item)
{
	struct definition *definition = item;

	free(definition->type);
	free(definition->encoding);
	free(definition->hash);
	buffer_free(&definition->text);
	free(definition);
}

static const char *read_definitions(struct sqlite_storage *storage, void **tree)
{
	sqlite3_stmt *statement;
	uint64_t total_size = 0;
	int result;

	if (!bag_database_has_column(&storage->database, "message_definitions", "topic_type"))
		return NULL;
	statement = bag_database_prepare(
		&storage->database,
		"SELECT topic_type, encoding, type_description_hash, encoded_message_definition "
		"FROM message_definitions NOT INDEXED");
	if (!statement)
		return get_error(storage);
	while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
		uint64_t previous_bytes = storage->remaining_bytes;
		struct definition *definition;

		if (!consume_row(storage, statement))
			return finish_query(statement, SQLITE_CORRUPT);
		total_size += previous_bytes - storage->remaining_bytes + 8 * sizeof(*definition);
		if (total_size > MCAP_MAX_RECORD_SIZE)
			return finish_query(statement, SQLITE_TOOBIG);
		definition = check_alloc(calloc(1, sizeof(*definition)));
		definition->type = span_strdup(bag_get_column_bytes(statement, 0));
		definition->encoding = span_strdup(bag_get_column_bytes(statement, 1));
		definition->hash = span_strdup(bag_get_column_bytes(statement, 2));
		put_bytes(&definition->text, bag_get_column_bytes(statement, 3));
		if (*(void **)check_alloc(tsearch(definition, tree, compare_definitions)) !=
		    definition)
			free_definition(definition);
	}
	return finish_query(statement, result);
}

/* The definition of a service or an action is stored under its own name, not that of a part. */
static const struct definition *find_definition(void *const *tree, struct span type)
{
	struct definition key = { .type = span_strdup(type) };
	struct definition **found = tfind(&key, tree, compare_definitions);
	struct bag_type_name name;

	if (!found && bag_parse_type_name(key.type, &name)) {
		free(key.type);
		key.type = text_format("%s/%s/%s", name.package, name.category, name.interface);
		found = tfind(&key, tree, compare_definitions);
	}
	free(key.type);
	return found ? *found : NULL;
}

/* Adds a schema and a channel, both with @id, for the current row of the query of read_topics(). */
static const char *add_channel(struct mcap_reader *reader, sqlite3_stmt *row, uint16_t id,
			       void *const *definitions)
{
	struct span type = bag_get_column_bytes(row, 2), hash = bag_get_column_bytes(row, 5);
	const struct definition *definition = find_definition(definitions, type);
	struct buffer body = {}, map = {};
	const char *error;

	put_uint(&body, id, 2);
	put_prefixed(&body, type);
	put_string(&body, definition ? definition->encoding : "");
	put_prefixed(&body, definition ? make_buffer_span(&definition->text) : make_span("", 0));
	error = mcap_add_definition(reader, MCAP_SCHEMA, make_buffer_span(&body));

	if (!hash.size && definition && span_equals(type, definition->type))
		hash = make_string_span(definition->hash);
	put_string(&map, BAG_QOS_KEY);
	bag_put_numeric_qos(&map, bag_get_column_bytes(row, 4));
	put_string(&map, BAG_TYPE_HASH_KEY);
	put_prefixed(&map, hash);
	body.size = 0;
	put_uint(&body, id, 2);
	put_uint(&body, id, 2);
	put_prefixed(&body, bag_get_column_bytes(row, 1));
	put_prefixed(&body, bag_get_column_bytes(row, 3));
	put_prefixed(&body, make_buffer_span(&map));
	error = error ?: mcap_add_definition(reader, MCAP_CHANNEL, make_buffer_span(&body));
	buffer_free(&body);
	buffer_free(&map);
	return error;
}

static const char *add_topic(struct mcap_reader *reader, sqlite3_stmt *row,
			     void *const *definitions)
{
	struct sqlite_storage *storage = reader->storage;
	size_t count = buffer_count(&storage->topics, struct topic);
	int64_t row_id = sqlite3_column_int64(row, 0);
	const char *error;

	if (count && row_id <= buffer_items(&storage->topics, struct topic)[count - 1].row_id)
		return rows_out_of_order;
	if (count == MCAP_ID_COUNT - 1)
		return "there are more than 65,535 topics";
	error = add_channel(reader, row, count + 1, definitions);
	if (!error)
		*buffer_append(&storage->topics, struct topic) =
			(struct topic){ .row_id = row_id,
					.stream = mcap_reader_find_stream(reader, count + 1) };
	return error;
}

/* Returns @column, or an SQL empty string if the schema version predates that column. */
static const char *select_topic_column(struct sqlite_storage *storage, const char *column)
{
	return bag_database_has_column(&storage->database, "topics", column) ? column : "''";
}

static const char *read_topics(struct mcap_reader *reader, void *const *definitions)
{
	struct sqlite_storage *storage = reader->storage;
	char *sql = text_format(
		"SELECT id, name, type, serialization_format, %s, %s FROM topics NOT INDEXED",
		select_topic_column(storage, "offered_qos_profiles"),
		select_topic_column(storage, "type_description_hash"));
	sqlite3_stmt *statement = bag_database_prepare(&storage->database, sql);
	const char *error = NULL;
	int result;

	free(sql);
	if (!statement)
		return get_error(storage);
	while (!error && (result = sqlite3_step(statement)) == SQLITE_ROW)
		error = add_topic(reader, statement, definitions);
	mcap_resolve_schemas(reader);
	if (!error)
		return finish_query(statement, result);
	sqlite3_finalize(statement);
	return error;
}

static int compare_topics(const void *a, const void *b)
{
	const struct topic *first = a, *second = b;

	return (first->row_id > second->row_id) - (first->row_id < second->row_id);
}

static struct topic *find_topic(const struct sqlite_storage *storage, int64_t row_id)
{
	if (!storage->topics.size)
		return NULL;
	return bsearch(&(struct topic){ .row_id = row_id }, storage->topics.data,
		       buffer_count(&storage->topics, struct topic), sizeof(struct topic),
		       compare_topics);
}

/* A row of "messages". */
struct message_row {
	int64_t row_id;
	struct topic *topic;
	int64_t timestamp;
	int64_t size; /* or -1 if the data is not a BLOB */
};

static const char *validate_row(const struct message_row *row)
{
	if (!row->topic)
		return "its topic is not defined";
	if (row->timestamp < 0)
		return "its timestamp is negative";
	if (row->size < 0)
		return "its data is not a BLOB";
	return (uint64_t)row->size > MCAP_MAX_PAYLOAD_SIZE ? "it exceeds 255 MiB" : NULL;
}

/*
 * A block covers the row IDs from its offset to its offset plus its size. *@block_bytes is the size
 * of the last block's records, or 0 to begin a new block.
 */
static void index_row(struct mcap_reader *reader, const struct message_row *row,
		      uint64_t *block_bytes)
{
	uint64_t record_size = MCAP_MESSAGE_HEADER_SIZE + row->size, time = row->timestamp;
	struct mcap_block *block;
	size_t block_count;

	if (!*block_bytes || *block_bytes + record_size > BLOCK_SIZE) {
		*buffer_append(&reader->blocks, struct mcap_block) = (struct mcap_block){
			reader, row->row_id, .start = UINT64_MAX,
			.first_channel = buffer_count(&reader->block_channel_ids, uint16_t)
		};
		*block_bytes = 0;
	}
	*block_bytes += record_size;
	block_count = buffer_count(&reader->blocks, struct mcap_block);
	block = &buffer_items(&reader->blocks, struct mcap_block)[block_count - 1];
	block->size = row->row_id - block->offset;
	block->start = MIN(block->start, time);
	block->end = MAX(block->end, time);
	if (row->topic->last_block_number != block_count) {
		row->topic->last_block_number = block_count;
		*buffer_append(&reader->block_channel_ids, uint16_t) = row->topic->stream->id;
		block->channel_count++;
	}
	row->topic->stream->message_count++;
	mcap_time_range_add(&reader->time_range, time);
}

static void report_invalid_rows(struct mcap_reader *reader, const struct message_row *first,
				uint64_t count)
{
	char *cause = text_format("%s; %" PRIu64 " invalid messages are skipped",
				  validate_row(first), count);

	mcap_report_corruption(reader, "message", first->row_id, cause);
	free(cause);
}

/* SQLite evaluates length() and typeof() without reading the data. */
static const char *index_messages(struct mcap_reader *reader)
{
	struct sqlite_storage *storage = reader->storage;
	sqlite3_stmt *statement = bag_database_prepare(
		&storage->database,
		"SELECT _rowid_, topic_id, timestamp, "
		"iif(typeof(data) = 'blob', length(data), -1) FROM messages NOT INDEXED");
	struct message_row row = {}, first_invalid_row = {};
	uint64_t block_bytes = 0, invalid_count = 0;
	const char *corruption;
	int result;

	if (!statement)
		return get_error(storage);
	for (bool is_first = true; (result = sqlite3_step(statement)) == SQLITE_ROW;
	     is_first = false) {
		int64_t row_id = sqlite3_column_int64(statement, 0);
		int64_t size = sqlite3_column_int64(statement, 3);

		if ((!is_first && row_id <= row.row_id) || !consume_bytes(storage, MAX(size, 0))) {
			result = SQLITE_CORRUPT;
			break;
		}
		row = (struct message_row){ row_id,
					    find_topic(storage, sqlite3_column_int64(statement, 1)),
					    sqlite3_column_int64(statement, 2), size };
		if (!validate_row(&row)) {
			index_row(reader, &row, &block_bytes);
			continue;
		}
		block_bytes = 0;
		if (!invalid_count++)
			first_invalid_row = row;
	}
	corruption = finish_query(statement, result);
	if (corruption || storage->database.is_truncated)
		mcap_report_corruption(reader, "messages that end", row.row_id,
				       storage->database.is_truncated ? "the file is truncated" :
									corruption);
	if (invalid_count)
		report_invalid_rows(reader, &first_invalid_row, invalid_count);
	return NULL;
}

static const char *append_message(struct sqlite_storage *storage, struct buffer *records)
{
	sqlite3_stmt *row = storage->block_query;
	const struct topic *topic = find_topic(storage, sqlite3_column_int64(row, 1));
	uint64_t time = sqlite3_column_int64(row, 2);
	struct span data = bag_get_column_bytes(row, 3);
	struct mcap_message message = { .log_time = time, .publish_time = time };

	if (!topic || records->size > BLOCK_SIZE)
		return "the rows differ from those that the scan found";
	message.channel_id = topic->stream->id;
	store_message_header(buffer_extend(records, MCAP_MESSAGE_HEADER_SIZE), &message, data.size);
	put_bytes(records, data);
	return NULL;
}

/* Stops at the block's last row, because the page after it may be corrupt. */
static const char *read_block(const struct mcap_block *block, struct buffer *records)
{
	struct sqlite_storage *storage = block->reader->storage;
	int64_t last_row_id = (int64_t)(block->offset + block->size), row_id;
	const char *error;

	records->size = 0;
	sqlite3_bind_int64(storage->block_query, 1, (int64_t)block->offset);
	do {
		int result = sqlite3_step(storage->block_query);

		row_id = sqlite3_column_int64(storage->block_query, 0);
		if (result != SQLITE_ROW)
			error = result == SQLITE_DONE ? rows_out_of_order : sqlite3_errstr(result);
		else if (row_id > last_row_id)
			error = rows_out_of_order;
		else
			error = append_message(storage, records);
	} while (!error && row_id < last_row_id);
	sqlite3_reset(storage->block_query);
	/* In a truncated file, the scan can find a last row whose data is incomplete. */
	if (error && storage->database.is_truncated && records->size)
		return NULL;
	return error;
}

static void free_buffers(void *context)
{
	struct sqlite_storage *storage = context;

	if (storage->database.connection)
		sqlite3_db_release_memory(storage->database.connection);
}

static void close_storage(void *context)
{
	struct sqlite_storage *storage = context;

	sqlite3_finalize(storage->block_query);
	bag_database_close(&storage->database);
	buffer_free(&storage->topics);
	free(storage);
}

static const struct mcap_storage_ops sqlite_ops = {
	.name = "sqlite3",
	.offset_unit = "row",
	.read_block = read_block,
	.free_buffers = free_buffers,
	.close = close_storage,
};

static const char *check_tables(struct bag_database *database)
{
	if (!bag_database_has_column(database, "topics", "id") ||
	    !bag_database_has_column(database, "messages", "data"))
		return "the SQLite file has no readable tables 'topics' and 'messages'";
	if (bag_database_has_column(database, "message_definitions", "topic_type")) {
		const char *error = bag_database_check_table(database, "message_definitions");

		if (error)
			return error;
	}
	return bag_database_check_table(database, "topics") ?:
		       bag_database_check_table(database, "messages");
}

/* SQLite has no checksums, so reading every payload is the complete verification. */
static void verify_blocks(struct mcap_reader *reader)
{
	struct mcap_block *blocks = buffer_items(&reader->blocks, struct mcap_block);
	size_t intact_count = 0;
	struct buffer records = {};

	for (size_t i = 0; i < buffer_count(&reader->blocks, struct mcap_block); i++) {
		const char *error = read_block(&blocks[i], &records);

		if (error)
			mcap_report_corruption(reader, "messages", blocks[i].offset, error);
		else
			blocks[intact_count++] = blocks[i];
	}
	reader->blocks.size = intact_count * sizeof(*blocks);
	buffer_free(&records);
}

const char *bag_scan_database(struct mcap_reader *reader)
{
	struct sqlite_storage *storage = check_alloc(calloc(1, sizeof(*storage)));
	void *definitions = NULL;
	const char *error;

	reader->storage = storage;
	reader->storage_ops = &sqlite_ops;
	reader->profile = check_alloc(strdup(""));
	reader->library = check_alloc(strdup(""));
	error = bag_database_open(&storage->database, reader);
	storage->remaining_bytes = reader->size + storage->database.vfs.log_size;
	error = error ?: check_tables(&storage->database);
	error = error ?: read_definitions(storage, &definitions);
	error = error ?: read_topics(reader, &definitions);
	tdestroy(definitions, free_definition);
	error = error ?: index_messages(reader);
	if (error)
		return error;
	storage->block_query = bag_database_prepare(
		&storage->database,
		"SELECT _rowid_, topic_id, timestamp, data FROM messages NOT INDEXED "
		"WHERE _rowid_ >= ?");
	if (!storage->block_query)
		return get_error(storage);
	if (reader->mode != MCAP_TRUST_INDEX)
		verify_blocks(reader);
	return NULL;
}
