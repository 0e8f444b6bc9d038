/* SPDX-License-Identifier: MIT */
#ifndef TOOLS_CODEC_JSON_PARSE_H
#define TOOLS_CODEC_JSON_PARSE_H

#include <json.h>

/* An object and an array for each level of the deepest protobuf message. */
#define JSON_MAX_DEPTH 256

/* Estimates of the bytes that json-c allocates. */
#define JSON_VALUE_MEMORY 128
#define JSON_CONTAINER_MEMORY 800

/* The caller releases @json with json_object_put(), also after a failure. JSON null is NULL. */
int codec_parse_json(const char *text, size_t size, struct json_object **json);

#endif
