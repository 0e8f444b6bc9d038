// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#include "help.h"
#include "manual.h"

/* Prints @text as one line, escaping the characters that roff would interpret. */
static void print_roff(const char *text)
{
	fputs("\\&", stdout);
	for (; *text; text++) {
		if (*text == '\n')
			fputs("\n.PP\n\\&", stdout);
		else if (*text == '\\')
			fputs("\\e", stdout);
		else if (*text == '-')
			fputs("\\-", stdout);
		else if (*text == '\'')
			fputs("\\(aq", stdout);
		else
			putchar(*text);
	}
	putchar('\n');
}

static void print_option_list(const struct command_option *table)
{
	for_each_option(option, table) {
		char *synopsis = option_format_synopsis(option);
		char *description = option_format_description(option);

		fputs(".TP\n.B ", stdout);
		print_roff(synopsis);
		print_roff(description);
		free(synopsis);
		free(description);
	}
}

static void print_command_section(const struct command *command)
{
	printf(".SS \"topicctl %s%s%s\"\n", command->name, command->operands ? " " : "",
	       command->operands ?: "");
	print_roff(command->description ?: command->summary);
	print_option_list(command->options);
	for (const struct command_example *e = command->examples; e && e->line; e++) {
		puts(".PP");
		print_roff(e->purpose);
		puts(".RS\n.EX");
		print_roff(e->line);
		puts(".EE\n.RE");
	}
}

void print_man_page(const struct command *const *commands)
{
	puts(".TH TOPICCTL 1 \"\" \"topicdev " TOPICCTL_VERSION "\" \"User Commands\"");
	puts(".nh\n.ad l\n.SH NAME\ntopicctl \\- inspect, diagnose, record and replay topics");
	puts(".SH SYNOPSIS\n.B topicctl\n.I COMMAND\n.RI [ OPTION ]...\n.RI [ ARGUMENT ]...");
	puts(".SH DESCRIPTION");
	print_roff(help_introduction);
	puts(".PP");
	print_roff(help_units);
	puts(".SH OPTIONS\nA command accepts these options if they apply to it.");
	print_option_list(common_option_table);
	puts(".SH COMMANDS");
	for_each_command(c, commands)
		print_command_section(*c);
	puts(".SH ENVIRONMENT\n.TP\n.B TOPIC_DOMAIN\nThe domain, unless \\-\\-domain is given.");
	puts(".TP\n.B AMENT_PREFIX_PATH\nROS 2 installation prefixes to search for .msg files.");
	puts(".SH FILES\n.TP\n.I /dev/topic\nThe device of the topicdev kernel module.");
}
