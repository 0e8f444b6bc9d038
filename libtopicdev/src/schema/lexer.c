// SPDX-License-Identifier: MIT
#include "lexer.h"

/* The last two are the byte order mark, which editors add, and the no-break space of web pages. */
static const char *const whitespace[] = { " ", "\t", "\f", "\v", "\xef\xbb\xbf", "\xc2\xa0" };

/* Returns the size in bytes of the first character of @input if it is whitespace, and otherwise 0. */
static size_t match_whitespace(struct td_span input)
{
	if (td_span_is_empty(input) || (*input.start > ' ' && *input.start < 0x7f))
		return 0;
	for (size_t i = 0; i < sizeof(whitespace) / sizeof(*whitespace); i++) {
		size_t size = strlen(whitespace[i]);

		if (td_span_size(input) >= size && !memcmp(input.start, whitespace[i], size))
			return size;
	}
	return 0;
}

static void skip_whitespace(struct td_span *input)
{
	for (size_t size; (size = match_whitespace(*input));)
		input->start += size;
}

/* Returns the quote that closes the one at the start of @input, or NULL. */
static const char *find_closing_quote(struct td_span input)
{
	for (const char *c = input.start + 1; c < input.end; c++) {
		if (*c == *input.start)
			return c;
		c += *c == '\\' && c + 1 < input.end;
	}
	return NULL;
}

/* A quote opens a string only at the start of a word, so that the ' in it's is an apostrophe. */
static bool is_opening_quote(const char *position, struct td_span preceding)
{
	return (*position == '"' || *position == '\'') &&
	       (position == preceding.start || position != preceding.end ||
		strchr("=[,", position[-1]));
}

struct td_span td_lex_until(struct td_span *input, const char *delimiters)
{
	struct td_span result;

	skip_whitespace(input);
	result.start = result.end = input->start;
	while (input->start < input->end && !strchr(delimiters, *input->start)) {
		size_t whitespace_size = match_whitespace(*input);

		if (whitespace_size) {
			input->start += whitespace_size;
			continue;
		}
		if (is_opening_quote(input->start, result))
			input->start = find_closing_quote(*input) ?: input->start;
		result.end = ++input->start;
	}
	return result;
}

bool td_lex_line(struct td_span *input, struct td_span *line)
{
	struct td_span raw_line = { input->start, input->start };

	if (td_span_is_empty(*input))
		return false;
	while (raw_line.end < input->end && *raw_line.end != '\n' && *raw_line.end != '\r')
		raw_line.end++;
	input->start = raw_line.end;
	if (input->start < input->end && *input->start == '\r')
		input->start++;
	if (input->start < input->end && *input->start == '\n')
		input->start++;
	*line = td_lex_until(&raw_line, "#");
	return true;
}

bool td_lex_token(struct td_span *input, const char *token)
{
	size_t size = strlen(token);

	if (td_span_size(*input) < size || memcmp(input->start, token, size) != 0)
		return false;
	input->start += size;
	skip_whitespace(input);
	return true;
}

struct td_span td_lex_word(struct td_span *input)
{
	struct td_span word = { input->start, input->start };

	while (word.end < input->end && (td_is_letter(*word.end) || td_is_digit(*word.end) ||
					 *word.end == '_' || *word.end == '/'))
		word.end++;
	input->start = word.end;
	skip_whitespace(input);
	return word;
}
