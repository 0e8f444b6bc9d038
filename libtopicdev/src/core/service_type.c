// SPDX-License-Identifier: MIT
/*
 * The schema of a service describes the request type and then the reply type. Each description has
 * five parts, each followed by a NUL: the name, the encoding, the schema name, the text
 * "HASH SIZE ALIGNMENT SCHEMA_SIZE" in hexadecimal, and the SCHEMA_SIZE bytes of the schema.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <topicdev/discovery.h>
#include <topicdev/service.h>

#include "base/error.h"
#include "schema/compare.h"
#include "schema/hash.h"
#include "schema/msg_type.h"
#include "schema/text.h"
#include "service_type.h"

/* Inline payloads have no more alignment than this. */
#define MAX_ALIGNMENT TOPIC_RECORD_ALIGN

static int check_type(const struct topicdev_type *type, const char *description)
{
	if (type->alignment > MAX_ALIGNMENT || type->alignment & (type->alignment - 1))
		return td_fail(EINVAL,
			       "the alignment %u of the %s type is not a power of two up to %d",
			       type->alignment, description, MAX_ALIGNMENT);
	if (type->schema_size > TOPIC_MAX_SCHEMA)
		return td_fail(ERANGE, "the %s type's schema of %zu bytes is over the limit of %d",
			       description, type->schema_size, TOPIC_MAX_SCHEMA);
	return 0;
}

/* The two halves of a .srv file give the name of that file's service. */
static void join_names(char name[static TOPIC_NAME_SIZE], const char *request, const char *reply)
{
	const char *suffix = strrchr(request, '_');
	size_t length = suffix ? (size_t)(suffix - request) : 0;

	if (length && !strcmp(suffix, "_Request") && !strncmp(request, reply, length) &&
	    !strcmp(reply + length, "_Response"))
		snprintf(name, TOPIC_NAME_SIZE, "%.*s", (int)length, request);
	else
		snprintf(name, TOPIC_NAME_SIZE, "%.125s -> %.125s", *request ? request : "bytes",
			 *reply ? reply : "bytes");
}

/* The type hash stands for the schema, because a protobuf schema may change compatibly. */
static uint64_t compute_identity(const struct topicdev_type *type)
{
	uint64_t parts[] = { td_compute_type_hash(type->encoding, type->name, strlen(type->name)),
			     type->hash, type->size };

	return td_compute_type_hash("", parts, sizeof(parts));
}

static void write_type(FILE *stream, const struct topicdev_type *type)
{
	fprintf(stream, "%s%c%s%c%s%c%" PRIx64 " %x %x %zx%c", type->name, 0, type->encoding, 0,
		type->schema_name, 0, type->hash, type->size, type->alignment, type->schema_size,
		0);
	if (type->schema_size)
		fwrite(type->schema, 1, type->schema_size, stream);
	fputc(0, stream);
}

static int join_types(struct td_joined_type *joined, const struct topicdev_type *request,
		      const struct topicdev_type *reply)
{
	uint64_t identities[] = { compute_identity(request), compute_identity(reply) };
	FILE *stream = open_memstream(&joined->schema, &joined->type.schema_size);
	int ret;

	if (!stream)
		return td_fail_no_memory();
	write_type(stream, request);
	write_type(stream, reply);
	ret = td_close_memory_stream(stream);
	join_names(joined->name, request->name, reply->name);
	joined->type.name = joined->name;
	joined->type.encoding = TOPICDEV_ENCODING_SERVICE;
	joined->type.hash =
		td_compute_type_hash(TOPICDEV_ENCODING_SERVICE, identities, sizeof(identities));
	joined->type.schema = joined->schema;
	return ret;
}

static bool is_untyped(const struct topicdev_type *type)
{
	return !*type->name && !*type->encoding && !type->hash && !type->size;
}

