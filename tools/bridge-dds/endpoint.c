// SPDX-License-Identifier: MIT
#include <string.h>

#include "endpoint.h"
#include "log.h"
#include "participant.h"
#include "user_data.h"

#define TAKE_BATCH_SIZE 16

static const char *get_policy_name(uint32_t policy)
{
	switch (policy) {
	case DDS_DEADLINE_QOS_POLICY_ID:
		return "deadline";
	case DDS_LIVELINESS_QOS_POLICY_ID:
		return "liveliness";
	case DDS_LATENCYBUDGET_QOS_POLICY_ID:
		return "latency budget";
	case DDS_OWNERSHIP_QOS_POLICY_ID:
		return "ownership";
	case DDS_DESTINATIONORDER_QOS_POLICY_ID:
		return "destination order";
	case DDS_PRESENTATION_QOS_POLICY_ID:
		return "presentation";
	case DDS_DATA_REPRESENTATION_QOS_POLICY_ID:
		return "data representation (ROS 2's is XCDR1)";
	default:
		return NULL;
	}
}

/*
 * Ignores reliability and durability: an ingress opens readers that match the remote writers, and
 * route.c reports the ROS 2 readers that an egress cannot satisfy.
 */
static void report_mismatch(struct endpoint *endpoint, const char *peer, uint32_t policy)
{
	if (!get_policy_name(policy))
		return;
	endpoint->has_incompatible_peer = true;
	log_warning(endpoint->topic, "QoS mismatch: the bridge cannot satisfy a DDS %s's %s", peer,
		    get_policy_name(policy));
}

static void on_reader_mismatch(dds_entity_t writer,
			       const dds_offered_incompatible_qos_status_t status, void *endpoint)
{
	(void)writer;
	report_mismatch(endpoint, "subscriber", status.last_policy_id);
}

static void on_writer_mismatch(dds_entity_t reader,
			       const dds_requested_incompatible_qos_status_t status, void *endpoint)
{
	(void)reader;
	report_mismatch(endpoint, "publisher", status.last_policy_id);
}

static void on_readers_changed(dds_entity_t writer, const dds_publication_matched_status_t status,
			       void *argument)
{
	struct endpoint *endpoint = argument;

	(void)writer;
	endpoint->matched_count = status.current_count;
}

static void on_writers_changed(dds_entity_t reader, const dds_subscription_matched_status_t status,
			       void *argument)
{
	struct endpoint *endpoint = argument;

	(void)reader;
	if (status.current_count_change < 0 && endpoint->on_writer_removed)
		endpoint->on_writer_removed(endpoint, status.last_publication_handle);
}

static void on_data(dds_entity_t reader, void *argument)
{
	struct ddsi_serdata *samples[TAKE_BATCH_SIZE];
	dds_sample_info_t infos[TAKE_BATCH_SIZE];
	struct endpoint *endpoint = argument;
	int count;

	do {
		count = dds_takecdr(reader, samples, TAKE_BATCH_SIZE, infos, DDS_ANY_STATE);
		for (int i = 0; i < count; i++) {
			if (infos[i].valid_data)
				endpoint->on_sample(endpoint, (struct opaque_sample *)samples[i],
						    infos[i].publication_handle);
			ddsi_serdata_unref(samples[i]);
		}
	} while (count == TAKE_BATCH_SIZE);
}

static dds_qos_t *create_qos(const struct endpoint_options *options)
{
	const dds_data_representation_id_t plain_cdr = DDS_DATA_REPRESENTATION_XCDR1;
	dds_qos_t *qos = dds_create_qos();

	dds_qset_reliability(
		qos, options->reliable ? DDS_RELIABILITY_RELIABLE : DDS_RELIABILITY_BEST_EFFORT,
		options->never_waits ? 0 : WRITE_TIMEOUT_NS);
	/* Cyclone must not drop samples, because only the bridge's own queues count drops. */
	dds_qset_history(qos, DDS_HISTORY_KEEP_ALL, 0);
	if (options->history) {
		dds_qset_durability(qos, DDS_DURABILITY_TRANSIENT_LOCAL);
		dds_qset_durability_service(qos, 0, DDS_HISTORY_KEEP_LAST,
					    (int32_t)options->history, DDS_LENGTH_UNLIMITED,
					    DDS_LENGTH_UNLIMITED, DDS_LENGTH_UNLIMITED);
	}
	if (options->partition)
		dds_qset_partition1(qos, options->partition);
	dds_qset_writer_data_lifecycle(qos, false);
	dds_qset_data_representation(qos, 1, &plain_cdr);
	dds_qset_ignorelocal(qos, DDS_IGNORELOCAL_PARTICIPANT);
	user_data_set(qos, options->type_hash, options->user_data);
#if DDS_VERSION_MAJOR
	/* Each user of a writer flushes it after a batch. */
	dds_qset_writer_batching(qos, true);
#endif
	return qos;
}

