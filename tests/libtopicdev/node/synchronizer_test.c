// SPDX-License-Identifier: MIT
/* Joining topics by source time. */
#include <sys/param.h>

#include "fixture.h"

#define STREAM_LENGTH 40
#define SYNCHRONIZER_OPTIONS(...) (&(struct topicdev_synchronizer_options){ __VA_ARGS__ })

/* Publishes messages with the given source times in milliseconds. */
#define PUBLISH(input, ...)                                                 \
	do {                                                                \
		const int times_ms[] = { __VA_ARGS__ };                     \
		for (size_t i = 0; i < sizeof(times_ms) / sizeof(int); i++) \
			ASSERT_OK(publish_at(input, times_ms[i], 0));       \
	} while (0)

static const char *const topic_names[] = { "a", "b", "c", "d", "e", "f", "g", "h" };
static struct topicdev_publisher *publishers[TOPICDEV_MAX_INPUTS];
static struct topicdev_input inputs[TOPICDEV_MAX_INPUTS + 1];
static struct topicdev_task *task;
static size_t input_count;

static int get_time_ms(const struct topicdev_message *message)
{
	return (int)(message->source_time_ns / MS);
}

static void log_pair(const struct topicdev_message *const *messages, void *user)
{
	log_event("%d+%d", get_time_ms(messages[0]), get_time_ms(messages[1]));
}

static const struct topicdev_callbacks logging_callbacks = {
	.on_fused = log_pair,
	.on_lost = log_lost,
	.on_error = log_error,
};

static int open_inputs(size_t count, int tolerance_ms, const struct topicdev_callbacks *callbacks)
{
	int error = 0;

	input_count = count;
	for (size_t i = 0; !error && i < count; i++) {
		inputs[i].topic = topic_names[i];
		error = topicdev_node_advertise(node, &publishers[i], topic_names[i], NULL);
	}
	return error ?:
		       topicdev_node_synchronize(
			       node, inputs, count,
			       SYNCHRONIZER_OPTIONS(.tolerance_ns = tolerance_ms * MS,
						    .max_wait_ns = TOPICDEV_FOREVER),
			       callbacks, &task);
}

/* Closes the task and the publishers. */
static int reopen_node(void)
{
	topicdev_node_close(node);
	return topicdev_node_open(&node, "tester", NULL);
}

/* Every message is in the pool, so that it counts towards max_held. */
static int publish_at(size_t input, int time_ms, int value)
{
	int payload[POOLED_SIZE / sizeof(int)] = { value };

	return topicdev_publish_timed(publishers[input], payload, sizeof(payload),
				      (uint64_t)time_ms * MS, 0, NULL);
}

static struct topicdev_input_stats get_stats(size_t input)
{
	struct topicdev_input_stats stats = {};

	topicdev_task_get_input_stats(task, input, &stats);
	return stats;
}

/* A set is the index of one message in each stream. */
struct set_list {
	int indices[STREAM_LENGTH][TOPICDEV_MAX_INPUTS];
	int count;
};

static int streams[TOPICDEV_MAX_INPUTS][STREAM_LENGTH];

static void record_set(const struct topicdev_message *const *messages, void *user)
{
	struct set_list *sets = user;

	for (size_t i = 0; i < input_count; i++)
		sets->indices[sets->count][i] = get_value(messages[i]);
	sets->count++;
}

/* Returns the first index from @first on whose time is at least @time_ms, or STREAM_LENGTH. */
static int find_message(size_t input, int first, int time_ms)
{
	while (first < STREAM_LENGTH && streams[input][first] < time_ms)
		first++;
	return first;
}

/* Tries every window of the tolerance. Returns the end of the first with all inputs, or 0. */
static int find_pivot(const int *first, int tolerance_ms)
{
	for (int end_ms = 1;; end_ms++) {
		size_t covered_count = 0;

		for (size_t i = 0; i < input_count; i++) {
			int index = find_message(i, first[i], end_ms - tolerance_ms);

			if (index == STREAM_LENGTH)
				return 0;
			covered_count += streams[i][index] <= end_ms;
		}
		if (covered_count == input_count)
			return end_ms;
	}
}

