// SPDX-License-Identifier: MIT
/*
 * The block policy: a publish delivers to all subscribers or to none, and blocks only while a queue
 * is full.
 */
#include <sys/epoll.h>

#include "test.h"

/* A blocking subscriber with a full queue, attached between two subscribers with free space. */
FIXTURE(full)
{
	struct reader reader;
	int pub, before, after;
};

FIXTURE_VARIANT(full)
{
	enum read_mode read_mode;
	uint32_t size;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(full, read) { BY_COPY, POOLED_SIZE };
FIXTURE_VARIANT_ADD(full, ring) { BY_RING, INLINE_SIZE };
/* clang-format on */

#define BLOCKING_TOPIC "t", .contract = { .blocking = 1, .multi_publisher = 1 }, .blocking_io = true
#define BLOCKING_QUEUE(...) "t", .queue = { .policy = TOPIC_POLICY_BLOCK, __VA_ARGS__ }

FIXTURE_SETUP(full)
{
	self->pub = create_publisher(BLOCKING_TOPIC);
	self->before = create_subscriber("t");
	self->reader = create_reader(variant->read_mode, BLOCKING_QUEUE(.depth = 2));
	self->after = create_subscriber("t");
	publish_range(self->pub, 1, 2, variant->size);
}

FIXTURE_TEARDOWN(full)
{
}

#define CONSUME() consume_message(&self->reader, variant->size)
#define TRY_PUBLISH(count, ...)                               \
	try_publish_batch(self->pub, 3, count, variant->size, \
			  &(struct topic_publish){ __VA_ARGS__ })

#define ASSERT_ALL_WERE_OFFERED(count)                                 \
	do {                                                           \
		ASSERT_EQ(count, get_topic_info(self->pub).messages);  \
		ASSERT_EQ(count, get_status(self->reader.fd).offered); \
		ASSERT_COUNTS(self->before, .queued = (count));        \
		ASSERT_COUNTS(self->after, .queued = (count));         \
	} while (0)

TEST_F(full, nonblocking_publish_delivers_to_no_subscriber)
{
	EXPECT_EQ(-EAGAIN, TRY_PUBLISH(1, .flags = TOPIC_PUBLISH_NOWAIT));
	check_result(fcntl(self->pub, F_SETFL, O_NONBLOCK));
	EXPECT_EQ(-EAGAIN, TRY_PUBLISH(1));
	EXPECT_EQ(-EAGAIN, to_negative_errno(write(self->pub, "x", 1)));
	ASSERT_ALL_WERE_OFFERED(2);
	ASSERT_EQ(1, CONSUME());
	ASSERT_RESULT(publish_message(self->pub, 3, variant->size), 3, 0);
}

TEST_F(full, deadline_is_absolute_and_a_timeout_delivers_nothing)
{
	uint64_t deadline_ns = get_monotonic_ns() + 20 * MS;

	EXPECT_EQ(-ETIMEDOUT, TRY_PUBLISH(1, .deadline_ns = deadline_ns));
	EXPECT_LE(deadline_ns, get_monotonic_ns());
	EXPECT_EQ(-ETIMEDOUT, TRY_PUBLISH(1, .deadline_ns = 1));
	ASSERT_ALL_WERE_OFFERED(2);
	ASSERT_EQ(1, CONSUME());
	EXPECT_EQ(1, TRY_PUBLISH(1, .deadline_ns = 1));
}

TEST_F(full, interrupted_publish_delivers_nothing)
{
	pid_t children[2];

	catch_signal(SIGUSR1);
	children[0] = run_in_child(TRY_PUBLISH(1) == -EINTR);
	children[1] = run_in_child(to_negative_errno(write(self->pub, "x", 1)) == -EINTR);
	for (int i = 0; i < 2; i++) {
		ASSERT_TRUE(wait_until_sleeping(children[i]));
		check_result(kill(children[i], SIGUSR1));
		ASSERT_TRUE(wait_for_success(children[i]));
	}
	ASSERT_ALL_WERE_OFFERED(2);
}

TEST_F(full, sigstop_during_a_batch_causes_no_duplicate)
{
	pid_t child;

	ASSERT_EQ(1, CONSUME());
	child = run_in_child(TRY_PUBLISH(3) == 1 && try_publish(self->pub, 4, variant->size) == 1);
	for (int i = 0; i < 2; i++) {
		ASSERT_TRUE(wait_until_sleeping(child));
		stop_and_continue(child);
	}
	ASSERT_EQ(2, CONSUME());
	ASSERT_TRUE(wait_for_success(child));
	ASSERT_TRUE(receive_range(self->after, 1, 4, variant->size));
	ASSERT_EQ(-EAGAIN, receive_message(self->after, variant->size));
}

TEST_F(full, partial_batch_returns_the_published_count)
{
	struct topic_publish args = { .flags = TOPIC_PUBLISH_NOWAIT | TOPIC_PUBLISH_LOAN };

	ASSERT_EQ(1, CONSUME());
	ASSERT_EQ(1, try_publish_batch(self->pub, 3, 5, variant->size, &args));
	ASSERT_RESULT(args.result, 3, 0);
	EXPECT_EQ(2, args.result.sequence);
	EXPECT_EQ(0, args.loan);
	ASSERT_ALL_WERE_OFFERED(3);
}

TEST_F(full, receiving_wakes_the_publisher)
{
	pid_t child = run_in_child(TRY_PUBLISH(1, .deadline_ns = UINT64_MAX) == 1);

	ASSERT_TRUE(wait_until_sleeping(child));
	ASSERT_ALL_WERE_OFFERED(2);
	ASSERT_EQ(1, CONSUME());
	ASSERT_TRUE(wait_for_success(child));
	ASSERT_ALL_WERE_OFFERED(3);
}

TEST_F(full, pollout_is_set_exactly_while_the_queue_has_space)
{
	struct epoll_event event = { .events = EPOLLOUT | EPOLLET };
	int epoll = check_result(epoll_create1(0));

	check_result(epoll_ctl(epoll, EPOLL_CTL_ADD, self->pub, &event));
	for (int tag = 1; tag <= 3; tag++) {
		ASSERT_EQ(-EAGAIN, TRY_PUBLISH(1, .flags = TOPIC_PUBLISH_NOWAIT));
		EXPECT_EQ(0, epoll_wait(epoll, &event, 1, 0));
		EXPECT_EQ(0, get_pending_events(self->pub, POLLOUT));
		ASSERT_EQ(tag, CONSUME());
		EXPECT_EQ(1, epoll_wait(epoll, &event, 1, 0));
		EXPECT_EQ(POLLOUT, get_pending_events(self->pub, POLLOUT));
		publish_message(self->pub, tag + 2, variant->size);
	}
}

TEST_F(full, loan_stays_valid_after_a_failed_commit)
{
	struct loan loan = acquire_loan(self->pub, POOLED_SIZE);

	fill_payload(map_pool_writable(self->pub) + loan.offset, variant->size, 3);
	check_result(fcntl(self->pub, F_SETFL, O_NONBLOCK));
	ASSERT_EQ(-EAGAIN, try_commit_loan(self->pub, loan.id, 3, variant->size));
	ASSERT_EQ(1, CONSUME());
	ASSERT_EQ(1, try_commit_loan(self->pub, loan.id, 3, variant->size));
	ASSERT_TRUE(receive_range(self->after, 1, 3, variant->size));
}

static bool publish_batches(int pub, long first_tag, int count, uint32_t size)
{
	for (int sent = 0; sent < count; sent += 10)
		require(try_publish_batch(pub, first_tag + sent, 10, size,
					  &(struct topic_publish){}) == 10);
	return true;
}

TEST_F(full, two_publishers_lose_nothing)
{
	long count = 10 * SCALE_ITERATIONS(20), expected[2] = { 1000000, 2000000 };
	struct topic_slot slot;
	pid_t children[2];

	for (int i = 0; i < 2; i++)
		children[i] = run_in_child(publish_batches(create_publisher(BLOCKING_TOPIC),
							   expected[i], count, variant->size));
	ASSERT_EQ(1, CONSUME());
	ASSERT_EQ(2, CONSUME());
	for (long i = 0; i < 2 * count; i++) {
		long tag = wait_and_consume(&self->reader, variant->size, &slot);

		ASSERT_EQ(expected[tag >= 2000000], tag);
		expected[tag >= 2000000]++;
	}
	EXPECT_TRUE(wait_for_success(children[0]) && wait_for_success(children[1]));
	ASSERT_COUNTS(self->reader.fd, .received = 2 + 2 * count);
}

/* Fills a queue of depth 1. Returns a child that is blocked in a publish and expects @result. */
static pid_t spawn_blocked_publisher(int pub, int sub, int result)
{
	pid_t child;

	publish_message(pub, 1, INLINE_SIZE);
	child = run_in_child((sub < 0 || !close(sub)) &&
			     try_publish(pub, 2, POOLED_SIZE) == result);
	require(wait_until_sleeping(child));
	return child;
}

TEST(blocked_publisher_resumes_after_shutdown_disable_or_close)
{
	const unsigned long commands[] = { TOPIC_IOC_SHUTDOWN, TOPIC_IOC_ENABLE, 0 };
	int pub = create_publisher(BLOCKING_TOPIC);

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		int sub = create_subscriber(BLOCKING_QUEUE(.depth = 1));
		pid_t child = spawn_blocked_publisher(pub, sub, 1);

		check_result(commands[i] ? try_ioctl(sub, commands[i], 0) : close(sub));
		ASSERT_TRUE(wait_for_success(child));
	}
}

