// SPDX-License-Identifier: MIT
/*
 * ROS 2's subset of OMG IDL. Each struct is translated to .msg text, so that one parser checks the
 * values and resolves the nested types of both languages. #include lines are ignored, because a
 * nested type is found by its name.
 */
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "idl.h"
#include "idl_lexer.h"
#include "text.h"

/* The package, the category, and the module of a struct's constants. */
#define MAX_MODULE_DEPTH 3

/* In .msg syntax. */
struct type {
	const char *name; /* with the bound of a string */
	const char *shape; /* "", "[N]", "[<=N]" or "[]" */
};

struct value {
	const char *text; /* NULL if there is no value */
	bool is_string;
};

/* A field or a constant. */
struct member {
	struct member *next;
	struct type type;
	const char *name;
	struct value value;
	unsigned int line_number;
	bool is_constant;
	bool is_optional;
};

struct member_list {
	struct member *first;
	struct member *last;
	unsigned int count;
};

/* Symbols are looked up without their scope, and the latest definition of a name applies. */
struct symbol {
	const char *name;
	struct type type; /* of a typedef */
	struct value value; /* of a constant */
	struct member_list constants; /* of a module */
};

struct translator {
	struct td_idl_lexer lexer;
	struct td_section_table *table;
	const char *origin;
	const char *default_package;
	const char *modules[MAX_MODULE_DEPTH];
	unsigned int module_depth;
	void *symbols; /* a tsearch() tree */
	size_t output_size;
};

static int fail_at_token(const struct translator *translator, const char *cause)
{
	const struct td_idl_lexer *lexer = &translator->lexer;

	if (lexer->kind == TD_IDL_END)
		return td_fail(EINVAL, "%s: line %u: %s, at the end of the text",
			       translator->origin, lexer->line_number, cause);
	return td_fail(EINVAL, "%s: line %u: %s, at '%.*s'", translator->origin, lexer->line_number,
		       cause, TD_SPAN_ARGS(lexer->token));
}

static int expect_token(struct translator *translator, const char *token)
{
	char cause[16];

	if (td_idl_accept(&translator->lexer, token))
		return 0;
	snprintf(cause, sizeof(cause), "expected '%s'", token);
	return fail_at_token(translator, cause);
}

/* Sets @text to a copy of the current token after @prefix, and advances. */
static int copy_token(struct translator *translator, const char *prefix, const char **text)
{
	struct td_span token = translator->lexer.token;

	if (td_span_size(token) > TD_TYPE_NAME_MAX)
		return fail_at_token(translator, "the token is too long");
	*text = td_schema_format(translator->table->schema, "%s%.*s", prefix,
				 (int)td_span_size(token), token.start);
	td_idl_advance(&translator->lexer);
	return *text ? 0 : td_fail_no_memory();
}

static int parse_name(struct translator *translator, const char **name)
{
	*name = "";
	if (translator->lexer.kind != TD_IDL_NAME)
		return fail_at_token(translator, "expected a name");
	/* A leading underscore only distinguishes an identifier from a keyword. */
	translator->lexer.token.start += *translator->lexer.token.start == '_';
	return copy_token(translator, "", name);
}

static int compare_symbols(const void *left, const void *right)
{
	return strcmp(((const struct symbol *)left)->name, ((const struct symbol *)right)->name);
}

static struct symbol *find_symbol(const struct translator *translator, const char *name)
{
	struct symbol key = { .name = strrchr(name, ':') ? strrchr(name, ':') + 1 : name };
	struct symbol **node = tfind(&key, &translator->symbols, compare_symbols);

	return node ? *node : NULL;
}

static int define_symbol(struct translator *translator, struct symbol value)
{
	struct symbol *symbol = td_schema_alloc(translator->table->schema, sizeof(*symbol));
	struct symbol **node;

	if (!symbol)
		return td_fail_no_memory();
	*symbol = value;
	node = tsearch(symbol, &translator->symbols, compare_symbols);
	if (!node)
		return td_fail_no_memory();
	*node = symbol;
	return 0;
}

static int append_member(struct translator *translator, struct member_list *list,
			 struct member value)
{
	struct member *member = td_schema_alloc(translator->table->schema, sizeof(*member));

	if (!member)
		return td_fail_no_memory();
	*member = value;
	*(list->last ? &list->last->next : &list->first) = member;
	list->last = member;
	list->count++;
	return 0;
}

