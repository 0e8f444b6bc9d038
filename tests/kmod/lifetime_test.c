// SPDX-License-Identifier: MIT
/* Topic lifetime, end-of-stream conditions, and descriptors shared with other processes. */
#include <sys/socket.h>

#include "test.h"

#define REPLACEMENT "t", .contract.type = "New", .flags = TOPIC_CREATE_REPLACE

TEST(topic_exists_while_it_has_a_publisher_or_an_active_subscriber)
{
	int pub = create_publisher("t"), sub = create_subscriber("t");
	uint64_t id = get_topic_info(pub).id;
	struct topic_info info;

	close(sub);
	EXPECT_EQ(0, try_describe_topic("t", NULL));
	sub = create_subscriber("t");
	close(pub);
	ASSERT_EQ(0, try_describe_topic("t", &info));
	EXPECT_EQ(id, info.id);
	close(sub);
	EXPECT_EQ(-ENOENT, try_describe_topic("t", NULL));
	EXPECT_EQ(0, list_topics("t", &info, 1));
	EXPECT_LT(id, get_topic_info(create_publisher("t")).id);
}

static bool publish_and_raise_sigkill(long tag)
{
	publish_message(create_publisher("t"), tag, POOLED_SIZE);
	return !raise(SIGKILL);
}

TEST(subscribers_stay_attached_across_a_publisher_restart)
{
	struct topic_record record, last = {};
	int sub = create_subscriber("t");

	for (int tag = 1; tag <= 3; tag++, last = record) {
		ASSERT_TRUE(
			wait_for_death_by(run_in_child(publish_and_raise_sigkill(tag)), SIGKILL));
		ASSERT_EQ(tag, receive_record(sub, POOLED_SIZE, &record));
		EXPECT_EQ(tag - 1, record.sequence);
		EXPECT_NE(last.publisher, record.publisher);
		EXPECT_EQ(-EAGAIN, receive_message(sub, POOLED_SIZE));
		EXPECT_EQ(0, get_pending_events(sub, POLLIN));
	}
}

TEST(only_the_owner_replaces_and_only_with_no_publisher_left)
{
	int pub =
		create_publisher("t", .contract = { .type = "Old", .owner = ALICE, .mode = 0666 });
	int sub = create_subscriber("t");

	set_fs_credentials(ALICE, ALICE);
	EXPECT_EQ(-EPROTOTYPE, try_create_publisher(REPLACEMENT));
	close(pub);
	EXPECT_EQ(-EPROTOTYPE, try_create_publisher("t", .contract.type = "New"));
	set_fs_credentials(BOB, BOB);
	EXPECT_EQ(-EPROTOTYPE, try_create_publisher(REPLACEMENT));
	set_fs_credentials(ALICE, ALICE);
	close(create_publisher("t", .contract.type = "Old", .flags = TOPIC_CREATE_REPLACE));
	EXPECT_EQ(TOPIC_STATE_ATTACHED, get_status(sub).state);
	EXPECT_STREQ("New", get_topic_info(create_publisher(REPLACEMENT)).contract.type);
}

/* A subscriber with two queued messages, in each read mode. */
FIXTURE(backlog)
{
	struct reader reader;
	int pub;
};

