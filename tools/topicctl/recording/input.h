/* SPDX-License-Identifier: MIT */
/* The input files of a command, merged into one recording, with the user's selection applied. */
#ifndef TOPICCTL_RECORDING_INPUT_H
#define TOPICCTL_RECORDING_INPUT_H

#include "mcap/cursor.h"

struct recording {
	struct mcap_query query;
	struct mcap_time_range time_range; /* of all messages, selected or not */
	/* The streams of all files, NULL-terminated. A stream's user_index is its index here. */
	struct mcap_stream **streams;
	size_t stream_count;

	/* Private. */
	struct buffer files; /* of struct bag_file */
	struct buffer readers; /* of struct mcap_reader *: the memory of query.readers */
	int status; /* EXIT_FAILURE if a file of a directory is unreadable */
};

#define for_each_stream(s, input) for (struct mcap_stream **s = (input)->streams; *s; s++)

/* A directory in @paths is expanded to its storage files. Returns 0 or the exit status. */
int recording_open(struct recording *input, const char *const *paths, size_t path_count,
		   enum mcap_read_mode mode);

/* Reports each corrupt file, and each topic with skipped messages. Returns the exit status. */
int recording_close(struct recording *input);

#endif
