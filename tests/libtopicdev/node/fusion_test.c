// SPDX-License-Identifier: MIT
/* Fusion of several topics by the all-latest rule. */
#include "fixture.h"

static const char *const topic_names[] = { "a", "b", "c", "d", "e", "f", "g", "h" };
static struct topicdev_publisher *publishers[TOPICDEV_MAX_INPUTS];
static struct topicdev_input inputs[TOPICDEV_MAX_INPUTS + 1];
static struct topicdev_task *task;

static void log_pair(const struct topicdev_message *const *messages, void *user)
{
	log_event("%d+%d", get_value(messages[0]), get_value(messages[1]));
}

static void log_stale(size_t input, void *user)
{
	log_event("stale:%zu", input);
}

static const struct topicdev_callbacks logging_callbacks = {
	.on_fused = log_pair,
	.on_stale = log_stale,
	.on_lost = log_lost,
	.on_error = log_error,
};

static int advertise_and_fuse(size_t count, const struct topicdev_callbacks *callbacks)
{
	int error = 0;

	for (size_t i = 0; !error && i < count; i++) {
		inputs[i].topic = topic_names[i];
		error = topicdev_node_advertise(node, &publishers[i], topic_names[i], NULL);
	}
	return error ?: topicdev_node_fuse(node, inputs, count, callbacks, &task);
}

TEST_F(nodes, only_input_0_triggers)
{
	inputs[0].options = SUBSCRIBER_OPTIONS(.depth = 2, .policy = TOPICDEV_DROP_OLDEST);
	ASSERT_OK(advertise_and_fuse(2, &logging_callbacks));
	ASSERT_OK(publish_range(publishers[0], 0, 0));
	ASSERT_OK(publish_range(publishers[1], 10, 10));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("stale:1");

	ASSERT_OK(publish_range(publishers[0], 1, 2));
	ASSERT_OK(publish_range(publishers[1], 11, 11));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("1+10 2+10");

	ASSERT_OK(publish_range(publishers[0], 3, 9));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("lost:5 8+11 9+11");
}

TEST_F(nodes, overflowing_input_provides_newest_message)
{
	inputs[1].options = SUBSCRIBER_OPTIONS(.depth = 4, .max_held = 1);
	ASSERT_OK(advertise_and_fuse(2, &logging_callbacks));
	ASSERT_OK(publish_range_sized(publishers[1], 1, 50, POOLED_SIZE));
	ASSERT_OK(publish_range(publishers[0], 0, 0));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("0+50");
}

TEST_F(nodes, trigger_is_skipped_if_its_partner_was_lost)
{
	inputs[1].options = SUBSCRIBER_OPTIONS(.depth = 4);
	ASSERT_OK(advertise_and_fuse(2, &logging_callbacks));
	ASSERT_OK(publish_range(publishers[1], 0, 0));
	ASSERT_OK(run_ready_tasks());

	/* Only 27 to 30 stay queued, so the partners of triggers 1 and 2 are lost. */
	for (int trigger = 1; trigger <= 3; trigger++) {
		ASSERT_OK(publish_range(publishers[1], 10 * trigger - 9, 10 * trigger));
		ASSERT_OK(publish_range(publishers[0], trigger, trigger));
	}
	EXPECT_EQ(0, topicdev_task_get_skip_count(task));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("stale:1 stale:1 3+30");
	EXPECT_EQ(2, topicdev_task_get_skip_count(task));
}

TEST_F(nodes, fusion_continues_after_a_refusal)
{
	const struct topicdev_type pose = { .name = "Pose" };

	inputs[0].topic = "a";
	inputs[1] = (struct topicdev_input){ .topic = "b",
					     .options = SUBSCRIBER_OPTIONS(.type = &pose) };
	ASSERT_OK(topicdev_node_fuse(node, inputs, 2, &logging_callbacks, NULL));
	ASSERT_OK(topicdev_publisher_open(&publishers[1], "b", NULL));
	topicdev_publisher_close(publishers[1]);
	ASSERT_OK(topicdev_node_advertise(node, &publishers[0], "a", NULL));
	ASSERT_OK(topicdev_node_advertise(node, &publishers[1], "b",
					  PUBLISHER_OPTIONS(.type = &pose)));
	ASSERT_OK(publish_range(publishers[1], 2, 2));
	ASSERT_OK(publish_range(publishers[0], 1, 1));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("EPROTOTYPE 1+2");
}

