// SPDX-License-Identifier: MIT
/* topicctl's entry point, its command table, and the two commands that describe that table. */
#include <stdlib.h>

#include "cli/command.h"
#include "cli/completion.h"
#include "cli/dispatch.h"
#include "cli/manual.h"

#define COMMAND(x) extern const struct command x##_command;
#include "commands.def"
#undef COMMAND

static const struct command *const commands[] = {
#define COMMAND(x) &x##_command,
#include "commands.def"
#undef COMMAND
	NULL,
};

static const struct option_rule fixed_output_rules[] = {
	RULE_UNSUPPORTED("json", 0, "the output has only one format"),
	RULE_UNSUPPORTED("domain", 0, "the output does not depend on the domain"),
	{},
};

static int run_manual(int count __attribute__((unused)), char **operands __attribute__((unused)))
{
	print_man_page(commands);
	return EXIT_SUCCESS;
}

static const struct command_example manual_examples[] = {
	{ "Read the man page without installing it", "topicctl manual | man -l -" },
	{},
};

const struct command manual_command = {
	.name = "manual",
	.summary = "Print the roff source of the man page",
	.rules = fixed_output_rules,
	.examples = manual_examples,
	.run = run_manual,
};

static int run_completion(int count __attribute__((unused)),
			  char **operands __attribute__((unused)))
{
	print_completion_script(commands);
	return EXIT_SUCCESS;
}

static const struct command_example completion_examples[] = {
	{ "Enable completion in the current shell", "source <(topicctl completion)" },
	{},
};

const struct command completion_command = {
	.name = "completion",
	.summary = "Print the completion script for bash",
	.rules = fixed_output_rules,
	.examples = completion_examples,
	.run = run_completion,
};

int main(int argc, char **argv)
{
	return dispatch_command(commands, argc, argv);
}
