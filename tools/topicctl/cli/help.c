// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "help.h"

#define LINE_WIDTH 79
#define COMMAND_COLUMN 17
#define OPTION_COLUMN 28

const char help_introduction[] =
	"Inspect, diagnose, record and replay the topics of a running system. Data is written to standard output and diagnostics to standard error. The exit status is 0 on success, 1 on failure and 2 on a usage error.";

const char help_units[] =
	"Sizes are in bytes, or have a unit: kB, MB, GB, TB (powers of 1000) or K, M, G, T, KiB, MiB, GiB, TiB (powers of 1024). Durations are in seconds, or have units: ns, us, ms, s, m, h or d, as in 1h30m.";

/* Prints @text wrapped between @indent and LINE_WIDTH. @column is the cursor's position. */
static void print_wrapped(const char *text, int column, int indent)
{
	bool line_has_words = false;

	if (column && column + 2 > indent) {
		putchar('\n');
		column = 0;
	}
	while (*text) {
		int length = (int)strcspn(text, " \n");

		if (line_has_words && column + 1 + length > LINE_WIDTH) {
			putchar('\n');
			column = 0;
		}
		column += printf("%*s%.*s", column < indent ? indent - column : column > 0, "",
				 length, text);
		line_has_words = true;
		text += length;
		if (*text == '\n') {
			fputs("\n\n", stdout);
			column = 0;
			line_has_words = false;
		}
		text += strspn(text, " \n");
	}
	putchar('\n');
}

static void print_option(const struct command_option *option)
{
	char *synopsis = option_format_synopsis(option);
	char *description = option_format_description(option);
	int column = printf("  %s%s", option->letter ? "" : "    ", synopsis);

	print_wrapped(description, column, OPTION_COLUMN);
	free(synopsis);
	free(description);
}

static void print_options(const struct command_option *table, const struct option_rule *rules)
{
	for_each_option(option, table)
		if (option_is_supported(rules, option->name))
			print_option(option);
}

void print_help_overview(const struct command *const *commands, const char *group)
{
	puts("Usage: topicctl COMMAND [OPTION]... [ARGUMENT]...\n");
	print_wrapped(help_introduction, 0, 0);
	puts("\nCommands:");
	for_each_command(c, commands)
		if (!group || command_get_name_in_group(*c, group))
			print_wrapped((*c)->summary, printf("  %s", (*c)->name), COMMAND_COLUMN);
	puts("\nCommon options:");
	print_options(common_option_table, NULL);
	putchar('\n');
	print_wrapped(help_units, 0, 0);
	puts("\n'topicctl COMMAND --help' describes a command, with examples.");
}

void print_command_help(const struct command *command)
{
	printf("Usage: topicctl %s [OPTION]...%s%s\n\n", command->name,
	       command->operands ? " " : "", command->operands ?: "");
	print_wrapped(command->description ?: command->summary, 0, 0);
	puts("\nOptions:");
	print_options(command->options, NULL);
	print_options(common_option_table, command->rules);
	puts("\nExamples:");
	for (const struct command_example *e = command->examples; e && e->line; e++)
		printf("  # %s\n  %s\n", e->purpose, e->line);
}
