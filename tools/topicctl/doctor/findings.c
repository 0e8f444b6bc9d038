// SPDX-License-Identifier: MIT
#include "cli/command.h"
#include "cli/output.h"
#include "findings.h"
#include "util/json_append.h"
#include "util/text.h"

#define VERDICT_WIDTH 9

static const char *const verdict_names[] = { "ok", "note", "problem" };

/* The object of the last finding is left open, so that add_fix() can append to it. */
static struct buffer json;
static size_t finding_count;
static bool has_problem;

void begin_findings(void)
{
	buffer_add_string(&json, "[");
}

/* Frees @text. */
static void write_text(const char *json_key, char *text)
{
	json_append_text(&json, json_key, text);
	if (!common_options.json) {
		text_print(text, 0);
		putchar('\n');
	}
	free(text);
}

void add_finding(enum verdict verdict, const char *check, const char *format, ...)
{
	va_list args;

	has_problem |= verdict == VERDICT_PROBLEM;
	buffer_add_string(&json, finding_count++ ? "},{" : "{");
	json_append_text(&json, "verdict", verdict_names[verdict]);
	json_append_text(&json, "check", check);
	if (!common_options.json)
		text_print(verdict_names[verdict], VERDICT_WIDTH);
	va_start(args, format);
	write_text("message", text_vformat(format, args));
	va_end(args);
}

void add_json_count(const char *name, uint64_t count)
{
	json_append_count(&json, name, count);
}

void add_fix(const char *format, ...)
{
	va_list args;

	if (!common_options.json)
		printf("%*sfix: ", VERDICT_WIDTH, "");
	va_start(args, format);
	write_text("fix", text_vformat(format, args));
	va_end(args);
}

int end_findings(void)
{
	buffer_add_string(&json, finding_count ? "}]" : "]");
	if (common_options.json)
		json_print_line(&json);
	buffer_free(&json);
	return has_problem ? EXIT_FAILURE : EXIT_SUCCESS;
}
