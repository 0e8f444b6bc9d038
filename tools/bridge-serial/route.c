// SPDX-License-Identifier: MIT
#include <string.h>

#include <topicdev/packet.h>

#include "route.h"
#include "cli/report.h"
#include "util/definition_path.h"
#include "util/units.h"

static int parse_type(struct route *route, const char *text, const char *const *include_directories)
{
	uint64_t size;

	if (is_definition_path(text)) {
		if (topicdev_schema_load(text, NULL, include_directories, &route->schema) ||
		    topicdev_schema_type(route->schema, TOPICDEV_ENCODING_STRUCT, &route->type))
			return report_library_error("%s", route->name);
		return EXIT_SUCCESS;
	}
	if (!parse_size(text, &size) || !size || size > TOPICDEV_PACKET_MAX_SIZE)
		return report_usage_error("%s: '%s' is neither a .msg file nor a size from 1 to %d",
					  route->name, text, TOPICDEV_PACKET_MAX_SIZE);
	route->type.size = size;
	return EXIT_SUCCESS;
}

int route_parse(struct route *route, const char *text, const char *const *include_directories)
{
	char *type, *topic;

	route->name = check_alloc(strdup(text));
	type = strrchr(route->name, ':');
	if (type)
		*type++ = '\0';
	topic = strchr(route->name, '=');
	if (topic)
		*topic++ = '\0';
	route->topic = topicdev_canonical_name(topic ?: route->name);
	route->key = topicdev_packet_key(route->name);
	if (!*route->name || !*route->topic)
		return report_usage_error("'%s' is not NAME[=TOPIC][:SIZE|:FILE.msg]", text);
	return type && *type ? parse_type(route, type, include_directories) : EXIT_SUCCESS;
}

bool route_should_warn(struct route *route)
{
	bool is_first = !route->warned;

	route->warned = true;
	return is_first;
}

void route_warn_about_size(struct route *route, const char *action, const char *name, size_t size)
{
	if (route_should_warn(route))
		report_notice("%s %s: the payload has %zu bytes, expected %s%zu", action, name,
			      size, route->type.size ? "" : "at most ", route->max_size);
}

void route_close(struct route *route)
{
	topicdev_publisher_close(route->publisher);
	subscriber_chain_close(&route->subscribers);
	topicdev_schema_free(route->schema);
	free(route->name);
}
