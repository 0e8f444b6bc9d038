// SPDX-License-Identifier: MIT
/*
 * Cyclone DDS, with reliable writers and readers. Samples go through its shared-memory transport,
 * or with variant=udp over loopback, where a batch can share packets.
 */
#include <sched.h>
#include <stdio.h>
#include <sys/param.h>

#include <dds/dds.h>
#include <dds/ddsc/dds_loan_api.h>

#include "../transport.h"
#include "cyclone_types.h"

#define CONFIG                                                                               \
	"<General>"                                                                          \
	"<Interfaces><NetworkInterface address='127.0.0.1' multicast='false'/></Interfaces>" \
	"<AllowMulticast>false</AllowMulticast>"                                             \
	"<MaxMessageSize>65500B</MaxMessageSize><FragmentSize>64000B</FragmentSize>"         \
	"</General>"                                                                         \
	"<Discovery>"                                                                        \
	"<ParticipantIndex>auto</ParticipantIndex>"                                          \
	"<MaxAutoParticipantIndex>%u</MaxAutoParticipantIndex>"                              \
	"<Peers><Peer address='127.0.0.1'/></Peers>"                                         \
	"</Discovery>"                                                                       \
	"<SharedMemory><Enable>%s</Enable><LogLevel>error</LogLevel></SharedMemory>"

struct endpoint {
	const struct job *job;
	const dds_topic_descriptor_t *types[MAX_TOPICS];
	dds_entity_t entities[MAX_TOPICS]; /* writers or readers */
	dds_entity_t wait_set;
	dds_attach_t current; /* the index of the topic that was read last */
	dds_attach_t ready[MAX_TOPICS];
	int ready_count;
	int next, count, capacity;
	void *samples[MAX_BURST];
	dds_sample_info_t infos[MAX_BURST];
};

static dds_entity_t domain, participant;

static dds_return_t check(dds_return_t result, const char *operation)
{
	if (result < 0)
		errx(1, "%s: %s", operation, dds_strretcode(result));
	return result;
}

static bool uses_shared_memory(const struct job *job)
{
	return !streq(job->variant, "udp");
}

static void cyclone_enter(const struct job *job)
{
	char config[sizeof(CONFIG) + NAME_SIZE];

	snprintf(config, sizeof(config), CONFIG, job->node_count ?: job->subscribers + 1,
		 uses_shared_memory(job) ? "true" : "false");
	domain = check(dds_create_domain(0, config), "dds_create_domain");
	participant = check(dds_create_participant(0, NULL, NULL), "dds_create_participant");
	dds_write_set_batch(job->batch);
}

static void cyclone_leave(void)
{
	dds_delete(domain);
}

static const dds_topic_descriptor_t *choose_type(const struct job *job, size_t size)
{
	static const dds_topic_descriptor_t *const fixed_types[] = {
		&Bytes32_desc,	   &Bytes64_desc,      &Bytes128_desc,	   &Bytes324_desc,
		&Bytes720_desc,	   &Bytes2048_desc,    &Bytes8192_desc,	   &Bytes65536_desc,
		&Bytes524288_desc, &Bytes2097152_desc, &Bytes6220800_desc,
	};

	for (size_t i = 0; !job->min_size && i < ARRAY_SIZE(fixed_types); i++)
		if (fixed_types[i]->m_size == size)
			return fixed_types[i];
	/* A subscriber's topics share sample buffers, and a Blob keeps a pointer in its buffer. */
	if (job->node_count)
		errx(1, "cyclone_types.idl has no type of %zu bytes", size);
	return &Blob_desc;
}

static struct endpoint *open_endpoint(const struct job *job, const char *name, bool is_writer)
{
	struct endpoint *endpoint = allocate_zeroed(sizeof(*endpoint));
	dds_qos_t *qos = dds_create_qos();

	endpoint->job = job;
	dds_qset_reliability(qos, DDS_RELIABILITY_RELIABLE, DDS_INFINITY);
	dds_qset_history(qos, DDS_HISTORY_KEEP_LAST, QUEUE_DEPTH);
	for (unsigned int i = 0; i < job->topics; i++) {
		struct topic_spec spec = get_topic_spec(job, i);
		char topic_name[2 * NAME_SIZE];
		dds_entity_t topic;

		endpoint->types[i] = choose_type(job, spec.size);
		snprintf(topic_name, sizeof(topic_name), "%s_%u", name, spec.id);
		topic = check(
			dds_create_topic(participant, endpoint->types[i], topic_name, NULL, NULL),
			"dds_create_topic");
		endpoint->entities[i] =
			check(is_writer ? dds_create_writer(participant, topic, qos, NULL) :
					  dds_create_reader(participant, topic, qos, NULL),
			      "cannot create a writer or reader");
	}
	dds_delete_qos(qos);
	return endpoint;
}

static unsigned int count_matches(dds_entity_t entity, uint32_t status)
{
	dds_publication_matched_status_t readers;
	dds_subscription_matched_status_t writers;

	if (status == DDS_PUBLICATION_MATCHED_STATUS) {
		check(dds_get_publication_matched_status(entity, &readers), "writer status");
		return readers.total_count;
	}
	check(dds_get_subscription_matched_status(entity, &writers), "reader status");
	return writers.total_count;
}

