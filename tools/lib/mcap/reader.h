/* SPDX-License-Identifier: MIT */
/*
 * Opens an MCAP file and lists its contents, from the summary if that is intact and otherwise by
 * reading every record. Use cursor.h to read the messages.
 */
#ifndef MCAP_READER_H
#define MCAP_READER_H

#include "reader_types.h"

/*
 * Returns NULL, or an error message if @path is unreadable or is not an MCAP file. A corrupt file
 * opens successfully, with mcap_reader.corruption set. @path must outlive the reader.
 *
 * @on_warning may be NULL. It receives every corruption, including those that later reads find.
 */
const char *mcap_reader_open(struct mcap_reader **reader, const char *path,
			     enum mcap_read_mode mode, mcap_warning_handler on_warning);
void mcap_reader_close(struct mcap_reader *reader);

/*
 * The two steps of mcap_reader_open(), for a caller that also reads other formats. Each returns
 * NULL or an error message. Close *@reader in both cases.
 */
const char *mcap_reader_create(struct mcap_reader **reader, const char *path,
			       enum mcap_read_mode mode, mcap_warning_handler on_warning);
const char *mcap_reader_scan(struct mcap_reader *reader);

/* Returns whether the file begins with the bytes of @magic. */
bool mcap_reader_has_magic(struct mcap_reader *reader, const char *magic);

/* Frees the read buffers until the next read needs them, so that thousands of files can be open. */
void mcap_reader_free_buffers(struct mcap_reader *reader);

static inline size_t mcap_reader_count_aux_records(const struct mcap_reader *reader)
{
	return buffer_count(&reader->aux_records, struct mcap_aux_record);
}

/* The spans are valid until the next read from the file. */
struct mcap_aux_view {
	uint8_t opcode; /* MCAP_METADATA or MCAP_ATTACHMENT */
	struct span bytes; /* the complete record */
	struct span body;
};

/* Reads and validates an auxiliary record. If the record is corrupt, reports it and returns false. */
bool mcap_reader_read_aux_record(struct mcap_reader *reader, size_t index,
				 struct mcap_aux_view *record);

#endif
