// SPDX-License-Identifier: MIT
/*
 * Simulates a ROS 2 node on Cyclone DDS, with types from idlc and none of the bridge's code. It
 * executes commands from standard input, and prints "done" after each:
 *
 *	pub|sub DDS_TOPIC String|Reading QOS	QOS may contain best-effort, transient-local, deadline
 *						and, at its end, typehash=HASH;
 *	wait DDS_TOPIC				waits until the writer has a reader
 *	send DDS_TOPIC VALUE			a string, or "ID VALUE LABEL SAMPLE..."
 *	serve|client SERVICE			opens a server or a client of demo_msgs/srv/Echo
 *	call SERVICE VALUE TEXT			waits for a server, and sends a request
 *
 * A subscriber prints "DDS_TOPIC VALUE" for each sample. A server prints "rq/SERVICERequest VALUE
 * TEXT", and replies with twice the value unless TEXT is "hold". A client prints "rr/SERVICEReply
 * VALUE TEXT #SEQUENCE_NUMBER".
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <dds/dds.h>
#include <types.h>

#define MAX_ENDPOINTS 64
#define HISTORY 10

struct endpoint {
	char *topic;
	bool is_reading_type;
	bool is_server;
	dds_entity_t writer;
	dds_entity_t reader; /* of a client or a server */
};

static struct endpoint endpoints[MAX_ENDPOINTS];
static int endpoint_count;

static int check_result(int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", dds_strretcode(result));
	return result;
}

static void print_reading(const demo_msgs_msg_dds__Reading_ *reading)
{
	printf("%u %g %s", reading->id, reading->value, reading->label);
	for (uint32_t i = 0; i < reading->samples._length; i++)
		printf(" %d", reading->samples._buffer[i]);
}

static void on_data(dds_entity_t reader, void *argument)
{
	const struct endpoint *endpoint = argument;
	dds_sample_info_t info;

	for (void *sample = NULL; dds_take(reader, &sample, &info, 1, 1) == 1; sample = NULL) {
		if (info.valid_data) {
			flockfile(stdout);
			printf("%s ", endpoint->topic);
			if (endpoint->is_reading_type)
				print_reading(sample);
			else
				fputs(((std_msgs_msg_dds__String_ *)sample)->data, stdout);
			putchar('\n');
			funlockfile(stdout);
		}
		dds_return_loan(reader, &sample, 1);
	}
}

static dds_qos_t *create_qos(const char *options)
{
	dds_qos_t *qos = dds_create_qos();

	dds_qset_reliability(qos,
			     strstr(options, "best-effort") ? DDS_RELIABILITY_BEST_EFFORT :
							      DDS_RELIABILITY_RELIABLE,
			     DDS_INFINITY);
	dds_qset_history(qos, DDS_HISTORY_KEEP_LAST, HISTORY);
	if (strstr(options, "transient-local")) {
		dds_qset_durability(qos, DDS_DURABILITY_TRANSIENT_LOCAL);
		dds_qset_durability_service(qos, 0, DDS_HISTORY_KEEP_LAST, HISTORY, -1, -1, -1);
	}
	if (strstr(options, "typehash="))
		dds_qset_userdata(qos, strstr(options, "typehash="),
				  strlen(strstr(options, "typehash=")));
	if (strstr(options, "deadline"))
		dds_qset_deadline(qos, DDS_SECS(1));
	return qos;
}

static void add_endpoint(dds_entity_t participant, bool is_writer, const char *name,
			 char *arguments)
{
	struct endpoint *endpoint = &endpoints[endpoint_count++];
	dds_listener_t *listener = dds_create_listener(endpoint);
	dds_qos_t *qos = create_qos(arguments);
	dds_entity_t topic, reader;

	endpoint->topic = strdup(name);
	endpoint->is_reading_type = strstr(arguments, "Reading");
	topic = check_result(dds_create_topic(participant,
					      endpoint->is_reading_type ?
						      &demo_msgs_msg_dds__Reading__desc :
						      &std_msgs_msg_dds__String__desc,
					      name, NULL, NULL));
	if (is_writer) {
		endpoint->writer = check_result(dds_create_writer(participant, topic, qos, NULL));
	} else {
		dds_lset_data_available(listener, on_data);
		reader = check_result(dds_create_reader(participant, topic, qos, listener));
		on_data(reader, endpoint);
	}
	dds_delete_listener(listener);
	dds_delete_qos(qos);
}

/* Returns the newest writer of @topic. */
static const struct endpoint *find_writer(const char *topic)
{
	for (int i = endpoint_count - 1; i >= 0; i--)
		if (endpoints[i].writer && !strcmp(endpoints[i].topic, topic))
			return &endpoints[i];
	errx(EXIT_FAILURE, "no writer for %s", topic);
}

