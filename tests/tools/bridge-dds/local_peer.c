// SPDX-License-Identifier: MIT
/*
 * A topicdev application for the tests: local_peer pub|sub|describe|list TOPIC [NAME=VALUE]...
 *
 * A publisher executes commands from standard input, and prints "done" after each:
 *	send HEX TIME | series FIRST COUNT SIZE INTERVAL_US | wait SUBSCRIBERS | close
 *	try NUMBER SIZE, which prints "blocked" instead of publishing if a queue stays full for 1 s
 * A subscriber prints "SOURCE_TIME SIZE NUMBER HEX" for each message and "end" at the end. NUMBER
 * is the number of an intact message from a series, or else -1. HEX is the start of the payload.
 */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <topicdev.h>
#include <topicdev/schema.h>

#define PRINTED_BYTES 128
#define TRY_TIMEOUT_NS 1000000000

static char **settings;

static const char *get_setting(const char *name)
{
	for (char **setting = settings; *setting; setting++)
		if (!strncmp(*setting, name, strlen(name)) && (*setting)[strlen(name)] == '=')
			return *setting + strlen(name) + 1;
	return NULL;
}

static uint64_t get_integer_setting(const char *name)
{
	return strtoull(get_setting(name) ?: "0", NULL, 0);
}

static int check_result(int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", topicdev_last_error());
	return result;
}

static const struct topicdev_type *load_type(void)
{
	static struct topicdev_schema *schema;
	static struct topicdev_type type;

	type = (struct topicdev_type){ .name = get_setting("type"),
				       .encoding = get_setting("encoding") };
	if (get_setting("msg")) {
		check_result(topicdev_schema_load(get_setting("msg"), NULL, NULL, &schema));
		check_result(topicdev_schema_type(schema, get_setting("encoding"), &type));
	}
	return &type;
}

/* Returns a payload whose first word is @value, and whose other words also depend on their index. */
static void *create_numbered_payload(uint64_t value, size_t size)
{
	uint64_t *words = malloc(size + sizeof(*words));

	if (!words)
		err(EXIT_FAILURE, "allocate");
	for (size_t i = 0; i * sizeof(*words) < size; i++)
		words[i] = value + i * UINT64_C(0x9e3779b97f4a7c15);
	return words;
}

static int64_t get_message_number(const struct topicdev_message *message)
{
	int64_t value;
	void *expected;

	if (message->size < sizeof(value))
		return -1;
	memcpy(&value, message->data, sizeof(value));
	expected = create_numbered_payload(value, message->size);
	if (memcmp(expected, message->data, message->size) != 0)
		value = -1;
	free(expected);
	return value;
}

static uint64_t parse_next_integer(char **arguments)
{
	return strtoull(*arguments, arguments, 10);
}

static void send_series(struct topicdev_publisher *publisher, char *arguments)
{
	uint64_t first = parse_next_integer(&arguments), count = parse_next_integer(&arguments);
	uint64_t size = parse_next_integer(&arguments),
		 interval_us = parse_next_integer(&arguments);

	for (uint64_t i = 0; i < count; i++) {
		void *data = create_numbered_payload(first + i, size);

		check_result(topicdev_publish(publisher, data, size, NULL));
		free(data);
		if (interval_us)
			usleep(interval_us);
	}
}

static void try_publish(struct topicdev_publisher *publisher, char *arguments)
{
	uint64_t number = parse_next_integer(&arguments), size = parse_next_integer(&arguments);
	void *data = create_numbered_payload(number, size);
	int result = topicdev_publish_timed(publisher, data, size, 0, TRY_TIMEOUT_NS, NULL);

	if (result == -ETIMEDOUT)
		puts("blocked");
	else
		check_result(result);
	free(data);
}

static void send_hex(struct topicdev_publisher *publisher, char *arguments)
{
	struct topicdev_outgoing message = { .data = arguments };
	char *bytes = arguments;

	for (; *arguments != ' '; arguments += 2)
		bytes[message.size++] =
			(char)strtol((char[]){ arguments[0], arguments[1], '\0' }, NULL, 16);
	message.source_time_ns = parse_next_integer(&arguments);
	check_result(topicdev_publish_batch(publisher, &message, 1, TOPICDEV_FOREVER, NULL));
}

