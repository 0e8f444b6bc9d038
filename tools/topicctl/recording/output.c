// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bag/metadata.h"
#include "bag/metadata_writer.h"
#include "cli/report.h"
#include "cli/stop.h"
#include "output.h"
#include "util/text.h"

/* A command has one output. */
static struct {
	struct mcap_writer_options options;
	char *file_path; /* options.path, if the command line named a directory */
	char *metadata_path; /* NULL if no metadata.yaml is to be written */
} output;

static void report_warning(const char *message)
{
	report_notice("%s", message);
}

static const char *describe_error(int code)
{
	if (code == -EEXIST)
		return "the file exists; use --force to overwrite it";
	if (code == -ETIMEDOUT && stop_requested())
		return "the output is not being read, so the rest of the recording was not written";
	return strerror(-code);
}

static int report_write_error(struct mcap_write_error error)
{
	report_error("%s: %s", error.operation, describe_error(error.code));
	free(error.operation);
	return EXIT_FAILURE;
}

/* Creates @directory, and returns the path of the file in it that has the same name, or NULL. */
static char *create_directory(const char *directory)
{
	char *real_path, *path;

	real_path = mkdir(directory, 0777) && errno != EEXIST ? NULL : realpath(directory, NULL);
	if (!real_path) {
		report_errno("create %s", directory);
		return NULL;
	}
	path = text_format("%s%s.mcap", directory, basename(real_path));
	free(real_path);
	return path;
}

static void report_foreign_metadata(const char *path)
{
	report_notice(
		"%s belongs to another recording and is kept; for a ROS 2 bag, give each recording a directory: -o NAME/",
		path);
}

/* Returns the path of the recording's metadata.yaml, or NULL if another recording has that path. */
static char *reserve_metadata_path(const char *recording_path)
{
	const char *name = basename(recording_path);
	char *path = text_format("%.*s%s", (int)(name - recording_path), recording_path,
				 BAG_METADATA_NAME);
	struct bag_metadata metadata;

	/* The writer has replaced the files that an older recording of this name listed. */
	free(bag_read_metadata(path, &metadata));
	if (metadata.recording_name && !strcmp(metadata.recording_name, name))
		unlink(path);
	bag_metadata_free(&metadata);
	if (access(path, F_OK))
		return path;
	report_foreign_metadata(path);
	free(path);
	return NULL;
}

static int write_metadata(const char *path, unsigned int file_count)
{
	FILE *file = fopen(path, "wxe");
	const char *error;

	if (!file && errno == EEXIST) {
		report_foreign_metadata(path);
		return 0;
	}
	if (!file)
		return report_errno("create %s", path);
	error = bag_write_metadata(file, &output.options, file_count);
	if (!error && fdatasync(fileno(file)))
		error = strerror(errno);
	fclose(file);
	if (!error)
		return 0;
	unlink(path);
	return report_error("write %s: %s", path, error);
}

bool is_directory_output(const char *path)
{
	return *path && !*basename(path);
}

/* Reports a @path that is typed as for `ros2 bag`, where it has another meaning. */
static int check_file_path(const char *path)
{
	struct stat status;

	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		return report_error(
			"create %s: it is a directory; to write a bag in it, use -o %s/", path,
			path);
	if (!fnmatch("*.db3", path, 0))
		return report_error("create %s: the output format is MCAP, not SQLite; use .mcap",
				    path);
	return 0;
}

/* ROS 2's tools select the storage format by the extension. */
static void report_missing_extension(const char *path)
{
	struct stat status;

	if (!strchr(basename(path), '.') && !lstat(path, &status) && S_ISREG(status.st_mode))
		report_notice("%s is one MCAP file; ROS 2 needs -o %s.mcap, or a directory: -o %s/",
			      path, path, path);
}

struct mcap_writer *open_output(struct mcap_writer_options options)
{
	struct mcap_write_error error;
	struct mcap_writer *writer;

	/* Exceeding RLIMIT_FSIZE then fails with EFBIG, and is handled like a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	options.use_fd = !strcmp(options.path, "-");
	if (is_directory_output(options.path)) {
		options.path = output.file_path = create_directory(options.path);
		if (!options.path)
			return NULL;
	} else if (!options.use_fd && !mcap_is_split(&options) && check_file_path(options.path)) {
		return NULL;
	}
	options.fd = STDOUT_FILENO;
	options.library = "topicctl " TOPICCTL_VERSION;
	options.on_warning = report_warning;
	writer = mcap_writer_open(&options, &error);
	if (!writer)
		report_write_error(error);
	else if (output.file_path || mcap_is_split(&options))
		output.metadata_path = reserve_metadata_path(options.path);
	else if (!options.use_fd)
		report_missing_extension(options.path);
	output.options = options;
	return writer;
}

int close_output(struct mcap_writer *writer, struct mcap_write_totals *totals)
{
	struct mcap_write_error error;
	int status;

	mcap_writer_close(writer, totals, &error);
	status = error.code ? report_write_error(error) : 0;
	if (output.metadata_path)
		status |= write_metadata(output.metadata_path, totals->file_count);
	free(output.metadata_path);
	free(output.file_path);
	return status;
}
