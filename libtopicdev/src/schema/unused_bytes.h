/* SPDX-License-Identifier: MIT */
/*
 * The unused bytes of a plain struct are its padding, the bytes after each string's NUL, and the
 * items of each sequence beyond its count. They often contain unrelated data from the stack.
 */
#ifndef TOPICDEV_SRC_SCHEMA_UNUSED_BYTES_H
#define TOPICDEV_SRC_SCHEMA_UNUSED_BYTES_H

#include <topicdev/schema.h>

/* Whether any value of the plain struct of @definition has unused bytes. */
bool td_has_unused_bytes(const struct topicdev_definition *definition);

/* Both accept a malformed @value, in which a string has no NUL or a count exceeds its bound. */
bool td_has_nonzero_unused_bytes(const struct topicdev_definition *definition, const void *value);
void td_clear_unused_bytes(const struct topicdev_definition *definition, void *value);

#endif
