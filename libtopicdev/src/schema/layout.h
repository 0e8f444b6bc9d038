/* SPDX-License-Identifier: MIT */
/* The sizes and offsets of a type: as a plain struct, and as CDR. */
#ifndef TOPICDEV_SRC_SCHEMA_LAYOUT_H
#define TOPICDEV_SRC_SCHEMA_LAYOUT_H

#include <topicdev/gen/cdr_primitives.h>

#include "schema.h"

/* @alignment is a power of two. */
static inline size_t td_align_offset(size_t offset, size_t alignment)
{
	return (offset + alignment - 1) & -alignment;
}

/* Whether one memcpy() of packed_size bytes converts the struct from or to CDR at @cdr_offset. */
static inline bool td_can_copy_packed(const struct td_definition *definition, size_t cdr_offset)
{
	size_t start = td_align_offset(cdr_offset, definition->first_alignment);

	return definition->packed_size && !(start & (definition->public.alignment - 1));
}

/* Sets the sizes, offsets and depth of @definition. @fields is its field array, writable. */
int td_compute_layout(struct td_definition *definition, struct topicdev_field *fields);

/* Fails, and names the unbounded field, if @definition has no plain struct. */
int td_require_plain_struct(const struct topicdev_definition *definition);

/* The same, and also fails with -ENOBUFS if the struct is larger than @capacity. */
int td_require_struct_capacity(const struct topicdev_definition *definition, size_t capacity);

#endif
