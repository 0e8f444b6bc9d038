// SPDX-License-Identifier: MIT
/* The per-user memory quota: reservations, isolation and reclaim. */
#include "limits_fixture.h"

#define FRAME_SIZE (16 * PAGE)

TEST_F(limit, one_user_at_the_quota_does_not_affect_another)
{
	int pub, sub, ret;

	set_as_root(PARAMETER_DIRECTORY "quota_mib", 3);
	pub = create_publisher("alice");
	do
		ret = try_acquire_loan(pub, FRAME_SIZE, &(struct loan){});
	while (!ret);
	EXPECT_EQ(-EDQUOT, ret);
	EXPECT_EQ(-EDQUOT, try_publish(pub, 1, FRAME_SIZE));
	EXPECT_EQ(-EDQUOT, try_create_subscriber("alice", .queue.depth = 1024));
	EXPECT_EQ(-EDQUOT, try_open_listener("alice", 0));
	EXPECT_GE(3 * MIB, get_limits().quota_used);
	EXPECT_LT(3 * MIB - 2 * FRAME_SIZE, get_limits().quota_used);

	set_fs_credentials(BOB, BOB);
	EXPECT_EQ(0, get_limits().quota_used);
	sub = create_subscriber("bob");
	publish_range(create_publisher("bob"), 1, 10, FRAME_SIZE);
	EXPECT_TRUE(receive_range(sub, 1, 10, FRAME_SIZE));
	sub = create_subscriber("alice");

	check_result(try_ioctl(pub, TOPIC_IOC_CANCEL_LOAN, 1));
	publish_message(pub, 1, FRAME_SIZE);
	EXPECT_EQ(1, receive_message(sub, FRAME_SIZE));
}

TEST_F(limit, a_depth_that_the_quota_cannot_honour_is_refused)
{
	set_as_root(PARAMETER_DIRECTORY "quota_mib", 2);
	create_publisher("t", .contract.max_size = FRAME_SIZE);
	EXPECT_EQ(-ENOSPC, try_create_subscriber("t", .queue.depth = 32));
	EXPECT_EQ(-ENOSPC,
		  try_create_publisher("u", .contract = { .max_size = FRAME_SIZE, .history = 32 }));
}

/* A process may reserve 7/8 of half of its user's quota: here 17.5 MiB, for depth + max_held. */
TEST_F(limit, another_users_depth_takes_none_of_the_owners_quota)
{
	int pub = create_publisher("t", .contract.max_size = MIB), sub;
	uint64_t owner_bytes = get_limits().quota_used;

	set_as_root(PARAMETER_DIRECTORY "quota_mib", 40);
	set_fs_credentials(BOB, BOB);
	EXPECT_EQ(-ENOSPC, try_create_subscriber("t", .queue.depth = 12));
	sub = create_subscriber("t", .queue.depth = 8);
	EXPECT_LE(16 * MIB, get_limits().quota_used);
	set_fs_credentials(ALICE, ALICE);
	EXPECT_EQ(owner_bytes, get_limits().quota_used);

	/* The owner is charged for the working set of two buffers, but not for the backlog. */
	publish_range(pub, 1, 8, MIB);
	ASSERT_COUNTS(sub, .queued = 8);
	EXPECT_GE(owner_bytes + 2 * MIB, get_limits().quota_used);
	EXPECT_LE(0, try_create_subscriber("t", .queue.depth = 8));
}

TEST_F(limit, a_failed_populate_keeps_nothing)
{
	int pub = create_publisher("t");
	uint64_t used = get_limits().quota_used;

	set_as_root(PARAMETER_DIRECTORY "quota_mib", 8);
	EXPECT_EQ(-EDQUOT, try_populate(pub, MIB, 8));
	EXPECT_EQ(used, get_limits().quota_used);
}

