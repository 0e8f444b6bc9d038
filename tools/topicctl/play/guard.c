// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "cli/report.h"
#include "cli/stop.h"
#include "guard.h"
#include "subscribers.h"
#include "util/units.h"

/* A node that is starting may have opened its publishers, but not yet its subscribers. */
#define STARTUP_TIMEOUT_NS (2 * NS_PER_SECOND)
#define POLL_INTERVAL_NS (20 * NS_PER_MS)

/* A topic that has a message in each of two such intervals is being published. */
#define ACTIVITY_INTERVAL_NS NS_PER_SECOND

struct graph_topic {
	struct endpoint_snapshot endpoints;
	struct output_topic *played; /* NULL if the topic is not in the recording */
	bool is_downstream; /* the recording or a downstream process publishes it */
};

struct graph {
	struct topicdev_topic *topics;
	struct graph_topic *details; /* parallel to topics */
	int count;
	struct buffer downstream_pids; /* of int32_t */
};

static int report_domain_in_use(const char *topic)
{
	return report_error(
		"play: this domain is in use (%s has a publisher), so recorded commands could reach a robot; choose another domain with --domain NAME, or use --force",
		topic);
}

int check_domain_unused(void)
{
	struct topicdev_topic *topics;
	int count = topicdev_list(NULL, &topics), status = 0;

	if (count < 0)
		return report_library_error("play");
	for (int i = 0; i < count && !status; i++)
		if (topics[i].publishers)
			status = report_domain_in_use(topics[i].name);
	free(topics);
	return status;
}

static bool is_downstream_process(const struct graph *graph, int32_t pid)
{
	for (size_t i = 0; i < buffer_count(&graph->downstream_pids, int32_t); i++)
		if (buffer_items(&graph->downstream_pids, int32_t)[i] == pid)
			return true;
	return false;
}

/* Drivers have no process, and other users' programs are outside the session. */
static bool is_own_program(const struct topicdev_status *endpoint)
{
	return endpoint->pid && !endpoint->passive && (!geteuid() || endpoint->uid == geteuid());
}

/* Returns whether a topic or a process has been added to the downstream ones. */
static bool extend_downstream(struct graph *graph, struct graph_topic *topic)
{
	bool changed = false;

	for_each_endpoint_of(endpoint, &topic->endpoints) {
		bool is_downstream = is_downstream_process(graph, endpoint->pid);

		if (!is_own_program(endpoint) || is_downstream == topic->is_downstream)
			continue;
		if (is_downstream && endpoint->role == TOPICDEV_PUBLISHER) {
			topic->is_downstream = true;
			changed = true;
		} else if (!is_downstream && endpoint->role == TOPICDEV_SUBSCRIBER) {
			buffer_add(&graph->downstream_pids, &endpoint->pid, sizeof(endpoint->pid));
			changed = true;
		}
	}
	return changed;
}

/* Returns false if the listing fails. Free @graph in both cases. */
static bool read_graph(struct graph *graph, const struct routing_table *table)
{
	bool changed = true;

	*graph = (struct graph){};
	graph->count = topicdev_list(NULL, &graph->topics);
	if (graph->count < 0) {
		graph->topics = NULL;
		return false;
	}
	graph->details = check_alloc(calloc(graph->count + 1, sizeof(*graph->details)));
	for (int i = 0; i < graph->count; i++) {
		struct graph_topic *topic = &graph->details[i];

		topic->endpoints = take_endpoint_snapshot(graph->topics[i].name);
		topic->played = routing_table_find(table, graph->topics[i].name);
		topic->is_downstream = topic->played;
	}
	while (changed) {
		changed = false;
		for (int i = 0; i < graph->count; i++)
			changed |= extend_downstream(graph, &graph->details[i]);
	}
	return true;
}

static void free_graph(struct graph *graph)
{
	for (int i = 0; i < graph->count; i++)
		free(graph->details[i].endpoints.items);
	free(graph->details);
	free(graph->topics);
	buffer_free(&graph->downstream_pids);
}

static bool has_publisher(const struct graph *graph, int index, bool downstream)
{
	for_each_endpoint_of(endpoint, &graph->details[index].endpoints)
		if (endpoint->role == TOPICDEV_PUBLISHER && endpoint->state == TOPICDEV_ATTACHED &&
		    endpoint->enabled && endpoint->pid != getpid() &&
		    is_downstream_process(graph, endpoint->pid) == downstream)
			return true;
	return false;
}

/*
 * A robot's base subscribes to recorded commands, as a node under test would. But it also publishes
 * recorded topics by itself.
 */
static bool is_active_since(const struct graph *graph, int index, uint64_t time_ns)
{
	return graph->details[index].played && graph->topics[index].publishers &&
	       graph->topics[index].last_publish_ns > time_ns;
}

int check_domain_has_only_nodes(const struct routing_table *table)
{
	uint64_t start_ns = topicdev_now_ns();
	bool must_retry = true;
	int status = 0;

	while (must_retry && !status && !stop_requested()) {
		uint64_t elapsed_ns = topicdev_now_ns() - start_ns;
		struct graph graph;

		must_retry = false;
		if (!read_graph(&graph, table))
			status = report_library_error("play");
		for (int i = 0; i < graph.count && !status; i++) {
			if (has_publisher(&graph, i, false)) {
				must_retry = true;
				if (graph.topics[i].messages || elapsed_ns >= STARTUP_TIMEOUT_NS)
					status = report_domain_in_use(graph.topics[i].name);
			} else if (is_active_since(&graph, i, start_ns)) {
				status = report_error(
					"play: this domain is in use (the recorded topic %s is being published), so recorded commands could reach a robot; choose another domain with --domain NAME, or omit a node's output with --exclude",
					graph.topics[i].name);
			} else if (is_active_since(&graph, i, start_ns - ACTIVITY_INTERVAL_NS)) {
				must_retry |= elapsed_ns < ACTIVITY_INTERVAL_NS;
			}
		}
		free_graph(&graph);
		if (must_retry && !status)
			wait_for_fd(-1, 0, get_deadline_ns(POLL_INTERVAL_NS));
	}
	return status;
}

void mark_node_outputs(const struct routing_table *table)
{
	struct graph graph;

	read_graph(&graph, table);
	for (int i = 0; i < graph.count; i++)
		if (graph.details[i].played && has_publisher(&graph, i, true))
			graph.details[i].played->is_node_output = true;
	free_graph(&graph);
}
