// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <topicdev/base.h>

#include "error.h"

static __thread char cause[512];
static __thread char field_path[256];

int codec_fail(int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	*field_path = '\0';
	return -code;
}

int codec_check_library_result(int result)
{
	return result < 0 ? codec_fail(-result, "%s", topicdev_last_error()) : 0;
}

/* Drops @component if the path would overflow, because the innermost components matter most. */
static void prepend_path_component(const char *component)
{
	char new_path[sizeof(field_path)];
	size_t length = snprintf(new_path, sizeof(new_path), "%s%s%s", component,
				 *field_path && *field_path != '[' ? "." : "", field_path);

	if (length < sizeof(new_path))
		memcpy(field_path, new_path, sizeof(field_path));
}

int codec_add_field_context(int err, const char *name)
{
	prepend_path_component(name);
	return err;
}

int codec_add_index_context(int err, size_t index)
{
	char component[24];

	snprintf(component, sizeof(component), "[%zu]", index);
	prepend_path_component(component);
	return err;
}

const char *codec_error(void)
{
	static __thread char message[sizeof(cause) + sizeof(field_path) + sizeof("field '': ")];

	if (!*field_path)
		return cause;
	snprintf(message, sizeof(message), "field '%s': %s", field_path, cause);
	return message;
}
