// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/stop.h"
#include "egress.h"
#include "log.h"
#include "settings.h"
#include "util/frame_notice.h"
#include "util/units.h"

#define BATCH_MESSAGES 256
#define BATCH_BYTES (64 << 10)
#define MIN_MATCH_BACKOFF_NS (5 * NS_PER_MS)
#define MAX_MATCH_BACKOFF_NS (200 * NS_PER_MS)
#define PAUSE_POLL_INTERVAL_NS (10 * NS_PER_MS)
#define RESUBSCRIBE_BACKOFF_NS NS_PER_SECOND
/* How long a stopping egress waits for a link that makes no progress. */
#define DRAIN_TIMEOUT_NS NS_PER_SECOND
/* The unused --bandwidth that may accumulate, so that a thread that wakes late can catch up. */
#define BANDWIDTH_BURST_NS (20 * NS_PER_MS)

static struct topicdev_subscriber *get_subscriber(struct egress *egress)
{
	return subscriber_chain_get_current(&egress->subscribers);
}

/* Waits for @events on @fd, for @deadline_ns or for wake_fd. Returns the revents of @fd. */
static int wait_for_events(struct egress *egress, int fd, short events, int64_t deadline_ns)
{
	struct pollfd fds[] = {
		{ .fd = fd, .events = events },
		{ .fd = egress->wake_fd, .events = POLLIN },
	};
	struct timespec timeout;
	int64_t remaining_ns;

	do {
		remaining_ns = deadline_ns - get_monotonic_ns();
		if (remaining_ns <= 0 || egress->stopping)
			return 0;
		timeout = (struct timespec){ remaining_ns / NS_PER_SECOND,
					     remaining_ns % NS_PER_SECOND };
	} while (ppoll(fds, 2, deadline_ns == NO_DEADLINE ? NULL : &timeout, NULL) < 0 &&
		 errno == EINTR);
	if (fds[1].revents)
		eventfd_read(egress->wake_fd, &(eventfd_t){ 0 });
	return fds[0].revents;
}

static void count_dropped(struct egress *egress, uint64_t count)
{
	if (egress->rate_interval_ns)
		egress->local->stats.capped += count;
	else
		egress->local->stats.lost_out += count;
}

/* Subscribes to the next topic if the current one has ended while the egress has a backlog. */
static void prepare_for_restart(struct egress *egress)
{
	count_dropped(egress, subscriber_chain_extend(&egress->subscribers));
}

void egress_sleep_until(struct egress *egress, int64_t deadline_ns)
{
	while (!egress->stopping && get_monotonic_ns() < deadline_ns)
		if (wait_for_events(egress, subscriber_chain_get_end_fd(&egress->subscribers), 0,
				    deadline_ns))
			prepare_for_restart(egress);
}

/* Adds the queue's new evictions to the statistics. Returns the number of queued messages. */
static uint64_t count_evictions(struct egress *egress)
{
	struct topicdev_status status;
	uint64_t evictions;

	if (topicdev_subscriber_status(get_subscriber(egress), &status))
		return 0;
	evictions = status.rejected + status.dropped + status.overwritten;
	count_dropped(egress, evictions - egress->counted_evictions);
	egress->counted_evictions = evictions;
	return status.queued;
}

/* Reserves @size bytes of --bandwidth, which all threads share. Returns when to send them. */
static int64_t reserve_bandwidth(size_t size)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static int64_t reserved_until_ns;
	int64_t start_ns = get_monotonic_ns() - BANDWIDTH_BURST_NS;

	pthread_mutex_lock(&lock);
	start_ns = MAX(start_ns, reserved_until_ns);
	reserved_until_ns =
		start_ns + (int64_t)(size * (uint64_t)NS_PER_SECOND / dds_options.bandwidth);
	pthread_mutex_unlock(&lock);
	return start_ns;
}

/* Returns false if a stop request ended the wait. */
static bool wait_for_bandwidth(struct egress *egress, size_t size)
{
	int64_t send_time_ns = reserve_bandwidth(size);

	if (get_monotonic_ns() >= send_time_ns)
		return true;
	dds_write_flush(egress->writer->entity);
	egress_sleep_until(egress, send_time_ns);
	return get_monotonic_ns() >= send_time_ns;
}

