/* SPDX-License-Identifier: MIT */
/* Reads a file or a pipe, whole, by lines or by documents. A stop request interrupts the wait for input. */
#ifndef TOPICCTL_PUB_INPUT_H
#define TOPICCTL_PUB_INPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct input {
	const char *name; /* for error messages */
	int fd;
	size_t max_size; /* of one line, or of the whole input */
	uint64_t record_number; /* of the last line or document returned */
	bool at_eof;
	char *buffer;
	size_t capacity;
	size_t start; /* the unconsumed bytes are buffer[start..end) */
	size_t search_start; /* buffer[start..search_start) contains no end of a record */
	bool has_content; /* that range has a line of a YAML document other than a comment */
	size_t line_start; /* for documents: the offset from start of the line being searched */
	size_t end;
};

/* The functions that return int return 0, or report the error and return EXIT_FAILURE. */

/* A @path of "-" is standard input. */
int input_open(struct input *input, const char *path, size_t max_size);
void input_close(struct input *input);

/* Reads once, unless a stop is requested. Invalidates the lines returned so far. */
int input_fill(struct input *input);

/* Reads the remaining input into the buffer. */
int input_read_all(struct input *input);

/* Consumes one complete buffered line, without its newline. Returns false if there is none. */
bool input_next_line(struct input *input, const char **line, size_t *length);

/* Consumes one complete buffered YAML document, and skips empty ones. Returns false if there is none. */
bool input_next_document(struct input *input, const char **document, size_t *length);

/* Returns whether there is unconsumed input, either in the buffer or ready to be read. */
bool input_has_more(const struct input *input);

#endif
