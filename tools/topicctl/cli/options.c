// SPDX-License-Identifier: MIT
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "options.h"
#include "report.h"
#include "util/buffer.h"
#include "util/text.h"
#include "util/units.h"

/* getopt_long() returns this value plus the index for an option that has no short form. */
#define FIRST_LONG_CODE 256
#define MAX_OPTIONS 64

struct common_options common_options;

const struct command_option common_option_table[] = {
	OPTION_TEXT("domain", 0, "DOMAIN", &common_options.domain,
		    "use this domain (default: $TOPIC_DOMAIN, or the empty domain)"),
	OPTION_FLAG("json", 0, &common_options.json,
		    "print JSON; streams have one object per line"),
	OPTION_FLAG("help", 'h', &common_options.help, "show this help"),
	{},
};

struct option_use {
	const char *name; /* NULL if the option was not given */
	bool by_letter;
};

/* In the order of option_parser.options. */
static struct option_use option_uses[MAX_OPTIONS];

struct option_parser {
	const struct option_rule *rules;
	const struct command_option *options[MAX_OPTIONS];
	struct option long_options[MAX_OPTIONS + 1];
	char letters[2 * MAX_OPTIONS + 2];
	int count;
};

char *option_format_synopsis(const struct command_option *option)
{
	char letter[] = { '-', option->letter, ',', ' ', '\0' };

	return text_format("%s--%s%s%s", option->letter ? letter : "", option->name,
			   option->value_name ? " " : "", option->value_name ?: "");
}

char *option_format_description(const struct command_option *option)
{
	char *text = text_format("%s%s", option->help,
				 option->kind == KIND_LIST ? "; may be repeated" : "");

	for (int i = 0; option->choices && option->choices[i]; i++) {
		const char *separator = !i ? ": " : option->choices[i + 1] ? ", " : " or ";
		char *extended = text_format("%s%s%s", text, separator, option->choices[i]);

		free(text);
		text = extended;
	}
	return text;
}

static const struct option_rule *find_rule(const struct option_rule *rules, enum rule_kind kind,
					   const char *name, size_t length)
{
	for (const struct option_rule *rule = rules; rule && rule->name; rule++)
		if (rule->kind == kind && strlen(rule->name) == length &&
		    !memcmp(rule->name, name, length))
			return rule;
	return NULL;
}

bool option_is_supported(const struct option_rule *rules, const char *name)
{
	return !find_rule(rules, RULE_KIND_UNSUPPORTED, name, strlen(name));
}

static const struct option_use *find_use(const char *name, size_t length)
{
	for (const struct option_use *use = option_uses; use < option_uses + MAX_OPTIONS; use++)
		if (use->name && strlen(use->name) == length && !memcmp(use->name, name, length))
			return use;
	return NULL;
}

bool option_is_given(const char *name)
{
	return find_use(name, strlen(name));
}

bool option_is_given_by_letter(const char *name)
{
	const struct option_use *use = find_use(name, strlen(name));

	return use && use->by_letter;
}

static void add_options(struct option_parser *parser, const struct command_option *table)
{
	for_each_option(option, table) {
		char *letter = strchr(parser->letters, '\0');

		if (!option_is_supported(parser->rules, option->name))
			continue;
		if (parser->count == MAX_OPTIONS)
			abort();
		parser->long_options[parser->count] = (struct option){
			.name = option->name,
			.has_arg = option->kind == KIND_FLAG ? no_argument : required_argument,
			.val = option->letter ?: FIRST_LONG_CODE + parser->count,
		};
		parser->options[parser->count++] = option;
		if (option->letter) {
			letter[0] = option->letter;
			letter[1] = option->kind == KIND_FLAG ? '\0' : ':';
		}
	}
}

static const struct command_option *find_option(const struct option_parser *parser, int code)
{
	for (int i = 0; i < parser->count; i++)
		if (parser->long_options[i].val == code)
			return parser->options[i];
	return NULL;
}

static int report_invalid_value(const struct option_parser *parser,
				const struct command_option *option, const char *value,
				const char *expected)
{
	const struct option_rule *rule =
		find_rule(parser->rules, RULE_KIND_VALUE_HINT, option->name, strlen(option->name));

	return report_usage_error("--%s: '%s' is not %s%s%s", option->name, value, expected,
				  rule ? "; " : "", rule ? rule->hint : "");
}

static int check_range(const struct command_option *option, const char *value)
{
	if (*option->count < option->min)
		return report_usage_error("--%s: %s is below the minimum, %" PRIu64, option->name,
					  value, option->min);
	if (*option->count > option->max)
		return report_usage_error("--%s: %s is above the maximum, %" PRIu64, option->name,
					  value, option->max);
	return 0;
}

static int store_choice(const struct command_option *option, const char *value)
{
	char *description;

	for (int i = 0; option->choices[i]; i++) {
		if (!strcmp(value, option->choices[i])) {
			*option->choice = i;
			return 0;
		}
	}
	description = option_format_description(option);
	report_usage_error("--%s: '%s' is not a choice for %s", option->name, value, description);
	free(description);
	return EXIT_USAGE;
}