int td_join_service_type(struct td_service_type *parsed, struct td_joined_type *joined,
			 const struct topicdev_type *request_type,
			 const struct topicdev_type *reply_type)
{
	struct topicdev_type request, reply;
	int ret = td_parse_payload_type(&parsed->request, request_type, &request);

	ret = ret ?: td_parse_payload_type(&parsed->reply, reply_type, &reply);
	ret = ret ?: check_type(&request, "request") ?: check_type(&reply, "reply");
	if (ret || (is_untyped(&request) && is_untyped(&reply)))
		return ret;
	return join_types(joined, &request, &reply);
}

void td_free_service_type(struct td_service_type *type)
{
	topicdev_schema_free(type->request.schema);
	topicdev_schema_free(type->reply.schema);
}

/* Returns the string at *@next and advances past it, or returns NULL if it has no NUL. */
static const char *read_string(const char **next, const char *end)
{
	const char *string = *next, *terminator = memchr(string, 0, end - string);

	if (!terminator)
		return NULL;
	*next = terminator + 1;
	return string;
}

static bool read_type(const char **next, const char *end, struct topicdev_type *type)
{
	const char *numbers;

	type->name = read_string(next, end);
	type->encoding = read_string(next, end);
	type->schema_name = read_string(next, end);
	numbers = read_string(next, end);
	if (!numbers ||
	    /* NOLINTNEXTLINE(*-unchecked-string-*,cert-err34-c): the widths exclude overflow. */
	    sscanf(numbers, "%16" SCNx64 " %8x %8x %8zx", &type->hash, &type->size,
		   &type->alignment, &type->schema_size) != 4 ||
	    type->schema_size >= (size_t)(end - *next) || (*next)[type->schema_size])
		return false;
	type->schema = type->schema_size ? *next : NULL;
	*next += type->schema_size + 1;
	return true;
}

int topicdev_split_service_type(const struct topicdev_type *service_type,
				struct topicdev_type *request_type,
				struct topicdev_type *reply_type)
{
	const char *next = service_type->schema_size ? service_type->schema : "";
	const char *end = next + service_type->schema_size,
		   *encoding = service_type->encoding ?: "";

	*request_type = (struct topicdev_type){ .name = "", .encoding = "", .schema_name = "" };
	*reply_type = *request_type;
	if (!*encoding)
		return 0;
	if (strcmp(encoding, TOPICDEV_ENCODING_SERVICE) != 0)
		return td_fail(EINVAL, "the encoding '%s' is not that of a service", encoding);
	if (!read_type(&next, end, request_type) || !read_type(&next, end, reply_type))
		return td_fail(EINVAL, "the schema of the service type '%s' is missing or invalid",
			       service_type->name ?: "");
	return 0;
}

static bool find_difference(const struct topicdev_type *actual,
			    const struct td_payload_type *required, char *text, size_t capacity)
{
	struct td_msg_type parsed = {};
	bool is_found =
		required->schema && !td_parse_msg_type(&parsed, actual) &&
		td_describe_difference(topicdev_schema_root(parsed.schema),
				       topicdev_schema_root(required->schema), text, capacity);

	topicdev_schema_free(parsed.schema);
	return is_found;
}

int td_explain_service_refusal(int result, const struct td_service_type *type, const char *domain,
			       const char *service)
{
	char message[640], difference[384];
	struct topicdev_type request, reply;
	struct topicdev_topic *topic;
	const char *part = NULL;

	if (result != -EPROTOTYPE)
		return result;
	/* The calls below may replace the error message. */
	snprintf(message, sizeof(message), "%s", topicdev_last_error());
	if (!topicdev_describe(domain, service, &topic) &&
	    !topicdev_split_service_type(&topic->type, &request, &reply)) {
		if (find_difference(&request, &type->request, difference, sizeof(difference)))
			part = "request";
		else if (find_difference(&reply, &type->reply, difference, sizeof(difference)))
			part = "reply";
	}
	free(topic);
	if (!part)
		return td_fail(EPROTOTYPE, "%s", message);
	return td_fail(EPROTOTYPE, "%s: in the %s, %s", message, part, difference);
}
