/* SPDX-License-Identifier: MIT */
/* Option tables and their parser. */
#ifndef TOPICCTL_OPTIONS_H
#define TOPICCTL_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The values of a repeatable option. They remain valid until the program exits. */
struct string_list {
	const char **items; /* NULL-terminated, or NULL if count is 0 */
	size_t count;
};

enum option_kind {
	KIND_FLAG,
	KIND_TEXT,
	KIND_LIST,
	KIND_COUNT,
	KIND_SIZE,
	KIND_DURATION,
	KIND_NUMBER,
	KIND_RATE,
	KIND_CHOICE,
};

/*
 * The parser does not write the variable of an absent option, so its initial value is the default.
 * The shell completes a value or operand named TOPIC, SERVICE or PREFIX with the listed names, and
 * one named FILE, OUT, DIR or DEVICE with paths.
 */
struct command_option {
	const char *name;
	char letter; /* the short form, or 0 */
	enum option_kind kind;
	const char *value_name;
	const char *help;
	union {
		bool *flag;
		const char **text;
		struct string_list *list;
		uint64_t *count;
		int64_t *nanoseconds;
		double *number;
		int *choice;
	};
	uint64_t min, max; /* for KIND_COUNT and KIND_SIZE */
	const char *const *choices;
};

/* clang-format off */
#define OPTION_FLAG(name, letter, variable, help) \
	{ name, letter, KIND_FLAG, NULL, help, .flag = (variable) }
#define OPTION_TEXT(name, letter, value, variable, help) \
	{ name, letter, KIND_TEXT, value, help, .text = (variable) }
#define OPTION_LIST(name, letter, value, variable, help) \
	{ name, letter, KIND_LIST, value, help, .list = (variable) }
/* An integer from @low to @high, inclusive. */
#define OPTION_COUNT(name, letter, value, variable, low, high, help) \
	{ name, letter, KIND_COUNT, value, help, .count = (variable), .min = (low), .max = (high) }
/* A size such as 512, 64KiB or 1.5GB, stored in bytes. */
#define OPTION_SIZE(name, letter, value, variable, low, high, help) \
	{ name, letter, KIND_SIZE, value, help, .count = (variable), .min = (low), .max = (high) }
/* A non-negative duration such as 2 (seconds), 250ms or 1h30m, stored in nanoseconds. */
#define OPTION_DURATION(name, letter, value, variable, help) \
	{ name, letter, KIND_DURATION, value, help, .nanoseconds = (variable) }
/* A finite, positive number. */
#define OPTION_NUMBER(name, letter, value, variable, help) \
	{ name, letter, KIND_NUMBER, value, help, .number = (variable) }
/* A positive frequency such as 10, 10Hz or 1.5kHz, stored in Hz. */
#define OPTION_RATE(name, letter, value, variable, help) \
	{ name, letter, KIND_RATE, value, help, .number = (variable) }
/* One of the strings in the NULL-terminated array @words, stored as its index. */
#define OPTION_CHOICE(name, letter, value, variable, words, help) \
	{ name, letter, KIND_CHOICE, value, help, .choice = (variable), .choices = (words) }
/* clang-format on */

enum rule_kind {
	RULE_KIND_CONFLICT,
	RULE_KIND_REQUIRES,
	RULE_KIND_UNSUPPORTED,
	RULE_KIND_VALUE_HINT,
};

/*
 * A constraint on a command line. Its violation is a usage error, so that no option is accepted and
 * then ignored. Options are named without dashes, and a list is separated by spaces.
 */
struct option_rule {
	const char *name;
	enum rule_kind kind;
	const char *other_names;
	const char *hint; /* what to type instead, or NULL */
	char letter;
};

/* clang-format off */
/* @name cannot be combined with any of @others. */
#define RULE_CONFLICT(name, others) { name, RULE_KIND_CONFLICT, others, NULL, 0 }
/* @name requires at least one of @others. */
#define RULE_REQUIRES(name, others) { name, RULE_KIND_REQUIRES, others, NULL, 0 }
/* Refuses a common option that has no effect on the command, or an option of a similar tool. */
#define RULE_UNSUPPORTED(name, letter, hint) { name, RULE_KIND_UNSUPPORTED, NULL, hint, letter }
/* Adds @hint to the error message for a malformed value of @name. */
#define RULE_VALUE_HINT(name, hint) { name, RULE_KIND_VALUE_HINT, NULL, hint, 0 }
/* clang-format on */

#define for_each_option(o, table) for (const struct command_option *o = table; o && o->name; o++)

/* The options that every command accepts. */
struct common_options {
	bool help;
	bool json;
	/* Never NULL when a command runs. Equal to TOPIC_DOMAIN, which the library defaults to. */
	const char *domain;
};

extern struct common_options common_options;
extern const struct command_option common_option_table[];

/*
 * Parses the options of @table and the common options, and moves the operands to the end of @argv.
 * Returns the index of the first operand, or -1 after reporting a usage error. @rules may be NULL.
 */
int options_parse(const struct command_option *table, const struct option_rule *rules, int argc,
		  char **argv);

/* After options_parse(), these return whether the option @name was given, and given by its letter. */
bool option_is_given(const char *name);
bool option_is_given_by_letter(const char *name);

/* Returns false if @rules refuse the option @name. */
bool option_is_supported(const struct option_rule *rules, const char *name);

/* Returns a string such as "-o, --output FILE", which the caller frees. */
char *option_format_synopsis(const struct command_option *option);

/* Returns the help text followed by any choices, which the caller frees. */
char *option_format_description(const struct command_option *option);

#endif
