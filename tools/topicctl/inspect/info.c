// SPDX-License-Identifier: MIT
/* topicctl info */
#include <errno.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/output.h"
#include "describe_error.h"
#include "listing/topic_json.h"
#include "listing/topic_text.h"

static void print_info_json(const struct topicdev_topic *topic,
			    const struct endpoint_list *endpoints)
{
	struct buffer json = {};
	char mode[16];

	buffer_add_string(&json, "{");
	json_append_topic(&json, topic);
	json_append_endpoint_counts(&json, topic, endpoints);
	if (topic->id) {
		snprintf(mode, sizeof(mode), "%04o", topic->mode);
		json_append_layout(&json, &topic->type);
		if (topic->service)
			json_append_service_types(&json, &topic->type, false);
		json_append_count(&json, "max_size", topic->max_size);
		json_append_count(&json, "history", topic->history);
		json_append_count(&json, "loans", topic->loans);
		json_append_count(&json, "ceiling", topic->ceiling);
		json_append_flag(&json, "multi_publisher", topic->multi_publisher);
		json_append_flag(&json, "allow_blocking", topic->allow_blocking);
		json_append_count(&json, "owner", topic->owner);
		json_append_count(&json, "group", topic->group);
		json_append_text(&json, "mode", mode);
	}
	json_append_endpoints(&json, topic, endpoints);
	buffer_add_string(&json, "}");
	json_print_line(&json);
	buffer_free(&json);
}

static int run_info(int operand_count, char **operands)
{
	/* Displayed if only waiting subscribers have the name open. */
	struct topicdev_topic placeholder = {
		.domain = common_options.domain,
		.name = topicdev_canonical_name(operands[0]),
		.type = { .name = "", .encoding = "" },
	};
	struct topicdev_topic *topic = NULL;
	struct endpoint_list endpoints;
	int err = endpoint_list_load(&endpoints, NULL, operands[0]);

	(void)operand_count;
	if (!err)
		err = topicdev_describe(NULL, operands[0], &topic);
	if (err && (err != -ENOENT || !endpoints.count)) {
		endpoint_list_free(&endpoints);
		return report_describe_error(operands[0], err);
	}

	for_each_endpoint(endpoint, &endpoints)
		placeholder.waiting += endpoint->state == TOPICDEV_WAITING;
	placeholder.service = endpoint_list_has_only_clients(&endpoints);
	if (common_options.json) {
		print_info_json(err ? &placeholder : topic, &endpoints);
	} else {
		print_topic_contract(stdout, err ? &placeholder : topic);
		print_endpoint_tables(stdout, &endpoints, !err && topic->service);
	}
	endpoint_list_free(&endpoints);
	free(topic);
	return EXIT_SUCCESS;
}

const struct command info_command = {
	.name = "info",
	.operands = "TOPIC",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Show the contract and the endpoints of a topic or service",
	.description =
		"Shows the topic's contract, and each endpoint with its process, queue and losses. "
		"LAG is the age of the oldest message in a subscriber's queue. "
		"Separate tables list the subscribers that hold memory from the topic's pool, and the "
		"subscribers that the topic refused, with the reason. A queue group has one row with "
		"its totals, and one for each member.\n"
		"For a service, shows its types, its servers with the calls that are queued, and its clients.",
	.rules =
		(const struct option_rule[]){
			RULE_UNSUPPORTED("verbose", 'v',
					 "omit it, because the endpoints are always shown"),
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "Find the subscriber that falls behind", "topicctl info camera/front" },
			{},
		},
	.run = run_info,
};
