/* SPDX-License-Identifier: MIT */
/* Reads the metadata.yaml of a ROS 2 bag. */
#ifndef BAG_METADATA_H
#define BAG_METADATA_H

#include <stdbool.h>

#include "util/buffer.h"

#define BAG_METADATA_NAME "metadata.yaml"
/* The key in custom_data whose value is the name that "topicctl record" was given. */
#define BAG_RECORDING_KEY "topicdev.recording"

struct bag_metadata {
	struct buffer file_names; /* of char *: relative_file_paths, as written */
	bool has_compressed_messages;
	char *recording_name; /* NULL unless topicctl wrote the file */
};

/* Returns NULL or an error message, which the caller frees. Free @metadata in both cases. */
char *bag_read_metadata(const char *path, struct bag_metadata *metadata);
void bag_metadata_free(struct bag_metadata *metadata);

#endif
