// SPDX-License-Identifier: MIT
/* A publisher that is stopped or killed at each step of the submission protocol. */
#include <sys/wait.h>

#include "test.h"

/* The last step that a publisher has completed for message 2. */
enum step {
	STEP_MAP,
	STEP_REQUEST,
	STEP_APPEND,
	STEP_COMMIT,
};

static void stop_if(bool condition)
{
	if (condition)
		check_result(raise(SIGSTOP));
}

/* Publishes message 2 exactly once, although it stops after @last_step. */
static bool submit_with_stop(enum step last_step)
{
	struct submitter submitter = create_submitter(create_publisher("t"));
	bool committed;

	stop_if(last_step == STEP_MAP);
	check_result(request_credit(&submitter, MEDIUM_SIZE));
	stop_if(last_step == STEP_REQUEST);
	require(append_entry(&submitter, 2, MEDIUM_SIZE));
	stop_if(last_step == STEP_APPEND);
	committed = commit_entries(&submitter);
	stop_if(last_step == STEP_COMMIT);
	require(committed == (last_step == STEP_MAP || last_step == STEP_COMMIT));
	return committed || submit_message(&submitter, 2, MEDIUM_SIZE).delivered == 2;
}

/* Another publisher has published message 1, and has not mapped the ring. */
FIXTURE(stopped)
{
	struct reader readers[2];
	pid_t child;
	int pub;
};

FIXTURE_VARIANT(stopped)
{
	enum step last_step;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(stopped, after_map) { STEP_MAP };
FIXTURE_VARIANT_ADD(stopped, after_request) { STEP_REQUEST };
FIXTURE_VARIANT_ADD(stopped, after_append) { STEP_APPEND };
FIXTURE_VARIANT_ADD(stopped, after_commit) { STEP_COMMIT };
/* clang-format on */

FIXTURE_SETUP(stopped)
{
	siginfo_t info;
	pid_t child;

	get_device_fd();
	set_fs_credentials(ALICE, ALICE);
	self->pub = create_publisher("t", .contract.multi_publisher = 1);
	self->readers[0] = create_reader(IN_PLACE, "t");
	self->readers[1] = create_reader(BY_COPY, "t");
	publish_message(self->pub, 1, MEDIUM_SIZE);
	child = run_in_child(submit_with_stop(variant->last_step));
	self->child = child;
	check_result(waitid(P_PID, child, &info, WSTOPPED | WEXITED));
	ASSERT_EQ(CLD_STOPPED, info.si_code);
}

FIXTURE_TEARDOWN(stopped)
{
	close_reader(&self->readers[0]);
	close_reader(&self->readers[1]);
	check_result(close(self->pub));
	EXPECT_EQ(0, get_limits().quota_used);
}

TEST_F(stopped, stopped_publisher_blocks_no_endpoint_and_resumes_without_a_duplicate)
{
	bool committed = variant->last_step == STEP_COMMIT;

	ASSERT_EQ(1 + committed, publish_message(self->pub, 3, MEDIUM_SIZE).sequence);
	for (int i = 0; i < 2; i++) {
		ASSERT_TRUE(consume_range(&self->readers[i], 1, 1 + committed, MEDIUM_SIZE));
		ASSERT_EQ(3, consume_message(&self->readers[i], MEDIUM_SIZE));
	}
	check_result(kill(self->child, SIGCONT));
	ASSERT_TRUE(wait_for_success(self->child));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(committed ? -EAGAIN : 2, consume_message(&self->readers[i], MEDIUM_SIZE));
		ASSERT_COUNTS(self->readers[i].fd, .received = 3);
	}
}

TEST_F(stopped, a_killed_publisher_leaves_its_committed_entries_and_the_ring)
{
	bool committed = variant->last_step == STEP_COMMIT;
	struct submitter successor;

	kill_and_reap(self->child);
	successor = create_submitter(self->pub);
	ASSERT_EQ(1 + committed, submit_message(&successor, 2 + committed, MEDIUM_SIZE).sequence);
	for (int i = 0; i < 2; i++) {
		ASSERT_TRUE(consume_range(&self->readers[i], 1, 2 + committed, MEDIUM_SIZE));
		ASSERT_COUNTS(self->readers[i].fd, .received = 2 + committed);
	}
	unmap_submitter(&successor);
}

TEST_HARNESS_MAIN
