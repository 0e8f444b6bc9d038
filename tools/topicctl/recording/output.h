/* SPDX-License-Identifier: MIT */
/* Opens and closes the MCAP writer of a command, and reports its errors and warnings. */
#ifndef TOPICCTL_RECORDING_OUTPUT_H
#define TOPICCTL_RECORDING_OUTPUT_H

#include "cli/command.h"
#include "mcap/writer.h"

#define COMPRESSION_OPTION(options)                                         \
	OPTION_CHOICE("compression", 'c', "METHOD", &(options).compression, \
		      mcap_compression_names, "the chunk compression (default: zstd)")

/* Returns whether @path ends with a slash, and so names the directory of a ROS 2 bag. */
bool is_directory_output(const char *path);

/*
 * A path of "-" is standard output. A directory and a split recording get a metadata.yaml when they
 * are closed. Reports the error and returns NULL on failure.
 */
struct mcap_writer *open_output(struct mcap_writer_options options);

/* Returns 0, or EXIT_FAILURE after reporting the writer's first error. */
int close_output(struct mcap_writer *writer, struct mcap_write_totals *totals);

#endif
