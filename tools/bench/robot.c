// SPDX-License-Identifier: MIT
/*
 * The robot workload: a process for each node of robot_graph.c, on any CPU.
 *
 * The root node publishes its topics that are due in a tick. Every other node sleeps in its
 * transport's event loop, and publishes its due topics when it receives its trigger topic. The next
 * tick starts when every delivery of this one is complete, so no timer runs, no queue overflows,
 * and a slow transport does the same work as a fast one.
 */
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "payload.h"
#include "robot_graph.h"
#include "workload.h"

/* From this size, messages are filled in place where the transport has loans. */
#define MIN_LOAN_SIZE (64 << 10)

/* The topics of one handle. */
struct topic_set {
	struct job job;
	struct topic_spec specs[ROBOT_TOPIC_COUNT];
};

struct node {
	struct run *run;
	unsigned int index;
	struct topic_set published, subscribed;
	void *publisher, *subscriber;
	void *buffers[ROBOT_TOPIC_COUNT]; /* by index in @published */
	uint64_t message_counts[UINT8_MAX + 1]; /* sent or received, by topic ID */
	unsigned int remaining_count; /* deliveries to this node until the round ends */
};

static struct robot_graph graph;

/* In memory that all nodes share. */
static struct shared_state {
	pid_t pids[ROBOT_NODE_COUNT + 1]; /* the last is the daemon's */
	bool timed;
	uint64_t publish_times_ns[ROBOT_TOPIC_COUNT];
} *shared;

static void select_topics(struct topic_set *set, const struct node *node, bool published)
{
	set->job = node->run->job;
	set->job.node = node->index;
	set->job.topic_specs = set->specs;
	set->job.topics = 0;
	set->job.size = 0;
	for (unsigned int id = 0; id < ROBOT_TOPIC_COUNT; id++) {
		const struct topic_spec *spec = &graph.topics[id].spec;

		if (published ? spec->publisher_node == node->index :
				spec->subscriber_nodes >> node->index & 1) {
			set->specs[set->job.topics++] = *spec;
			set->job.size = MAX(set->job.size, spec->size);
		}
	}
}

static void publish_message(struct node *node, unsigned int index)
{
	const struct transport *transport = node->run->transport;
	const struct topic_spec *spec = &node->published.specs[index];
	bool loaned = spec->size >= MIN_LOAN_SIZE && transport->loan;
	void *data;

	if (!loaned && !node->buffers[index])
		node->buffers[index] = allocate_zeroed(spec->size);
	data = loaned ? transport->loan(node->publisher, index, spec->size) : node->buffers[index];
	fill_payload(make_iovec(data, spec->size),
		     make_payload_tag(spec->id, node->message_counts[spec->id]++),
		     node->run->stride);

	shared->publish_times_ns[spec->id] = get_time_ns();
	if (loaned)
		transport->commit(node->publisher, index, data, spec->size);
	else
		transport->publish(node->publisher, index, data, spec->size);
}

static void publish_due_topics(struct node *node, unsigned int tick)
{
	for (unsigned int i = 0; i < node->published.job.topics; i++)
		if (is_due(&graph.topics[node->published.specs[i].id], tick))
			publish_message(node, i);
}

static void record_latency(struct run *run, unsigned int id)
{
	uint64_t latency_ns = get_time_ns() - shared->publish_times_ns[id];
	unsigned int index = atomic_fetch_add(&run->latency_count, 1);

	if (index < MAX_SAMPLES)
		run->latencies_ns[index] = latency_ns;
}

static bool handle_message(void *context, struct iovec message)
{
	unsigned int id = get_payload_stream(message);
	const struct robot_topic *topic;
	struct node *node = context;
	struct run *run = node->run;
	bool last = false;
	uint64_t number;

	if (id >= ROBOT_TOPIC_COUNT || !(graph.topics[id].spec.subscriber_nodes >> node->index & 1))
		errx(1, "node %u received topic %u, which it does not subscribe to", node->index,
		     id);
	topic = &graph.topics[id];
	number = node->message_counts[id]++;
	check_payload(message, topic->spec.size, make_payload_tag(id, number), run->stride);
	if (shared->timed)
		record_latency(run, id);

	if (id == graph.trigger_topics[node->index])
		publish_due_topics(node, topic->phase + number * topic->period);

	if (!--node->remaining_count) {
		node->remaining_count = graph.deliveries_by_node[node->index];
		last = run->last_round;
	}
	if (atomic_fetch_sub(&run->pending_count, 1) == 1)
		increment_counter(&run->rounds_done);
	return last;
}

/* Each sample is the CPU time of a round divided by its deliveries. */
static void run_rounds(struct node *root)
{
	struct cpu_meter *meter = create_cpu_meter(shared->pids, ARRAY_SIZE(shared->pids));
	struct run *run = root->run;
	struct round_state rounds = { .run = run };
	unsigned int tick_count = 0;

	while (start_next_round(&rounds)) {
		uint64_t cpu_time_ns, end_ns;

		shared->timed = rounds.timed;
		for (unsigned int tick = 0; tick < TICKS_PER_ROUND; tick++) {
			run->pending_count = graph.deliveries_by_tick[tick];
			publish_due_topics(root, tick);
			wait_for_counter(&run->rounds_done, ++tick_count);
		}
		cpu_time_ns = read_cpu_time_delta(meter);
		end_ns = get_time_ns();
		record_sample(&rounds, end_ns - cpu_time_ns / run->units_per_round, end_ns);
	}
	free(meter);
}

static void run_node(struct run *run, unsigned int index)
{
	const struct transport *transport = run->transport;
	static struct node node;

	node.run = run;
	node.index = index;
	node.remaining_count = graph.deliveries_by_node[index];
	select_topics(&node.published, &node, true);
	select_topics(&node.subscribed, &node, false);
	shared->pids[index] = getpid();

	enter_transport(run, &node.published.job);
	node.publisher = transport->advertise(&node.published.job, run->name);
	increment_counter(&run->advertised_count);
	wait_for_counter(&run->advertised_count, ROBOT_NODE_COUNT);
	if (index != ROBOT_ROOT_NODE)
		node.subscriber = transport->subscribe(&node.subscribed.job, run->name);
	increment_counter(&run->subscribed_count);
	wait_for_counter(&run->subscribed_count, ROBOT_NODE_COUNT);
	wait_for_subscribers(run, node.publisher, 1);
	increment_counter(&run->rounds_begun);

	if (index == ROBOT_ROOT_NODE) {
		wait_for_counter(&run->rounds_begun, ROBOT_NODE_COUNT);
		run_rounds(&node);
		run->memory_bytes = read_memory_usage() - run->baseline_memory_bytes;
		increment_counter(&run->finished_count);
	} else {
		receive_until(transport, node.subscriber, handle_message, &node);
		wait_for_counter(&run->finished_count, 1);
	}
	leave_transport(run, node.publisher, node.subscriber);
}

void configure_robot(struct job *job)
{
	job->node_count = ROBOT_NODE_COUNT;
	job->subscribers = ROBOT_MAX_SUBSCRIBERS;
}

void start_robot(struct run *run)
{
	build_robot_graph(&graph);
	run->units_per_round = graph.deliveries_per_round;
	shared = allocate_shared(sizeof(*shared));
	shared->pids[ROBOT_NODE_COUNT] = run->daemon_pid;
	for (unsigned int node = 0; node < ROBOT_NODE_COUNT; node++)
		spawn_child(run_node, run, node, ANY_CPU);
	munmap(shared, sizeof(*shared));
}
