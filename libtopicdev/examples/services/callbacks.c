// SPDX-License-Identifier: MIT
/* A server task that replies through a loan, and a client task with two calls in progress. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "../nodes/check.h"

static struct topicdev_node *node;
static int pending_count;

static void reply_in_capitals(const struct topicdev_request *request, void *)
{
	const unsigned char *text = request->data;
	void *buffer;

	if (topicdev_reply_borrow(request, request->size, &buffer)) {
		topicdev_reply_error(request, topicdev_last_error());
		return;
	}
	for (size_t i = 0; i < request->size; i++)
		((char *)buffer)[i] = (char)toupper(text[i]);
	topicdev_reply(request, buffer, request->size);
}

static void print_outcome(const struct topicdev_outcome *outcome, void *)
{
	const char *word = outcome->context;

	if (outcome->error)
		printf("%s: %s\n", word, topicdev_last_error());
	else
		printf("%s: %.*s\n", word, (int)outcome->reply->size,
		       (const char *)outcome->reply->data);
	if (!--pending_count)
		topicdev_node_stop(node);
}

int main(void)
{
	struct topicdev_service_callbacks serving = { .on_request = reply_in_capitals };
	struct topicdev_service_callbacks calling = { .on_outcome = print_outcome };
	static char *const words[] = { "left", "right", NULL };
	struct topicdev_client *client;

	check_result(topicdev_node_open(&node, "capitals", NULL));
	check_result(topicdev_node_serve(node, "capitals", NULL, &serving, NULL));
	check_result(topicdev_node_connect(node, &client, "capitals", NULL, &calling, NULL));
	for (char *const *word = words; *word; word++, pending_count++)
		check_result(topicdev_call_start(client, *word, strlen(*word), *word,
						 TOPICDEV_FOREVER, NULL));
	check_result(topicdev_node_spin(node));
	topicdev_node_close(node);
	return 0;
}
