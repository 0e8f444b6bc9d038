/* SPDX-License-Identifier: MIT */
#ifndef TOPICDEV_SRC_SCHEMA_SHA256_H
#define TOPICDEV_SRC_SCHEMA_SHA256_H

#include <stddef.h>
#include <stdint.h>

#define TD_SHA256_WORD_COUNT 8

/* The digest is the concatenation of the big-endian @words. */
void td_compute_sha256(const void *data, size_t size, uint32_t words[TD_SHA256_WORD_COUNT]);

#endif
