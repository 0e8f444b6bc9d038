// SPDX-License-Identifier: MIT
/*
 * The mapped ring: races, index wraparound, and misbehaving readers. Also built as a 32-bit
 * program.
 */
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "test.h"

FIXTURE(policy)
{
	int pub;
};

FIXTURE_VARIANT(policy)
{
	enum topic_policy policy;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(policy, reject_newest) { TOPIC_POLICY_REJECT_NEWEST };
FIXTURE_VARIANT_ADD(policy, drop_oldest) { TOPIC_POLICY_DROP_OLDEST };
FIXTURE_VARIANT_ADD(policy, keep_latest) { TOPIC_POLICY_KEEP_LATEST };
FIXTURE_VARIANT_ADD(policy, block) { TOPIC_POLICY_BLOCK };
/* clang-format on */

FIXTURE_SETUP(policy)
{
	self->pub = create_publisher("t", .contract.blocking = 1, .blocking_io = true);
}

FIXTURE_TEARDOWN(policy)
{
}

#define CREATE_READER(ring_depth) \
	create_reader(BY_RING, "t", .queue = { .policy = variant->policy, .depth = ring_depth })

TEST_F(policy, order_and_counts_are_exact_across_the_wrap)
{
	struct reader reader = CREATE_READER(3);
	uint32_t first_position = reader.position;

	for (int tag = 1; tag <= 300; tag += 3) {
		publish_range(self->pub, tag, tag + 2, tag % 2 ? INLINE_SIZE : POOLED_SIZE);
		for (int i = 0; i < 3; i++) {
			ASSERT_EQ(POLLIN, get_pending_events(reader.fd, POLLIN));
			ASSERT_EQ(tag + i, consume_message(&reader, 0));
		}
		ASSERT_EQ(0, get_pending_events(reader.fd, POLLIN));
	}
	ASSERT_LT(reader.position, first_position);
	ASSERT_COUNTS(reader.fd, .received = 300);
}

static bool publish_and_close(int pub, int count)
{
	pin_to_cpu(1);
	for (int tag = 1; tag <= count; tag += 4)
		require(try_publish_batch(pub, tag, 4, tag % 3 ? TOPIC_INLINE_SIZE : 100,
					  &(struct topic_publish){}) == 4);
	return !try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0);
}

/* Each message is either received intact exactly once, or counted as lost. */
TEST_F(policy, claims_race_with_the_publisher)
{
	int count = 4 * SCALE_ITERATIONS(variant->policy == TOPIC_POLICY_BLOCK ? 200 : 1600);
	struct reader reader = CREATE_READER(3);
	pid_t child = run_in_child(publish_and_close(self->pub, count));
	struct topic_status status;
	struct topic_slot slot;
	long tag, last = 0, received = 0;

	pin_to_cpu(0);
	while ((tag = wait_and_consume(&reader, 0, &slot)) > 0) {
		ASSERT_LT(last, tag);
		ASSERT_EQ(tag - 1, slot.record.ordinal);
		last = tag;
		if (++received % 64 == 0)
			ASSERT_EQ(received, get_status(reader.fd).received);
	}
	ASSERT_TRUE(wait_for_success(child));
	status = get_status(reader.fd);
	EXPECT_EQ(count, status.offered);
	EXPECT_EQ(received, status.received);
	EXPECT_EQ(0, status.queued);
	EXPECT_EQ(0, status.held);
	EXPECT_EQ(0, status.pinned_bytes);
	if (variant->policy != TOPIC_POLICY_REJECT_NEWEST)
		EXPECT_EQ(count, last);
	if (variant->policy == TOPIC_POLICY_BLOCK)
		EXPECT_EQ(count, received);
}

