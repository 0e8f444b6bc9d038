/* SPDX-License-Identifier: MIT */
#ifndef TOPICCTL_CSV_H
#define TOPICCTL_CSV_H

#include "util/buffer.h"

/*
 * Appends the scalars of @json, which is compact JSON from json_append.h, as one line of CSV.
 * Control characters remain escaped as in JSON.
 */
void csv_append_row(struct buffer *csv, const char *json, size_t size);

#endif