static void run_publisher(const char *topic)
{
	const struct topicdev_publisher_options options = {
		.type = load_type(),
		.ceiling = get_integer_setting("ceiling"),
		.max_size = get_integer_setting("max_size"),
		.history = get_integer_setting("history"),
		.mode = get_integer_setting("mode"),
		.multi_publisher = get_integer_setting("multi"),
		.allow_blocking = get_integer_setting("blocking"),
		.replace = get_integer_setting("replace"),
		.clock = get_integer_setting("clock"),
	};
	struct topicdev_publisher *publisher;
	char *line = NULL;
	size_t capacity = 0;

	check_result(topicdev_publisher_open(&publisher, topic, &options));
	fputs("ready\n", stderr);
	while (getline(&line, &capacity, stdin) > 0) {
		char *arguments = line, *command = strsep(&arguments, " \n");

		if (!strcmp(command, "send"))
			send_hex(publisher, arguments);
		else if (!strcmp(command, "series"))
			send_series(publisher, arguments);
		else if (!strcmp(command, "try"))
			try_publish(publisher, arguments);
		else if (!strcmp(command, "wait"))
			check_result(topicdev_wait_subscribers(
				publisher, parse_next_integer(&arguments), TOPICDEV_FOREVER));
		else
			check_result(topicdev_close_topic(publisher));
		puts("done");
		fflush(stdout);
	}
	free(line);
	topicdev_publisher_close(publisher);
}

static void print_hex(const unsigned char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		printf("%02x", bytes[i]);
}

static void run_subscriber(const char *topic)
{
	const struct topicdev_subscriber_options options = {
		.type = load_type(),
		.policy = get_integer_setting("blocking") ? TOPICDEV_BLOCK : TOPICDEV_REJECT_NEWEST,
		.depth = get_integer_setting("depth") ?: 8192,
		.max_bytes = get_integer_setting("max_bytes") ?: 64 << 20,
		.history = get_integer_setting("history"),
		.passive = get_integer_setting("passive"),
	};
	struct topicdev_subscriber *subscriber;
	const struct topicdev_message *message;
	int result;

	check_result(topicdev_subscriber_open(&subscriber, topic, &options));
	fputs("ready\n", stderr);
	for (;;) {
		result = topicdev_receive(subscriber, &message, 0);
		while (result == -EAGAIN || result == -EINTR) {
			fflush(stdout);
			result = topicdev_receive(subscriber, &message, TOPICDEV_FOREVER);
		}
		if (result == -EPROTOTYPE || result == -EPERM) {
			fputs("refused\n", stderr);
			continue;
		}
		if (!check_result(result))
			break;
		printf("%" PRIu64 " %zu %" PRId64 " ", message->source_time_ns, message->size,
		       get_message_number(message));
		print_hex(message->data,
			  message->size < PRINTED_BYTES ? message->size : PRINTED_BYTES);
		putchar('\n');
		topicdev_release(message);
	}
	puts("end");
	topicdev_subscriber_close(subscriber);
}

static int count_blocking_subscribers(const char *topic)
{
	struct topicdev_status *endpoints = NULL;
	int count = topicdev_endpoints(NULL, topic, &endpoints), blocking_count = 0;

	for (int i = 0; i < count; i++)
		blocking_count += endpoints[i].policy == TOPICDEV_BLOCK &&
				  endpoints[i].state == TOPICDEV_ATTACHED;
	free(endpoints);
	return blocking_count;
}

/* Prints NAME=VALUE lines, or nothing if there is no such topic. */
static void describe_topic(const char *name)
{
	struct topicdev_topic *topic;
	int result = topicdev_describe(NULL, name, &topic);

	if (result == -ENOENT)
		return;
	check_result(result);
	printf("publishers=%u\nsubscribers=%u\n", topic->publishers, topic->subscribers);
	printf("type=%s\nencoding=%s\nschema_name=%s\nhash=%" PRIx64 "\nsize=%u\nalignment=%u\n",
	       topic->type.name, topic->type.encoding, topic->type.schema_name, topic->type.hash,
	       topic->type.size, topic->type.alignment);
	printf("ceiling=%" PRIu64 "\nmax_size=%zu\nhistory=%u\nloans=%u\nmode=%o\n", topic->ceiling,
	       topic->max_size, topic->history, topic->loans, topic->mode);
	printf("blockers=%d\n", count_blocking_subscribers(name));
	printf("clock=%s\n", topicdev_clock_name(topic->clock));
	printf("multi=%d\nblocking=%d\nschema=", topic->multi_publisher, topic->allow_blocking);
	print_hex(topic->type.schema, topic->type.schema_size);
	putchar('\n');
	free(topic);
}

/* Prints the name of each topic, and each name that subscribers wait for. */
static void list_topics(void)
{
	struct topicdev_topic *topics;
	int count = check_result(topicdev_list(NULL, &topics));

	for (int i = 0; i < count; i++)
		puts(topics[i].name);
	free(topics);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(EXIT_FAILURE, "usage: local_peer pub|sub|describe|list TOPIC [NAME=VALUE]...");
	settings = argv + 3;
	if (!strcmp(argv[1], "pub"))
		run_publisher(argv[2]);
	else if (!strcmp(argv[1], "sub"))
		run_subscriber(argv[2]);
	else if (!strcmp(argv[1], "list"))
		list_topics();
	else
		describe_topic(argv[2]);
	return EXIT_SUCCESS;
}
