// SPDX-License-Identifier: MIT
/* The errno value and the error message of each failure. */
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "support.h"

#define NOBODY_ID 65534

static void hide_directory(struct __test_metadata *_metadata, const char *directory)
{
	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	ASSERT_EQ(0, mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) && errno != EINVAL);
	ASSERT_EQ(0, mount(NULL, directory, NULL, MS_PRIVATE, NULL) && errno != EINVAL);
	ASSERT_EQ(0, mount("refused_sub", directory, "tmpfs", 0, NULL));
}

static void switch_to_nobody(struct __test_metadata *_metadata, bool in_topic_group)
{
	struct stat device;

	ASSERT_EQ(0, stat("/dev/topic", &device));
	ASSERT_EQ(0, setgroups(in_topic_group, &device.st_gid));
	ASSERT_EQ(0, setegid(NOBODY_ID));
	ASSERT_EQ(0, seteuid(NOBODY_ID));
}

TEST(missing_device_and_missing_module)
{
	struct topicdev_subscriber *sub;
	struct topicdev_publisher *pub;

	hide_directory(_metadata, "/dev");
	ASSERT_ERROR(ENOENT, "--device /dev/topic", topicdev_subscriber_open(&sub, "t", NULL));
	hide_directory(_metadata, "/sys/module");
	ASSERT_ERROR(ENOENT, "modprobe topicdev", topicdev_publisher_open(&pub, "t", NULL));
	ASSERT_EQ(NULL, pub);
}

TEST(missing_group_membership)
{
	struct topicdev_topic *topics;

	switch_to_nobody(_metadata, false);
	ASSERT_ERROR(EACCES, "usermod -aG topic", topicdev_list(NULL, &topics));
	ASSERT_EQ(0, seteuid(0));
}

TEST(mode_owner_and_group)
{
	struct topicdev_publisher *pub = create_publisher(.mode = 0600), *refused_pub;
	struct topicdev_subscriber *sub;

	ASSERT_ERROR(EPERM, "owner is 0, but 65534",
		     topicdev_subscriber_open(&sub, _metadata->name,
					      SUBSCRIBER_OPTIONS(.owner = "nobody")));
	ASSERT_ERROR(
		EINVAL, "no group 'nope'",
		topicdev_publisher_open(&refused_pub, "t", PUBLISHER_OPTIONS(.group = "nope")));
	switch_to_nobody(_metadata, true);
	ASSERT_ERROR(EACCES, "mode 0600", topicdev_subscriber_open(&sub, _metadata->name, NULL));
	ASSERT_ERROR(
		EPERM, "group 0",
		topicdev_publisher_open(&refused_pub, "t", PUBLISHER_OPTIONS(.group = "root")));
	ASSERT_EQ(0, seteuid(0));
	topicdev_publisher_close(pub);
}

TEST(mode_none_denies_everyone_access)
{
	struct topicdev_publisher *pub = create_publisher(.mode = TOPICDEV_MODE_NONE), *refused_pub;
	struct topicdev_subscriber *sub;

	ASSERT_ERROR(EINVAL, "beyond 0777",
		     topicdev_publisher_open(&refused_pub, "t",
					     PUBLISHER_OPTIONS(.mode = TOPICDEV_MODE_NONE | 0600)));
	switch_to_nobody(_metadata, true);
	ASSERT_ERROR(EACCES, "mode 0000", topicdev_subscriber_open(&sub, _metadata->name, NULL));
	ASSERT_EQ(0, seteuid(0));
	topicdev_publisher_close(pub);
}

TEST(layout_hashes_must_match)
{
	struct topicdev_publisher *pub = create_publisher(.layout_hash = 1);
	struct topicdev_subscriber *sub;

	ASSERT_ERROR(EPROTOTYPE, "layout hash is 0x0000000000000001, but 0x0000000000000002",
		     topicdev_subscriber_open(&sub, _metadata->name,
					      SUBSCRIBER_OPTIONS(.layout_hash = 2)));
	close_endpoints(pub, create_subscriber(.layout_hash = 1));
}