static bool write_with_retry(struct egress *egress, struct opaque_sample *sample)
{
	int64_t stalled_ns = 0, backoff_ns = MIN_MATCH_BACKOFF_NS;
	dds_return_t result = DDS_RETCODE_TIMEOUT;
	struct endpoint *writer = egress->writer;

	while (stalled_ns < DRAIN_TIMEOUT_NS) {
		/* An incompatible reader never matches, and a later one would get stale data. */
		if (!writer->matched_count && (egress->stopping || writer->has_incompatible_peer))
			break;
		if (egress->blocking_is_requested && egress->ops->is_paused(egress) &&
		    !egress->stopping) {
			dds_write_flush(writer->entity);
			egress_sleep_until(egress, get_monotonic_ns() + PAUSE_POLL_INTERVAL_NS);
		} else if (writer->matched_count) {
			result = dds_forwardcdr(writer->entity, ddsi_serdata_ref(&sample->base));
			if (result != DDS_RETCODE_TIMEOUT)
				break;
			stalled_ns += egress->stopping ? WRITE_TIMEOUT_NS : 0;
		} else {
			egress_sleep_until(egress, get_monotonic_ns() + backoff_ns);
			if (backoff_ns < MAX_MATCH_BACKOFF_NS)
				backoff_ns *= 2;
		}
		count_evictions(egress);
		prepare_for_restart(egress);
	}
	if (result < 0 && result != DDS_RETCODE_TIMEOUT)
		log_warning(egress->local->name, "cannot write to DDS: %s", dds_strretcode(result));
	/* A blocked write succeeds when its last reader leaves, although the sample is lost. */
	return result >= 0 && writer->matched_count;
}

bool egress_write(struct egress *egress, struct opaque_sample *sample, uint64_t time_ns,
		  size_t message_count)
{
	struct topic_stats *stats = &egress->local->stats;
	bool written;

	sample->base.timestamp.v = (int64_t)time_ns;
	written = !egress->discards_backlog &&
		  (!dds_options.bandwidth || wait_for_bandwidth(egress, sample->size)) &&
		  write_with_retry(egress, sample);
	if (written) {
		stats->sent += message_count;
		egress->sent_count += message_count;
	} else {
		stats->lost_out += message_count;
		egress->discards_backlog = egress->stopping;
	}
	ddsi_serdata_unref(&sample->base);
	return written;
}

/* Calls begin_topic if the subscriber has attached to a different topic. */
static void refresh_topic(struct egress *egress)
{
	struct topicdev_topic *topic;

	if (topicdev_subscriber_topic(get_subscriber(egress), &topic))
		return;
	if (!topic->id || (egress->topic && egress->topic->id == topic->id)) {
		free(topic);
		return;
	}
	free(egress->topic);
	egress->topic = topic;
	egress->cannot_block = !topic->allow_blocking;
	egress->can_send = egress->ops->begin_topic(egress);
}

static struct origin_cache_entry *get_origin_entry(struct egress *egress, uint64_t publisher_id)
{
	return &egress->origin_cache[publisher_id % EGRESS_ORIGIN_CACHE_SIZE];
}

/* A message that a bridge published is never forwarded again, so bridges cannot form a loop. */
static bool is_from_bridge(struct egress *egress, uint64_t publisher_id, bool is_history)
{
	enum publisher_origin origin = get_origin_entry(egress, publisher_id)->origin;

	/* The history of a closed publisher may come from a previous run of this bridge. */
	if (origin == ORIGIN_UNKNOWN)
		return is_history && settings_allow_ingress(egress->local->name);
	return origin == ORIGIN_BRIDGE;
}

static void send_records(struct egress *egress, const struct stream_record *records, size_t count,
			 bool is_history)
{
	if (!count)
		return;
	if (egress->can_send)
		egress->ops->send_records(egress, records, count, is_history);
	else
		egress->local->stats.lost_out += count;
	if (egress->rate_interval_ns)
		egress->next_send_ns = get_monotonic_ns() + egress->rate_interval_ns;
}

