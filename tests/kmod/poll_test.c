// SPDX-License-Identifier: MIT
/* Every mechanism for waiting for a message, and reads and writes through io_uring. */
#include <liburing.h>
#include <sched.h>
#include <sys/epoll.h>

#include "test.h"

enum method {
	POLL,
	EPOLL_LEVEL,
	EPOLL_EDGE,
	URING_POLL,
	URING_MULTISHOT,
	URING_READ,
	WAIT_IOCTL,
	READ,
};

struct waiter {
	enum method method;
	struct reader reader;
	struct io_uring uring;
	int epoll;
	bool multishot_armed;
};

static void open_waiter(struct waiter *waiter, enum method method)
{
	bool uses_read = method == READ || method == URING_READ;

	waiter->method = method;
	waiter->reader = create_reader(uses_read ? BY_COPY : IN_PLACE, "t", .blocking_io = true);
	waiter->epoll = -1;
	if (method == URING_POLL || method == URING_MULTISHOT || method == URING_READ)
		check_result(io_uring_queue_init(4, &waiter->uring, 0));
}

static int submit_and_wait(struct io_uring *uring)
{
	struct io_uring_cqe *completion;
	int result;

	check_result(io_uring_submit(uring));
	check_result(io_uring_wait_cqe(uring, &completion));
	result = completion->res;
	io_uring_cqe_seen(uring, completion);
	return result;
}

static void wait_with_epoll(struct waiter *waiter)
{
	struct epoll_event event = { EPOLLIN | (waiter->method == EPOLL_EDGE ? EPOLLET : 0), {} };

	if (waiter->epoll < 0) {
		waiter->epoll = check_result(epoll_create1(0));
		check_result(epoll_ctl(waiter->epoll, EPOLL_CTL_ADD, waiter->reader.fd, &event));
	}
	require(epoll_wait(waiter->epoll, &event, 1, -1) == 1 && event.events == EPOLLIN);
}

/* A completion may arrive after its message was consumed. Linux 5.10 has only single-shot polls. */
static long consume_after_multishot(struct waiter *waiter)
{
	struct io_uring_cqe *completion;
	long tag;

	do {
		if (!waiter->multishot_armed) {
			struct io_uring_sqe *submission = io_uring_get_sqe(&waiter->uring);

			io_uring_prep_poll_add(submission, waiter->reader.fd, POLLIN);
			submission->len = is_kernel("5.10") ? 0 : IORING_POLL_ADD_MULTI;
		}
		check_result(io_uring_submit(&waiter->uring));
		check_result(io_uring_wait_cqe(&waiter->uring, &completion));
		require(completion->res > 0 && completion->res & POLLIN);
		waiter->multishot_armed = completion->flags & IORING_CQE_F_MORE;
		io_uring_cqe_seen(&waiter->uring, completion);
		tag = consume_message(&waiter->reader, INLINE_SIZE);
	} while (tag == -EAGAIN);
	return tag;
}

/* Waits once, without a timeout that could hide a lost wake-up, and consumes one message. */
static long wait_for_message(struct waiter *waiter)
{
	int fd = waiter->reader.fd;
	struct topic_slot slot;

	switch (waiter->method) {
	case POLL:
		check_result(poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1));
		break;
	case EPOLL_LEVEL:
	case EPOLL_EDGE:
		wait_with_epoll(waiter);
		break;
	case URING_POLL:
		/* io_uring may report a wake-up for a message that was already consumed. */
		do {
			io_uring_prep_poll_add(io_uring_get_sqe(&waiter->uring), fd, POLLIN);
			require(submit_and_wait(&waiter->uring) & POLLIN);
		} while (!get_pending_events(fd, POLLIN));
		break;
	case URING_MULTISHOT:
		return consume_after_multishot(waiter);
	case URING_READ:
		io_uring_prep_read(io_uring_get_sqe(&waiter->uring), fd, &slot, sizeof(slot), 0);
		require(submit_and_wait(&waiter->uring) == get_record_size(INLINE_SIZE));
		return slot.record.source_time_ns;
	case WAIT_IOCTL:
		check_result(try_ioctl(fd, TOPIC_IOC_WAIT, NULL));
		break;
	case READ:
		break;
	}
	return consume_message(&waiter->reader, INLINE_SIZE);
}

FIXTURE(wait)
{
	struct waiter waiter;
	int pub;
};

