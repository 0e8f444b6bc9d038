// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "listing/endpoint_list.h"
#include "model.h"
#include "util/alloc.h"
#include "util/units.h"

#define LOSS_HIGHLIGHT_NS (3 * NS_PER_SECOND)

const char *const sort_key_names[SORT_KEY_COUNT + 1] = { "name",  "rate", "bandwidth",
							 "queue", "lost", "lag" };

static void sample_queues(struct row *row, int64_t now_ns, bool is_first_sample)
{
	struct endpoint_list endpoints;
	uint64_t lost_count = 0;

	endpoint_list_load(&endpoints, row->topic->domain, row->topic->name);
	row->queue_fill = 0;
	row->lag_ns = 0;
	for_each_endpoint(endpoint, &endpoints) {
		/*
		 * A member is counted in its group. A passive subscriber that evicts, such as a
		 * monitor, loses messages by design.
		 */
		if (endpoint->state != TOPICDEV_ATTACHED || endpoint->group_id ||
		    (endpoint->passive && policy_evicts_messages(endpoint->policy)))
			continue;
		row->queue_fill = fmax(row->queue_fill, subscriber_get_queue_fill(endpoint));
		row->lag_ns = MAX(row->lag_ns, subscriber_get_lag_ns(endpoint));
		lost_count += subscriber_count_lost(endpoint);
	}
	if (lost_count > row->lost_count && !is_first_sample)
		row->last_loss_ns = now_ns;
	row->lost_count = lost_count;
	endpoint_list_free(&endpoints);
}

static void sample_calls(struct row *row)
{
	struct endpoint_list endpoints;

	endpoint_list_load(&endpoints, row->topic->domain, row->topic->name);
	row->queued_call_count = count_queued_calls(&endpoints);
	row->lag_ns = 0;
	for_each_endpoint(endpoint, &endpoints)
		if (endpoint->role == TOPICDEV_PUBLISHER)
			row->lag_ns = MAX(row->lag_ns, subscriber_get_lag_ns(endpoint));
	endpoint_list_free(&endpoints);
}

/* Only a publish fills a queue, so an idle topic with empty queues needs no system call. */
static bool may_have_queue_changes(const struct row *row, const struct topicdev_topic *old)
{
	const struct topicdev_topic *topic = row->topic;

	if (row->queue_fill || row->lost_count)
		return true;
	return topic->subscribers + topic->passive && topic->messages &&
	       (!old || old->messages != topic->messages ||
		old->subscribers != topic->subscribers || old->passive != topic->passive);
}

/* A topic that is slower than the sampling keeps its rate until it has been idle for two periods. */
static void sample_rate(struct row *row, const struct topic_list *previous,
			const struct topic_list *current)
{
	struct topic_rate rate = compute_topic_rate(previous, current, row->topic);
	double idle_ns = (double)(current->time_ns - (int64_t)row->topic->last_publish_ns);

	if (rate.hz || idle_ns * row->rate.hz > 2 * NS_PER_SECOND)
		row->rate = rate;
	memmove(row->trend, row->trend + 1, sizeof(row->trend) - sizeof(*row->trend));
	row->trend[TREND_LENGTH - 1] = (float)row->rate.hz;
}

int model_update(struct model *model)
{
	struct topic_list topics;
	struct row *rows;
	int err = topic_list_load(&topics, &model->filter);

	if (err)
		return err;
	rows = check_alloc(calloc(topics.count + 1, sizeof(*rows)));
	for_each_topic(topic, &topics) {
		const struct topicdev_topic *old =
			topic_list_find(&model->list, topic->domain, topic->name);
		struct row *row = &rows[topic - topics.topics];

		if (old && old->id != topic->id)
			old = NULL;
		if (old)
			*row = model->rows[old - model->list.topics];
		row->topic = topic;
		sample_rate(row, &model->list, &topics);
		if (topic->service)
			sample_calls(row);
		else if (may_have_queue_changes(row, old))
			sample_queues(row, topics.time_ns, !model->list.time_ns);
	}
	model_close(model);
	model->list = topics;
	model->rows = rows;
	model->visible_rows = check_alloc(calloc(topics.count + 1, sizeof(struct row *)));
	model_filter_and_sort(model);
	return 0;
}

void model_close(struct model *model)
{
	topic_list_free(&model->list);
	free(model->rows);
	free(model->visible_rows);
}

static double get_sort_value(const struct row *row, enum sort_key key)
{
	switch (key) {
	case SORT_RATE:
		return row->rate.hz;
	case SORT_BANDWIDTH:
		return row->rate.bytes_per_second;
	case SORT_QUEUE:
		return row->queue_fill;
	case SORT_LOST:
		return (double)row->lost_count;
	case SORT_LAG:
		return (double)row->lag_ns;
	default:
		return 0;
	}
}

/* Sorts by descending value. Ties keep the order of model->rows, which is by name. */
static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row *a = *(const struct row *const *)left;
	const struct row *b = *(const struct row *const *)right;
	const struct model *model = context;
	double value_a = get_sort_value(a, model->sort_key),
	       value_b = get_sort_value(b, model->sort_key);
	int order = (value_a < value_b) - (value_a > value_b) ?: (a > b) - (a < b);

	return model->reverse ? -order : order;
}

static bool matches_pattern(const struct topicdev_topic *topic, const char *pattern)
{
	/* Listed names have no leading slash, but "/odom" must still match "odom". */
	const char *prefix = topicdev_canonical_name(pattern);

	return strcasestr(topic->name, pattern) || strcasestr(topic->type.name, pattern) ||
	       !strncasecmp(topic->name, prefix, strlen(prefix));
}

void model_filter_and_sort(struct model *model)
{
	model->visible_count = 0;
	for (const struct row *row = model->rows; row < model->rows + model->list.count; row++)
		if (matches_pattern(row->topic, model->pattern))
			model->visible_rows[model->visible_count++] = row;
	qsort_r(model->visible_rows, model->visible_count, sizeof(struct row *), compare_rows,
		model);
}

bool row_has_recent_loss(const struct model *model, const struct row *row)
{
	return row->last_loss_ns && model->list.time_ns - row->last_loss_ns < LOSS_HIGHLIGHT_NS;
}
