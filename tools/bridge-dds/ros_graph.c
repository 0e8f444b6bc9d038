// SPDX-License-Identifier: MIT
#include <endian.h>
#include <limits.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "cli/clock.h"
#include "command.h"
#include "discovery.h"
#include "endpoint.h"
#include "log.h"
#include "names.h"
#include "participant.h"
#include "ros_graph.h"
#include "util/text.h"

#define GRAPH_TYPE "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_"
/* The size of rmw_dds_common/msg/Gid, which is a GUID padded with zeros. */
#define GID_SIZE 16
#define HUMBLE_GID_SIZE 24

static struct endpoint writer = { .topic = ROS_GRAPH_DDS_NAME };
static size_t gid_size; /* of the open writer */
static char *node_namespace, *node_name;
static int change_fd = -1;

static void init_node_name(void)
{
	const char *path = dds_options.node_name, *last_slash;
	char host[HOST_NAME_MAX + 1] = "";

	if (!path) {
		gethostname(host, HOST_NAME_MAX);
		node_namespace = text_format("/");
		node_name = text_format("topicdev_%s%s%s", host, *common_options.domain ? "_" : "",
					common_options.domain);
		ros_name_replace_invalid_characters(node_name);
		return;
	}
	path += *path == '/';
	last_slash = strrchr(path, '/');
	node_namespace = text_format("/%.*s", last_slash ? (int)(last_slash - path) : 0, path);
	node_name = text_format("%s", last_slash ? last_slash + 1 : path);
}

bool ros_graph_start(void)
{
	init_node_name();
	change_fd = endpoint_registry_open_fd();
	if (change_fd < 0)
		report_errno("create an eventfd");
	return change_fd >= 0;
}

void ros_graph_stop(void)
{
	endpoint_close(&writer);
	free(node_namespace);
	free(node_name);
}

int ros_graph_get_fd(void)
{
	return change_fd;
}

static void add_length(struct buffer *cdr, size_t length)
{
	uint32_t value = htole32(length);

	buffer_add(cdr, "\0\0\0", -cdr->size % sizeof(value));
	buffer_add(cdr, &value, sizeof(value));
}

static void add_string(struct buffer *cdr, const char *text)
{
	add_length(cdr, strlen(text) + 1);
	buffer_add(cdr, text, strlen(text) + 1);
}

static void add_gid(struct buffer *cdr, const dds_guid_t *guid)
{
	memcpy(memset(buffer_extend(cdr, gid_size), 0, gid_size), guid, sizeof(*guid));
}

static void add_endpoints(struct buffer *cdr, bool is_writer)
{
	struct buffer guids = {};

	endpoint_registry_list(is_writer, &guids);
	add_length(cdr, buffer_count(&guids, dds_guid_t));
	for (size_t i = 0; i < buffer_count(&guids, dds_guid_t); i++)
		add_gid(cdr, &buffer_items(&guids, dds_guid_t)[i]);
	buffer_free(&guids);
}

/* Publishes a ParticipantEntitiesInfo that has one node. Returns false if that has to be retried. */
static bool publish_node(void)
{
	struct opaque_sample *sample;
	struct buffer cdr = {};
	dds_return_t result;

	buffer_add(&cdr, LITTLE_ENDIAN_CDR, ENCAPSULATION_SIZE);
	add_gid(&cdr, &participant.guid);
	add_length(&cdr, 1);
	add_string(&cdr, node_namespace);
	add_string(&cdr, node_name);
	add_endpoints(&cdr, false);
	add_endpoints(&cdr, true);
	sample = opaque_sample_new(writer.type, cdr.size);
	memcpy(sample->bytes, cdr.data, cdr.size);
	buffer_free(&cdr);
	result = dds_writecdr(writer.entity, &sample->base);
	dds_write_flush(writer.entity);
	return result != DDS_RETCODE_TIMEOUT;
}

/*
 * Returns the GID size of the ROS 2 nodes, or 0 if there is none or they disagree. The size changed
 * in the release that added type hashes, and a node cannot parse a sample with the other size.
 */
static size_t detect_gid_size(const char **type_hash)
{
	bool has_humble = false;

	*type_hash = NULL;
	for_each_remote(remote, ROS_GRAPH_DDS_NAME) {
		has_humble |= !remote->type_hash;
		*type_hash = *type_hash ?: remote->type_hash;
	}
	if (!has_humble)
		return *type_hash ? GID_SIZE : 0;
	if (!*type_hash)
		return HUMBLE_GID_SIZE;
	log_warning(ROS_GRAPH_DDS_NAME,
		    "the bridge is not listed as a node, because the domain has nodes of both "
		    "Humble and a later ROS 2 release, whose formats differ");
	return 0;
}

void ros_graph_update(void)
{
	static bool is_outdated;
	struct endpoint_options options = {
		.dds_name = ROS_GRAPH_DDS_NAME,
		.dds_type = GRAPH_TYPE,
		.reliable = true,
		.history = 1,
		.is_unlisted = true,
	};
	size_t detected_size = detect_gid_size(&options.type_hash);
	eventfd_t change_count;

	is_outdated |= !eventfd_read(change_fd, &change_count);
	if (detected_size != gid_size) {
		endpoint_close(&writer);
		gid_size = detected_size;
		is_outdated = true;
		if (gid_size)
			endpoint_open_writer(&writer, &options);
	}
	if (is_outdated && writer.entity)
		is_outdated = !publish_node();
}
