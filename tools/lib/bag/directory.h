/* SPDX-License-Identifier: MIT */
/* Lists the storage files of a directory, such as a ROS 2 bag. */
#ifndef BAG_DIRECTORY_H
#define BAG_DIRECTORY_H

#include <stdbool.h>

#include "mcap/warning.h"
#include "util/buffer.h"

struct bag_file {
	char *path;
	bool has_compressed_messages;
};

/*
 * Appends a struct bag_file to @files for each file that the metadata.yaml in @directory lists, or
 * without such a list, for each storage file. The caller frees the paths, even after an error.
 * Returns NULL or an error message, which the caller frees.
 */
char *bag_list_files(const char *directory, struct buffer *files, mcap_warning_handler on_warning);

#endif
