// SPDX-License-Identifier: MIT
/* A recursive-descent parser for the .msg grammar. */
#include <stdlib.h>

#include "base/error.h"
#include "hash.h"
#include "layout.h"
#include "literal.h"
#include "parse.h"
#include "source.h"
#include "text.h"

struct member_name {
	const char *name;
	unsigned int line_number;
};

/* The state for parsing one section. */
struct builder {
	struct td_parser *parser;
	struct topicdev_schema *schema;
	struct td_section *section;
	struct topicdev_field *fields;
	struct topicdev_constant *constants;
	struct member_name *names;
	size_t name_count;
	bool is_optional; /* @optional applies to the next member */
};

static int parse_section(struct td_parser *parser, struct td_section *section);

static int add_missing_type(struct builder *builder, const struct td_type_name *name,
			    struct td_span reference)
{
	static const struct {
		const char *package;
		const char *type;
		const char *text;
	} builtins[] = {
		{ "builtin_interfaces", "Time", "int32 sec\nuint32 nanosec\n" },
		{ "builtin_interfaces", "Duration", "int32 sec\nuint32 nanosec\n" },
		{ "service_msgs", "ServiceEventInfo",
		  "uint8 REQUEST_SENT=0\nuint8 REQUEST_RECEIVED=1\nuint8 RESPONSE_SENT=2\n"
		  "uint8 RESPONSE_RECEIVED=3\nuint8 event_type\nbuiltin_interfaces/Time stamp\n"
		  "char[16] client_gid\nint64 sequence_number\n" },
	};
	struct td_parser *parser = builder->parser;

	for (size_t i = 0; i < sizeof(builtins) / sizeof(*builtins); i++)
		if (!strcmp(name->package, builtins[i].package) &&
		    !strcmp(name->type, builtins[i].type))
			return td_add_section(&parser->table, name, builtins[i].type,
					      td_span_from_string(builtins[i].text), 0);
	return parser->load_type ? parser->load_type(parser, builder->section, name, reference) : 0;
}

/* Finds the type that the current line refers to as @text, and parses it if necessary. */
static int resolve_nested_type(struct builder *builder, struct td_span text,
			       const struct topicdev_definition **definition)
{
	const struct td_section *referrer = builder->section;
	struct td_parser *parser = builder->parser;
	struct td_section *section;
	struct td_type_name name;

	if (!td_split_type_name(text, referrer->definition.package, &name))
		return td_section_fail(referrer, "invalid type name '%.*s'", TD_SPAN_ARGS(text));
	section = td_find_section(&parser->table, &name);
	if (!section) {
		int err = add_missing_type(builder, &name, text);

		if (err)
			return err;
		section = td_find_section(&parser->table, &name);
	}
	if (!section)
		return td_section_fail(referrer, "unknown type '%.*s'", TD_SPAN_ARGS(text));
	if (section->state == TD_SECTION_PARSING)
		return td_section_fail(referrer, "%s contains itself",
				       section->definition.public.name);
	/* An unparsed type has depth 0, but adds at least one level. */
	if (parser->depth + (section->definition.depth ?: 1) > TOPICDEV_SCHEMA_MAX_DEPTH)
		return td_section_fail(referrer, "types are nested more than %d levels deep",
				       TOPICDEV_SCHEMA_MAX_DEPTH);
	*definition = &section->definition.public;
	return section->state == TD_SECTION_PARSED ? 0 : parse_section(parser, section);
}

static int parse_type(struct builder *builder, struct td_span word, struct topicdev_field *field)
{
	static const struct {
		const char *alias;
		const char *type;
	} aliases[] = {
		{ "byte", "uint8" },
		{ "char", "uint8" },
		{ "time", "builtin_interfaces/Time" },
		{ "duration", "builtin_interfaces/Duration" },
	};

	for (size_t i = 0; i < sizeof(aliases) / sizeof(*aliases); i++)
		if (td_span_equals(word, aliases[i].alias))
			word = td_span_from_string(aliases[i].type);
	for (field->kind = 0; field->kind <= TOPICDEV_KIND_WSTRING; field->kind++)
		if (field->kind != TOPICDEV_KIND_NESTED &&
		    td_span_equals(word, topicdev_kind_name(field->kind)))
			return 0;
	field->kind = TOPICDEV_KIND_NESTED;
	return resolve_nested_type(builder, word, &field->nested);
}

