// SPDX-License-Identifier: MIT
#include "idl_lexer.h"
#include "unicode.h"

static bool has_prefix(struct td_span input, const char *prefix)
{
	return td_span_size(input) >= strlen(prefix) &&
	       !memcmp(input.start, prefix, strlen(prefix));
}

static bool is_name_character(char c)
{
	return td_is_letter(c) || td_is_digit(c) || c == '_';
}

/* Advances to @terminator, or to the end of the input. */
static void skip_until(struct td_idl_lexer *lexer, const char *terminator)
{
	struct td_span *input = &lexer->input;

	for (; !td_span_is_empty(*input) && !has_prefix(*input, terminator); input->start++)
		lexer->line_number += *input->start == '\n';
}

static void skip_ignored_text(struct td_idl_lexer *lexer)
{
	struct td_span *input = &lexer->input;

	while (!td_span_is_empty(*input)) {
		if (*input->start == '#' || has_prefix(*input, "//") || has_prefix(*input, "===") ||
		    has_prefix(*input, "IDL: ")) {
			skip_until(lexer, "\n");
		} else if (has_prefix(*input, "/*")) {
			input->start += 2;
			skip_until(lexer, "*/");
			input->start += td_span_is_empty(*input) ? 0 : 2;
		} else if (has_prefix(*input, "\xef\xbb\xbf")) {
			input->start += 3;
		} else if (strchr(" \t\r\n\f\v", *input->start)) {
			lexer->line_number += *input->start++ == '\n';
		} else {
			return;
		}
	}
}

/* Each find_*_end() function returns the end of the token at the start of @input. */
static const char *find_name_end(struct td_span input)
{
	for (;;) {
		if (has_prefix(input, "::"))
			input.start += 2;
		else if (!td_span_is_empty(input) && is_name_character(*input.start))
			input.start++;
		else
			return input.start;
	}
}

static const char *find_number_end(struct td_span input)
{
	const char *c = input.start + 1;

	while (c < input.end && (is_name_character(*c) || *c == '.' ||
				 ((*c == '+' || *c == '-') && (c[-1] | 0x20) == 'e')))
		c++;
	return c;
}

/* Returns NULL if the literal is unterminated. */
static const char *find_literal_end(struct td_span input)
{
	for (const char *c = input.start + 1; c < input.end && *c != '\n'; c++) {
		if (*c == *input.start)
			return c + 1;
		c += *c == '\\' && c + 1 < input.end && c[1] != '\n';
	}
	return NULL;
}

void td_idl_advance(struct td_idl_lexer *lexer)
{
	struct td_span *input = &lexer->input;
	const char *end;

	skip_ignored_text(lexer);
	/* The prefix of a wide literal makes no difference, because all text is UTF-8. */
	if (has_prefix(*input, "L\"") || has_prefix(*input, "L'"))
		input->start++;
	if (td_span_is_empty(*input)) {
		lexer->kind = TD_IDL_END;
		end = input->end;
	} else if (td_is_digit(*input->start) || *input->start == '.') {
		lexer->kind = TD_IDL_NUMBER;
		end = find_number_end(*input);
	} else if (is_name_character(*input->start) || has_prefix(*input, "::")) {
		lexer->kind = TD_IDL_NAME;
		end = find_name_end(*input);
	} else if (strchr("\"'", *input->start) && find_literal_end(*input)) {
		lexer->kind = *input->start == '"' ? TD_IDL_STRING : TD_IDL_CHARACTER;
		end = find_literal_end(*input);
	} else {
		lexer->kind = TD_IDL_OTHER;
		end = input->start + 1;
	}
	lexer->token = (struct td_span){ input->start, end };
	input->start = end;
}

bool td_idl_accept(struct td_idl_lexer *lexer, const char *token)
{
	if (!td_span_equals(lexer->token, token))
		return false;
	td_idl_advance(lexer);
	return true;
}

/* Reads up to @max_digits digits in @base, which is 8 or 16. */
static unsigned int read_digits(const char **position, const char *end, unsigned int base,
				int max_digits)
{
	static const char digits[] = "0123456789abcdef";
	unsigned int value = 0;

	for (; max_digits && *position < end; max_digits--, ++*position) {
		char c = **position;
		const char *digit = memchr(digits, td_is_letter(c) ? c | 0x20 : c, base);

		if (!digit)
			break;
		value = value * base + (digit - digits);
	}
	return value;
}

char *td_idl_unescape(struct td_span token, char *output)
{
	static const char letters[] = "abfnrtv", controls[] = "\a\b\f\n\r\t\v";
	const char *c = token.start + 1, *end = token.end - 1;

	while (c < end) {
		if (*c++ != '\\') {
			*output++ = c[-1];
		} else if (*c >= '0' && *c <= '7') {
			*output++ = (char)read_digits(&c, end, 8, 3);
		} else if (*c == 'x') {
			c++;
			*output++ = (char)read_digits(&c, end, 16, 2);
		} else if (*c == 'u') {
			c++;
			output = td_encode_utf8(output, read_digits(&c, end, 16, 4));
		} else {
			const char *letter = strchr(letters, *c);

			*output++ = *(letter ? &controls[letter - letters] : c);
			c++;
		}
	}
	return output;
}
