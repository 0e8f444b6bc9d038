/* SPDX-License-Identifier: MIT */
/* The nodes and topics of the robot workload, and the schedule of its messages. */
#ifndef BENCH_ROBOT_GRAPH_H
#define BENCH_ROBOT_GRAPH_H

#include "transport.h"

#define ROBOT_NODE_COUNT 12
#define ROBOT_TOPIC_COUNT 60
#define ROBOT_MAX_SUBSCRIBERS 6
/* The node that advances the tick. Every other node publishes when it receives its trigger. */
#define ROBOT_ROOT_NODE 0
/* A tick represents a millisecond, and a round is the period of the slowest topic. */
#define TICKS_PER_SECOND 1000
#define TICKS_PER_ROUND 100

struct robot_topic {
	struct topic_spec spec;
	/* The topic has a message in each tick where tick % period == phase. */
	unsigned int period;
	unsigned int phase;
};

struct robot_graph {
	struct robot_topic topics[ROBOT_TOPIC_COUNT];
	unsigned int trigger_topics[ROBOT_NODE_COUNT]; /* unused for ROBOT_ROOT_NODE */
	unsigned int deliveries_by_tick[TICKS_PER_ROUND];
	unsigned int deliveries_by_node[ROBOT_NODE_COUNT]; /* in a round */
	unsigned int deliveries_per_round;
};

void build_robot_graph(struct robot_graph *graph);

static inline bool is_due(const struct robot_topic *topic, unsigned int tick)
{
	return tick % topic->period == topic->phase;
}

#endif