/* @offset_ns is Unix time minus the clock of publish times. */
static uint64_t get_record_time_ns(const struct egress *egress,
				   const struct topicdev_message *message, uint64_t offset_ns)
{
	enum topicdev_clock clock = egress->topic ? egress->topic->clock : TOPICDEV_CLOCK_UNIX;

	if (clock == TOPICDEV_CLOCK_DEVICE && egress->ops->keeps_device_time)
		return message->source_time_ns;
	if (clock == TOPICDEV_CLOCK_DEVICE || !message->source_time_ns)
		return message->publish_time_ns + offset_ns;
	return message->source_time_ns + (clock == TOPICDEV_CLOCK_MONOTONIC ? offset_ns : 0);
}

static void forward_batch(struct egress *egress, const struct topicdev_message **messages,
			  int count)
{
	struct stream_record records[BATCH_MESSAGES];
	uint64_t first_ns = messages[0]->publish_time_ns;
	uint64_t offset_ns =
		topicdev_convert_time(first_ns, TOPICDEV_CLOCK_MONOTONIC, TOPICDEV_CLOCK_UNIX) -
		first_ns;
	size_t record_count = 0, history_count = 0;
	bool has_evictions = false;

	for (int i = 0; i < count; i++) {
		const struct topicdev_message *message = messages[i];
		bool is_history = message->publish_time_ns < egress->subscribe_time_ns;
		size_t metadata_size;

		if (needs_frame_notice(message, &egress->has_reported_frames, &metadata_size))
			log_warning(egress->local->name, APPENDED_PLANES_NOTICE, metadata_size);
		has_evictions |= message->lost;
		/* After a change of the policy, both subscribers have received some messages. */
		if (message->sequence < egress->next_sequence &&
		    message->publish_time_ns <= egress->last_publish_time_ns)
			continue;
		egress->last_publish_time_ns = message->publish_time_ns;
		egress->next_sequence = message->sequence + 1;
		if (egress->rate_interval_ns)
			egress->skipped_count += message->lost;
		if (is_from_bridge(egress, message->publisher, is_history)) {
			egress->skipped_count++;
			continue;
		}
		records[record_count++] = (struct stream_record){
			.sequence = message->sequence,
			.time_ns = get_record_time_ns(egress, message, offset_ns),
			.skipped_count = egress->skipped_count,
			.size = message->size,
			.data = message->data,
			.publisher_id = message->publisher,
		};
		egress->skipped_count = 0;
		history_count += is_history;
	}
	if (has_evictions)
		count_evictions(egress);
	send_records(egress, records, history_count, true);
	send_records(egress, records + history_count, record_count - history_count, false);
	for (int i = 0; i < count; i++)
		topicdev_release(messages[i]);
	if (egress->can_send)
		dds_write_flush(egress->writer->entity);
}

static int receive_message(struct egress *egress, const struct topicdev_message **message)
{
	int result = egress->deferred_message ? 1 : egress->deferred_error;

	if (!result)
		return subscriber_chain_receive(&egress->subscribers, message);
	*message = egress->deferred_message;
	egress->deferred_message = NULL;
	egress->deferred_error = 0;
	return result;
}

/*
 * Held messages count against the queue's bytes and cannot be evicted, so batches are small.
 *
 * A publisher that is not in the origin cache may belong to a new topic, so its message starts a
 * new batch. The topic is looked up at once, because the next receive may leave that topic.
 */
static int receive_batch(struct egress *egress, const struct topicdev_message **messages)
{
	size_t bytes = 0;
	int count = 0;

	while (count < BATCH_MESSAGES && bytes < BATCH_BYTES) {
		int result = receive_message(egress, &messages[count]);
		struct origin_cache_entry *entry;

		if (count && is_refusal_error(result))
			egress->deferred_error = result;
		if (result <= 0)
			return count ?: result;
		entry = get_origin_entry(egress, messages[count]->publisher);
		if (entry->publisher_id != messages[count]->publisher) {
			if (count) {
				egress->deferred_message = messages[count];
				return count;
			}
			entry->publisher_id = messages[0]->publisher;
			entry->origin = local_topic_get_origin(egress->local, entry->publisher_id);
			refresh_topic(egress);
		}
		bytes += messages[count++]->size;
	}
	prepare_for_restart(egress);
	return count;
}

