/* SPDX-License-Identifier: MIT */
/*
 * The private representation of a parsed schema.
 *
 * A schema is built in three steps. source.c splits the text into sections, one for each type, and
 * idl.c translates IDL into such sections. parse.c parses the root's section and, depth first, the
 * sections that it refers to; unreferenced sections are never parsed. layout.c computes the layout
 * of each type after its last field.
 */
#ifndef TOPICDEV_SRC_SCHEMA_H
#define TOPICDEV_SRC_SCHEMA_H

#include <topicdev/schema.h>

#include "lexer.h"

/* rosidl adds this field to a type without fields, because an IDL struct cannot be empty. */
#define TD_PLACEHOLDER_FIELD "structure_needs_at_least_one_member"

/* Marks a char of IDL in .msg text. Its ROS 2 hash differs from that of a char in a .msg file. */
#define TD_IDL_CHAR_COMMENT " # IDL char"

/* How the type of a TOPICDEV_KIND_UINT8 was written. */
enum td_spelling {
	TD_SPELLING_KIND_NAME,
	TD_SPELLING_BYTE,
	TD_SPELLING_CHAR,
	TD_SPELLING_IDL_CHAR,
};

/* The properties of a field or constant that affect neither its layout nor the topic's hash. */
struct td_declaration {
	enum td_spelling spelling;
	bool is_optional;
	const char *source; /* the member's position in td_definition.source */
};

struct td_definition {
	struct topicdev_definition public;
	const char *package;
	const char *category;
	const char *type;
	struct td_span source; /* valid only while the schema is being parsed */
	struct td_declaration *field_declarations; /* one for each of public.fields */
	struct td_declaration *constant_declarations;
	uint64_t cdr_size_min; /* without padding */
	uint64_t cdr_size_max; /* with worst-case padding; valid only if public.size != 0 */
	unsigned int depth; /* nesting levels, including this type; 0 until it is parsed */
	/*
	 * If the struct has only integers and floats, with no padding between them, their total
	 * size; otherwise 0. At a suitably aligned offset, these bytes equal their CDR encoding.
	 */
	uint32_t packed_size;
	uint32_t first_alignment; /* of the first number in the struct */
	bool has_unused_bytes; /* see unused_bytes.h */
};

struct topicdev_schema {
	struct td_allocation *allocations;
	struct td_definition *root;
	struct td_definition **definitions;
	size_t definition_count;
	char *text; /* normalised, without comments */
	char *commented_text; /* NULL if it would exceed TOPICDEV_SCHEMA_MAX_TEXT */
};

static inline const struct td_definition *td_get_nested(const struct topicdev_field *field)
{
	return (const struct td_definition *)field->nested;
}

static inline bool td_is_string_kind(enum topicdev_kind kind)
{
	return kind == TOPICDEV_KIND_STRING || kind == TOPICDEV_KIND_WSTRING;
}

/* Returns an empty schema, or NULL if memory is exhausted. */
struct topicdev_schema *td_schema_create(void);

/* Both return NULL or memory that topicdev_schema_free() frees. td_schema_alloc() zeroes it. */
void *td_schema_alloc(struct topicdev_schema *schema, size_t size);
char *td_schema_format(struct topicdev_schema *schema, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The size of a number in bytes, or 0 for a string or a nested type. */
uint32_t td_get_kind_size(enum topicdev_kind kind);

#endif
