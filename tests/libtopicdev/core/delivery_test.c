// SPDX-License-Identifier: MIT
/* Publishing and receiving through the library, by copy and by loan. */
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "support.h"

TEST(payloads_of_every_size_arrive_intact_and_aligned)
{
	static const size_t sizes[] = { 0, 1, 79, 80, 81, 4096, 4097, 40 << 20 };
	struct topicdev_subscriber *sub = create_subscriber();
	struct topicdev_publisher *pub = create_publisher();
	unsigned char *payload = calloc(1, 40 << 20);
	const struct topicdev_message *message;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		uint64_t before = topicdev_now_ns();

		for (size_t offset = 0; offset < sizes[i]; offset += 1 + offset / 100)
			payload[offset] = offset + i;
		ASSERT_OK(topicdev_publish(pub, payload, sizes[i], NULL));
		ASSERT_EQ(1, topicdev_receive(sub, &message, 0));
		ASSERT_EQ(sizes[i], message->size);
		ASSERT_EQ(i, message->sequence);
		ASSERT_EQ(0, (uintptr_t)message->data % 16);
		ASSERT_EQ(0, memcmp(payload, message->data, sizes[i]));
		ASSERT_LE(before, message->publish_time_ns);
		ASSERT_GE(topicdev_now_ns(), message->publish_time_ns);
		topicdev_release(message);
	}
	free(payload);
	close_endpoints(pub, sub);
}

TEST(receiving_makes_no_system_call)
{
	struct topicdev_publisher *pub = create_publisher();
	pid_t child = fork();

	if (!child) {
		struct topicdev_subscriber *sub =
			create_subscriber(.policy = TOPICDEV_DROP_OLDEST, .depth = 4);
		struct topicdev_status status = {};
		int failed = 0;

		/* The first receive maps the pool, so it precedes the seccomp filter. */
		while (status.offered < 10)
			topicdev_subscriber_status(sub, &status);
		failed |= receive_number(sub, 0) != 6;
		prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
		for (int number = 7; number < 10; number++)
			failed |= receive_number(sub, 0) != number;
		syscall(SYS_exit, failed || receive_number(sub, 0) != -EAGAIN);
	}
	ASSERT_EQ(1, topicdev_wait_subscribers(pub, 1, TIMEOUT_NS));
	for (int number = 0; number < 10; number++)
		ASSERT_OK(publish_number(pub, number, number % 2 ? 4 : POOLED_SIZE));
	ASSERT_TRUE(wait_for_success(child));
	topicdev_publisher_close(pub);
}

TEST(loans_are_shared_and_commit_in_any_order)
{
	struct topicdev_subscriber *sub = create_subscriber();
	struct topicdev_publisher *pub = create_publisher();
	const struct topicdev_message *message;
	struct topicdev_loan *loans[64], *extra;
	struct topicdev_status status;
	char *data;

	for (int i = 0; i < 64; i++) {
		ASSERT_OK(topicdev_borrow(pub, POOLED_SIZE, &loans[i]));
		ASSERT_EQ(0, (uintptr_t)loans[i]->data % 4096);
		memset(loans[i]->data, i, POOLED_SIZE);
	}
	ASSERT_ERROR(ENOBUFS, "64 loans", topicdev_borrow(pub, POOLED_SIZE, &extra));
	ASSERT_ERROR(EMSGSIZE, "loan of 5000", topicdev_commit(loans[7], POOLED_SIZE + 1, NULL));

	data = loans[7]->data;
	ASSERT_OK(topicdev_commit(loans[7], 100, NULL));
	ASSERT_EQ(1, topicdev_receive(sub, &message, 0));
	ASSERT_EQ(100, message->size);
	ASSERT_EQ(7, ((const char *)message->data)[99]);
	/* The subscriber sees a write to the loan, so the payload was not copied. */
	data[99] = 70;
	ASSERT_EQ(70, ((const volatile char *)message->data)[99]);

	for (int i = 0; i < 64; i++)
		topicdev_cancel(i == 7 ? NULL : loans[i]);
	ASSERT_OK(topicdev_publisher_status(pub, &status));
	ASSERT_EQ(0, status.held);
	ASSERT_EQ(1, status.published);
	close_endpoints(pub, sub);
}