/* Clears POLLPRI, and returns whether the topic has a publisher that is not a bridge. */
static bool check_publishers(struct egress *egress)
{
	struct topicdev_peers peers;

	topicdev_subscriber_peers(get_subscriber(egress), &peers);
	return local_topic_get_presence(egress->local).has_publishers;
}

static bool should_block(const struct egress *egress)
{
	return egress->blocking_is_requested && !egress->cannot_block && !egress->rate_interval_ns;
}

/*
 * A subscriber's policy is fixed, so a change requires a successor. The successor is opened before
 * the current subscriber is shut down, so that no message falls between them.
 */
static void update_policy(struct egress *egress)
{
	struct topicdev_subscriber_options options;
	struct topicdev_status status;

	if (should_block(egress) == (egress->subscribers.options.policy == TOPICDEV_BLOCK) ||
	    egress->successor.count ||
	    topicdev_subscriber_status(get_subscriber(egress), &status) ||
	    status.state == TOPICDEV_CLOSED)
		return;
	options = egress->subscribers.options;
	options.policy = should_block(egress) ? TOPICDEV_BLOCK : TOPICDEV_DROP_OLDEST;
	/* A subscriber that has never attached has not received the history. */
	if (status.offered)
		options.history = 0;
	if (subscriber_chain_open(&egress->successor, egress->local->name, &options))
		log_warning(egress->local->name, "cannot change the policy to %s: %s",
			    topicdev_policy_name(options.policy), topicdev_last_error());
	else
		subscriber_chain_shut_down(&egress->subscribers);
}

/* Returns whether there is a subscriber to continue with after the end of the current one. */
static bool advance_subscriber(struct egress *egress)
{
	if (subscriber_chain_advance(&egress->subscribers))
		return true;
	if (!egress->successor.count)
		return false;
	subscriber_chain_close(&egress->subscribers);
	egress->subscribers = egress->successor;
	egress->successor.count = 0;
	return true;
}

/*
 * Forwards the messages of the current subscriber. Returns 0 at the end of its stream, or else its
 * error. With @use_fair_share, a refusal for lack of memory is only reported, like any other.
 */
static int forward_messages(struct egress *egress, bool use_fair_share)
{
	const struct topicdev_message *messages[BATCH_MESSAGES];
	bool has_publisher = check_publishers(egress), peers_changed = true;
	int fd = topicdev_subscriber_fd(get_subscriber(egress));

	for (;;) {
		int64_t deadline_ns = NO_DEADLINE;
		int count;

		if (egress->next_send_ns)
			egress_sleep_until(egress, egress->next_send_ns);
		if (egress->stopping)
			subscriber_chain_shut_down(&egress->subscribers);
		else
			update_policy(egress);
		count = receive_batch(egress, messages);
		if (count > 0) {
			forward_batch(egress, messages, count);
			continue;
		}
		if (count == -EPERM && egress->subscribers.options.policy == TOPICDEV_BLOCK) {
			egress->cannot_block = true;
			continue;
		}
		if (is_refusal_error(count) && (use_fair_share || count != -ENOSPC)) {
			log_warning(egress->local->name, "cannot subscribe: %s",
				    topicdev_last_error());
			continue;
		}
		/* count_evictions() includes the losses at the end of a stream. */
		if (count == -EOVERFLOW)
			continue;
		if (count != -EAGAIN || egress->stopping)
			return count == -EAGAIN ? 0 : count;

		/* A publisher's departure is forwarded only after all of its messages. */
		if (peers_changed) {
			count_evictions(egress);
			refresh_topic(egress);
		}
		if (egress->ops->handle_idle && egress->can_send)
			deadline_ns =
				egress->ops->handle_idle(egress, has_publisher, peers_changed);
		peers_changed =
			wait_for_events(egress, fd, POLLIN | POLLPRI, deadline_ns) & POLLPRI;
		if (peers_changed)
			has_publisher = check_publishers(egress);
	}
}