/* Adjacent string literals are concatenated. */
static int parse_string(struct translator *translator, struct value *value)
{
	struct td_idl_lexer *lexer = &translator->lexer, lookahead = *lexer;
	size_t capacity = 0;
	char *end;

	for (; lookahead.kind == TD_IDL_STRING; td_idl_advance(&lookahead))
		capacity += td_span_size(lookahead.token);
	end = td_schema_alloc(translator->table->schema, capacity);
	if (!end)
		return td_fail_no_memory();
	*value = (struct value){ end, true };
	for (; lexer->kind == TD_IDL_STRING; td_idl_advance(lexer))
		end = td_idl_unescape(lexer->token, end);
	return 0;
}

static int parse_character(struct translator *translator, struct value *value)
{
	struct td_span token = translator->lexer.token;
	char bytes[8];

	if (td_span_size(token) > sizeof(bytes) || td_idl_unescape(token, bytes) != bytes + 1)
		return fail_at_token(translator, "expected a character of one byte");
	value->text = td_schema_format(translator->table->schema, "%u", (unsigned char)*bytes);
	td_idl_advance(&translator->lexer);
	return value->text ? 0 : td_fail_no_memory();
}

static int parse_number(struct translator *translator, bool is_negative, struct value *value)
{
	struct td_span *token = &translator->lexer.token;
	bool has_prefix = td_span_size(*token) > 1 && *token->start == '0';
	bool is_octal = has_prefix;

	for (const char *c = token->start; c < token->end; c++)
		is_octal = is_octal && td_is_digit(*c);
	if (is_octal)
		return copy_token(translator, is_negative ? "-0o" : "0o", &value->text);
	/* The suffix of a fixed-point literal is also a hexadecimal digit. */
	if ((token->end[-1] | 0x20) == 'd' && !(has_prefix && (token->start[1] | 0x20) == 'x'))
		token->end--;
	return copy_token(translator, is_negative ? "-" : "", &value->text);
}

/* Parses a literal or the name of a constant. Like rosidl, it supports no binary operators. */
static int parse_value(struct translator *translator, struct value *value)
{
	struct td_idl_lexer *lexer = &translator->lexer;
	bool is_negative = !td_idl_accept(lexer, "+") && td_idl_accept(lexer, "-");
	const struct symbol *symbol;
	int err;

	*value = (struct value){};
	if (lexer->kind == TD_IDL_NUMBER)
		return parse_number(translator, is_negative, value);
	if (lexer->kind == TD_IDL_STRING && !is_negative)
		return parse_string(translator, value);
	if (lexer->kind == TD_IDL_CHARACTER && !is_negative)
		return parse_character(translator, value);
	if (lexer->kind != TD_IDL_NAME)
		return fail_at_token(translator, "expected a value");
	/* TRUE, FALSE, inf and nan are also valid in .msg text. */
	err = copy_token(translator, is_negative ? "-" : "", &value->text);
	symbol = err ? NULL : find_symbol(translator, value->text);
	if (symbol && symbol->value.text && !is_negative)
		*value = symbol->value;
	return err;
}

/* Parses a bound or an array's length, and the token @terminator after it. */
static int parse_length(struct translator *translator, const char *terminator, unsigned int *length)
{
	struct translator start = *translator;
	unsigned long long number = 0;
	struct value value;
	char *end = NULL;
	int err = parse_value(translator, &value);

	if (err)
		return err;
	if (!value.is_string && td_is_digit(*value.text))
		number = strncmp(value.text, "0o", 2) ? strtoull(value.text, &end, 0) :
							strtoull(value.text + 2, &end, 8);
	if (!number || number > UINT32_MAX || *end)
		return fail_at_token(&start, "expected a length from 1 to 4294967295");
	*length = number;
	return expect_token(translator, terminator);
}

/* Returns the .msg name of a basic type other than a string, or NULL. */
static const char *parse_basic_type(struct td_idl_lexer *lexer)
{
	static const struct {
		const char *words[3];
		const char *name;
	} types[] = {
		{ { "unsigned", "long", "long" }, "uint64" },
		{ { "unsigned", "long" }, "uint32" },
		{ { "unsigned", "short" }, "uint16" },
		{ { "long", "long" }, "int64" },
		{ { "long" }, "int32" },
		{ { "short" }, "int16" },
		{ { "float" }, "float32" },
		{ { "double" }, "float64" },
		{ { "boolean" }, "bool" },
		{ { "octet" }, "byte" },
		{ { "char" }, "char" },
	};

	for (enum topicdev_kind kind = TOPICDEV_KIND_INT8; kind <= TOPICDEV_KIND_UINT64; kind++)
		if (td_idl_accept(lexer, topicdev_kind_name(kind)))
			return topicdev_kind_name(kind);
	for (size_t i = 0; i < sizeof(types) / sizeof(*types); i++) {
		struct td_idl_lexer lookahead = *lexer;
		size_t count = 0;

		while (count < 3 && types[i].words[count] &&
		       td_idl_accept(&lookahead, types[i].words[count]))
			count++;
		if (count == 3 || !types[i].words[count]) {
			*lexer = lookahead;
			return types[i].name;
		}
	}
	return NULL;
}

