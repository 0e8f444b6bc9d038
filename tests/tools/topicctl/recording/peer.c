// SPDX-License-Identifier: MIT
/*
 * The publisher and subscriber of the recording tests. It reads one command per line from standard
 * input, and prints the command's output followed by "ok".
 *
 *	open TOPIC [KEY=VALUE]...	opens a publisher
 *	count TOPIC N SIZE HZ		publishes N messages that start with their sequence number
 *	file TOPIC PATH			publishes a file
 *	stamp TOPIC TIME		publishes an empty message with that source time
 *	close TOPIC, end TOPIC		closes the publisher, or the topic
 *	subscribe TOPIC DEPTH [HISTORY]
 *	unsubscribe TOPIC
 *	queued TOPIC			prints the number of queued messages
 *	receive TOPIC N			prints publish time, source time and payload
 *	describe TOPIC			prints the contract of the subscriber's topic
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <topicdev.h>

#define MAX_TOPICS 8192
#define BUFFER_SIZE (4 << 20)
#define NS_PER_SECOND 1000000000L
#define RECEIVE_TIMEOUT_NS (100 * (int64_t)NS_PER_SECOND)

static struct endpoint {
	char topic[256];
	struct topicdev_publisher *publisher;
	struct topicdev_subscriber *subscriber;
	uint64_t sequence;
} endpoints[MAX_TOPICS];

static char buffer[BUFFER_SIZE];

static void check_result(int result)
{
	if (result < 0)
		errx(1, "%s", topicdev_last_error());
}

static char *take_word(void)
{
	return strtok(NULL, " =\n");
}

/* Returns 0 at the end of the line. */
static uint64_t take_number(void)
{
	return strtoull(take_word() ?: "0", NULL, 0);
}

static size_t load_file(void)
{
	FILE *file = fopen(take_word(), "r");
	size_t size;

	if (!file)
		err(1, "open a file");
	size = fread(buffer, 1, sizeof(buffer), file);
	fclose(file);
	return size;
}

static struct endpoint *get_endpoint(const char *topic)
{
	struct endpoint *endpoint = endpoints;

	while (*endpoint->topic && strcmp(endpoint->topic, topic) != 0)
		endpoint++;
	snprintf(endpoint->topic, sizeof(endpoint->topic), "%s", topic);
	return endpoint;
}

static void open_publisher(struct endpoint *endpoint)
{
	struct topicdev_type type = {};
	struct topicdev_publisher_options options = { .type = &type, .replace = true };

	for (const char *key = take_word(); key; key = take_word()) {
		if (!strcmp(key, "type")) {
			type.name = take_word();
		} else if (!strcmp(key, "encoding")) {
			type.encoding = take_word();
		} else if (!strcmp(key, "schema")) {
			type.schema = buffer;
			type.schema_size = load_file();
		} else if (!strcmp(key, "history")) {
			options.history = take_number();
		} else if (!strcmp(key, "max_size")) {
			options.max_size = take_number();
		} else if (!strcmp(key, "ceiling")) {
			options.ceiling = take_number();
		} else if (!strcmp(key, "multi_publisher")) {
			options.multi_publisher = take_number();
		} else if (!strcmp(key, "mode")) {
			options.mode = take_number();
		} else if (!strcmp(key, "clock")) {
			options.clock = topicdev_clock_from_name(take_word());
		} else if (!strcmp(key, "replace")) {
			options.replace = take_number();
		} else {
			errx(1, "unknown key %s", key);
		}
	}
	check_result(topicdev_type_complete(&type));
	check_result(topicdev_publisher_open(&endpoint->publisher, endpoint->topic, &options));
	endpoint->sequence = 0;
}

static void publish_counters(struct endpoint *endpoint)
{
	uint64_t count = take_number(), size = take_number(), rate = take_number();
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	for (; count; count--, endpoint->sequence++) {
		memcpy(buffer, &endpoint->sequence, sizeof(endpoint->sequence));
		check_result(topicdev_publish(endpoint->publisher, buffer, size, NULL));
		if (!rate)
			continue;
		deadline.tv_nsec += NS_PER_SECOND / (long)rate;
		deadline.tv_sec += deadline.tv_nsec / NS_PER_SECOND;
		deadline.tv_nsec %= NS_PER_SECOND;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
	}
}

static void print_hex(const void *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		printf("%02x", ((const uint8_t *)data)[i]);
	putchar('\n');
}

static void receive_messages(struct endpoint *endpoint)
{
	const struct topicdev_message *message;

	for (uint64_t count = take_number(); count; count--) {
		if (topicdev_receive(endpoint->subscriber, &message, RECEIVE_TIMEOUT_NS) != 1)
			errx(1, "no message: %s", topicdev_last_error());
		printf("%" PRIu64 ",%" PRIu64 ",", message->publish_time_ns,
		       message->source_time_ns);
		print_hex(message->data, message->size < 4096 ? message->size : 8);
		topicdev_release(message);
	}
}

static void print_contract(struct endpoint *endpoint)
{
	struct topicdev_topic *topic;

	check_result(topicdev_subscriber_topic(endpoint->subscriber, &topic));
	printf("type=%s\nencoding=%s\nhash=%" PRIx64 "\nsize=%u\nmax_size=%zu\nhistory=%u\n",
	       topic->type.name, topic->type.encoding, topic->type.hash, topic->type.size,
	       topic->max_size, topic->history);
	printf("mode=%o\nclock=%s\nschema=", topic->mode, topicdev_clock_name(topic->clock));
	print_hex(topic->type.schema, topic->type.schema_size);
	free(topic);
}

static void run_command(const char *command, struct endpoint *endpoint)
{
	if (!strcmp(command, "open")) {
		open_publisher(endpoint);
	} else if (!strcmp(command, "count")) {
		publish_counters(endpoint);
	} else if (!strcmp(command, "file")) {
		check_result(topicdev_publish(endpoint->publisher, buffer, load_file(), NULL));
	} else if (!strcmp(command, "stamp")) {
		check_result(topicdev_publish_timed(endpoint->publisher, NULL, 0, take_number(),
						    TOPICDEV_FOREVER, NULL));
	} else if (!strcmp(command, "close") || !strcmp(command, "end")) {
		check_result(!strcmp(command, "end") ? topicdev_close_topic(endpoint->publisher) :
						       0);
		topicdev_publisher_close(endpoint->publisher);
	} else if (!strcmp(command, "subscribe")) {
		struct topicdev_subscriber_options options = { .depth = take_number() };

		options.history = take_number();

		check_result(
			topicdev_subscriber_open(&endpoint->subscriber, endpoint->topic, &options));
	} else if (!strcmp(command, "unsubscribe")) {
		topicdev_subscriber_close(endpoint->subscriber);
	} else if (!strcmp(command, "queued")) {
		struct topicdev_status status;

		check_result(topicdev_subscriber_status(endpoint->subscriber, &status));
		printf("%" PRIu64 "\n", (uint64_t)status.queued);
	} else if (!strcmp(command, "receive")) {
		receive_messages(endpoint);
	} else if (!strcmp(command, "describe")) {
		print_contract(endpoint);
	} else {
		errx(1, "unknown command %s", command);
	}
}

int main(void)
{
	char line[1024];

	while (fgets(line, sizeof(line), stdin)) {
		const char *command = strtok(line, " \n");

		run_command(command, get_endpoint(take_word()));
		puts("ok");
		fflush(stdout);
	}
	return 0;
}
