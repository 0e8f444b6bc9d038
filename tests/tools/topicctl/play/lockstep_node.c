// SPDX-License-Identifier: MIT
/*
 * The programs that test_play_lockstep.py replays into: lockstep_node MODE NAME INPUT [OUTPUT].
 * Each appends its events to the file "log", and sleeps for random times to expose races.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include <topicdev.h>

#define MS_NS 1000000
/* Smaller times are from the real monotonic clock. */
#define MIN_SESSION_TIME_NS 1000000000000000000ULL
#define BURST_COUNT 5

static const char *name;
static struct topicdev_node *node;
static struct topicdev_publisher *output;
static struct topicdev_client *client;
static int log_fd;

static void check_result(int result)
{
	if (result >= 0)
		return;
	fprintf(stderr, "%s\n", topicdev_last_error());
	exit(1);
}

static void log_event(const char *event, const struct topicdev_message *message)
{
	uint64_t now_ns = topicdev_now_ns();
	uint8_t delay = 0;

	if (now_ns < MIN_SESSION_TIME_NS) {
		fprintf(stderr, "%s in real time\n", event);
		return;
	}
	if (getrandom(&delay, 1, 0) == 1)
		usleep(delay * 4);
	dprintf(log_fd, "%" PRIu64 " %s %s %.*s %" PRIu64 "\n", now_ns, name, event,
		message ? (int)message->size : 1, message ? (const char *)message->data : "-",
		message ? message->publish_time_ns : now_ns);
}

static void relay_message(const struct topicdev_message *message, void *)
{
	char text[64];

	log_event("message", message);
	snprintf(text, sizeof(text), "%.*s%s", (int)message->size, (const char *)message->data,
		 name);
	if (output)
		check_result(topicdev_publish_timed(output, text, strlen(text),
						    message->source_time_ns, TOPICDEV_FOREVER,
						    NULL));
}

static void publish_burst(const struct topicdev_message *message, void *user)
{
	for (int i = 0; i < BURST_COUNT; i++)
		relay_message(message, user);
}

static void reply_with_request(const struct topicdev_request *request, void *)
{
	log_event("request", NULL);
	check_result(topicdev_reply(request, request->data, request->size));
}

static void call_service(const struct topicdev_message *message, void *)
{
	const struct topicdev_message *reply;

	check_result(topicdev_call(client, message->data, message->size, &reply, TOPICDEV_FOREVER));
	log_event("reply", reply);
	topicdev_release(reply);
}

static void stop_at_message(const struct topicdev_message *, void *)
{
	topicdev_node_stop(node);
}

static void hang_forever(const struct topicdev_message *, void *)
{
	fprintf(stderr, "hanging\n");
	pause();
}

static void exit_with_error(const struct topicdev_message *, void *)
{
	_exit(3);
}

static void log_tick(uint64_t missed, void *)
{
	log_event(missed ? "late-tick" : "tick", NULL);
}

static void log_deadline(void *)
{
	log_event("deadline", NULL);
}

static void log_fused(const struct topicdev_message *const *messages, void *)
{
	log_event("fused", messages[1]);
}

static void log_synchronized(const struct topicdev_message *const *messages, void *)
{
	log_event("synchronized", messages[1]);
}

static void stop_node(void *)
{
	log_event("end", NULL);
	topicdev_node_stop(node);
}

/* The bottom of a diamond whose sides publish "left" and "right". */
static void add_sink_tasks(void)
{
	const struct topicdev_input inputs[] = { { .topic = "left" }, { .topic = "right" } };
	const struct topicdev_synchronizer_options options = { .tolerance_ns = MS_NS };
	const struct topicdev_callbacks callbacks = { .on_message = relay_message,
						      .on_tick = log_tick,
						      .on_fused = log_fused };

	check_result(topicdev_node_subscribe(node, "left", NULL, &callbacks, NULL));
	check_result(topicdev_node_subscribe(node, "right", NULL, &callbacks, NULL));
	check_result(topicdev_node_fuse(node, inputs, 2, &callbacks, NULL));
	check_result(topicdev_node_synchronize(
		node, inputs, 2, &options,
		&(struct topicdev_callbacks){ .on_fused = log_synchronized }, NULL));
	check_result(topicdev_node_add_timer(node, 250 * MS_NS, &callbacks, NULL));
}

