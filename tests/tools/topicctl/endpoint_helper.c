// SPDX-License-Identifier: MIT
/* endpoint_helper MODE TOPIC: opens endpoints that topicctl cannot, and runs until it is killed. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <topicdev.h>
#include <unistd.h>

#define TOPIC_COUNT 10000
#define SOURCE_AGE_NS 1000000000

static void check_result(int result)
{
	if (result < 0) {
		fprintf(stderr, "endpoint_helper: %s\n", topicdev_last_error());
		exit(EXIT_FAILURE);
	}
}

static void print_ready(void)
{
	fputs("ready\n", stderr);
}

static struct topicdev_publisher *open_publisher(const char *topic,
						 struct topicdev_publisher_options options)
{
	struct topicdev_publisher *publisher;

	check_result(topicdev_publisher_open(&publisher, topic, &options));
	return publisher;
}

static void open_many_topics(const char *prefix)
{
	struct rlimit file_limit;
	char name[256];

	getrlimit(RLIMIT_NOFILE, &file_limit);
	file_limit.rlim_cur = file_limit.rlim_max = TOPIC_COUNT + 100;
	setrlimit(RLIMIT_NOFILE, &file_limit);
	for (int i = TOPIC_COUNT - 1; i >= 0; i--) {
		snprintf(name, sizeof(name), "%s%05d", prefix, i);
		open_publisher(name, (struct topicdev_publisher_options){});
	}
}

static void hold_messages(const char *topic)
{
	struct topicdev_subscriber_options options = { .name = "holder", .max_held = 2 };
	struct topicdev_subscriber *subscriber;
	const struct topicdev_message *message;

	check_result(topicdev_subscriber_open(&subscriber, topic, &options));
	print_ready();
	for (uint32_t i = 0; i < options.max_held; i++)
		check_result(topicdev_receive(subscriber, &message, TOPICDEV_FOREVER));
}

static void subscribe_weakly(const char *topic)
{
	struct topicdev_subscriber_options options = { .weak = true };
	struct topicdev_subscriber *subscriber;

	check_result(topicdev_subscriber_open(&subscriber, topic, &options));
}

/* The source times are monotonic, whichever clock the topic states. */
static void publish_with_source_times(const char *topic, enum topicdev_clock stated_clock)
{
	struct topicdev_publisher *publisher =
		open_publisher(topic, (struct topicdev_publisher_options){ .clock = stated_clock });

	print_ready();
	do {
		struct topicdev_outgoing message = { .source_time_ns =
							     topicdev_now_ns() - SOURCE_AGE_NS };

		check_result(topicdev_publish_batch(publisher, &message, 1, 0, NULL));
	} while (!usleep(20000));
}

static void publish_with_unknown_epoch(const char *topic)
{
	struct topicdev_publisher *publisher =
		open_publisher(topic, (struct topicdev_publisher_options){});
	struct topicdev_outgoing message = { .source_time_ns = UINT64_C(1) << 59 };

	print_ready();
	do {
		check_result(topicdev_publish_batch(publisher, &message, 1, 0, NULL));
	} while (!usleep(20000));
}

/* Prints the size of the first message, and stays subscribed. A refusal is not an error. */
static void subscribe_with_type(const char *topic, bool convert)
{
	static const char definition[] = "int32 x\nint32 y\n";
	struct topicdev_type type = { .name = "demo/msg/Point",
				      .encoding = TOPICDEV_ENCODING_STRUCT,
				      .schema = definition,
				      .schema_size = sizeof(definition) - 1 };
	struct topicdev_subscriber_options options = { .type = &type,
						       .convert = convert,
						       .history = 1 };
	struct topicdev_subscriber *subscriber;
	const struct topicdev_message *message;

	check_result(topicdev_type_complete(&type));
	check_result(topicdev_subscriber_open(&subscriber, topic, &options));
	print_ready();
	if (topicdev_receive(subscriber, &message, TOPICDEV_FOREVER) > 0)
		fprintf(stderr, "received %zu bytes\n", message->size);
}

static void receive_slowly(const char *topic, enum topicdev_policy policy)
{
	struct topicdev_subscriber_options options = {
		.policy = policy, .depth = policy == TOPICDEV_KEEP_LATEST ? 1 : 10000
	};
	struct topicdev_subscriber *subscriber;
	const struct topicdev_message *message;

	check_result(topicdev_subscriber_open(&subscriber, topic, &options));
	print_ready();
	do {
		check_result(topicdev_receive(subscriber, &message, TOPICDEV_FOREVER));
		topicdev_release(message);
	} while (!usleep(300000));
}

int main(int argc, char **argv)
{
	const char *mode = argc == 3 ? argv[1] : "";

	if (!strcmp(mode, "many-topics"))
		open_many_topics(argv[2]);
	else if (!strcmp(mode, "hold-messages"))
		hold_messages(argv[2]);
	else if (!strcmp(mode, "source-times"))
		publish_with_source_times(argv[2], TOPICDEV_CLOCK_MONOTONIC);
	else if (!strcmp(mode, "misstated-clock"))
		publish_with_source_times(argv[2], TOPICDEV_CLOCK_UNIX);
	else if (!strcmp(mode, "unknown-epoch"))
		publish_with_unknown_epoch(argv[2]);
	else if (!strcmp(mode, "typed") || !strcmp(mode, "convert"))
		subscribe_with_type(argv[2], !strcmp(mode, "convert"));
	else if (topicdev_policy_from_name(mode) >= 0)
		receive_slowly(argv[2], topicdev_policy_from_name(mode));
	else if (!strcmp(mode, "weak-subscriber"))
		subscribe_weakly(argv[2]);
	else if (!strcmp(mode, "private"))
		open_publisher(argv[2], (struct topicdev_publisher_options){
						.mode = 0600, .node = "private_node" });
	else if (!strcmp(mode, "withheld"))
		open_publisher(argv[2], (struct topicdev_publisher_options){ .withheld = true });
	else
		return EXIT_FAILURE;
	print_ready();
	return pause();
}
