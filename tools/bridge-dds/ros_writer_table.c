// SPDX-License-Identifier: MIT
#include <search.h>
#include <sys/param.h>

#include "cli/clock.h"
#include "ros_writer_table.h"
#include "util/alloc.h"
#include "util/units.h"

/* A new writer may match the bridge's reader, and publish, before the bridge discovers the writer. */
#define DISCOVERY_DELAY_NS (2 * NS_PER_SECOND)
/* Bounds the time for which the messages of a host whose clock is behind are taken for history. */
#define HISTORY_TIMEOUT_NS (10 * NS_PER_SECOND)

struct writer_state {
	uint64_t handle; /* must be first, for compare_handles() */
	uint64_t last_sequence;
	uint32_t history_count;
	bool is_live;
};

static int compare_handles(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static struct writer_state *find_or_add_writer(struct ros_writer_table *table, uint64_t handle)
{
	struct writer_state **found = tfind(&handle, &table->tree, compare_handles), *writer;

	if (found)
		return *found;
	writer = check_alloc(calloc(1, sizeof(*writer)));
	writer->handle = handle;
	check_alloc(tsearch(writer, &table->tree, compare_handles));
	return writer;
}

static bool is_history(const struct ros_writer_table *table, const struct writer_info *info,
		       const struct opaque_sample *sample)
{
	int64_t connect_time_ns =
		MAX(table->subscribe_time_ns, info->discovery_time_ns - DISCOVERY_DELAY_NS);

	return info->qos & QOS_DURABLE && sample->base.timestamp.v < connect_time_ns &&
	       (int64_t)get_realtime_ns() < connect_time_ns + HISTORY_TIMEOUT_NS;
}

struct sample_status ros_writer_table_add_sample(struct ros_writer_table *table, uint64_t handle,
						 const struct writer_info *info,
						 const struct opaque_sample *sample)
{
	struct sample_status status = {};
	struct writer_state *writer;

	pthread_mutex_lock(&table->lock);
	writer = find_or_add_writer(table, handle);
	if (writer->last_sequence && sample->sequence > writer->last_sequence)
		status.lost_count = sample->sequence - writer->last_sequence - 1;
	writer->last_sequence = MAX(writer->last_sequence, sample->sequence);
	writer->is_live = writer->is_live || !is_history(table, info, sample);
	if (!writer->is_live)
		status.history_index = ++writer->history_count;
	pthread_mutex_unlock(&table->lock);
	return status;
}

void ros_writer_table_remove(struct ros_writer_table *table, uint64_t handle)
{
	struct writer_state *writer;

	pthread_mutex_lock(&table->lock);
	writer = find_or_add_writer(table, handle);
	tdelete(writer, &table->tree, compare_handles);
	pthread_mutex_unlock(&table->lock);
	free(writer);
}

void ros_writer_table_clear(struct ros_writer_table *table)
{
	tdestroy(table->tree, free);
	table->tree = NULL;
}
