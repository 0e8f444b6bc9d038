// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "cli/clock.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/report.h"
#include "stats.h"
#include "util/json_append.h"
#include "util/units.h"

#define REPORT_INTERVAL_NS (5 * NS_PER_SECOND)

struct counter {
	enum {
		COUNTER_TRAFFIC,
		COUNTER_JSON_ONLY,
		COUNTER_ERROR, /* omitted from the text form while it is 0 */
	} kind;
	const char *json_key;
	const char *label;
	uint64_t value;
};

static void print_json(const struct counter *counters, size_t count)
{
	struct buffer json = {};

	buffer_add_string(&json, "{");
	for (size_t i = 0; i < count; i++)
		json_append_count(&json, counters[i].json_key, counters[i].value);
	buffer_add_string(&json, "}");
	json_print_line(&json);
	buffer_free(&json);
	flush_output();
}

static void print_text(const struct counter *counters, size_t count, const char *line_name)
{
	char text[512] = "";
	int length = 0;

	for (const struct counter *counter = counters; counter < counters + count; counter++)
		if (counter->kind == COUNTER_TRAFFIC ||
		    (counter->kind == COUNTER_ERROR && counter->value))
			length += snprintf(text + length, sizeof(text) - length, "%s%" PRIu64 " %s",
					   length ? ", " : "", counter->value, counter->label);
	report_notice("%s: %s", line_name, text);
}

void stats_report(struct serial_stats *stats, const struct topicdev_packet_stats *parser_stats,
		  const char *line_name, bool is_final)
{
	const uint64_t *faults = parser_stats->faults;
	const struct counter counters[] = {
		{ COUNTER_TRAFFIC, "received", "received",
		  parser_stats->packets - stats->oversized },
		{ COUNTER_TRAFFIC, "sent", "sent", stats->sent },
		{ COUNTER_JSON_ONLY, "connections", NULL, stats->connections },
		{ COUNTER_ERROR, "damaged", "damaged", faults[TOPICDEV_PACKET_DAMAGED] },
		{ COUNTER_ERROR, "unknown_key", "with an unknown key",
		  faults[TOPICDEV_PACKET_UNKNOWN_KEY] },
		{ COUNTER_ERROR, "wrong_length", "of the wrong length",
		  faults[TOPICDEV_PACKET_WRONG_LENGTH] + stats->oversized },
		{ COUNTER_ERROR, "wrong_version", "of the wrong version",
		  faults[TOPICDEV_PACKET_WRONG_VERSION] },
		{ COUNTER_ERROR, "noise_bytes", "bytes of noise", parser_stats->noise_bytes },
		{ COUNTER_ERROR, "unpublished", "not published", stats->unpublished },
		{ COUNTER_ERROR, "unsent", "not sent", stats->unsent },
		{ COUNTER_ERROR, "unsent_wrong_length", "not sent because of their length",
		  stats->unsent_wrong_length },
	};
	uint64_t error_count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		if (counters[i].kind == COUNTER_ERROR)
			error_count += counters[i].value;
	if (!is_final && (error_count == stats->reported_error_count ||
			  get_monotonic_ns() < stats->next_report_ns))
		return;
	stats->reported_error_count = error_count;
	stats->next_report_ns = get_monotonic_ns() + REPORT_INTERVAL_NS;

	if (common_options.json)
		print_json(counters, ARRAY_SIZE(counters));
	else
		print_text(counters, ARRAY_SIZE(counters), line_name);
}
