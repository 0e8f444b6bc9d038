// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/param.h>

#include "egress_bridge.h"
#include "egress_ros.h"
#include "ingress.h"
#include "log.h"
#include "names.h"
#include "route.h"
#include "settings.h"

struct route *route_new(const char *topic)
{
	struct route *route = check_alloc(calloc(1, sizeof(*route)));

	route->local.name = check_alloc(strdup(topic));
	pthread_mutex_init(&route->local.lock, NULL);
	route->stream_name = stream_name_from_topic(topic);
	route->ros_name = ros_name_get_error(topic) ? NULL : ros_name_from_topic(topic);
	route->advertisement.topic = route->local.name;
	return route;
}

void route_free(struct route *route)
{
	free(route->local.name);
	free(route->local.proxy_ids);
	free(route->stream_name);
	free(route->ros_name);
	free(route);
}

static const struct remote_endpoint *find_bridge_reader(const struct route *route, uint64_t handle)
{
	for_each_remote(remote, route->stream_name)
		if (remote->handle == handle)
			return remote;
	return NULL;
}

static bool has_bridge_egress(const struct route *route, uint64_t reader_handle)
{
	for (struct bridge_egress *egress = route->bridge_egresses; egress; egress = egress->next)
		if (egress->reader_handle == reader_handle)
			return true;
	return false;
}

static void reconcile_bridge_egresses(struct route *route)
{
	struct bridge_egress **link = &route->bridge_egresses, *egress;

	while (*link) {
		const struct remote_endpoint *reader =
			find_bridge_reader(route, (*link)->reader_handle);

		egress = *link;
		if (reader) {
			egress_request_blocking(&egress->base,
						reader->is_blocking && egress->reliable);
			link = &egress->next;
		} else {
			*link = egress->next;
			egress_free(&egress->base);
		}
	}
	for_each_remote(remote, route->stream_name) {
		if (remote->is_writer || has_bridge_egress(route, remote->handle))
			continue;
		egress = bridge_egress_start(&route->local, remote);
		if (egress) {
			egress->next = route->bridge_egresses;
			route->bridge_egresses = egress;
		}
	}
}

/* Returns whether @reader can match the writer for @topic (or NULL). If not, logs the reason. */
static bool check_ros_reader(const struct route *route, const struct topicdev_topic *topic,
			     const struct remote_endpoint *reader)
{
	const char *name = route->local.name;
	struct ros_mapping mapping;
	bool compatible;

	if (reader->qos & QOS_RELIABLE && settings_is_best_effort(name)) {
		log_warning(
			name,
			"QoS mismatch: a ROS 2 subscriber is reliable, and --best-effort matches the topic");
		return false;
	}
	if (!topic)
		return true;
	if (reader->qos & QOS_DURABLE && !topic->history) {
		log_warning(
			name,
			"QoS mismatch: a ROS 2 subscriber is transient-local, and the topic keeps no history");
		return false;
	}
	if (!ros_mapping_init(&mapping, name, &topic->type))
		return false;
	compatible = !strcmp(mapping.dds_type, reader->dds_type);
	if (!compatible)
		log_warning(name, "type mismatch: a ROS 2 subscriber requires %s, not %s",
			    reader->dds_type, mapping.dds_type);
	else
		ros_mapping_check_hash(&mapping, name, "subscriber", reader->type_hash);
	ros_mapping_clear(&mapping);
	return compatible;
}

struct ros_readers {
	bool has_volatile;
	bool has_durable;
	int64_t durable_time_ns; /* the discovery of the newest transient-local reader */
	int64_t clearing_time_ns; /* that of the newest reader that cleared the writers' history */
};

