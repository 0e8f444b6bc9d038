// SPDX-License-Identifier: MIT
#include <errno.h>

#include "cli/report.h"
#include "ingress.h"

/* The publisher is weak, so that the bridge never prevents a local publisher from starting. */
static int open_publisher(struct ingress *ingress, struct route *route)
{
	struct topicdev_publisher_options options = {
		.type = &route->type,
		.max_size = route->type.size ? 0 : route->max_size,
		.withheld = !ingress->offered,
		.clock = TOPICDEV_CLOCK_DEVICE,
		.weak = true,
	};
	int err;

	topicdev_publisher_close(route->publisher);
	err = topicdev_publisher_open(&route->publisher, route->topic, &options);
	route->has_device_clock = !err;
	if (err != -EEXIST)
		return err;
	options.clock = TOPICDEV_CLOCK_UNSET;
	err = topicdev_publisher_open(&route->publisher, route->topic, &options);
	if (!err)
		report_notice("%s has another clock, so the device's timestamps are omitted",
			      route->topic);
	return err;
}

static int publish_packet(struct route *route, const struct topicdev_packet *packet)
{
	const struct topicdev_outgoing message = {
		.data = packet->payload,
		.size = packet->size,
		.source_time_ns = route->has_device_clock ? packet->timestamp_us * 1000 : 0,
	};

	return topicdev_publish_batch(route->publisher, &message, 1, 0, NULL);
}

static void on_packet(void *context, const struct topicdev_packet *packet)
{
	struct ingress *ingress = context;
	struct route *route = &ingress->routes.items[packet->topic];
	int result;

	/* The parser's limit is that of the largest route. */
	if (packet->size > route->max_size) {
		ingress->stats->oversized++;
		route_warn_about_size(route, "rejected a packet of", route->name, packet->size);
		return;
	}
	if (!route->publisher) {
		ingress->stats->unpublished++;
		return;
	}
	result = publish_packet(route, packet);
	if (result == -EPIPE)
		result = open_publisher(ingress, route) ?: publish_packet(route, packet);
	if (result > 0)
		return;
	ingress->stats->unpublished++;
	if (route_should_warn(route))
		report_library_error("cannot publish %s", route->topic);
}

static void on_fault(void *context, const struct topicdev_packet *packet,
		     enum topicdev_packet_fault fault)
{
	struct ingress *ingress = context;
	bool is_first = topicdev_packet_parser_stats(ingress->parser)->faults[fault] == 1;

	if (fault == TOPICDEV_PACKET_WRONG_LENGTH) {
		struct route *route = &ingress->routes.items[packet->topic];

		route_warn_about_size(route, "rejected a packet of", route->name, packet->size);
	} else if (fault == TOPICDEV_PACKET_UNKNOWN_KEY && is_first) {
		report_notice("ignored a packet whose key, 0x%08x, matches no --in route",
			      packet->key);
	} else if (fault == TOPICDEV_PACKET_WRONG_VERSION && is_first) {
		report_notice("ignored a packet whose version is not 1");
	}
}

int ingress_open(struct ingress *ingress)
{
	const struct topicdev_packet_parser_options parser_options = {
		.max_size = ingress->max_size,
		.on_packet = on_packet,
		.on_fault = on_fault,
		.context = ingress,
	};

	if (topicdev_packet_parser_new(&parser_options, &ingress->parser))
		return report_library_error("create the packet parser");
	for (size_t i = 0; i < ingress->routes.count; i++) {
		struct route *route = &ingress->routes.items[i];

		if (topicdev_packet_parser_add(ingress->parser, route->name, route->type.size) <
			    0 ||
		    open_publisher(ingress, route))
			return report_library_error("cannot publish %s", route->topic);
	}
	return EXIT_SUCCESS;
}

void ingress_close(struct ingress *ingress)
{
	topicdev_packet_parser_free(ingress->parser);
}

void ingress_reopen(struct ingress *ingress)
{
	for (size_t i = 0; i < ingress->routes.count; i++)
		if (!ingress->routes.items[i].publisher)
			open_publisher(ingress, &ingress->routes.items[i]);
}

void ingress_set_offered(struct ingress *ingress, bool offered)
{
	ingress->offered = offered;
	for (size_t i = 0; i < ingress->routes.count; i++)
		if (ingress->routes.items[i].publisher)
			topicdev_set_offered(ingress->routes.items[i].publisher, offered);
}
