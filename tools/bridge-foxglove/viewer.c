// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <libwebsockets.h>
#include <sys/epoll.h>
#include <sys/queue.h>

#include "announcer.h"
#include "cli/clock.h"
#include "cli/report.h"
#include "output.h"
#include "request.h"
#include "subscription.h"
#include "util/units.h"
#include "viewer.h"

#define MAX_SUBSCRIPTIONS 1024
/* A subscription yields to the viewer's others after this many bytes, or after one large message. */
#define QUANTUM_SIZE (128 << 10)
/* Added to each message's size, so that empty messages use up a quantum too. */
#define MESSAGE_OVERHEAD 16

struct viewer_subscription {
	struct subscription subscription;
	struct viewer *viewer;
	uint32_t id; /* chosen by the viewer */
	bool is_ready; /* in the viewer's ready list */
	bool is_draining; /* the channel has ended, and the viewer is still to get the backlog */
	bool has_reported_loss;
	bool has_reported_invalid;
	TAILQ_ENTRY(viewer_subscription) link;
	TAILQ_ENTRY(viewer_subscription) ready_link;
};

TAILQ_HEAD(subscription_list, viewer_subscription);

struct viewer {
	struct viewer_context *context;
	struct output output;
	struct announcer announcer;
	struct buffer request; /* the parts received so far */
	struct subscription_list subscriptions;
	struct subscription_list ready; /* those that may have a message, in round-robin order */
	size_t subscription_count;
	size_t draining_count;
	size_t quantum_used;
	/* The message that @output is sending, or NULL, and its subscription. */
	const struct topicdev_message *message;
	struct viewer_subscription *message_source;
	struct buffer converted_payload;
	bool has_pending_output;
	bool awaits_writable;
};

static const char *get_topic_name(const struct viewer_subscription *entry)
{
	return entry->subscription.channel->topic->name;
}

static void set_ready(struct viewer_subscription *entry, bool is_ready)
{
	if (is_ready && !entry->is_ready)
		TAILQ_INSERT_TAIL(&entry->viewer->ready, entry, ready_link);
	else if (!is_ready && entry->is_ready)
		TAILQ_REMOVE(&entry->viewer->ready, entry, ready_link);
	entry->is_ready = is_ready;
}

static void release_message(struct viewer *viewer)
{
	topicdev_release(viewer->message);
	viewer->message = NULL;
	viewer->message_source = NULL;
}

static void remove_subscription(struct viewer *viewer, struct viewer_subscription *entry)
{
	uint64_t lost_count = entry->subscription.lost_count;

	if (lost_count)
		report_notice("a viewer missed %" PRIu64 " message%s of '%s'", lost_count,
			      get_plural_suffix(lost_count), get_topic_name(entry));
	if (viewer->message_source == entry) {
		output_copy_unsent(&viewer->output);
		release_message(viewer);
	}
	set_ready(entry, false);
	TAILQ_REMOVE(&viewer->subscriptions, entry, link);
	viewer->subscription_count--;
	viewer->draining_count -= entry->is_draining;
	epoll_ctl(viewer->context->epoll_fd, EPOLL_CTL_DEL,
		  topicdev_subscriber_fd(entry->subscription.subscriber), NULL);
	subscription_close(&entry->subscription);
	free(entry);
}

/* Returns NULL, or the cause of the failure. */
static const char *add_subscription(struct viewer *viewer, uint32_t id, struct channel *channel)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	struct viewer_subscription *entry;

	if (viewer->subscription_count == MAX_SUBSCRIPTIONS)
		return "the viewer has the maximum of 1024 subscriptions";
	TAILQ_FOREACH(entry, &viewer->subscriptions, link) {
		if (entry->id == id)
			return "the subscription ID is in use";
		if (entry->subscription.channel == channel)
			return "the viewer is already subscribed";
	}
	entry = check_alloc(malloc(sizeof(*entry)));
	*entry = (struct viewer_subscription){ .viewer = viewer, .id = id };
	if (subscription_open(&entry->subscription, channel, viewer->context->max_delay_ns)) {
		free(entry);
		return topicdev_last_error();
	}
	TAILQ_INSERT_TAIL(&viewer->subscriptions, entry, link);
	viewer->subscription_count++;
	event.data.ptr = entry;
	if (epoll_ctl(viewer->context->epoll_fd, EPOLL_CTL_ADD,
		      topicdev_subscriber_fd(entry->subscription.subscriber), &event)) {
		const char *cause = strerror(errno);

		remove_subscription(viewer, entry);
		return cause;
	}
	return NULL;
}

