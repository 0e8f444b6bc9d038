// SPDX-License-Identifier: MIT
/*
 * Cyclone announces a writer just before it delivers that writer's samples, and the ingress needs
 * the writer's QoS for each sample. Cyclone's threads therefore index endpoints by handle at once.
 * They queue each change for the main thread, which indexes endpoints by DDS topic.
 */
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>

#include "call_format.h"
#include "cli/clock.h"
#include "discovery.h"
#include "endpoint_registry.h"
#include "flow_control.h"
#include "log.h"
#include "names.h"
#include "participant.h"
#include "settings.h"
#include "user_data.h"

/* The last byte of the GUID of an endpoint whose topic has no key. */
#define KEYLESS_WRITER 3
#define KEYLESS_READER 4

/* A GUID starts with the ID of its vendor. */
#define CYCLONE_VENDOR_ID "\x01\x10"
#define FAST_DDS_VENDOR_ID "\x01\x0f"
#define VENDOR_ID_SIZE 2

/* The depth of ROS 2's default QoS profile. */
#define ROS_DEFAULT_DEPTH 10

enum change_kind {
	CHANGE_ADDED,
	CHANGE_UPDATED,
	CHANGE_REMOVED,
};

struct change {
	struct change *next;
	struct remote_endpoint *remote;
	enum change_kind kind;
};

/* Protects changes and by_handle. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct change *changes, **changes_tail = &changes;
static void *by_handle;
static int change_fd = -1;

/* The first endpoint of each DDS topic. Only the main thread uses this tree. */
static void *by_name;

static int compare_handles(const void *a, const void *b)
{
	const struct remote_endpoint *left = a, *right = b;

	return (left->handle > right->handle) - (left->handle < right->handle);
}

static int compare_names(const void *a, const void *b)
{
	const struct remote_endpoint *left = a, *right = b;

	return strcmp(left->dds_name, right->dds_name);
}

static struct remote_endpoint *find_by_handle(uint64_t handle)
{
	struct remote_endpoint **found =
		tfind(&(struct remote_endpoint){ .handle = handle }, &by_handle, compare_handles);

	return found ? *found : NULL;
}

static void free_remote(void *argument)
{
	struct remote_endpoint *remote = argument;

	free(remote->dds_name);
	free(remote->dds_type);
	free(remote->type_hash);
	free(remote->client_id);
	free(remote->topic);
	free(remote->partition);
	free(remote);
}

/* Returns NULL if @qos matches the default partition, or else a copy of its first partition. */
static char *get_partition(const dds_qos_t *qos)
{
	char **names = NULL, *first = NULL;
	bool in_default = false;
	uint32_t count = 0;

	dds_qget_partition(qos, &count, &names);
	for (uint32_t i = 0; i < count; i++)
		in_default |= !names[i][strspn(names[i], "*")];
	if (count && !in_default)
		first = check_alloc(strdup(names[0]));
	while (count--)
		dds_free(names[count]);
	dds_free(names);
	return first;
}

static void read_flow_control(struct remote_endpoint *remote, const dds_qos_t *qos)
{
	remote->is_blocking = user_data_has_key(qos, FLOW_BLOCKING_KEY);
	remote->is_paused = user_data_has_key(qos, FLOW_PAUSED_KEY);
}

static void read_qos(struct remote_endpoint *remote, const dds_qos_t *qos)
{
	dds_reliability_kind_t reliability = DDS_RELIABILITY_BEST_EFFORT;
	dds_durability_kind_t durability = DDS_DURABILITY_VOLATILE;
	dds_history_kind_t history = DDS_HISTORY_KEEP_LAST;
	int32_t depth = 1;

	dds_qget_reliability(qos, &reliability, NULL);
	dds_qget_durability(qos, &durability);
	dds_qget_history(qos, &history, &depth);
	remote->qos = (reliability == DDS_RELIABILITY_RELIABLE ? QOS_RELIABLE : 0) |
		      (durability != DDS_DURABILITY_VOLATILE ? QOS_DURABLE : 0);
	remote->depth = history == DDS_HISTORY_KEEP_LAST && depth > 0 ? depth : INT32_MAX;
	remote->partition = get_partition(qos);
	remote->type_hash = user_data_get_value(qos, TYPE_HASH_KEY);
	read_flow_control(remote, qos);
}

static bool is_cyclone(const dds_builtintopic_endpoint_t *announcement)
{
	return !memcmp(announcement->key.v, CYCLONE_VENDOR_ID, VENDOR_ID_SIZE);
}

