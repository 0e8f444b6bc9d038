// SPDX-License-Identifier: MIT
/* The function table of the iceoryx2 adapter, which is written in Rust: see iceoryx2/src/lib.rs. */
#include "../transport.h"

struct iceoryx2_settings {
	const struct topic_spec *topic_specs;
	size_t topic_count;
	size_t fixed_size;
	size_t burst;
	size_t depth;
	unsigned int node;
	unsigned int node_count;
	size_t max_topic_id;
	bool drop_oldest;
	bool spin;
};

void iceoryx2_enter(const struct job *job);
void iceoryx2_leave(void);
void *iceoryx2_advertise(struct iceoryx2_settings settings, const char *name);
void iceoryx2_publish(void *publisher, unsigned int topic, const void *data, size_t size);
void iceoryx2_publish_batch(void *publisher, const struct iovec *messages, unsigned int count);
void *iceoryx2_loan(void *publisher, unsigned int topic, size_t size);
void iceoryx2_commit(void *publisher, unsigned int topic, void *data, size_t size);
void iceoryx2_unadvertise(void *publisher);
void *iceoryx2_subscribe(struct iceoryx2_settings settings, const char *name);
struct iovec iceoryx2_receive(void *subscriber);
void iceoryx2_unsubscribe(void *subscriber);
void *iceoryx2_open_client(const struct job *job, const char *name);
struct iovec iceoryx2_call(void *client, const void *data, size_t size);
void iceoryx2_close_client(void *client);
void *iceoryx2_open_server(const struct job *job, const char *name);
struct iovec iceoryx2_receive_request(void *server);
void iceoryx2_reply(void *server, const void *data, size_t size);
void iceoryx2_close_server(void *server);

static struct iceoryx2_settings get_settings(const struct job *job)
{
	static struct topic_spec specs[MAX_TOPICS];

	for (unsigned int i = 0; i < job->topics; i++)
		specs[i] = get_topic_spec(job, i);
	return (struct iceoryx2_settings){
		.topic_specs = specs,
		.topic_count = job->topics,
		.fixed_size = job->min_size || job->node_count ? 0 : job->size,
		.burst = job->burst,
		.depth = QUEUE_DEPTH,
		.node = job->node,
		.node_count = job->node_count,
		.max_topic_id = job->node_count ? MAX_TOPICS - 1 : job->topics - 1,
		.drop_oldest = streq(job->policy, "drop-oldest"),
		.spin = job->spin,
	};
}

static void *advertise(const struct job *job, const char *name)
{
	return iceoryx2_advertise(get_settings(job), name);
}

static void *subscribe(const struct job *job, const char *name)
{
	return iceoryx2_subscribe(get_settings(job), name);
}

static const struct call_transport calls = {
	.open_client = iceoryx2_open_client,
	.call = iceoryx2_call,
	.open_server = iceoryx2_open_server,
	.receive_request = iceoryx2_receive_request,
	.reply = iceoryx2_reply,
	.close_client = iceoryx2_close_client,
	.close_server = iceoryx2_close_server,
};

const struct transport iceoryx2_transport = {
	.name = "iceoryx2",
	.enter = iceoryx2_enter,
	.leave = iceoryx2_leave,
	.advertise = advertise,
	.publish = iceoryx2_publish,
	.publish_batch = iceoryx2_publish_batch,
	.loan = iceoryx2_loan,
	.commit = iceoryx2_commit,
	.unadvertise = iceoryx2_unadvertise,
	.subscribe = subscribe,
	.receive = iceoryx2_receive,
	.unsubscribe = iceoryx2_unsubscribe,
	.calls = &calls,
};
