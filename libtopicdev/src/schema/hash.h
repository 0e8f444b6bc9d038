/* SPDX-License-Identifier: MIT */
/* The field digest and the type hash, which docs/types.md defines. */
#ifndef TOPICDEV_SRC_SCHEMA_HASH_H
#define TOPICDEV_SRC_SCHEMA_HASH_H

#include <topicdev/schema.h>

/* Sets @definition->hash. The digests of its nested types must be set already. */
int td_compute_field_digest(struct topicdev_definition *definition);

/* Never returns 0, which means that the hash is unset. */
uint64_t td_compute_type_hash(const char *encoding, const void *identity, size_t size);

#endif
