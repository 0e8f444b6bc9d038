// SPDX-License-Identifier: MIT
/* topicctl list */
#include <inttypes.h>
#include <string.h>

#include "cli/command.h"
#include "cli/output.h"
#include "cli/stop.h"
#include "listing/format.h"
#include "listing/table.h"
#include "listing/topic_json.h"

#define AUTOMATIC_INTERVAL (-1)
#define DEFAULT_INTERVAL_NS (500 * NS_PER_MS)
/* Long enough to include the next message of a 1 Hz topic. */
#define EXTENDED_INTERVAL_NS (1200 * NS_PER_MS)
/* A topic without a message for this long is not expected to publish during the measurement. */
#define IDLE_THRESHOLD_NS (10 * NS_PER_SECOND)

static struct {
	bool all_domains;
	bool names_only;
	bool topics_only;
	bool services_only;
	const char *type;
	int64_t interval_ns;
} options = { .interval_ns = AUTOMATIC_INTERVAL };

/* Returns whether any topic has a publisher and a last_publish_ns in [@from_ns, @until_ns]. */
static bool has_last_publish_between(const struct topic_list *topics, int64_t from_ns,
				     int64_t until_ns)
{
	for_each_topic(topic, topics)
		if (topic->publishers && topic->messages &&
		    (int64_t)topic->last_publish_ns >= from_ns &&
		    (int64_t)topic->last_publish_ns <= until_ns)
			return true;
	return false;
}

static int load_matching_topics(struct topic_list *topics, const struct topicdev_filter *filter)
{
	int err = topic_list_load(topics, filter), match_count = 0;

	for_each_topic(topic, topics)
		if ((!options.type || !strcmp(topic->type.name, options.type)) &&
		    !(topic->service ? options.topics_only : options.services_only))
			topics->topics[match_count++] = *topic;
	topics->count = match_count;
	return err;
}

/* Takes two snapshots, an interval apart. Leaves @previous empty if there is no rate to measure. */
static int take_snapshots(struct topic_list *previous, struct topic_list *current,
			  const struct topicdev_filter *filter)
{
	bool automatic = options.interval_ns == AUTOMATIC_INTERVAL;
	int err = load_matching_topics(current, filter);
	/* Publish times and deadlines are on different clocks in a time namespace. */
	int64_t start_ns = current->time_ns, local_start_ns = get_monotonic_ns();

	if (err || !options.interval_ns ||
	    (automatic &&
	     !has_last_publish_between(current, start_ns - IDLE_THRESHOLD_NS, NO_DEADLINE)))
		return err;
	*previous = *current;
	wait_for_fd(-1, 0,
		    local_start_ns + (automatic ? DEFAULT_INTERVAL_NS : options.interval_ns));
	err = load_matching_topics(current, filter);

	/* Extend the interval for a slow topic that has not published again yet. */
	if (automatic &&
	    has_last_publish_between(current, start_ns - EXTENDED_INTERVAL_NS, start_ns)) {
		topic_list_free(current);
		wait_for_fd(-1, 0, local_start_ns + EXTENDED_INTERVAL_NS);
		err = load_matching_topics(current, filter);
	}
	return err;
}

static void print_names(const struct topic_list *topics)
{
	for_each_topic(topic, topics) {
		text_print(topic->name, 0);
		putchar('\n');
	}
}

static void append_endpoint_counts(struct buffer *json, const struct topicdev_topic *topic)
{
	struct endpoint_list endpoints = {};

	if (topic->subscribers || topic->service)
		endpoint_list_load(&endpoints, topic->domain, topic->name);
	json_append_endpoint_counts(json, topic, &endpoints);
	endpoint_list_free(&endpoints);
}

static void print_json(const struct topic_list *previous, const struct topic_list *current)
{
	struct buffer json = {};

	buffer_add_string(&json, "[");
	for_each_topic(topic, current) {
		json_append_comma(&json);
		buffer_add_string(&json, "{");
		if (options.names_only) {
			json_append_text(&json, "name", topic->name);
			json_append_text(&json, "domain", topic->domain);
		} else {
			json_append_topic(&json, topic);
			append_endpoint_counts(&json, topic);
		}
		if (options.interval_ns)
			json_append_rate(&json, compute_topic_rate(previous, current, topic));
		buffer_add_string(&json, "}");
	}
	buffer_add_string(&json, "]");
	json_print_line(&json);
	buffer_free(&json);
}

static void add_queued_calls(struct table *table, const struct topicdev_topic *service)
{
	struct endpoint_list endpoints;

	endpoint_list_load(&endpoints, service->domain, service->name);
	table_add_cell(table, "%" PRIu64, count_queued_calls(&endpoints));
	endpoint_list_free(&endpoints);
}

