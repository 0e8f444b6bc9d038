/* SPDX-License-Identifier: MIT */
/* The byte stream to the device: a tty, a pipe, a file or a TCP connection. */
#ifndef BRIDGE_SERIAL_LINE_H
#define BRIDGE_SERIAL_LINE_H

#include <stdbool.h>
#include <stdint.h>

#define LINE_ERROR_SIZE 256

struct line {
	const char *name; /* a path, "tcp:HOST:PORT" or "-" */
	uint32_t baud;
	bool requires_tty; /* baud was given, and must not be ignored */
	bool needs_input;
	bool needs_output;

	/* Non-blocking, and possibly equal. -1 if unused or closed. */
	int input_fd;
	int output_fd;
	bool is_finite; /* a file or standard I/O, which is not reopened after it ends */
	int saved_stdio_flags[2];
	char error[LINE_ERROR_SIZE]; /* why line_open() failed */
};

enum line_result {
	LINE_OPEN,
	LINE_UNAVAILABLE, /* a retry may succeed */
	LINE_INVALID, /* a permanent error */
};

enum line_result line_open(struct line *line);
void line_close(struct line *line);

static inline bool line_is_open(const struct line *line)
{
	return line->input_fd >= 0 || line->output_fd >= 0;
}

#endif
