// SPDX-License-Identifier: MIT
/* The error messages of calls. */
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "call_error.h"
#include "device.h"
#include "publish_error.h"
#include "stream_end.h"

static __thread char server_error[TOPICDEV_MAX_ERROR_TEXT + 1];

const char *topicdev_last_server_error(void)
{
	return server_error;
}

int td_check_client_admitted(struct topicdev_client *client)
{
	struct topicdev_subscriber *subscriber = client->subscriber;
	struct topicdev_status status;
	int ret = topicdev_subscriber_status(subscriber, &status);

	if (ret || status.state != TOPICDEV_REFUSED)
		return ret;
	return td_explain_service_refusal(td_report_refusal(subscriber, status.error),
					  &client->type, subscriber->address.domain,
					  subscriber->address.name);
}

static int fail_not_taken(struct topicdev_client *client)
{
	struct topic_describe description = {};
	int ret = td_check_client_admitted(client);

	if (ret)
		return ret;
	ioctl(client->subscriber->handle.fd, TOPIC_IOC_DESCRIBE, &description);
	if (description.info.publishers)
		return td_fail(ECONNREFUSED, "no server of '%s' took the request in time",
			       td_get_service_name(client));
	return td_fail(ECONNREFUSED, "the service '%s' has no server", td_get_service_name(client));
}

static int fail_server_error(struct topicdev_client *client, const struct topicdev_message *record)
{
	size_t length = MIN(record->size, sizeof(server_error) - 1);

	*(char *)mempcpy(server_error, record->data, length) = '\0';
	return td_fail(EREMOTEIO, "the server of '%s' reported an error%s%s",
		       td_get_service_name(client), *server_error ? ": " : "", server_error);
}

int td_fail_outcome(struct topicdev_client *client, const struct topicdev_message *record)
{
	const char *service = td_get_service_name(client);
	/* &topic_record.outcome shares its place with the source time. */
	int code = (int)record->source_time_ns;

	switch (code) {
	case EREMOTEIO:
		return fail_server_error(client, record);
	case ECONNREFUSED:
		return fail_not_taken(client);
	case ETIMEDOUT:
		return td_fail(code,
			       "timed out waiting for the reply of '%s', which took the request",
			       service);
	case ECONNRESET:
		return td_fail(
			code,
			"a server of '%s' took the request, and then died, closed or dropped it; the request may have run",
			service);
	case ECANCELED:
		return td_fail(code, "the call to '%s' was cancelled", service);
	case EMSGSIZE:
		return td_fail(code, "the request is over the max_size of '%s'", service);
	default:
		return td_fail_ioctl(code, "call", service);
	}
}

int td_fail_call(struct topicdev_client *client, int code, size_t size)
{
	const char *service = td_get_service_name(client);

	switch (code) {
	case EMSGSIZE:
		return td_fail_max_size(client->subscriber->handle.fd, service, "request", size);
	case ENOBUFS:
		return td_fail(
			code,
			"cannot call '%s': the client holds too many replies; release some, or raise max_held",
			service);
	case EPIPE:
		return td_fail(code, "cannot call '%s': the client is shut down", service);
	default:
		return td_fail_ioctl(code, "call", service);
	}
}
