// SPDX-License-Identifier: MIT
/* Publishers that restart with another contract, and endpoints that must not prevent that. */
#include "test.h"

#define AUTO .flags = TOPIC_CREATE_AUTO_REPLACE
#define REATTACHES .queue.flags = TOPIC_SUB_REATTACHES

/* Returns the subscriber, which keeps a topic of type "Image" alive that has no publisher. */
#define create_abandoned_topic(...)                                                               \
	({                                                                                        \
		int old_pub =                                                                     \
			create_publisher("t", .contract = { .type = "Image", .max_size = PAGE }); \
		int old_sub = create_subscriber("t", __VA_ARGS__);                                \
		publish_message(old_pub, 1, INLINE_SIZE);                                         \
		close(old_pub);                                                                   \
		old_sub;                                                                          \
	})

TEST(the_owner_replaces_a_topic_whose_subscribers_can_follow)
{
	int sub = create_abandoned_topic(REATTACHES, .contract.type = "Image"), pub;

	EXPECT_EQ(-EEXIST, try_create_publisher("t", .contract.max_size = 2 * PAGE));
	pub = create_publisher("t", AUTO, .contract = { .type = "Image", .max_size = 2 * PAGE });
	EXPECT_EQ(1, receive_message(sub, INLINE_SIZE));
	EXPECT_EQ(-ESTALE, receive_message(sub, INLINE_SIZE));
	check_result(try_ioctl(sub, TOPIC_IOC_REATTACH, 0));
	publish_message(pub, 2, 2 * PAGE);
	EXPECT_EQ(2, receive_message(sub, 2 * PAGE));
	EXPECT_EQ(-EEXIST, try_create_publisher("t", AUTO, .contract.max_size = PAGE));
}

TEST(a_topic_that_ends_before_the_subscriber_reattaches_is_counted_as_lost)
{
	int sub = create_abandoned_topic(REATTACHES);
	int pub = create_publisher("t", AUTO, .contract.max_size = 2 * PAGE);

	publish_range(pub, 2, 4, INLINE_SIZE);
	close(pub);
	ASSERT_COUNTS(sub, .queued = 1, .rejected = 3);
	publish_range(create_publisher("t"), 5, 6, INLINE_SIZE);
	ASSERT_EQ(1, receive_message(sub, INLINE_SIZE));
	check_result(try_ioctl(sub, TOPIC_IOC_REATTACH, 0));
	ASSERT_COUNTS(sub, .received = 1, .rejected = 5);
}

TEST(a_compatible_restart_keeps_the_topic)
{
	int sub = create_abandoned_topic(REATTACHES);

	create_publisher("t", AUTO);
	EXPECT_EQ(TOPIC_STATE_ATTACHED, get_status(sub).state);
}

TEST(a_subscriber_that_requires_the_old_type_prevents_the_replacement)
{
	int sub = create_abandoned_topic(REATTACHES, .contract.type = "Image");

	EXPECT_EQ(-EPROTOTYPE, try_create_publisher("t", AUTO, .contract.type = "Scan"));
	EXPECT_EQ(TOPIC_STATE_ATTACHED, get_status(sub).state);
}

TEST(a_subscriber_that_does_not_reattach_prevents_the_replacement)
{
	create_abandoned_topic();
	EXPECT_EQ(-EEXIST, try_create_publisher("t", AUTO, .contract.max_size = 2 * PAGE));
}

TEST(a_subscriber_whose_depth_would_not_fit_prevents_the_replacement)
{
	create_abandoned_topic(.queue = { .flags = TOPIC_SUB_REATTACHES, .depth = 100 });
	EXPECT_EQ(-EEXIST, try_create_publisher("t", AUTO, .contract.max_size = 32 * MIB));
	EXPECT_EQ(-EEXIST,
		  try_create_publisher("t", AUTO,
				       .contract = { .max_size = PAGE, .ceiling = 110 * PAGE }));
	create_publisher("t", AUTO, .contract = { .max_size = PAGE, .ceiling = 120 * PAGE });
}

static int try_replace_with_scan(uint64_t ceiling)
{
	return try_create_publisher(
		"t", AUTO,
		.contract = { .type = "Scan", .max_size = PAGE, .loans = 1, .ceiling = ceiling });
}