static int store_value(const struct option_parser *parser, const struct command_option *option,
		       const char *value)
{
	struct string_list *list = option->list;

	switch (option->kind) {
	case KIND_FLAG:
		*option->flag = true;
		break;
	case KIND_TEXT:
		if (option_is_given(option->name) && strcmp(*option->text, value) != 0)
			return report_usage_error(
				"--%s takes one value, but is given '%s' and '%s'", option->name,
				*option->text, value);
		*option->text = value;
		break;
	case KIND_LIST:
		list->items =
			check_alloc(reallocarray(list->items, list->count + 2, sizeof(value)));
		list->items[list->count++] = value;
		list->items[list->count] = NULL;
		break;
	case KIND_COUNT:
		if (!parse_count(value, option->count))
			return report_invalid_value(parser, option, value, "a whole number");
		return check_range(option, value);
	case KIND_SIZE:
		if (!parse_size(value, option->count))
			return report_invalid_value(parser, option, value,
						    "a size such as 512, 64KiB or 1.5GB");
		return check_range(option, value);
	case KIND_DURATION:
		if (!parse_duration(value, option->nanoseconds))
			return report_invalid_value(parser, option, value,
						    "a duration such as 2s, 250ms or 1h30m");
		break;
	case KIND_NUMBER:
		if (!parse_number(value, option->number) || *option->number <= 0)
			return report_invalid_value(parser, option, value, "a number above zero");
		break;
	case KIND_RATE:
		if (!parse_frequency(value, option->number) || *option->number <= 0)
			return report_invalid_value(parser, option, value,
						    "a rate above zero, such as 10 or 10Hz");
		break;
	case KIND_CHOICE:
		return store_choice(option, value);
	}
	return 0;
}

static const struct option_rule *find_refusal(const struct option_rule *rules, const char *argument)
{
	if (!optopt)
		return find_rule(rules, RULE_KIND_UNSUPPORTED, argument + 2,
				 strcspn(argument + 2, "="));
	for (const struct option_rule *rule = rules; rule && rule->name; rule++)
		if (rule->letter == optopt)
			return rule;
	return NULL;
}

static void report_invalid_option(const struct option_parser *parser, int code,
				  const char *argument)
{
	const struct command_option *option = find_option(parser, optopt);
	const struct option_rule *refusal = find_refusal(parser->rules, argument);

	if (option)
		report_usage_error("--%s %s", option->name,
				   code == ':' ? "requires a value" : "takes no value");
	else if (refusal)
		report_usage_error("--%s is not supported: %s", refusal->name, refusal->hint);
	else if (optopt)
		report_usage_error("unknown option '-%c'", optopt);
	else
		report_usage_error("unknown option '%s'", argument);
}

/* Returns the first option in the space-separated @names that was given, or NULL. */
static const struct option_use *find_any_use(const char *names)
{
	while (*names) {
		size_t length = strcspn(names, " ");
		const struct option_use *use = find_use(names, length);

		if (use)
			return use;
		names += length + !!names[length];
	}
	return NULL;
}

static int report_missing_option(const struct option_rule *rule)
{
	struct buffer names = {};

	for (const char *c = rule->other_names; *c; c++)
		if (*c == ' ')
			buffer_add_string(&names, " or --");
		else
			buffer_add(&names, c, 1);
	report_usage_error("--%s requires --%.*s", rule->name, (int)names.size, names.data);
	buffer_free(&names);
	return EXIT_USAGE;
}

static int check_rules(const struct option_rule *rules)
{
	for (const struct option_rule *rule = rules; rule && rule->name; rule++) {
		const struct option_use *other;

		if (!rule->other_names || !option_is_given(rule->name))
			continue;
		other = find_any_use(rule->other_names);
		if (rule->kind == RULE_KIND_CONFLICT && other)
			return report_usage_error("--%s cannot be combined with --%s", rule->name,
						  other->name);
		if (rule->kind == RULE_KIND_REQUIRES && !other)
			return report_missing_option(rule);
	}
	return 0;
}

static void record_use(const struct option_parser *parser, const struct command_option *option,
		       bool by_letter)
{
	for (int i = 0; i < parser->count; i++)
		if (parser->options[i] == option)
			option_uses[i] = (struct option_use){ option->name, by_letter };
}

int options_parse(const struct command_option *table, const struct option_rule *rules, int argc,
		  char **argv)
{
	struct option_parser parser = { .rules = rules, .letters = ":" };

	add_options(&parser, table);
	add_options(&parser, common_option_table);

	for (;;) {
		int long_index = -1;
		int code =
			getopt_long(argc, argv, parser.letters, parser.long_options, &long_index);
		const struct command_option *option = find_option(&parser, code);

		if (code == -1)
			return !common_options.help && check_rules(rules) ? -1 : optind;
		if (!option) {
			report_invalid_option(&parser, code, argv[optind - 1]);
			return -1;
		}
		if (store_value(&parser, option, optarg))
			return -1;
		record_use(&parser, option, long_index < 0);
	}
}
