// SPDX-License-Identifier: MIT
/* The kernel API for drivers, tested through kmod/tests/topic_relay.c and the IMU sample. */
#include "test.h"

#define RELAY_PARAMETERS "/sys/module/topic_relay/parameters/"
#define STAGING_DEPTH 8

#define RELAY_INPUT "relay/in", .contract.type = "Relayed"
#define CREATE_BLOCKING_SUBSCRIBER(topic, size)                                              \
	create_subscriber(topic, .queue = { .policy = TOPIC_POLICY_BLOCK, .depth = (size) }, \
			  .blocking_io = true)

static long long read_relay_parameter(const char *parameter)
{
	return parse_field(read_file(RELAY_PARAMETERS "%s", parameter), NULL);
}

static struct topic_status get_driver_status(const char *topic)
{
	struct topic_status status;

	require(list_endpoints(topic, &status, 1) == 1);
	return status;
}

/* Reads one message, and returns the counter that both drivers put at the start of the payload. */
static uint64_t read_counter(int sub, uint32_t size, struct topic_record *record)
{
	struct topic_slot slot;
	uint64_t number;

	require(read(sub, &slot, get_record_size(size)) == get_record_size(size));
	memcpy(&number, slot.payload, sizeof(number));
	*record = slot.record;
	return number;
}

FIXTURE(relay){};

FIXTURE_SETUP(relay)
{
	check_result(try_load_module("topic_relay", ""));
}

FIXTURE_TEARDOWN_PARENT(relay)
{
	try_unload_module("topic_relay");
	EXPECT_EQ(0, list_topics("relay/", &(struct topic_info){}, 1));
}

TEST_F(relay, a_callback_gets_each_message_in_order_and_may_publish)
{
	int out = create_subscriber("relay/out", .blocking_io = true),
	    in = create_publisher(RELAY_INPUT);

	EXPECT_STREQ("relay", get_driver_status("relay/out").label.name);
	EXPECT_EQ(0, get_driver_status("relay/out").pid);
	ASSERT_EQ(200, try_publish_batch(in, 1, 200, INLINE_SIZE, &(struct topic_publish){}));
	publish_range(in, 201, 210, POOLED_SIZE);
	EXPECT_TRUE(receive_range(out, 1, 200, INLINE_SIZE));
	EXPECT_TRUE(receive_range(out, 201, 210, POOLED_SIZE));
	EXPECT_TRUE(wait_until(read_relay_parameter("delivered") == 210));
	EXPECT_EQ(-EWOULDBLOCK, try_unload_module("topicdev"));
}

TEST_F(relay, a_driver_is_never_blocked)
{
	int out = CREATE_BLOCKING_SUBSCRIBER("relay/out", 1);

	publish_range(create_publisher(RELAY_INPUT), 1, 2, POOLED_SIZE);
	EXPECT_TRUE(wait_until(read_relay_parameter("publish_error") == -EAGAIN));
	ASSERT_COUNTS(out, .queued = 1);
}

TEST_F(relay, a_callback_follows_each_new_topic_until_one_refuses_it)
{
	int out = create_subscriber("relay/out", .blocking_io = true);

	for (int tag = 1; tag <= 3; tag++) {
		int in = create_publisher(RELAY_INPUT);

		ASSERT_TRUE(wait_for_events(in, POLLPRI));
		publish_message(in, tag, POOLED_SIZE);
		check_result(try_ioctl(in, TOPIC_IOC_CLOSE_TOPIC, 0));
		ASSERT_EQ(tag, receive_message(out, POOLED_SIZE));
	}
	EXPECT_EQ(0, read_relay_parameter("refusal"));
	create_publisher("relay/in", .contract.type = "Other");
	EXPECT_TRUE(wait_until(read_relay_parameter("refusal") == -EPROTOTYPE));
}

