// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "literal.h"
#include "unicode.h"

#define MAX_NUMBER_LENGTH 400 /* DBL_MAX has 309 digits without an exponent */

/* Removes the outer quotes and the escapes in place. Returns false if a quote inside is unescaped. */
static bool unquote_string(char *string)
{
	static const char letters[] = "nrt", controls[] = "\n\r\t";
	const char quote = *string, *end = string + strlen(string) - 1;

	for (const char *input = string + 1; input < end; input++) {
		bool is_escape = *input == '\\' && input + 1 < end;

		if (*input == quote)
			return false;
		if (is_escape && strchr(letters, input[1]))
			*string++ = controls[strchr(letters, *++input) - letters];
		else if (is_escape && (input[1] == quote || input[1] == '\\'))
			*string++ = *++input;
		else
			*string++ = *input;
	}
	*string = '\0';
	return true;
}

/* As in rosidl, text that does not both start and end with one kind of quote is taken literally. */
static int parse_string(struct topicdev_schema *schema, const struct td_section *section,
			struct td_span text, const struct topicdev_field *field,
			struct topicdev_literal *literal)
{
	char *string = td_schema_format(schema, "%.*s", (int)td_span_size(text), text.start);
	bool is_wide = field->kind == TOPICDEV_KIND_WSTRING;
	int64_t length;

	if (!string)
		return td_fail_no_memory();
	if (td_span_size(text) > 1 && strchr("\"'", *string) && text.end[-1] == *string &&
	    !unquote_string(string))
		return td_section_fail(section, "unbalanced quotes in %.*s", TD_SPAN_ARGS(text));
	length = is_wide ? td_count_utf16_units(string, strlen(string)) : (int64_t)strlen(string);
	if (length < 0)
		return td_section_fail(section, "the value of '%s' is not UTF-8", field->name);
	if (field->string_bound && length > field->string_bound)
		return td_section_fail(section, "%.*s is longer than %u %s", TD_SPAN_ARGS(text),
				       field->string_bound, is_wide ? "code units" : "bytes");
	literal->text = string;
	return 0;
}

/* rosidl parses numbers with Python, which allows an underscore between two digits. */
static void copy_without_separators(char *output, struct td_span text)
{
	for (const char *c = text.start; c < text.end; c++)
		if (*c != '_' || c == text.start || c + 1 == text.end || c[1] == '_')
			*output++ = *c;
}

static bool parse_integer(const char *text, enum topicdev_kind kind, uint64_t *bits)
{
	bool is_signed = topicdev_kind_name(kind)[0] == 'i', is_negative = *text == '-';
	uint64_t max_magnitude = UINT64_MAX >> (64 - 8 * td_get_kind_size(kind) + is_signed);
	int base = 10;
	char *end;

	text += *text == '-' || *text == '+';
	if (text[0] == '0' && text[1] && strchr("xXoObB", text[1])) {
		base = (text[1] | 0x20) == 'x' ? 16 : (text[1] | 0x20) == 'o' ? 8 : 2;
		text += 2;
	}
	/* strtoull() would accept whitespace or a second sign here. */
	if (!td_is_digit(*text) && !td_is_letter(*text))
		return false;
	errno = 0;
	*bits = strtoull(text, &end, base);
	if (is_negative)
		max_magnitude = is_signed ? max_magnitude + 1 : 0;
	if (errno || *end || *bits > max_magnitude)
		return false;
	if (is_negative)
		*bits = -*bits;
	return true;
}

static bool parse_real(const char *text, enum topicdev_kind kind, double *real)
{
	/* The program's locale may use a decimal comma. */
	locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
	bool overflow;
	char *end;

	if (!c_locale)
		return false;
	errno = 0;
	*real = strtod_l(text, &end, c_locale);
	overflow = errno && isinf(*real);
	freelocale(c_locale);
	if (kind == TOPICDEV_KIND_FLOAT32 && isfinite(*real) && isinf((float)*real))
		overflow = true;
	return end != text && !*end && !overflow;
}

int td_parse_literal(struct topicdev_schema *schema, const struct td_section *section,
		     struct td_span text, const struct topicdev_field *field,
		     struct topicdev_literal *literal)
{
	char token[MAX_NUMBER_LENGTH + 1] = "";
	bool is_valid;

	if (td_is_string_kind(field->kind))
		return parse_string(schema, section, text, field, literal);
	/* A longer token stays empty, which is invalid for every kind. */
	if (td_span_size(text) <= MAX_NUMBER_LENGTH)
		copy_without_separators(token, text);

	if (field->kind == TOPICDEV_KIND_BOOL) {
		literal->bits = !strcasecmp(token, "true") || !strcmp(token, "1");
		is_valid = literal->bits || !strcasecmp(token, "false") || !strcmp(token, "0");
		literal->text = literal->bits ? "true" : "false";
	} else if (field->kind >= TOPICDEV_KIND_FLOAT32) {
		is_valid = parse_real(token, field->kind, &literal->real);
		literal->text = td_schema_format(schema, "%s", token);
	} else {
		is_valid = parse_integer(token, field->kind, &literal->bits);
		literal->text = td_schema_format(schema, *token == '-' ? "%" PRId64 : "%" PRIu64,
						 literal->bits);
	}
	if (!is_valid)
		return td_section_fail(section, "invalid value '%.*s' for %s %s",
				       TD_SPAN_ARGS(text), topicdev_kind_name(field->kind),
				       field->name);
	return literal->text ? 0 : td_fail_no_memory();
}
