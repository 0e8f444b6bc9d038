// SPDX-License-Identifier: MIT
/* The per-thread error message. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <topicdev/base.h>

#include "error.h"

static __thread char message_buffer[1024];
static __thread const char *last_message = "no error";

/* Replaces C0 controls, DEL and UTF-8-encoded C1 controls. */
static void replace_control_characters(char *text)
{
	for (unsigned char *c = (unsigned char *)text; *c; c++) {
		if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0)
			c[0] = c[1] = '?';
		else if (*c < ' ' || *c == 0x7f)
			*c = '?';
	}
}

int td_fail(int code, const char *format, ...)
{
	/* An argument may point into message_buffer. */
	char text[sizeof(message_buffer)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	/* Messages contain names that other programs chose, and are printed on terminals. */
	replace_control_characters(text);
	return td_fail_const(code, memcpy(message_buffer, text, sizeof(text)));
}

int td_fail_const(int code, const char *literal)
{
	last_message = literal;
	return -code;
}

int td_check_zero(const void *reserved, size_t size)
{
	const char *bytes = reserved;

	if (bytes[0] || memcmp(bytes, bytes + 1, size - 1))
		return td_fail(EINVAL, "the options are not zeroed, or need a newer libtopicdev");
	return 0;
}

const char *topicdev_last_error(void)
{
	return last_message;
}