/* Takes ownership of @listener. */
static bool open_endpoint(struct endpoint *endpoint, const struct endpoint_options *options,
			  dds_listener_t *listener, typeof(dds_create_writer) *create)
{
	dds_qos_t *qos = create_qos(options);
	dds_entity_t result;

	endpoint->matched_count = 0;
	endpoint->has_incompatible_peer = false;
	endpoint->dds_topic = opaque_topic_create(participant.entity, options->dds_name,
						  options->dds_type, &endpoint->type);
	result = endpoint->dds_topic;
	if (result > 0) {
		result = create(participant.entity, endpoint->dds_topic, qos, listener);
		if (result < 0)
			dds_delete(endpoint->dds_topic);
	}
	dds_delete_listener(listener);
	dds_delete_qos(qos);
	if (result < 0) {
		log_warning(endpoint->topic, "cannot use the DDS topic %s: %s", options->dds_name,
			    dds_strretcode(result));
		return false;
	}
	endpoint->entity = result;
	if (!options->partition && !options->is_unlisted) {
		endpoint->registration.entity = result;
		endpoint->registration.is_writer = create == dds_create_writer;
		if (options->history && options->protects_volatile_readers)
			endpoint->registration.history_dds_name =
				check_alloc(strdup(options->dds_name));
		endpoint_registry_add(&endpoint->registration);
	}
	return true;
}

bool endpoint_open_writer(struct endpoint *endpoint, const struct endpoint_options *options)
{
	dds_listener_t *listener = dds_create_listener(endpoint);

	dds_lset_publication_matched(listener, on_readers_changed);
	dds_lset_offered_incompatible_qos(listener, on_reader_mismatch);
	return open_endpoint(endpoint, options, listener, dds_create_writer);
}

bool endpoint_open_reader(struct endpoint *endpoint, const struct endpoint_options *options)
{
	dds_listener_t *listener = dds_create_listener(endpoint);

	dds_lset_data_available(listener, on_data);
	dds_lset_subscription_matched(listener, on_writers_changed);
	dds_lset_requested_incompatible_qos(listener, on_writer_mismatch);
	return open_endpoint(endpoint, options, listener, dds_create_reader);
}

static void list_matches(const struct endpoint *endpoint,
			 typeof(dds_get_matched_publications) *get_matches, struct buffer *handles)
{
	size_t capacity;
	int count = 0;

	if (!endpoint->entity)
		return;
	do {
		capacity = count + 1;
		count = get_matches(
			endpoint->entity,
			(void *)buffer_reserve(handles, capacity * sizeof(dds_instance_handle_t)),
			capacity);
	} while (count > (int)capacity);
	handles->size = MAX(count, 0) * sizeof(dds_instance_handle_t);
}

void endpoint_list_writers(const struct endpoint *reader, struct buffer *handles)
{
	list_matches(reader, dds_get_matched_publications, handles);
}

bool endpoint_find_reader(const struct endpoint *writer,
			  bool (*predicate)(const dds_builtintopic_endpoint_t *reader,
					    const void *argument),
			  const void *argument)
{
	struct buffer handles = {};
	bool found = false;

	list_matches(writer, dds_get_matched_subscriptions, &handles);
	for (size_t i = 0; i < buffer_count(&handles, dds_instance_handle_t) && !found; i++) {
		dds_builtintopic_endpoint_t *reader = dds_get_matched_subscription_data(
			writer->entity, buffer_items(&handles, dds_instance_handle_t)[i]);

		if (!reader)
			continue;
		found = predicate(reader, argument);
		dds_builtintopic_free_endpoint(reader);
	}
	buffer_free(&handles);
	return found;
}

void endpoint_close(struct endpoint *endpoint)
{
	if (!endpoint->entity)
		return;
	endpoint_registry_remove(&endpoint->registration);
	dds_delete(endpoint->entity);
	dds_delete(endpoint->dds_topic);
	endpoint->entity = 0;
	endpoint->matched_count = 0;
}
