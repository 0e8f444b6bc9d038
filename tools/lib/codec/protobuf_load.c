// SPDX-License-Identifier: MIT
/* Loads the protobuf plug-in on first use. */
#include <dlfcn.h>

#include "error.h"
#include "protobuf.h"

#define PLUGIN_PATH "$ORIGIN/../libexec/topicdev/topicctl-protobuf.so"

const struct protobuf_ops *protobuf_get_ops(void)
{
	void *plugin = dlopen(PLUGIN_PATH, RTLD_NOW);
	typeof(protobuf_get_ops) *get_ops = plugin ? dlsym(plugin, "protobuf_get_ops") : NULL;

	if (get_ops)
		return get_ops();
	codec_fail(ENOTSUP, "cannot load the protobuf plug-in: %s", dlerror());
	return NULL;
}
