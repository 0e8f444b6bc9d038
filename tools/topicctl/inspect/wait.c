// SPDX-License-Identifier: MIT
/* topicctl wait */
#include <topicdev.h>

#include "cli/command.h"
#include "listing/endpoint_wait.h"

static struct {
	uint64_t min_publishers;
	uint64_t min_subscribers;
	int64_t timeout_ns;
} options = { .timeout_ns = TOPICDEV_FOREVER };

static int run_wait(int operand_count, char **operands)
{
	(void)operand_count;
	return wait_for_endpoints(operands[0], options.min_publishers, options.min_subscribers,
				  options.timeout_ns);
}

const struct command wait_command = {
	.name = "wait",
	.operands = "TOPIC",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Wait until a topic exists, or a service has a server",
	.description =
		"Exits with status 0 as soon as the topic exists with the requested numbers of "
		"endpoints, or with status 1 after the timeout. A service must also have a server. "
		"This command does not subscribe.",
	.options =
		(const struct command_option[]){
			OPTION_COUNT("publishers", 0, "N", &options.min_publishers, 0, UINT32_MAX,
				     "also wait for N publishers"),
			OPTION_COUNT("subscribers", 0, "N", &options.min_subscribers, 0, UINT32_MAX,
				     "also wait for N subscribers, including watchers"),
			OPTION_COUNT("servers", 0, "N", &options.min_publishers, 1, UINT32_MAX,
				     "the same as --publishers, for a service"),
			OPTION_COUNT("clients", 0, "N", &options.min_subscribers, 0, UINT32_MAX,
				     "the same as --subscribers, for a service"),
			OPTION_DURATION("timeout", 't', "TIME", &options.timeout_ns,
					"fail after TIME (0: check once, without waiting)"),
			{},
		},
	.rules =
		(const struct option_rule[]){
			RULE_CONFLICT("servers", "publishers subscribers"),
			RULE_CONFLICT("clients", "publishers subscribers"),
			RULE_UNSUPPORTED(
				"json", 0,
				"the result is the exit status; 'topicctl info TOPIC --json' describes the topic"),
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "Start a program once its input topic exists",
			  "topicctl wait camera/front --timeout 10s && ./detector" },
			{},
		},
	.run = run_wait,
};
