// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <unistd.h>

#include <topicdev/lockstep.h>

#include "capture.h"
#include "channels.h"
#include "cli/report.h"
#include "cli/stop.h"
#include "discovery.h"
#include "mcap/heap.h"
#include "recording/clock_step.h"
#include "util/units.h"

/* Thousands of queues of DEFAULT_DEPTH would exceed the recorder's share of the memory quota. */
#define DEFAULT_DEPTH 4096
#define DEFAULT_MIN_DEPTH 512

/* Smaller steps of the wall clock are reported once they add up to this. */
#define MIN_CLOCK_STEP_NS (10 * NS_PER_MS)

struct subscription {
	LIST_ENTRY(subscription) link;
	struct topicdev_subscriber *subscriber;
	struct topic_stats *stats;
	const struct topicdev_message *head; /* the oldest unrecorded message, or NULL */
	uint64_t head_time; /* its key in the heap */
	uint64_t head_unix_time;
	uint64_t counted_losses; /* the queue's losses that are already in @stats */
	bool joined_late; /* after the topic's start; cleared at the first message */

	uint64_t max_publisher_id;
	uint64_t topic_id;
	struct topic_channels channels;
};

struct capture {
	struct stats_table *stats_table;
	struct discovery discovery;
	int epoll_fd;
	LIST_HEAD(, subscription) subscriptions;
	struct buffer events; /* of struct epoll_event, one for each descriptor */
	struct heap heads; /* of struct subscription, by head_time */
	struct channel_table channel_table;
	const char *conversion_command; /* NULL once it has been reported */
	uint64_t last_log_time;
	int64_t current_wall_offset_ns; /* includes the clock steps that have been reported */
	uint64_t session_id; /* the lockstep session whose clock gives the log times, or 0 */
	bool was_in_session;
};

static void watch_fd(struct capture *capture, int fd, struct subscription *subscription)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = subscription };

	if (epoll_ctl(capture->epoll_fd, EPOLL_CTL_ADD, fd, &event))
		exit(report_errno("add a descriptor to the epoll set"));
	buffer_extend(&capture->events, sizeof(event));
}

static struct subscription *add_subscription(struct capture *capture,
					     struct topicdev_subscriber *subscriber,
					     const struct topicdev_topic *topic)
{
	struct subscription *subscription = check_alloc(calloc(1, sizeof(*subscription)));

	subscription->subscriber = subscriber;
	subscription->topic_id = topic->id;
	subscription->stats = stats_table_get(capture->stats_table, topic->name);
	LIST_INSERT_HEAD(&capture->subscriptions, subscription, link);
	watch_fd(capture, topicdev_subscriber_fd(subscriber), subscription);
	return subscription;
}

static void remove_subscription(struct capture *capture, struct subscription *subscription)
{
	epoll_ctl(capture->epoll_fd, EPOLL_CTL_DEL,
		  topicdev_subscriber_fd(subscription->subscriber), NULL);
	capture->events.size -= sizeof(struct epoll_event);
	topicdev_subscriber_close(subscription->subscriber);
	topic_channels_free(&subscription->channels);
	LIST_REMOVE(subscription, link);
	free(subscription);
}

/*
 * Looks up the topic and, the first time, adds its channel. Returns false on an error, or if the
 * subscriber has reattached to a replacement topic, which another subscription records.
 */
static bool resolve_topic(struct capture *capture, struct subscription *subscription)
{
	struct topicdev_topic *topic;
	bool is_same_topic;

	if (topicdev_subscriber_topic(subscription->subscriber, &topic)) {
		report_unreadable_topic(subscription->stats, topicdev_last_error());
		return false;
	}
	is_same_topic = topic->id == subscription->topic_id;
	if (!is_same_topic || subscription->channels.topic) {
		free(topic);
		return is_same_topic;
	}

	topic_channels_init(&subscription->channels, &capture->channel_table, topic,
			    subscription->stats);
	return true;
}

/* A loss is normally reported by the next message, but none follows these. */
static void count_final_losses(struct subscription *subscription)
{
	struct topicdev_status status;
	struct topicdev_topic *topic;
	uint64_t lost;

	if (topicdev_subscriber_status(subscription->subscriber, &status))
		return;
	lost = status.rejected + status.dropped + status.overwritten;
	if (subscription->joined_late &&
	    !topicdev_subscriber_topic(subscription->subscriber, &topic)) {
		lost = topic->messages;
		free(topic);
	}
	subscription->stats->lost_count += lost - MIN(lost, subscription->counted_losses);
}