static struct ros_readers summarize_ros_readers(const struct route *route,
						const struct topicdev_topic *topic)
{
	struct ros_readers readers = {};

	for_each_remote(remote, route->ros_name) {
		if (would_receive_unrequested_history(remote))
			readers.clearing_time_ns = remote->discovery_time_ns;
		if (remote->is_writer || !check_ros_reader(route, topic, remote))
			continue;
		if (remote->qos & QOS_DURABLE) {
			readers.has_durable = true;
			readers.durable_time_ns = remote->discovery_time_ns;
		} else {
			readers.has_volatile = true;
		}
	}
	return readers;
}

/* Records that the DDS writers lack the messages that @topic has had so far. */
static void mark_history_omitted(struct route *route, const struct topicdev_topic *topic,
				 int64_t time_ns)
{
	route->ros_history_omitted = topic && topic->history && topic->messages;
	route->ros_omission_time_ns = time_ns;
	route->ros_omission_sent_count = route->ros_egress ? route->ros_egress->sent_count : 0;
}

/* Returns whether the newest transient-local reader has received only part of the history. */
static bool is_history_incomplete(const struct route *route, const struct topicdev_topic *topic,
				  const struct ros_readers *readers)
{
	if (!readers->has_durable || !topic)
		return false;
	if (!route->ros_history_omitted && !ros_egress_has_withheld_history(route->ros_egress))
		return false;
	return readers->durable_time_ns >= route->ros_omission_time_ns &&
	       (topic->multi_publisher ||
		route->ros_egress->sent_count - route->ros_omission_sent_count < topic->history);
}

/*
 * A DDS writer sends each sample to all of its readers. So the local history is written only for a
 * transient-local reader, and only while there is no volatile one. After that, late readers are
 * served from the writer's own history.
 */
static void reconcile_ros_egress(struct route *route, const struct topicdev_topic *topic)
{
	struct ros_readers readers = summarize_ros_readers(route, topic);
	bool is_latched = settings_is_latched(route->local.name);
	bool has_reader = readers.has_durable || readers.has_volatile;
	bool sends_history = readers.has_durable && (is_latched || !readers.has_volatile);

	if (route->ros_egress && !is_latched &&
	    readers.clearing_time_ns > route->ros_clearing_time_ns)
		mark_history_omitted(route, topic, readers.clearing_time_ns);
	route->ros_clearing_time_ns = MAX(route->ros_clearing_time_ns, readers.clearing_time_ns);
	if (route->ros_egress &&
	    (!has_reader || (sends_history && is_history_incomplete(route, topic, &readers)))) {
		egress_free(route->ros_egress);
		route->ros_egress = NULL;
	}
	if (has_reader && !route->ros_egress) {
		mark_history_omitted(route, sends_history ? NULL : topic, 0);
		route->ros_egress = ros_egress_start(&route->local, sends_history);
	}
	if (route->ros_egress && !sends_history && is_history_incomplete(route, topic, &readers))
		ros_warn_about_withheld_history(route->local.name);
}

static void reconcile_advertisement(struct route *route, const struct topicdev_topic *topic,
				    bool has_publishers)
{
	bool needed = topic && has_publishers && !route->ros_egress &&
		      ros_supports_encoding(&topic->type);
	struct ros_mapping mapping;

	if (!needed || topic->id != route->advertised_topic_id)
		endpoint_close(&route->advertisement);
	if (needed && !route->advertisement.entity) {
		if (ros_mapping_init(&mapping, route->local.name, &topic->type))
			ros_open_writer(&route->advertisement, &mapping, topic->history);
		ros_mapping_clear(&mapping);
		route->advertised_topic_id = topic->id;
	}
}

static void warn_about_ros_name(const struct route *route)
{
	log_warning(route->local.name,
		    "has no ROS 2 name, so it is forwarded only between bridges: %s",
		    ros_name_get_error(route->local.name));
}

static void reconcile_ros_output(struct route *route, bool has_publishers)
{
	struct topicdev_topic *topic;

	if (topicdev_describe(NULL, route->local.name, &topic))
		topic = NULL;
	if (route->ros_name) {
		reconcile_ros_egress(route, topic);
		reconcile_advertisement(route, topic, has_publishers);
	} else if (topic && has_publishers && ros_supports_encoding(&topic->type)) {
		warn_about_ros_name(route);
	}
	free(topic);
}

