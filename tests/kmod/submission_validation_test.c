// SPDX-License-Identifier: MIT
/* The kernel's validation of the submission ring's mappings, entries and claims. */
#include "test.h"

#define DEPTH 4

/* Entries 1 and 2 are committed, and the reader has taken the first in place. */
FIXTURE(pending)
{
	struct submitter submitter;
	struct reader reader;
};

FIXTURE_SETUP(pending)
{
	self->submitter = create_submitter(create_publisher(
		"t", .contract = { .max_size = MEDIUM_SIZE, .multi_publisher = 1 }));
	self->reader = create_reader(IN_PLACE, "t", .queue.depth = DEPTH);
	submit_range(&self->submitter, 1, 2, INLINE_SIZE);
	require(consume_message(&self->reader, 0) == 1 && self->reader.in_place_count == 1);
}

FIXTURE_TEARDOWN(pending)
{
}

TEST_F(pending, claim_after_the_flush_stays_invalid_under_the_next_credit)
{
	struct reader *reader = &self->reader;
	uint32_t claim = reader->pending.claim_base + 2;

	check_result(try_ioctl(reader->fd, TOPIC_IOC_SYNC, 0));
	reader->cursor->pending_claim = claim;
	ASSERT_EQ(claim - 1, reader->ring->pending.accepted);
	ASSERT_EQ(2, receive_message(reader->fd, INLINE_SIZE));
	submit_range(&self->submitter, 3, 5, INLINE_SIZE);
	ASSERT_COUNTS(reader->fd, .received = 2, .queued = 3);
	ASSERT_TRUE(consume_range(reader, 3, 5, INLINE_SIZE));
}

TEST_F(pending, a_claim_beyond_the_committed_entries_is_ignored)
{
	self->reader.cursor->pending_claim = self->reader.pending.claim_base + 3;
	self->reader.cursor->peak = UINT32_MAX;
	ASSERT_COUNTS(self->reader.fd, .queued = 2);
	EXPECT_EQ(DEPTH, get_status(self->reader.fd).peak);
}

TEST_F(pending, a_claim_that_skips_a_slot_is_ignored)
{
	struct reader *reader = &self->reader;

	check_result(request_credit(&self->submitter, INLINE_SIZE));
	ASSERT_TRUE(submit_entry(&self->submitter, 3, INLINE_SIZE));
	reader->cursor->pending_claim = reader->ring->pending.claim_base + 1;
	ASSERT_COUNTS(reader->fd, .received = 1, .queued = 2);
}

TEST_F(pending, second_publisher_gets_credit_only_after_the_first_is_released)
{
	struct submitter second = create_submitter(create_publisher("t"));

	check_result(request_credit(&self->submitter, INLINE_SIZE));
	ASSERT_EQ(-EBUSY, request_credit(&second, INLINE_SIZE));
	ASSERT_TRUE(submit_entry(&self->submitter, 3, INLINE_SIZE));
	ASSERT_EQ(3, publish_message(second.fd, 4, INLINE_SIZE).sequence);
	ASSERT_FALSE(submit_entry(&self->submitter, 100, INLINE_SIZE));
	ASSERT_TRUE(consume_range(&self->reader, 2, 4, INLINE_SIZE));

	/* A thread of the first publisher could still be writing an entry through its mapping. */
	check_result(try_ioctl(self->submitter.fd, TOPIC_IOC_SHUTDOWN, 0));
	check_result(close(self->submitter.fd));
	ASSERT_EQ(-EBUSY, request_credit(&second, INLINE_SIZE));
	unmap_submitter(&self->submitter);
	ASSERT_EQ(4, submit_message(&second, 5, INLINE_SIZE).sequence);
	ASSERT_EQ(5, consume_message(&self->reader, 0));
	EXPECT_EQ(get_status(second.fd).id, self->reader.pending.publisher);
}

TEST_F(pending, a_subscriber_cannot_write_the_ring)
{
	int sub = self->reader.fd, zero = check_result(open("/dev/zero", O_RDONLY));
	int executable = try_map(sub, TOPIC_MMAP_SUBMISSION, PAGE, PROT_EXEC, MAP_SHARED);
	int memory = check_result(open("/proc/self/mem", O_RDWR));
	void *ring = self->reader.submission;

	EXPECT_EQ(-EACCES, try_map(sub, TOPIC_MMAP_SUBMISSION, PAGE, PROT_WRITE, MAP_SHARED));
	/* Newer kernels return EPERM for any anonymous inode, before calling the module. */
	EXPECT_TRUE(executable == -EACCES || executable == -EPERM);
	EXPECT_EQ(-EACCES, to_negative_errno(mprotect(ring, PAGE, PROT_READ | PROT_WRITE)));
	EXPECT_EQ(-EFAULT, to_negative_errno(read(zero, ring, 1)));
	EXPECT_EQ(-EIO, to_negative_errno(pwrite(memory, "x", 1, (uintptr_t)ring)));
	EXPECT_EQ(2, consume_message(&self->reader, 0));
}

TEST_F(pending, a_mapping_must_be_shared_and_within_the_ring)
{
	const int fds[] = { self->submitter.fd, self->reader.fd };
	const uint64_t offset = TOPIC_MMAP_SUBMISSION;

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		EXPECT_EQ(-EINVAL, try_map(fds[i], offset, PAGE, PROT_READ, MAP_PRIVATE));
		EXPECT_EQ(-EINVAL, try_map(fds[i], offset + PAGE, PAGE, PROT_READ, MAP_SHARED));
		EXPECT_EQ(-EINVAL, try_map(fds[i], offset, TOPIC_SUBMISSION_SIZE + PAGE, PROT_READ,
					   MAP_SHARED));
	}
	EXPECT_EQ(MAP_FAILED,
		  mremap(self->submitter.ring, TOPIC_SUBMISSION_SIZE, MIB, MREMAP_MAYMOVE));
	EXPECT_TRUE(wait_for_success(
		run_in_child(to_negative_errno(msync(self->submitter.ring, PAGE, 0)) == -ENOMEM)));
}

