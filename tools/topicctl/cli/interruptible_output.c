// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "interruptible_output.h"
#include "report.h"
#include "stop.h"
#include "util/units.h"

#define STALL_TIMEOUT_MS 2000
#define STDOUT_BUFFER_SIZE (64 << 10)

enum write_method {
	WRITE_BLOCKING, /* a file, which has no reader to wait for */
	WRITE_NOWAIT,
	WRITE_AFTER_POLL, /* for descriptors and kernels that lack RWF_NOWAIT */
};

struct stream {
	int fd;
	enum write_method method;
	uint64_t discarded_bytes;
	uint64_t discarded_lines;
};

static struct stream stdout_stream = { .fd = STDOUT_FILENO };
static struct stream stderr_stream = { .fd = STDERR_FILENO };

static enum write_method choose_method(int fd)
{
	struct stat status;

	if (fstat(fd, &status) || S_ISREG(status.st_mode) || S_ISBLK(status.st_mode))
		return WRITE_BLOCKING;
	return WRITE_NOWAIT;
}

/* Returns false if a stop was requested and @fd has stayed full for STALL_TIMEOUT_MS. */
static bool wait_until_writable(int fd)
{
	struct pollfd poll_fd = { .fd = fd, .events = POLLOUT };

	return wait_for_fd(fd, POLLOUT, NO_DEADLINE) == WAIT_READY ||
	       TEMP_FAILURE_RETRY(poll(&poll_fd, 1, STALL_TIMEOUT_MS));
}

/* O_NONBLOCK is not an option, because other processes share the flags of standard output. */
static size_t write_all(int fd, enum write_method *method, const char *data, size_t size)
{
	size_t offset = 0;
	bool was_full = false;

	while (offset < size) {
		struct iovec chunk = { (void *)(data + offset), size - offset };
		ssize_t written;

		if ((was_full || *method == WRITE_AFTER_POLL) && !wait_until_writable(fd)) {
			errno = ETIMEDOUT;
			break;
		}
		/* POLLOUT guarantees space for only PIPE_BUF bytes. */
		if (*method == WRITE_AFTER_POLL)
			chunk.iov_len = MIN(chunk.iov_len, PIPE_BUF);
		if (*method == WRITE_NOWAIT)
			written = pwritev2(fd, &chunk, 1, -1, RWF_NOWAIT);
		else
			written = write(fd, chunk.iov_base, chunk.iov_len);

		was_full = written < 0 && errno == EAGAIN;
		if (written >= 0)
			offset += written;
		else if (*method == WRITE_NOWAIT && errno == EOPNOTSUPP)
			*method = WRITE_AFTER_POLL;
		else if (!was_full && errno != EINTR)
			break;
	}
	return offset;
}

size_t write_interruptibly(int fd, const void *data, size_t size)
{
	enum write_method method = choose_method(fd);

	return write_all(fd, &method, data, size);
}

static ssize_t write_stream(void *cookie, const char *data, size_t size)
{
	struct stream *stream = cookie;
	size_t written = 0;

	if (!stream->discarded_bytes) {
		written = write_all(stream->fd, &stream->method, data, size);
		if (written == size || errno != ETIMEDOUT || !stop_requested())
			return (ssize_t)written;
	}
	stream->discarded_bytes += size - written;
	for (size_t i = written; i < size; i++)
		stream->discarded_lines += data[i] == '\n';
	return (ssize_t)size;
}

static FILE *open_stream(struct stream *stream)
{
	stream->method = choose_method(stream->fd);
	return check_alloc(
		fopencookie(stream, "w", (cookie_io_functions_t){ .write = write_stream }));
}

void begin_interruptible_output(void)
{
	static char buffer[STDOUT_BUFFER_SIZE];

	fflush(stdout);
	stdout = open_stream(&stdout_stream);
	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	stderr = open_stream(&stderr_stream);
	setvbuf(stderr, NULL, _IONBF, 0);
}

int finish_interruptible_output(void)
{
	const struct stream *stream = &stdout_stream;

	if (!flush_output())
		return EXIT_FAILURE;
	if (!stream->discarded_bytes)
		return EXIT_SUCCESS;
	return report_error("standard output is not being read: the last %" PRIu64
			    " byte%s (%" PRIu64 " line%s) could not be written",
			    stream->discarded_bytes, get_plural_suffix(stream->discarded_bytes),
			    stream->discarded_lines, get_plural_suffix(stream->discarded_lines));
}
