/* SPDX-License-Identifier: MIT */
/* Private to this library: reads rosbag2's SQLite storage, in all its schema versions. */
#ifndef BAG_SQLITE_READER_H
#define BAG_SQLITE_READER_H

#include "mcap/reader_types.h"

/* Like mcap_reader_scan(). The error message is valid until @reader is closed. */
const char *bag_scan_database(struct mcap_reader *reader);

#endif
