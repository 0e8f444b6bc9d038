// SPDX-License-Identifier: MIT
/* Receiving through the caller's io_uring, and using the library where io_uring is forbidden. */
#include <dirent.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <liburing.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/topic.h>

#include "support.h"

enum {
	READ_USER_DATA = 1,
	CANCEL_USER_DATA
};

FIXTURE(uring)
{
	struct io_uring ring;
	struct topicdev_publisher *pub;
	struct topicdev_subscriber *sub;
	struct topicdev_reader *reader;
};

FIXTURE_VARIANT(uring)
{
	int buffer_group;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(uring, single) { TOPICDEV_NO_BUFFER_GROUP };
FIXTURE_VARIANT_ADD(uring, buffers) { 3 };
/* clang-format on */

FIXTURE_SETUP(uring)
{
	ASSERT_EQ(0, io_uring_queue_init(8, &self->ring, 0));
	self->sub = create_subscriber(.depth = 2000);
	self->pub = create_publisher();
	ASSERT_OK(topicdev_reader_open(&self->reader, self->sub, &self->ring, READ_USER_DATA,
				       variant->buffer_group));
}

static int64_t read_number(struct io_uring *ring, struct topicdev_reader *reader)
{
	const struct topicdev_message *message;
	struct io_uring_cqe *completion;
	int64_t ret;

	while ((ret = topicdev_reader_next(reader, &message)) == -EAGAIN) {
		io_uring_submit_and_wait(ring, 1);
		while (!io_uring_peek_cqe(ring, &completion)) {
			if (completion->user_data == READ_USER_DATA)
				topicdev_reader_complete(reader, completion);
			io_uring_cqe_seen(ring, completion);
		}
	}
	if (ret <= 0)
		return ret ?: -EPIPE;
	ret = message->lost ? -EIO : get_message_number(message);
	topicdev_release(message);
	return ret;
}

FIXTURE_TEARDOWN(uring)
{
	EXPECT_LE(0, topicdev_reader_cancel(self->reader, CANCEL_USER_DATA));
	EXPECT_EQ(-ECANCELED, read_number(&self->ring, self->reader));
	EXPECT_EQ(0, topicdev_reader_close(self->reader));
	io_uring_queue_exit(&self->ring);
	close_endpoints(self->pub, self->sub);
}

static int count_threads(void)
{
	DIR *tasks = opendir("/proc/self/task");
	int count = -2;

	if (!tasks)
		abort();
	while (readdir(tasks))
		count++;
	closedir(tasks);
	return count;
}

TEST_F(uring, receives_every_message_without_a_worker_thread)
{
	int number = 0;

	/* First exceed io_uring's retry limit with single messages, then the buffers' capacity. */
	for (; number < 300; number++) {
		io_uring_submit(&self->ring);
		ASSERT_OK(publish_number(self->pub, number,
					 number % 2 ? 7 + number % 70 + 1 : POOLED_SIZE));
		ASSERT_EQ(number, read_number(&self->ring, self->reader));
		ASSERT_EQ(-EAGAIN,
			  topicdev_reader_next(self->reader,
					       &(const struct topicdev_message *){ NULL }));
	}
	for (int i = 0; i < 2000; i++)
		ASSERT_OK(publish_number(self->pub, number + i, i % 10 ? 64 : POOLED_SIZE));
	ASSERT_OK(topicdev_close_topic(self->pub));
	for (int i = 0; i < 2000; i++)
		ASSERT_EQ(number + i, read_number(&self->ring, self->reader));
	ASSERT_EQ(-EPIPE, read_number(&self->ring, self->reader));
	ASSERT_EQ(1, count_threads());
}

TEST_F(uring, is_multishot_if_the_kernel_supports_it)
{
	struct io_uring_probe *probe = io_uring_get_probe_ring(&self->ring);
	bool supported = io_uring_opcode_supported(probe, 49);

	io_uring_free_probe(probe);
	ASSERT_EQ(supported && variant->buffer_group >= 0,
		  topicdev_reader_is_multishot(self->reader));
}

TEST_F(uring, cancelling_loses_nothing)
{
	int64_t number;

	io_uring_submit(&self->ring);
	ASSERT_ERROR(EBUSY, "cancel", topicdev_reader_close(self->reader));
	ASSERT_OK(publish_number(self->pub, 1, POOLED_SIZE));
	ASSERT_EQ(1, topicdev_reader_cancel(self->reader, CANCEL_USER_DATA));
	number = read_number(&self->ring, self->reader);
	ASSERT_EQ(-ECANCELED, read_number(&self->ring, self->reader));
	ASSERT_OK(publish_number(self->pub, 2, 4));
	ASSERT_EQ(1, number == -ECANCELED ? receive_number(self->sub, 0) : number);
	ASSERT_EQ(2, receive_number(self->sub, 0));
}

TEST_F(uring, follows_a_replaced_topic)
{
	ASSERT_OK(publish_number(self->pub, 1, POOLED_SIZE));
	topicdev_publisher_close(self->pub);
	self->pub = create_publisher(.history = 1, .replace = true);
	ASSERT_EQ(1, read_number(&self->ring, self->reader));
	while (topicdev_wait_subscribers(self->pub, 1, 0) < 0) {
		struct io_uring_cqe *completion;

		ASSERT_EQ(-EAGAIN,
			  topicdev_reader_next(self->reader,
					       &(const struct topicdev_message *){ NULL }));
		io_uring_submit(&self->ring);
		if (!io_uring_peek_cqe(&self->ring, &completion)) {
			topicdev_reader_complete(self->reader, completion);
			io_uring_cqe_seen(&self->ring, completion);
		}
	}
	ASSERT_OK(publish_number(self->pub, 2, POOLED_SIZE));
	ASSERT_EQ(2, read_number(&self->ring, self->reader));
}

TEST_F(uring, reports_losses_at_the_end_once)
{
	for (int number = 0; number < 2005; number++)
		ASSERT_OK(publish_number(self->pub, number, 4));
	ASSERT_OK(topicdev_close_topic(self->pub));
	for (int number = 0; number < 2000; number++) {
		ASSERT_EQ(number, read_number(&self->ring, self->reader));
		if (number == 1998)
			EXPECT_EQ(0, topicdev_subscriber_take_loss(self->sub));
	}
	ASSERT_ERROR(EOVERFLOW, "5 messages", read_number(&self->ring, self->reader));
	EXPECT_EQ(5, topicdev_subscriber_take_loss(self->sub));
	EXPECT_EQ(-EPIPE, read_number(&self->ring, self->reader));
}

TEST_F(uring, reports_a_refusal_once_and_reads_the_next_topic)
{
	const struct topicdev_type required_type = { "Twist" }, other_type = { "String" };

	ASSERT_OK(topicdev_reader_cancel(self->reader, CANCEL_USER_DATA));
	ASSERT_EQ(-ECANCELED, read_number(&self->ring, self->reader));
	ASSERT_OK(topicdev_reader_close(self->reader));
	close_endpoints(self->pub, self->sub);
	self->sub = create_subscriber(.type = &required_type);
	ASSERT_OK(topicdev_reader_open(&self->reader, self->sub, &self->ring, READ_USER_DATA,
				       variant->buffer_group));
	io_uring_submit(&self->ring);

	topicdev_publisher_close(create_publisher(.type = &other_type));
	self->pub = create_publisher(.type = &required_type);
	ASSERT_OK(publish_number(self->pub, 1, POOLED_SIZE));
	ASSERT_ERROR(EPROTOTYPE, "'String', but 'Twist'", read_number(&self->ring, self->reader));
	EXPECT_EQ(1, read_number(&self->ring, self->reader));
}

TEST(ordinary_receives_work_where_io_uring_is_forbidden)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };
	struct topicdev_subscriber *sub;
	struct topicdev_publisher *pub;
	struct io_uring ring;

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		SKIP(return, "this kernel has no seccomp");
	ASSERT_EQ(-EPERM, io_uring_queue_init(8, &ring, 0));
	sub = create_subscriber();
	pub = create_publisher();
	ASSERT_OK(publish_number(pub, 1, POOLED_SIZE));
	ASSERT_EQ(1, receive_number(sub, TIMEOUT_NS));
	close_endpoints(pub, sub);
}

