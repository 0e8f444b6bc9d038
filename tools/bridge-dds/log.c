// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <search.h>
#include <string.h>

#include "cli/clock.h"
#include "log.h"
#include "util/text.h"
#include "util/units.h"

#define SUPPRESSION_INTERVAL_NS (60 * NS_PER_SECOND)

static int compare_lines(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Takes ownership of @line. */
static void print_unless_repeated(char *line)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static int64_t expiry_ns;
	static void *printed_lines;

	pthread_mutex_lock(&lock);
	if (get_monotonic_ns() >= expiry_ns) {
		tdestroy(printed_lines, free);
		printed_lines = NULL;
		expiry_ns = get_monotonic_ns() + SUPPRESSION_INTERVAL_NS;
	}
	if (*(char **)check_alloc(tsearch(line, &printed_lines, compare_lines)) == line)
		report_notice("%s", line);
	else
		free(line);
	pthread_mutex_unlock(&lock);
}

void log_warning(const char *subject, const char *format, ...)
{
	va_list args;
	char *message;

	va_start(args, format);
	message = text_vformat(format, args);
	va_end(args);
	print_unless_repeated(text_format("%s: %s", subject, message));
	free(message);
}
