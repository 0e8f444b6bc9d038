// SPDX-License-Identifier: MIT
/* Loans: zero-copy publishing, their limits, and pinning by the kernel. */
#include <sys/uio.h>

#include "test.h"

#define FRAME_SIZE (16 * PAGE)

TEST(subscribers_map_the_loaned_pages_without_a_copy)
{
	struct reader readers[] = { create_reader(BY_RING, "t"), create_reader(BY_RING, "t"),
				    create_reader(BY_REFERENCE, "t") };
	struct topic_slot slots[ARRAY_SIZE(readers)];
	int pub = create_publisher("t");
	struct loan loan = acquire_loan(pub, FRAME_SIZE);
	char *frame = map_pool_writable(pub) + loan.offset;

	fill_payload(frame, FRAME_SIZE, 1);
	ASSERT_EQ(1, try_commit_loan(pub, loan.id, 1, FRAME_SIZE));
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		ASSERT_EQ(1, acquire_message(&readers[i], FRAME_SIZE, &slots[i]));
	/* The publisher can still write to the buffer. Readers would not see this in a copy. */
	fill_payload(frame, FRAME_SIZE, 2);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		EXPECT_TRUE(is_payload_valid(readers[i].pool + slots[i].reference.offset,
					     FRAME_SIZE, 2));
	EXPECT_EQ(FRAME_SIZE, get_topic_info(pub).pool_bytes);
}

TEST(loans_can_be_committed_in_any_order_shortened_or_cancelled)
{
	int pub = create_publisher("t"), sub = create_subscriber("t");
	char *pool = map_pool_writable(pub);
	struct loan loans[4];

	for (int i = 0; i < 4; i++) {
		loans[i] = acquire_loan(pub, FRAME_SIZE);
		fill_payload(pool + loans[i].offset, FRAME_SIZE, 10 + i);
	}
	EXPECT_EQ(4, get_status(pub).held);
	EXPECT_EQ(-EMSGSIZE, try_commit_loan(pub, loans[2].id, 12, loans[2].size + 1));
	EXPECT_EQ(1, try_commit_loan(pub, loans[2].id, 12, FRAME_SIZE));
	EXPECT_EQ(0, try_ioctl(pub, TOPIC_IOC_CANCEL_LOAN, loans[1].id));
	EXPECT_EQ(1, try_commit_loan(pub, loans[3].id, 13, 3));
	EXPECT_EQ(1, try_commit_loan(pub, loans[0].id, 10, POOLED_SIZE));
	for (int i = 0; i < 4; i++) {
		EXPECT_EQ(-ENOENT, try_commit_loan(pub, loans[i].id, 1, INLINE_SIZE));
		EXPECT_EQ(-ENOENT, try_ioctl(pub, TOPIC_IOC_CANCEL_LOAN, loans[i].id));
	}
	EXPECT_EQ(0, get_status(pub).held);
	EXPECT_EQ(12, receive_message(sub, FRAME_SIZE));
	EXPECT_EQ(13, receive_message(sub, 3));
	EXPECT_EQ(10, receive_message(sub, POOLED_SIZE));
	ASSERT_COUNTS(sub, .received = 3);
}

TEST(loans_are_per_publisher_and_limited_in_number)
{
	int pub = create_publisher("t", .contract.multi_publisher = 1),
	    other = create_publisher("t");
	struct loan loan = {};

	for (int i = 0; i < TOPIC_MAX_LOANS; i++)
		loan = acquire_loan(pub, 0);
	EXPECT_EQ(-ENOBUFS, try_acquire_loan(pub, 0, &(struct loan){}));
	EXPECT_EQ(-ENOENT, try_commit_loan(other, loan.id, 1, 0));
	EXPECT_EQ(1, try_commit_loan(pub, loan.id, 1, 0));
	EXPECT_EQ(0, try_acquire_loan(pub, 0, &loan));
}

TEST(one_call_commits_several_loans_and_takes_the_next)
{
	int pub = create_publisher("t"), sub = create_subscriber("t");
	struct topic_message messages[20];
	struct topic_publish args = { .messages = (uintptr_t)messages,
				      .count = ARRAY_SIZE(messages),
				      .flags = TOPIC_PUBLISH_LOAN,
				      .loan_size = POOLED_SIZE };
	char *pool = map_pool_writable(pub);

	for (size_t i = 0; i < ARRAY_SIZE(messages); i++) {
		struct loan loan = acquire_loan(pub, POOLED_SIZE);

		fill_payload(pool + loan.offset, POOLED_SIZE, i + 1);
		messages[i] = (struct topic_message){ 0, i + 1, POOLED_SIZE, loan.id };
	}
	ASSERT_EQ(20, try_ioctl(pub, TOPIC_IOC_PUBLISH, &args));
	ASSERT_LE(POOLED_SIZE, args.loan_size);
	fill_payload(pool + args.loan_offset, POOLED_SIZE, 21);
	ASSERT_EQ(1, try_commit_loan(pub, args.loan, 21, POOLED_SIZE));
	EXPECT_TRUE(receive_range(sub, 1, 21, POOLED_SIZE));
}

/* The kernel pins the pages and writes to them directly, as for V4L2 user pointers and O_DIRECT. */
TEST(a_loan_can_be_pinned_and_filled_by_the_kernel)
{
	int pub = create_publisher("t"), sub = create_subscriber("t");
	struct loan loan = acquire_loan(pub, FRAME_SIZE);
	struct iovec source = { alloc_shared_memory(FRAME_SIZE), FRAME_SIZE };
	struct iovec destination = { map_pool_writable(pub) + loan.offset, FRAME_SIZE };
	int pipe_fds[2];

	fill_payload(source.iov_base, FRAME_SIZE, 1);
	check_result(pipe(pipe_fds));
	ASSERT_EQ(PAGE, vmsplice(pipe_fds[1], &(struct iovec){ destination.iov_base, PAGE }, 1, 0));
	ASSERT_EQ(FRAME_SIZE, pwrite(check_result(open("/proc/self/mem", O_RDWR)), source.iov_base,
				     FRAME_SIZE, (uintptr_t)destination.iov_base));
	ASSERT_EQ(1, try_commit_loan(pub, loan.id, 1, FRAME_SIZE));
	EXPECT_EQ(1, receive_message(sub, FRAME_SIZE));

	/* A pinned page outlives its pool. */
	check_result(munmap(destination.iov_base - loan.offset, POOL_MAP_SIZE));
	close(pub);
	close(sub);
	ASSERT_EQ(PAGE, read(pipe_fds[0], source.iov_base, PAGE));
	EXPECT_TRUE(is_payload_valid(source.iov_base, PAGE, 1));
}

TEST_HARNESS_MAIN