TEST_F(nodes, old_inputs_are_stale)
{
	inputs[1].max_age_ns = 1000000 * MS;
	inputs[2].max_age_ns = 5 * MS;
	ASSERT_OK(advertise_and_fuse(3, &logging_callbacks));
	ASSERT_OK(publish_range(publishers[1], 1, 1));
	ASSERT_OK(publish_range(publishers[2], 2, 2));
	usleep(6000);
	ASSERT_OK(publish_range(publishers[0], 0, 0));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("stale:2");

	/* The age is measured at the trigger's publish time, regardless of dispatch latency. */
	for (;;) {
		uint64_t start_ns = topicdev_now_ns();
		bool within_max_age;

		ASSERT_OK(publish_range(publishers[2], 2, 2));
		ASSERT_OK(publish_range(publishers[0], 0, 0));
		within_max_age = topicdev_now_ns() - start_ns < 5 * MS;
		usleep(6000);
		event_log[0] = '\0';
		ASSERT_OK(run_ready_tasks());
		if (within_max_age)
			break;
	}
	EXPECT_LOG("0+1");
}

TEST_F(nodes, delayed_trigger_is_stale)
{
	inputs[0].max_age_ns = MS;
	ASSERT_OK(advertise_and_fuse(2, &logging_callbacks));
	ASSERT_OK(publish_range(publishers[1], 1, 1));
	ASSERT_OK(publish_range(publishers[0], 0, 0));
	usleep(2000);
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("stale:0");
}

#define STEP_COUNT 400

static int expected[STEP_COUNT][TOPICDEV_MAX_INPUTS];
static int fused_count, mismatch_count;

static void compare_with_expected(const struct topicdev_message *const *messages, void *user)
{
	for (int i = 0; i < TOPICDEV_MAX_INPUTS; i++)
		mismatch_count += get_value(messages[i]) != expected[fused_count][i];
	fused_count++;
}

TEST_F(nodes, eight_input_result_is_independent_of_dispatch_time)
{
	int latest[TOPICDEV_MAX_INPUTS], trigger_count = 0;
	unsigned int seed = 8;

	ASSERT_OK(advertise_and_fuse(TOPICDEV_MAX_INPUTS,
				     CALLBACKS(.on_fused = compare_with_expected)));
	for (int step = 0; step < STEP_COUNT; step++) {
		/* The first 8 steps publish once on each input, ending with input 0. */
		int input = step < 8 ? 7 - step : rand_r(&seed) % 11 % 8;

		latest[input] = step;
		ASSERT_OK(publish_range_sized(publishers[input], step, step,
					      input % 2 ? POOLED_SIZE : sizeof(int)));
		if (!input)
			memcpy(expected[trigger_count++], latest, sizeof(latest));
		if (!(rand_r(&seed) % 30))
			ASSERT_OK(topicdev_node_spin_once(node, 0));
	}
	ASSERT_OK(run_ready_tasks());
	EXPECT_EQ(trigger_count, fused_count);
	EXPECT_EQ(0, mismatch_count);
}

TEST_F(nodes, invalid_inputs_are_reported)
{
	const struct topicdev_type pose = { .name = "Pose" };

	ASSERT_ERROR(EINVAL, "2 to 8",
		     topicdev_node_fuse(node, inputs, 1, &logging_callbacks, NULL));
	ASSERT_ERROR(EINVAL, "2 to 8",
		     topicdev_node_fuse(node, inputs, 9, &logging_callbacks, NULL));
	ASSERT_ERROR(EINVAL, "on_fused", topicdev_node_fuse(node, inputs, 2, CALLBACKS(), NULL));

	inputs[0].topic = "a";
	inputs[1] = (struct topicdev_input){ "b", SUBSCRIBER_OPTIONS(.type = &pose), -1 };
	ASSERT_ERROR(EINVAL, "input 1",
		     topicdev_node_fuse(node, inputs, 2, &logging_callbacks, NULL));
	inputs[1].max_age_ns = 0;
	ASSERT_OK(topicdev_node_fuse(node, inputs, 2, &logging_callbacks, NULL));
	ASSERT_OK(topicdev_node_advertise(node, &publishers[1], "b", NULL));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("EPROTOTYPE");
	ASSERT_ERROR(EPROTOTYPE, "Pose",
		     topicdev_node_fuse(node, inputs, 2, &logging_callbacks, NULL));
}

TEST_HARNESS_MAIN