TEST_F(limit, a_populate_keeps_nothing_if_its_topic_closes_meanwhile)
{
	struct topic_populate populate = { PAGE, 64 * MIB / PAGE };
	int pub = create_publisher("t");
	pid_t child = run_in_child(try_ioctl(pub, TOPIC_IOC_POPULATE, &populate) != -EDQUOT);

	ASSERT_TRUE(wait_until(get_topic_info(pub).pool_bytes));
	check_result(try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	ASSERT_TRUE(wait_for_success(child));
	EXPECT_GT(MIB, get_limits().quota_used);
}

TEST_F(limit, low_memory_does_not_block_a_publisher_on_a_reader_within_its_limits)
{
	int pub = create_publisher("t", .contract.blocking = 1);
	int sub = create_subscriber("t", .queue.policy = TOPIC_POLICY_BLOCK, .queue.max_held = 32,
				    .queue.flags = TOPIC_SUB_BY_REFERENCE);
	struct topic_slot slot;

	set_as_root(PARAMETER_DIRECTORY "quota_mib", 8);
	ASSERT_EQ(0, try_populate(create_publisher("other"), MIB, 7));
	for (int tag = 1; tag <= 32; tag++) {
		ASSERT_EQ(1, try_publish(pub, tag, POOLED_SIZE));
		ASSERT_LT(0, read(sub, &slot, sizeof(slot)));
	}
}

TEST_F(limit, stalled_readers_of_another_user_cannot_use_up_the_owners_quota)
{
	struct reader healthy;
	int pub;

	set_as_root(PARAMETER_DIRECTORY "quota_mib", 8);
	pub = create_publisher("t", .contract.max_size = FRAME_SIZE);
	healthy = create_reader(BY_RING, "t");
	set_fs_credentials(BOB, BOB);
	for (int tag = 1; tag <= 240; tag++) {
		if (tag % 20 == 1)
			create_subscriber("t");
		ASSERT_EQ(1, try_publish(pub, tag, FRAME_SIZE));
		ASSERT_EQ(tag, consume_message(&healthy, 0));
	}
	for (int i = 0; i < TOPIC_DEFAULT_LOANS; i++)
		EXPECT_EQ(0, try_acquire_loan(pub, FRAME_SIZE, &(struct loan){}));
}

TEST_F(limit, a_reader_that_never_releases_cannot_use_up_the_owners_quota)
{
	struct topic_queue_config queue = { TOPIC_SUB_PASSIVE, .max_held = 1000,
					    .max_bytes = 8 * MIB };
	struct reader holding_reader;
	int pub;

	set_as_root(PARAMETER_DIRECTORY "quota_mib", 8);
	pub = create_publisher("t");
	set_fs_credentials(BOB, BOB);
	holding_reader = create_reader(BY_RING, "t", .queue = queue);
	set_fs_credentials(ALICE, ALICE);
	for (int tag = 1; tag <= 200; tag++) {
		ASSERT_EQ(1, try_publish(pub, tag, FRAME_SIZE));
		acquire_message(&holding_reader, 0, &(struct topic_slot){});
	}
	EXPECT_EQ(0, try_acquire_loan(create_publisher("u"), 2 * MIB, &(struct loan){}));
}

/* Creates @count topics, each with a default subscriber, and publishes until its queue is full. */
static void stall_readers(int count)
{
	for (int i = 0; i < count; i++) {
		int pub = create_publisher(format_topic_name(i)), tag = 0;

		create_subscriber(format_topic_name(i));
		while (publish_message(pub, ++tag, FRAME_SIZE).delivered)
			;
	}
}

TEST_F(limit, stalled_readers_of_other_topics_do_not_affect_a_healthy_reader)
{
	int pub = create_publisher("t"), healthy = create_subscriber("t");

	set_as_root(PARAMETER_DIRECTORY "quota_mib", 32);
	stall_readers(10);
	publish_range(pub, 1, 5, FRAME_SIZE);
	EXPECT_TRUE(receive_range(healthy, 1, 5, FRAME_SIZE));
}

TEST_F(limit, explicit_depth_is_refused_or_honoured_despite_stalled_readers)
{
	int pubs[8] = {}, subs[8] = {}, count;
	char name[] = "a";

	set_as_root(PARAMETER_DIRECTORY "quota_mib", 32);
	for (count = 0; count < 8; count++, name[0]++) {
		int sub;

		pubs[count] = create_publisher(name, .contract.max_size = FRAME_SIZE);
		sub = try_create_subscriber(name, .queue.depth = 40);
		if (sub == -ENOSPC)
			break;
		subs[count] = check_result(sub);
	}
	ASSERT_LE(3, count);
	ASSERT_GT(8, count);
	stall_readers(8);
	for (int i = 0; i < count; i++) {
		publish_range(pubs[i], 1, 40, FRAME_SIZE);
		ASSERT_COUNTS(subs[i], .queued = 40);
	}

	/* A reservation is released when the subscriber or its topic is closed. */
	close(subs[0]);
	check_result(try_ioctl(pubs[1], TOPIC_IOC_CLOSE_TOPIC, 0));
	ASSERT_TRUE(receive_range(subs[1], 1, 40, FRAME_SIZE));
	EXPECT_TRUE(wait_until(try_create_subscriber(name, .queue.depth = 88) >= 0));
}

/* Returns a publisher whose pool has 3 MiB of idle buffers from a drained backlog. */
static int create_idle_pool(const char *topic)
{
	int pub = create_publisher(topic),
	    sub = create_subscriber(topic, .queue.max_bytes = 3 * MIB);

	publish_range(pub, 1, 48, FRAME_SIZE);
	require(receive_range(sub, 1, 48, FRAME_SIZE) && get_topic_info(pub).pool_bytes == 3 * MIB);
	return pub;
}

/*
 * With a quota of 16 MiB of which 3 MiB are idle, a new topic must get the half that backlogs
 * cannot use immediately, and the idle memory within 10 s.
 */
static bool can_borrow_idle_memory(void)
{
	int pub = create_publisher("t", .contract.max_size = 7 * MIB, .contract.loans = 2);
	uint64_t deadline_ns = get_monotonic_ns() + 10000 * MS;

	acquire_loan(pub, 7 * MIB);
	return wait_until(!try_acquire_loan(pub, 7 * MIB, &(struct loan){})) &&
	       get_monotonic_ns() < deadline_ns;
}

TEST_F(limit, idle_memory_is_reclaimed_for_another_topic)
{
	int idle;

	set_as_root(PARAMETER_DIRECTORY "quota_mib", 16);
	idle = create_idle_pool("idle");
	EXPECT_TRUE(can_borrow_idle_memory());
	EXPECT_TRUE(wait_until(get_topic_info(idle).pool_bytes <= 2 * FRAME_SIZE));
}

/*
 * The next three tests must not call get_status() on the reader, which would process its releases.
 */
TEST_F(limit, a_released_buffer_is_used_again_at_the_quota)
{
	struct reader reader = create_reader(BY_RING, "t");
	int pub = create_publisher("t"), other_pub = create_publisher("other");

	set_as_root(PARAMETER_DIRECTORY "quota_mib", 2);
	publish_message(pub, 1, FRAME_SIZE);
	while (!try_acquire_loan(other_pub, FRAME_SIZE, &(struct loan){}))
		;
	for (int tag = 1; tag < 10; tag++) {
		ASSERT_EQ(tag, consume_message(&reader, 0));
		ASSERT_EQ(1, try_publish(pub, tag + 1, FRAME_SIZE));
	}
}

TEST_F(limit, populate_reuses_released_buffers)
{
	struct reader reader = create_reader(BY_RING, "t", .queue.max_bytes = 3 * MIB);
	int pub = create_publisher("t");

	publish_range(pub, 1, 48, FRAME_SIZE);
	for (int tag = 1; tag <= 48; tag++)
		ASSERT_EQ(tag, consume_message(&reader, 0));
	ASSERT_EQ(0, try_populate(pub, FRAME_SIZE, 48));
	EXPECT_EQ(3 * MIB, get_topic_info(pub).pool_bytes);
}

TEST_F(limit, released_buffers_of_an_inactive_topic_are_reclaimed)
{
	struct reader reader = create_reader(BY_RING, "quiet", .queue.max_bytes = 3 * MIB);

	set_as_root(PARAMETER_DIRECTORY "quota_mib", 16);
	publish_range(create_publisher("quiet"), 1, 48, FRAME_SIZE);
	for (int tag = 1; tag <= 48; tag++)
		ASSERT_EQ(tag, consume_message(&reader, 0));
	EXPECT_TRUE(can_borrow_idle_memory());
}

TEST_F(limit, listener_backlog_is_restored_after_quota_exhaustion)
{
	int listener = check_result(try_open_listener("n", 2));

	set_fs_credentials(BOB, BOB);
	create_publisher(format_topic_name(0));
	create_publisher(format_topic_name(1));
	set_as_root(PARAMETER_DIRECTORY "quota_mib", 0);
	check_result(try_ioctl(listener, TOPIC_IOC_ACCEPT, 0));
	check_result(try_ioctl(listener, TOPIC_IOC_ACCEPT, 0));
	set_as_root(PARAMETER_DIRECTORY "quota_mib", 8);

	create_publisher(format_topic_name(2));
	ASSERT_EQ(-EOVERFLOW, try_ioctl(listener, TOPIC_IOC_ACCEPT, 0));
	for (int i = 3; i < 5; i++)
		ASSERT_RESULT(
			publish_message(create_publisher(format_topic_name(i)), 1, INLINE_SIZE), 1,
			0);
}

TEST_HARNESS_MAIN