static int parse_string_type(struct translator *translator, struct type *type)
{
	unsigned int bound = 0;
	int err = parse_name(translator, &type->name);

	if (err || !td_idl_accept(&translator->lexer, "<"))
		return err;
	err = parse_length(translator, ">", &bound);
	if (!err)
		type->name =
			td_schema_format(translator->table->schema, "%s<=%u", type->name, bound);
	return type->name ? err : td_fail_no_memory();
}

/* Converts a scoped @name to "package/category/Type", relative to the current modules. */
static const char *qualify_name(const struct translator *translator, const char *name)
{
	const char *package =
		translator->module_depth > 0 ? translator->modules[0] : translator->default_package;
	const char *category = translator->module_depth > 1 ? translator->modules[1] : "msg";
	struct topicdev_schema *schema = translator->table->schema;
	const char *first, *last;

	name += strspn(name, ":");
	first = strstr(name, "::");
	if (!first)
		return td_schema_format(schema, "%s/%s/%s", package, category, name);
	last = strstr(first + 2, "::");
	if (last)
		return td_schema_format(schema, "%.*s/%.*s/%s", (int)(first - name), name,
					(int)(last - first - 2), first + 2, last + 2);
	if (!strncmp(name, "msg::", 5) || !strncmp(name, "srv::", 5))
		return td_schema_format(schema, "%s/%.3s/%s", package, name, first + 2);
	return td_schema_format(schema, "%.*s/msg/%s", (int)(first - name), name, first + 2);
}

/* Parses any type but a sequence. */
static int parse_item_type(struct translator *translator, struct type *type)
{
	struct td_idl_lexer *lexer = &translator->lexer;
	const struct symbol *symbol;
	const char *name;
	int err;

	*type = (struct type){ parse_basic_type(lexer), "" };
	if (td_span_equals(lexer->token, "double") || td_span_equals(lexer->token, "wchar"))
		return fail_at_token(translator, "long double and wchar are not supported");
	if (type->name)
		return 0;
	if (td_span_equals(lexer->token, "string") || td_span_equals(lexer->token, "wstring"))
		return parse_string_type(translator, type);
	if (td_span_equals(lexer->token, "sequence"))
		return fail_at_token(translator, "nested arrays and sequences are not supported");
	err = parse_name(translator, &name);
	if (err)
		return err;
	symbol = find_symbol(translator, name);
	if (symbol && symbol->type.name)
		*type = symbol->type;
	else
		type->name = qualify_name(translator, name);
	return type->name ? 0 : td_fail_no_memory();
}

/* A @length of 0 means an unbounded sequence. */
static int set_shape(struct translator *translator, struct type *type, const char *relation,
		     unsigned int length)
{
	if (*type->shape)
		return fail_at_token(translator, "nested arrays and sequences are not supported");
	type->shape =
		length ? td_schema_format(translator->table->schema, "[%s%u]", relation, length) :
			 "[]";
	return type->shape ? 0 : td_fail_no_memory();
}

static int parse_type(struct translator *translator, struct type *type)
{
	unsigned int bound = 0;
	int err;

	if (!td_idl_accept(&translator->lexer, "sequence"))
		return parse_item_type(translator, type);
	err = expect_token(translator, "<");
	if (!err)
		err = parse_item_type(translator, type);
	if (!err)
		err = td_idl_accept(&translator->lexer, ",") ?
			      parse_length(translator, ">", &bound) :
			      expect_token(translator, ">");
	return err ?: set_shape(translator, type, "<=", bound);
}

/* Parses "name" or "name[N]", and adds the array's length to @type. */
static int parse_declarator(struct translator *translator, struct type *type, const char **name)
{
	int err = parse_name(translator, name);

	while (!err && td_idl_accept(&translator->lexer, "[")) {
		unsigned int length = 0;

		err = parse_length(translator, "]", &length);
		if (!err)
			err = set_shape(translator, type, "", length);
	}
	return err;
}

