// SPDX-License-Identifier: MIT
/* Each limit on counts and sizes: the maximum works, and exceeding it fails. */
#include "limits_fixture.h"

/* Reaching the default limits would take minutes on the debug kernel. */
static void lower_limit_on_debug_kernel(const char *parameter, long value)
{
	if (is_kernel("debug"))
		set_as_root(parameter, value);
}

TEST_F(limit, five_hundred_topics_of_eight_subscribers_run_with_the_defaults)
{
	int count = is_kernel("debug") ? 25 : 500;
	static int pubs[500], subs[500][8];

	for (int i = 0; i < count; i++) {
		pubs[i] = create_publisher(format_topic_name(i));
		for (int j = 0; j < 8; j++)
			subs[i][j] = create_subscriber(format_topic_name(i));
	}
	for (int i = 0; i < count; i++) {
		ASSERT_RESULT(publish_message(pubs[i], i + 1, INLINE_SIZE), 8, 0);
		ASSERT_RESULT(publish_message(pubs[i], i + 2, POOLED_SIZE), 8, 0);
	}
	TH_LOG("%d topics take %llu MiB of a quota of %llu MiB", count,
	       get_limits().quota_used / MIB, get_limits().quota / MIB);
	/* An eighth of the memory of a 4 GB machine. */
	EXPECT_GT(512 * MIB, get_limits().quota_used);
	for (int i = 0; i < count; i++) {
		for (int j = 0; j < 8; j++) {
			ASSERT_EQ(i + 1, receive_message(subs[i][j], INLINE_SIZE));
			ASSERT_EQ(i + 2, receive_message(subs[i][j], POOLED_SIZE));
		}
	}
}

TEST_F(limit, a_message_may_have_64_mib_and_no_more)
{
	struct reader reader = create_reader(BY_RING, "t");
	int pub = create_publisher("t");
	struct loan loan = acquire_loan(pub, 64 * MIB);
	char *payload = map_pool_writable(pub) + loan.offset;

	fill_payload(payload, 64 * MIB, 1);
	ASSERT_EQ(1, try_commit_loan(pub, loan.id, 1, 64 * MIB));
	EXPECT_EQ(1, consume_message(&reader, 0));
	EXPECT_EQ(-EMSGSIZE, try_acquire_loan(pub, 64 * MIB + 1, &loan));
	EXPECT_EQ(-EMSGSIZE, to_negative_errno(write(pub, payload, 64 * MIB + 1)));
	if (!is_kernel("debug")) {
		publish_message(pub, 2, 64 * MIB);
		EXPECT_EQ(2, receive_message(reader.fd, 64 * MIB));
	}
}

TEST_F(limit, a_user_may_have_over_ten_thousand_topics)
{
	int count = 0, ret, last = -1;

	ASSERT_LE(10000, get_limits().max_topics);
	lower_limit_on_debug_kernel(PARAMETER_DIRECTORY "max_topics", 300);
	while ((ret = try_create_publisher(format_topic_name(count))) >= 0) {
		last = ret;
		count++;
	}
	ASSERT_EQ(-EMLINK, ret);
	ASSERT_EQ(get_limits().max_topics, count);

	set_fs_credentials(BOB, BOB);
	EXPECT_LE(0, try_create_publisher("other"));
	set_fs_credentials(ALICE, ALICE);
	check_result(try_ioctl(last, TOPIC_IOC_CLOSE_TOPIC, 0));
	EXPECT_LE(0, try_create_publisher("t"));
}

TEST_F(limit, a_topic_may_have_over_a_thousand_subscribers)
{
	int pub = create_publisher("t"), count = 0, ret, last = -1;

	ASSERT_LE(1000, get_limits().max_endpoints);
	lower_limit_on_debug_kernel(PARAMETER_DIRECTORY "max_endpoints", 100);
	while ((ret = try_create_subscriber("t", .queue.depth = 4)) >= 0) {
		last = ret;
		count++;
	}
	ASSERT_EQ(-EMLINK, ret);
	ASSERT_EQ(get_limits().max_endpoints, count);
	ASSERT_RESULT(publish_message(pub, 1, POOLED_SIZE), count, 0);
	for (int i = 0; i < count; i++)
		ASSERT_EQ(1, receive_message(last - i, POOLED_SIZE));
	close(last);
	EXPECT_LE(0, try_create_subscriber("t"));
}

