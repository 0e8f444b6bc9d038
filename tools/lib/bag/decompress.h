/* SPDX-License-Identifier: MIT */
/* Private to this library: files that rosbag2 compressed as a whole. */
#ifndef BAG_DECOMPRESS_H
#define BAG_DECOMPRESS_H

#include "mcap/reader_types.h"

/*
 * Replaces the file of @reader, which has not been scanned, with an unnamed temporary file of its
 * decompressed contents. If the input is corrupt, those are the contents before the corruption, and
 * *@corruption receives the cause. Returns NULL or an error message, which the caller frees.
 */
char *bag_decompress_file(struct mcap_reader *reader, const char **corruption);

#endif