static void handle_subscribe(struct viewer *viewer, const struct request_item *item)
{
	const struct channel_table *table = &viewer->context->table;
	struct channel *channel = channel_table_find(table, item->channel_id);
	const char *cause =
		channel ? add_subscription(viewer, item->subscription_id, channel) : NULL;

	/* A request for a channel that has just ended is no error: the unadvertise answers it. */
	if (cause)
		announcer_add_status(&viewer->announcer, STATUS_ERROR, "subscribe to '%s': %s",
				     channel->topic->name, cause);
	else if (!item->channel_id || item->channel_id > table->last_id)
		announcer_add_status(&viewer->announcer, STATUS_ERROR,
				     "subscribe: channel %" PRIu32 " does not exist",
				     item->channel_id);
}

/* An unknown ID is no error, because viewers also unsubscribe in response to an unadvertise. */
static void handle_unsubscribe(struct viewer *viewer, const struct request_item *item)
{
	struct viewer_subscription *entry;

	TAILQ_FOREACH(entry, &viewer->subscriptions, link) {
		if (entry->id == item->subscription_id) {
			remove_subscription(viewer, entry);
			return;
		}
	}
}

static void handle_request(struct viewer *viewer)
{
	struct request request = {};
	const char *error = READ_ONLY_ERROR;

	if (!lws_frame_is_binary(viewer->output.socket))
		error = request_parse(&request, viewer->request.data, viewer->request.size);
	if (error)
		announcer_add_status(&viewer->announcer, STATUS_ERROR, "%s", error);
	for (size_t i = 0; !error && i < buffer_count(&request.items, struct request_item); i++) {
		const struct request_item *item =
			&buffer_items(&request.items, struct request_item)[i];

		if (request.is_subscribe)
			handle_subscribe(viewer, item);
		else
			handle_unsubscribe(viewer, item);
	}
	buffer_free(&request.items);
}

static void request_writable(struct viewer *viewer)
{
	viewer->awaits_writable = true;
	lws_callback_on_writable(viewer->output.socket);
}

bool viewer_handle_input(struct viewer *viewer, const void *data, size_t size)
{
	if (size > MAX_REQUEST_SIZE - viewer->request.size) {
		unsigned char reason[] = "a request exceeds the limit of 64 KiB";

		report_notice("disconnected a viewer: %s", reason);
		lws_close_reason(viewer->output.socket, LWS_CLOSE_STATUS_MESSAGE_TOO_LARGE, reason,
				 sizeof(reason) - 1);
		return false;
	}
	buffer_add(&viewer->request, data, size);
	if (lws_is_final_fragment(viewer->output.socket)) {
		handle_request(viewer);
		viewer->request.size = 0;
		request_writable(viewer);
	}
	return true;
}

/* Viewers list each distinct status text, so each cause is reported once, without a count. */
static void report_loss(struct viewer *viewer, struct viewer_subscription *entry)
{
	if (!entry->subscription.lost_count || entry->has_reported_loss)
		return;
	entry->has_reported_loss = true;
	announcer_add_status(
		&viewer->announcer, STATUS_WARNING,
		"messages of '%s' were skipped, because they arrive faster than this viewer receives them",
		get_topic_name(entry));
}

static void report_library_failure(struct viewer *viewer, struct viewer_subscription *entry,
				   const char *action)
{
	report_notice("%s '%s': %s", action, get_topic_name(entry), topicdev_last_error());
	announcer_add_status(&viewer->announcer, STATUS_ERROR, "%s '%s': %s", action,
			     get_topic_name(entry), topicdev_last_error());
}

struct turn_time {
	uint64_t now_ns; /* on the clock of publish times */
	uint64_t unix_offset_ns;
};