/* Returns how many subscribers @user could open. */
static int subscribe_to_limit(uid_t user)
{
	int count = 0, ret;

	set_fs_credentials(user, user);
	while ((ret = try_create_subscriber("t")) >= 0)
		count++;
	require(ret == -EMLINK);
	return count;
}

TEST_F(limit, another_users_waiting_subscribers_do_not_exclude_the_owner_or_root)
{
	int pub;

	set_as_root(PARAMETER_DIRECTORY "max_endpoints", 8);
	EXPECT_EQ(8, subscribe_to_limit(BOB));
	set_fs_credentials(ALICE, ALICE);
	create_subscriber("t");
	/* All users together may have four times the limit. */
	EXPECT_EQ(8, subscribe_to_limit(BOB + 1));
	EXPECT_EQ(8, subscribe_to_limit(BOB + 2));
	EXPECT_EQ(7, subscribe_to_limit(BOB + 3));

	set_fs_credentials(ALICE, ALICE);
	pub = create_publisher("t", .contract.mode = 0600);
	create_subscriber("t");
	set_fs_credentials(0, 0);
	create_subscriber("t");
	ASSERT_RESULT(publish_message(pub, 1, INLINE_SIZE), 3, 0);
}

TEST_F(limit, the_deepest_queue_the_longest_history_and_the_largest_batch_work)
{
	uint32_t depth, history = get_limits().max_history;
	int pub = create_publisher("t", .contract.history = history), sub;

	lower_limit_on_debug_kernel(PARAMETER_DIRECTORY "max_depth", TOPIC_MAX_BATCH);
	depth = get_limits().max_depth;
	sub = create_subscriber("t", .queue.depth = depth);
	for (uint32_t sent = 0; sent < depth; sent += TOPIC_MAX_BATCH)
		ASSERT_EQ(TOPIC_MAX_BATCH, try_publish_batch(pub, sent + 1, TOPIC_MAX_BATCH, 0,
							     &(struct topic_publish){}));
	ASSERT_RESULT(publish_message(pub, depth + 1, 0), 0, 1);
	ASSERT_COUNTS(sub, .queued = depth, .rejected = 1);

	sub = create_subscriber("t", .queue = { .depth = history, .history = history });
	ASSERT_COUNTS(sub, .queued = history);
	EXPECT_EQ(depth + 2 - history, receive_message(sub, 0));
}

TEST_F(limit, module_parameters_set_the_limits)
{
	int pub;

	set_as_root(PARAMETER_DIRECTORY "max_size", 1000);
	set_as_root(PARAMETER_DIRECTORY "max_depth", 300);
	set_as_root(PARAMETER_DIRECTORY "max_history", 2);
	set_as_root(PARAMETER_DIRECTORY "max_endpoints", 1);
	set_as_root(PARAMETER_DIRECTORY "max_watches", 2);

	EXPECT_EQ(-ERANGE, try_create_publisher("t", .contract.history = 3));
	pub = create_publisher("t", .contract = { .history = 2, .multi_publisher = 1 });
	EXPECT_EQ(-EMLINK, try_create_publisher("t"));
	EXPECT_EQ(-EMSGSIZE, try_publish(pub, 1, 1001));
	EXPECT_EQ(1, try_publish(pub, 1, 1000));
	EXPECT_EQ(-ERANGE, try_create_subscriber("t", .queue.depth = 301));
	EXPECT_LE(0, try_create_subscriber("t", .queue.depth = 300));

	open_watch("w");
	EXPECT_LE(0, try_open_listener("w", 1));
	EXPECT_EQ(-EMLINK, try_open_listener("w", 1));
	EXPECT_EQ(-EMLINK, try_ioctl(get_device_fd(), TOPIC_IOC_WATCH, &(struct topic_filter){}));
	set_fs_credentials(BOB, BOB);
	EXPECT_LE(0, try_open_listener("w", 1));
}

TEST_HARNESS_MAIN
