// SPDX-License-Identifier: MIT
/* The fields of a contract: setting them from options, and formatting them. */
#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "address.h"
#include "contract.h"
#include "base/error.h"

enum format {
	FORMAT_DECIMAL,
	FORMAT_OCTAL,
	FORMAT_BOOLEAN,
	FORMAT_DECIMAL64,
	FORMAT_HEX64,
	FORMAT_STRING,
	FORMAT_CLOCK
};

#define OFFSET(name) offsetof(struct topic_contract, name)

static const struct field {
	uint32_t bit;
	enum format format;
	size_t offset;
	const char *name;
} fields[] = {
	{ TOPIC_FIELD_TYPE, FORMAT_STRING, OFFSET(type), "type" },
	{ TOPIC_FIELD_ENCODING, FORMAT_STRING, OFFSET(encoding), "encoding" },
	{ TOPIC_FIELD_FIXED_SIZE, FORMAT_DECIMAL, OFFSET(fixed_size), "size" },
	{ TOPIC_FIELD_ALIGNMENT, FORMAT_DECIMAL, OFFSET(alignment), "alignment" },
	{ TOPIC_FIELD_TYPE_HASH, FORMAT_HEX64, OFFSET(type_hash), "type hash" },
	{ TOPIC_FIELD_LAYOUT_HASH, FORMAT_HEX64, OFFSET(layout_hash), "layout hash" },
	{ TOPIC_FIELD_MAX_SIZE, FORMAT_DECIMAL, OFFSET(max_size), "max_size" },
	{ TOPIC_FIELD_MULTI_PUBLISHER, FORMAT_BOOLEAN, OFFSET(multi_publisher), "multi_publisher" },
	{ TOPIC_FIELD_BLOCKING, FORMAT_BOOLEAN, OFFSET(blocking), "allow_blocking" },
	{ TOPIC_FIELD_HISTORY, FORMAT_DECIMAL, OFFSET(history), "history" },
	{ TOPIC_FIELD_LOANS, FORMAT_DECIMAL, OFFSET(loans), "loans" },
	{ TOPIC_FIELD_CEILING, FORMAT_DECIMAL64, OFFSET(ceiling), "ceiling" },
	{ TOPIC_FIELD_OWNER, FORMAT_DECIMAL, OFFSET(owner), "owner" },
	{ TOPIC_FIELD_GROUP, FORMAT_DECIMAL, OFFSET(group), "group" },
	{ TOPIC_FIELD_MODE, FORMAT_OCTAL, OFFSET(mode), "mode" },
	{ TOPIC_FIELD_CLOCK, FORMAT_CLOCK, OFFSET(clock), "clock" },
	{ TOPIC_FIELD_SERVICE, FORMAT_BOOLEAN, OFFSET(service), "service" },
	{},
};

static bool is_field_set(const struct topic_contract *contract, const struct field *field)
{
	const void *value = (const char *)contract + field->offset;

	if (field->format == FORMAT_STRING)
		return *(const char *)value;
	if (field->format == FORMAT_DECIMAL64 || field->format == FORMAT_HEX64)
		return *(const uint64_t *)value;
	return *(const uint32_t *)value;
}

static void mark_set_fields(struct topic_contract *contract)
{
	for (const struct field *field = fields; field->bit; field++)
		if (is_field_set(contract, field))
			contract->fields |= field->bit;
}

static int set_type(struct topic_contract *contract, const struct topicdev_type *type)
{
	int ret;

	if (!type)
		return 0;
	if (type->alignment & (type->alignment - 1) || type->alignment > TOPIC_MAX_ALIGNMENT)
		return td_fail(EINVAL, "the alignment %u is not a power of two up to %d",
			       type->alignment, TOPIC_MAX_ALIGNMENT);
	contract->type_hash = type->hash;
	contract->fixed_size = type->size;
	contract->alignment = type->alignment;
	ret = td_copy_string(contract->type, sizeof(contract->type), type->name, "type name");
	if (ret)
		return ret;
	return td_copy_string(contract->encoding, sizeof(contract->encoding), type->encoding,
			      "encoding");
}

/* Sets *@id from a name or a decimal ID. @field is TOPIC_FIELD_OWNER or TOPIC_FIELD_GROUP. */
static int set_id(struct topic_contract *contract, uint32_t field, uint32_t *id, const char *name)
{
	struct passwd user_entry, *user = NULL;
	struct group group_entry, *group = NULL;
	unsigned long long number;
	char buffer[16384], *end;

	if (!name)
		return 0;
	contract->fields |= field;
	number = strtoull(name, &end, 10);
	if (*name >= '0' && *name <= '9' && !*end && number < UINT32_MAX) {
		*id = (uint32_t)number;
		return 0;
	}

	if (field == TOPIC_FIELD_OWNER)
		getpwnam_r(name, &user_entry, buffer, sizeof(buffer), &user);
	else
		getgrnam_r(name, &group_entry, buffer, sizeof(buffer), &group);
	if (!user && !group)
		return td_fail(EINVAL, "there is no %s '%s'",
			       field == TOPIC_FIELD_OWNER ? "user" : "group", name);
	*id = user ? user->pw_uid : group->gr_gid;
	return 0;
}