TEST_F(policy, corrupt_cursor_affects_only_its_own_subscriber)
{
	struct reader faulty = CREATE_READER(4), healthy = create_reader(BY_RING, "t");
	struct topic_publish args = { .flags = TOPIC_PUBLISH_NOWAIT };
	unsigned int seed = 1;
	struct topic_slot held;

	publish_message(self->pub, 1, POOLED_SIZE);
	ASSERT_EQ(1, acquire_message(&healthy, 0, &held));
	for (int tag = 2; tag < 500; tag++) {
		int ret;

		faulty.cursor->tail = tag % 4 ? faulty.ring->head + rand_r(&seed) % 16 - 8 :
						(uint32_t)rand_r(&seed) * 2;
		for (uint32_t i = 0; i <= faulty.release_mask; i++)
			faulty.cursor->releases[i] = rand_r(&seed) >> (tag % 8 ? 27 : 0);
		ret = try_publish_batch(self->pub, tag, 1, POOLED_SIZE, &args);
		if (ret == -EAGAIN && variant->policy == TOPIC_POLICY_BLOCK)
			continue;
		ASSERT_EQ(1, ret);
		ASSERT_EQ(tag, consume_message(&healthy, 0));
		ASSERT_GE(4, get_status(faulty.fd).queued);
	}
	ASSERT_TRUE(is_slot_valid(&healthy, &held));
}

TEST_F(policy, a_reader_may_mix_the_ring_with_read)
{
	struct reader reader = CREATE_READER(4);

	publish_range(self->pub, 1, 4, POOLED_SIZE);
	ASSERT_EQ(1, consume_message(&reader, 0));
	ASSERT_EQ(2, receive_message(reader.fd, POOLED_SIZE));
	ASSERT_EQ(3, consume_message(&reader, 0));
	ASSERT_EQ(4, receive_message(reader.fd, POOLED_SIZE));
	ASSERT_EQ(-EAGAIN, consume_message(&reader, 0));
	ASSERT_COUNTS(reader.fd, .received = 4);
}

