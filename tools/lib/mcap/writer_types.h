/* SPDX-License-Identifier: MIT */
/* The options and results of writing a recording. writer.h has the functions. */
#ifndef MCAP_WRITER_TYPES_H
#define MCAP_WRITER_TYPES_H

#include "compression.h"
#include "warning.h"

/* Returns the number of bytes written, and sets errno if that is less than @size. */
typedef size_t (*mcap_write_function)(int fd, const void *data, size_t size);

struct mcap_writer_options {
	/* Splitting x.mcap writes x_000.mcap, x_001.mcap and so on. */
	const char *path;
	/* If @use_fd, append to a duplicate of @fd, and use @path only in errors. Do not split. */
	bool use_fd;
	int fd;
	/* If NULL, a regular file gets "ros2" if all its channels conform to that profile. */
	const char *profile;
	/* Without @profile, a stream gets "ros2" if this is set: its header cannot be rewritten. */
	bool expects_ros2;
	const char *library; /* the program's name and version, for the Header record */
	bool overwrite; /* if false, an existing regular file is an error: -EEXIST */
	int compression; /* enum mcap_compression */
	uint64_t buffer_size; /* the most memory for records that are not yet written */
	uint64_t split_size; /* the largest size of a file, or 0 for no limit */
	int64_t split_ns; /* the period of log time that a file covers, or 0 for no limit */
	mcap_warning_handler on_warning; /* called from a worker thread; may be NULL */
	/* If set, worker threads use it for output that can block on a reader, such as a pipe. */
	mcap_write_function write_stream;
};

static inline bool mcap_is_split(const struct mcap_writer_options *options)
{
	return options->split_size || options->split_ns;
}

/* Returns the path of the recording's file with the index @number. The caller frees it. */
char *mcap_format_file_path(const struct mcap_writer_options *options, unsigned int number);

struct mcap_write_error {
	int code; /* -errno, or 0 if there was no error */
	char *operation; /* such as "write run_001.mcap", or NULL; the caller frees it */
};

struct mcap_write_totals {
	uint64_t message_count;
	uint64_t size;
	unsigned int file_count;
};

#endif
