// SPDX-License-Identifier: MIT
#include <search.h>
#include <string.h>

#include "route.h"
#include "route_table.h"
#include "settings.h"
#include "util/alloc.h"

/* Idle routes are kept for their statistics until the table has more routes than this. */
#define MAX_RETAINED_ROUTES 16384

static void *routes;
static size_t route_count;
static struct route *dirty_routes;

static int compare_names(const void *a, const void *b)
{
	const struct route *left = a, *right = b;

	return strcmp(left->local.name, right->local.name);
}

static void visit_node(const void *node, VISIT order, void *context)
{
	void (**callback)(struct route *route) = context;

	if (order == postorder || order == leaf)
		(*callback)(*(struct route *const *)node);
}

/* Visits the routes in name order. */
static void visit_routes(void (*callback)(struct route *route))
{
	twalk_r(routes, visit_node, &callback);
}

static void mark_dirty(struct route *route)
{
	if (route->dirty)
		return;
	route->dirty = true;
	route->next_dirty = dirty_routes;
	dirty_routes = route;
}

void route_table_mark_dirty(const char *topic)
{
	struct route key = { .local.name = (char *)topic };
	struct route **found = tfind(&key, &routes, compare_names), *route;

	if (found) {
		mark_dirty(*found);
	} else if (settings_allow_egress(topic) || settings_allow_ingress(topic) ||
		   settings_allow_export(topic) || settings_allow_import(topic)) {
		route = route_new(topic);
		check_alloc(tsearch(route, &routes, compare_names));
		route_count++;
		mark_dirty(route);
	}
}

void route_table_mark_all_dirty(void)
{
	visit_routes(mark_dirty);
}

static void report_losses(struct route *route)
{
	stats_report_losses(&route->local.stats, route->local.name);
}

void route_table_reconcile(void)
{
	while (dirty_routes) {
		struct route *route = dirty_routes;

		dirty_routes = route->next_dirty;
		route->dirty = false;
		if (route_reconcile(route))
			continue;
		if (stats_are_zero(&route->local.stats) || route_count > MAX_RETAINED_ROUTES) {
			report_losses(route);
			tdelete(route, &routes, compare_names);
			route_count--;
			route_free(route);
		}
	}
}

void route_table_report_losses(void)
{
	visit_routes(report_losses);
}

static void print_stats(struct route *route)
{
	if (!stats_are_zero(&route->local.stats))
		stats_print(&route->local.stats, route->local.name);
}

void route_table_print_stats(void)
{
	visit_routes(print_stats);
}

/* Two passes, so that the egresses wait for a failed link concurrently. */
void route_table_stop(void)
{
	visit_routes(route_request_stop);
	visit_routes(route_stop);
}

static void free_node(void *route)
{
	route_free(route);
}

void route_table_free(void)
{
	tdestroy(routes, free_node);
}
