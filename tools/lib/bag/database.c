// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "database.h"
#include "mcap/record_io.h"
#include "util/text.h"

#define HEADER_SIZE 100
#define PAGE_SIZE_OFFSET 16
#define PAGE_COUNT_OFFSET 28
#define MIN_PAGE_SIZE 512
#define MAX_SQL_LENGTH 100000

/* The columns of "PRAGMA table_xinfo". */
#define XINFO_NAME 1
#define XINFO_HIDDEN 6

/* A recorder that was killed leaves its last messages in the write-ahead log. */
static void open_log(struct bag_vfs *vfs, const char *database_path)
{
	char *path = text_format("%s-wal", database_path);
	struct stat status;

	vfs->log_fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (vfs->log_fd >= 0 && !fstat(vfs->log_fd, &status) && S_ISREG(status.st_mode))
		vfs->log_size = status.st_size;
	free(path);
}

/* Hides a partial last page, which SQLite would fill with zeros and return as data. */
static const char *measure_file(struct bag_database *database, struct mcap_reader *reader)
{
	uint64_t page_size, page_count;
	struct span header;
	const char *error = mcap_read_bytes(reader, 0, HEADER_SIZE, &header);

	if (error)
		return error;
	page_size = be16toh(load_uint(header.data + PAGE_SIZE_OFFSET, 2));
	page_size = page_size == 1 ? 65536 : MAX(page_size, MIN_PAGE_SIZE);
	page_count = be32toh(load_uint(header.data + PAGE_COUNT_OFFSET, 4));
	database->vfs.database_size = reader->size - reader->size % page_size;
	database->is_truncated = !database->vfs.log_size && page_count > reader->size / page_size;
	return NULL;
}

const char *bag_database_open(struct bag_database *database, struct mcap_reader *reader)
{
	const char *error;
	sqlite3 *connection;
	int result;

	*database = (struct bag_database){ .vfs.database_fd = reader->fd };
	open_log(&database->vfs, reader->path);
	error = measure_file(database, reader);
	if (error)
		return error;
	result = bag_vfs_register(&database->vfs) ?:
			 sqlite3_open_v2("bag", &database->connection, SQLITE_OPEN_READONLY,
					 database->vfs.name);
	if (result)
		return sqlite3_errstr(result);

	connection = database->connection;
	sqlite3_drop_modules(connection, NULL);
	sqlite3_limit(connection, SQLITE_LIMIT_LENGTH, MCAP_MAX_RECORD_SIZE);
	sqlite3_limit(connection, SQLITE_LIMIT_SQL_LENGTH, MAX_SQL_LENGTH);
	sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(connection, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
	sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	/* Without this, SQLite reads no part of a truncated file. The VFS permits no write. */
	sqlite3_db_config(connection, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL);
	result = sqlite3_exec(connection,
			      "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cell_size_check = ON;"
			      "PRAGMA cache_size = -2048",
			      NULL, NULL, NULL);
	return result ? sqlite3_errmsg(connection) : NULL;
}

void bag_database_close(struct bag_database *database)
{
	sqlite3_close(database->connection);
	sqlite3_vfs_unregister(&database->vfs.base);
	if (database->vfs.log_fd >= 0)
		close(database->vfs.log_fd);
}

sqlite3_stmt *bag_database_prepare(struct bag_database *database, const char *sql)
{
	sqlite3_stmt *statement;

	sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL);
	return statement;
}

struct span bag_get_column_bytes(sqlite3_stmt *statement, int column)
{
	const void *data = sqlite3_column_blob(statement, column);

	return data ? make_span(data, sqlite3_column_bytes(statement, column)) : make_span("", 0);
}

const char *bag_database_check_table(struct bag_database *database, const char *table)
{
	char *sql = text_format("PRAGMA table_xinfo(%s)", table);
	sqlite3_stmt *statement = bag_database_prepare(database, sql);
	const char *error = statement ? NULL : sqlite3_errmsg(database->connection);

	/* A column named _rowid_ would turn each lookup by row into a scan of the table. */
	while (!error && sqlite3_step(statement) == SQLITE_ROW) {
		const char *name = (const char *)sqlite3_column_text(statement, XINFO_NAME);

		if (sqlite3_column_int(statement, XINFO_HIDDEN) || !name ||
		    !strcasecmp(name, "_rowid_"))
			error = "a table has a generated or reserved column";
	}
	sqlite3_finalize(statement);
	free(sql);
	return error;
}

bool bag_database_has_column(struct bag_database *database, const char *table, const char *column)
{
	return !sqlite3_table_column_metadata(database->connection, "main", table, column, NULL,
					      NULL, NULL, NULL, NULL);
}
