/* SPDX-License-Identifier: MIT */
/* For the implementations of a reader: the schemas and channels that an open file defines. */
#ifndef MCAP_DEFINITIONS_H
#define MCAP_DEFINITIONS_H

#include "reader_types.h"

/* Adds a Schema or Channel record, unless it repeats one. Returns NULL or an error message. */
const char *mcap_add_definition(struct mcap_reader *reader, uint8_t opcode, struct span body);

/* Sets each channel's schema pointer. Returns a stream whose schema is undefined, or NULL. */
const struct mcap_stream *mcap_resolve_schemas(struct mcap_reader *reader);

/* Returns a copy of @schema that @reader owns, or NULL if the reader's memory limit is reached. */
const struct mcap_schema *mcap_copy_schema(struct mcap_reader *reader,
					   const struct mcap_schema *schema);

/* Returns a NUL-terminated copy of @bytes that @reader owns. */
const char *mcap_copy_string(struct mcap_reader *reader, struct span bytes);

void mcap_free_definitions(struct mcap_reader *reader);

#endif
