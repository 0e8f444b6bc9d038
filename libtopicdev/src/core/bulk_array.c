// SPDX-License-Identifier: MIT
/*
 * CDR aligns each number relative to the start of the body, so filling an array changes the padding
 * after it. Once an item with alignment N has followed the array, the metadata and the complete
 * message are congruent modulo N. The padding can therefore differ only before the first items with
 * an alignment of at least 2, 4 and 8. A layout has these bits, in which offsets are in the body:
 *
 *   0-11   the offset after the array's count
 *   12-47  for each of the three alignments, the offset before that padding, or 0 if there is none
 *   48-49  the base-2 logarithm of the array's item size
 *   50     TD_LAYOUT_OVERALIGNED
 */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include <topicdev/cdr.h>

#include "base/error.h"
#include "bulk_array.h"

#define CDR_HEADER_SIZE 4
#define OFFSET_BITS 12
#define ITEM_SIZE_SHIFT 48
#define MAX_ALIGNMENT_LOG2 3

_Static_assert(TOPIC_FRAME_OFFSET < 1 << OFFSET_BITS, "an offset must fit in a layout");

struct candidate {
	const struct topicdev_field *field;
	uint32_t item_count;
	uint64_t layout;
};

struct search {
	struct topicdev_cdr_reader reader;
	const char *name;
	struct candidate named;
	struct candidate bytes; /* the last unbounded sequence of bytes */
	unsigned int byte_sequence_count;
};

/* An @alignment_log2 of 0 selects the offset of the array itself. */
static size_t get_offset(uint64_t layout, unsigned int alignment_log2)
{
	return layout >> (alignment_log2 * OFFSET_BITS) & ((1 << OFFSET_BITS) - 1);
}

static void add_padding_offset(struct candidate *candidate, size_t offset, size_t alignment)
{
	for (unsigned int log2 = 1; candidate->field && 1U << log2 <= alignment; log2++)
		if (!get_offset(candidate->layout, log2))
			candidate->layout |= (uint64_t)offset << (log2 * OFFSET_BITS);
}

static void record_alignment(struct search *search, size_t alignment)
{
	add_padding_offset(&search->named, search->reader.offset, alignment);
	add_padding_offset(&search->bytes, search->reader.offset, alignment);
}

/* The reader is after the count of @field, a sequence of numbers. */
static void add_candidate(struct search *search, const struct topicdev_field *field,
			  uint32_t item_count)
{
	const struct candidate candidate = {
		.field = field,
		.item_count = item_count,
		.layout = search->reader.offset | (uint64_t)__builtin_ctz(field->item_size)
							  << ITEM_SIZE_SHIFT,
	};

	if (!search->named.field && !strcmp(field->name, search->name))
		search->named = candidate;
	if (!field->length &&
	    (field->kind == TOPICDEV_KIND_UINT8 || field->kind == TOPICDEV_KIND_INT8)) {
		search->bytes = candidate;
		search->byte_sequence_count++;
	}
}

static int scan_message(struct search *search, const struct topicdev_definition *definition,
			bool is_in_array);

static int scan_string(struct search *search, const struct topicdev_field *field)
{
	const char *text;
	uint32_t length;

	record_alignment(search, sizeof(length));
	if (field->kind == TOPICDEV_KIND_WSTRING)
		return topicdev_cdr_read_wstring(&search->reader, field, NULL, NULL);
	return topicdev_cdr_read_string(&search->reader, field, &text, &length);
}

static int scan_field(struct search *search, const struct topicdev_field *field, bool is_in_array)
{
	bool is_sequence = field->shape == TOPICDEV_SHAPE_SEQUENCE;
	uint32_t count;
	int ret;

	record_alignment(search, is_sequence ? sizeof(count) : 1);
	ret = topicdev_cdr_read_count(&search->reader, field, &count);
	if (!ret && field->kind < TOPICDEV_KIND_STRING) {
		if (is_sequence && !is_in_array)
			add_candidate(search, field, count);
		record_alignment(search, count ? field->item_size : 1);
		return topicdev_cdr_read_numbers(&search->reader, field->item_size, count, NULL);
	}
	is_in_array |= field->shape != TOPICDEV_SHAPE_SCALAR;
	for (; !ret && count; count--)
		ret = field->nested ? scan_message(search, field->nested, is_in_array) :
				      scan_string(search, field);
	return ret;
}

