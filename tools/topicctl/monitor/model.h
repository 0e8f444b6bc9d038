/* SPDX-License-Identifier: MIT */
/* The monitor's table of topics: their samples, filter and sort order. */
#ifndef TOPICCTL_MONITOR_MODEL_H
#define TOPICCTL_MONITOR_MODEL_H

#include <limits.h>

#include "listing/topic_list.h"

#define TREND_LENGTH 32

struct row {
	const struct topicdev_topic *topic;
	struct topic_rate rate;
	float trend[TREND_LENGTH]; /* recent rates in Hz, with the newest last */
	double queue_fill; /* of the fullest queue, from 0 to 1 */
	int64_t lag_ns; /* the age of the oldest queued message or call, or 0 */
	uint64_t lost_count; /* the sum over the attached subscribers */
	uint64_t queued_call_count; /* only of a service */
	int64_t last_loss_ns;
};

enum sort_key {
	SORT_NAME,
	SORT_RATE,
	SORT_BANDWIDTH,
	SORT_QUEUE,
	SORT_LOST,
	SORT_LAG,
	SORT_KEY_COUNT,
};

extern const char *const sort_key_names[SORT_KEY_COUNT + 1];

struct model {
	struct topicdev_filter filter;
	struct topic_list list;
	struct row *rows; /* one for each entry of @list, in the same order */

	char pattern[NAME_MAX + 1]; /* a case-insensitive substring of the name or the type */
	int sort_key;
	bool reverse;
	const struct row **visible_rows; /* the rows that match @pattern, sorted */
	int visible_count;
};

/* Takes a new sample of all topics. Returns 0 or a library error. */
int model_update(struct model *model);

/* Rebuilds visible_rows after a change of the pattern or the sort order. */
void model_filter_and_sort(struct model *model);

void model_close(struct model *model);

/* Returns true for a few seconds after a subscriber of @row's topic has lost a message. */
bool row_has_recent_loss(const struct model *model, const struct row *row);

#endif
