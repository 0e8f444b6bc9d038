// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/report.h"
#include "cli/stop.h"
#include "input.h"
#include "util/text.h"

#define MIN_READ_SIZE (64 << 10)
#define MAX_TRIMMED_BYTES 4 /* a byte order mark and a CR, which the caller may remove */

int input_open(struct input *input, const char *path, size_t max_size)
{
	*input = (struct input){ .name = "standard input",
				 .fd = STDIN_FILENO,
				 .max_size = max_size };
	if (!strcmp(path, "-"))
		return 0;
	input->name = path;
	input->fd = open(path, O_RDONLY | O_CLOEXEC);
	return input->fd < 0 ? report_errno("open %s", path) : 0;
}

void input_close(struct input *input)
{
	if (input->fd > STDIN_FILENO)
		close(input->fd);
	free(input->buffer);
}

static void reserve_read_space(struct input *input)
{
	if (input->start) {
		memmove(input->buffer, input->buffer + input->start, input->end - input->start);
		input->search_start -= input->start;
		input->end -= input->start;
		input->start = 0;
	}
	if (input->capacity - input->end < MIN_READ_SIZE) {
		input->capacity = 2 * (input->capacity ?: MIN_READ_SIZE);
		input->buffer = check_alloc(realloc(input->buffer, input->capacity));
	}
}

int input_fill(struct input *input)
{
	ssize_t size;

	if (input->end - input->start > input->max_size + MAX_TRIMMED_BYTES)
		return report_error("read %s: message %" PRIu64
				    " is longer than the limit of %zu bytes",
				    input->name, input->record_number + 1, input->max_size);
	reserve_read_space(input);
	if (wait_for_fd(input->fd, POLLIN, NO_DEADLINE) == WAIT_STOPPED)
		return 0;
	size = read(input->fd, input->buffer + input->end, input->capacity - input->end);
	if (size < 0)
		return errno == EINTR || errno == EAGAIN ? 0 : report_errno("read %s", input->name);
	input->end += size;
	input->at_eof = !size;
	return 0;
}

int input_read_all(struct input *input)
{
	while (!input->at_eof) {
		if (input_fill(input))
			return EXIT_FAILURE;
		if (stop_requested())
			return report_error("read %s: interrupted", input->name);
	}
	return 0;
}

bool input_has_more(const struct input *input)
{
	int readable_size = 0;

	return input->start < input->end ||
	       (!ioctl(input->fd, FIONREAD, &readable_size) && readable_size);
}

bool input_next_line(struct input *input, const char **line, size_t *length)
{
	const char *newline;

	if (input->start == input->end)
		return false;
	newline =
		memchr(input->buffer + input->search_start, '\n', input->end - input->search_start);
	input->search_start = newline ? (size_t)(newline + 1 - input->buffer) : input->end;
	if (!newline && !input->at_eof)
		return false;
	*line = input->buffer + input->start;
	*length = input->search_start - input->start - !!newline;
	input->start = input->search_start;
	input->record_number++;
	return true;
}

#define MARKER_LENGTH 3

/* YAML forbids these markers inside a document, so no parser is needed to find them. */
static bool is_document_marker(const char *line, size_t length)
{
	return length >= MARKER_LENGTH &&
	       (!memcmp(line, "---", MARKER_LENGTH) || !memcmp(line, "...", MARKER_LENGTH)) &&
	       (length == MARKER_LENGTH || isspace((unsigned char)line[MARKER_LENGTH]));
}

/* Returns false for a blank line, a comment or a directive. */
static bool has_content(const char *line, size_t length)
{
	size_t offset = 0;

	while (offset < length && isspace((unsigned char)line[offset]))
		offset++;
	return offset < length && line[offset] != '#' && line[0] != '%';
}

/* Consumes the input before @end, and returns it. */
static bool take_document(struct input *input, const char *end, const char **document,
			  size_t *length)
{
	*document = input->buffer + input->start;
	*length = end - *document;
	input->start += *length;
	input->record_number++;
	return true;
}

bool input_next_document(struct input *input, const char **document, size_t *length)
{
	while (input->start + input->line_start < input->end) {
		const char *line = input->buffer + input->start + input->line_start;
		const char *newline = memchr(input->buffer + input->search_start, '\n',
					     input->end - input->search_start);
		bool is_marker, is_complete;
		size_t line_length;

		input->search_start = newline ? (size_t)(newline + 1 - input->buffer) : input->end;
		if (!newline && !input->at_eof)
			return false;
		line_length = input->buffer + input->search_start - line;
		text_skip_byte_order_mark(&line, &line_length);
		is_marker = is_document_marker(line, line_length);
		is_complete = is_marker && input->has_content;
		if (is_complete)
			take_document(input, line, document, length);
		if (is_marker) {
			input->start = line + MARKER_LENGTH - input->buffer;
			input->has_content =
				has_content(line + MARKER_LENGTH, line_length - MARKER_LENGTH);
		} else {
			input->has_content |= has_content(line, line_length);
		}
		if (!input->has_content)
			input->start = input->search_start;
		input->line_start = input->search_start - input->start;
		if (is_complete)
			return true;
	}
	if (!input->at_eof || !input->has_content)
		return false;
	input->has_content = false;
	input->line_start = 0;
	return take_document(input, input->buffer + input->end, document, length);
}