static bool is_final_choice(size_t input, int index, int pivot_ms)
{
	int min_interval_ms = 0;

	for (int i = 1; i <= index; i++)
		min_interval_ms = MIN(min_interval_ms ?: INT32_MAX,
				      streams[input][i] - streams[input][i - 1]);
	return 2 * (pivot_ms - streams[input][index]) <= min_interval_ms ||
	       index == STREAM_LENGTH - 1;
}

/* The rule of docs/nodes.md, applied to whole streams by trying every combination. */
static void compute_model_sets(struct set_list *sets, int tolerance_ms)
{
	int first[TOPICDEV_MAX_INPUTS] = {}, pivot_ms;

	while ((pivot_ms = find_pivot(first, tolerance_ms))) {
		int before[TOPICDEV_MAX_INPUTS], best_spread_ms = INT32_MAX, best_start_ms = 0;
		unsigned int fixed_mask = 0, best_mask = 0;

		for (size_t i = 0; i < input_count; i++) {
			before[i] = find_message(i, first[i], pivot_ms - tolerance_ms);
			while (!is_final_choice(i, before[i], pivot_ms) &&
			       streams[i][before[i] + 1] <= pivot_ms)
				before[i]++;
			fixed_mask |= is_final_choice(i, before[i], pivot_ms) << i;
		}
		for (unsigned int mask = 0; mask < 1U << input_count; mask++) {
			int start_ms = INT32_MAX, end_ms = 0;

			if (mask & fixed_mask)
				continue;
			for (size_t i = 0; i < input_count; i++) {
				start_ms = MIN(start_ms, streams[i][before[i] + (mask >> i & 1)]);
				end_ms = MAX(end_ms, streams[i][before[i] + (mask >> i & 1)]);
			}
			if (end_ms - start_ms < best_spread_ms ||
			    (end_ms - start_ms == best_spread_ms && start_ms < best_start_ms)) {
				best_spread_ms = end_ms - start_ms;
				best_start_ms = start_ms;
				best_mask = mask;
			}
		}
		for (size_t i = 0; i < input_count; i++) {
			sets->indices[sets->count][i] = before[i] + (best_mask >> i & 1);
			first[i] = sets->indices[sets->count][i] + 1;
		}
		sets->count++;
	}
}

/* Publishes the streams in random bursts of up to @max_burst messages, and closes the topics. */
static int publish_streams(unsigned int *seed, int max_burst)
{
	int next[TOPICDEV_MAX_INPUTS] = {}, error = 0;

	for (size_t open_count = input_count; !error && open_count;) {
		size_t input = rand_r(seed) % input_count;

		for (int burst = 1 + rand_r(seed) % max_burst;
		     !error && burst && next[input] < STREAM_LENGTH; burst--) {
			error = publish_at(input, streams[input][next[input]], next[input]);
			if (++next[input] == STREAM_LENGTH) {
				error = error ?: topicdev_close_topic(publishers[input]);
				open_count--;
			}
		}
		error = error ?: run_ready_tasks();
	}
	return error;
}