TEST(a_batch_returns_the_number_of_published_messages)
{
	struct topicdev_subscriber *sub = create_subscriber(.depth = 1000);
	struct topicdev_publisher *pub = create_publisher(.max_size = 4);
	const struct topicdev_message *messages[1000];
	struct topicdev_outgoing batch[700] = {};
	struct topicdev_result result;
	uint32_t numbers[700];

	for (uint32_t i = 0; i < 700; i++) {
		numbers[i] = i;
		batch[i] = (struct topicdev_outgoing){ &numbers[i], i == 600 ? 5 : 4, 1000 + i };
	}
	ASSERT_EQ(600, topicdev_publish_batch(pub, batch, 700, 0, &result));
	ASSERT_EQ(600, result.delivered);
	ASSERT_EQ(599, result.sequence);
	ASSERT_ERROR(EMSGSIZE, "5 bytes", topicdev_publish_batch(pub, batch + 600, 100, 0, NULL));
	ASSERT_EQ(600, topicdev_receive_batch(sub, messages, 1000, 0));
	for (int i = 0; i < 600; i++) {
		ASSERT_EQ(i, get_message_number(messages[i]));
		ASSERT_EQ(1000 + i, messages[i]->source_time_ns);
	}
	close_endpoints(pub, sub);
}

TEST(max_held_limits_held_messages_without_loss)
{
	struct topicdev_subscriber *sub = create_subscriber(.max_held = 2, .depth = 3);
	struct topicdev_publisher *pub = create_publisher();
	const struct topicdev_message *held[3];

	for (int number = 0; number < 3; number++)
		ASSERT_OK(publish_number(pub, number, POOLED_SIZE));
	ASSERT_EQ(2, topicdev_receive_batch(sub, held, 3, 0));
	ASSERT_ERROR(ENOBUFS, "max_held", receive_number(sub, 0));
	topicdev_release(held[1]);
	for (int number = 3; number < 100; number++) {
		ASSERT_OK(publish_number(pub, number, POOLED_SIZE));
		ASSERT_EQ(number - 1, receive_number(sub, 0));
	}
	ASSERT_EQ(0, get_message_number(held[0]));
	close_endpoints(pub, sub);
}

TEST(receive_and_blocking_publish_time_out)
{
	struct topicdev_subscriber *sub =
		create_subscriber(.policy = TOPICDEV_BLOCK, .depth = 1, .spin_ns = MS);
	struct topicdev_publisher *pub = create_publisher(.allow_blocking = true);
	struct topicdev_outgoing message = { "four", 4 };
	uint64_t start_ns = topicdev_now_ns();

	ASSERT_ERROR(EAGAIN, "no message", receive_number(sub, 0));
	ASSERT_ERROR(ETIMEDOUT, _metadata->name, receive_number(sub, 20 * MS));
	ASSERT_LE(start_ns + 20 * MS, topicdev_now_ns());
	ASSERT_OK(publish_number(pub, 1, 4));
	ASSERT_ERROR(EAGAIN, "full", topicdev_publish_batch(pub, &message, 1, 0, NULL));
	ASSERT_ERROR(ETIMEDOUT, "blocking", topicdev_publish_batch(pub, &message, 1, MS, NULL));
	ASSERT_EQ(0, get_poll_events(topicdev_publisher_fd(pub)) & POLLOUT);
	ASSERT_EQ(1, receive_number(sub, 0));
	ASSERT_EQ(POLLOUT, get_poll_events(topicdev_publisher_fd(pub)) & POLLOUT);
	close_endpoints(pub, sub);
}

