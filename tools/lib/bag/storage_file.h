/* SPDX-License-Identifier: MIT */
/* Opens one file of a recording: MCAP or SQLite, either of which may be compressed with zstd. */
#ifndef BAG_STORAGE_FILE_H
#define BAG_STORAGE_FILE_H

#include "mcap/reader.h"

/*
 * Like mcap_reader_open(), but the file's contents determine its format. The caller frees the
 * error message.
 */
char *bag_open_file(struct mcap_reader **reader, const char *path, enum mcap_read_mode mode,
		    mcap_warning_handler on_warning);

#endif