static void wait_for_matches(struct endpoint *endpoint, uint32_t status, unsigned int join_count)
{
	dds_entity_t wait_set = check(dds_create_waitset(participant), "dds_create_waitset");

	for (unsigned int i = 0; i < endpoint->job->topics; i++) {
		dds_entity_t entity = endpoint->entities[i];
		unsigned int total = join_count;

		if (status == DDS_PUBLICATION_MATCHED_STATUS)
			total *= get_topic_spec(endpoint->job, i).subscriber_count;
		check(dds_set_status_mask(entity, status), "dds_set_status_mask");
		check(dds_waitset_attach(wait_set, entity, 0), "dds_waitset_attach");
		while (count_matches(entity, status) < total)
			check(dds_waitset_wait(wait_set, NULL, 0, DDS_INFINITY),
			      "dds_waitset_wait");
		dds_waitset_detach(wait_set, entity);
	}
	dds_delete(wait_set);
}

static void *cyclone_advertise(const struct job *job, const char *name)
{
	struct endpoint *endpoint = open_endpoint(job, name, true);

	if (uses_shared_memory(job) && !dds_is_shared_memory_available(endpoint->entities[0]))
		errx(1, "Cyclone DDS does not use shared memory for this writer");
	return endpoint;
}

static void cyclone_wait_for_subscribers(void *publisher, unsigned int join_count)
{
	wait_for_matches(publisher, DDS_PUBLICATION_MATCHED_STATUS, join_count);
}

static void cyclone_publish(void *publisher, unsigned int topic, const void *data, size_t size)
{
	Blob sample = { .data = { ._length = size, ._buffer = (uint8_t *)data } };
	struct endpoint *endpoint = publisher;

	check(dds_write(endpoint->entities[topic],
			endpoint->types[topic] == &Blob_desc ? &sample : data),
	      "dds_write");
}

static void cyclone_publish_batch(void *publisher, const struct iovec *messages, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		cyclone_publish(publisher, 0, messages[i].iov_base, messages[i].iov_len);
	dds_write_flush(((struct endpoint *)publisher)->entities[0]);
}

static void *cyclone_loan(void *publisher, unsigned int topic, size_t size)
{
	void *sample;

	check(dds_loan_sample(((struct endpoint *)publisher)->entities[topic], &sample),
	      "dds_loan_sample");
	return sample;
}

static void cyclone_commit(void *publisher, unsigned int topic, void *data, size_t size)
{
	cyclone_publish(publisher, topic, data, size);
}

static void *cyclone_subscribe(const struct job *job, const char *name)
{
	struct endpoint *endpoint = open_endpoint(job, name, false);

	wait_for_matches(endpoint, DDS_SUBSCRIPTION_MATCHED_STATUS, 1);
	endpoint->wait_set = check(dds_create_waitset(participant), "dds_create_waitset");
	for (unsigned int i = 0; i < job->topics; i++) {
		check(dds_set_status_mask(endpoint->entities[i],
					  job->spin ? 0 : DDS_DATA_AVAILABLE_STATUS),
		      "dds_set_status_mask");
		check(dds_waitset_attach(endpoint->wait_set, endpoint->entities[i], i),
		      "dds_waitset_attach");
	}
	/* At most one burst can be pending, so one take always empties a reader. */
	endpoint->capacity = job->burst;
	for (int i = 0; i < endpoint->capacity; i++)
		endpoint->samples[i] = allocate_zeroed(MAX(job->size, sizeof(Blob)));
	return endpoint;
}

static void take_samples(struct endpoint *endpoint)
{
	if (!endpoint->job->spin) {
		while (!endpoint->ready_count)
			endpoint->ready_count =
				check(dds_waitset_wait(endpoint->wait_set, endpoint->ready,
						       MAX_TOPICS, DDS_INFINITY),
				      "dds_waitset_wait");
		endpoint->current = endpoint->ready[--endpoint->ready_count];
	}
	endpoint->count = check(dds_take(endpoint->entities[endpoint->current], endpoint->samples,
					 endpoint->infos, endpoint->capacity, endpoint->capacity),
				"dds_take");
	endpoint->next = 0;
	/* A spinning subscriber yields, or it would starve the receiving thread that shares its CPU. */
	if (endpoint->job->spin && !endpoint->count)
		sched_yield();
}

static struct iovec cyclone_receive(void *subscriber)
{
	struct endpoint *endpoint = subscriber;
	const Blob *blob;

	do {
		while (endpoint->next == endpoint->count)
			take_samples(endpoint);
	} while (!endpoint->infos[endpoint->next++].valid_data);

	if (endpoint->types[endpoint->current] != &Blob_desc)
		return make_iovec(endpoint->samples[endpoint->next - 1],
				  endpoint->types[endpoint->current]->m_size);
	blob = endpoint->samples[endpoint->next - 1];
	return make_iovec(blob->data._buffer, blob->data._length);
}

const struct transport cyclone_transport = {
	.name = "cyclone",
	.set_up = roudi_resume,
	.tear_down = roudi_pause,
	.enter = cyclone_enter,
	.leave = cyclone_leave,
	.advertise = cyclone_advertise,
	.wait_for_subscribers = cyclone_wait_for_subscribers,
	.publish = cyclone_publish,
	.publish_batch = cyclone_publish_batch,
	.loan = cyclone_loan,
	.commit = cyclone_commit,
	.subscribe = cyclone_subscribe,
	.receive = cyclone_receive,
};