int td_set_publisher_contract(struct topic_contract *contract,
			      const struct topicdev_publisher_options *options)
{
	int ret = set_type(contract, options->type);

	if (options->mode & ~0777U && options->mode != TOPICDEV_MODE_NONE)
		return td_fail(EINVAL, "the mode 0%o has bits beyond 0777", options->mode);
	if (options->clock && !topicdev_clock_name(options->clock))
		return td_fail(EINVAL, "unknown clock %d", options->clock);
	if (contract->fixed_size && options->max_size && options->max_size != contract->fixed_size)
		return td_fail(EINVAL, "max_size is %zu, but the type's size is fixed at %u",
			       options->max_size, contract->fixed_size);
	contract->max_size = MIN(options->max_size, UINT32_MAX);
	contract->multi_publisher = options->multi_publisher;
	contract->blocking = options->allow_blocking;
	contract->history = options->history;
	contract->loans = options->loans;
	contract->ceiling = options->ceiling;
	contract->layout_hash = options->layout_hash;
	contract->clock = options->clock;
	contract->mode = options->mode & 0777;
	if (options->mode == TOPICDEV_MODE_NONE)
		contract->fields |= TOPIC_FIELD_MODE;
	mark_set_fields(contract);
	return ret ?: set_id(contract, TOPIC_FIELD_GROUP, &contract->group, options->group);
}

int td_set_subscriber_contract(struct topic_contract *contract,
			       const struct topicdev_subscriber_options *options)
{
	const struct topicdev_type name_only = { .name = options->type ? options->type->name :
									 NULL };
	int ret = set_type(contract, options->convert ? &name_only : options->type);

	contract->layout_hash = options->convert ? 0 : options->layout_hash;
	contract->blocking = options->policy == TOPICDEV_BLOCK;
	mark_set_fields(contract);
	return ret ?: set_id(contract, TOPIC_FIELD_OWNER, &contract->owner, options->owner);
}

static const struct field *find_field(uint32_t bit)
{
	const struct field *field = fields;

	while (field->bit && field->bit != bit)
		field++;
	return field;
}

const char *td_get_field_name(uint32_t bit)
{
	return find_field(bit)->name;
}

struct td_field_text td_format_field(const struct topic_contract *contract, uint32_t bit)
{
	const struct field *field = find_field(bit);
	const void *value = (const char *)contract + field->offset;
	bool is_set = is_field_set(contract, field);
	struct td_field_text text;

	if (field->format == FORMAT_BOOLEAN)
		snprintf(text.chars, sizeof(text), "%s", is_set ? "on" : "off");
	else if (!is_set && field->bit < TOPIC_FIELD_HISTORY)
		snprintf(text.chars, sizeof(text), "unset");
	else if (field->format == FORMAT_STRING)
		snprintf(text.chars, sizeof(text), "'%s'", (const char *)value);
	else if (field->format == FORMAT_CLOCK)
		snprintf(text.chars, sizeof(text), "%s",
			 topicdev_clock_name(*(const uint32_t *)value) ?: "unknown");
	else if (field->format == FORMAT_HEX64)
		snprintf(text.chars, sizeof(text), "0x%016" PRIx64, *(const uint64_t *)value);
	else if (field->format == FORMAT_DECIMAL64)
		snprintf(text.chars, sizeof(text), "%" PRIu64, *(const uint64_t *)value);
	else
		snprintf(text.chars, sizeof(text), field->format == FORMAT_OCTAL ? "%04o" : "%u",
			 *(const uint32_t *)value);
	return text;
}

void td_set_alternate_hash(struct topic_contract *contract, const struct td_msg_type *type)
{
	contract->alternate_hash = td_get_alternate_hash(type, contract->type_hash);
	if (contract->alternate_hash)
		contract->fields |= TOPIC_FIELD_ALTERNATE_HASH;
}

int td_join_schema(const struct topicdev_type *type, char **joined)
{
	const char *name;
	size_t name_size;

	if (!type || (!type->schema_size && !type->schema_name))
		return 0;
	name = type->schema_name ?: "";
	name_size = strlen(name) + 1;
	if (type->schema_size > TOPIC_MAX_SCHEMA ||
	    name_size > TOPIC_MAX_SCHEMA - type->schema_size)
		return td_fail(ERANGE,
			       "a schema of %zu bytes, with its name, is over the limit of %d",
			       type->schema_size, TOPIC_MAX_SCHEMA);
	*joined = malloc(name_size + type->schema_size);
	if (!*joined)
		return td_fail_no_memory();
	memcpy(*joined, name, name_size);
	if (type->schema_size)
		memcpy(*joined + name_size, type->schema, type->schema_size);
	return (int)(name_size + type->schema_size);
}
