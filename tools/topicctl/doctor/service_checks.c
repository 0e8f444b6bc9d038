// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "findings.h"
#include "listing/format.h"
#include "process_state.h"
#include "service_checks.h"

static void report_missing_server(const struct topicdev_topic *service,
				  const struct endpoint_list *endpoints)
{
	for_each_endpoint(endpoint, endpoints) {
		if (endpoint->role != TOPICDEV_PUBLISHER || endpoint->state != TOPICDEV_ATTACHED)
			continue;
		add_finding(VERDICT_PROBLEM, "withheld", "Server %s is not offering the service.",
			    endpoint_format_label(endpoint).text);
		add_fix("Call topicdev_server_set_offered() in the server.");
		return;
	}
	add_finding(VERDICT_PROBLEM, "no-server", "The service '%s' has clients, but no server.",
		    service->name);
	add_fix("Start a server. Until then, calls wait if their client has never had a server, and otherwise fail.");
}

static void check_server(const struct topicdev_status *server)
{
	struct endpoint_label label = endpoint_format_label(server);

	if (is_process_stopped(server->pid)) {
		add_finding(VERDICT_PROBLEM, "server-stopped",
			    "Server %s is stopped, so it takes no calls.", label.text);
		add_resume_fix(server->pid);
	} else if (subscriber_get_lag_ns(server) >= LAG_THRESHOLD_NS) {
		add_finding(VERDICT_PROBLEM, "calls-queued",
			    "Server %s is not taking calls: %" PRIu64 " queued, the oldest for %s.",
			    label.text, server->queued, format_age(server->oldest_queued_ns).text);
		if (server->held)
			add_fix("The server has %u request%s open. Make it reply sooner, or start more servers.",
				server->held, get_plural_suffix(server->held));
		else
			add_fix("Make the server receive: check that it calls topicdev_server_receive(), or spins its node, and is not blocked elsewhere.");
	} else {
		add_finding(VERDICT_OK, "server",
			    "Server %s has answered %" PRIu64 " call%s, and has %u open.",
			    label.text, server->published, get_plural_suffix(server->published),
			    server->held);
	}
	add_json_count("lag_ns", subscriber_get_lag_ns(server));
}

void check_servers(const struct topicdev_topic *service, const struct endpoint_list *endpoints)
{
	if (!service->publishers) {
		report_missing_server(service, endpoints);
		return;
	}
	for_each_endpoint(endpoint, endpoints)
		if (endpoint->role == TOPICDEV_PUBLISHER && endpoint->state == TOPICDEV_ATTACHED &&
		    endpoint->enabled)
			check_server(endpoint);
	if (*service->type.name)
		add_finding(
			VERDICT_OK, "type",
			"The service's type is '%s'; a client that requires a different type is refused.",
			service->type.name);
}

void check_client(const struct topicdev_status *client)
{
	struct endpoint_label label = endpoint_format_label(client);

	if (subscriber_get_lag_ns(client) < LAG_THRESHOLD_NS) {
		add_finding(VERDICT_OK, "client",
			    "Client %s has made %" PRIu64 " call%s, with %" PRIu64 " in progress.",
			    label.text, client->published, get_plural_suffix(client->published),
			    client_count_pending_calls(client));
	} else {
		add_finding(VERDICT_PROBLEM, "lag",
			    "Client %s has not received %" PRIu64 " outcome%s, the oldest for %s.",
			    label.text, client->queued, get_plural_suffix(client->queued),
			    format_age(client->oldest_queued_ns).text);
		if (is_process_stopped(client->pid))
			add_resume_fix(client->pid);
		else
			add_fix("Make the client receive: check that it calls topicdev_client_receive(), or spins its node.");
	}
	add_json_count("lag_ns", subscriber_get_lag_ns(client));
}
