// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <topicdev/base.h>

#include "report.h"
#include "stop.h"
#include "util/text.h"

#define ERASE_LINE "\r\033[K"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

static const char *command_name;
static _Atomic bool progress_shown;

static __attribute__((format(printf, 1, 0))) char *format_escaped(const char *format, va_list args)
{
	char *raw = text_vformat(format, args);
	char *escaped = text_escape(raw, strlen(raw), TEXT_ONE_LINE);

	free(raw);
	return escaped;
}

static void clear_progress(void)
{
	if (progress_shown)
		fputs(ERASE_LINE, stderr);
	progress_shown = false;
}

static PRINTF_LIKE(1) void print_line(const char *format, ...)
{
	va_list args;
	char *line;

	va_start(args, format);
	line = format_escaped(format, args);
	va_end(args);
	clear_progress();
	fprintf(stderr, "topicctl: %s\n", line);
	free(line);
}

static __attribute__((format(printf, 2, 0))) void print_message(const char *cause,
								const char *format, va_list args)
{
	char *action = text_vformat(format, args);

	print_line("%s%s%s", action, cause ? ": " : "", cause ?: "");
	free(action);
}

void report_notice(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(NULL, format, args);
	va_end(args);
}

int report_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(NULL, format, args);
	va_end(args);
	return EXIT_FAILURE;
}

int report_errno(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(strerror(errno), format, args);
	va_end(args);
	return EXIT_FAILURE;
}

int report_library_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(topicdev_last_error(), format, args);
	va_end(args);
	return EXIT_FAILURE;
}

void report_set_command(const char *name)
{
	command_name = name;
}

int report_usage_error(const char *format, ...)
{
	va_list args;
	char *cause;

	va_start(args, format);
	cause = text_vformat(format, args);
	va_end(args);
	if (command_name)
		print_line("%s: %s (see 'topicctl %s --help')", command_name, cause, command_name);
	else
		print_line("%s (see 'topicctl --help')", cause);
	free(cause);
	return EXIT_USAGE;
}

void report_progress(const char *format, ...)
{
	va_list args;
	char *line;

	if (!isatty(STDERR_FILENO))
		return;
	va_start(args, format);
	line = format_escaped(format, args);
	va_end(args);
	fprintf(stderr, ERASE_LINE WRAP_OFF "%s" WRAP_ON, line);
	progress_shown = true;
	free(line);
}

bool flush_output(void)
{
	static bool failed;

	if (failed)
		return false;
	if (!fflush(stdout) && !ferror(stdout))
		return true;
	/* A stop signal that interrupts a write to a full pipe is not a write error. */
	if (errno == EINTR && stop_requested()) {
		clearerr(stdout);
		return true;
	}
	failed = true;
	report_errno("write to standard output");
	return false;
}

void exit_out_of_memory(void)
{
	fputs("topicctl: out of memory\n", stderr);
	exit(EXIT_FAILURE);
}
