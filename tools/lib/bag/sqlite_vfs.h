/* SPDX-License-Identifier: MIT */
/*
 * Private to this library: a read-only SQLite VFS for open descriptors. SQLite's own VFS needs a
 * path, which a decompressed file lacks, and creates files beside a database in WAL mode.
 */
#ifndef BAG_SQLITE_VFS_H
#define BAG_SQLITE_VFS_H

#include <sqlite3.h>
#include <stdint.h>

struct bag_vfs {
	sqlite3_vfs base;
	char name[32];
	int database_fd;
	uint64_t database_size; /* SQLite does not see the bytes after this offset */
	int log_fd; /* of the write-ahead log, or -1 */
	uint64_t log_size;
};

/*
 * Registers @vfs, whose descriptors and sizes are set, as @vfs->name. A connection must use
 * "locking_mode=EXCLUSIVE", which keeps the log's index in private memory. Returns an SQLite code.
 */
int bag_vfs_register(struct bag_vfs *vfs);

#endif
