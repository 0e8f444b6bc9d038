// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "crc.h"
#include "definitions.h"
#include "reader.h"
#include "record_io.h"
#include "scan.h"

static const char *validate_metadata(struct span body)
{
	take_prefixed(&body); /* name */
	return map_is_valid(take_prefixed(&body)) && !body.overrun ? NULL : MCAP_ERROR_BAD_LENGTH;
}

static const char *validate_attachment(struct span body)
{
	struct mcap_attachment attachment;
	struct span crc_input = body;
	uint32_t crc;

	take_attachment(&body, &attachment);
	crc_input.size -= body.size;
	crc = take_uint(&body, 4);
	if (body.overrun)
		return MCAP_ERROR_BAD_LENGTH;
	return crc && crc != mcap_update_crc(0, crc_input) ? MCAP_ERROR_BAD_CRC : NULL;
}

bool mcap_reader_read_aux_record(struct mcap_reader *reader, size_t index,
				 struct mcap_aux_view *record)
{
	const struct mcap_aux_record *location =
		&buffer_items(&reader->aux_records, struct mcap_aux_record)[index];
	const char *error =
		mcap_read_bytes(reader, location->offset, location->size, &record->bytes);
	bool is_metadata = location->opcode == MCAP_METADATA;

	if (!error) {
		record->opcode = location->opcode;
		record->body = get_record_body(record->bytes);
		error = is_metadata ? validate_metadata(record->body) :
				      validate_attachment(record->body);
	}
	if (error)
		mcap_report_corruption(reader, is_metadata ? "metadata" : "attachment",
				       location->offset, error);
	return !error;
}

/* Returns the offset of the data section. Valid records may follow a corrupt header. */
static uint64_t read_header(struct mcap_reader *reader)
{
	uint64_t body_offset = MCAP_MAGIC_SIZE + MCAP_RECORD_PREFIX_SIZE, data_start;
	struct span prefix, body = make_span("", 0);
	const char *error =
		mcap_read_bytes(reader, MCAP_MAGIC_SIZE, MCAP_RECORD_PREFIX_SIZE, &prefix);

	if (!error && take_uint(&prefix, 1) != MCAP_HEADER)
		error = "the Header record is missing";
	if (!error)
		error = mcap_read_bytes(reader, body_offset, take_uint(&prefix, 8), &body);
	data_start = error ? MCAP_MAGIC_SIZE : body_offset + body.size;
	reader->profile = span_strdup(take_prefixed(&body));
	reader->library = span_strdup(take_prefixed(&body));
	if (error || body.overrun)
		mcap_report_corruption(reader, "header", MCAP_MAGIC_SIZE,
				       error ?: MCAP_ERROR_BAD_LENGTH);
	return data_start;
}

const char *mcap_reader_create(struct mcap_reader **result, const char *path,
			       enum mcap_read_mode mode, mcap_warning_handler on_warning)
{
	struct mcap_reader *reader = check_alloc(calloc(1, sizeof(*reader)));
	struct stat status;

	*result = reader;
	reader->path = path;
	reader->mode = mode;
	reader->on_warning = on_warning;
	/* Without O_NONBLOCK, opening a FIFO would block before the check for a regular file. */
	reader->fd = open(reader->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (reader->fd < 0 || fstat(reader->fd, &status))
		return strerror(errno);
	if (!S_ISREG(status.st_mode))
		return "not a regular file";
	reader->size = status.st_size;
	return reader->size ? NULL : "the file is empty";
}

bool mcap_reader_has_magic(struct mcap_reader *reader, const char *magic)
{
	struct span bytes;

	return !mcap_read_bytes(reader, 0, strlen(magic), &bytes) && span_equals(bytes, magic);
}

const char *mcap_reader_scan(struct mcap_reader *reader)
{
	if (!mcap_reader_has_magic(reader, MCAP_MAGIC))
		return "not an MCAP file";
	mcap_scan_file(reader, read_header(reader));
	mcap_reader_free_buffers(reader);
	return NULL;
}

const char *mcap_reader_open(struct mcap_reader **result, const char *path,
			     enum mcap_read_mode mode, mcap_warning_handler on_warning)
{
	struct mcap_reader *reader;
	const char *error =
		mcap_reader_create(&reader, path, mode, on_warning) ?: mcap_reader_scan(reader);

	if (error)
		mcap_reader_close(reader);
	else
		*result = reader;
	return error;
}

void mcap_reader_free_buffers(struct mcap_reader *reader)
{
	if (reader->storage_ops)
		reader->storage_ops->free_buffers(reader->storage);
	buffer_free(&reader->read_buffer);
	mcap_compression_context_free(&reader->compression_context);
}

void mcap_reader_close(struct mcap_reader *reader)
{
	mcap_free_definitions(reader);
	mcap_reader_free_buffers(reader);
	if (reader->storage_ops)
		reader->storage_ops->close(reader->storage);
	buffer_free(&reader->blocks);
	buffer_free(&reader->block_channel_ids);
	buffer_free(&reader->aux_records);
	free(reader->profile);
	free(reader->library);
	free(reader->corruption);
	if (reader->fd >= 0)
		close(reader->fd);
	free(reader);
}
