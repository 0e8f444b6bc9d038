// SPDX-License-Identifier: MIT
/* The pool: buffer reuse, isolation between topics, growth, shrinking and the ceiling. */
#include <sys/resource.h>

#include "test.h"

#define FRAME_SIZE (16 * PAGE)

TEST(payloads_have_the_contract_alignment)
{
	for (uint32_t alignment = 8; alignment <= TOPIC_MAX_ALIGNMENT; alignment *= 8) {
		struct reader reader = create_reader(BY_RING, "t");
		int pub = create_publisher("t", .contract.alignment = alignment);
		struct topic_slot slot;

		for (uint32_t size = 1; size < 2 * PAGE; size *= 3) {
			uint32_t index = reader.position & reader.slot_mask;
			uintptr_t inline_address = (uintptr_t)reader.ring->slots[index].payload;

			publish_message(pub, size, size);
			ASSERT_EQ(size, acquire_message(&reader, size, &slot));
			EXPECT_EQ(0, (slot.record.ticket ? slot.reference.offset : inline_address) %
					     alignment);
		}
		close_reader(&reader);
		close(pub);
	}
}

TEST(a_held_message_is_never_recycled_and_holding_is_bounded)
{
	int pub = create_publisher("t");

	for (enum topic_policy policy = 0; policy < TOPIC_POLICY_BLOCK; policy++) {
		struct reader reader = create_reader(
			BY_RING, "t", .queue = { .policy = policy, .depth = 2, .max_held = 3 });
		struct topic_slot held[5];

		for (int i = 0; i < 3; i++) {
			publish_message(pub, i + 1, POOLED_SIZE);
			ASSERT_EQ(i + 1, acquire_message(&reader, 0, &held[i]));
		}
		/* While at most max_held messages are held, the full queue depth is available. */
		publish_range(pub, 4, 5, POOLED_SIZE);
		ASSERT_EQ(4, acquire_message(&reader, 0, &held[3]));
		ASSERT_EQ(5, acquire_message(&reader, 0, &held[4]));
		for (int tag = 20; tag < 40; tag++)
			ASSERT_RESULT(publish_message(pub, tag, POOLED_SIZE), 0, 1);
		ASSERT_COUNTS(reader.fd, .received = 5, .held = 5, .rejected = 20);
		for (int i = 0; i < 5; i++)
			EXPECT_TRUE(is_slot_valid(&reader, &held[i]));
		release_ticket(&reader, held[2].record.ticket);
		ASSERT_RESULT(publish_message(pub, 40, POOLED_SIZE), 1, 0);
		close_reader(&reader);
	}
}

static bool is_zero(const char *memory, size_t size)
{
	return !memory[0] && !memcmp(memory, memory + 1, size - 1);
}

TEST(new_pages_are_zeroed_and_never_shared_between_topics)
{
	for (int round = 1; round <= 4; round++) {
		int pub = create_publisher("t");
		char *pool = map_pool_writable(pub);

		for (int i = 0; i < 16; i++) {
			struct loan loan = acquire_loan(pub, i % 2 ? PAGE : FRAME_SIZE);

			ASSERT_TRUE(is_zero(pool + loan.offset, loan.size));
			fill_payload(pool + loan.offset, loan.size, round);
		}
		/* In even rounds the old publisher and its mapping stay open. */
		check_result(try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0));
		if (round % 2) {
			check_result(munmap(pool, POOL_MAP_SIZE));
			close(pub);
		}
	}
}

