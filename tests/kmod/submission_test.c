// SPDX-License-Identifier: MIT
/* Publishing through the submission ring, and receiving in place. See poll_test.c for waiters. */
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "test.h"

#define DEPTH 4

FIXTURE(delivery)
{
	struct submitter submitter;
};

FIXTURE_VARIANT(delivery)
{
	enum read_mode read_mode;
	uint32_t size;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(delivery, copy) { BY_COPY, MEDIUM_SIZE };
FIXTURE_VARIANT_ADD(delivery, ring) { BY_RING, INLINE_SIZE };
FIXTURE_VARIANT_ADD(delivery, in_place_small) { IN_PLACE, INLINE_SIZE };
FIXTURE_VARIANT_ADD(delivery, in_place_medium) { IN_PLACE, MEDIUM_SIZE };
/* clang-format on */

FIXTURE_SETUP(delivery)
{
	self->submitter = create_submitter(create_publisher("t", .contract.blocking = 1));
}

FIXTURE_TEARDOWN(delivery)
{
}

TEST_F(delivery, entries_and_system_calls_form_one_sequence)
{
	struct submitter *submitter = &self->submitter;
	struct reader reader = create_reader(variant->read_mode, "t");
	uint64_t publisher_id = get_status(submitter->fd).id, min_time_ns = get_monotonic_ns();
	struct topic_slot slot;

	for (long tag = 1; tag <= 11; tag++) {
		struct topic_result result =
			tag % 4 ? submit_message(submitter, tag, variant->size) :
				  publish_message(submitter->fd, tag, variant->size);

		ASSERT_EQ(tag - 1, result.sequence);
		ASSERT_RESULT(result, 1, 0);
	}
	for (long tag = 1; tag <= 11; tag++) {
		ASSERT_EQ(tag, wait_and_consume(&reader, variant->size, &slot));
		ASSERT_EQ(tag - 1, slot.record.sequence);
		ASSERT_EQ(tag - 1, slot.record.ordinal);
		ASSERT_EQ(publisher_id, slot.record.publisher);
		ASSERT_EQ(variant->size, slot.record.size);
		ASSERT_LE(min_time_ns, slot.record.publish_time_ns);
		min_time_ns = slot.record.publish_time_ns;
	}
	EXPECT_EQ(-EAGAIN, consume_message(&reader, variant->size));
	EXPECT_EQ(variant->read_mode == IN_PLACE ? 3 : 0, reader.in_place_count);
	ASSERT_COUNTS(reader.fd, .received = 11);
	EXPECT_EQ(11, get_status(reader.fd).peak);
	EXPECT_EQ(min_time_ns, get_status(reader.fd).last_activity_ns);
	EXPECT_EQ(11, get_status(submitter->fd).published);
	EXPECT_EQ(11 * variant->size, get_topic_info(submitter->fd).bytes);
	EXPECT_EQ(min_time_ns, get_topic_info(submitter->fd).last_publish_ns);
}

TEST_F(delivery, reject_newest_rejects_exactly_while_it_is_full)
{
	struct reader reader = create_reader(variant->read_mode, "t", .queue.depth = DEPTH);

	for (long tag = 1; tag <= DEPTH + 3; tag++)
		ASSERT_RESULT(submit_message(&self->submitter, tag, variant->size), tag <= DEPTH,
			      tag > DEPTH);
	ASSERT_EQ(1, consume_message(&reader, variant->size));
	ASSERT_RESULT(submit_message(&self->submitter, 100, variant->size), 1, 0);
	ASSERT_RESULT(submit_message(&self->submitter, 101, variant->size), 0, 1);
	ASSERT_COUNTS(reader.fd, .received = 1, .queued = DEPTH, .rejected = 4);
	ASSERT_TRUE(consume_range(&reader, 2, DEPTH, variant->size));
	ASSERT_EQ(100, consume_message(&reader, variant->size));
}

TEST_F(delivery, drop_oldest_keeps_the_newest_entries)
{
	struct reader reader = create_reader(variant->read_mode, "t", .queue.depth = DEPTH,
					     .queue.policy = TOPIC_POLICY_DROP_OLDEST);

	submit_range(&self->submitter, 1, 2, variant->size);
	ASSERT_EQ(1, consume_message(&reader, variant->size));
	for (long tag = 3; tag <= 40; tag++)
		ASSERT_RESULT(submit_message(&self->submitter, tag, variant->size), 1, 0);
	ASSERT_TRUE(consume_range(&reader, 41 - DEPTH, 40, variant->size));
	ASSERT_COUNTS(reader.fd, .received = 1 + DEPTH, .dropped = 39 - DEPTH);
}

TEST_F(delivery, keep_latest_discards_each_full_backlog)
{
	struct reader reader = create_reader(variant->read_mode, "t", .queue.depth = DEPTH,
					     .queue.policy = TOPIC_POLICY_KEEP_LATEST);

	publish_message(self->submitter.fd, 1, variant->size);
	for (long tag = 2; tag <= 3 * DEPTH + 2; tag++)
		ASSERT_RESULT(submit_message(&self->submitter, tag, variant->size), 1, 0);
	ASSERT_TRUE(consume_range(&reader, 3 * DEPTH + 1, 3 * DEPTH + 2, variant->size));
	ASSERT_COUNTS(reader.fd, .received = 2, .overwritten = 3 * DEPTH);
}

TEST_F(delivery, block_limits_credit_to_its_free_space)
{
	struct reader reader = create_reader(variant->read_mode, "t", .queue.depth = DEPTH,
					     .queue.policy = TOPIC_POLICY_BLOCK);

	ASSERT_EQ(DEPTH, request_credit(&self->submitter, variant->size));
	submit_range(&self->submitter, 1, DEPTH, variant->size);
	ASSERT_EQ(-EAGAIN, request_credit(&self->submitter, variant->size));
	ASSERT_EQ(1, consume_message(&reader, variant->size));
	ASSERT_EQ(1, request_credit(&self->submitter, variant->size));
	ASSERT_TRUE(submit_entry(&self->submitter, DEPTH + 1, variant->size));
	ASSERT_TRUE(consume_range(&reader, 2, DEPTH + 1, variant->size));
	ASSERT_COUNTS(reader.fd, .received = DEPTH + 1);
}

TEST_F(delivery, a_passive_subscriber_changes_no_credit_and_no_result)
{
	struct reader reader = create_reader(variant->read_mode, "t", .queue.depth = DEPTH,
					     .queue.flags = TOPIC_SUB_PASSIVE);

	ASSERT_EQ(TOPIC_SUBMISSION_ENTRIES, request_credit(&self->submitter, variant->size));
	for (long tag = 1; tag <= DEPTH + 3; tag++)
		ASSERT_RESULT(submit_message(&self->submitter, tag, variant->size), 0, 0);
	ASSERT_TRUE(consume_range(&reader, 1, DEPTH, variant->size));
	ASSERT_COUNTS(reader.fd, .received = DEPTH, .rejected = 3);
}

TEST_F(delivery, a_disabled_subscriber_keeps_earlier_entries_and_gets_no_later_ones)
{
	struct reader reader = create_reader(variant->read_mode, "t");

	submit_range(&self->submitter, 1, 2, variant->size);
	check_result(try_ioctl(reader.fd, TOPIC_IOC_ENABLE, 0));
	ASSERT_RESULT(submit_message(&self->submitter, 100, variant->size), 0, 0);
	check_result(try_ioctl(reader.fd, TOPIC_IOC_ENABLE, 1));
	ASSERT_RESULT(submit_message(&self->submitter, 3, variant->size), 1, 0);
	ASSERT_TRUE(consume_range(&reader, 1, 3, variant->size));
	ASSERT_COUNTS(reader.fd, .received = 3);
}

TEST_F(delivery, closing_the_topic_delivers_the_committed_entries_only)
{
	struct reader reader = create_reader(variant->read_mode, "t");

	submit_range(&self->submitter, 1, 3, variant->size);
	ASSERT_EQ(1, consume_message(&reader, variant->size));
	submit_message(&self->submitter, 4, variant->size);
	ASSERT_TRUE(append_entry(&self->submitter, 5, variant->size));
	check_result(try_ioctl(self->submitter.fd, TOPIC_IOC_CLOSE_TOPIC, 0));
	ASSERT_FALSE(commit_entries(&self->submitter));
	ASSERT_EQ(-EPIPE, request_credit(&self->submitter, variant->size));
	ASSERT_TRUE(consume_range(&reader, 2, 4, variant->size));
	ASSERT_EQ(0, consume_message(&reader, variant->size));
	ASSERT_COUNTS(reader.fd, .received = 4);
}

TEST_F(delivery, a_subscriber_that_shuts_down_drains_the_earlier_entries)
{
	struct reader reader = create_reader(variant->read_mode, "t");

	submit_range(&self->submitter, 1, 2, variant->size);
	check_result(try_ioctl(reader.fd, TOPIC_IOC_SHUTDOWN, 0));
	ASSERT_RESULT(submit_message(&self->submitter, 3, variant->size), 0, 0);
	ASSERT_TRUE(consume_range(&reader, 1, 2, variant->size));
	ASSERT_EQ(0, consume_message(&reader, variant->size));
}

TEST(a_publisher_that_is_disabled_or_shut_down_loses_its_credit)
{
	struct submitter submitter = create_submitter(create_publisher("t"));
	int sub = create_subscriber("t");

	submit_message(&submitter, 1, INLINE_SIZE);
	check_result(try_ioctl(submitter.fd, TOPIC_IOC_ENABLE, 0));
	EXPECT_EQ(-ENOTCONN, try_submit(&submitter, 100, INLINE_SIZE));
	check_result(try_ioctl(submitter.fd, TOPIC_IOC_ENABLE, 1));
	submit_message(&submitter, 2, INLINE_SIZE);
	check_result(try_ioctl(submitter.fd, TOPIC_IOC_SHUTDOWN, 0));
	EXPECT_EQ(-EPIPE, try_submit(&submitter, 101, INLINE_SIZE));
	ASSERT_COUNTS(sub, .queued = 2);
	EXPECT_TRUE(receive_range(sub, 1, 2, INLINE_SIZE));
}

TEST(an_armed_one_shot_subscriber_prevents_credit)
{
	struct submitter submitter = create_submitter(create_publisher("t"));
	int sub = create_subscriber("t", .queue.flags = TOPIC_SUB_ONE_SHOT);

	ASSERT_RESULT(submit_message(&submitter, 1, INLINE_SIZE), 0, 0);
	check_result(try_ioctl(sub, TOPIC_IOC_ARM, 1));
	ASSERT_EQ(-EAGAIN, try_submit(&submitter, 2, INLINE_SIZE));
	ASSERT_RESULT(publish_message(submitter.fd, 2, INLINE_SIZE), 1, 0);
	ASSERT_RESULT(submit_message(&submitter, 3, INLINE_SIZE), 0, 0);
	ASSERT_EQ(2, receive_message(sub, INLINE_SIZE));
	ASSERT_COUNTS(sub, .received = 1);
}

TEST(history_includes_entries_that_were_taken_in_place_or_are_pending)
{
	struct submitter submitter = create_submitter(create_publisher("t", .contract.history = 3));
	struct reader early = create_reader(IN_PLACE, "t"), late;

	submit_range(&submitter, 1, 20, MEDIUM_SIZE);
	ASSERT_TRUE(consume_range(&early, 1, 19, MEDIUM_SIZE));
	ASSERT_EQ(19, early.in_place_count);
	late = create_reader(IN_PLACE, "t", .queue.history = 10);
	ASSERT_RESULT(submit_message(&submitter, 21, MEDIUM_SIZE), 2, 0);
	ASSERT_TRUE(consume_range(&late, 18, 21, MEDIUM_SIZE));
	ASSERT_TRUE(consume_range(&early, 20, 21, MEDIUM_SIZE));
	ASSERT_COUNTS(late.fd, .received = 4);
}

TEST(max_bytes_bounds_the_credit_of_a_size_class)
{
	struct submitter submitter = create_submitter(create_publisher("t"));
	int sub = create_subscriber("t", .queue.max_bytes = 3 * MEDIUM_BUFFER_SIZE);

	check_result(request_credit(&submitter, MEDIUM_SIZE));
	ASSERT_EQ(3, submitter.credit.class_counts[MEDIUM_CLASS]);
	for (long tag = 1; tag <= 5; tag++)
		ASSERT_RESULT(submit_message(&submitter, tag, MEDIUM_SIZE), tag <= 3, tag > 3);
	/* The credit for rejected entries does not cover a size that the queue would accept. */
	ASSERT_FALSE(append_entry(&submitter, 6, INLINE_SIZE));
	ASSERT_RESULT(submit_message(&submitter, 6, INLINE_SIZE), 1, 0);
	ASSERT_COUNTS(sub, .queued = 4, .rejected = 2);
	EXPECT_EQ(3 * MEDIUM_BUFFER_SIZE, get_status(sub).pinned_bytes);
}

static bool has_no_credit_with_time_offset(int pub)
{
	struct topic_credit credit = { .size = INLINE_SIZE };

	check_result(unshare(CLONE_NEWTIME));
	check_result(write_file("/proc/self/timens_offsets", "monotonic 1000 0"));
	/* Only children enter the new namespace. */
	require(wait_for_success(
		run_in_child(try_ioctl(pub, TOPIC_IOC_GET_CREDIT, &credit) == -EAGAIN)));
	return !try_ioctl(pub, TOPIC_IOC_GET_CREDIT, &credit);
}

TEST(a_time_namespace_with_an_offset_gets_no_credit)
{
	struct submitter submitter = create_submitter(create_publisher("t"));

	if (access("/proc/self/ns/time", F_OK))
		SKIP(return, "the kernel is built without CONFIG_TIME_NS");
	EXPECT_TRUE(wait_for_success(run_in_child(has_no_credit_with_time_offset(submitter.fd))));
}

/* In strict mode any system call but read(), write() and exit() kills the process. */
static bool exchange_in_strict_mode(void)
{
	struct submitter submitter = create_submitter(create_publisher("t"));
	struct reader reader = create_reader(IN_PLACE, "t");

	submit_message(&submitter, 1, MEDIUM_SIZE);
	require(consume_message(&reader, 0) == 1);
	/* Strict mode disables the time stamp counter, so the entries are appended beforehand. */
	for (long tag = 2; tag <= 20; tag++)
		require(append_entry(&submitter, tag, tag % 2 ? MEDIUM_SIZE : INLINE_SIZE));
	check_result(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	for (long tag = 2; tag <= 20; tag++) {
		submitter.appended_count = tag;
		require(consume_message(&reader, 0) == -EAGAIN && commit_entries(&submitter));
		require(consume_message(&reader, 0) == tag);
	}
	return syscall(SYS_exit, 0);
}

TEST(committing_and_receiving_in_place_need_no_system_call)
{
	EXPECT_TRUE(wait_for_success(run_in_child(exchange_in_strict_mode())));
}

TEST_HARNESS_MAIN