static int parse_length(struct builder *builder, struct td_span *line, uint32_t *length)
{
	struct td_span word = td_lex_word(line);
	const char *c = word.start;
	uint64_t value = 0;

	for (; c < word.end && td_is_digit(*c) && value <= UINT32_MAX; c++)
		value = value * 10 + (*c - '0');
	if (c < word.end || !value || value > UINT32_MAX)
		return td_section_fail(builder->section, "invalid length '%.*s'; expected 1 to %u",
				       TD_SPAN_ARGS(word), UINT32_MAX);
	*length = value;
	return 0;
}

/* Parses the optional "<=N" of a string, and then the optional "[]", "[N]" or "[<=N]". */
static int parse_shape(struct builder *builder, struct td_span *line, struct topicdev_field *field)
{
	int err = 0;

	if (td_is_string_kind(field->kind) && td_lex_token(line, "<="))
		err = parse_length(builder, line, &field->string_bound);
	field->length = 1;
	if (err || !td_lex_token(line, "["))
		return err;
	field->length = 0;
	field->shape = TOPICDEV_SHAPE_SEQUENCE;
	if (td_lex_token(line, "]"))
		return 0;
	if (!td_lex_token(line, "<="))
		field->shape = TOPICDEV_SHAPE_ARRAY;
	err = parse_length(builder, line, &field->length);
	if (!err && !td_lex_token(line, "]"))
		return td_section_fail(builder->section, "expected ']' after the length");
	return err;
}

static int parse_name(struct builder *builder, struct td_span *line, struct topicdev_field *field)
{
	struct td_span word = td_lex_word(line);
	bool is_delimited =
		word.end != line->start || td_span_is_empty(*line) || strchr("=[", *line->start);

	if (td_span_is_empty(word))
		return td_section_fail(builder->section, "expected a name after the type");
	if (!td_is_letter(*word.start) || memchr(word.start, '/', td_span_size(word)) ||
	    !is_delimited)
		return td_section_fail(
			builder->section,
			"invalid name '%.*s'; expected a letter, then letters, digits or '_'",
			TD_SPAN_ARGS(((struct td_span){ word.start, line->end })));
	field->name =
		td_schema_format(builder->schema, "%.*s", (int)td_span_size(word), word.start);
	return field->name ? 0 : td_fail_no_memory();
}

static int parse_defaults(struct builder *builder, struct td_span line,
			  struct topicdev_field *field)
{
	bool is_scalar = field->shape == TOPICDEV_SHAPE_SCALAR;
	const struct td_section *section = builder->section;
	struct topicdev_literal *literals;
	size_t capacity = 1;
	int err = 0;

	if (is_scalar && !td_is_string_kind(field->kind) && *line.start == '[')
		return td_section_fail(section,
				       "array brackets must follow the type, not the name '%s'",
				       field->name);
	if (field->nested)
		return td_section_fail(section,
				       "unexpected '%.*s': a nested type cannot have a default",
				       TD_SPAN_ARGS(line));
	for (const char *c = line.start; c < line.end; c++)
		capacity += *c == ',';
	literals = td_schema_alloc(builder->schema, capacity * sizeof(*literals));
	if (!literals)
		return td_fail_no_memory();
	field->defaults = literals;
	if (is_scalar)
		return td_parse_literal(builder->schema, section, line, field,
					&literals[field->default_count++]);

