/* SPDX-License-Identifier: MIT */
/* The interface of the protobuf plug-in. */
#ifndef TOOLS_CODEC_PROTOBUF_H
#define TOOLS_CODEC_PROTOBUF_H

#include "output.h"

struct json_object;
struct protobuf_type;

/* The counterparts of the functions in codec.h. */
struct protobuf_ops {
	int (*open)(const char *name, const void *schema, size_t size, struct protobuf_type **type);
	void (*close)(struct protobuf_type *type);
	int (*decode)(const struct codec_output *output, struct protobuf_type *type,
		      const void *payload, size_t size);
	/* @json was parsed from @text. */
	int (*encode)(struct protobuf_type *type, struct json_object *json, const char *text,
		      size_t length, void **payload, size_t *size);
};

/*
 * Returns NULL, with an error message, if the plug-in cannot be loaded. A program links one of two
 * definitions: protobuf_load.c loads the plug-in, and protobuf.cc is part of the plug-in.
 */
const struct protobuf_ops *protobuf_get_ops(void);

#endif
