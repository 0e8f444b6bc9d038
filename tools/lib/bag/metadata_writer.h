/* SPDX-License-Identifier: MIT */
/* Writes the metadata.yaml that makes a directory of MCAP files a ROS 2 bag. */
#ifndef BAG_METADATA_WRITER_H
#define BAG_METADATA_WRITER_H

#include <stdio.h>

#include "mcap/writer_types.h"

/*
 * Describes the @file_count finished files of the recording that was written with @options. A file
 * that is no longer readable is omitted. Returns NULL or an error message.
 */
const char *bag_write_metadata(FILE *output, const struct mcap_writer_options *options,
			       unsigned int file_count);

#endif
