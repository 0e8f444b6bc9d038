/* SPDX-License-Identifier: MIT */
/* Lines and tokens of .msg text. Each td_lex_*() function advances its input past what it reads. */
#ifndef TOPICDEV_SRC_SCHEMA_LEXER_H
#define TOPICDEV_SRC_SCHEMA_LEXER_H

#include <stdbool.h>
#include <string.h>

/* Text that is not NUL-terminated. */
struct td_span {
	const char *start;
	const char *end;
};

/* The arguments for "%.*s" in an error message, which shows at most 80 bytes of @span. */
#define TD_SPAN_ARGS(span) (int)(td_span_size(span) < 80 ? td_span_size(span) : 80), (span).start

static inline struct td_span td_span_from_string(const char *string)
{
	return (struct td_span){ string, string + strlen(string) };
}

static inline size_t td_span_size(struct td_span span)
{
	return span.end - span.start;
}

static inline bool td_span_is_empty(struct td_span span)
{
	return span.start == span.end;
}

static inline bool td_span_equals(struct td_span span, const char *string)
{
	return td_span_size(span) == strlen(string) && !memcmp(span.start, string, strlen(string));
}

/* Unlike isalpha() and isdigit(), these do not depend on the locale. */
static inline bool td_is_letter(char c)
{
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool td_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* Sets @line to the next line, trimmed and without its comment. Returns false at the end. */
bool td_lex_line(struct td_span *input, struct td_span *line);

/* Returns the trimmed text before the first character of @delimiters that is outside quotes. */
struct td_span td_lex_until(struct td_span *input, const char *delimiters);

/* If @input starts with @token, consumes it and the following whitespace, and returns true. */
bool td_lex_token(struct td_span *input, const char *token);

/* Returns the leading letters, digits, "_" and "/", and consumes the following whitespace too. */
struct td_span td_lex_word(struct td_span *input);

#endif