static void send_value(const struct endpoint *endpoint, char *arguments)
{
	int16_t samples[4];
	demo_msgs_msg_dds__Reading_ reading = { .samples = { ._maximum = 4, ._buffer = samples } };

	if (!endpoint->is_reading_type) {
		check_result(
			dds_write(endpoint->writer, &(std_msgs_msg_dds__String_){ arguments }));
		return;
	}
	reading.id = strtol(strsep(&arguments, " "), NULL, 10);
	reading.value = strtod(strsep(&arguments, " "), NULL);
	snprintf(reading.label, sizeof(reading.label), "%s", strsep(&arguments, " "));
	while (arguments && reading.samples._length < reading.samples._maximum)
		samples[reading.samples._length++] =
			(int16_t)strtol(strsep(&arguments, " "), NULL, 10);
	check_result(dds_write(endpoint->writer, &reading));
}

/* A request and a reply have the same fields. */
static void on_call_data(dds_entity_t reader, void *argument)
{
	const struct endpoint *endpoint = argument;
	dds_sample_info_t info;

	for (void *sample = NULL; dds_take(reader, &sample, &info, 1, 1) == 1; sample = NULL) {
		demo_msgs_srv_dds__Echo_Request_ *call = sample;

		if (info.valid_data && endpoint->is_server) {
			printf("rq/%sRequest %g %s\n", endpoint->topic, call->value, call->text);
			call->value *= 2;
			while (!dds_get_matched_subscriptions(endpoint->writer, NULL, 0))
				dds_sleepfor(DDS_MSECS(10));
			if (strcmp(call->text, "hold") != 0)
				check_result(dds_write(endpoint->writer, call));
		} else if (info.valid_data && call->client == (uint64_t)getpid()) {
			printf("rr/%sReply %g %s #%lld\n", endpoint->topic, call->value, call->text,
			       (long long)call->sequence_number);
		}
		dds_return_loan(reader, &sample, 1);
	}
}

static dds_entity_t create_call_topic(dds_entity_t participant, const char *service, bool is_reply)
{
	char name[256];

	snprintf(name, sizeof(name), is_reply ? "rr/%sReply" : "rq/%sRequest", service);
	return check_result(dds_create_topic(participant,
					     is_reply ? &demo_msgs_srv_dds__Echo_Response__desc :
							&demo_msgs_srv_dds__Echo_Request__desc,
					     name, NULL, NULL));
}

static void add_call_endpoints(dds_entity_t participant, bool is_server, const char *service)
{
	struct endpoint *endpoint = &endpoints[endpoint_count++];
	dds_listener_t *listener = dds_create_listener(endpoint);
	dds_qos_t *qos = create_qos("");
	char id[64];

	snprintf(id, sizeof(id), "%sid= 1.10.%x.%x;", is_server ? "service" : "client", getpid(),
		 endpoint_count);
	dds_qset_userdata(qos, id, strlen(id));
	dds_lset_data_available(listener, on_call_data);
	endpoint->topic = strdup(service);
	endpoint->is_server = is_server;
	endpoint->writer = check_result(dds_create_writer(
		participant, create_call_topic(participant, service, is_server), qos, NULL));
	endpoint->reader = check_result(dds_create_reader(
		participant, create_call_topic(participant, service, !is_server), qos, listener));
	dds_delete_listener(listener);
	dds_delete_qos(qos);
}

static void send_request(const struct endpoint *client, char *arguments)
{
	static int64_t sequence_number = 100;
	demo_msgs_srv_dds__Echo_Request_ request = { .client = getpid(),
						     .sequence_number = ++sequence_number };

	request.value = strtod(strsep(&arguments, " "), NULL);
	request.text = arguments;
	while (!dds_get_matched_subscriptions(client->writer, NULL, 0) ||
	       !dds_get_matched_publications(client->reader, NULL, 0))
		dds_sleepfor(DDS_MSECS(10));
	check_result(dds_write(client->writer, &request));
}

int main(void)
{
	dds_domainid_t domain = strtol(getenv("ROS_DOMAIN_ID") ?: "0", NULL, 10);
	dds_entity_t participant = check_result(dds_create_participant(domain, NULL, NULL));
	char *line = NULL;
	size_t capacity = 0;

	setlinebuf(stdout);
	fputs("ready\n", stderr);
	while (getline(&line, &capacity, stdin) > 0) {
		char *arguments = line, *command, *topic;

		line[strcspn(line, "\n")] = '\0';
		command = strsep(&arguments, " ");
		topic = strsep(&arguments, " ");
		if (!strcmp(command, "send"))
			send_value(find_writer(topic), arguments);
		else if (!strcmp(command, "call"))
			send_request(find_writer(topic), arguments);
		else if (!strcmp(command, "serve") || !strcmp(command, "client"))
			add_call_endpoints(participant, !strcmp(command, "serve"), topic);
		else if (!strcmp(command, "wait"))
			while (!dds_get_matched_subscriptions(find_writer(topic)->writer, NULL, 0))
				dds_sleepfor(DDS_MSECS(10));
		else
			add_endpoint(participant, !strcmp(command, "pub"), topic, arguments);
		puts("done");
	}
	free(line);
	dds_delete(participant);
	return EXIT_SUCCESS;
}