/* The POLLPRI peer event also wakes a blocked write(), but not a poll() for POLLOUT. */
TEST(pollout_waiter_is_woken_when_the_subscriber_leaves)
{
	int pub = create_publisher(BLOCKING_TOPIC),
	    sub = create_subscriber(BLOCKING_QUEUE(.depth = 1));
	pid_t child;

	publish_message(pub, 1, INLINE_SIZE);
	child = run_in_child(wait_for_events(pub, POLLOUT));
	ASSERT_TRUE(wait_until_sleeping(child));
	check_result(try_ioctl(sub, TOPIC_IOC_SHUTDOWN, 0));
	EXPECT_TRUE(wait_for_success(child));
}

TEST(publish_succeeds_even_if_the_result_cannot_be_copied_out)
{
	int pub = create_publisher(BLOCKING_TOPIC),
	    sub = create_subscriber(BLOCKING_QUEUE(.depth = 1));
	int file = check_result(memfd_create("args", 0));
	struct topic_publish *args;
	pid_t child;

	check_result(ftruncate(file, PAGE));
	args = map_shared(file, 0, PAGE, PROT_READ | PROT_WRITE);
	*args = (struct topic_publish){ .flags = TOPIC_PUBLISH_LOAN, .loan_size = POOLED_SIZE };
	publish_message(pub, 1, INLINE_SIZE);
	child = run_in_child(try_publish_batch(pub, 2, 1, INLINE_SIZE, args) == 1);
	ASSERT_TRUE(wait_until_sleeping(child));
	check_result(ftruncate(file, 0));
	ASSERT_EQ(1, receive_message(sub, INLINE_SIZE));
	ASSERT_TRUE(wait_for_success(child));
	EXPECT_EQ(2, receive_message(sub, INLINE_SIZE));
	EXPECT_EQ(0, get_status(pub).held);
}