	if (line.end[-1] != ']' || !td_lex_token(&line, "["))
		return td_section_fail(section, "the default of '%s' must be a list, as in [1, 2]",
				       field->name);
	for (line.end--; !err && line.start < line.end; td_lex_token(&line, ","))
		err = td_parse_literal(builder->schema, section, td_lex_until(&line, ","), field,
				       &literals[field->default_count++]);
	if (!err && field->length &&
	    (field->default_count > field->length ||
	     (field->shape == TOPICDEV_SHAPE_ARRAY && field->default_count < field->length)))
		return td_section_fail(section, "'%s' has %u items but %u defaults", field->name,
				       field->length, field->default_count);
	return err;
}

static int parse_constant(struct builder *builder, struct td_span line,
			  const struct topicdev_field *declaration)
{
	struct topicdev_definition *definition = &builder->section->definition.public;
	struct topicdev_constant *constant = &builder->constants[definition->constant_count++];

	if (declaration->nested || declaration->shape != TOPICDEV_SHAPE_SCALAR)
		return td_section_fail(builder->section,
				       "the constant '%s' must be a single number, bool or string",
				       declaration->name);
	constant->name = declaration->name;
	constant->kind = declaration->kind;
	return td_parse_literal(builder->schema, builder->section, line, declaration,
				&constant->value);
}

/* @line is the rest of the line after @type, without its comment. */
static enum td_spelling get_spelling(const struct td_section *section, struct td_span type,
				     struct td_span line)
{
	size_t length = strlen(TD_IDL_CHAR_COMMENT);

	if (td_span_equals(type, "byte"))
		return TD_SPELLING_BYTE;
	if (!td_span_equals(type, "char"))
		return TD_SPELLING_KIND_NAME;
	if ((size_t)(section->text.end - line.end) >= length &&
	    !memcmp(line.end, TD_IDL_CHAR_COMMENT, length))
		return TD_SPELLING_IDL_CHAR;
	return TD_SPELLING_CHAR;
}

/* Parses "TYPE NAME", "TYPE NAME DEFAULT" or "TYPE NAME=VALUE". */
static int parse_member(struct builder *builder, struct td_span line)
{
	struct td_definition *definition = &builder->section->definition;
	struct td_span type = td_lex_word(&line);
	struct td_declaration declaration = { get_spelling(builder->section, type, line),
					      builder->is_optional, type.start };
	struct topicdev_field field = {};
	int err;

	if (td_span_is_empty(type) && td_lex_token(&line, "---"))
		return td_section_fail(builder->section,
				       "'---' is valid in a service, once, but not in a message");
	if (td_span_is_empty(type))
		return td_section_fail(builder->section, "expected a type, not '%.*s'",
				       TD_SPAN_ARGS(line));
	err = parse_type(builder, type, &field);
	if (!err)
		err = parse_shape(builder, &line, &field);
	if (!err)
		err = parse_name(builder, &line, &field);
	if (err)
		return err;
	builder->names[builder->name_count++] =
		(struct member_name){ field.name, builder->section->line_number };
	builder->is_optional = false;

	if (td_lex_token(&line, "=")) {
		definition->constant_declarations[definition->public.constant_count] = declaration;
		return parse_constant(builder, line, &field);
	}
	if (!td_span_is_empty(line))
		err = parse_defaults(builder, line, &field);
	definition->field_declarations[definition->public.field_count] = declaration;
	builder->fields[definition->public.field_count++] = field;
	return err;
}

/* @optional may be on the line of its member, or on a line of its own. */
static int parse_line(struct builder *builder, struct td_span line)
{
	if (td_lex_token(&line, "@optional")) {
		if (builder->is_optional)
			return td_section_fail(builder->section, "duplicate @optional");
		builder->is_optional = true;
	}
	return td_span_is_empty(line) ? 0 : parse_member(builder, line);
}

static int compare_member_names(const void *left, const void *right)
{
	const struct member_name *a = left, *b = right;

	return strcmp(a->name, b->name) ?: (int)(a->line_number - b->line_number);
}