TEST(conflicts_name_the_field_and_both_values)
{
	const struct topicdev_type pose = { "Pose", 0x12, 24, 8 }, twist = { "Twist" };
	const struct topicdev_type other_hash = { .hash = 0x34 };
	struct topicdev_subscriber *sub = create_subscriber(.type = &twist), *refused_sub;
	struct topicdev_publisher *pub = create_publisher(.type = &pose, .history = 2);
	struct topicdev_publisher *refused_pub;
	const char *name = _metadata->name;

	ASSERT_ERROR(EPROTOTYPE, "type is 'Pose', but 'Twist'", receive_number(sub, TIMEOUT_NS));
	ASSERT_ERROR(EPROTOTYPE, "0x0000000000000012, but 0x0000000000000034",
		     topicdev_subscriber_open(&refused_sub, name,
					      SUBSCRIBER_OPTIONS(.type = &other_hash)));
	ASSERT_ERROR(EPERM, "allow_blocking is off",
		     topicdev_subscriber_open(&refused_sub, name,
					      SUBSCRIBER_OPTIONS(.policy = TOPICDEV_BLOCK)));
	ASSERT_ERROR(EEXIST, "history is 2, but 3",
		     topicdev_publisher_open(&refused_pub, name, PUBLISHER_OPTIONS(.history = 3)));
	ASSERT_ERROR(EBUSY, "multi_publisher", topicdev_publisher_open(&refused_pub, name, NULL));
	ASSERT_ERROR(EMSGSIZE, "all have 24", publish_number(pub, 0, 8));
	close_endpoints(pub, sub);
}

TEST(exceeded_limits_and_invalid_options)
{
	struct topicdev_publisher *pub = create_publisher(.max_size = 1 << 20, .ceiling = 32 << 20);
	struct topicdev_publisher *refused_pub;
	struct topicdev_subscriber *sub;
	struct topicdev_loan *loan;
	char name[300] = {};

	ASSERT_ERROR(EINVAL, "empty", topicdev_subscriber_open(&sub, name, NULL));
	memset(name, 'x', 256);
	ASSERT_ERROR(ENAMETOOLONG, "limit is 255", topicdev_subscriber_open(&sub, name, NULL));
	ASSERT_ERROR(ERANGE, "max_depth",
		     topicdev_subscriber_open(&sub, "t", SUBSCRIBER_OPTIONS(.depth = -1)));
	ASSERT_ERROR(EINVAL, "not zeroed",
		     topicdev_subscriber_open(&sub, "t", SUBSCRIBER_OPTIONS(.reserved = { 1 })));
	ASSERT_ERROR(
		ENOSPC, "depth 100",
		topicdev_subscriber_open(&sub, _metadata->name, SUBSCRIBER_OPTIONS(.depth = 100)));
	ASSERT_ERROR(ERANGE, "67108864",
		     topicdev_publisher_open(&refused_pub, "t",
					     PUBLISHER_OPTIONS(.max_size = SIZE_MAX)));
	ASSERT_ERROR(ERANGE, "max_history",
		     topicdev_publisher_open(&refused_pub, "t", PUBLISHER_OPTIONS(.history = -1)));
	ASSERT_ERROR(EMSGSIZE, "1048576", topicdev_borrow(pub, SIZE_MAX, &loan));
	ASSERT_ERROR(EINVAL, "'newest'", topicdev_policy_from_name("newest"));
	ASSERT_OK(topicdev_subscriber_open(
		&sub, _metadata->name,
		SUBSCRIBER_OPTIONS(.depth = 100, .max_bytes = TOPICDEV_FAIR_SHARE)));
	close_endpoints(pub, sub);
}

TEST(control_characters_are_replaced_in_error_messages)
{
	struct topicdev_topic *topic;

	ASSERT_ERROR(ENOENT, "'a?[2J??b?'", topicdev_describe(NULL, "a\033[2J\302\233b\n", &topic));
}

TEST_HARNESS_MAIN
