// SPDX-License-Identifier: MIT
/* Calls the service "divide". Usage: client DIVIDEND DIVISOR */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <topicdev.h>

#include "divide.h"

#define TIMEOUT_NS 60000000000

int main(int argc, char **argv)
{
	const struct topicdev_client_options options = {
		.request_type = &demo_srv_divide_request_type,
		.reply_type = &demo_srv_divide_response_type,
	};
	struct demo_srv_divide_request terms;
	const struct topicdev_message *reply;
	struct topicdev_client *client;

	if (argc != 3)
		errx(2, "usage: client DIVIDEND DIVISOR");
	terms.dividend = strtod(argv[1], NULL);
	terms.divisor = strtod(argv[2], NULL);

	if (topicdev_client_open(&client, "divide", &options) ||
	    topicdev_call(client, &terms, sizeof(terms), &reply, TIMEOUT_NS))
		errx(1, "%s", topicdev_last_error());
	printf("%g\n", ((const struct demo_srv_divide_response *)reply->data)->quotient);
	topicdev_release(reply);
	topicdev_client_close(client);
	return 0;
}
