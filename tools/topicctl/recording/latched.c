// SPDX-License-Identifier: MIT
#include <search.h>

#include "contract.h"
#include "latched.h"
#include "util/units.h"

/* As a stream's first_time, this makes cursors skip the stream. */
#define NEVER UINT64_MAX
#define SEARCH_GROWTH_FACTOR 8

/* The history of one publisher of one topic. Its streams may be in several files. */
struct latch {
	char *key;
	uint32_t depth;
	uint64_t search_start; /* the earliest log time searched, or NEVER */
	uint64_t message_count; /* from @search_start to the start of the selected range */
};

static int compare_latches(const void *a, const void *b)
{
	return strcmp(((const struct latch *)a)->key, ((const struct latch *)b)->key);
}

static void free_latch(void *latch)
{
	free(((struct latch *)latch)->key);
	free(latch);
}

/* Returns the latch of @stream, which is added to @tree if it is new. */
static struct latch *get_latch(void **tree, const struct mcap_stream *stream)
{
	struct latch *new_latch = check_alloc(calloc(1, sizeof(*new_latch))), *latch;

	new_latch->key = contract_format_latch_key(&stream->channel);
	new_latch->search_start = NEVER;
	latch = *(struct latch **)check_alloc(tsearch(new_latch, tree, compare_latches));
	if (latch != new_latch)
		free_latch(new_latch);
	if (stream->selected)
		latch->depth = MAX(latch->depth, contract_get_history(&stream->channel));
	return latch;
}

/*
 * Recounts, over the time range of @query, the messages of each latch that has fewer than its
 * depth. @latches is indexed like @input->streams. Returns false if no latch needed a recount.
 */
static bool recount_incomplete_latches(const struct recording *input, struct latch **latches,
				       const struct mcap_query *query)
{
	const struct mcap_stream *stream;
	struct mcap_message message;
	struct mcap_cursor *cursor;
	bool any_incomplete = false;

	/* Two loops, because streams that share a latch must all see its previous count. */
	for (size_t i = 0; i < input->stream_count; i++)
		input->streams[i]->first_time =
			latches[i]->message_count < latches[i]->depth ? 0 : NEVER;
	for (size_t i = 0; i < input->stream_count; i++) {
		if (input->streams[i]->first_time == NEVER)
			continue;
		latches[i]->search_start = query->first_time;
		latches[i]->message_count = 0;
		any_incomplete = true;
	}

	cursor = mcap_cursor_open(query);
	while ((stream = mcap_cursor_next(cursor, &message)))
		latches[stream->user_index]->message_count++;
	mcap_cursor_close(cursor);
	/* A later pass reads the same messages. */
	for (size_t i = 0; i < input->stream_count; i++)
		if (input->streams[i]->first_time != NEVER)
			input->streams[i]->skipped_count = 0;
	return any_incomplete;
}

int restore_latched_messages(const struct recording *input, message_handler handler, void *context)
{
	struct mcap_query query = input->query;
	const struct mcap_stream *stream;
	uint64_t step_ns = NS_PER_SECOND;
	struct mcap_message message;
	struct mcap_cursor *cursor;
	struct latch **latches;
	void *tree = NULL;
	int status = 0;

	if (!query.first_time)
		return 0;
	latches = check_alloc(calloc(input->stream_count + 1, sizeof(void *)));
	for (size_t i = 0; i < input->stream_count; i++)
		latches[i] = get_latch(&tree, input->streams[i]);

	/* Search backwards in growing steps, so that a seek reads little of a long recording. */
	query.last_time = query.first_time - 1;
	do {
		query.first_time -= MIN(query.first_time, step_ns);
		step_ns = MIN(step_ns, UINT64_MAX / SEARCH_GROWTH_FACTOR) * SEARCH_GROWTH_FACTOR;
	} while (recount_incomplete_latches(input, latches, &query) &&
		 query.first_time > input->time_range.start);

	for (size_t i = 0; i < input->stream_count; i++)
		input->streams[i]->first_time = latches[i]->search_start;
	cursor = mcap_cursor_open(&query);
	while (!status && (stream = mcap_cursor_next(cursor, &message))) {
		struct latch *latch = latches[stream->user_index];

		message.log_time = input->query.first_time;
		/* The topic may have been replaced by one without a history. */
		if (latch->message_count-- <= latch->depth &&
		    contract_get_history(&stream->channel))
			status = handler(context, stream, &message);
	}
	mcap_cursor_close(cursor);

	for_each_stream(s, input)
		(*s)->first_time = 0;
	tdestroy(tree, free_latch);
	free(latches);
	return status;
}