bool discovery_has_call_header(const dds_builtintopic_endpoint_t *announcement)
{
	return is_cyclone(announcement) || user_data_has_key(announcement->qos, CLIENT_ID_KEY) ||
	       user_data_has_key(announcement->qos, SERVICE_ID_KEY);
}

static bool is_allowed(const struct remote_endpoint *remote, const struct channel *channel)
{
	bool is_client = remote->is_writer != channel->is_reply;

	if (channel->is_service)
		return (is_client ? settings_allow_export : settings_allow_import)(remote->topic);
	return (remote->is_writer ? settings_allow_ingress : settings_allow_egress)(remote->topic);
}

static bool is_forwardable(const struct remote_endpoint *remote, const struct channel *channel,
			   const dds_builtintopic_endpoint_t *announcement)
{
	const char *bridge_type = channel->is_service ? CALL_TYPE : STREAM_TYPE;
	const char *role = remote->is_writer ? "publisher" : "subscriber";

	if (!is_allowed(remote, channel))
		return false;

	if (!channel->is_ros) {
		if (strcmp(remote->dds_type, bridge_type) != 0) {
			log_warning(remote->topic, "another bridge uses the format %s, not %s",
				    remote->dds_type, bridge_type);
			return false;
		}
		return remote->partition &&
		       (!remote->is_writer || !strcmp(remote->partition, participant.partition));
	}

	if (user_data_has_key(announcement->qos, BRIDGE_KEY))
		return false;
	if (remote->partition) {
		log_warning(remote->topic,
			    "QoS mismatch: a DDS %s is in the partition '%s', not the default one",
			    role, remote->partition);
		return false;
	}
	if (announcement->key.v[15] != KEYLESS_WRITER &&
	    announcement->key.v[15] != KEYLESS_READER) {
		log_warning(remote->topic, "type mismatch: a DDS %s's type %s has keys", role,
			    remote->dds_type);
		return false;
	}
	return true;
}

static struct remote_endpoint *create_remote(const dds_builtintopic_endpoint_t *announcement,
					     bool is_writer)
{
	struct remote_endpoint *remote;
	struct channel channel;

	if (!memcmp(&announcement->participant_key, &participant.guid, sizeof(dds_guid_t)))
		return NULL;
	remote = check_alloc(calloc(1, sizeof(*remote)));
	remote->is_writer = is_writer;
	remote->dds_name = check_alloc(strdup(announcement->topic_name));
	remote->dds_type = check_alloc(strdup(announcement->type_name));
	remote->topic = local_name_from_dds(announcement->topic_name, &channel);
	remote->guid = announcement->key;
	read_qos(remote, announcement->qos);
	remote->is_cyclone = is_cyclone(announcement);
	remote->has_call_header = discovery_has_call_header(announcement);
	remote->client_id = user_data_get_value(announcement->qos, CLIENT_ID_KEY);
	remote->discovery_time_ns = (int64_t)get_realtime_ns();
	/* Fast DDS omits the depth from its announcements, and Cyclone then reports 1. */
	if (!memcmp(announcement->key.v, FAST_DDS_VENDOR_ID, VENDOR_ID_SIZE) && remote->depth == 1)
		remote->depth = ROS_DEFAULT_DEPTH;
	if (remote->topic ? is_forwardable(remote, &channel, announcement) :
			    !is_writer && !strcmp(remote->dds_name, ROS_GRAPH_DDS_NAME))
		return remote;
	free_remote(remote);
	return NULL;
}

static void queue_change(struct remote_endpoint *remote, enum change_kind kind)
{
	struct change *change = check_alloc(malloc(sizeof(*change)));

	*change = (struct change){ .remote = remote, .kind = kind };
	*changes_tail = change;
	changes_tail = &change->next;
	eventfd_write(change_fd, 1);
}

static void handle_announcement(const dds_builtintopic_endpoint_t *announcement,
				const dds_sample_info_t *info, bool is_writer)
{
	struct remote_endpoint *remote = find_by_handle(info->instance_handle);
	bool alive = info->instance_state == DDS_IST_ALIVE;

	if (remote && !alive) {
		tdelete(remote, &by_handle, compare_handles);
		queue_change(remote, CHANGE_REMOVED);
	} else if (remote && info->valid_data) {
		bool was_blocking = remote->is_blocking;

		read_flow_control(remote, announcement->qos);
		if (remote->is_blocking != was_blocking)
			queue_change(remote, CHANGE_UPDATED);
	} else if (!remote && alive && info->valid_data) {
		remote = create_remote(announcement, is_writer);
		if (!remote)
			return;
		remote->handle = info->instance_handle;
		check_alloc(tsearch(remote, &by_handle, compare_handles));
		queue_change(remote, CHANGE_ADDED);
		/* Cyclone matches the reader with the bridge's writers after this listener returns. */
		if (would_receive_unrequested_history(remote))
			endpoint_registry_clear_history(remote->dds_name);
	}
}

