// SPDX-License-Identifier: MIT
/*
 * A topicdev application for the tests: service_peer server|client SERVICE [FILE.srv ENCODING]
 *
 * A server prints "request HAS_DEADLINE" for each request and replies with its payload, unless the
 * payload contains one of these words:
 *	fail	replies with an error
 *	swap	replies after the next request
 *	hold	waits until the caller stops waiting, and then prints "abandoned"
 * A client executes commands from standard input, and prints "done" after each:
 *	wait | call TIMEOUT_MS HEX
 * It prints "ERRNO HEX" for each outcome, where HEX is the reply or the server's error text.
 */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <topicdev.h>
#include <topicdev/schema.h>
#include <topicdev/service.h>

static const struct topicdev_type *request_type, *reply_type;

static int check_result(int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", topicdev_last_error());
	return result;
}

static void load_types(const char *path, const char *encoding)
{
	static struct topicdev_schema *schemas[2];
	static struct topicdev_type types[2];

	check_result(topicdev_schema_load_service(path, NULL, NULL, &schemas[0], &schemas[1]));
	for (int i = 0; i < 2; i++)
		check_result(topicdev_schema_type(schemas[i], encoding, &types[i]));
	request_type = &types[0];
	reply_type = &types[1];
}

static bool contains_word(const struct topicdev_request *request, const char *word)
{
	return memmem(request->data, request->size, word, strlen(word));
}

static void run_server(const char *service)
{
	const struct topicdev_server_options options = { .request_type = request_type,
							 .reply_type = reply_type };
	const struct topicdev_request *request, *deferred = NULL;
	struct topicdev_server *server;

	check_result(topicdev_server_open(&server, service, &options));
	fputs("ready\n", stderr);
	while (check_result(topicdev_server_receive(server, &request, TOPICDEV_FOREVER))) {
		printf("request %d\n", !!request->deadline_ns);
		if (contains_word(request, "fail")) {
			topicdev_reply_error(request, "no path to the goal");
		} else if (contains_word(request, "swap")) {
			deferred = request;
		} else if (contains_word(request, "hold")) {
			while (topicdev_request_is_awaited(request))
				usleep(10000);
			topicdev_request_drop(request);
			puts("abandoned");
		} else {
			check_result(topicdev_reply(request, request->data, request->size));
			if (deferred)
				check_result(
					topicdev_reply(deferred, deferred->data, deferred->size));
			deferred = NULL;
		}
	}
}

static void *print_outcomes(void *client)
{
	struct topicdev_outcome outcome;

	while (check_result(topicdev_client_receive(client, &outcome, TOPICDEV_FOREVER))) {
		const char *text = outcome.error == -EREMOTEIO ? topicdev_last_server_error() : "";
		const unsigned char *bytes =
			outcome.reply ? outcome.reply->data : (const void *)text;
		size_t size = outcome.reply ? outcome.reply->size : strlen(text);

		flockfile(stdout);
		printf("%d ", -outcome.error);
		for (size_t i = 0; i < size; i++)
			printf("%02x", bytes[i]);
		putchar('\n');
		funlockfile(stdout);
		topicdev_release(outcome.reply);
	}
	return NULL;
}

static void start_call(struct topicdev_client *client, char *arguments)
{
	int64_t timeout_ms = strtoll(strsep(&arguments, " "), NULL, 10);
	size_t size = strcspn(arguments, "\n") / 2;

	for (size_t i = 0; i < size; i++)
		arguments[i] = (char)strtol(
			(char[]){ arguments[2 * i], arguments[2 * i + 1], '\0' }, NULL, 16);
	check_result(topicdev_call_start(client, arguments, size, NULL,
					 timeout_ms ? timeout_ms * 1000000 : TOPICDEV_FOREVER,
					 NULL));
}

static void run_client(const char *service)
{
	const struct topicdev_client_options options = { .request_type = request_type,
							 .reply_type = reply_type };
	struct topicdev_client *client;
	size_t capacity = 0;
	char *line = NULL;
	pthread_t thread;

	check_result(topicdev_client_open(&client, service, &options));
	pthread_create(&thread, NULL, print_outcomes, client);
	fputs("ready\n", stderr);
	while (getline(&line, &capacity, stdin) > 0) {
		char *arguments = line;

		if (!strcmp(strsep(&arguments, " \n"), "call"))
			start_call(client, arguments);
		else
			check_result(topicdev_wait_server(client, TOPICDEV_FOREVER));
		puts("done");
	}
	free(line);
	topicdev_client_shutdown(client);
	pthread_join(thread, NULL);
	topicdev_client_close(client);
}

int main(int argc, char **argv)
{
	if (argc != 3 && argc != 5)
		errx(EXIT_FAILURE, "usage: service_peer server|client SERVICE [FILE.srv ENCODING]");
	setlinebuf(stdout);
	if (argc == 5)
		load_types(argv[3], argv[4]);
	(strcmp(argv[1], "server") ? run_client : run_server)(argv[2]);
	return EXIT_SUCCESS;
}
