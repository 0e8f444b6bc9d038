// SPDX-License-Identifier: MIT
/* The clocks of publish times and source times. */
#include <sched.h>
#include <time.h>

#include "support.h"

#define NS_PER_S (1000 * MS)

#ifndef CLONE_NEWTIME
#define CLONE_NEWTIME 0x80
#endif

static uint64_t get_unix_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static enum topicdev_clock get_topic_clock(struct __test_metadata *_metadata)
{
	struct topicdev_topic *topic;
	enum topicdev_clock clock;

	ASSERT_OK(topicdev_describe(NULL, _metadata->name, &topic));
	clock = topic->clock;
	free(topic);
	return clock;
}

static uint64_t convert_to_unix(uint64_t monotonic_ns)
{
	return topicdev_convert_time(monotonic_ns, TOPICDEV_CLOCK_MONOTONIC, TOPICDEV_CLOCK_UNIX);
}

static bool does_now_convert_to_unix_time(void)
{
	uint64_t before_ns = get_unix_time_ns();
	uint64_t unix_ns = convert_to_unix(topicdev_clock_now_ns(TOPICDEV_CLOCK_MONOTONIC));

	return before_ns <= unix_ns && unix_ns <= topicdev_clock_now_ns(TOPICDEV_CLOCK_UNIX);
}

TEST(the_clock_is_part_of_the_contract)
{
	struct topicdev_publisher *pub = create_publisher(), *refused_pub;

	EXPECT_EQ(TOPICDEV_CLOCK_UNIX, get_topic_clock(_metadata));
	topicdev_publisher_close(pub);
	pub = create_publisher(.clock = TOPICDEV_CLOCK_DEVICE);
	EXPECT_EQ(TOPICDEV_CLOCK_DEVICE, get_topic_clock(_metadata));
	ASSERT_ERROR(EEXIST, "clock is device, but monotonic",
		     topicdev_publisher_open(&refused_pub, _metadata->name,
					     PUBLISHER_OPTIONS(.clock = TOPICDEV_CLOCK_MONOTONIC)));
	ASSERT_ERROR(EINVAL, "unknown clock 9",
		     topicdev_publisher_open(&refused_pub, "t", PUBLISHER_OPTIONS(.clock = 9)));
	topicdev_publisher_close(pub);
}

TEST(clocks_have_names)
{
	EXPECT_STREQ("monotonic", topicdev_clock_name(TOPICDEV_CLOCK_MONOTONIC));
	EXPECT_EQ(NULL, topicdev_clock_name(TOPICDEV_CLOCK_UNSET));
	EXPECT_EQ(TOPICDEV_CLOCK_UNIX, topicdev_clock_from_name("unix"));
	EXPECT_EQ(TOPICDEV_CLOCK_DEVICE, topicdev_clock_from_name("device"));
	ASSERT_ERROR(EINVAL, "'wall'", topicdev_clock_from_name("wall"));
}

TEST(conversion_is_exact_and_yields_zero_where_it_is_impossible)
{
	const enum topicdev_clock unix_clock = TOPICDEV_CLOCK_UNIX;
	uint64_t unix_ns = convert_to_unix(5);

	EXPECT_TRUE(does_now_convert_to_unix_time());
	for (int i = 0; i < 1000; i++)
		ASSERT_EQ(5, topicdev_convert_time(unix_ns, unix_clock, TOPICDEV_CLOCK_MONOTONIC));
	EXPECT_EQ(5, topicdev_convert_time(5, TOPICDEV_CLOCK_UNSET, unix_clock));
	EXPECT_EQ(0, convert_to_unix(0));
	EXPECT_EQ(0, convert_to_unix(UINT64_MAX));
	EXPECT_EQ(0, topicdev_convert_time(unix_ns - 6, unix_clock, TOPICDEV_CLOCK_MONOTONIC));
	EXPECT_EQ(0, topicdev_convert_time(5, TOPICDEV_CLOCK_DEVICE, unix_clock));
	EXPECT_EQ(0, topicdev_convert_time(5, unix_clock, TOPICDEV_CLOCK_DEVICE));
	EXPECT_EQ(0, topicdev_clock_now_ns(TOPICDEV_CLOCK_DEVICE));
}

static bool check_times_in_namespace(int64_t offset_s)
{
	uint64_t start_ns = topicdev_now_ns();
	const struct topicdev_message *message;
	struct topicdev_subscriber *sub;
	struct topicdev_publisher *pub;

	require(get_monotonic_ns() >= start_ns + offset_s * NS_PER_S);
	require(does_now_convert_to_unix_time());
	require(!topicdev_subscriber_open(&sub, "timens",
					  SUBSCRIBER_OPTIONS(.spin_ns = INT64_MAX)));
	require(!topicdev_publisher_open(&pub, "timens", NULL));
	for (uint32_t number = 0; number < 20; number++) {
		require(!publish_number(pub, number, 4));
		require(topicdev_receive(sub, &message, 0) == 1);
		require(start_ns <= message->publish_time_ns);
		require(message->publish_time_ns <= topicdev_now_ns());
	}

	/* Each kind of wait lasts for its timeout: neither shorter, nor longer by the offset. */
	start_ns = get_monotonic_ns();
	require(receive_number(sub, 10 * MS) == -ETIMEDOUT);
	require(topicdev_wait_subscribers(pub, 2, 10 * MS) == -ETIMEDOUT);
	return get_monotonic_ns() - start_ns >= 20 * MS;
}

TEST(a_time_namespace_uses_the_hosts_clock_for_times_and_its_own_for_timeouts)
{
	uint64_t start_ns = topicdev_now_ns();

	if (unshare(CLONE_NEWTIME))
		SKIP(return, "this kernel has no time namespaces");
	ASSERT_LE(0, write_file("/proc/self/timens_offsets", "monotonic 100000 0"));
	EXPECT_TRUE(wait_for_success(run_in_child(check_times_in_namespace(100000))));
	EXPECT_GT(start_ns + TIMEOUT_NS, topicdev_now_ns());
}

TEST_HARNESS_MAIN