TEST_F(nodes, sets_equal_the_model_in_any_arrival_order)
{
	static const struct topicdev_subscriber_options options = { .max_held = 1 };
	int total_set_count = 0;

	for (unsigned int round = 0; round < 28; round++) {
		unsigned int seed = round;
		int tolerance_ms = (int[]){ 0, 3, 10, 40 }[round % 4];
		struct set_list expected = {};

		input_count = 2 + round % 7;
		for (size_t i = 0; i < input_count; i++) {
			int period_ms = 1 + rand_r(&seed) % (1 + tolerance_ms / 2), time_ms = 0;

			inputs[i].options = &options;
			for (int j = 0; j < STREAM_LENGTH; j++)
				streams[i][j] = time_ms +=
					period_ms + rand_r(&seed) % (period_ms + 1);
		}
		compute_model_sets(&expected, tolerance_ms);
		total_set_count += expected.count;

		for (int max_burst = 1; max_burst <= 100; max_burst *= 100) {
			struct set_list actual = {};

			ASSERT_OK(open_inputs(input_count, tolerance_ms,
					      CALLBACKS(.on_fused = record_set, .on_end = log_end,
							.user = &actual)));
			ASSERT_OK(publish_streams(&seed, max_burst));
			EXPECT_LOG("end");
			ASSERT_EQ(0, memcmp(&expected, &actual, sizeof(actual)))
			TH_LOG("round %u, max_burst %d", round, max_burst);
			for (size_t i = 0; i < input_count; i++) {
				struct topicdev_input_stats stats = get_stats(i);

				EXPECT_EQ(expected.count, stats.matched);
				EXPECT_EQ(STREAM_LENGTH,
					  stats.matched + stats.unmatched + stats.pending);
			}
			ASSERT_OK(reopen_node());
		}
	}
	EXPECT_GT(total_set_count, 300);
}

TEST_F(nodes, large_tolerance_pairs_nearest_messages_without_waiting_a_period)
{
	ASSERT_OK(open_inputs(2, 100, &logging_callbacks));
	PUBLISH(0, 100, 133, 166, 200, 233);
	PUBLISH(1, 134, 201, 234);
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("133+134 200+201 233+234");
}

TEST_F(nodes, last_set_is_delivered_after_max_wait)
{
	ASSERT_OK(open_inputs(2, 5, &logging_callbacks));
	topicdev_task_remove(task);
	ASSERT_OK(topicdev_node_synchronize(
		node, inputs, 2, SYNCHRONIZER_OPTIONS(.tolerance_ns = 5 * MS, .max_wait_ns = MS),
		&logging_callbacks, NULL));
	PUBLISH(0, 10);
	PUBLISH(1, 12);
	ASSERT_OK(run_until_logged("10+12"));
}

TEST_F(nodes, looped_recording_is_matched_whichever_input_is_late)
{
	for (int late = 0; late < 2; late++) {
		ASSERT_OK(open_inputs(2, 0, &logging_callbacks));
		for (int turn = 0; turn < 2; turn++) {
			if (turn == late)
				PUBLISH(1, 5, 10, 15, 20, 25, 30, 35, 40, 5, 10, 15, 20, 25, 30);
			else
				PUBLISH(0, 10, 20, 30, 10, 20, 30);
			ASSERT_OK(run_ready_tasks());
		}
		EXPECT_LOG("10+10 20+20 30+30 10+10 20+20 30+30");
		EXPECT_EQ(1, get_stats(0).time_reversals);
		EXPECT_EQ(8, get_stats(1).unmatched);
		ASSERT_OK(reopen_node());
	}
}

TEST_F(nodes, single_wrong_time_costs_no_other_set)
{
	ASSERT_OK(open_inputs(2, 0, &logging_callbacks));
	PUBLISH(0, 100, 1, 110, 900000, 120, 130);
	PUBLISH(1, 100, 110, 120, 130);
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("100+100 110+110 120+120 130+130");
	EXPECT_EQ(2, get_stats(0).unmatched);
	EXPECT_EQ(2, get_stats(0).time_reversals);
}

TEST_F(nodes, sets_resume_after_several_times_in_the_future)
{
	inputs[0].options = SUBSCRIBER_OPTIONS(.depth = 8);
	ASSERT_OK(open_inputs(2, 0, CALLBACKS(.on_fused = log_pair)));
	PUBLISH(0, 900000, 900001, 900002);
	for (int time_ms = 1; time_ms <= 200; time_ms++) {
		event_log[0] = '\0';
		PUBLISH(0, time_ms);
		PUBLISH(1, time_ms);
		ASSERT_OK(run_ready_tasks());
	}
	EXPECT_LOG("200+200");
}