static void add_row(struct table *table, const struct topicdev_topic *topic, struct topic_rate rate)
{
	if (options.all_domains)
		table_add_cell(table, "%s", *topic->domain ? topic->domain : "-");
	table_add_cell(table, "%s", topic->name);
	table_add_cell(table, "%s", *topic->type.name ? topic->type.name : "-");
	table_add_cell(table, "%u", topic->publishers);
	table_add_cell(table, topic->passive ? "%u+%u" : "%u", topic->subscribers, topic->passive);
	table_add_cell(table, "%s", rate.hz ? format_count(rate.hz).text : "-");
	if (topic->service)
		add_queued_calls(table, topic);
	else if (rate.hz)
		table_add_cell(table, "%s/s", format_size(rate.bytes_per_second).text);
	else
		table_add_cell(table, "-");
	table_add_cell(table, "%s", format_age(topic->last_publish_ns).text);
	if (topic->waiting)
		table_add_cell(table, "%u %s", topic->waiting, topic->id ? "refused" : "waiting");
	else
		table_add_cell(table, "%s", "");
}

static void print_tables(const struct topic_list *previous, const struct topic_list *current)
{
	static const char *const headings[] = { "TOPIC TYPE PUBS SUBS HZ BANDWIDTH LAST",
						"SERVICE TYPE SERVERS CLIENTS HZ QUEUED LAST" };
	struct table tables[ARRAY_SIZE(headings)] = {};

	for_each_topic(topic, current) {
		struct table *table = &tables[topic->service];

		if (!table->cell_count) {
			table->alignment = options.all_domains ? "lllrrrrrl" : "llrrrrrl";
			if (options.all_domains)
				table_add_cell(table, "DOMAIN");
			table_add_headings(table, headings[topic->service]);
			table_add_cell(table, "%s", "");
		}
		add_row(table, topic, compute_topic_rate(previous, current, topic));
	}
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		if (!tables[i].cell_count)
			continue;
		if (i && tables[i - 1].cell_count)
			putchar('\n');
		table_print(&tables[i], stdout);
	}
}

static int run_list(int operand_count, char **operands)
{
	struct topicdev_filter filter = {
		.prefix = operand_count ? operands[0] : NULL,
		.all_domains = options.all_domains,
	};
	struct topic_list previous = {}, current;
	int err;

	if (options.names_only)
		options.interval_ns = 0;
	err = take_snapshots(&previous, &current, &filter);
	if (err)
		report_library_error("list topics");
	else if (common_options.json)
		print_json(&previous, &current);
	else if (options.names_only)
		print_names(&current);
	else if (current.count)
		print_tables(&previous, &current);
	else
		report_notice("no %s%s", options.services_only ? "services" : "topics",
			      options.all_domains ? "" : " in this domain; -A lists all domains");
	topic_list_free(&previous);
	topic_list_free(&current);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command list_command = {
	.name = "list",
	.operands = "[PREFIX]",
	.max_operands = 1,
	.summary = "List topics and services with their types, endpoints and rates",
	.description =
		"Lists the topics whose names start with PREFIX, and the names that subscribers are "
		"waiting for. SUBS is the number of subscribers; the number after a plus sign counts "
		"watchers (passive subscribers such as echo). LAST is the age of the last message. "
		"Rates are computed from the topics' counters, so this command does not subscribe.\n"
		"Services follow in a second table. QUEUED counts the calls that no server has taken.",
	.options =
		(const struct command_option[]){
			OPTION_FLAG("all-domains", 'A', &options.all_domains,
				    "list the topics of all domains"),
			OPTION_TEXT("type", 0, "NAME", &options.type,
				    "list only the topics of this type"),
			OPTION_FLAG("topics", 0, &options.topics_only, "list only the topics"),
			OPTION_FLAG("services", 0, &options.services_only,
				    "list only the services"),
			OPTION_FLAG("names", 0, &options.names_only,
				    "print only the names, without measuring rates"),
			OPTION_DURATION(
				"interval", 'i', "TIME", &options.interval_ns,
				"measure rates over TIME (default: up to 1.2s; 0: no rates)"),
			{},
		},
	.rules =
		(const struct option_rule[]){
			RULE_CONFLICT("all-domains", "domain"),
			RULE_CONFLICT("topics", "services"),
			RULE_CONFLICT("names", "interval"),
			RULE_UNSUPPORTED("show-types", 't',
					 "omit it, because the types are always shown"),
			RULE_UNSUPPORTED("verbose", 'v',
					 "'topicctl info TOPIC' shows a topic's endpoints"),
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "List the topics of the current domain", "topicctl list" },
			{ "Measure slow topics under sensors/",
			  "topicctl list sensors/ --interval 5s" },
			{},
		},
	.run = run_list,
};
