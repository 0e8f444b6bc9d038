// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "cli/report.h"
#include "detail.h"
#include "listing/topic_text.h"
#include "util/frame_notice.h"
#include "util/text.h"
#include "util/units.h"

#define MAX_MESSAGE_TEXT_SIZE (64 << 10)

/* Hides the monitor's own subscriber, whose losses are intended and would mislead. */
static void remove_own_endpoints(struct endpoint_list *endpoints)
{
	pid_t own_pid = getpid();
	int kept_count = 0;

	for_each_endpoint(endpoint, endpoints)
		if (endpoint->pid != own_pid)
			endpoints->endpoints[kept_count++] = *endpoint;
	endpoints->count = kept_count;
}

static void set_message_text(struct detail *detail, char *text)
{
	free(detail->message_text);
	detail->message_text = text;
}

static void show_library_error(struct detail *detail)
{
	char *text = text_format("Cannot read messages: %s", topicdev_last_error());

	set_message_text(detail, text_escape(text, strlen(text), TEXT_ONE_LINE));
	free(text);
}

void detail_open(struct detail *detail, const struct topicdev_topic *topic)
{
	struct topicdev_subscriber_options options = {
		.domain = topic->domain,
		.name = "topicctl monitor",
		.policy = TOPICDEV_KEEP_LATEST,
		.depth = 1,
		.max_held = 1,
		.history = 1,
		.passive = true,
		.follow = true,
		.append_planes = true,
		.unaligned_frames = true,
	};

	*detail = (struct detail){
		.domain = check_alloc(strdup(topic->domain)),
		.name = check_alloc(strdup(topic->name)),
		.message_text = check_alloc(strdup("Waiting for a message")),
	};
	renderer_init(&detail->renderer, RENDERER_DEFAULT_MAX_ITEMS, NULL, false);
	if (topic->service)
		set_message_text(detail,
				 text_format("Only the caller and its server can read a call."));
	else if (topicdev_subscriber_open(&detail->subscriber, topic->name, &options))
		show_library_error(detail);
	detail_update(detail);
}

static void render_message(struct detail *detail, const struct topicdev_message *message)
{
	struct topicdev_topic *topic;
	size_t size;
	char *text;
	FILE *out;

	if (topicdev_subscriber_topic(detail->subscriber, &topic)) {
		show_library_error(detail);
		return;
	}
	if (topic->id != detail->topic_id)
		renderer_set_type(&detail->renderer, &topic->type);
	detail->topic_id = topic->id;
	free(topic);

	out = check_alloc(open_memstream(&text, &size));
	fprintf(out, "LATEST MESSAGE  sequence %" PRIu64 ", %s%s\n", message->sequence,
		format_size((double)message->size).text,
		get_appended_frame(message) ? ", metadata followed by dma-buf planes" : "");
	renderer_print_text(&detail->renderer, out, message);
	fclose(out);
	if (size > MAX_MESSAGE_TEXT_SIZE)
		strcpy(text + MAX_MESSAGE_TEXT_SIZE - sizeof("\n..."), "\n...");
	set_message_text(detail, text);
}

static void receive_latest_message(struct detail *detail)
{
	const struct topicdev_message *message;
	int count = topicdev_receive(detail->subscriber, &message, 0);

	if (count > 0) {
		render_message(detail, message);
		topicdev_release(message);
	} else if (count != -EAGAIN) {
		show_library_error(detail);
	}
}

void detail_update(struct detail *detail)
{
	struct topicdev_topic *topic;
	struct endpoint_list endpoints;
	bool is_service = false;
	size_t size;
	FILE *out;

	if (detail->subscriber)
		receive_latest_message(detail);
	free(detail->page_text);
	out = check_alloc(open_memstream(&detail->page_text, &size));
	if (topicdev_describe(detail->domain, detail->name, &topic)) {
		fputs("The topic does not exist: it has no publisher or server.\n", out);
	} else {
		print_topic_contract(out, topic);
		is_service = topic->service;
		free(topic);
	}
	endpoint_list_load(&endpoints, detail->domain, detail->name);
	remove_own_endpoints(&endpoints);
	print_endpoint_tables(out, &endpoints, is_service);
	endpoint_list_free(&endpoints);
	fprintf(out, "\n%s", detail->message_text);
	fclose(out);
}

void detail_close(struct detail *detail)
{
	topicdev_subscriber_close(detail->subscriber);
	renderer_close(&detail->renderer);
	free(detail->domain);
	free(detail->name);
	free(detail->message_text);
	free(detail->page_text);
	*detail = (struct detail){};
}
