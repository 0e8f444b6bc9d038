// SPDX-License-Identifier: MIT
/* Converts the command line to a line and a list of routes, and runs the bridge. */
#include <string.h>
#include <sys/param.h>

#include <topicdev/packet.h>

#include "bridge.h"
#include "cli/dispatch.h"
#include "cli/report.h"
#include "command.h"

static int check_conflict(const struct route *first, const struct route *second,
			  bool first_is_incoming)
{
	if (!strcmp(first->name, second->name))
		return report_usage_error("'%s' is listed twice", first->name);
	if (first->key == second->key)
		return report_usage_error("'%s' and '%s' have the same packet key, 0x%08x",
					  first->name, second->name, first->key);
	/* A topic in both directions would send the device's own messages back to the device. */
	if (first_is_incoming && !strcmp(first->topic, second->topic))
		return report_usage_error(
			"the topic '%s' has an --in route, so it cannot have another",
			first->topic);
	return EXIT_SUCCESS;
}

/* Fills @routes with the incoming routes, followed by the outgoing routes. */
static int parse_routes(struct route *routes)
{
	const struct string_list *in = &serial_options.in, *out = &serial_options.out;
	static const char *const no_directories[] = { NULL };
	const char *const *directories = serial_options.include_directories.items ?: no_directories;
	int status = EXIT_SUCCESS;

	for (size_t i = 0; !status && i < in->count + out->count; i++) {
		const char *text = i < in->count ? in->items[i] : out->items[i - in->count];

		status = route_parse(&routes[i], text, directories);
		for (size_t j = 0; !status && j < i; j++)
			status = check_conflict(&routes[j], &routes[i], j < in->count);
	}
	return status;
}

static int check_options_apply(const struct route *routes, size_t count)
{
	bool has_definition = false;

	for (size_t i = 0; i < count; i++)
		has_definition |= routes[i].schema != NULL;
	if (option_is_given("include") && !has_definition)
		return report_usage_error("--include requires a route that has a FILE.msg");
	for (size_t i = 0; i < count; i++)
		if (!routes[i].type.size)
			return EXIT_SUCCESS;
	if (option_is_given("max-size"))
		return report_usage_error("--max-size requires a route without SIZE or FILE.msg");
	return EXIT_SUCCESS;
}

static int run_routes(const char *line_name, struct route *routes)
{
	struct bridge_config config = {
		/* A packet of the wrong length is reported as such only if the parser can hold it. */
		.max_size = serial_options.max_size,
		.line = {
			.name = line_name,
			.baud = serial_options.baud,
			.requires_tty = option_is_given("baud"),
			.needs_input = serial_options.in.count,
			.needs_output = serial_options.out.count,
			.input_fd = -1,
			.output_fd = -1,
		},
		.incoming = { routes, serial_options.in.count },
		.outgoing = { routes + serial_options.in.count, serial_options.out.count },
		.depth = serial_options.depth,
	};

	for (size_t i = 0; i < config.incoming.count + config.outgoing.count; i++) {
		routes[i].max_size = routes[i].type.size ?: serial_options.max_size;
		config.max_size = MAX(config.max_size, routes[i].max_size);
	}
	return bridge_run(&config);
}

static int run_command(int count __attribute__((unused)), char **operands)
{
	size_t route_count = serial_options.in.count + serial_options.out.count;
	struct route *routes;
	int status;

	if (!route_count || route_count > TOPICDEV_PACKET_MAX_TOPICS)
		return report_usage_error("expected 1 to %d routes (--in or --out)",
					  TOPICDEV_PACKET_MAX_TOPICS);
	if (common_options.json && serial_options.out.count && !strcmp(operands[0], "-"))
		return report_usage_error("--json and the packets cannot share standard output");
	routes = check_alloc(calloc(route_count, sizeof(*routes)));
	status = parse_routes(routes)				  ?:
			 check_options_apply(routes, route_count) ?:
								    run_routes(operands[0], routes);
	for (size_t i = 0; i < route_count; i++)
		route_close(&routes[i]);
	free(routes);
	return status;
}

int main(int argc, char **argv)
{
	return dispatch_launched_command(&bridge_serial_command, run_command, argc, argv);
}
