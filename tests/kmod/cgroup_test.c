// SPDX-License-Identifier: MIT
/* Memory cgroup accounting, and behaviour at the cgroup limit. */
#include <sys/stat.h>

#include "test.h"

#define CGROUP_ROOT "/sys/fs/cgroup/"
#define TEST_CGROUP CGROUP_ROOT "topic_test/"

FIXTURE(cgroup){};

FIXTURE_SETUP(cgroup)
{
	get_device_fd();
	set_fs_credentials(ALICE, ALICE);
}

FIXTURE_TEARDOWN_PARENT(cgroup)
{
	rmdir(TEST_CGROUP);
	get_device_fd();
	set_fs_credentials(ALICE, ALICE);
	EXPECT_EQ(0, get_limits().quota_used);
}

static long long get_cgroup_usage_mib(void)
{
	return parse_field(read_file(TEST_CGROUP "memory.current"), NULL) / MIB;
}

static void create_cgroup(void)
{
	set_fs_credentials(0, 0);
	check_result(write_file(CGROUP_ROOT "cgroup.subtree_control", "+memory"));
	check_result(mkdir(TEST_CGROUP, 0755));
}

TEST_F(cgroup, queues_and_pools_are_charged_to_the_cgroup_that_made_them)
{
	int pub, sub;

	if (is_kernel("5.10"))
		SKIP(return, "before Linux 5.11, pages charged to a cgroup cannot be mapped");
	create_cgroup();
	check_result(write_number(TEST_CGROUP "cgroup.procs", 0));
	ASSERT_GT(4, get_cgroup_usage_mib());

	sub = create_subscriber("t", .queue.depth = 8 * MIB / sizeof(struct topic_slot));
	EXPECT_LE(8, get_cgroup_usage_mib());
	pub = create_publisher("t");
	acquire_loan(pub, 8 * MIB);
	EXPECT_LE(16, get_cgroup_usage_mib());
	close(sub);
	close(pub);
	EXPECT_TRUE(wait_until(get_cgroup_usage_mib() < 4));
}

/* Each failing call needs twice the cgroup's memory.max. */
static bool exceed_cgroup_limit(int pub, const char *oom_score)
{
	struct topic_populate populate = { 4 * MIB, 1 };
	uint32_t depth = 4 * MIB / sizeof(struct topic_slot);

	check_result(write_file("/proc/self/oom_score_adj", oom_score));
	check_result(write_number(TEST_CGROUP "cgroup.procs", 0));
	set_fs_credentials(ALICE, ALICE);
	require(try_acquire_loan(pub, 4 * MIB, &(struct loan){}) == -ENOMEM);
	require(try_ioctl(pub, TOPIC_IOC_POPULATE, &populate) == -ENOMEM);
	require(try_create_subscriber("t", .queue.depth = depth) == -ENOMEM);
	return try_publish(pub, 1, POOLED_SIZE) == 1;
}

TEST_F(cgroup, exceeding_the_cgroup_limit_fails_or_kills_and_leaves_the_topic_usable)
{
	int pub = create_publisher("t"), sub = create_subscriber("t");
	uint64_t used = get_limits().quota_used;

	if (is_kernel("5.10"))
		SKIP(return, "before Linux 5.11, pages charged to a cgroup cannot be mapped");
	create_cgroup();
	check_result(write_number(TEST_CGROUP "memory.max", 2 * MIB));
	EXPECT_TRUE(wait_for_death_by(run_in_child(exceed_cgroup_limit(pub, "0")), SIGKILL));
	EXPECT_TRUE(wait_for_success(run_in_child(exceed_cgroup_limit(pub, "-1000"))));

	set_fs_credentials(ALICE, ALICE);
	EXPECT_EQ(used + 2 * PAGE, get_limits().quota_used);
	EXPECT_EQ(0, get_status(pub).held);
	publish_message(pub, 2, POOLED_SIZE);
	EXPECT_TRUE(receive_range(sub, 1, 2, POOLED_SIZE));
}

TEST_HARNESS_MAIN