/* With @use_fair_share, the queue has a default subscriber's memory instead of --queue-size. */
static int run_subscription(struct egress *egress, bool use_fair_share)
{
	struct topicdev_subscriber_options options = {
		.name = BRIDGE_ENDPOINT_NAME,
		.policy = should_block(egress) ? TOPICDEV_BLOCK : TOPICDEV_DROP_OLDEST,
		.depth = dds_options.depth,
		.max_bytes = use_fair_share ? TOPICDEV_FAIR_SHARE : dds_options.queue_bytes,
		.max_held = use_fair_share ? 1 : BATCH_MESSAGES,
		.history = egress->sends_history ? dds_options.depth : 0,
		.append_planes = true,
		.unaligned_frames = true,
	};
	int err;

	if (egress->rate_interval_ns) {
		options.policy = TOPICDEV_KEEP_LATEST;
		options.depth = 1;
		options.max_held = 1;
	}
	egress->subscribe_time_ns = topicdev_now_ns();
	err = subscriber_chain_open(&egress->subscribers, egress->local->name, &options);
	if (err == -EPERM && options.policy == TOPICDEV_BLOCK) {
		egress->cannot_block = true;
		options.policy = TOPICDEV_DROP_OLDEST;
		err = subscriber_chain_open(&egress->subscribers, egress->local->name, &options);
	}
	while (!err) {
		egress->counted_evictions = 0;
		err = forward_messages(egress, use_fair_share);
		egress->local->stats.lost_out += count_evictions(egress);
		if (err || !advance_subscriber(egress))
			break;
	}
	if (err && (use_fair_share || err != -ENOSPC))
		log_warning(egress->local->name, "cannot subscribe: %s", topicdev_last_error());
	if (!err && !egress->stopping && egress->ops->end_topic && egress->can_send)
		egress->ops->end_topic(egress);
	subscriber_chain_close(&egress->subscribers);
	subscriber_chain_close(&egress->successor);
	return err;
}

static void *run_thread(void *argument)
{
	struct egress *egress = argument;

	if (egress->ops->init)
		egress->ops->init(egress);
	while (!egress->stopping) {
		int err = run_subscription(egress, false);

		/* --queue-size may exceed the memory quota. */
		if (err == -ENOSPC)
			err = run_subscription(egress, true);
		if (err)
			egress_sleep_until(egress, get_monotonic_ns() + RESUBSCRIBE_BACKOFF_NS);
	}
	egress->ops->close_writers(egress);
	return NULL;
}

static void destroy_egress(struct egress *egress)
{
	if (egress->wake_fd >= 0)
		close(egress->wake_fd);
	free(egress->topic);
	egress->ops->destroy(egress);
}

bool egress_start(struct egress *egress)
{
	int err;

	egress->rate_interval_ns = settings_get_rate_interval_ns(egress->local->name);
	egress->wake_fd = eventfd(0, EFD_CLOEXEC);
	err = egress->wake_fd < 0 ? errno :
				    pthread_create(&egress->thread, NULL, run_thread, egress);
	if (!err)
		return true;
	log_warning(egress->local->name, "cannot start an egress thread: %s", strerror(err));
	destroy_egress(egress);
	return false;
}

void egress_request_blocking(struct egress *egress, bool is_requested)
{
	if (atomic_exchange(&egress->blocking_is_requested, is_requested) != is_requested)
		eventfd_write(egress->wake_fd, 1);
}

void egress_request_stop(struct egress *egress)
{
	egress->stopping = true;
	eventfd_write(egress->wake_fd, 1);
}

void egress_free(struct egress *egress)
{
	egress_request_stop(egress);
	pthread_join(egress->thread, NULL);
	destroy_egress(egress);
}