static int check_duplicate_names(struct td_section *section, struct member_name *names,
				 size_t count)
{
	qsort(names, count, sizeof(*names), compare_member_names);
	for (size_t i = 1; i < count; i++) {
		unsigned int first_line;

		if (strcmp(names[i - 1].name, names[i].name) != 0)
			continue;
		section->line_number = names[i - 1].line_number;
		first_line = td_get_source_line(section);
		section->line_number = names[i].line_number;
		return td_section_fail(section, "'%s' is already defined on line %u", names[i].name,
				       first_line);
	}
	return 0;
}

static int build_definition(struct td_parser *parser, struct td_section *section)
{
	struct topicdev_schema *schema = parser->table.schema;
	struct builder builder = { .parser = parser, .schema = schema, .section = section };
	struct td_definition *definition = &section->definition;
	struct td_span input = section->text, line;
	size_t member_count = 0;
	int err = 0;

	while (td_lex_line(&input, &line))
		member_count += !td_span_is_empty(line) && !td_span_equals(line, "@optional");
	parser->member_count += member_count;
	if (parser->member_count > TOPICDEV_SCHEMA_MAX_MEMBERS)
		return td_fail(E2BIG, "%s: a schema can have at most %d fields and constants",
			       section->origin, TOPICDEV_SCHEMA_MAX_MEMBERS);
	builder.fields = td_schema_alloc(schema, member_count * sizeof(*builder.fields));
	builder.constants = td_schema_alloc(schema, member_count * sizeof(*builder.constants));
	builder.names = td_schema_alloc(schema, member_count * sizeof(*builder.names));
	definition->field_declarations =
		td_schema_alloc(schema, 2 * member_count * sizeof(struct td_declaration));
	if (!builder.fields || !builder.constants || !builder.names ||
	    !definition->field_declarations)
		return td_fail_no_memory();
	definition->constant_declarations = definition->field_declarations + member_count;
	definition->source = section->text;
	definition->public.fields = builder.fields;
	definition->public.constants = builder.constants;

	input = section->text;
	while (!err && td_lex_line(&input, &line)) {
		section->line_number++;
		err = parse_line(&builder, line);
	}
	if (!err)
		err = check_duplicate_names(section, builder.names, builder.name_count);
	if (!err)
		err = td_compute_layout(definition, builder.fields);
	return err ?: td_compute_field_digest(&definition->public);
}

/* Appends the definition to the schema after those that it uses. */
static int parse_section(struct td_parser *parser, struct td_section *section)
{
	struct topicdev_schema *schema = parser->table.schema;
	int err;

	section->state = TD_SECTION_PARSING;
	parser->depth++;
	err = build_definition(parser, section);
	parser->depth--;
	section->state = TD_SECTION_PARSED;
	schema->definitions[schema->definition_count++] = &section->definition;
	return err;
}

int td_parser_start(struct td_parser *parser)
{
	parser->table.schema = td_schema_create();
	return parser->table.schema ? 0 : td_fail_no_memory();
}

int td_parser_finish(struct td_parser *parser, int err, struct topicdev_schema **schema)
{
	struct td_section_table *table = &parser->table;

	if (!err) {
		table->schema->root = &table->root->definition;
		err = parse_section(parser, table->root);
	}
	if (!err)
		err = td_format_schema_text(table->schema);
	if (err)
		topicdev_schema_free(table->schema);
	*schema = err ? NULL : table->schema;
	return err;
}

int topicdev_schema_parse(const char *name, const void *text, size_t size,
			  struct topicdev_schema **schema)
{
	const char *start = size ? text : "";
	struct td_parser parser = {};
	int err = td_parser_start(&parser);

	if (!name || !*name)
		name = "Message";
	if (!err)
		err = td_add_source(&parser.table, name, name,
				    (struct td_span){ start, start + size }, false);
	return td_parser_finish(&parser, err, schema);
}