static bool drain_in_strict_mode(void)
{
	struct reader reader = create_reader(BY_RING, "t", .queue.history = 8);
	bool is_complete = consume_message(&reader, 0) == 1;

	check_result(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	for (int tag = 2; tag <= 8; tag++)
		is_complete &= consume_message(&reader, 0) == tag;
	return syscall(SYS_exit, !is_complete);
}

TEST(receiving_and_releasing_need_no_system_call)
{
	int pub = create_publisher("t", .contract.history = 8);

	publish_range(pub, 1, 4, POOLED_SIZE);
	publish_range(pub, 5, 8, INLINE_SIZE);
	ASSERT_TRUE(wait_for_success(run_in_child(drain_in_strict_mode())));
}

TEST(claim_after_an_eviction_is_not_accepted)
{
	struct reader reader = create_reader(BY_RING, "t", .queue.depth = 2,
					     .queue.policy = TOPIC_POLICY_DROP_OLDEST);
	int pub = create_publisher("t");

	publish_range(pub, 1, 3, POOLED_SIZE);
	reader.cursor->tail = ++reader.position;
	ASSERT_NE(reader.turn, reader.ring->turn);
	ASSERT_EQ(0, try_ioctl(reader.fd, TOPIC_IOC_SYNC, 0));
	ASSERT_NE(reader.position, reader.ring->accepted);
	ASSERT_COUNTS(reader.fd, .queued = 2, .dropped = 1);
	ASSERT_EQ(2, consume_message(&reader, 0));
}

TEST(a_cursor_outside_the_queue_claims_nothing)
{
	struct reader reader = create_reader(BY_RING, "t");
	const int32_t offsets[] = { 3, -1, INT32_MAX, INT32_MIN };

	publish_range(create_publisher("t"), 1, 2, POOLED_SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		reader.cursor->tail = reader.position + offsets[i];
		ASSERT_COUNTS(reader.fd, .queued = 2);
		ASSERT_EQ(POLLIN, get_pending_events(reader.fd, POLLIN));
	}
	ASSERT_EQ(1, consume_message(&reader, 0));
	ASSERT_COUNTS(reader.fd, .received = 1, .queued = 1);
}

TEST(invalid_and_duplicate_releases_free_nothing)
{
	struct reader faulty = create_reader(BY_RING, "t"), healthy = create_reader(BY_RING, "t");
	struct topic_slot faulty_slot, healthy_slot;
	int pub = create_publisher("t");

	publish_range(pub, 1, 2, POOLED_SIZE);
	ASSERT_EQ(1, acquire_message(&faulty, 0, &faulty_slot));
	ASSERT_EQ(1, acquire_message(&healthy, 0, &healthy_slot));

	release_ticket(&faulty, UINT32_MAX);
	ASSERT_COUNTS(faulty.fd, .received = 1, .queued = 1, .held = 1);
	release_ticket(&faulty,
		       faulty.ring->slots[faulty.position & faulty.slot_mask].record.ticket);
	ASSERT_COUNTS(faulty.fd, .received = 1, .queued = 1, .held = 1);
	release_ticket(&faulty, faulty_slot.record.ticket);
	release_ticket(&faulty, faulty_slot.record.ticket);
	ASSERT_COUNTS(faulty.fd, .received = 1, .queued = 1);

	publish_range(pub, 3, 20, POOLED_SIZE);
	ASSERT_TRUE(is_slot_valid(&healthy, &healthy_slot));
	for (int tag = 2; tag <= 20; tag++)
		ASSERT_EQ(tag, consume_message(&faulty, 0));
}

TEST(read_only_mappings_cannot_be_written)
{
	const uint64_t offsets[] = { TOPIC_MMAP_RING, TOPIC_MMAP_POOL };
	int pub = create_publisher("t"), sub = create_subscriber("t"),
	    zero = open("/dev/zero", O_RDONLY);
	int memory = check_result(open("/proc/self/mem", O_RDWR));

	publish_message(pub, 1, POOLED_SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		char *page = map_shared(sub, offsets[i], PAGE, PROT_READ);
		int executable = try_map(sub, offsets[i], PAGE, PROT_EXEC, MAP_SHARED);

		EXPECT_EQ(-EACCES, try_map(sub, offsets[i], PAGE, PROT_WRITE, MAP_SHARED));
		/* Newer kernels return EPERM for any anonymous inode, before calling the module. */
		EXPECT_TRUE(executable == -EACCES || executable == -EPERM);
		EXPECT_EQ(-EINVAL, try_map(sub, offsets[i], PAGE, PROT_READ, MAP_PRIVATE));
		EXPECT_EQ(-EACCES, to_negative_errno(mprotect(page, PAGE, PROT_READ | PROT_WRITE)));
		EXPECT_EQ(-EFAULT, to_negative_errno(read(zero, page, 1)));
		EXPECT_EQ(-EIO, to_negative_errno(pwrite(memory, "x", 1, (uintptr_t)page)));
		EXPECT_EQ(MAP_FAILED, mremap(page, PAGE, MIB, MREMAP_MAYMOVE));
	}
	EXPECT_EQ(1, receive_message(sub, POOLED_SIZE));
}

TEST(invalid_mappings_are_refused)
{
	int pub = create_publisher("t"), sub = create_subscriber("t", .queue.depth = 1);

	EXPECT_EQ(-EINVAL, try_map(sub, TOPIC_MMAP_RING, 2 * PAGE, PROT_READ, MAP_SHARED));
	EXPECT_EQ(-EINVAL, try_map(sub, TOPIC_MMAP_CURSOR, 2 * PAGE, PROT_READ, MAP_SHARED));
	EXPECT_EQ(-EINVAL, try_map(sub, TOPIC_MMAP_CURSOR - PAGE, 2 * PAGE, PROT_READ, MAP_SHARED));
	EXPECT_EQ(-EINVAL, try_map(pub, TOPIC_MMAP_RING, PAGE, PROT_READ, MAP_SHARED));
	EXPECT_EQ(-ENODEV, try_map(get_device_fd(), 0, PAGE, PROT_READ, MAP_SHARED));
	EXPECT_EQ(-ENOTCONN, try_map(create_subscriber("absent"), TOPIC_MMAP_POOL, PAGE, PROT_READ,
				     MAP_SHARED));
}

TEST(mappings_survive_dropped_page_tables)
{
	struct reader reader = create_reader(BY_RING, "t");

	publish_range(create_publisher("t"), 1, 2, POOLED_SIZE);
	ASSERT_EQ(1, consume_message(&reader, 0));
	check_result(madvise(reader.ring, reader.ring_size, MADV_DONTNEED));
	check_result(madvise(reader.cursor, reader.cursor_size, MADV_DONTNEED));
	check_result(madvise(reader.pool, POOL_MAP_SIZE, MADV_DONTNEED));
	ASSERT_EQ(2, consume_message(&reader, 0));
	ASSERT_COUNTS(reader.fd, .received = 2);
}

TEST_HARNESS_MAIN
