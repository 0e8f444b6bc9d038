// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/random.h>
#include <unistd.h>

#include "file_series.h"
#include "util/text.h"

#define EXTENSION ".mcap"
/* The search for an older recording's parts ends after this many consecutive missing numbers. */
#define MAX_PART_GAP 1000
#define MAX_LATCHED_BYTES (UINT64_C(64) << 20)

char *mcap_format_file_path(const struct mcap_writer_options *options, unsigned int number)
{
	const char *path = options->path, *dot = strrchr(path, '.');
	size_t stem_length = dot && !strcmp(dot, EXTENSION) ? (size_t)(dot - path) : strlen(path);

	if (!mcap_is_split(options))
		return check_alloc(strdup(path));
	return text_format("%.*s_%03u%s", (int)stem_length, path, number, path + stem_length);
}

/* Stores @error, which is 0 or -errno, if it is the first error. */
static void save_error(struct mcap_series *series, const char *action, int error)
{
	if (!error || series->failed)
		return;
	series->error.code = error;
	series->error.operation = text_format("%s %s", action, series->path);
	series->failed = true;
}

static void write_latched_messages(struct mcap_series *series, uint64_t log_time)
{
	struct mcap_chunk chunk = {};
	struct buffer records = {};

	mcap_latch_cache_export(series->latch_cache, log_time, &records);
	if (records.size) {
		mcap_chunk_build(&chunk, series->options.compression, make_buffer_span(&records),
				 0);
		save_error(series, "write", mcap_file_write_chunk(series->file, &chunk));
	}
	mcap_chunk_free(&chunk);
	buffer_free(&records);
}

static void write_part_record(struct mcap_series *series)
{
	struct buffer record = {};

	series->part.previous_id = series->part.id;
	if (getrandom(&series->part.id, sizeof(series->part.id), GRND_INSECURE) < 0)
		save_error(series, "create", -errno);
	mcap_part_build(&series->part, &record);
	mcap_series_write_record(series, make_buffer_span(&record));
	buffer_free(&record);
}

static void start_file(struct mcap_series *series, uint64_t log_time)
{
	struct span remaining = make_buffer_span(&series->definitions), body;
	uint8_t opcode;

	free(series->path);
	series->path = mcap_format_file_path(&series->options, series->totals.file_count);
	series->file_has_messages = false;
	save_error(series, "create",
		   mcap_file_create(&series->file, series->path, &series->options));
	if (!series->file)
		return;
	series->totals.file_count++;

	while (!series->failed && take_record(&remaining, &opcode, &body))
		save_error(series, "write",
			   mcap_file_write_record(series->file, get_enclosing_record(body)));
	if (!series->failed && mcap_is_split(&series->options)) {
		write_latched_messages(series, log_time);
		write_part_record(series);
	}
}

static void finish_file(struct mcap_series *series)
{
	if (series->file)
		save_error(series, "write", mcap_file_finish(series->file, &series->totals.size));
	series->file = NULL;
}

/*
 * Detects, or with options.overwrite removes, the parts of an older recording. They would otherwise
 * make this recording fail at a later split, or be mistaken for its parts.
 */
static void check_existing_parts(struct mcap_series *series)
{
	for (unsigned int number = 1, last_found = 0;
	     number <= last_found + MAX_PART_GAP && !series->failed; number++) {
		free(series->path);
		series->path = mcap_format_file_path(&series->options, number);
		if (access(series->path, F_OK))
			continue;
		last_found = number;
		if (series->options.overwrite)
			save_error(series, "remove", unlink(series->path) ? -errno : 0);
		else
			save_error(series, "create", -EEXIST);
	}
}

void mcap_series_open(struct mcap_series *series, const struct mcap_writer_options *options)
{
	series->options = *options;
	series->discarded_counts =
		check_alloc(calloc(MCAP_ID_COUNT, sizeof(*series->discarded_counts)));
	if (mcap_is_split(&series->options)) {
		series->latch_cache = mcap_latch_cache_create(
			MIN(MAX_LATCHED_BYTES, (options->split_size ?: UINT64_MAX) / 2),
			options->on_warning);
		check_existing_parts(series);
	}
	if (!series->failed)
		start_file(series, 0);
}

void mcap_series_write_record(struct mcap_series *series, struct span record)
{
	if (!series->file || (series->failed && record.data[0] != MCAP_METADATA))
		return;
	if (mcap_is_split(&series->options) &&
	    (record.data[0] == MCAP_SCHEMA || record.data[0] == MCAP_CHANNEL))
		put_bytes(&series->definitions, record);
	save_error(series, "write", mcap_file_write_record(series->file, record));
}

static void count_discarded(struct mcap_series *series, const struct mcap_chunk *chunk)
{
	const struct mcap_chunk_channel *channels =
		buffer_items(&chunk->channels, struct mcap_chunk_channel);

	for (size_t i = 0; i < buffer_count(&chunk->channels, struct mcap_chunk_channel); i++)
		series->discarded_counts[channels[i].id] += channels[i].message_count;
}

void mcap_series_write_chunk(struct mcap_series *series, const struct mcap_chunk *chunk,
			     bool new_file)
{
	uint64_t max_size = series->options.split_size ?: UINT64_MAX;

	if (!series->failed && series->file_has_messages &&
	    (new_file || mcap_file_predict_size(series->file, chunk) > max_size)) {
		finish_file(series);
		if (!series->failed)
			start_file(series, chunk->time_range.start);
	}
	if (!series->failed)
		save_error(series, "write", mcap_file_write_chunk(series->file, chunk));
	if (series->failed) {
		count_discarded(series, chunk);
		return;
	}
	if (series->latch_cache)
		mcap_latch_cache_update(series->latch_cache, chunk);
	series->file_has_messages = true;
	series->totals.message_count += chunk->time_range.message_count;
	series->written_size += mcap_chunk_get_size(chunk);
}

void mcap_series_close(struct mcap_series *series)
{
	finish_file(series);
	buffer_free(&series->definitions);
	mcap_latch_cache_free(series->latch_cache);
	free(series->discarded_counts);
	free(series->path);
}