/* Applies @default and @optional to @member, and skips all other annotations. */
static int parse_annotations(struct translator *translator, struct member *member)
{
	struct td_idl_lexer *lexer = &translator->lexer;
	int err = 0;

	while (!err && td_idl_accept(lexer, "@")) {
		bool is_default = td_span_equals(lexer->token, "default");

		member->is_optional |= td_span_equals(lexer->token, "optional");
		td_idl_advance(lexer);
		if (!td_idl_accept(lexer, "("))
			continue;
		if (is_default && td_idl_accept(lexer, "value"))
			err = expect_token(translator, "=");
		if (is_default && !err)
			err = parse_value(translator, &member->value);
		while (!is_default && lexer->kind != TD_IDL_END &&
		       !td_span_equals(lexer->token, ")"))
			td_idl_advance(lexer);
		if (!err)
			err = expect_token(translator, ")");
	}
	return err;
}

/* Parses one member declaration, which may declare several fields. */
static int parse_fields(struct translator *translator, struct member_list *members)
{
	struct member member = {};
	struct type type = {};
	int err = parse_annotations(translator, &member);

	member.line_number = translator->lexer.line_number;
	if (!err)
		err = parse_type(translator, &type);
	while (!err) {
		member.type = type;
		err = parse_declarator(translator, &member.type, &member.name);
		if (!err)
			err = append_member(translator, members, member);
		if (!td_idl_accept(&translator->lexer, ","))
			break;
	}
	return err ?: expect_token(translator, ";");
}

/* rosidl writes the default of an array as a string that contains a Python tuple. */
static void write_list(FILE *stream, const char *text)
{
	size_t length = strlen(text);

	/* Anything else is written as a string, which the .msg parser rejects with an error. */
	if (length < 2 || !strchr("([", *text) || !strchr(")]", text[length - 1]) ||
	    strpbrk(text, "\r\n"))
		td_write_quoted_string(stream, text);
	else
		fprintf(stream, "[%.*s]", (int)length - 2, text + 1);
}

/* Writes exactly one line. */
static void write_member(FILE *stream, const struct member *member)
{
	fprintf(stream, "%s%s%s %s", member->is_optional ? "@optional " : "", member->type.name,
		member->type.shape, member->name);
	if (member->value.text) {
		fputc(member->is_constant ? '=' : ' ', stream);
		if (!member->value.is_string)
			fputs(member->value.text, stream);
		else if (*member->type.shape)
			write_list(stream, member->value.text);
		else
			td_write_quoted_string(stream, member->value.text);
	}
	fputs(strcmp(member->type.name, "char") ? "\n" : TD_IDL_CHAR_COMMENT "\n", stream);
}

/* Sets the text and the source lines of @section. */
static int write_section(struct translator *translator, struct td_section *section,
			 const struct member_list *members)
{
	struct topicdev_schema *schema = translator->table->schema;
	unsigned int *lines = td_schema_alloc(schema, (members->count + 1) * sizeof(*lines));
	const char *copy = NULL;
	char *text = NULL;
	size_t size = 0;
	FILE *stream = lines ? open_memstream(&text, &size) : NULL;
	int err;

	if (!stream)
		return td_fail_no_memory();
	section->source_lines = lines;
	/* Many members can refer to one long constant, so the input's size is no limit. */
	for (const struct member *member = members->first;
	     member && translator->output_size + ftell(stream) <= TOPICDEV_SCHEMA_MAX_TEXT;
	     member = member->next) {
		write_member(stream, member);
		*++lines = member->line_number;
	}
	err = td_close_memory_stream(stream);
	translator->output_size += size;
	if (!err && translator->output_size > TOPICDEV_SCHEMA_MAX_TEXT)
		err = td_fail(E2BIG, "%s: a schema can have at most %d bytes of text",
			      translator->origin, TOPICDEV_SCHEMA_MAX_TEXT);
	if (!err)
		copy = td_schema_format(schema, "%s", text);
	free(text);
	if (!copy)
		return err ?: td_fail_no_memory();
	section->text = td_span_from_string(copy);
	return 0;
}

/* Moves the constants of the module NAME_Constants to the struct NAME. */
static struct member_list take_constants(struct translator *translator, const char *struct_name)
{
	char module_name[TD_TYPE_NAME_MAX + sizeof("_Constants")];
	struct member_list constants = {};
	struct symbol *module;

	snprintf(module_name, sizeof(module_name), "%s_Constants", struct_name);
	module = find_symbol(translator, module_name);
	if (module) {
		constants = module->constants;
		module->constants = (struct member_list){};
	}
	return constants;
}

