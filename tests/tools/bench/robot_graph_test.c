// SPDX-License-Identifier: MIT
/* The robot workload is the one that docs/performance.md describes, and its schedule is feasible. */
#include <kselftest_harness.h>

#include "robot_graph.h"

FIXTURE(robot)
{
	struct robot_graph graph;
};

FIXTURE_SETUP(robot)
{
	build_robot_graph(&self->graph);
}

FIXTURE_TEARDOWN(robot)
{
}

TEST_F(robot, topics_are_within_the_documented_ranges)
{
	for (unsigned int id = 0; id < ROBOT_TOPIC_COUNT; id++) {
		const struct robot_topic *topic = &self->graph.topics[id];

		EXPECT_GE(topic->spec.subscriber_count, 1);
		EXPECT_LE(topic->spec.subscriber_count, ROBOT_MAX_SUBSCRIBERS);
		EXPECT_GE(topic->spec.size, 32);
		EXPECT_LE(topic->spec.size, 1920 * 1080 * 3);
		EXPECT_EQ(0, TICKS_PER_ROUND % topic->period);
	}
	EXPECT_EQ(1060, self->graph.deliveries_per_round);
}

/* Otherwise a tick would wait forever for a message that no node publishes. */
TEST_F(robot, a_due_topic_has_a_due_trigger)
{
	for (unsigned int id = 0; id < ROBOT_TOPIC_COUNT; id++) {
		const struct robot_topic *topic = &self->graph.topics[id], *trigger;
		unsigned int node = topic->spec.publisher_node;

		EXPECT_EQ(0, topic->spec.subscriber_nodes & (1U << node | 1U << ROBOT_ROOT_NODE));
		if (node == ROBOT_ROOT_NODE)
			continue;
		trigger = &self->graph.topics[self->graph.trigger_topics[node]];
		EXPECT_LT(trigger->spec.id, id);
		EXPECT_NE(0, trigger->spec.subscriber_nodes & 1U << node);
		for (unsigned int tick = 0; tick < TICKS_PER_ROUND; tick++)
			EXPECT_TRUE(!is_due(topic, tick) || is_due(trigger, tick));
	}
}

TEST_HARNESS_MAIN