static void end_subscription(struct capture *capture, struct subscription *subscription, int error)
{
	/* -EOVERFLOW is the end of a stream whose last messages were lost. */
	if (error && error != -EOVERFLOW)
		report_unreadable_topic(subscription->stats, topicdev_last_error());
	else if (resolve_topic(capture, subscription))
		count_final_losses(subscription);
	remove_subscription(capture, subscription);
}

/* Returns Unix time minus the time of topicdev_now_ns(). */
static int64_t get_wall_offset_ns(void)
{
	uint64_t now = topicdev_now_ns();

	return (int64_t)(topicdev_convert_time(now, TOPICDEV_CLOCK_MONOTONIC, TOPICDEV_CLOCK_UNIX) -
			 now);
}

/* A lockstep session replaces both clocks. Returns true if one has begun or ended. */
static bool update_session(struct capture *capture)
{
	uint64_t session_id = topicdev_lockstep_get_session_id();

	if (session_id == capture->session_id)
		return false;
	capture->session_id = session_id;
	capture->was_in_session = true;
	capture->channel_table.wall_offset_ns = get_wall_offset_ns();
	capture->current_wall_offset_ns = capture->channel_table.wall_offset_ns;
	capture->last_log_time = 0;
	return true;
}

static void set_head_times(struct capture *capture, struct subscription *subscription)
{
	uint64_t time = subscription->head->publish_time_ns;

	update_session(capture);
	/* The message may have been published on the previous clock. */
	if (capture->was_in_session)
		time = capture->session_id ? topicdev_now_ns() : MIN(time, topicdev_now_ns());
	subscription->head_unix_time = time + capture->channel_table.wall_offset_ns;
	/* In a session, the turns order the messages. */
	subscription->head_time = capture->session_id ? 0 : time;
}

/* Receives the next head. If this returns false, @subscription may have been freed. */
static bool receive_head(struct capture *capture, struct subscription *subscription)
{
	int result = topicdev_receive(subscription->subscriber, &subscription->head, 0);

	if (result <= 0) {
		subscription->head = NULL;
		if (result != -EAGAIN && result != -EINTR)
			end_subscription(capture, subscription, result);
		return false;
	}

	/* Publisher IDs increase, so only a higher ID can belong to a replacement topic. */
	if (subscription->head->publisher > subscription->max_publisher_id ||
	    !subscription->channels.topic) {
		subscription->max_publisher_id = subscription->head->publisher;
		if (!resolve_topic(capture, subscription)) {
			remove_subscription(capture, subscription);
			return false;
		}
	}
	set_head_times(capture, subscription);
	return true;
}

static void activate_subscription(struct capture *capture, struct subscription *subscription)
{
	if (!subscription->head && receive_head(capture, subscription))
		heap_push(&capture->heads,
			  (struct heap_entry){ subscription->head_time, 0, subscription });
}

static void record_head(struct capture *capture, struct subscription *subscription)
{
	const struct topicdev_message *head = subscription->head;
	struct topic_stats *stats = subscription->stats;
	struct mcap_message message;
	enum bag_wrapper wrapper;

	stats->lost_count += subscription->joined_late ? head->sequence : head->lost;
	subscription->counted_losses += head->lost;
	subscription->joined_late = false;

	if (!convert_message(&subscription->channels, &capture->channel_table, head,
			     subscription->head_unix_time, &message, &wrapper) ||
	    message.data.size > MCAP_MAX_PAYLOAD_SIZE) {
		stats->lost_count++;
		return;
	}
	if (!capture->session_id)
		message.log_time = MAX(message.log_time, capture->last_log_time);
	bag_write_message(capture->channel_table.writer, &message, wrapper);
	capture->last_log_time = message.log_time;
	stats->message_count++;
}

/* Records in publish order up to @end_time. Every queue must have been polled after that time. */
static void record_until(struct capture *capture, uint64_t end_time)
{
	struct heap *heads = &capture->heads;

	while (heads->count && heads->entries[0].time <= end_time) {
		struct subscription *subscription = heads->entries[0].item;

		record_head(capture, subscription);
		topicdev_release(subscription->head);
		if (receive_head(capture, subscription))
			heap_sift_down(heads, subscription->head_time);
		else
			heap_pop(heads);
	}
}

static void check_ros_support(struct capture *capture, const struct topicdev_topic *topic)
{
	if (!capture->conversion_command || !is_viewer_encoding(topic->type.encoding))
		return;
	report_notice(
		"%s has the encoding %s, so ROS 2 cannot read this recording; for a ROS 2 bag, run: %s",
		topic->name, topic->type.encoding, capture->conversion_command);
	capture->conversion_command = NULL;
}

static void add_topic(void *capture, struct topicdev_subscriber *subscriber,
		      const struct topicdev_topic *topic, bool joined_late)
{
	struct subscription *subscription = add_subscription(capture, subscriber, topic);

	check_ros_support(capture, topic);
	subscription->joined_late = joined_late;
	if (!joined_late)
		activate_subscription(capture, subscription);
}

