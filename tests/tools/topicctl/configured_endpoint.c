// SPDX-License-Identifier: MIT
/*
 * configured_endpoint ROLE NAME [OPTION=VALUE]...: opens one endpoint, and runs until it is killed.
 * It starts to work at once or, with idle=1 or disabled=1, after SIGUSR1.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <topicdev.h>
#include <unistd.h>

/* The divisors for which the typed server does not reply. */
#define DIVISOR_ERROR 0
#define DIVISOR_EXIT (-1)
#define DIVISOR_HOLD (-2)

static char **arguments;
static sigset_t start_signal;

static const char *get_option(const char *name)
{
	size_t length = strlen(name);

	for (char **argument = arguments; *argument; argument++)
		if (!strncmp(*argument, name, length) && (*argument)[length] == '=')
			return *argument + length + 1;
	return NULL;
}

static unsigned long get_number(const char *name)
{
	return strtoul(get_option(name) ?: "0", NULL, 0);
}

static int check_result(int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", topicdev_last_error());
	return result;
}

static void wait_for_start(void)
{
	fputs("ready\n", stderr);
	if (get_number("idle") || get_number("disabled"))
		sigwaitinfo(&start_signal, NULL);
}

static void run_publisher(const char *name)
{
	struct topicdev_publisher_options options = {
		.mode = get_number("mode"),
		.ceiling = get_number("ceiling"),
		.max_size = get_number("max_size"),
		.allow_blocking = get_number("allow_blocking"),
		.withheld = get_number("disabled"),
	};
	struct topicdev_publisher *publisher;

	check_result(topicdev_publisher_open(&publisher, name, &options));
	wait_for_start();
	check_result(topicdev_set_offered(publisher, true));
	check_result(topicdev_publish(publisher, "x", 1, NULL));
}

static void run_subscriber(const char *name)
{
	struct topicdev_subscriber_options options = {
		.name = get_option("name"),
		.owner = get_option("owner"),
		.queue_group = get_option("queue_group"),
		.depth = get_number("depth"),
		.max_held = get_number("max_held"),
		.policy = topicdev_policy_from_name(get_option("policy") ?: "reject-newest"),
	};
	struct topicdev_subscriber *subscriber;
	const struct topicdev_message *message;

	check_result(topicdev_subscriber_open(&subscriber, name, &options));
	check_result(topicdev_set_subscribed(subscriber, !get_number("disabled")));
	wait_for_start();
	if (get_number("disabled"))
		check_result(topicdev_set_subscribed(subscriber, true));
	while (topicdev_receive(subscriber, &message, TOPICDEV_FOREVER) > 0)
		if (!get_number("holds"))
			topicdev_release(message);
}

/* Returns NULL, for an untyped service, unless the option "request" has a definition. */
static const struct topicdev_type *create_type(struct topicdev_type *type, const char *name,
					       const char *definition)
{
	if (!get_option("request"))
		return NULL;
	*type = (struct topicdev_type){ .name = name,
					.encoding = TOPICDEV_ENCODING_STRUCT,
					.schema = definition,
					.schema_size = strlen(definition) };
	check_result(topicdev_type_complete(type));
	return type;
}

static const struct topicdev_type *get_request_type(void)
{
	static struct topicdev_type type;

	return create_type(&type, "demo/srv/Divide_Request", get_option("request"));
}

static const struct topicdev_type *get_reply_type(void)
{
	static struct topicdev_type type;

	return create_type(&type, "demo/srv/Divide_Response", "float64 quotient\n");
}

static void handle_division(const struct topicdev_request *request)
{
	const double *terms = request->data;

	if (terms[1] == DIVISOR_ERROR)
		topicdev_reply_error(request, "the divisor is \033[0");
	else if (terms[1] == DIVISOR_EXIT)
		_exit(EXIT_FAILURE);
	else if (terms[1] == DIVISOR_HOLD)
		fputs("holding\n", stderr);
	else
		topicdev_reply(request, &(double){ terms[0] / terms[1] }, sizeof(double));
}

/* An untyped server replies with the request. */
static void run_server(const char *name)
{
	struct topicdev_server_options options = {
		.request_type = get_request_type(),
		.reply_type = get_reply_type(),
		.mode = get_number("mode"),
		.withheld = get_number("disabled"),
	};
	const struct topicdev_request *request;
	struct topicdev_server *server;

	check_result(topicdev_server_open(&server, name, &options));
	wait_for_start();
	check_result(topicdev_server_set_offered(server, true));
	while (topicdev_server_receive(server, &request, TOPICDEV_FOREVER) > 0) {
		if (options.request_type)
			handle_division(request);
		else
			topicdev_reply(request, request->data, request->size);
	}
}

static void run_client(const char *name)
{
	struct topicdev_client_options options = { .request_type = get_request_type(),
						   .reply_type = get_reply_type() };
	struct topicdev_outcome outcome;
	struct topicdev_client *client;

	check_result(topicdev_client_open(&client, name, &options));
	for (unsigned long i = 0; i < get_number("calls"); i++)
		check_result(topicdev_call_start(client, "x", 1, NULL, TOPICDEV_FOREVER, NULL));
	wait_for_start();
	while (topicdev_client_receive(client, &outcome, TOPICDEV_FOREVER) > 0)
		topicdev_release(outcome.reply);
}

int main(int argc, char **argv)
{
	const char *role = argc >= 3 ? argv[1] : "";

	arguments = argv + 1;
	sigaddset(&start_signal, SIGUSR1);
	sigprocmask(SIG_BLOCK, &start_signal, NULL);
	if (!strcmp(role, "publisher"))
		run_publisher(argv[2]);
	else if (!strcmp(role, "subscriber"))
		run_subscriber(argv[2]);
	else if (!strcmp(role, "server"))
		run_server(argv[2]);
	else if (!strcmp(role, "client"))
		run_client(argv[2]);
	else
		errx(EXIT_FAILURE, "unknown role '%s'", role);
	return pause();
}
