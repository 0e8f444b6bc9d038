// SPDX-License-Identifier: MIT
#include "database.h"
#include "decompress.h"
#include "mcap/record_io.h"
#include "sqlite_reader.h"
#include "storage_file.h"

static char *copy_error(const char *error)
{
	return error ? check_alloc(strdup(error)) : NULL;
}

static const char *scan_file(struct mcap_reader *reader)
{
	if (mcap_reader_has_magic(reader, BAG_SQLITE_MAGIC))
		return bag_scan_database(reader);
	if (mcap_reader_has_magic(reader, "#ROSBAG"))
		return "this is a ROS 1 bag; convert it with 'mcap convert' or 'rosbags-convert'";
	if (!mcap_reader_has_magic(reader, MCAP_MAGIC))
		return "not an MCAP file or a rosbag2 SQLite file";
	return mcap_reader_scan(reader);
}

char *bag_open_file(struct mcap_reader **result, const char *path, enum mcap_read_mode mode,
		    mcap_warning_handler on_warning)
{
	const char *corruption = NULL;
	struct mcap_reader *reader;
	char *error = copy_error(mcap_reader_create(&reader, path, mode, on_warning));

	if (!error && mcap_reader_has_magic(reader, MCAP_ZSTD_MAGIC))
		error = bag_decompress_file(reader, &corruption);
	if (!error && corruption)
		mcap_report_corruption(reader, "decompressed data that ends", reader->size,
				       corruption);
	error = error ?: copy_error(scan_file(reader));
	if (error) {
		mcap_reader_close(reader);
		return error;
	}
	mcap_reader_free_buffers(reader);
	*result = reader;
	return NULL;
}