static void summarize_ros_writers(const struct route *route, struct ros_writers *writers)
{
	uint64_t depth = 0;

	for_each_remote(remote, route->ros_name) {
		if (!remote->is_writer)
			continue;
		writers->dds_type = writers->dds_type ?: remote->dds_type;
		if (strcmp(remote->dds_type, writers->dds_type) != 0) {
			log_warning(
				route->local.name,
				"type mismatch: a ROS 2 publisher sends %s, but an earlier one sends %s",
				remote->dds_type, writers->dds_type);
			continue;
		}
		writers->type_hash = writers->type_hash ?: remote->type_hash;
		writers->qos_in_use[remote->qos] = true;
		if (remote->qos & QOS_DURABLE)
			depth = MAX(depth, remote->depth);
	}
	if (depth && dds_options.ros_history)
		depth = dds_options.ros_history;
	writers->history = MIN(depth, MAX_ROS_HISTORY);
}

static void check_ros_writer_hashes(const struct route *route)
{
	const char *name = route->local.name;
	struct ros_mapping mapping;
	struct topicdev_topic *topic;

	if (topicdev_describe(NULL, name, &topic))
		return;
	if (ros_supports_encoding(&topic->type) && ros_mapping_init(&mapping, name, &topic->type)) {
		for_each_remote(remote, route->ros_name)
			if (remote->is_writer && !strcmp(remote->dds_type, mapping.dds_type))
				ros_mapping_check_hash(&mapping, name, "publisher",
						       remote->type_hash);
		ros_mapping_clear(&mapping);
	}
	free(topic);
}

static void reconcile_ingress(struct route *route, const struct local_presence *presence)
{
	struct ros_writers writers = {};
	bool reliable = true;

	if (!presence->has_subscribers) {
		ingress_free(route->ingress);
		route->ingress = NULL;
		return;
	}
	if (!route->ingress) {
		route->ingress = ingress_start(&route->local);
		if (!route->ingress)
			return;
		if (!route->ros_name)
			warn_about_ros_name(route);
	}

	for_each_remote(remote, route->stream_name)
		if (remote->is_writer && !(remote->qos & QOS_RELIABLE))
			reliable = false;
	ingress_refresh(route->ingress);
	ingress_update_bridge_reader(route->ingress, reliable, presence->has_blocking_subscribers);
	if (route->ros_name)
		summarize_ros_writers(route, &writers);
	if (writers.type_hash)
		check_ros_writer_hashes(route);
	ingress_update_ros_readers(route->ingress, &writers);
}

bool route_reconcile(struct route *route)
{
	struct local_presence presence = local_topic_get_presence(&route->local);

	if (settings_allow_egress(route->local.name)) {
		reconcile_bridge_egresses(route);
		reconcile_ros_output(route, presence.has_publishers);
	}
	if (settings_allow_ingress(route->local.name))
		reconcile_ingress(route, &presence);

	if (service_route_reconcile(&route->service, &route->local, &presence) || route->ingress ||
	    route->bridge_egresses || route->ros_egress || route->advertisement.entity)
		return true;
	route->local.proxy_count = 0;
	return false;
}

void route_request_stop(struct route *route)
{
	for (struct bridge_egress *egress = route->bridge_egresses; egress; egress = egress->next)
		egress_request_stop(&egress->base);
	if (route->ros_egress)
		egress_request_stop(route->ros_egress);
}

void route_stop(struct route *route)
{
	while (route->bridge_egresses) {
		struct bridge_egress *egress = route->bridge_egresses;

		route->bridge_egresses = egress->next;
		egress_free(&egress->base);
	}
	if (route->ros_egress)
		egress_free(route->ros_egress);
	endpoint_close(&route->advertisement);
	ingress_free(route->ingress);
	service_route_stop(&route->service);
}
