/* SPDX-License-Identifier: MIT */
#ifndef TOOLS_CODEC_CDR_ENCODE_H
#define TOOLS_CODEC_CDR_ENCODE_H

#include <json.h>
#include <topicdev/schema.h>

#include "util/buffer.h"

struct cdr_input {
	struct json_object *json; /* an object, which the encoder may modify */
	bool is_yaml; /* from codec_parse_yaml() */
	bool has_current_time; /* set by the encoder if it has expanded "now" or "auto" */
};

/* Replaces the contents of @cdr with the CDR encoding of @input. */
int codec_encode_cdr(const struct topicdev_schema *schema, struct cdr_input *input,
		     struct buffer *cdr);

#endif
