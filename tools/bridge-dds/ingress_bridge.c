// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/param.h>

#include "ingress_bridge.h"
#include "log.h"
#include "stream.h"

#define PUBLISH_BATCH_SIZE 256
#define MAX_SOURCES 1024

/*
 * One remote host. This state outlives the host's streams, so after a restart or a link failure
 * the sequence numbers identify duplicates and lost messages.
 */
struct bridge_source {
	struct proxy_source base;
	struct bridge_source *next;
	uint64_t host_id;

	/* The latest stream */
	uint64_t writer;
	uint64_t stream_id;
	uint64_t last_sample_number;
	bool is_resumed; /* an earlier stream carried messages of the same topic */

	/* The remote topic */
	uint64_t topic_id;
	struct opaque_sample *offer; /* NULL until the first offer arrives */
	struct topicdev_topic contract; /* points into offer */
	size_t contract_size; /* in offer, after the header */
	bool has_received;
	uint64_t next_sequence;
	uint64_t newest_time_ns;
};

static const struct topicdev_topic *get_contract(struct proxy_source *base)
{
	struct bridge_source *source = (struct bridge_source *)base;

	return source->offer ? &source->contract : NULL;
}

static void drop_offer(struct bridge_source *source)
{
	proxy_source_remove_except(&source->base, NULL, 0);
	if (source->offer)
		ddsi_serdata_unref(&source->offer->base);
	source->offer = NULL;
}

static void reset_sequence(struct bridge_source *source)
{
	source->has_received = false;
	source->is_resumed = false;
	source->newest_time_ns = 0;
}

static void free_list(struct bridge_source **link)
{
	while (*link) {
		struct bridge_source *source = *link;

		*link = source->next;
		drop_offer(source);
		free(source);
	}
}

void bridge_sources_free(struct bridge_sources *sources)
{
	free_list(&sources->list);
}

/* Moves the result to the front, so that a full list evicts the least recently used source. */
static struct bridge_source *find_or_add_source(struct bridge_sources *sources, uint64_t host_id)
{
	struct bridge_source **link = &sources->list, *source;

	for (int position = 1; *link && (*link)->host_id != host_id; position++) {
		if (position == MAX_SOURCES)
			free_list(link);
		else
			link = &(*link)->next;
	}
	source = *link ?: check_alloc(calloc(1, sizeof(*source)));
	*link = source->next;
	source->base.group = sources->proxies;
	source->base.get_contract = get_contract;
	source->host_id = host_id;
	source->next = sources->list;
	sources->list = source;
	return source;
}

/* Gives @source one proxy for each publisher that the rest of an offer lists. */
static void update_proxies(struct bridge_source *source, struct stream_reader *reader)
{
	uint64_t ids[STREAM_MAX_PUBLISHERS];
	size_t count = stream_read_publishers(reader, ids);

	for (size_t i = 0; i < count; i++)
		proxy_source_get_proxy(&source->base, ids[i]);
	if (count)
		proxy_source_remove_except(&source->base, ids, count);
	else if (!proxy_source_is_active(&source->base))
		proxy_source_get_proxy(&source->base, ALL_PUBLISHERS);
}

static bool handle_offer(struct bridge_source *source, struct opaque_sample *sample,
			 struct stream_reader *reader)
{
	const unsigned char *start = reader->next;
	struct topicdev_topic contract;
	size_t size;

	if (!stream_read_contract(reader, &contract))
		return false;
	size = reader->next - start;
	/* If the publisher restarted with the same contract, the local topic is not interrupted. */
	if (!source->offer || size != source->contract_size ||
	    memcmp(start, source->offer->bytes + STREAM_HEADER_SIZE, size) != 0) {
		drop_offer(source);
		source->offer = (struct opaque_sample *)ddsi_serdata_ref(&sample->base);
		source->contract = contract;
		source->contract_size = size;
		source->base.clock = contract.clock;
		source->base.history = contract.history;
	}
	update_proxies(source, reader);
	return true;
}

static bool is_duplicate(const struct bridge_source *source, struct proxy_publisher *proxy,
			 const struct stream_record *record,
			 const struct topicdev_outgoing *message)
{
	struct dedup_cache *cache = source->base.group->dedup_cache;

	/* Compare the time too: reloading the module restarts topic ids and sequence numbers. */
	if (source->has_received && record->sequence < source->next_sequence &&
	    record->time_ns <= source->newest_time_ns)
		return true;
	if (!cache || !dedup_cache_consume(cache, message))
		return false;
	proxy_publisher_retain(proxy, message);
	return true;
}