FIXTURE_VARIANT(backlog)
{
	enum read_mode read_mode;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(backlog, read) { BY_COPY };
FIXTURE_VARIANT_ADD(backlog, reference) { BY_REFERENCE };
FIXTURE_VARIANT_ADD(backlog, ring) { BY_RING };
/* clang-format on */

FIXTURE_SETUP(backlog)
{
	self->pub = create_publisher("t", .contract.type = "Old");
	self->reader = create_reader(variant->read_mode, "t");
	publish_range(self->pub, 1, 2, POOLED_SIZE);
}

FIXTURE_TEARDOWN(backlog)
{
}

#define CONSUME() consume_message(&self->reader, POOLED_SIZE)

TEST_F(backlog, subscribers_of_a_replaced_topic_drain_get_estale_and_reattach)
{
	int sub = self->reader.fd, pub;
	struct topic_slot slot;

	EXPECT_EQ(-EISCONN, try_ioctl(sub, TOPIC_IOC_REATTACH, 0));
	close(self->pub);
	pub = create_publisher(REPLACEMENT);
	ASSERT_RESULT(publish_message(pub, 3, POOLED_SIZE), 0, 0);
	EXPECT_EQ(POLLIN | POLLHUP, get_pending_events(sub, POLLIN));
	EXPECT_EQ(-EBUSY, try_ioctl(sub, TOPIC_IOC_REATTACH, 0));
	ASSERT_EQ(1, CONSUME());
	ASSERT_EQ(2, CONSUME());
	ASSERT_EQ(-ESTALE, CONSUME());

	ASSERT_EQ(0, reattach_reader(&self->reader));
	EXPECT_EQ(0, get_pending_events(sub, POLLIN));
	ASSERT_RESULT(publish_message(pub, 4, POOLED_SIZE), 1, 0);
	ASSERT_EQ(4, acquire_message(&self->reader, POOLED_SIZE, &slot));
	/* Message 3 was published while the subscriber was detached, and counts as lost. */
	EXPECT_EQ(3, slot.record.ordinal);
	EXPECT_EQ(1, get_status(sub).rejected);
}

TEST_F(backlog, closing_drains_then_ends_and_frees_the_name)
{
	int pub;

	ASSERT_EQ(0, try_ioctl(self->pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	ASSERT_EQ(0, try_ioctl(self->pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	EXPECT_EQ(0, get_topic_info(self->pub).subscribers);
	EXPECT_EQ(TOPIC_STATE_CLOSED, get_status(self->reader.fd).state);
	EXPECT_EQ(POLLIN | POLLHUP, get_pending_events(self->reader.fd, POLLIN));
	EXPECT_EQ(POLLOUT | POLLHUP, get_pending_events(self->pub, POLLOUT));

	/* A SIGPIPE from these calls would kill the test. */
	EXPECT_EQ(-EPIPE, to_negative_errno(write(self->pub, "x", 1)));
	EXPECT_EQ(-EPIPE, try_publish(self->pub, 3, POOLED_SIZE));
	EXPECT_EQ(-EPIPE, try_acquire_loan(self->pub, POOLED_SIZE, &(struct loan){}));

	pub = create_publisher("t", .contract.type = "New");
	ASSERT_RESULT(publish_message(pub, 9, POOLED_SIZE), 0, 0);
	EXPECT_EQ(-EPIPE, try_publish(self->pub, 3, INLINE_SIZE));
	ASSERT_EQ(1, CONSUME());
	ASSERT_EQ(2, CONSUME());
	ASSERT_EQ(0, CONSUME());
	ASSERT_EQ(0, CONSUME());
	ASSERT_COUNTS(self->reader.fd, .received = 2);
}

TEST_F(backlog, a_shut_down_subscription_is_uncounted_and_drains)
{
	ASSERT_EQ(0, try_ioctl(self->reader.fd, TOPIC_IOC_SHUTDOWN, 0));
	ASSERT_EQ(0, try_ioctl(self->reader.fd, TOPIC_IOC_SHUTDOWN, 0));
	EXPECT_EQ(0, get_topic_info(self->pub).subscribers);
	ASSERT_RESULT(publish_message(self->pub, 3, POOLED_SIZE), 0, 0);
	close(self->pub);
	EXPECT_EQ(-ENOENT, try_describe_topic("t", NULL));
	ASSERT_EQ(1, CONSUME());
	ASSERT_EQ(2, CONSUME());
	ASSERT_EQ(0, CONSUME());
	EXPECT_EQ(-EPIPE, try_ioctl(self->reader.fd, TOPIC_IOC_REATTACH, 0));
	EXPECT_EQ(-EPIPE, try_ioctl(self->reader.fd, TOPIC_IOC_ENABLE, 1));
}

TEST_F(backlog, unsubscribing_keeps_the_backlog_and_counts_no_loss)
{
	ASSERT_EQ(0, try_ioctl(self->reader.fd, TOPIC_IOC_ENABLE, 0));
	EXPECT_EQ(0, get_topic_info(self->pub).subscribers);
	ASSERT_RESULT(publish_message(self->pub, 3, POOLED_SIZE), 0, 0);
	ASSERT_EQ(0, try_ioctl(self->reader.fd, TOPIC_IOC_ENABLE, 1));
	ASSERT_RESULT(publish_message(self->pub, 4, POOLED_SIZE), 1, 0);
	ASSERT_EQ(1, CONSUME());
	ASSERT_EQ(2, CONSUME());
	ASSERT_EQ(4, CONSUME());
	ASSERT_COUNTS(self->reader.fd, .received = 3);
}

TEST(publisher_can_be_disabled_and_enabled)
{
	int sub = create_subscriber("t"),
	    pub = create_publisher("t", .flags = TOPIC_CREATE_DISABLED);

	for (int tag = 1; tag <= 2; tag++) {
		EXPECT_EQ(0, get_topic_info(sub).publishers);
		EXPECT_EQ(-ENOTCONN, try_publish(pub, 9, POOLED_SIZE));
		ASSERT_EQ(0, try_ioctl(pub, TOPIC_IOC_ENABLE, 1));
		EXPECT_EQ(1, get_topic_info(sub).publishers);
		EXPECT_EQ(tag - 1, publish_message(pub, tag, INLINE_SIZE).sequence);
		ASSERT_EQ(0, try_ioctl(pub, TOPIC_IOC_ENABLE, 0));
	}
	EXPECT_TRUE(receive_range(sub, 1, 2, INLINE_SIZE));
}

TEST(one_publisher_closes_the_topic_for_all)
{
	int first = create_publisher("t", .contract.multi_publisher = 1),
	    second = create_publisher("t");
	int late;

	check_result(try_ioctl(first, TOPIC_IOC_CLOSE_TOPIC, 0));
	EXPECT_EQ(-EPIPE, try_publish(second, 1, INLINE_SIZE));
	late = create_subscriber("t");
	EXPECT_EQ(TOPIC_STATE_WAITING, get_status(late).state);

	/* The old publishers cannot affect a new topic with the same name. */
	create_publisher("t");
	EXPECT_EQ(0, try_ioctl(second, TOPIC_IOC_CLOSE_TOPIC, 0));
	close(first);
	close(second);
	EXPECT_EQ(TOPIC_STATE_ATTACHED, get_status(late).state);
	EXPECT_EQ(1, get_topic_info(late).publishers);
}

TEST(a_message_that_is_held_outlives_its_topic_and_a_reattachment)
{
	struct reader reader = create_reader(BY_RING, "t");
	int pub = create_publisher("t");
	struct topic_slot held;
	const char *old_pool;

	publish_message(pub, 1, POOLED_SIZE);
	ASSERT_EQ(1, acquire_message(&reader, 0, &held));
	old_pool = map_shared(reader.fd, TOPIC_MMAP_POOL, MIB, PROT_READ);
	check_result(try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	close(pub);
	ASSERT_EQ(0, reattach_reader(&reader));

	pub = create_publisher("t");
	for (int tag = 2; tag < 10; tag++) {
		publish_message(pub, tag, POOLED_SIZE);
		ASSERT_EQ(tag, consume_message(&reader, 0));
	}
	EXPECT_TRUE(is_payload_valid(old_pool + held.reference.offset, POOLED_SIZE, 1));
	release_ticket(&reader, held.record.ticket);
	ASSERT_COUNTS(reader.fd, .received = 9);
}

TEST(closing_wakes_every_kind_of_waiter)
{
	int pub = create_publisher("t"), sub = create_subscriber("t", .blocking_io = true);
	pid_t waiters[] = {
		run_in_child(receive_message(sub, INLINE_SIZE) == 0),
		run_in_child(try_ioctl(sub, TOPIC_IOC_WAIT, NULL) == 0),
		run_in_child(wait_for_events(sub, POLLIN)),
		run_in_child(wait_for_events(pub, POLLHUP)),
	};

	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		ASSERT_TRUE(wait_until_sleeping(waiters[i]));
	check_result(try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		EXPECT_TRUE(wait_for_success(waiters[i]));
}

static void *receive_in_thread(void *sub)
{
	return (void *)receive_message(*(int *)sub, INLINE_SIZE);
}

TEST(close_or_shutdown_racing_with_a_blocking_read_wakes_it)
{
	for (int round = 0; round < SCALE_ITERATIONS(100); round++) {
		int pub = create_publisher("t"), sub = create_subscriber("t", .blocking_io = true);
		pthread_t thread;
		void *result;

		ASSERT_EQ(0, pthread_create(&thread, NULL, receive_in_thread, &sub));
		spin_for_ns(round / 2 % 25 * 20000);
		check_result(round % 2 ? try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0) :
					 try_ioctl(sub, TOPIC_IOC_SHUTDOWN, 0));
		ASSERT_EQ(0, pthread_join(thread, &result));
		ASSERT_EQ(NULL, result);
		close(pub);
		close(sub);
	}
}

TEST(subscription_ends_with_its_last_descriptor_or_mapping)
{
	int pub = create_publisher("t"), sub = create_subscriber("t"),
	    copy = check_result(dup(sub));
	void *ring = map_shared(sub, TOPIC_MMAP_RING, PAGE, PROT_READ);

	close(sub);
	publish_message(pub, 1, INLINE_SIZE);
	EXPECT_EQ(1, receive_message(copy, INLINE_SIZE));
	close(copy);
	EXPECT_EQ(1, get_topic_info(pub).subscribers);
	check_result(munmap(ring, PAGE));
	EXPECT_EQ(0, get_topic_info(pub).subscribers);
}

TEST(passed_descriptors_outlive_the_creating_process)
{
	int sockets[2], pub, sub;

	check_result(socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets));
	ASSERT_TRUE(wait_for_success(
		run_in_child(pass_descriptor(sockets[0], create_publisher("t")) > 0 &&
			     pass_descriptor(sockets[0], create_subscriber("t")) > 0)));
	pub = check_result(pass_descriptor(sockets[1], -1));
	sub = check_result(pass_descriptor(sockets[1], -1));
	publish_message(pub, 1, POOLED_SIZE);
	EXPECT_EQ(1, receive_message(sub, POOLED_SIZE));
	close(pub);
	EXPECT_EQ(1, get_peers(sub).left);
}

TEST_F(backlog, a_child_that_exits_execs_or_is_killed_changes_nothing)
{
	struct loan loan = acquire_loan(self->pub, POOLED_SIZE);
	char *pool = map_pool_writable(self->pub);

	fill_payload(pool + loan.offset, POOLED_SIZE, 3);
	get_peers(self->pub);
	get_peers(self->reader.fd);
	ASSERT_TRUE(wait_for_success(run_in_child(true)));
	ASSERT_TRUE(wait_for_success(run_in_child(!execlp("true", "true", NULL))));
	kill_and_reap(run_in_child(!pause()));

	EXPECT_EQ(0, get_pending_events(self->pub, POLLPRI) |
			     get_pending_events(self->reader.fd, POLLPRI));
	ASSERT_EQ(1, try_commit_loan(self->pub, loan.id, 3, POOLED_SIZE));
	for (int tag = 1; tag <= 3; tag++)
		ASSERT_EQ(tag, CONSUME());
}

static bool close_and_pause(int pub, int sub)
{
	return !close(pub) && !close(sub) && !pause();
}

/* After fork() the library closes the descriptors, but the module must exclude the mappings. */
TEST(forked_child_inherits_no_mapping_that_keeps_the_topic_alive)
{
	struct reader reader = create_reader(BY_RING, "t");
	int pub = create_publisher("t");
	char *pool = map_pool_writable(pub);
	pid_t child = run_in_child(close_and_pause(pub, reader.fd));

	ASSERT_TRUE(wait_until_sleeping(child));
	check_result(munmap(pool, POOL_MAP_SIZE));
	close(pub);
	close_reader(&reader);
	EXPECT_EQ(-ENOENT, try_describe_topic("t", NULL));
	kill_and_reap(child);
}

TEST(shutdown_allows_a_new_publisher_while_the_descriptor_is_open)
{
	int pub = create_publisher("t"), sub = create_subscriber("t");

	check_result(try_ioctl(pub, TOPIC_IOC_SHUTDOWN, 0));
	EXPECT_EQ(-EPIPE, try_publish(pub, 1, INLINE_SIZE));
	EXPECT_EQ(-EPIPE, try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	publish_message(create_publisher("t"), 2, INLINE_SIZE);
	EXPECT_EQ(2, receive_message(sub, INLINE_SIZE));
}

TEST_HARNESS_MAIN
