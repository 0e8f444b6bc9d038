// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <topicdev/convert.h>

#include "findings.h"
#include "type_checks.h"
#include "util/text.h"

/*
 * Returns the library's error message for a subscription with @type, which names the first field
 * that differs, or NULL. The caller frees it. A refused subscription leaves no trace.
 */
static char *describe_refusal(const char *topic_name, const struct topicdev_type *type)
{
	struct topicdev_subscriber_options options = { .type = type, .passive = true, .depth = 1 };
	struct topicdev_subscriber *subscriber;
	int err = topicdev_subscriber_open(&subscriber, topic_name, &options);

	topicdev_subscriber_close(subscriber);
	return err == -EPROTOTYPE ? text_format("%s", topicdev_last_error()) : NULL;
}

/* The same for a client with the two types of @service_type. */
static char *describe_client_refusal(const char *service, const struct topicdev_type *service_type)
{
	struct topicdev_type request, reply;
	struct topicdev_client_options options = { .request_type = &request,
						   .reply_type = &reply,
						   .weak = true };
	struct topicdev_client *client;
	int err;

	if (topicdev_split_service_type(service_type, &request, &reply))
		return NULL;
	err = topicdev_client_open(&client, service, &options);
	topicdev_client_close(client);
	return err == -EPROTOTYPE ? text_format("%s", topicdev_last_error()) : NULL;
}

static bool is_convertible(const char *topic_name, const struct topicdev_type *type)
{
	struct topicdev_converter *converter = NULL;
	struct topicdev_topic *topic;
	bool convertible = !topicdev_describe(NULL, topic_name, &topic) &&
			   !strcmp(topic->type.name, type->name) &&
			   !topicdev_converter_create(&converter, &topic->type, type);

	topicdev_converter_free(converter);
	free(topic);
	return convertible;
}

static int count_refused(const struct endpoint_list *endpoints)
{
	int count = 0;

	for_each_endpoint(endpoint, endpoints)
		count += endpoint->state == TOPICDEV_REFUSED;
	return count;
}

void report_type_mismatch(const struct topicdev_topic *topic,
			  const struct topicdev_status *subscriber,
			  const struct endpoint_list *endpoints)
{
	/* The kernel gives the definition of one refused subscriber, and the library not which. */
	bool is_only_refusal = count_refused(endpoints) == 1;
	const char *introduction =
		is_only_refusal ? ". Its error is: " : ". The error of one refused subscriber is: ";
	struct topicdev_topic *required;
	char *refusal = NULL;

	if (!topicdev_describe_required(NULL, topic->name, &required))
		refusal = topic->service ? describe_client_refusal(topic->name, &required->type) :
					   describe_refusal(topic->name, &required->type);
	add_finding(VERDICT_PROBLEM, "refused", "%s %s was refused: %s%s%s.",
		    get_role_names(subscriber->client)->subscriber_title,
		    endpoint_format_label(subscriber).text, subscriber_describe_refusal(subscriber),
		    refusal ? introduction : "", refusal ?: "");
	if (topic->service)
		add_fix("The service has the type '%s'. Build the server and the client from the same definition.",
			topic->type.name);
	else if (refusal && is_convertible(topic->name, &required->type))
		add_fix("Set the option convert in %s, to read the topic's definition by field name. Alternatively, build both programs from the same definition.",
			is_only_refusal ?
				"the subscriber" :
				"each subscriber that has another definition of the type");
	else if (!*topic->type.name && !topic->type.hash)
		add_fix("The topic has no type. Give the publisher the subscriber's type; for 'topicctl pub', use --schema or --type.");
	else
		add_fix("The %s differs from the topic's, which has type '%s' and hash %016" PRIx64
			". Build the publisher and the subscriber from the same definition.",
			subscriber->conflict ?: "type", topic->type.name, topic->type.hash);
	free(refusal);
	free(required);
}
