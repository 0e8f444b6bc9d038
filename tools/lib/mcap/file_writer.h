/* SPDX-License-Identifier: MIT */
/*
 * Private to this library: writes one MCAP file synchronously. After a failed write the file still
 * contains only complete records, and disk space for the summary is reserved in advance. Functions
 * that return int return 0 or -errno.
 */
#ifndef MCAP_FILE_WRITER_H
#define MCAP_FILE_WRITER_H

#include "chunk.h"
#include "writer_types.h"

struct mcap_file;

/* @path replaces @options->path. */
int mcap_file_create(struct mcap_file **file, const char *path,
		     const struct mcap_writer_options *options);

/* Appends a Schema, Channel, Metadata or Attachment record. IDs must be consecutive from 1. */
int mcap_file_write_record(struct mcap_file *file, struct span record);
int mcap_file_write_chunk(struct mcap_file *file, const struct mcap_chunk *chunk);

/* Returns an upper bound on the size of the finished file if @chunk were its last chunk. */
uint64_t mcap_file_predict_size(const struct mcap_file *file, const struct mcap_chunk *chunk);

/* Writes the summary, syncs the file, adds its size to *@total_size and frees @file. */
int mcap_file_finish(struct mcap_file *file, uint64_t *total_size);

#endif