static int add_struct(struct translator *translator, const char *type,
		      const struct member_list *members)
{
	const char *full_name = qualify_name(translator, type);
	struct td_section_table *table = translator->table;
	struct td_type_name name;
	int err;

	if (!full_name)
		return td_fail_no_memory();
	if (translator->module_depth > 2 ||
	    !td_split_type_name(td_span_from_string(full_name), "", &name))
		return fail_at_token(translator, "a struct's name must be package::msg::Type");
	err = td_add_section(table, &name, translator->origin, td_span_from_string(""), 0);
	if (!err)
		err = write_section(translator, table->sections[table->count - 1], members);
	if (!err && !strcmp(name.category, "srv") &&
	    !strcmp(name.type + td_get_service_name_length(name.type), "_Response"))
		err = td_add_derived_service_sections(table, &name, translator->origin);
	return err;
}

static int parse_struct(struct translator *translator)
{
	struct member_list members, constants;
	const char *name;
	int err = parse_name(translator, &name);

	/* Without a body, this is a forward declaration. */
	if (err || !td_idl_accept(&translator->lexer, "{"))
		return err;
	members = constants = take_constants(translator, name);
	while (!err && !td_idl_accept(&translator->lexer, "}"))
		err = parse_fields(translator, &members);
	if (err)
		return err;
	if (members.count == constants.count + 1 &&
	    !strcmp(members.last->name, TD_PLACEHOLDER_FIELD)) {
		members = constants;
		if (members.last)
			members.last->next = NULL;
	}
	return add_struct(translator, name, &members);
}

static int parse_typedef(struct translator *translator)
{
	struct type type = {};
	int err = parse_type(translator, &type);

	while (!err) {
		struct symbol symbol = { .type = type };

		err = parse_declarator(translator, &symbol.type, &symbol.name);
		if (!err)
			err = define_symbol(translator, symbol);
		if (!td_idl_accept(&translator->lexer, ","))
			break;
	}
	return err;
}

static int parse_constant(struct translator *translator, struct member_list *constants)
{
	struct member member = { .is_constant = true,
				 .line_number = translator->lexer.line_number };
	int err = parse_item_type(translator, &member.type);

	if (!err)
		err = parse_name(translator, &member.name);
	if (!err)
		err = expect_token(translator, "=");
	if (!err)
		err = parse_value(translator, &member.value);
	if (!err)
		err = define_symbol(translator,
				    (struct symbol){ .name = member.name, .value = member.value });
	return err ?: append_member(translator, constants, member);
}

static int parse_definition(struct translator *translator, struct member_list *constants);

static int parse_module(struct translator *translator)
{
	struct symbol module = {};
	int err;

	if (translator->module_depth == MAX_MODULE_DEPTH)
		return fail_at_token(translator, "modules are nested too deeply");
	err = parse_name(translator, &module.name);
	if (!err)
		err = expect_token(translator, "{");
	translator->modules[translator->module_depth++] = module.name;
	while (!err && !td_idl_accept(&translator->lexer, "}"))
		err = parse_definition(translator, &module.constants);
	translator->module_depth--;
	return err || !module.constants.count ? err : define_symbol(translator, module);
}

/* @constants collects the constants of the enclosing module. */
static int parse_definition(struct translator *translator, struct member_list *constants)
{
	struct td_idl_lexer *lexer = &translator->lexer;
	int err = parse_annotations(translator, &(struct member){});

	if (err)
		return err;
	if (td_idl_accept(lexer, "module"))
		err = parse_module(translator);
	else if (td_idl_accept(lexer, "struct"))
		err = parse_struct(translator);
	else if (td_idl_accept(lexer, "typedef"))
		err = parse_typedef(translator);
	else if (td_idl_accept(lexer, "const"))
		err = parse_constant(translator, constants);
	else
		err = fail_at_token(translator, "expected module, struct, typedef or const");
	return err ?: expect_token(translator, ";");
}

/* The schema owns the symbols, so tdestroy() must free only the nodes of the tree. */
static void keep_symbol(void *symbol __attribute__((unused)))
{
}

int td_add_idl_sections(struct td_section_table *table, const char *default_package,
			const char *origin, struct td_span text)
{
	struct translator translator = {
		.lexer = { .input = text, .line_number = 1 },
		.table = table,
		.origin = origin,
		.default_package = default_package,
	};
	struct member_list constants = {};
	int err = 0;

	td_idl_advance(&translator.lexer);
	while (!err && translator.lexer.kind != TD_IDL_END)
		err = parse_definition(&translator, &constants);
	tdestroy(translator.symbols, keep_symbol);
	return err;
}
