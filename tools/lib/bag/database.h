/* SPDX-License-Identifier: MIT */
/* Private to this library: a connection to an untrusted SQLite file. */
#ifndef BAG_DATABASE_H
#define BAG_DATABASE_H

#include "mcap/reader_types.h"
#include "sqlite_vfs.h"

#define BAG_SQLITE_MAGIC "SQLite format 3"

struct bag_database {
	sqlite3 *connection;
	struct bag_vfs vfs;
	bool is_truncated;
};

/* Opens the file of @reader. Returns NULL or an error message. Close @database in both cases. */
const char *bag_database_open(struct bag_database *database, struct mcap_reader *reader);
void bag_database_close(struct bag_database *database);

/*
 * Returns NULL if @table is absent, or is a table whose rows are read without evaluating SQL that
 * the file supplies. Otherwise returns an error message.
 */
const char *bag_database_check_table(struct bag_database *database, const char *table);

bool bag_database_has_column(struct bag_database *database, const char *table, const char *column);

/* Returns NULL on failure. sqlite3_errmsg() then has the cause. */
sqlite3_stmt *bag_database_prepare(struct bag_database *database, const char *sql);

/* The span is valid until the next step of @statement. It is empty for an SQL NULL. */
struct span bag_get_column_bytes(sqlite3_stmt *statement, int column);

#endif
