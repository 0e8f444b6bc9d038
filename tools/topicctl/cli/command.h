/* SPDX-License-Identifier: MIT */
/*
 * A struct command is the only description of a command. Option parsing, --help, the man page and
 * shell completion are all derived from it. To add a command, define NAME_command and list NAME in
 * tools/topicctl/commands.def.
 */
#ifndef TOPICCTL_COMMAND_H
#define TOPICCTL_COMMAND_H

#include "options.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

struct command_example {
	const char *purpose;
	const char *line;
};

#define UNLIMITED_OPERANDS (-1)

struct command {
	const char *name; /* one word, or a group and a word, as in "file info" */
	const char *operands; /* as shown in the usage line, such as "TOPIC [TEXT]" */
	int min_operands;
	int max_operands; /* or UNLIMITED_OPERANDS */
	const char *summary; /* one line, without a period */
	const char *description; /* paragraphs separated by \n, which are wrapped for display */
	const struct command_option *options; /* terminated by {} */
	const struct option_rule *rules; /* terminated by {}, or NULL */
	const struct command_example *examples; /* terminated by {} */

	/* Receives only the operands, and returns the exit status. */
	int (*run)(int count, char **operands);

	/* If run is NULL, the program in libexec/topicdev that implements the command. */
	const char *program;
	/* The dependency without which the build omits that program, or NULL. */
	const char *program_dependency;
};

/* Iterates over a NULL-terminated array of pointers to commands. */
#define for_each_command(c, commands) for (const struct command *const *c = commands; *c; c++)

/* Returns the second word of the name of @command if the first word is @group, or else NULL. */
const char *command_get_name_in_group(const struct command *command, const char *group);

#endif