static bool is_subscribed(void *context, uint64_t topic_id)
{
	const struct capture *capture = context;
	const struct subscription *subscription;

	LIST_FOREACH(subscription, &capture->subscriptions, link)
		if (subscription->topic_id == topic_id)
			return true;
	return false;
}

void capture_poll(struct capture *capture, struct mcap_writer *writer, int64_t deadline_ns)
{
	struct epoll_event *events = buffer_items(&capture->events, struct epoll_event);
	bool has_new_topics = false;
	uint64_t end_time;
	int count;

	capture->channel_table.writer = writer;
	if (!capture->heads.count)
		wait_for_fd(capture->epoll_fd, POLLIN, deadline_ns);

	end_time = topicdev_now_ns();
	count = epoll_wait(capture->epoll_fd, events,
			   (int)buffer_count(&capture->events, struct epoll_event), 0);
	for (int i = 0; i < count; i++) {
		struct subscription *subscription = events[i].data.ptr;

		if (subscription)
			activate_subscription(capture, subscription);
		else
			has_new_topics = true;
	}
	if (has_new_topics)
		discovery_poll(&capture->discovery);
	record_until(capture, capture->session_id ? UINT64_MAX : end_time);
}

void capture_finish(struct capture *capture, struct mcap_writer *writer)
{
	struct subscription *subscription, *next;

	capture->channel_table.writer = writer;
	discovery_poll(&capture->discovery);
	for (subscription = LIST_FIRST(&capture->subscriptions); subscription;
	     subscription = next) {
		next = LIST_NEXT(subscription, link);
		topicdev_subscriber_shutdown(subscription->subscriber);
		activate_subscription(capture, subscription);
	}
	record_until(capture, UINT64_MAX);
	while (!LIST_EMPTY(&capture->subscriptions))
		end_subscription(capture, LIST_FIRST(&capture->subscriptions), 0);

	channel_table_count_discarded(&capture->channel_table);
}

void capture_check_wall_clock(struct capture *capture, struct mcap_writer *writer)
{
	struct clock_step step = {
		.log_time = topicdev_now_ns() + capture->channel_table.wall_offset_ns,
		.step_ns = get_wall_offset_ns() - capture->current_wall_offset_ns,
	};
	char *description;

	if (update_session(capture) || llabs(step.step_ns) < MIN_CLOCK_STEP_NS)
		return;
	capture->current_wall_offset_ns += step.step_ns;
	clock_step_write(step, writer);
	description = clock_step_format(step);
	report_notice("the wall clock was set %s; log times continue without the step",
		      description);
	free(description);
}

struct capture *capture_open(struct stats_table *stats_table, const struct capture_options *options)
{
	struct capture *capture = check_alloc(calloc(1, sizeof(*capture)));
	uint32_t depth = options->depth;

	capture->channel_table.is_native = options->is_native;
	capture->conversion_command = options->conversion_command;
	capture->stats_table = stats_table;
	capture->discovery = (struct discovery){
		.stats_table = stats_table,
		.options = {
			.name = "topicctl record",
			.depth = depth ?: DEFAULT_DEPTH,
			.min_depth = depth ? 0 : DEFAULT_MIN_DEPTH,
			.max_bytes = TOPICDEV_FAIR_SHARE,
			.history = depth ?: DEFAULT_DEPTH,
			.max_held = 2,
			.weak = true,
			.append_planes = true,
			.unaligned_frames = true,
		},
		.on_topic = add_topic,
		.is_subscribed = is_subscribed,
		.context = capture,
	};
	/* The offset is fixed for the whole recording, so that log times never jump. */
	capture->channel_table.wall_offset_ns = get_wall_offset_ns();
	capture->current_wall_offset_ns = capture->channel_table.wall_offset_ns;
	capture->last_log_time = topicdev_now_ns() + capture->channel_table.wall_offset_ns;
	capture->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (capture->epoll_fd < 0)
		exit(report_errno("create an epoll set"));

	if (!discovery_open(&capture->discovery, options->match_unnamed)) {
		capture_close(capture);
		return NULL;
	}
	for_each_listener(listener, &capture->discovery)
		watch_fd(capture, topicdev_listener_fd(listener->handle), NULL);
	return capture;
}

void capture_close(struct capture *capture)
{
	while (!LIST_EMPTY(&capture->subscriptions))
		remove_subscription(capture, LIST_FIRST(&capture->subscriptions));
	discovery_close(&capture->discovery);
	close(capture->epoll_fd);
	buffer_free(&capture->events);
	channel_table_free(&capture->channel_table);
	free(capture->heads.entries);
	free(capture);
}
