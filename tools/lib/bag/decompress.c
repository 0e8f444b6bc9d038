// SPDX-License-Identifier: MIT
/* A reader needs random access, which a zstd stream does not offer, so the result goes to a file. */
#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <zstd.h>

#include "decompress.h"
#include "mcap/reader.h"
#include "mcap/record_io.h"
#include "util/text.h"

#define BLOCK_SIZE (1 << 20)
/* The output may exceed MAX_RATIO times the input that has been read by RATIO_ALLOWANCE bytes. */
#define MAX_RATIO 1000
#define RATIO_ALLOWANCE (UINT64_C(256) << 20)
/* The fraction of the available space that is left to other programs is 1 / this. */
#define RESERVED_SPACE_DIVISOR 8

struct output_file {
	const char *directory;
	int fd;
	uint64_t size, max_size;
};

static char *describe_write_error(const struct output_file *output, int code)
{
	return text_format("cannot decompress the file in %s: %s; set TMPDIR to another directory",
			   output->directory, strerror(code));
}

/* The default is /var/tmp, because /tmp is often in memory. Returns false and sets errno. */
static bool create_output(struct output_file *output)
{
	const char *directory = getenv("TMPDIR");
	struct statvfs status;
	char *path;

	if (!directory || !*directory)
		directory = access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
	path = text_format("%s/topicctl-XXXXXX", directory);
	*output = (struct output_file){ directory, mkostemp(path, O_CLOEXEC), 0, UINT64_MAX };
	if (output->fd >= 0)
		unlink(path);
	free(path);
	if (output->fd >= 0 && !fstatvfs(output->fd, &status) && status.f_blocks)
		output->max_size = (status.f_bavail - status.f_bavail / RESERVED_SPACE_DIVISOR) *
				   (uint64_t)status.f_frsize;
	return output->fd >= 0;
}

static char *write_output(struct output_file *output, struct span bytes, uint64_t input_size)
{
	output->size += bytes.size;
	if (output->size > RATIO_ALLOWANCE + input_size * MAX_RATIO)
		return text_format(
			"the file expands more than %d times; if you trust it, decompress it with 'zstd -d'",
			MAX_RATIO);
	if (output->size > output->max_size)
		return describe_write_error(output, ENOSPC);
	while (bytes.size) {
		ssize_t written = write(output->fd, bytes.data, bytes.size);

		if (written < 0 && errno != EINTR)
			return describe_write_error(output, errno);
		take_bytes(&bytes, MAX(written, 0));
	}
	return NULL;
}

static char *decompress_stream(struct mcap_reader *reader, struct output_file *output,
			       const char **corruption)
{
	ZSTD_DCtx *context = check_alloc(ZSTD_createDCtx());
	/* One zstd block at a time, because a call that fails does not report its output. */
	ZSTD_outBuffer target = { check_alloc(malloc(ZSTD_BLOCKSIZE_MAX)), ZSTD_BLOCKSIZE_MAX, 0 };
	ZSTD_inBuffer source = {};
	uint64_t offset = 0;
	char *error = NULL;
	size_t result = 1;

	while (!error && !*corruption) {
		struct span bytes = {};

		if (source.pos == source.size && offset < reader->size) {
			*corruption = mcap_read_bytes(
				reader, offset, MIN(reader->size - offset, BLOCK_SIZE), &bytes);
			source = (ZSTD_inBuffer){ bytes.data, bytes.size, 0 };
			offset += bytes.size;
			continue;
		}
		if (source.pos == source.size && (!result || target.pos < target.size)) {
			*corruption = result ? "the zstd frame is truncated" : NULL;
			break;
		}
		target.pos = 0;
		result = ZSTD_decompressStream(context, &target, &source);
		if (ZSTD_isError(result))
			*corruption = ZSTD_getErrorName(result);
		else
			error = write_output(output, make_span(target.dst, target.pos),
					     offset - source.size + source.pos);
	}
	free(target.dst);
	ZSTD_freeDCtx(context);
	return error;
}

char *bag_decompress_file(struct mcap_reader *reader, const char **corruption)
{
	struct output_file output;
	char *error;

	if (!create_output(&output))
		return describe_write_error(&output, errno);
	error = decompress_stream(reader, &output, corruption);
	if (!error && *corruption && !output.size)
		error = text_format("cannot decompress the file: %s", *corruption);
	mcap_reader_free_buffers(reader);
	close(reader->fd);
	reader->fd = output.fd;
	reader->size = output.size;
	return error;
}