TEST_F(pending, mappings_survive_dropped_page_tables)
{
	check_result(madvise(self->submitter.ring, TOPIC_SUBMISSION_SIZE, MADV_DONTNEED));
	check_result(madvise(self->reader.submission, TOPIC_SUBMISSION_SIZE, MADV_DONTNEED));
	ASSERT_TRUE(submit_entry(&self->submitter, 3, INLINE_SIZE));
	ASSERT_TRUE(consume_range(&self->reader, 2, 3, INLINE_SIZE));
	EXPECT_EQ(3, self->reader.in_place_count);
}

TEST_F(pending, count_beyond_the_credit_is_clamped)
{
	self->submitter.ring->head.count = UINT16_MAX;
	ASSERT_COUNTS(self->reader.fd, .received = 1, .queued = DEPTH - 1);
	ASSERT_EQ(DEPTH, publish_message(self->submitter.fd, 3, INLINE_SIZE).sequence);
}

TEST_F(pending, reopening_a_revoked_credit_publishes_nothing)
{
	check_result(try_ioctl(self->reader.fd, TOPIC_IOC_SYNC, 0));
	self->submitter.ring->head.closed = 0;
	ASSERT_TRUE(submit_entry(&self->submitter, 100, INLINE_SIZE));
	ASSERT_EQ(2, consume_message(&self->reader, 0));
	ASSERT_EQ(-EAGAIN, consume_message(&self->reader, 0));
	ASSERT_COUNTS(self->reader.fd, .received = 2);
}

TEST_F(pending, an_entry_above_max_size_ends_the_flush)
{
	check_result(request_credit(&self->submitter, MEDIUM_SIZE));
	submit_range(&self->submitter, 3, 5, MEDIUM_SIZE);
	self->submitter.ring->entries[1].size = MEDIUM_SIZE + 1;
	ASSERT_TRUE(consume_range(&self->reader, 2, 3, 0));
	ASSERT_EQ(-EAGAIN, consume_message(&self->reader, 0));
	ASSERT_COUNTS(self->reader.fd, .received = 3);
	ASSERT_EQ(3, publish_message(self->submitter.fd, 6, INLINE_SIZE).sequence);
}

TEST_F(pending, an_entry_of_a_size_class_without_credit_ends_the_flush)
{
	ASSERT_EQ(0, self->submitter.credit.class_counts[MEDIUM_CLASS]);
	self->submitter.ring->entries[1].size = MEDIUM_SIZE;
	ASSERT_COUNTS(self->reader.fd, .received = 1);
}

TEST_F(pending, an_offset_outside_the_ring_is_clamped)
{
	struct topic_submission *ring = self->submitter.ring;

	fill_payload(ring->data + TOPIC_SUBMISSION_MAX_OFFSET, INLINE_SIZE, 2);
	ring->entries[1].offset = UINT32_MAX;
	EXPECT_EQ(2, consume_message(&self->reader, 0));
	EXPECT_EQ(1, self->reader.in_place_count);
}

TEST_F(pending, flushed_publish_times_are_monotonic_and_not_in_the_future)
{
	struct topic_record records[2];

	submit_message(&self->submitter, 3, INLINE_SIZE);
	self->submitter.ring->entries[1].publish_time_ns = UINT64_MAX;
	self->submitter.ring->entries[2].publish_time_ns = 1;
	ASSERT_EQ(2, receive_record(self->reader.fd, INLINE_SIZE, &records[0]));
	ASSERT_EQ(3, receive_record(self->reader.fd, INLINE_SIZE, &records[1]));
	EXPECT_LE(records[0].publish_time_ns, records[1].publish_time_ns);
	EXPECT_LE(records[1].publish_time_ns, get_monotonic_ns());
}

TEST(an_entry_below_fixed_size_ends_the_flush)
{
	struct submitter submitter =
		create_submitter(create_publisher("t", .contract.fixed_size = INLINE_SIZE));
	int sub = create_subscriber("t");

	submit_range(&submitter, 1, 3, INLINE_SIZE);
	submitter.ring->entries[1].size = INLINE_SIZE - 1;
	ASSERT_COUNTS(sub, .queued = 1);
}

TEST(only_a_publisher_creates_the_ring_and_its_pages_are_zero)
{
	static const struct topic_submission zero_ring;
	int pub = create_publisher("t"), sub = create_subscriber("t");
	const uint64_t offset = TOPIC_MMAP_SUBMISSION;

	EXPECT_EQ(-ENOTCONN,
		  try_map(create_subscriber("absent"), offset, PAGE, PROT_READ, MAP_SHARED));
	EXPECT_EQ(-ENXIO, try_map(sub, offset, PAGE, PROT_READ, MAP_SHARED));
	EXPECT_EQ(-ENXIO, try_ioctl(pub, TOPIC_IOC_GET_CREDIT, &(struct topic_credit){}));

	/* Each ring is freed dirty, so that the next one may get its pages. */
	for (int round = 0; round < 4; round++) {
		int other = create_publisher("u");
		struct submitter submitter = create_submitter(other);

		ASSERT_EQ(0, memcmp(&zero_ring, submitter.ring, sizeof(zero_ring)));
		memset(submitter.ring, 0xff, sizeof(*submitter.ring));
		unmap_submitter(&submitter);
		check_result(close(other));
	}
}

TEST_HARNESS_MAIN
