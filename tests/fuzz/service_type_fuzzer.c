// SPDX-License-Identifier: MIT
/* The input is the schema of a service, which any user who may create a service chooses. */
#include <topicdev/service.h>

#include "fuzzer.h"

static void check_range(const struct topicdev_type *whole, const char *start, size_t size)
{
	assert(start >= (const char *)whole->schema);
	assert(start + size < (const char *)whole->schema + whole->schema_size);
	assert(!start[size]);
}

static void check_part(const struct topicdev_type *whole, const struct topicdev_type *part)
{
	check_range(whole, part->name, strlen(part->name));
	check_range(whole, part->encoding, strlen(part->encoding));
	check_range(whole, part->schema_name, strlen(part->schema_name));
	assert(!part->schema == !part->schema_size);
	if (part->schema)
		check_range(whole, part->schema, part->schema_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct topicdev_type whole = { .encoding = TOPICDEV_ENCODING_SERVICE,
				       .schema = data,
				       .schema_size = size };
	struct topicdev_type request, reply;

	if (!topicdev_split_service_type(&whole, &request, &reply)) {
		check_part(&whole, &request);
		check_part(&whole, &reply);
	}
	return 0;
}
