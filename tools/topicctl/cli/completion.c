// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "completion.h"

/*
 * Topic names are chosen by other programs, so the script quotes them and never passes them to
 * `compgen -W`, which would expand them.
 */
static const char script[] =
	"_topicctl_add_matches() {\n"
	"\tlocal name\n"
	"\tcase $1 in\n"
	"\tTOPIC)\n"
	"\t\twhile IFS= read -r name; do\n"
	"\t\t\tprintf -v name %q \"$name\"\n"
	"\t\t\t[[ $name == \"$current\"* ]] && COMPREPLY+=(\"$name\")\n"
	"\t\tdone < <(\"$program\" list --names \"${domain[@]}\" 2>/dev/null) ;;\n"
	"\tFILE) compopt -o default 2>/dev/null ;;\n"
	"\t*) mapfile -t COMPREPLY < <(compgen -W \"$1\" -- \"$current\") ;;\n"
	"\tesac\n"
	"}\n"
	"\n"
	"_topicctl() {\n"
	"\tlocal program=$1 current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}\n"
	"\tlocal command='' options=$_topicctl_common operand='' value domain=() words=() name i\n"
	"\tCOMPREPLY=()\n"
	"\t[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD-2]}\n"
	"\t[[ $current == = ]] && current=\n"
	"\tfor ((i = 1; i < COMP_CWORD; i++)); do\n"
	"\t\tcase ${COMP_WORDS[i]} in\n"
	"\t\t--domain)\n"
	"\t\t\t[[ ${COMP_WORDS[++i]} == = ]] && ((i++))\n"
	"\t\t\tdomain=(--domain \"${COMP_WORDS[i]}\") ;;\n"
	"\t\t-* | help) ;;\n"
	"\t\t*) command+=\"${COMP_WORDS[i]} \" ;;\n"
	"\t\tesac\n"
	"\tdone\n"
	"\t[[ $previous == --domain ]] && return\n"
	"\tif ! _topicctl_find_command; then\n"
	"\t\tfor name in \"${_topicctl_commands[@]}\"; do\n"
	"\t\t\t[[ $name == \"$command\"* ]] || continue\n"
	"\t\t\tname=${name#\"$command\"}\n"
	"\t\t\twords+=(\"${name%% *}\")\n"
	"\t\tdone\n"
	"\t\toperand=${words[*]}\n"
	"\tfi\n"
	"\tif [[ -v value ]]; then\n"
	"\t\t_topicctl_add_matches \"$value\"\n"
	"\telif [[ $current == -* ]]; then\n"
	"\t\t_topicctl_add_matches \"$options\"\n"
	"\telse\n"
	"\t\t_topicctl_add_matches \"$operand\"\n"
	"\tfi\n"
	"}\n"
	"\n"
	"complete -F _topicctl topicctl\n";

/* Returns the argument of _topicctl_add_matches for the value or operand called @name. */
static const char *get_completion_kind(const char *name)
{
	if (!name)
		return "";
	if (strstr(name, "FILE") || strstr(name, "OUT") || strstr(name, "DIR") ||
	    strstr(name, "DEVICE"))
		return "FILE";
	return strstr(name, "TOPIC") || strstr(name, "SERVICE") || strstr(name, "PREFIX") ?
		       "TOPIC" :
		       "";
}

static void print_option_names(const struct command_option *table, const struct option_rule *rules)
{
	for_each_option(option, table)
		if (option_is_supported(rules, option->name))
			printf(" --%s", option->name);
}

static void print_command_case(const struct command *command)
{
	printf("\t'%s '*)\n\t\toperand='%s' options='", command->name,
	       get_completion_kind(command->operands));
	print_option_names(command->options, NULL);
	print_option_names(common_option_table, command->rules);
	puts("'\n\t\tcase $previous in");
	for_each_option(option, command->options) {
		if (option->kind == KIND_FLAG)
			continue;
		printf("\t\t--%s", option->name);
		if (option->letter)
			printf(" | -%c", option->letter);
		printf(") value='%s", get_completion_kind(option->value_name));
		for (int i = 0; option->choices && option->choices[i]; i++)
			printf("%s%s", i ? " " : "", option->choices[i]);
		puts("' ;;");
	}
	puts("\t\tesac ;;");
}

void print_completion_script(const struct command *const *commands)
{
	fputs("# bash completion for topicctl\n\n_topicctl_commands=(", stdout);
	for_each_command(c, commands)
		printf(" '%s'", (*c)->name);
	fputs(" )\n_topicctl_common='", stdout);
	print_option_names(common_option_table, NULL);
	puts("'\n\n_topicctl_find_command() {\n\tcase $command in");
	for_each_command(c, commands)
		print_command_case(*c);
	puts("\t*) return 1 ;;\n\tesac\n}\n");
	fputs(script, stdout);
}