TEST(an_old_mapping_shows_nothing_of_the_next_topic)
{
	int pub = create_publisher("t"), sub = create_subscriber("t");
	const volatile char *old_pool = map_shared(sub, TOPIC_MMAP_POOL, MIB, PROT_READ);

	check_result(try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	publish_message(create_publisher("t", .contract.history = 1), 1, FRAME_SIZE);
	check_result(try_ioctl(sub, TOPIC_IOC_REATTACH, 0));
	EXPECT_EQ(-EFAULT, to_negative_errno(write(check_result(memfd_create("copy", 0)),
						   (void *)old_pool, 1)));
}

TEST(a_reader_cannot_make_the_pool_grow)
{
	int pub = create_publisher("t"), sub = create_subscriber("t");
	char *pool = mmap(NULL, MIB, PROT_READ, MAP_SHARED | MAP_POPULATE, sub, TOPIC_MMAP_POOL);

	ASSERT_NE(MAP_FAILED, pool);
	EXPECT_EQ(-EFAULT,
		  to_negative_errno(write(check_result(memfd_create("copy", 0)), pool, 1)));
	EXPECT_EQ(0, get_topic_info(pub).pool_bytes);
}

static long count_page_faults(void)
{
	struct rusage usage;

	check_result(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_minflt + usage.ru_majflt;
}

TEST(steady_state_has_no_allocations_or_page_faults)
{
	struct reader reader = create_reader(BY_RING, "t", .queue.depth = 4);
	int pub = create_publisher("t");
	char *pool = map_pool_writable(pub);
	uint64_t pool_bytes = 0;
	long before = 0;

	for (int tag = 1; tag <= 60; tag++) {
		if (tag == 20) {
			pool_bytes = get_topic_info(pub).pool_bytes;
			before = count_page_faults();
		}
		publish_loan(pub, pool, tag, FRAME_SIZE);
		require(consume_message(&reader, 0) == tag);
	}
	EXPECT_EQ(before, count_page_faults());
	EXPECT_EQ(pool_bytes, get_topic_info(pub).pool_bytes);
	EXPECT_GE(2 * FRAME_SIZE, pool_bytes);
}

TEST(populated_buffers_stay_allocated)
{
	int pub = create_publisher(
		"t", .contract = { .max_size = FRAME_SIZE, .ceiling = 64 * FRAME_SIZE });
	int sub = create_subscriber("t", .queue.depth = 20);

	EXPECT_EQ(-ENOSPC, try_populate(pub, FRAME_SIZE, 65));
	ASSERT_EQ(0, try_populate(pub, FRAME_SIZE, 20));
	EXPECT_EQ(20 * FRAME_SIZE, get_topic_info(pub).pool_bytes);
	publish_range(pub, 1, 20, FRAME_SIZE);
	EXPECT_EQ(20 * FRAME_SIZE, get_topic_info(pub).pool_bytes);
	close(sub);
	EXPECT_EQ(20 * FRAME_SIZE, get_topic_info(pub).pool_bytes);
}

TEST(backlog_memory_is_freed_when_the_subscriber_closes)
{
	int pub = create_publisher("t", .contract.loans = 2), sub = create_subscriber("t");

	publish_range(pub, 1, 40, FRAME_SIZE);
	EXPECT_LE(40 * FRAME_SIZE, get_topic_info(pub).pool_bytes);
	close(sub);
	EXPECT_GE(2 * FRAME_SIZE, get_topic_info(pub).pool_bytes);
}

struct mapper {
	char *pool;
	uint32_t size;
	uint64_t delay_ns;
	bool ready;
	bool start;
};

static void *prefault_pool(void *arg)
{
	struct mapper *mapper = arg;

	pin_to_cpu(1);
	__atomic_store_n(&mapper->ready, true, __ATOMIC_RELEASE);
	while (!__atomic_load_n(&mapper->start, __ATOMIC_ACQUIRE))
		;
	spin_for_ns(mapper->delay_ns);
	for (uint32_t offset = 0; offset < mapper->size; offset += FRAME_SIZE)
		madvise(mapper->pool + offset, FRAME_SIZE, MADV_POPULATE_READ);
	return NULL;
}

/* MAP_POPULATE and mlockall() fault in idle buffers, which may be freed concurrently. */
TEST(mapping_a_pool_while_it_shrinks_leaves_no_stale_page)
{
	uint64_t seed = 1;

	if (is_kernel("5.10"))
		SKIP(return, "MADV_POPULATE_READ needs Linux 5.14");
	pin_to_cpu(0);
	for (int round = 0; round < SCALE_ITERATIONS(60); round++) {
		int pub = create_publisher("t", .contract.loans = 1), sub = create_subscriber("t");
		struct mapper mapper = { .pool = map_pool_writable(pub),
					 .size = 8 * FRAME_SIZE,
					 .delay_ns = get_random_below(&seed, 200000) };
		pthread_t thread;

		publish_range(pub, 1, 8, FRAME_SIZE);
		ASSERT_EQ(0, pthread_create(&thread, NULL, prefault_pool, &mapper));
		ASSERT_TRUE(wait_until(__atomic_load_n(&mapper.ready, __ATOMIC_ACQUIRE)));
		__atomic_store_n(&mapper.start, true, __ATOMIC_RELEASE);
		close(sub);
		ASSERT_EQ(0, pthread_join(thread, NULL));

		sub = create_subscriber("t");
		for (int tag = 11; tag <= 18; tag++)
			publish_loan(pub, mapper.pool, tag, FRAME_SIZE);
		ASSERT_TRUE(receive_range(sub, 11, 18, FRAME_SIZE));
		check_result(munmap(mapper.pool, POOL_MAP_SIZE));
		close(sub);
		close(pub);
	}
}

TEST(mixed_sizes_neither_fail_a_loan_nor_pass_the_ceiling)
{
	const uint32_t ceiling = 12 * FRAME_SIZE;
	int pub = create_publisher(
		"t", .contract = { .max_size = FRAME_SIZE, .loans = 2, .ceiling = ceiling });
	struct reader reader = create_reader(BY_RING, "t", .queue = { .depth = 9, .max_held = 1 });
	char *pool = map_pool_writable(pub);
	uint64_t seed = 1;

	for (int round = 0; round < SCALE_ITERATIONS(24); round++) {
		uint32_t size = (FRAME_SIZE >> round % 6) - get_random_below(&seed, 100);
		struct loan spare = acquire_loan(pub, FRAME_SIZE);

		for (int tag = 1; tag <= 9; tag++)
			if (round % 4)
				publish_loan(pub, pool, tag, size);
			else
				publish_message(pub, tag, size);
		ASSERT_GE(ceiling, get_topic_info(pub).pool_bytes);
		check_result(try_ioctl(pub, TOPIC_IOC_CANCEL_LOAN, spare.id));
		for (int tag = 1; tag <= 9; tag++)
			ASSERT_EQ(tag, consume_message(&reader, 0));
	}
}

TEST(a_depth_that_cannot_be_honoured_is_refused)
{
	int pub = create_publisher(
		"t",
		.contract = { .max_size = FRAME_SIZE, .loans = 2, .ceiling = 12 * FRAME_SIZE });
	int sub;

	EXPECT_EQ(-ENOSPC, try_create_subscriber("t", .queue = { .depth = 10, .max_held = 1 }));
	sub = create_subscriber("t", .queue = { .depth = 9, .max_held = 1 });
	EXPECT_EQ(-ENOSPC, try_create_subscriber("t", .queue = { .depth = 1, .max_held = 1 }));
	publish_range(pub, 1, 9, FRAME_SIZE);
	ASSERT_COUNTS(sub, .queued = 9);

	acquire_loan(pub, FRAME_SIZE);
	acquire_loan(pub, FRAME_SIZE);
	EXPECT_EQ(-ENOBUFS, try_acquire_loan(pub, FRAME_SIZE, &(struct loan){}));
	close(sub);
	EXPECT_LE(0, try_create_subscriber("t", .queue = { .depth = 9, .max_held = 1 }));
	EXPECT_EQ(-ENOSPC, try_create_publisher("u", .contract = { .max_size = FRAME_SIZE,
								   .history = 12,
								   .ceiling = 12 * FRAME_SIZE }));
}

TEST(passive_share_shrinks_for_a_later_active_subscriber)
{
	int pub = create_publisher(
		"t",
		.contract = { .max_size = FRAME_SIZE, .loans = 2, .ceiling = 12 * FRAME_SIZE });
	int passive =
		create_subscriber("t", .queue = { TOPIC_SUB_PASSIVE, .depth = 9, .max_held = 1 });
	int active = create_subscriber("t", .queue = { .depth = 6, .max_held = 1 });

	for (int tag = 1; tag <= 9; tag++) {
		publish_message(pub, tag, FRAME_SIZE);
		ASSERT_EQ(tag, receive_message(active, FRAME_SIZE));
	}
	publish_range(pub, 10, 20, FRAME_SIZE);
	EXPECT_GE(12 * FRAME_SIZE, get_topic_info(pub).pool_bytes);
	ASSERT_COUNTS(active, .received = 9, .queued = 6, .rejected = 5);
	ASSERT_COUNTS(passive, .queued = 3, .rejected = 17);
}

/* Only loans are rounded up to pages. No other value here depends on the page size. */
TEST(a_ceiling_counts_small_messages_in_bytes_and_not_in_pages)
{
	const uint32_t history = 100, fair_share = MIB / 8;
	int pub = create_publisher(
		"t", .contract = { .max_size = KIB, .history = history, .ceiling = MIB });
	uint64_t loan_bytes = TOPIC_DEFAULT_LOANS * sysconf(_SC_PAGESIZE);
	uint64_t remaining_bytes = MIB - history * KIB - fair_share - loan_bytes;
	char *pool = map_pool_writable(pub);
	int sub;

	for (uint32_t tag = 1; tag <= history; tag++)
		if (tag % 2)
			publish_loan(pub, pool, tag, KIB);
		else
			publish_message(pub, tag, KIB);
	EXPECT_GE(history * KIB + loan_bytes + 2 * sysconf(_SC_PAGESIZE),
		  get_topic_info(pub).pool_bytes);

	sub = create_subscriber("t", .queue.history = history);
	ASSERT_COUNTS(sub, .queued = history);
	EXPECT_EQ(history * KIB, get_status(sub).pinned_bytes);
	EXPECT_EQ(fair_share, get_status(sub).queue.max_bytes);
	publish_range(pub, history + 1, 2 * history, KIB);
	EXPECT_TRUE(receive_range(sub, 1, fair_share / KIB, KIB));
	ASSERT_COUNTS(sub, .received = fair_share / KIB,
		      .rejected = 2 * history - fair_share / KIB);

	EXPECT_EQ(-ENOSPC,
		  try_create_subscriber(
			  "t", .queue = { .depth = 1024, .max_bytes = remaining_bytes + 1 }));
	EXPECT_LE(0, try_create_subscriber(
			     "t", .queue = { .depth = 1024, .max_bytes = remaining_bytes }));
}

static void *get_quota_after_topic_ends(void *used)
{
	pin_to_cpu(1);
	while (!try_describe_topic("t", NULL))
		;
	*(uint64_t *)used = get_limits().quota_used;
	return NULL;
}

static bool is_name_released_before_pool(void)
{
	uint64_t before = get_limits().quota_used, used;
	int pub = create_publisher("t");
	pthread_t thread;

	require(!pthread_create(&thread, NULL, get_quota_after_topic_ends, &used));
	check_result(try_populate(pub, FRAME_SIZE, 200));
	check_result(try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	require(!pthread_join(thread, NULL));
	require(get_limits().quota_used < before + FRAME_SIZE);
	close(pub);
	return used > before + 20 * FRAME_SIZE;
}

TEST(freeing_a_large_pool_does_not_block_other_calls)
{
	pin_to_cpu(0);
	EXPECT_TRUE(wait_until(is_name_released_before_pool()));
}

TEST(drained_buffers_of_a_closed_topic_are_freed_on_reattach)
{
	int pub = create_publisher("t"), sub = create_subscriber("t");
	uint64_t before = get_limits().quota_used;

	publish_range(pub, 1, 10, FRAME_SIZE);
	check_result(try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	ASSERT_TRUE(receive_range(sub, 1, 10, FRAME_SIZE));
	check_result(try_ioctl(sub, TOPIC_IOC_REATTACH, 0));
	EXPECT_EQ(before, get_limits().quota_used);
}

TEST(stalled_readers_block_no_endpoint_and_are_identified_in_the_listing)
{
	/* Loans, history and five shares of four frames take the whole ceiling. */
	int pub = create_publisher("t", .contract = { .max_size = FRAME_SIZE,
						      .loans = 1,
						      .history = 1,
						      .ceiling = 22 * FRAME_SIZE });
	struct topic_queue_config queue = { .depth = 2, .max_held = 2 };
	struct reader healthy = create_reader(BY_RING, "t", .queue = queue);
	char *pool = map_pool_writable(pub);
	struct topic_status entries[7];
	struct reader stalled[4];
	struct topic_slot slot;

	for (int tag = 0; tag < 60; tag++) {
		/* Each stalled reader pins different frames. */
		if (tag < 20 && tag % 5 == 0) {
			queue.policy = tag / 5 % 3;
			stalled[tag / 5] = create_reader(BY_RING, "t", .queue = queue,
							 .label.name = "stalled");
		}
		publish_loan(pub, pool, tag + 1, FRAME_SIZE);
		ASSERT_EQ(tag + 1, consume_message(&healthy, 0));
		if (tag < 20 && tag % 5 < 2)
			ASSERT_EQ(tag + 1, acquire_message(&stalled[tag / 5], 0, &slot));
	}
	ASSERT_EQ(6, list_endpoints("t", entries, 7));
	EXPECT_EQ(0, entries[1].held);
	for (int i = 2; i < 6; i++) {
		EXPECT_STREQ("stalled", entries[i].label.name);
		EXPECT_EQ(2, entries[i].held);
		EXPECT_EQ((2 + entries[i].queued) * FRAME_SIZE, entries[i].pinned_bytes);
	}
}

TEST(populating_past_the_ceiling_fails_and_keeps_nothing)
{
	int pub = create_publisher(
		"t", .contract = { .max_size = PAGE, .loans = 1, .ceiling = 4 * PAGE });

	acquire_loan(pub, PAGE);
	acquire_loan(pub, PAGE);
	EXPECT_EQ(-ENOSPC, try_populate(pub, PAGE, 3));
	EXPECT_EQ(2 * PAGE, get_topic_info(pub).pool_bytes);
}

TEST(each_piece_of_a_split_mapping_keeps_the_pool)
{
	int pub = create_publisher("t");
	struct loan loan = acquire_loan(pub, PAGE);
	char *pool =
		map_shared(pub, TOPIC_MMAP_POOL + loan.offset, 5 * PAGE, PROT_READ | PROT_WRITE);

	close(pub);
	for (int page = 4; page > 0; page--)
		check_result(munmap(pool + page * PAGE, PAGE));
	fill_payload(pool, PAGE, 1);
	EXPECT_EQ(0, try_describe_topic("t", NULL));
	check_result(munmap(pool, PAGE));
	EXPECT_EQ(-ENOENT, try_describe_topic("t", NULL));
}

TEST_HARNESS_MAIN