FIXTURE_VARIANT(wait)
{
	enum method method;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(wait, poll) { POLL };
FIXTURE_VARIANT_ADD(wait, epoll_level) { EPOLL_LEVEL };
FIXTURE_VARIANT_ADD(wait, epoll_edge) { EPOLL_EDGE };
FIXTURE_VARIANT_ADD(wait, uring_poll) { URING_POLL };
FIXTURE_VARIANT_ADD(wait, uring_multishot) { URING_MULTISHOT };
FIXTURE_VARIANT_ADD(wait, uring_read) { URING_READ };
FIXTURE_VARIANT_ADD(wait, ioctl) { WAIT_IOCTL };
FIXTURE_VARIANT_ADD(wait, read) { READ };
/* clang-format on */

FIXTURE_SETUP(wait)
{
	self->pub = create_publisher("t");
	open_waiter(&self->waiter, variant->method);
}

/* io_uring releases its files asynchronously, so free the topic name explicitly. */
FIXTURE_TEARDOWN(wait)
{
	check_result(try_ioctl(self->pub, TOPIC_IOC_CLOSE_TOPIC, 0));
}

TEST_F(wait, queued_message_is_reported_immediately)
{
	publish_message(self->pub, 1, INLINE_SIZE);
	EXPECT_EQ(1, wait_for_message(&self->waiter));
	EXPECT_EQ(0, get_pending_events(self->waiter.reader.fd, POLLIN));
}

TEST_F(wait, blocked_waiter_is_woken)
{
	pid_t child = run_in_child(wait_until_sleeping(getppid()) &&
				   try_publish(self->pub, 1, INLINE_SIZE) == 1);

	EXPECT_EQ(1, wait_for_message(&self->waiter));
	EXPECT_TRUE(wait_for_success(child));
}

TEST_F(wait, pending_entry_is_reported_immediately)
{
	struct submitter submitter = create_submitter(self->pub);

	submit_message(&submitter, 1, INLINE_SIZE);
	EXPECT_EQ(1, wait_for_message(&self->waiter));
	EXPECT_EQ(0, get_pending_events(self->waiter.reader.fd, POLLIN));
}

/* Writes to @ready_pipe after obtaining credit. The parent then starts to wait. */
static bool expect_credit_revoked(int pub, int ready_pipe)
{
	struct submitter submitter = create_submitter(pub);

	check_result(request_credit(&submitter, INLINE_SIZE));
	check_result(write(ready_pipe, "", 1));
	require(wait_until(__atomic_load_n(&submitter.ring->head.closed, __ATOMIC_RELAXED)));
	require(wait_until_sleeping(getppid()) && !submit_entry(&submitter, 1, INLINE_SIZE));
	require(request_credit(&submitter, INLINE_SIZE) == -EAGAIN);
	return try_publish(pub, 1, INLINE_SIZE) == 1;
}

TEST_F(wait, blocked_waiter_revokes_credit_and_prevents_new_credit)
{
	int ready_pipe[2];
	pid_t child;
	char byte;

	check_result(pipe(ready_pipe));
	child = run_in_child(expect_credit_revoked(self->pub, ready_pipe[1]));
	close(ready_pipe[1]);
	ASSERT_EQ(1, read(ready_pipe[0], &byte, 1));
	EXPECT_EQ(1, wait_for_message(&self->waiter));
	EXPECT_TRUE(wait_for_success(child));
}

/*
 * Publishes each message just as the reader starts to wait again. The next message is held back
 * until the reader has consumed this one, so a lost wake-up hangs the test.
 */
static bool publish_in_lockstep(int pub, const long *consumed_tag, long count)
{
	struct submitter submitter = create_submitter(pub);
	uint64_t seed = 1;

	pin_to_cpu(1);
	for (long tag = 1; tag <= count; tag++) {
		while (__atomic_load_n(consumed_tag, __ATOMIC_ACQUIRE) < tag - 1)
			sched_yield();
		spin_for_ns(get_random_below(&seed, 1000 << tag % 8));
		if (tag % 2)
			publish_message(pub, tag, INLINE_SIZE);
		else
			submit_or_publish(&submitter, tag, INLINE_SIZE);
		/* New credit races with the next wait, which must revoke it. */
		if (tag % 4 == 1)
			request_credit(&submitter, INLINE_SIZE);
	}
	return true;
}

TEST_F(wait, racing_publish_causes_no_lost_or_spurious_wake_up)
{
	long *consumed_tag = alloc_shared_memory(sizeof(*consumed_tag)),
	     count = SCALE_ITERATIONS(300);
	pid_t child = run_in_child(publish_in_lockstep(self->pub, consumed_tag, count));
	uint64_t seed = 2;

	pin_to_cpu(0);
	for (long tag = 1; tag <= count; tag++) {
		ASSERT_EQ(tag, wait_for_message(&self->waiter));
		__atomic_store_n(consumed_tag, tag, __ATOMIC_RELEASE);
		spin_for_ns(get_random_below(&seed, 20000));
	}
	EXPECT_TRUE(wait_for_success(child));
}

TEST(only_deliveries_trigger_edge_triggered_epoll)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int pub = create_publisher("t"), sub = create_subscriber("t", .queue.depth = 2);
	int epoll = check_result(epoll_create1(0));

	check_result(epoll_ctl(epoll, EPOLL_CTL_ADD, sub, &event));
	for (int tag = 1; tag <= 4; tag++) {
		publish_message(pub, tag, INLINE_SIZE);
		EXPECT_EQ(tag <= 2, epoll_wait(epoll, &event, 1, 0));
		EXPECT_EQ(0, epoll_wait(epoll, &event, 1, 0));
	}
}