TEST(the_ceiling_must_also_fit_refused_subscribers_that_the_new_topic_admits)
{
	int refused = create_subscriber("t", .contract.type = "Scan", .queue.max_bytes = 40 * PAGE);
	int attached = create_abandoned_topic(REATTACHES, .queue.max_bytes = 40 * PAGE);

	ASSERT_EQ(TOPIC_STATE_REFUSED, get_status(refused).state);
	ASSERT_EQ(-EPROTOTYPE, try_replace_with_scan(80 * PAGE));
	ASSERT_LE(0, try_replace_with_scan(81 * PAGE));
	ASSERT_EQ(1, receive_message(attached, INLINE_SIZE));
	check_result(try_ioctl(attached, TOPIC_IOC_REATTACH, 0));
	EXPECT_EQ(TOPIC_STATE_ATTACHED, get_status(attached).state);
	EXPECT_EQ(TOPIC_STATE_ATTACHED, get_status(refused).state);
}

TEST(only_the_owner_replaces_a_topic_unasked)
{
	get_device_fd();
	set_fs_credentials(ALICE, ALICE);
	create_abandoned_topic(REATTACHES);
	set_fs_credentials(BOB, BOB);
	EXPECT_EQ(-EACCES, try_create_publisher("t", AUTO, .contract.max_size = 2 * PAGE));
	set_fs_credentials(0, 0);
	EXPECT_EQ(-EEXIST, try_create_publisher("t", AUTO, .contract.max_size = 2 * PAGE));
}

TEST(a_weak_subscriber_is_counted_but_keeps_no_topic_alive)
{
	int pub = create_publisher("t"),
	    sub = create_subscriber("t", .queue.flags = TOPIC_SUB_WEAK);
	struct topic_info info;

	ASSERT_RESULT(publish_message(pub, 1, POOLED_SIZE), 1, 0);
	EXPECT_EQ(1, get_peers(pub).joined);
	close(pub);
	EXPECT_EQ(-ENOENT, try_describe_topic("t", &info));
	EXPECT_EQ(1, receive_message(sub, POOLED_SIZE));
	EXPECT_EQ(-ESTALE, receive_message(sub, POOLED_SIZE));
}

TEST(weak_and_passive_subscribers_do_not_prevent_a_replacement)
{
	create_abandoned_topic(REATTACHES);
	create_subscriber("t", .queue.flags = TOPIC_SUB_WEAK, .contract.type = "Image");
	create_subscriber("t", .queue.flags = TOPIC_SUB_PASSIVE, .contract.type = "Image");
	EXPECT_LE(0, try_create_publisher("t", AUTO, .contract.type = "Scan"));
}

TEST(a_weak_subscriber_takes_a_fair_share_of_a_ceiling_and_excludes_nobody)
{
	int weak = create_subscriber("t", .queue = { .flags = TOPIC_SUB_WEAK, .max_bytes = MIB });

	create_publisher("t", .contract = { .max_size = PAGE, .loans = 1, .ceiling = 64 * PAGE });
	EXPECT_EQ(TOPIC_STATE_ATTACHED, get_status(weak).state);
	EXPECT_EQ(8 * PAGE, get_status(weak).queue.max_bytes);
	EXPECT_LE(0, try_create_subscriber("t", .queue.max_bytes = 63 * PAGE));
}

TEST(a_weak_publisher_yields_to_a_publisher_that_could_not_join_it)
{
	int weak = create_publisher("t", .flags = TOPIC_CREATE_WEAK), pub;

	EXPECT_EQ(-EBUSY, try_create_publisher("t", .flags = TOPIC_CREATE_WEAK |
							     TOPIC_CREATE_AUTO_REPLACE));
	pub = create_publisher("t", AUTO);
	EXPECT_EQ(-EPIPE, try_publish(weak, 1, INLINE_SIZE));
	EXPECT_EQ(1, try_publish(pub, 1, INLINE_SIZE));
}

TEST(replacing_a_weak_publishers_topic_needs_write_permission)
{
	create_publisher("closed", .flags = TOPIC_CREATE_WEAK);
	create_publisher("open", .flags = TOPIC_CREATE_WEAK, .contract.mode = 0666);
	set_fs_credentials(BOB, BOB);
	EXPECT_EQ(-EACCES, try_create_publisher("closed", AUTO));
	EXPECT_EQ(BOB, get_topic_info(create_publisher("open", AUTO)).contract.owner);
}

TEST(a_topic_that_only_a_departed_weak_publisher_has_used_excludes_nobody)
{
	create_subscriber("stray", REATTACHES);
	create_subscriber("used", REATTACHES);
	close(create_publisher("stray", .flags = TOPIC_CREATE_WEAK));
	close(create_publisher("used", .flags = TOPIC_CREATE_WEAK));
	close(create_publisher("used"));
	set_fs_credentials(BOB, BOB);
	EXPECT_LE(0, try_create_publisher("stray", AUTO));
	EXPECT_EQ(-EACCES, try_create_publisher("used", AUTO));
}

TEST_HARNESS_MAIN
