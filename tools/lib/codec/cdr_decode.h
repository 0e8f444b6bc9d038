/* SPDX-License-Identifier: MIT */
#ifndef TOOLS_CODEC_CDR_DECODE_H
#define TOOLS_CODEC_CDR_DECODE_H

#include <topicdev/schema.h>

#include "output.h"

/* Appends the CDR message @cdr to @output as a JSON object. */
int codec_decode_cdr(const struct codec_output *output, const struct topicdev_schema *schema,
		     const void *cdr, size_t size);

#endif