TEST(a_populated_pool_does_not_grow)
{
	struct topicdev_subscriber *sub = create_subscriber();
	struct topicdev_publisher *pub = create_publisher();
	struct topicdev_topic *topic;

	ASSERT_OK(topicdev_publisher_populate(pub, POOLED_SIZE, 20));
	ASSERT_OK(topicdev_subscriber_populate(sub));
	for (int number = 0; number < 20; number++)
		ASSERT_OK(publish_number(pub, number, POOLED_SIZE));
	ASSERT_OK(topicdev_publisher_topic(pub, &topic));
	ASSERT_EQ(20 * 8192, topic->pool_bytes);
	ASSERT_EQ(0, receive_number(sub, 0));
	ASSERT_ERROR(ENOSPC, "do not fit", topicdev_publisher_populate(pub, 64 << 20, 100000));
	free(topic);
	close_endpoints(pub, sub);
}

/* Not instrumented, because the sanitizer's shadow memory would cause page faults too. */
static __attribute__((noinline, no_sanitize_address)) void write_byte(volatile char *byte)
{
	*byte = 1;
}

TEST(populate_prefaults_buffers_at_offsets_beyond_freed_ones)
{
	struct topicdev_subscriber *sub = create_subscriber();
	struct topicdev_publisher *pub = create_publisher();
	struct rusage before, after;
	struct topicdev_loan *loan;

	for (int number = 0; number < 20; number++)
		ASSERT_OK(publish_number(pub, number, POOLED_SIZE));
	topicdev_subscriber_close(sub);
	ASSERT_OK(topicdev_publisher_populate(pub, 1 << 20, 1));
	ASSERT_OK(topicdev_borrow(pub, 1 << 20, &loan));
	/* Run this code once beforehand, because its first execution can cause page faults. */
	write_byte((char *)&before);
	getrusage(RUSAGE_THREAD, &after);
	getrusage(RUSAGE_THREAD, &before);
	write_byte(loan->data);
	getrusage(RUSAGE_THREAD, &after);
	EXPECT_EQ(before.ru_minflt, after.ru_minflt);
	topicdev_publisher_close(pub);
}

#define RACE_MESSAGE_COUNT 10000

FIXTURE(race){};

FIXTURE_VARIANT(race)
{
	enum topicdev_policy policy;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(race, reject_newest) { TOPICDEV_REJECT_NEWEST };
FIXTURE_VARIANT_ADD(race, drop_oldest) { TOPICDEV_DROP_OLDEST };
FIXTURE_VARIANT_ADD(race, keep_latest) { TOPICDEV_KEEP_LATEST };
FIXTURE_VARIANT_ADD(race, block) { TOPICDEV_BLOCK };
/* clang-format on */

FIXTURE_SETUP(race)
{
}

FIXTURE_TEARDOWN(race)
{
}

static void *publish_numbers(void *pub)
{
	for (int number = 0; number < RACE_MESSAGE_COUNT; number++)
		publish_number(pub, number, number % 3 ? 80 : 100);
	topicdev_close_topic(pub);
	return NULL;
}

TEST_F_TIMEOUT(race, subscriber_and_kernel_counts_agree, 120)
{
	struct topicdev_subscriber *sub =
		create_subscriber(.policy = variant->policy, .depth = 2, .spin_ns = MS / 10);
	struct topicdev_publisher *pub = create_publisher(.allow_blocking = true);
	const struct topicdev_message *message;
	uint64_t next_sequence = 0, received = 0;
	struct topicdev_status status;
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, publish_numbers, pub));
	for (; topicdev_receive(sub, &message, TIMEOUT_NS) > 0; received++) {
		ASSERT_EQ(next_sequence + message->lost, message->sequence);
		ASSERT_EQ(message->sequence, get_message_number(message));
		next_sequence = message->sequence + 1;
		topicdev_release(message);
	}
	pthread_join(thread, NULL);
	ASSERT_OK(topicdev_subscriber_status(sub, &status));
	ASSERT_EQ(received, status.received);
	ASSERT_EQ(RACE_MESSAGE_COUNT,
		  received + status.rejected + status.dropped + status.overwritten);
	ASSERT_EQ(0, status.held);
	ASSERT_TRUE(variant->policy != TOPICDEV_BLOCK || received == RACE_MESSAGE_COUNT);
	close_endpoints(pub, sub);
}

TEST_HARNESS_MAIN