/* Counts the messages before @sequence that did not arrive, except for @skipped_count of them. */
static void count_gap(struct bridge_sources *sources, const struct bridge_source *source,
		      uint64_t sequence, uint32_t skipped_count)
{
	uint64_t expected = source->next_sequence + skipped_count;
	uint64_t gap, already_counted;

	if (!source->has_received || sequence <= expected)
		return;
	gap = sequence - expected;
	already_counted = sources->rejected_count;
	already_counted = MIN(already_counted, gap);
	sources->rejected_count -= already_counted;
	sources->proxies->local->stats.lost_in += gap - already_counted;
}

static void count_trailing_gap(struct bridge_sources *sources, struct bridge_source *source,
			       uint64_t end_sequence)
{
	count_gap(sources, source, end_sequence, 0);
	if (source->has_received)
		source->next_sequence = MAX(source->next_sequence, end_sequence);
}

static void advance_sequence(struct bridge_source *source, const struct stream_record *record)
{
	source->has_received = true;
	source->next_sequence = record->sequence + 1;
	source->newest_time_ns = MAX(source->newest_time_ns, record->time_ns);
}

static bool publish_records(struct bridge_sources *sources, struct bridge_source *source,
			    const struct stream_header *header, struct stream_reader *reader)
{
	struct topicdev_outgoing messages[PUBLISH_BATCH_SIZE];
	struct proxy_publisher *proxy =
		proxy_source_get_proxy(&source->base, stream_peek_trailer(reader, header));
	bool is_history = header->kind == STREAM_HISTORY;
	struct stream_record record;
	size_t count = 0;

	for (uint32_t i = 0; i < header->record_count && stream_read_record(reader, &record); i++) {
		messages[count] = (struct topicdev_outgoing){ .data = record.data,
							      .size = record.size,
							      .source_time_ns = record.time_ns };
		if (is_history && is_duplicate(source, proxy, &record, &messages[count])) {
			sources->proxies->local->stats.duplicates++;
			if (!source->has_received || record.sequence >= source->next_sequence)
				advance_sequence(source, &record);
			continue;
		}
		/* The history of several publishers has gaps that are not losses. */
		if (!is_history || source->is_resumed)
			count_gap(sources, source, record.sequence, record.skipped_count);
		advance_sequence(source, &record);
		if (++count == PUBLISH_BATCH_SIZE) {
			proxy_publisher_publish(proxy, messages, count, is_history);
			count = 0;
		}
	}
	proxy_publisher_publish(proxy, messages, count, is_history);
	return !reader->failed;
}

/* Returns false if @sample is malformed. */
static bool handle_sample(struct bridge_sources *sources, struct opaque_sample *sample,
			  uint64_t writer)
{
	struct local_topic *local = sources->proxies->local;
	struct bridge_source *source;
	struct stream_header header;
	struct stream_reader reader;

	if (!stream_read_header(&reader, sample, &header))
		return false;
	source = find_or_add_source(sources, header.host_id);
	source->writer = writer;
	/* After a writer's lease expires, Cyclone may deliver that writer's samples again. */
	if (header.stream_id == source->stream_id &&
	    header.sample_number <= source->last_sample_number) {
		local->stats.duplicates += header.record_count;
		return true;
	}
	if (source->stream_id != header.stream_id)
		source->is_resumed = source->has_received;
	source->stream_id = header.stream_id;
	source->last_sample_number = header.sample_number;
	if (source->topic_id != header.topic_id) {
		reset_sequence(source);
		/* A best-effort stream has lost the offer of the new topic. */
		if (header.kind != STREAM_OFFER)
			drop_offer(source);
	}
	source->topic_id = header.topic_id;

	switch (header.kind) {
	case STREAM_OFFER:
		return handle_offer(source, sample, &reader);
	case STREAM_HISTORY:
	case STREAM_LIVE:
		return publish_records(sources, source, &header, &reader);
	case STREAM_WITHDRAW:
		count_trailing_gap(sources, source, stream_peek_trailer(&reader, &header));
		if (has_history_per_publisher(&source->contract))
			proxy_source_remove_except(&source->base, NULL, 0);
		else
			proxy_source_suspend(&source->base);
		break;
	case STREAM_END:
		count_trailing_gap(sources, source, stream_peek_trailer(&reader, &header));
		/* A remote host must not close a topic that has local publishers. */
		if (!local_topic_get_presence(local).has_publishers)
			proxy_source_close_topic(&source->base);
		drop_offer(source);
		reset_sequence(source);
		break;
	case STREAM_FRAGMENT:
		/* The ingress reassembles valid fragments before it queues them. */
		return false;
	}
	return true;
}

void bridge_sources_receive(struct bridge_sources *sources, struct opaque_sample *sample,
			    uint64_t writer)
{
	if (!handle_sample(sources, sample, writer))
		log_warning(sources->proxies->local->name,
			    "another bridge sent a malformed sample");
}

void bridge_sources_remove_writer(struct bridge_sources *sources, uint64_t writer)
{
	for (struct bridge_source *source = sources->list; source; source = source->next)
		if (source->writer == writer)
			proxy_source_suspend(&source->base);
}