static uint64_t get_unix_ns(void)
{
	struct timespec now;

	check_result(clock_gettime(CLOCK_REALTIME, &now));
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

TEST_F(relay, interrupt_handler_publishes_in_order_and_overflows_are_counted)
{
	int sub = CREATE_BLOCKING_SUBSCRIBER("relay/irq", 1);
	struct topic_record record;
	uint64_t start_ns, end_ns;

	/* With the queue full, the staging ring cannot drain during the burst. */
	publish_message(create_publisher("relay/irq"), 1, INLINE_SIZE);
	start_ns = get_unix_ns();
	check_result(write_number(RELAY_PARAMETERS "burst", STAGING_DEPTH + 5));
	end_ns = get_unix_ns();
	EXPECT_EQ(5, read_relay_parameter("not_staged"));
	EXPECT_EQ(5, read_relay_parameter("overflows"));
	EXPECT_EQ(5, get_driver_status("relay/irq").overflowed);

	ASSERT_EQ(1, receive_message(sub, INLINE_SIZE));
	for (int number = 0; number < STAGING_DEPTH; number++) {
		ASSERT_EQ(number, read_counter(sub, INLINE_SIZE, &record));
		EXPECT_LE(start_ns, record.source_time_ns);
		EXPECT_GE(end_ns, record.source_time_ns);
	}
	check_result(write_number(RELAY_PARAMETERS "burst", 1));
	EXPECT_EQ(STAGING_DEPTH + 5, read_counter(sub, INLINE_SIZE, &record));
}

TEST_F(relay, unloading_flushes_staged_messages_without_blocking)
{
	int sub = CREATE_BLOCKING_SUBSCRIBER("relay/irq", 3);

	check_result(write_number(RELAY_PARAMETERS "burst", STAGING_DEPTH));
	ASSERT_EQ(0, try_unload_module("topic_relay"));
	ASSERT_COUNTS(sub, .queued = 3);
	EXPECT_EQ(1, get_peers(sub).left);
}

#define IMU_SIZE 32

FIXTURE(imu){};

FIXTURE_SETUP(imu)
{
}

FIXTURE_TEARDOWN_PARENT(imu)
{
	EXPECT_EQ(0, try_unload_module("topic_imu"));
}

TEST_F(imu, imu_samples_start_at_zero_and_do_not_exceed_1_khz)
{
	int sub = create_subscriber("sample/imu", .queue.depth = 100000, .blocking_io = true);
	struct topic_record first, record;

	EXPECT_EQ(-EINVAL, try_load_module("topic_imu", "rate_hz=0"));
	check_result(try_load_module("topic_imu", "staging_depth=256"));
	EXPECT_STREQ("sample/msg/Imu", get_topic_info(sub).contract.type);
	ASSERT_EQ(0, read_counter(sub, IMU_SIZE, &first));
	for (int number = 1; number < 256; number++) {
		ASSERT_EQ(number, read_counter(sub, IMU_SIZE, &record));
		ASSERT_LE(record.source_time_ns, record.publish_time_ns);
	}
	EXPECT_LE(253 * MS, record.source_time_ns - first.source_time_ns);
}

TEST_F(imu, each_gap_in_the_stream_is_a_counted_overflow)
{
	int sub = CREATE_BLOCKING_SUBSCRIBER("sample/imu", 2);
	uint64_t overflowed, number, gaps = 0;
	struct topic_record record;

	check_result(try_load_module("topic_imu", "staging_depth=4"));
	ASSERT_TRUE(wait_until((overflowed = get_driver_status("sample/imu").overflowed) >= 20));
	/*
	 * Ten reads drain the queue and the staging ring, so every counted overflow is then a gap.
	 */
	for (int i = 0; i < 10; i++) {
		number = read_counter(sub, IMU_SIZE, &record);
		gaps = number - record.sequence;
	}
	EXPECT_LE(overflowed, gaps);
	EXPECT_GE(get_driver_status("sample/imu").overflowed, gaps);
}

TEST_HARNESS_MAIN