/* io_uring's waits are exclusive, and with DEFER_TASKRUN it polls again only after the burst. */
TEST(a_burst_completes_every_waiting_read)
{
	struct topicdev_subscriber *sub = create_subscriber();
	struct topicdev_publisher *pub = create_publisher();
	struct io_uring_cqe *completion;
	struct topic_slot slots[2];
	struct io_uring ring;

	if (is_kernel("5.10"))
		SKIP(return, "IORING_SETUP_DEFER_TASKRUN needs Linux 6.1");
	ASSERT_EQ(0, io_uring_queue_init(2, &ring,
					 IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN));
	for (int i = 0; i < 2; i++)
		io_uring_prep_read(io_uring_get_sqe(&ring), topicdev_subscriber_fd(sub), &slots[i],
				   sizeof(slots[i]), -1);
	ASSERT_EQ(2, io_uring_submit(&ring));
	for (int i = 0; i < 2; i++)
		ASSERT_OK(publish_number(pub, i, TOPIC_INLINE_SIZE));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, io_uring_wait_cqe(&ring, &completion));
		EXPECT_EQ(sizeof(slots[i]), completion->res);
		io_uring_cqe_seen(&ring, completion);
	}
	io_uring_queue_exit(&ring);
	close_endpoints(pub, sub);
}

TEST_HARNESS_MAIN
