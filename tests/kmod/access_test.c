// SPDX-License-Identifier: MIT
/* Permissions of the device and of topics, and behaviour in namespaces. */
#include <grp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "test.h"

#define SHARED_GID 50100

FIXTURE(users){};

FIXTURE_SETUP(users)
{
	get_device_fd();
	check_result(setgroups(0, NULL));
}

FIXTURE_TEARDOWN(users)
{
}

TEST_F(users, device_is_restricted_to_root_and_its_group)
{
	struct stat node;

	check_result(fstat(get_device_fd(), &node));
	set_fs_credentials(ALICE, ALICE);
	EXPECT_EQ(-EACCES, to_negative_errno(open("/dev/topic", O_RDONLY)));
	set_fs_credentials(ALICE, node.st_gid);
	EXPECT_LE(0, open("/dev/topic", O_RDWR));
}

static bool is_access_granted(int ret)
{
	require(ret >= 0 || ret == -EACCES);
	return ret >= 0 && !close(ret);
}

TEST_F(users, read_permission_allows_subscribing_and_write_permission_publishing)
{
	const uint32_t modes[] = { 0644, 0600, 0660, 0624, 0442, 0066, 0111, 0 };
	const struct {
		uid_t uid;
		gid_t gid;
		gid_t supplementary_gid;
		int shift;
	} users[] = {
		{ ALICE, SHARED_GID, ALICE, 6 },
		{ BOB, SHARED_GID, BOB, 3 },
		{ BOB, BOB, SHARED_GID, 3 },
		{ BOB, BOB, BOB, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		int pub = create_publisher("t", .contract = { .fields = TOPIC_FIELD_MODE,
							      .multi_publisher = 1,
							      .owner = ALICE,
							      .group = SHARED_GID,
							      .mode = modes[i] });

		for (size_t j = 0; j < ARRAY_SIZE(users); j++) {
			uint32_t bits = modes[i] >> users[j].shift;

			check_result(setgroups(1, &users[j].supplementary_gid));
			set_fs_credentials(users[j].uid, users[j].gid);
			EXPECT_EQ(!!(bits & R_OK), is_access_granted(try_create_subscriber("t")));
			EXPECT_EQ(!!(bits & W_OK), is_access_granted(try_create_publisher("t")));
		}
		set_fs_credentials(0, 0);
		EXPECT_TRUE(is_access_granted(try_create_subscriber("t")) &&
			    is_access_granted(try_create_publisher("t")));
		close(pub);
	}
}

TEST_F(users, unprivileged_creator_cannot_set_another_owner_or_group)
{
	check_result(setgroups(1, &(gid_t){ SHARED_GID }));
	set_fs_credentials(ALICE, ALICE);
	EXPECT_EQ(-EPERM, try_create_publisher("t", .contract.owner = BOB));
	EXPECT_EQ(-EPERM, try_create_publisher("t", .contract.fields = TOPIC_FIELD_OWNER));
	EXPECT_EQ(-EPERM, try_create_publisher("t", .contract.group = BOB));
	EXPECT_EQ(
		SHARED_GID,
		get_topic_info(create_publisher("t", .contract.group = SHARED_GID)).contract.group);
}

TEST_F(users, permission_is_checked_at_attach_with_the_openers_credentials)
{
	int pub = create_publisher("t", .contract.mode = 0600), sub = create_subscriber("t"),
	    waiting;

	set_fs_credentials(BOB, BOB);
	publish_message(pub, 1, INLINE_SIZE);
	EXPECT_EQ(1, receive_message(sub, INLINE_SIZE));

	waiting = create_subscriber("secret");
	set_fs_credentials(0, 0);
	create_publisher("secret", .contract.mode = 0600);
	ASSERT_EQ(0, try_ioctl(waiting, TOPIC_IOC_REATTACH, 0));
	EXPECT_EQ(-EACCES, receive_message(waiting, INLINE_SIZE));
}

TEST_F(users, subscriber_with_a_required_owner_refuses_other_owners)
{
	int sub = create_subscriber("t", .contract.owner = ALICE), pub;

	set_fs_credentials(BOB, BOB);
	pub = create_publisher("t");
	ASSERT_RESULT(publish_message(pub, 1, INLINE_SIZE), 0, 0);
	EXPECT_EQ(-EPERM, receive_message(sub, INLINE_SIZE));
	close(pub);

	set_fs_credentials(ALICE, ALICE);
	publish_message(create_publisher("t"), 2, INLINE_SIZE);
	EXPECT_EQ(2, receive_message(sub, INLINE_SIZE));
}

TEST_F(users, listener_uses_its_creators_credentials)
{
	int listener, sub;

	set_fs_credentials(BOB, BOB);
	listener = check_result(try_open_listener("t", 1));
	set_fs_credentials(0, 0);
	ASSERT_RESULT(publish_message(create_publisher("t", .contract.mode = 0640), 1, POOLED_SIZE),
		      0, 0);
	sub = check_result(try_ioctl(listener, TOPIC_IOC_ACCEPT, 0));
	EXPECT_EQ(-EACCES, receive_message(sub, POOLED_SIZE));
	EXPECT_EQ(-ENOTCONN, try_map(sub, TOPIC_MMAP_POOL, PAGE, PROT_READ, MAP_SHARED));
}

static bool subscribe_in_pid_namespace(void)
{
	int sub = create_subscriber("t", .blocking_io = true);
	struct topic_status entries[2];

	require(list_endpoints("t", entries, 2) == 2);
	return entries[0].pid == 0 && entries[1].pid == 1 && receive_message(sub, POOLED_SIZE) == 1;
}

TEST(namespaces_share_topics_and_translate_pids)
{
	struct topic_status entries[2];
	int pub = create_publisher("t");
	pid_t child;

	check_result(
		unshare(CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS));
	child = run_in_child(subscribe_in_pid_namespace());
	ASSERT_TRUE(wait_for_events(pub, POLLPRI));
	ASSERT_EQ(2, list_endpoints("t", entries, 2));
	EXPECT_EQ(getpid(), entries[0].pid);
	EXPECT_EQ(child, entries[1].pid);
	publish_message(pub, 1, POOLED_SIZE);
	EXPECT_TRUE(wait_for_success(child));
}

TEST_F(users, root_in_a_user_namespace_has_no_extra_permissions)
{
	int secret = create_publisher("secret", .contract.mode = 0600), pub;
	char id_map[32];

	check_result(setresgid(ALICE, ALICE, ALICE));
	check_result(setresuid(ALICE, ALICE, ALICE));
	check_result(prctl(PR_SET_DUMPABLE, 1));
	check_result(unshare(CLONE_NEWUSER));
	snprintf(id_map, sizeof(id_map), "0 %d 1", ALICE);
	check_result(write_file("/proc/self/setgroups", "deny"));
	check_result(write_file("/proc/self/uid_map", id_map));
	check_result(write_file("/proc/self/gid_map", id_map));

	EXPECT_EQ(-EACCES, try_create_subscriber("secret"));
	EXPECT_NE(0, get_topic_info(secret).contract.owner);
	EXPECT_EQ(-EINVAL, try_create_publisher("t", .contract.owner = BOB));
	pub = create_publisher("t", .contract.fields = TOPIC_FIELD_OWNER);
	EXPECT_EQ(0, get_topic_info(pub).contract.owner);
	EXPECT_EQ(0, get_status(pub).uid);
}

TEST_HARNESS_MAIN
