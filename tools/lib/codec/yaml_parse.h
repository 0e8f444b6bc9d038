/* SPDX-License-Identifier: MIT */
#ifndef TOOLS_CODEC_YAML_PARSE_H
#define TOOLS_CODEC_YAML_PARSE_H

#include <json.h>

/*
 * Parses one YAML document whose root is a mapping. The user data of each unquoted scalar is its
 * source text. The caller releases @json with json_object_put(), also after a failure.
 */
int codec_parse_yaml(const char *text, size_t size, struct json_object **json);

#endif
