/* SPDX-License-Identifier: MIT */
/*
 * Tables that describe the members of library structures, for conversion to and from Python.
 * Define FIELDS_OF as the structure type before each table, and end the table with {}.
 */
#ifndef TOPICDEV_PYTHON_FIELDS_H
#define TOPICDEV_PYTHON_FIELDS_H

#include "native.h"

enum field_kind {
	FIELD_BOOL,
	FIELD_INT32,
	FIELD_UINT8,
	FIELD_UINT32,
	FIELD_UINT64,
	FIELD_DURATION,
	FIELD_STRING_POINTER,
	FIELD_CHAR_ARRAY,
	FIELD_ACCOUNT, /* a user or a group, given by name or by id */
	FIELD_ROLE,
	FIELD_STATE,
	FIELD_EVENT_KIND,
	FIELD_POLICY,
	FIELD_CLOCK,
	FIELD_MODE, /* a uint32_t for which 0 must be passed as TOPICDEV_MODE_NONE */
	FIELD_SCHEMA, /* the schema and schema_size of a struct topicdev_type */
	FIELD_TYPE,
	FIELD_TYPE_POINTER,
};

struct field {
	const char *name;
	size_t offset;
	enum field_kind kind;
};

/* clang-format off */
#define INFER_KIND(value) _Generic(value,						\
	bool : FIELD_BOOL, int32_t : FIELD_INT32, uint8_t : FIELD_UINT8, uint32_t : FIELD_UINT32, \
	uint64_t : FIELD_UINT64, const char * : FIELD_STRING_POINTER, char * : FIELD_CHAR_ARRAY)
#define FIELD_WITH_KIND(member, kind) { #member, offsetof(FIELDS_OF, member), kind }
/* clang-format on */
#define FIELD(member) FIELD_WITH_KIND(member, INFER_KIND(((FIELDS_OF *)0)->member))

#endif
