/* SPDX-License-Identifier: MIT */
#ifndef TOOLS_CODEC_JSON_DECODE_H
#define TOOLS_CODEC_JSON_DECODE_H

#include <json.h>

#include "output.h"

/* Validates the JSON @text and appends it to @output in compact form, within its limits. */
int codec_decode_json(const struct codec_output *output, const char *text, size_t size);
void codec_append_json_value(const struct codec_output *output, struct json_object *value);

#endif
