// SPDX-License-Identifier: MIT
/* Serves the service "divide" until the process is terminated. */
#include <err.h>

#include <topicdev.h>

#include "divide.h"

int main(void)
{
	const struct topicdev_server_options options = {
		.request_type = &demo_srv_divide_request_type,
		.reply_type = &demo_srv_divide_response_type,
	};
	const struct topicdev_request *request;
	struct topicdev_server *server;

	if (topicdev_server_open(&server, "divide", &options))
		errx(1, "%s", topicdev_last_error());
	while (topicdev_server_receive(server, &request, TOPICDEV_FOREVER) > 0) {
		const struct demo_srv_divide_request *terms = request->data;
		struct demo_srv_divide_response result;

		if (terms->divisor == 0) {
			topicdev_reply_error(request, "the divisor is 0");
			continue;
		}
		result.quotient = terms->dividend / terms->divisor;
		topicdev_reply(request, &result, sizeof(result));
	}
	errx(1, "%s", topicdev_last_error());
}
