// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "names.h"
#include "service_export.h"
#include "service_import.h"
#include "service_route.h"
#include "settings.h"

static void list_peers(struct service_view *view, const char *name, bool is_export)
{
	char *dds_name = service_name_to_dds(name, false, is_export);

	for_each_remote(remote, dds_name) {
		struct service_peer *peer;

		if (remote->is_writer)
			continue;
		peer = buffer_append(&view->peers, struct service_peer);
		peer->handle = remote->handle;
		peer->guid = remote->guid;
		snprintf(peer->partition, sizeof(peer->partition), "%s", remote->partition);
	}
	free(dds_name);
}

static char *find_ros_request_type(const char *name)
{
	char *dds_name = service_name_to_dds(name, true, false), *type = NULL;

	for_each_remote(remote, dds_name)
		if (!remote->is_writer && !type)
			type = check_alloc(strdup(remote->dds_type));
	free(dds_name);
	return type;
}

static void reconcile_worker(struct service_worker **worker, bool is_needed,
			     typeof(service_export_start) *start, struct local_topic *local,
			     const struct local_presence *presence)
{
	struct service_view view = {};

	if (!is_needed) {
		service_worker_free(*worker);
		*worker = NULL;
		return;
	}
	*worker = *worker ?: start(local);
	if (!*worker)
		return;
	if (!presence->has_offering_servers ||
	    topicdev_describe(NULL, local->name, &view.local_service))
		view.local_service = NULL;
	list_peers(&view, local->name, (*worker)->ops->is_export);
	view.ros_request_type = find_ros_request_type(local->name);
	service_worker_update(*worker, &view);
}

bool service_route_reconcile(struct service_route *route, struct local_topic *local,
			     const struct local_presence *presence)
{
	reconcile_worker(&route->export,
			 presence->has_servers && settings_allow_export(local->name),
			 service_export_start, local, presence);
	reconcile_worker(&route->import,
			 presence->has_clients && settings_allow_import(local->name),
			 service_import_start, local, presence);
	return route->export || route->import;
}

void service_route_stop(struct service_route *route)
{
	service_worker_free(route->import);
	service_worker_free(route->export);
}