TEST(an_epoll_allows_credit_only_between_a_wake_up_and_its_next_poll)
{
	const uint32_t modes[] = { 0, EPOLLET };
	struct submitter submitter = create_submitter(create_publisher("t"));
	struct reader reader = create_reader(IN_PLACE, "t");

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct epoll_event event = { .events = EPOLLIN | modes[i] };
		int epoll = check_result(epoll_create1(0));

		check_result(epoll_ctl(epoll, EPOLL_CTL_ADD, reader.fd, &event));
		ASSERT_EQ(-EAGAIN, request_credit(&submitter, INLINE_SIZE));
		publish_message(submitter.fd, 1, INLINE_SIZE);
		ASSERT_EQ(1, consume_message(&reader, INLINE_SIZE));
		ASSERT_EQ(0, try_submit(&submitter, 2, INLINE_SIZE));
		ASSERT_EQ(1, epoll_wait(epoll, &event, 1, 0));
		ASSERT_EQ(-EAGAIN, try_submit(&submitter, 3, INLINE_SIZE));
		ASSERT_EQ(2, consume_message(&reader, INLINE_SIZE));

		/* A poll that finds a slot revokes the credit too. */
		publish_message(submitter.fd, 3, INLINE_SIZE);
		ASSERT_EQ(0, try_submit(&submitter, 4, INLINE_SIZE));
		ASSERT_EQ(1, epoll_wait(epoll, &event, 1, 0));
		ASSERT_EQ(-EAGAIN, try_submit(&submitter, 5, INLINE_SIZE));
		ASSERT_EQ(3, consume_message(&reader, INLINE_SIZE));
		ASSERT_EQ(4, consume_message(&reader, INLINE_SIZE));
		check_result(close(epoll));
		ASSERT_LT(0, request_credit(&submitter, INLINE_SIZE));
	}
}

TEST(an_idle_multishot_poll_prevents_credit_after_each_completion)
{
	struct submitter submitter = create_submitter(create_publisher("t"));
	struct waiter waiter = {};

	open_waiter(&waiter, URING_MULTISHOT);
	for (long tag = 1; tag <= 3; tag++) {
		publish_message(submitter.fd, tag, INLINE_SIZE);
		ASSERT_EQ(tag, wait_for_message(&waiter));
		ASSERT_EQ(waiter.multishot_armed,
			  request_credit(&submitter, INLINE_SIZE) == -EAGAIN);
	}
	check_result(try_ioctl(submitter.fd, TOPIC_IOC_CLOSE_TOPIC, 0));
}

