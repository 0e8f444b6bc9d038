// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "dispatch.h"
#include "help.h"
#include "launcher.h"
#include "report.h"

static bool is_group(const struct command *const *commands, const char *word)
{
	for_each_command(c, commands)
		if (command_get_name_in_group(*c, word))
			return true;
	return false;
}

static const struct command *find_command(const struct command *const *commands, const char *group,
					  const char *word)
{
	for_each_command(c, commands) {
		const char *name = group ? command_get_name_in_group(*c, group) : (*c)->name;

		if (name && !strcmp(name, word))
			return *c;
	}
	return NULL;
}

/* @arguments is @original_argv without the name of the command. */
static int run_command(const struct command *command, int argument_count, char **arguments,
		       char **original_argv)
{
	int first_operand, operand_count;

	report_set_command(command->name);
	first_operand = options_parse(command->options, command->rules, argument_count, arguments);
	if (first_operand < 0)
		return EXIT_USAGE;
	if (common_options.help) {
		print_command_help(command);
		return EXIT_SUCCESS;
	}

	operand_count = argument_count - first_operand;
	if (operand_count < command->min_operands)
		return report_usage_error("expected %s", command->operands);
	if (command->max_operands != UNLIMITED_OPERANDS && operand_count > command->max_operands)
		return report_usage_error("unexpected argument '%s'",
					  arguments[first_operand + command->max_operands]);
	if (!command->run)
		return launch_program(command, original_argv);

	if (common_options.domain)
		setenv("TOPIC_DOMAIN", common_options.domain, 1);
	common_options.domain = getenv("TOPIC_DOMAIN") ?: "";
	return command->run(operand_count, arguments + first_operand);
}

/*
 * Copies everything in @argv except the name of the command to @arguments, so that options may
 * precede the name as well as follow it.
 */
static int find_and_run_command(const struct command *const *commands, int argc, char **argv,
				char **arguments)
{
	const char *group = NULL;
	int count = 0;

	arguments[count++] = argv[0];
	for (int i = 1; i < argc; i++) {
		const struct command *command = find_command(commands, group, argv[i]);
		char *word = argv[i];

		if (command) {
			while (++i < argc)
				arguments[count++] = argv[i];
			return run_command(command, count, arguments, argv);
		}

		if (!strcmp(word, "--version")) {
			puts("topicctl " TOPICCTL_VERSION);
			return EXIT_SUCCESS;
		} else if (!strcmp(word, "help") || !strcmp(word, "--help") ||
			   !strcmp(word, "-h")) {
			common_options.help = true;
		} else if (word[0] == '-') {
			arguments[count++] = word;
			if (!strcmp(word, "--domain") && i + 1 < argc)
				arguments[count++] = argv[++i];
		} else if (!group && is_group(commands, word)) {
			group = word;
			report_set_command(group);
		} else {
			return report_usage_error("unknown command '%s'", word);
		}
	}

	if (!common_options.help)
		return report_usage_error("expected a command");
	print_help_overview(commands, group);
	return EXIT_SUCCESS;
}

/* A command may need a descriptor for each of thousands of topics or files. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

int dispatch_command(const struct command *const *commands, int argc, char **argv)
{
	char **arguments = check_alloc(calloc(argc + 1, sizeof(*arguments)));
	int status;

	raise_descriptor_limit();
	status = find_and_run_command(commands, argc, argv, arguments);
	free(arguments);
	return flush_output() ? status : EXIT_FAILURE;
}

int dispatch_launched_command(const struct command *command, int (*run)(int count, char **operands),
			      int argc, char **argv)
{
	struct command implemented = *command;
	const struct command *const commands[] = { &implemented, NULL };

	implemented.run = run;
	return dispatch_command(commands, argc, argv);
}