static void send_message(struct viewer *viewer, struct viewer_subscription *entry,
			 const struct turn_time *time)
{
	const struct topicdev_message *message = viewer->message;
	struct payload payload;

	viewer->message_source = entry;
	if (channel_get_payload(entry->subscription.channel, message, &viewer->converted_payload,
				&payload)) {
		output_send_message_data(&viewer->output, entry->id,
					 message->publish_time_ns + time->unix_offset_ns,
					 payload.data, payload.size);
	} else {
		output_charge_skipped_message(&viewer->output);
		if (!entry->has_reported_invalid)
			report_library_failure(viewer, entry, "skipping the invalid messages of");
		entry->has_reported_invalid = true;
	}
	viewer->quantum_used += message->size + MESSAGE_OVERHEAD;
	if (viewer->quantum_used >= QUANTUM_SIZE) {
		viewer->quantum_used = 0;
		set_ready(entry, false);
		set_ready(entry, true);
	}
}

static void serve_subscription(struct viewer *viewer, struct viewer_subscription *entry,
			       const struct turn_time *time)
{
	const struct topicdev_message *message;
	int result = subscription_receive(&entry->subscription, time->now_ns, &message);

	report_loss(viewer, entry);
	if (result > 0) {
		viewer->message = message;
		send_message(viewer, entry, time);
		return;
	}
	if (result < 0)
		report_library_failure(viewer, entry, "receive from");
	viewer->quantum_used = 0;
	if (entry->subscription.has_ended)
		remove_subscription(viewer, entry);
	else
		set_ready(entry, false);
}

/* Returns false if there is nothing to send. */
static bool send_next(struct viewer *viewer, const struct turn_time *time)
{
	struct announcer *announcer = &viewer->announcer;

	/* The last messages of a channel must precede its unadvertise. */
	if (announcer_take_queued(announcer) ||
	    (!viewer->draining_count && announcer_take_channel_change(announcer)))
		output_send_text(&viewer->output, announcer->json.data, announcer->json.size);
	else if (!TAILQ_EMPTY(&viewer->ready))
		serve_subscription(viewer, TAILQ_FIRST(&viewer->ready), time);
	else
		return false;
	return true;
}

void viewer_handle_writable(struct viewer *viewer)
{
	struct turn_time time = { .now_ns = topicdev_now_ns() };
	bool has_more = true;

	time.unix_offset_ns = get_realtime_ns() - time.now_ns;
	while (has_more && output_continue(&viewer->output)) {
		release_message(viewer);
		has_more = send_next(viewer, &time);
	}
	viewer->awaits_writable = output_end_turn(&viewer->output, has_more);
	viewer->has_pending_output = false;
}

void viewer_handle_table_update(struct viewer *viewer)
{
	struct viewer_subscription *entry;

	TAILQ_FOREACH(entry, &viewer->subscriptions, link) {
		if (!entry->subscription.channel->has_ended || entry->is_draining)
			continue;
		topicdev_subscriber_shutdown(entry->subscription.subscriber);
		entry->is_draining = true;
		viewer->draining_count++;
		set_ready(entry, true);
	}
	viewer->has_pending_output = true;
}

void viewer_handle_subscriber_event(struct viewer_subscription *entry)
{
	if (entry->viewer->awaits_writable)
		subscription_trim_backlog(&entry->subscription, topicdev_now_ns());
	set_ready(entry, true);
	entry->viewer->has_pending_output = true;
}

/* A socket that took all earlier output is written without a poll, which saves latency. */
void viewer_send_pending(struct viewer *viewer)
{
	if (viewer->has_pending_output && !viewer->awaits_writable)
		viewer_handle_writable(viewer);
}

struct viewer *viewer_create(struct viewer_context *context, struct lws *socket)
{
	struct viewer *viewer = check_alloc(calloc(1, sizeof(*viewer)));

	viewer->context = context;
	TAILQ_INIT(&viewer->subscriptions);
	TAILQ_INIT(&viewer->ready);
	/* An empty request must have a non-NULL address. */
	buffer_reserve(&viewer->request, 0);
	output_init(&viewer->output, socket);
	announcer_init(&viewer->announcer, &context->table, context->session_id);
	request_writable(viewer);
	return viewer;
}

void viewer_destroy(struct viewer *viewer)
{
	release_message(viewer);
	for (struct viewer_subscription *entry = TAILQ_FIRST(&viewer->subscriptions), *next; entry;
	     entry = next) {
		next = TAILQ_NEXT(entry, link);
		remove_subscription(viewer, entry);
	}
	output_free(&viewer->output);
	announcer_free(&viewer->announcer);
	buffer_free(&viewer->request);
	buffer_free(&viewer->converted_payload);
	free(viewer);
}