TEST(a_wait_ends_at_its_deadline_or_on_a_signal)
{
	int pub = create_publisher("t"), sub = create_subscriber("t", .blocking_io = true);
	uint64_t deadline_ns = get_monotonic_ns() + 20 * MS;
	pid_t children[2];

	EXPECT_EQ(-ETIMEDOUT, try_ioctl(sub, TOPIC_IOC_WAIT, &deadline_ns));
	EXPECT_LE(deadline_ns, get_monotonic_ns());

	catch_signal(SIGUSR1);
	children[0] = run_in_child(try_ioctl(sub, TOPIC_IOC_WAIT, NULL) == -EINTR);
	children[1] = run_in_child(receive_message(sub, INLINE_SIZE) == -EINTR);
	for (int i = 0; i < 2; i++) {
		ASSERT_TRUE(wait_until_sleeping(children[i]));
		check_result(kill(children[i], SIGUSR1));
		EXPECT_TRUE(wait_for_success(children[i]));
	}
	publish_message(pub, 1, INLINE_SIZE);
	EXPECT_EQ(0, try_ioctl(sub, TOPIC_IOC_WAIT, &deadline_ns));
}

static bool read_until_eof(int sub, uint8_t *receive_counts)
{
	long tag;

	while ((tag = receive_message(sub, 200)) > 0)
		__atomic_add_fetch(&receive_counts[tag], 1, __ATOMIC_RELAXED);
	return !tag;
}

TEST(readers_that_share_a_descriptor_get_each_message_once)
{
	int pub = create_publisher("t", .contract.blocking = 1, .blocking_io = true),
	    count = SCALE_ITERATIONS(600);
	int sub = create_subscriber("t", .queue = { .policy = TOPIC_POLICY_BLOCK, .depth = 16 },
				    .blocking_io = true);
	uint8_t *receive_counts = alloc_shared_memory(count + 1);
	pid_t children[3];

	for (int i = 0; i < 3; i++)
		children[i] = run_in_child(read_until_eof(sub, receive_counts));
	publish_range(pub, 1, count, 200);
	check_result(try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	for (int i = 0; i < 3; i++)
		ASSERT_TRUE(wait_for_success(children[i]));
	for (int tag = 1; tag <= count; tag++)
		ASSERT_EQ(1, receive_counts[tag]);
}

TEST(a_pending_uring_read_takes_no_thread_and_can_be_cancelled)
{
	int pub = create_publisher("cancel"),
	    sub = create_subscriber("cancel", .blocking_io = true);
	struct io_uring_sqe *submission;
	struct topic_slot slot;
	struct io_uring uring;

	check_result(io_uring_queue_init(4, &uring, 0));
	submission = io_uring_get_sqe(&uring);
	io_uring_prep_read(submission, sub, &slot, sizeof(slot), 0);
	io_uring_sqe_set_data(submission, &slot);
	check_result(io_uring_submit(&uring));
	EXPECT_EQ(1, parse_field(read_file("/proc/self/status"), "Threads"));
	io_uring_prep_cancel(io_uring_get_sqe(&uring), &slot, 0);
	EXPECT_EQ(-ECANCELED, submit_and_wait(&uring) + submit_and_wait(&uring));
	publish_message(pub, 1, INLINE_SIZE);
	EXPECT_EQ(1, receive_message(sub, INLINE_SIZE));

	io_uring_prep_read(io_uring_get_sqe(&uring), sub, &slot, sizeof(slot), 0);
	check_result(io_uring_submit(&uring));
	check_result(try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	EXPECT_EQ(0, submit_and_wait(&uring));
}

TEST(uring_write_waits_for_a_blocking_subscriber_and_publishes_once)
{
	int pub = create_publisher("write", .contract.blocking = 1, .blocking_io = true);
	int sub = create_subscriber("write", .queue = { .policy = TOPIC_POLICY_BLOCK, .depth = 1 });
	struct io_uring uring;
	char payload[POOLED_SIZE];

	fill_payload(payload, POOLED_SIZE, 0);
	publish_message(pub, 1, INLINE_SIZE);
	check_result(io_uring_queue_init(4, &uring, 0));
	io_uring_prep_write(io_uring_get_sqe(&uring), pub, payload, POOLED_SIZE, 0);
	check_result(io_uring_submit(&uring));
	EXPECT_EQ(0, io_uring_cq_ready(&uring));
	ASSERT_EQ(1, receive_message(sub, INLINE_SIZE));
	ASSERT_EQ(POOLED_SIZE, submit_and_wait(&uring));
	ASSERT_EQ(0, receive_message(sub, POOLED_SIZE));
	ASSERT_COUNTS(sub, .received = 2);
	check_result(try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0));
}

TEST_HARNESS_MAIN