static void on_discovery(dds_entity_t reader, void *is_writer)
{
	dds_sample_info_t info;
	void *announcement = NULL;

	pthread_mutex_lock(&lock);
	while (dds_take(reader, &announcement, &info, 1, 1) == 1) {
		handle_announcement(announcement, &info, *(bool *)is_writer);
		dds_return_loan(reader, &announcement, 1);
		announcement = NULL;
	}
	pthread_mutex_unlock(&lock);
}

static bool subscribe_to_announcements(dds_entity_t builtin_topic, bool *is_writer)
{
	dds_listener_t *listener = dds_create_listener(is_writer);
	dds_entity_t reader = dds_create_reader(participant.entity, builtin_topic, NULL, NULL);

	if (reader < 0) {
		report_error("read DDS discovery: %s", dds_strretcode(reader));
	} else {
		dds_lset_data_available(listener, on_discovery);
		dds_set_listener(reader, listener);
		on_discovery(reader, is_writer);
	}
	dds_delete_listener(listener);
	return reader > 0;
}

bool discovery_start(void)
{
	static bool for_writers = true, for_readers;

	change_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (change_fd < 0) {
		report_errno("create an eventfd");
		return false;
	}
	return subscribe_to_announcements(DDS_BUILTIN_TOPIC_DCPSPUBLICATION, &for_writers) &&
	       subscribe_to_announcements(DDS_BUILTIN_TOPIC_DCPSSUBSCRIPTION, &for_readers);
}

int discovery_get_fd(void)
{
	return change_fd;
}

/* Appends @remote, because the oldest writer determines the topic's type. */
static void add_to_topic_list(struct remote_endpoint *remote)
{
	struct remote_endpoint *last =
		*(struct remote_endpoint **)check_alloc(tsearch(remote, &by_name, compare_names));

	if (last == remote)
		return;
	while (last->next)
		last = last->next;
	last->next = remote;
}

static void remove_from_topic_list(struct remote_endpoint *remote)
{
	struct remote_endpoint **link = tfind(remote, &by_name, compare_names);

	if (*link == remote && !remote->next) {
		tdelete(remote, &by_name, compare_names);
		return;
	}
	while (*link != remote)
		link = &(*link)->next;
	*link = remote->next;
}

void discovery_apply_changes(void (*on_change)(const char *topic))
{
	struct change *change, *next;
	eventfd_t count;

	pthread_mutex_lock(&lock);
	eventfd_read(change_fd, &count);
	change = changes;
	changes = NULL;
	changes_tail = &changes;
	pthread_mutex_unlock(&lock);

	for (; change; change = next) {
		next = change->next;
		if (change->kind == CHANGE_ADDED)
			add_to_topic_list(change->remote);
		else if (change->kind == CHANGE_REMOVED)
			remove_from_topic_list(change->remote);
		if (on_change && change->remote->topic)
			on_change(change->remote->topic);
		if (change->kind == CHANGE_REMOVED)
			free_remote(change->remote);
		free(change);
	}
}

static void free_nothing(void *remote)
{
	(void)remote;
}

void discovery_free(void)
{
	discovery_apply_changes(NULL);
	tdestroy(by_name, free_nothing);
	tdestroy(by_handle, free_remote);
}

const struct remote_endpoint *discovery_find_endpoints(const char *dds_name)
{
	struct remote_endpoint **found = tfind(
		&(struct remote_endpoint){ .dds_name = (char *)dds_name }, &by_name, compare_names);

	return found ? *found : NULL;
}

bool discovery_get_writer(uint64_t handle, struct writer_info *info)
{
	const struct remote_endpoint *remote;

	pthread_mutex_lock(&lock);
	remote = find_by_handle(handle);
	if (remote) {
		*info = (struct writer_info){ .guid = remote->guid,
					      .qos = remote->qos,
					      .discovery_time_ns = remote->discovery_time_ns,
					      .has_call_header = remote->has_call_header };
		if (remote->client_id)
			snprintf(info->client_id, sizeof(info->client_id), "%s", remote->client_id);
	}
	pthread_mutex_unlock(&lock);
	return remote;
}

bool discovery_is_reader_paused(uint64_t handle)
{
	const struct remote_endpoint *remote;
	bool is_paused;

	pthread_mutex_lock(&lock);
	remote = find_by_handle(handle);
	is_paused = remote && remote->is_paused;
	pthread_mutex_unlock(&lock);
	return is_paused;
}
