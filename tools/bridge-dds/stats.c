// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/output.h"
#include "cli/report.h"
#include "stats.h"
#include "util/json_append.h"
#include "util/units.h"

/* The last counters, which are printed only for a service. */
#define SERVICE_COUNTER_COUNT 2

bool stats_are_zero(const struct topic_stats *stats)
{
	return !stats->sent && !stats->capped && !stats->lost_out && !stats->received &&
	       !stats->lost_in && !stats->duplicates && !stats->calls;
}

void stats_print(const struct topic_stats *stats, const char *topic)
{
	const struct {
		const char *name;
		uint64_t value;
	} counters[] = {
		{ "sent", stats->sent },	 { "capped", stats->capped },
		{ "lost_out", stats->lost_out }, { "received", stats->received },
		{ "lost_in", stats->lost_in },	 { "duplicates", stats->duplicates },
		{ "calls", stats->calls },	 { "failed_calls", stats->failed_calls },
	};
	size_t count = ARRAY_SIZE(counters) - (stats->calls ? 0 : SERVICE_COUNTER_COUNT);

	if (common_options.json) {
		struct buffer json = {};

		buffer_add_string(&json, "{");
		json_append_text(&json, "topic", topic);
		for (size_t i = 0; i < count; i++)
			json_append_count(&json, counters[i].name, counters[i].value);
		buffer_add_string(&json, "}");
		json_print_line(&json);
		buffer_free(&json);
		return;
	}
	text_print(topic, 0);
	for (size_t i = 0; i < count; i++)
		printf("%s %s %" PRIu64, i ? "," : ":", counters[i].name, counters[i].value);
	putchar('\n');
}

static void report_loss(const char *topic, const char *direction, uint64_t lost, uint64_t *reported)
{
	if (lost != *reported)
		report_notice("%s: lost %" PRIu64 " %s message%s (%" PRIu64 " in total)", topic,
			      lost - *reported, direction, get_plural_suffix(lost - *reported),
			      lost);
	*reported = lost;
}

void stats_report_losses(struct topic_stats *stats, const char *topic)
{
	report_loss(topic, "outgoing", stats->lost_out, &stats->reported_lost_out);
	report_loss(topic, "incoming", stats->lost_in, &stats->reported_lost_in);
}
