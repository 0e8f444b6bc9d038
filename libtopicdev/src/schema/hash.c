// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "hash.h"
#include "text.h"

#define FNV_OFFSET_BASIS 0xcbf29ce484222325ULL
#define FNV_PRIME 0x100000001b3ULL

static uint64_t update_fnv1a(uint64_t hash, const void *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const unsigned char *)data)[i]) * FNV_PRIME;
	return hash;
}

int td_compute_field_digest(struct topicdev_definition *definition)
{
	char *text = NULL;
	int err = td_format_digest_text(definition, &text);

	if (!err)
		definition->hash = update_fnv1a(FNV_OFFSET_BASIS, text, strlen(text));
	free(text);
	return err;
}

uint64_t td_compute_type_hash(const char *encoding, const void *identity, size_t size)
{
	uint64_t hash = update_fnv1a(FNV_OFFSET_BASIS, encoding, strlen(encoding));

	hash = update_fnv1a(hash, "\n", 1);
	return update_fnv1a(hash, identity, size) ?: 1;
}