static bool subscribe_and_pause(void)
{
	create_reader(BY_RING, BLOCKING_QUEUE(.depth = 1));
	return !pause();
}

TEST(blocked_publisher_resumes_when_the_subscriber_is_killed)
{
	int pub = create_publisher(BLOCKING_TOPIC);
	pid_t reader = run_in_child(subscribe_and_pause()), child;

	ASSERT_TRUE(wait_for_events(pub, POLLPRI));
	child = spawn_blocked_publisher(pub, -1, 1);
	kill_and_reap(reader);
	ASSERT_TRUE(wait_for_success(child));
}

TEST(blocked_publish_fails_after_close_shutdown_or_disable)
{
	const struct {
		unsigned long command;
		int error;
	} cases[] = {
		{ TOPIC_IOC_CLOSE_TOPIC, EPIPE },
		{ TOPIC_IOC_SHUTDOWN, EPIPE },
		{ TOPIC_IOC_ENABLE, ENOTCONN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int pub = create_publisher(BLOCKING_TOPIC),
		    sub = create_subscriber(BLOCKING_QUEUE(.depth = 1));
		pid_t child = spawn_blocked_publisher(pub, sub, -cases[i].error);

		check_result(try_ioctl(pub, cases[i].command, 0));
		ASSERT_TRUE(wait_for_success(child));
		ASSERT_COUNTS(sub, .queued = 1);
		close(pub);
		close(sub);
	}
}

TEST(publisher_blocked_on_max_bytes_is_woken_by_a_release)
{
	int pub = create_publisher(BLOCKING_TOPIC);

	for (enum read_mode read_mode = BY_REFERENCE; read_mode <= BY_RING; read_mode++) {
		struct reader reader =
			create_reader(read_mode, BLOCKING_QUEUE(.max_bytes = 2 * PAGE));
		struct topic_slot slot;
		pid_t child;

		publish_message(pub, 1, 2 * PAGE);
		ASSERT_EQ(1, acquire_message(&reader, 2 * PAGE, &slot));
		child = run_in_child(try_publish(pub, 2, 2 * PAGE) == 1);
		ASSERT_TRUE(wait_until_sleeping(child));
		release_ticket(&reader, slot.record.ticket);
		ASSERT_TRUE(wait_for_success(child));
		ASSERT_EQ(2, consume_message(&reader, 2 * PAGE));
		close_reader(&reader);
	}
}

TEST(publisher_waits_for_every_blocking_subscriber)
{
	int pub = create_publisher(BLOCKING_TOPIC);
	int first = create_subscriber(BLOCKING_QUEUE(.depth = 1)),
	    second = create_subscriber(BLOCKING_QUEUE(.depth = 1));
	pid_t child = spawn_blocked_publisher(pub, -1, 1);

	ASSERT_EQ(1, receive_message(first, INLINE_SIZE));
	ASSERT_TRUE(wait_until_sleeping(child));
	ASSERT_COUNTS(first, .received = 1);
	ASSERT_EQ(1, receive_message(second, INLINE_SIZE));
	ASSERT_TRUE(wait_for_success(child));
	EXPECT_EQ(2, receive_message(first, POOLED_SIZE));
	EXPECT_EQ(2, receive_message(second, POOLED_SIZE));
}

TEST_HARNESS_MAIN
