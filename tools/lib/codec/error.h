/* SPDX-License-Identifier: MIT */
/* The codec's error messages. Only codec_error() is for use outside this library. */
#ifndef TOOLS_CODEC_ERROR_H
#define TOOLS_CODEC_ERROR_H

#include <errno.h>
#include <stddef.h>

/* The message of this thread's last failure, with the field's path. Escape it before printing. */
const char *codec_error(void);

/* Records a new message with an empty field path, and returns -@code. */
int codec_fail(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Returns 0 if @result, from a libtopicdev call, is a success. Otherwise records its error. */
int codec_check_library_result(int result);

/* Each prepends a component to the field path while an error propagates, and returns @err. */
int codec_add_field_context(int err, const char *name);
int codec_add_index_context(int err, size_t index);

#endif