TEST_F(nodes, silent_input_limits_memory_and_losses_are_counted)
{
	inputs[0].options = SUBSCRIBER_OPTIONS(.max_bytes = 8 * POOLED_SIZE);
	ASSERT_OK(open_inputs(2, 0, CALLBACKS(.on_fused = log_pair)));
	for (int time_ms = 1; time_ms <= 50; time_ms++) {
		PUBLISH(0, time_ms);
		ASSERT_OK(run_ready_tasks());
	}
	EXPECT_LE(get_stats(0).pending, 8);
	EXPECT_EQ(50, get_stats(0).pending + get_stats(0).lost);
	PUBLISH(1, 20, 49, 50);
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("49+49 50+50");
}

TEST_F(nodes, missing_times_and_different_clocks_are_reported_once)
{
	ASSERT_OK(open_inputs(2, 0, &logging_callbacks));
	PUBLISH(0, 0, 0, 1);
	PUBLISH(1, 1);
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("ENODATA 1+1");
	EXPECT_EQ(2, get_stats(0).unstamped);

	ASSERT_OK(topicdev_close_topic(publishers[1]));
	ASSERT_OK(run_ready_tasks());
	ASSERT_OK(topicdev_node_advertise(node, &publishers[1], "b",
					  PUBLISHER_OPTIONS(.clock = TOPICDEV_CLOCK_MONOTONIC)));
	PUBLISH(0, 2, 3);
	PUBLISH(1, 2, 3);
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("EPROTOTYPE");
	EXPECT_EQ(2, get_stats(0).clock_mismatched);
	EXPECT_EQ(4, topicdev_task_get_skip_count(task));
}

TEST_F(nodes, inputs_that_never_match_are_reported_once)
{
	const int offsets_ms[] = { 50, 7200000 };

	for (size_t i = 0; i < sizeof(offsets_ms) / sizeof(*offsets_ms); i++) {
		ASSERT_OK(reopen_node());
		ASSERT_OK(open_inputs(2, 5, &logging_callbacks));
		for (int time_ms = 100; time_ms <= 4000; time_ms += 100) {
			ASSERT_OK(publish_at(0, time_ms, 0));
			ASSERT_OK(publish_at(1, time_ms + offsets_ms[i], 0));
		}
		ASSERT_OK(run_ready_tasks());
		EXPECT_LOG("ENOMSG");
	}
}

TEST_F(nodes, an_input_that_starts_earlier_is_not_reported)
{
	ASSERT_OK(open_inputs(2, 5, &logging_callbacks));
	for (int time_ms = 100; time_ms <= 4000; time_ms += 100)
		ASSERT_OK(publish_at(0, time_ms, 0));
	PUBLISH(1, 4000);
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("4000+4000");
}

TEST_F(nodes, invalid_arguments_are_rejected)
{
	struct topicdev_input_stats stats;

	ASSERT_OK(open_inputs(2, 0, &logging_callbacks));
	EXPECT_EQ(-EINVAL, topicdev_task_get_input_stats(task, 2, &stats));
	EXPECT_EQ(-EINVAL,
		  topicdev_node_synchronize(node, inputs, 1, NULL, &logging_callbacks, NULL));
	EXPECT_EQ(-EINVAL,
		  topicdev_node_synchronize(node, inputs, 9, NULL, &logging_callbacks, NULL));
	EXPECT_EQ(-EINVAL, topicdev_node_synchronize(node, inputs, 2, NULL, CALLBACKS(), NULL));
	EXPECT_EQ(-EINVAL, topicdev_node_synchronize(node, inputs, 2,
						     SYNCHRONIZER_OPTIONS(.tolerance_ns = -1),
						     &logging_callbacks, NULL));
	inputs[1].max_age_ns = 1;
	EXPECT_EQ(-EINVAL,
		  topicdev_node_synchronize(node, inputs, 2, NULL, &logging_callbacks, NULL));
	ASSERT_OK(topicdev_node_fuse(node, inputs, 2, &logging_callbacks, &task));
	EXPECT_EQ(-EINVAL, topicdev_task_get_input_stats(task, 0, &stats));
}

TEST_HARNESS_MAIN