static void spin_with_rate(void)
{
	struct topicdev_rate rate;

	check_result(topicdev_rate_start_period(&rate, 400 * MS_NS));
	while (topicdev_node_ok(node)) {
		check_result(topicdev_node_spin_once(node, 0));
		check_result(topicdev_rate_sleep(&rate));
		log_event("cycle", NULL);
	}
}

static void spin_with_poll(void)
{
	struct pollfd entry = { .fd = topicdev_node_fd(node), .events = POLLIN };

	while (topicdev_node_ok(node) && poll(&entry, 1, -1) > 0)
		check_result(topicdev_node_spin_once(node, 0));
}

static void run_node(const char *mode, const char *input)
{
	struct topicdev_callbacks callbacks = { .on_message = relay_message, .on_end = stop_node };
	struct topicdev_subscriber_options options = {};

	check_result(topicdev_node_open(&node, name, NULL));
	if (!strcmp(mode, "burst"))
		callbacks.on_message = publish_burst;
	if (!strcmp(mode, "hang"))
		callbacks.on_message = hang_forever;
	if (!strcmp(mode, "die"))
		callbacks.on_message = exit_with_error;
	if (!strcmp(mode, "stop"))
		callbacks.on_message = stop_at_message;
	if (!strcmp(mode, "server"))
		check_result(topicdev_node_serve(
			node, "echo", NULL,
			&(struct topicdev_service_callbacks){ .on_request = reply_with_request },
			NULL));
	if (!strcmp(mode, "client")) {
		callbacks.on_message = call_service;
		check_result(topicdev_node_connect(node, &client, "echo", NULL, NULL, NULL));
	}
	if (!strcmp(mode, "group"))
		options.queue_group = "nodes";
	if (!strcmp(mode, "sink")) {
		callbacks.on_deadline = log_deadline;
		callbacks.deadline_ns = 700 * MS_NS;
		add_sink_tasks();
	}
	check_result(topicdev_node_subscribe(node, input, &options, &callbacks, NULL));
	fprintf(stderr, "ready\n");

	if (!strcmp(mode, "sink"))
		check_result(topicdev_node_start(node, &(struct topicdev_workers){ .count = 3 }));
	if (!strcmp(mode, "rate"))
		spin_with_rate();
	else if (!strcmp(mode, "external"))
		spin_with_poll();
	else
		check_result(topicdev_node_spin(node));
	/* The subscriber stays open, as in a program that is slow to exit. */
	if (!strcmp(mode, "stop"))
		pause();
	topicdev_node_close(node);
}

static void run_receive_loop(const char *mode, const char *input)
{
	struct topicdev_subscriber_options options = { .name = "loop" };
	static const struct topicdev_type other_type = { .name = "Other" };
	bool polls = !strcmp(mode, "loop-poll");
	struct topicdev_subscriber *subscriber;
	const struct topicdev_message *message;
	int result;

	if (!strcmp(mode, "loop-block"))
		options = (struct topicdev_subscriber_options){ .policy = TOPICDEV_BLOCK,
								.depth = 1 };
	if (!strcmp(mode, "loop-group"))
		options.queue_group = "loops";
	if (!strcmp(mode, "loop-typed"))
		options.type = &other_type;
	check_result(topicdev_subscriber_open(&subscriber, input, &options));
	fprintf(stderr, "ready\n");
	do {
		if (polls)
			poll(&(struct pollfd){ topicdev_subscriber_fd(subscriber), POLLIN, 0 }, 1,
			     -1);
		result = topicdev_receive(subscriber, &message, polls ? 0 : 600 * MS_NS);
		if (result == 1) {
			relay_message(message, NULL);
			topicdev_release(message);
		} else if (result == -ETIMEDOUT) {
			log_event("timeout", NULL);
		} else if (result != -EAGAIN) {
			check_result(result);
		}
	} while (result);
	topicdev_subscriber_close(subscriber);
}

int main(int argc, char **argv)
{
	const struct topicdev_publisher_options options = { .allow_blocking = true };

	if (argc < 4)
		return 2;
	name = argv[2];
	log_fd = open("log", O_WRONLY | O_CREAT | O_APPEND, 0666);
	if (argc > 4)
		check_result(topicdev_publisher_open(&output, argv[4], &options));
	if (!strncmp(argv[1], "loop", 4))
		run_receive_loop(argv[1], argv[3]);
	else
		run_node(argv[1], argv[3]);
	topicdev_publisher_close(output);
	return 0;
}
