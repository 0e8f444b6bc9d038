// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "sqlite_vfs.h"

#define SECTOR_SIZE 4096

struct vfs_file {
	sqlite3_file base;
	int fd;
	sqlite3_int64 size;
};

static int read_file(sqlite3_file *base, void *data, int size, sqlite3_int64 offset)
{
	const struct vfs_file *file = (struct vfs_file *)base;
	ssize_t count = 0;

	if (offset < file->size)
		count = pread(file->fd, data, MIN(size, file->size - offset), offset);
	if (count < 0)
		return SQLITE_IOERR_READ;
	memset((char *)data + count, 0, size - count);
	return count < size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int get_file_size(sqlite3_file *base, sqlite3_int64 *size)
{
	*size = ((struct vfs_file *)base)->size;
	return SQLITE_OK;
}

static int reject_write(sqlite3_file *, const void *, int, sqlite3_int64)
{
	return SQLITE_READONLY;
}

static int reject_truncate(sqlite3_file *, sqlite3_int64)
{
	return SQLITE_READONLY;
}

static int reject_control(sqlite3_file *, int, void *)
{
	return SQLITE_NOTFOUND;
}

static int ignore_close(sqlite3_file *)
{
	return SQLITE_OK;
}

static int ignore_lock_or_sync(sqlite3_file *, int)
{
	return SQLITE_OK;
}

static int check_reserved_lock(sqlite3_file *, int *is_locked)
{
	*is_locked = 0;
	return SQLITE_OK;
}

static int get_sector_size(sqlite3_file *)
{
	return SECTOR_SIZE;
}

static int get_characteristics(sqlite3_file *)
{
	return 0;
}

static const sqlite3_io_methods io_methods = {
	.iVersion = 1,
	.xClose = ignore_close,
	.xRead = read_file,
	.xWrite = reject_write,
	.xTruncate = reject_truncate,
	.xSync = ignore_lock_or_sync,
	.xFileSize = get_file_size,
	.xLock = ignore_lock_or_sync,
	.xUnlock = ignore_lock_or_sync,
	.xCheckReservedLock = check_reserved_lock,
	.xFileControl = reject_control,
	.xSectorSize = get_sector_size,
	.xDeviceCharacteristics = get_characteristics,
};

static int open_file(sqlite3_vfs *base, const char *, sqlite3_file *result, int flags,
		     int *actual_flags)
{
	const struct bag_vfs *vfs = (struct bag_vfs *)base;
	struct vfs_file *file = (struct vfs_file *)result;

	result->pMethods = NULL;
	if (!(flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)))
		return SQLITE_CANTOPEN;
	result->pMethods = &io_methods;
	file->fd = flags & SQLITE_OPEN_WAL ? vfs->log_fd : vfs->database_fd;
	file->size = (sqlite3_int64)(flags & SQLITE_OPEN_WAL ? vfs->log_size : vfs->database_size);
	if (actual_flags)
		*actual_flags = SQLITE_OPEN_READONLY;
	return SQLITE_OK;
}

static int ignore_delete(sqlite3_vfs *, const char *, int)
{
	return SQLITE_OK;
}

static int check_access(sqlite3_vfs *base, const char *name, int, int *exists)
{
	*exists = strstr(name, "-wal") && ((struct bag_vfs *)base)->log_size;
	return SQLITE_OK;
}

static int copy_path(sqlite3_vfs *, const char *name, int capacity, char *path)
{
	snprintf(path, capacity, "%s", name);
	return SQLITE_OK;
}

int bag_vfs_register(struct bag_vfs *vfs)
{
	const sqlite3_vfs *system_vfs = sqlite3_vfs_find(NULL);

	if (!system_vfs)
		return SQLITE_NOMEM;
	snprintf(vfs->name, sizeof(vfs->name), "bag%d", vfs->database_fd);
	/* Keep the system's functions for time and randomness. */
	vfs->base = *system_vfs;
	vfs->base.szOsFile = sizeof(struct vfs_file);
	vfs->base.zName = vfs->name;
	vfs->base.xOpen = open_file;
	vfs->base.xDelete = ignore_delete;
	vfs->base.xAccess = check_access;
	vfs->base.xFullPathname = copy_path;
	return sqlite3_vfs_register(&vfs->base, 0);
}
