// SPDX-License-Identifier: MIT
/* A wstring in CDR is a count, then that many UTF-16 code units, each as a uint32_t. */
#include <inttypes.h>
#include <stdlib.h>

#include <topicdev/cdr.h>

#include "base/error.h"
#include "unicode.h"

#define HIGH_SURROGATE 0xd800
#define LOW_SURROGATE 0xdc00
#define SURROGATE_BITS 10
#define FIRST_SUPPLEMENTARY 0x10000

static bool is_surrogate(uint32_t unit, uint32_t first)
{
	return unit >> SURROGATE_BITS == first >> SURROGATE_BITS;
}

/* Converts in place, which is possible because no code unit needs more than 4 bytes as UTF-8. */
static size_t convert_to_utf8(uint32_t *units, uint32_t count)
{
	char *output = (char *)units;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t code_point = units[i];

		if (code_point >= FIRST_SUPPLEMENTARY)
			code_point = REPLACEMENT_CHARACTER; /* not a UTF-16 code unit */
		else if (is_surrogate(code_point, HIGH_SURROGATE) && i + 1 < count &&
			 is_surrogate(units[i + 1], LOW_SURROGATE))
			code_point = FIRST_SUPPLEMENTARY +
				     ((code_point - HIGH_SURROGATE) << SURROGATE_BITS) +
				     (units[++i] - LOW_SURROGATE);
		output = td_encode_utf8(output, code_point);
	}
	*output = '\0';
	return output - (char *)units;
}

int topicdev_cdr_read_wstring(struct topicdev_cdr_reader *reader,
			      const struct topicdev_field *field, char **text, size_t *length)
{
	struct topicdev_cdr_reader units_reader;
	uint32_t count = 0, *units;
	int err = topicdev_cdr_read_numbers(reader, sizeof(count), 1, &count);

	if (text)
		*text = NULL;
	if (!err && field->string_bound && count > field->string_bound)
		return td_fail(EBADMSG, "%u code units exceed the bound of %u", count,
			       field->string_bound);
	/* Skip the units first, so that a false count causes no allocation. */
	units_reader = *reader;
	if (!err)
		err = topicdev_cdr_read_numbers(reader, sizeof(*units), count, NULL);
	if (err || !text)
		return err;
	units = malloc(count * sizeof(*units) + 1);
	if (!units)
		return td_fail_no_memory();
	topicdev_cdr_read_numbers(&units_reader, sizeof(*units), count, units);
	*length = convert_to_utf8(units, count);
	*text = (char *)units;
	return 0;
}

int topicdev_cdr_write_wstring(struct topicdev_cdr_writer *writer,
			       const struct topicdev_field *field, const char *text, size_t length)
{
	uint32_t bound = field->string_bound ?: UINT32_MAX;
	int64_t count = td_count_utf16_units(text, length);
	int err;

	if (count < 0)
		return td_fail_const(EINVAL, "the text of a wstring is not UTF-8");
	if (count > bound)
		return td_fail(ERANGE, "%" PRId64 " code units exceed the bound of %u", count,
			       bound);
	err = topicdev_cdr_write_numbers(writer, sizeof(uint32_t), 1, &(uint32_t){ count });
	for (const char *end = text + length; !err && text < end;) {
		uint32_t code_point = td_decode_utf8(&text, end);
		uint32_t offset = code_point - FIRST_SUPPLEMENTARY;
		uint32_t pair[] = { HIGH_SURROGATE + (offset >> SURROGATE_BITS),
				    LOW_SURROGATE + offset % (1 << SURROGATE_BITS) };

		if (code_point < FIRST_SUPPLEMENTARY)
			err = topicdev_cdr_write_numbers(writer, sizeof(uint32_t), 1, &code_point);
		else
			err = topicdev_cdr_write_numbers(writer, sizeof(uint32_t), 2, pair);
	}
	return err;
}