static int scan_message(struct search *search, const struct topicdev_definition *definition,
			bool is_in_array)
{
	int ret = 0;

	if (!definition->field_count)
		return topicdev_cdr_read_numbers(&search->reader, 1, 1, NULL);
	for (uint32_t i = 0; !ret && i < definition->field_count; i++)
		ret = scan_field(search, &definition->fields[i], is_in_array);
	return ret;
}

static int check_array(const struct candidate *array, uint64_t array_size)
{
	const struct topicdev_field *field = array->field;

	if (array->item_count)
		return td_fail(
			EINVAL,
			"the planes are the contents of the array '%s', so it must be empty in the metadata, but it has %u items",
			field->name, array->item_count);
	if (array_size % field->item_size)
		return td_fail(EINVAL,
			       "the planes have %" PRIu64
			       " bytes, which is not a multiple of the item size of '%s', %u",
			       array_size, field->name, field->item_size);
	if (field->length && array_size / field->item_size > field->length)
		return td_fail(EMSGSIZE,
			       "the planes have %" PRIu64 " items, and the bound of '%s' is %u",
			       array_size / field->item_size, field->name, field->length);
	return 0;
}

int td_find_bulk_array(const struct topicdev_definition *root, const char *name,
		       const void *metadata, size_t size, uint64_t array_size, uint64_t *layout)
{
	struct search search = { .name = name ?: "data" };
	const struct candidate *array;

	*layout = 0;
	if (topicdev_cdr_open(&search.reader, metadata, size) || scan_message(&search, root, false))
		return td_fail(EBADMSG, "the metadata is not a valid %s: %s", root->name,
			       topicdev_last_error());
	if (!search.named.field && name)
		return td_fail(EINVAL, "%s has no sequence of numbers with the name '%s'",
			       root->name, name);
	if (!search.named.field && search.byte_sequence_count > 1)
		return td_fail(
			EINVAL,
			"%s has %u sequences of bytes: set array to the name of the bulk array",
			root->name, search.byte_sequence_count);
	array = search.named.field ? &search.named : &search.bytes;
	*layout = array->layout;
	return array->field ? check_array(array, array_size) : 0;
}

static bool write_suffix(uint64_t layout, const struct topicdev_cdr_reader *metadata,
			 uint64_t array_end, struct td_message_ends *ends)
{
	size_t offset = get_offset(layout, 0), size = 0;

	for (unsigned int log2 = 1; log2 <= MAX_ALIGNMENT_LOG2; log2++) {
		size_t padding_offset = MAX(get_offset(layout, log2), offset), padding_size;
		size_t alignment = 1U << log2;

		if (!get_offset(layout, log2))
			break;
		if (roundup(padding_offset, alignment) > metadata->size)
			return false;
		memcpy(ends->suffix + size, metadata->body + offset, padding_offset - offset);
		size += padding_offset - offset;
		padding_size = -(array_end + size) % alignment;
		memset(ends->suffix + size, 0, padding_size);
		size += padding_size;
		offset = roundup(padding_offset, alignment);
	}
	memcpy(ends->suffix + size, metadata->body + offset, metadata->size - offset);
	ends->suffix_size = size + metadata->size - offset;
	return true;
}

bool td_split_metadata(uint64_t layout, const void *metadata, size_t size, uint64_t array_size,
		       struct td_message_ends *ends)
{
	size_t item_size = 1U << (layout >> ITEM_SIZE_SHIFT & 3), offset = get_offset(layout, 0);
	size_t array_offset = array_size ? roundup(offset, item_size) : offset;
	uint32_t count = array_size / item_size;
	struct topicdev_cdr_reader reader;

	if (layout >= 2 * TD_LAYOUT_OVERALIGNED || size > TOPIC_FRAME_OFFSET ||
	    (uint64_t)count * item_size != array_size ||
	    topicdev_cdr_open(&reader, metadata, size) || offset < sizeof(count) ||
	    offset > reader.size)
		return false;

	count = reader.swapped ? __builtin_bswap32(count) : count;
	memcpy(ends->prefix, metadata, CDR_HEADER_SIZE + offset);
	memcpy(ends->prefix + CDR_HEADER_SIZE + offset - sizeof(count), &count, sizeof(count));
	memset(ends->prefix + CDR_HEADER_SIZE + offset, 0, array_offset - offset);
	ends->prefix_size = CDR_HEADER_SIZE + array_offset;
	return write_suffix(layout, &reader, array_offset + array_size, ends);
}
