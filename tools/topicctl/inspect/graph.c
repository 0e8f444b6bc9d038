// SPDX-License-Identifier: MIT
/* topicctl graph */
#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "cli/command.h"
#include "cli/output.h"
#include "cli/report.h"
#include "listing/topic_json.h"

/* The endpoints that have the same process and node name share one vertex. */
struct vertex {
	int32_t pid;
	char name[sizeof(((struct topicdev_status *)NULL)->name)];
	int index;
};

struct vertex_set {
	void *root; /* for tsearch() */
	int count;
};

static bool show_watchers;

/* Escapes @text for a quoted label, in which Graphviz interprets backslashes and HTML entities. */
static void print_label_text(const char *text)
{
	char *escaped = text_escape(text, strlen(text), TEXT_ONE_LINE);

	for (const char *c = escaped; *c; c++) {
		if (*c == '"' || *c == '\\')
			putchar('\\');
		putchar(*c);
		if (*c == '&')
			fputs("amp;", stdout);
	}
	free(escaped);
}

static int compare_vertices(const void *left, const void *right)
{
	const struct vertex *a = left, *b = right;

	return (a->pid > b->pid) - (a->pid < b->pid) ?: strcmp(a->name, b->name);
}

/* Returns the index of the vertex for @endpoint. A new vertex is printed first. */
static int find_or_print_vertex(struct vertex_set *vertices, const struct topicdev_status *endpoint)
{
	struct vertex *vertex = check_alloc(malloc(sizeof(*vertex))), **entry;

	*vertex = (struct vertex){ .pid = endpoint->pid, .index = vertices->count };
	snprintf(vertex->name, sizeof(vertex->name), "%s",
		 *endpoint->node ? endpoint->node : endpoint->name);
	entry = check_alloc(tsearch(vertex, &vertices->root, compare_vertices));
	if (*entry != vertex) {
		free(vertex);
		return (*entry)->index;
	}
	printf("\tn%d [label=\"", vertex->index);
	print_label_text(vertex->name);
	printf(vertex->pid ? "\\npid %d\"];\n" : "\"];\n", vertex->pid);
	return vertices->count++;
}

/* Ends the statement of an edge. */
static void print_edge_attributes(const struct topicdev_status *endpoint)
{
	if (endpoint->state != TOPICDEV_ATTACHED || !endpoint->enabled)
		printf(" [style=dashed, label=\"%s\"%s]", endpoint_describe_state(endpoint),
		       endpoint->state == TOPICDEV_REFUSED ? ", color=red" : "");
	else if (subscriber_count_lost(endpoint) && !endpoint->group_id)
		printf(" [color=red, label=\"%" PRIu64 " lost\"]", subscriber_count_lost(endpoint));
	else if (endpoint->passive)
		fputs(" [style=dotted]", stdout);
	puts(";");
}

static void print_group(int topic_index, const struct topicdev_status *group)
{
	printf("\tg%" PRIu64 " [shape=diamond, label=\"", group->id);
	print_label_text(group->name);
	printf("\"];\n\tt%d -> g%" PRIu64, topic_index, group->id);
	print_edge_attributes(group);
}

/* Edges point in the direction of messages and of requests. */
static void print_edge(int topic_index, int vertex_index, const struct topicdev_status *endpoint,
		       enum endpoint_kind kind)
{
	if (kind == ENDPOINT_PUBLISHER || kind == ENDPOINT_CLIENT)
		printf("\tn%d -> t%d", vertex_index, topic_index);
	else if (kind == ENDPOINT_MEMBER)
		printf("\tg%" PRIu64 " -> n%d", endpoint->group_id, vertex_index);
	else
		printf("\tt%d -> n%d", topic_index, vertex_index);
	print_edge_attributes(endpoint);
}

static void print_topic(struct vertex_set *vertices, int topic_index,
			const struct topicdev_topic *topic, const struct endpoint_list *endpoints)
{
	printf("\tt%d [shape=%s, %slabel=\"", topic_index, topic->service ? "hexagon" : "box",
	       topic->id ? "" : "style=dashed, ");
	print_label_text(topic->name);
	if (*topic->type.name) {
		fputs("\\n", stdout);
		print_label_text(topic->type.name);
	}
	puts("\"];");
	for_each_endpoint(endpoint, endpoints) {
		if (endpoint->group)
			print_group(topic_index, endpoint);
		else if (show_watchers || !endpoint->passive ||
			 endpoint->state != TOPICDEV_ATTACHED)
			print_edge(topic_index, find_or_print_vertex(vertices, endpoint), endpoint,
				   endpoint_get_kind(endpoint, topic->service));
	}
}

static int run_graph(int operand_count, char **operands)
{
	struct topicdev_filter filter = { .prefix = operand_count ? operands[0] : NULL };
	struct vertex_set vertices = {};
	struct buffer json = {};
	int status = EXIT_SUCCESS;
	struct topic_list topics;

	if (topic_list_load(&topics, &filter))
		return report_library_error("list topics");

	if (common_options.json)
		buffer_add_string(&json, "[");
	else
		puts("digraph topics {\n\trankdir=LR;");
	for_each_topic(topic, &topics) {
		struct endpoint_list endpoints;

		if (endpoint_list_load(&endpoints, topic->domain, topic->name))
			status = report_library_error("list the endpoints of '%s'", topic->name);
		if (common_options.json) {
			json_append_comma(&json);
			buffer_add_string(&json, "{");
			json_append_topic(&json, topic);
			json_append_endpoints(&json, topic, &endpoints);
			buffer_add_string(&json, "}");
		} else {
			print_topic(&vertices, (int)(topic - topics.topics), topic, &endpoints);
		}
		endpoint_list_free(&endpoints);
	}
	if (common_options.json) {
		buffer_add_string(&json, "]");
		json_print_line(&json);
	} else {
		puts("}");
	}
	buffer_free(&json);
	tdestroy(vertices.root, free);
	topic_list_free(&topics);
	return status;
}

const struct command graph_command = {
	.name = "graph",
	.operands = "[PREFIX]",
	.max_operands = 1,
	.summary = "Print the graph of topics and endpoints for Graphviz",
	.description =
		"Prints a graph in the DOT language. The topics whose names start with PREFIX are "
		"boxes, services are hexagons, queue groups are diamonds, and nodes or processes are "
		"ovals. Edges point in the direction of messages and requests. A dashed edge carries no messages and "
		"is labelled with the endpoint's state. A red edge is a subscriber that was refused or "
		"has lost messages.",
	.options =
		(const struct command_option[]){
			OPTION_FLAG("watchers", 0, &show_watchers,
				    "include watchers (passive subscribers such as echo)"),
			{},
		},
	.rules =
		(const struct option_rule[]){
			RULE_CONFLICT("watchers", "json"),
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "Render the graph as an image", "topicctl graph | dot -Tsvg >graph.svg" },
			{},
		},
	.run = run_graph,
};
