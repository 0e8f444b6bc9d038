// SPDX-License-Identifier: MIT
/* Loading and unloading the module. */
#include <sys/stat.h>

#include "test.h"

FIXTURE(module){};

FIXTURE_SETUP(module)
{
}

FIXTURE_TEARDOWN_PARENT(module)
{
	unload_topicdev();
	EXPECT_EQ(0, system("load-topicdev")); /* NOLINT(bugprone-command-processor) */
}

static int open_descriptor_of_kind(int kind)
{
	switch (kind) {
	case 0:
		return check_result(dup(get_device_fd()));
	case 1:
		return create_publisher("t");
	case 2:
		return create_subscriber("t");
	case 3:
		return open_watch("t");
	default:
		return check_result(try_open_listener("t", 1));
	}
}

TEST_F(module, unloading_is_refused_while_anything_is_open_or_mapped)
{
	const uint64_t offsets[] = { TOPIC_MMAP_RING, TOPIC_MMAP_CURSOR, TOPIC_MMAP_POOL };

	for (int kind = 0; kind < 5; kind++) {
		int fd = open_descriptor_of_kind(kind);

		close_device();
		ASSERT_EQ(-EWOULDBLOCK, try_unload_module("topicdev"));
		close(fd);
	}
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		int pub = create_publisher("t"), sub = create_subscriber("t");
		void *page = map_shared(sub, offsets[i], PAGE, PROT_READ);

		close(pub);
		close(sub);
		close_device();
		ASSERT_EQ(-EWOULDBLOCK, try_unload_module("topicdev"));
		check_result(munmap(page, PAGE));
	}
	ASSERT_TRUE(unload_topicdev());
	EXPECT_EQ(-ENOENT, to_negative_errno(access("/dev/topic", F_OK)));
}

TEST_F(module, loading_applies_parameters_and_creates_a_restricted_device)
{
	struct stat node;

	ASSERT_TRUE(unload_topicdev());
	EXPECT_EQ(-EINVAL, try_load_module("topicdev", "max_depth=many"));
	ASSERT_EQ(0, try_load_module("topicdev", "max_topics=7 quota_mib=5 max_size=4294967295"));
	check_result(fstat(get_device_fd(), &node));
	EXPECT_EQ(S_IFCHR | 0660, node.st_mode);
	EXPECT_EQ(0, node.st_uid);
	EXPECT_EQ(7, get_limits().max_topics);
	EXPECT_EQ(5 * MIB, get_limits().quota);
	EXPECT_EQ(1024 * MIB, get_limits().max_size);
}

TEST_HARNESS_MAIN
