/* SPDX-License-Identifier: MIT */
/*
 * Private to this library: the files of one recording. Each file of a split recording repeats the
 * definitions and the latched messages, so that it is readable without the other files.
 */
#ifndef MCAP_FILE_SERIES_H
#define MCAP_FILE_SERIES_H

#include <stdatomic.h>

#include "file_writer.h"
#include "latch_cache.h"
#include "part.h"

/* Not thread-safe, except that any thread may read @options and the atomic members. */
struct mcap_series {
	struct mcap_writer_options options;
	struct mcap_file *file; /* NULL if creating the file failed */
	char *path;
	bool file_has_messages;
	struct buffer definitions; /* every Schema and Channel record, if splitting */
	struct mcap_latch_cache *latch_cache; /* NULL unless splitting */
	struct mcap_part part;
	struct mcap_write_totals totals;
	struct mcap_write_error error; /* the first error */
	uint64_t *discarded_counts; /* indexed by channel ID */
	_Atomic uint64_t written_size;
	atomic_bool failed;
};

/* Creates the first file of the zero-initialized @series. Close @series even if that fails. */
void mcap_series_open(struct mcap_series *series, const struct mcap_writer_options *options);
void mcap_series_write_record(struct mcap_series *series, struct span record);

/* Starts a new file first if @new_file is set or @chunk would exceed options.split_size. */
void mcap_series_write_chunk(struct mcap_series *series, const struct mcap_chunk *chunk,
			     bool new_file);

/* @series->totals and @series->error remain valid. */
void mcap_series_close(struct mcap_series *series);

#endif
