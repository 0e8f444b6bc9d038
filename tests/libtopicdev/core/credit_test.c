// SPDX-License-Identifier: MIT
/* Publishing and receiving through the submission ring, without system calls. */
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include <linux/topic.h>

#include "support.h"

#define WARM_UP_COUNT 16
#define RACE_MESSAGE_COUNT 20000

/* Returns mostly small sizes, but covers every size class. */
static size_t get_random_size(uint64_t *seed)
{
	return 8 +
	       get_random_below(seed, 64 << get_random_below(seed, 7) >> get_random_below(seed, 4));
}

/* Makes every ioctl and write on @fd fail. The mappings keep its endpoint open. */
static void disable_descriptor(int fd)
{
	int directory = open("/", O_RDONLY);

	if (directory < 0 || dup2(directory, fd) < 0)
		abort();
	close(directory);
}

/* Leaves @pub with new credit for @size, and @sub drained and with the submission ring mapped. */
static void warm_up(struct __test_metadata *_metadata, struct topicdev_publisher *pub,
		    struct topicdev_subscriber *sub, size_t size)
{
	struct topicdev_status status;

	for (int number = 0; number < WARM_UP_COUNT; number++) {
		if (number == WARM_UP_COUNT - 1)
			ASSERT_OK(topicdev_publisher_status(pub, &status));
		ASSERT_OK(publish_number(pub, number, size));
		ASSERT_EQ(number, receive_number(sub, 0));
	}
}

FIXTURE(policy){};

FIXTURE_VARIANT(policy)
{
	enum topicdev_policy policy;
	bool passive;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(policy, reject_newest) { TOPICDEV_REJECT_NEWEST };
FIXTURE_VARIANT_ADD(policy, drop_oldest) { TOPICDEV_DROP_OLDEST };
FIXTURE_VARIANT_ADD(policy, keep_latest) { TOPICDEV_KEEP_LATEST };
FIXTURE_VARIANT_ADD(policy, block) { TOPICDEV_BLOCK };
FIXTURE_VARIANT_ADD(policy, passive) { TOPICDEV_REJECT_NEWEST, true };
/* clang-format on */

FIXTURE_SETUP(policy)
{
}

FIXTURE_TEARDOWN(policy)
{
}

TEST_F(policy, publish_and_receive_make_no_system_call)
{
	static const size_t sizes[] = { 4, 80, 81, 324, TOPIC_SUBMISSION_MAX_SIZE };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct topicdev_publisher *pub = create_publisher(.allow_blocking = true);
		struct topicdev_subscriber *sub =
			create_subscriber(.policy = variant->policy, .passive = variant->passive);
		char payload[POOLED_SIZE] = { 42 };
		struct topicdev_outgoing outgoing = { payload, sizes[i], .source_time_ns = 7 };
		const struct topicdev_message *message;
		struct topicdev_result result;
		uint64_t start_ns;

		warm_up(_metadata, pub, sub, sizes[i]);
		disable_descriptor(topicdev_publisher_fd(pub));
		disable_descriptor(topicdev_subscriber_fd(sub));
		for (int number = 0; number < 10; number++)
			ASSERT_OK(publish_number(pub, number, sizes[i]));
		for (int number = 0; number < 10; number++)
			ASSERT_EQ(number, receive_number(sub, 0));

		start_ns = topicdev_now_ns();
		ASSERT_EQ(1, topicdev_publish_batch(pub, &outgoing, 1, 0, &result));
		EXPECT_EQ(!variant->passive, result.delivered);
		ASSERT_EQ(1, topicdev_receive(sub, &message, 0));
		EXPECT_EQ(WARM_UP_COUNT + 10, result.sequence);
		EXPECT_EQ(result.sequence, message->sequence);
		EXPECT_EQ(7, message->source_time_ns);
		EXPECT_EQ(0, message->lost);
		EXPECT_EQ(sizes[i] > 80, message->in_pool);
		EXPECT_EQ(0, (uintptr_t)message->data % 16);
		EXPECT_EQ(0, memcmp(payload, message->data, sizes[i]));
		EXPECT_LE(start_ns, message->publish_time_ns);
		EXPECT_GE(topicdev_now_ns(), message->publish_time_ns);
		EXPECT_EQ(-EAGAIN, receive_number(sub, 0));
		close_endpoints(pub, sub);
	}
}

/* A reference model of a queue and its policy. */
struct model {
	enum topicdev_policy policy;
	uint32_t depth;
	uint32_t numbers[64];
	uint32_t length;
	uint32_t next_number;
	struct topicdev_status counts;
};

static void remove_oldest(struct model *model, uint32_t count)
{
	model->length -= count;
	memmove(model->numbers, model->numbers + count, model->length * sizeof(*model->numbers));
}

static bool offer_to_model(struct model *model, uint32_t number)
{
	model->counts.offered++;
	if (model->length == model->depth && model->policy == TOPICDEV_DROP_OLDEST) {
		model->counts.dropped++;
		remove_oldest(model, 1);
	} else if (model->length == model->depth && model->policy == TOPICDEV_KEEP_LATEST) {
		model->counts.overwritten += model->length;
		remove_oldest(model, model->length);
	} else if (model->length == model->depth) {
		model->counts.rejected++;
		return false;
	}
	model->numbers[model->length++] = number;
	if (model->length > model->counts.peak)
		model->counts.peak = model->length;
	return true;
}

static void check_receive(struct __test_metadata *_metadata, struct topicdev_subscriber *sub,
			  struct model *model)
{
	const struct topicdev_message *message;

	ASSERT_EQ(model->length ? 1 : -EAGAIN, topicdev_receive(sub, &message, 0));
	if (!model->length)
		return;
	ASSERT_EQ(model->numbers[0], get_message_number(message));
	ASSERT_EQ(model->numbers[0], message->sequence);
	ASSERT_EQ(model->numbers[0] - model->next_number, message->lost);
	model->next_number = model->numbers[0] + 1;
	model->counts.received++;
	remove_oldest(model, 1);
	topicdev_release(message);
}

static void check_counts(struct __test_metadata *_metadata, struct topicdev_subscriber *sub,
			 const struct model *model)
{
	struct topicdev_status status;

	ASSERT_OK(topicdev_subscriber_status(sub, &status));
	ASSERT_EQ(model->counts.offered, status.offered);
	ASSERT_EQ(model->counts.received, status.received);
	ASSERT_EQ(model->length, status.queued);
	ASSERT_EQ(model->counts.rejected, status.rejected);
	ASSERT_EQ(model->counts.dropped, status.dropped);
	ASSERT_EQ(model->counts.overwritten, status.overwritten);
	ASSERT_EQ(model->counts.peak, status.peak);
	ASSERT_EQ(0, status.held);
}

static void check_publish(struct __test_metadata *_metadata, struct topicdev_publisher *pub,
			  struct model models[2], uint32_t number, size_t size, bool passive)
{
	char payload[POOLED_SIZE] = {};
	struct topicdev_outgoing outgoing = { payload, size };
	struct topicdev_result result;
	uint32_t delivered = 0;

	write_message_number(payload, size, number);
	ASSERT_EQ(1, topicdev_publish_batch(pub, &outgoing, 1, 0, &result));
	delivered += offer_to_model(&models[0], number) && !passive;
	delivered += offer_to_model(&models[1], number);
	ASSERT_EQ(number, result.sequence);
	ASSERT_EQ(delivered, result.delivered);
	ASSERT_EQ(2 - passive - delivered, result.rejected);
}

TEST_F(policy, results_counts_and_order_match_a_model)
{
	for (uint64_t round = 1; round <= 12; round++) {
		struct topicdev_publisher *pub = create_publisher(.allow_blocking = true);
		struct model models[2] = { { variant->policy, round % 3 ? 5 * round : 1 },
					   { round % 3, 40 } };
		struct topicdev_subscriber *subs[2];
		uint64_t seed = round;
		uint32_t number = 0;

		for (int i = 0; i < 2; i++)
			subs[i] = create_subscriber(.policy = models[i].policy,
						    .depth = models[i].depth,
						    .passive = variant->passive && !i);
		for (int step = 0; step < 300; step++) {
			uint32_t operation = get_random_below(&seed, 16),
				 index = get_random_below(&seed, 2);

			for (uint32_t count = get_random_below(&seed, 24); count; count--) {
				bool would_block = variant->policy == TOPICDEV_BLOCK &&
						   models[0].length == models[0].depth;

				if (operation > 5 || would_block)
					check_receive(_metadata, subs[index], &models[index]);
				else
					check_publish(_metadata, pub, models, number++,
						      round % 2 ? get_random_size(&seed) : 64,
						      variant->passive);
			}
			if (operation == 15)
				check_counts(_metadata, subs[index], &models[index]);
		}
		for (int i = 0; i < 2; i++) {
			check_counts(_metadata, subs[i], &models[i]);
			topicdev_subscriber_close(subs[i]);
		}
		topicdev_publisher_close(pub);
	}
}

struct publisher_thread {
	struct topicdev_publisher *pub;
	uint32_t index;
	uint32_t *running_count;
	uint64_t rejected;
	pthread_t thread;
};

/* Publishes the even or the odd numbers. The last thread to finish closes the topic. */
static void *publish_numbers(void *arg)
{
	struct publisher_thread *publisher_thread = arg;
	uint64_t seed = publisher_thread->index + 1;
	struct topicdev_status status;
	struct topicdev_result result;
	char payload[POOLED_SIZE];

	for (uint32_t number = publisher_thread->index; number < RACE_MESSAGE_COUNT; number += 2) {
		size_t size = number % 2048 < 1024 ? 8 : get_random_size(&seed);

		write_message_number(payload, size, number);
		if (topicdev_publish(publisher_thread->pub, payload, size, &result))
			abort();
		publisher_thread->rejected += result.rejected;
		if (!get_random_below(&seed, 200))
			topicdev_publisher_status(publisher_thread->pub, &status);
	}
	if (!__atomic_sub_fetch(publisher_thread->running_count, 1, __ATOMIC_ACQ_REL))
		topicdev_close_topic(publisher_thread->pub);
	return NULL;
}

TEST_F(policy, threads_share_a_publisher_while_a_reader_races_with_flushes)
{
	struct topicdev_publisher *pub = create_publisher(.allow_blocking = true);
	struct topicdev_subscriber *sub =
		create_subscriber(.policy = variant->policy, .passive = variant->passive,
				  .depth = 50, .spin_ns = 20000);
	uint64_t next_sequence = 0, received = 0, last_time_ns = 0;
	const struct topicdev_message *message;
	int64_t last_numbers[2] = { -1, -1 };
	struct topicdev_status status;
	uint32_t running_count = 2;
	struct publisher_thread threads[2];
	int ret;

	for (uint32_t i = 0; i < 2; i++) {
		threads[i] = (struct publisher_thread){ pub, i, &running_count };
		ASSERT_EQ(0,
			  pthread_create(&threads[i].thread, NULL, publish_numbers, &threads[i]));
	}
	while ((ret = topicdev_receive(sub, &message, TIMEOUT_NS)) > 0) {
		int64_t number = get_message_number(message);

		ASSERT_LE(0, number);
		ASSERT_LT(last_numbers[number % 2], number);
		ASSERT_EQ(next_sequence + message->lost, message->sequence);
		ASSERT_LE(last_time_ns, message->publish_time_ns);
		last_numbers[number % 2] = number;
		next_sequence = message->sequence + 1;
		last_time_ns = message->publish_time_ns;
		received++;
		topicdev_release(message);
	}
	ASSERT_EQ(next_sequence < RACE_MESSAGE_COUNT ? -EOVERFLOW : 0, ret);
	ASSERT_EQ(RACE_MESSAGE_COUNT - next_sequence, topicdev_subscriber_take_loss(sub));
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, pthread_join(threads[i].thread, NULL));

	ASSERT_OK(topicdev_subscriber_status(sub, &status));
	EXPECT_EQ(RACE_MESSAGE_COUNT, status.offered);
	EXPECT_EQ(received, status.received);
	EXPECT_EQ(RACE_MESSAGE_COUNT,
		  received + status.rejected + status.dropped + status.overwritten);
	EXPECT_EQ(variant->passive ? 0 : status.rejected,
		  threads[0].rejected + threads[1].rejected);
	if (variant->policy == TOPICDEV_BLOCK)
		EXPECT_EQ(RACE_MESSAGE_COUNT, received);
	close_endpoints(pub, sub);
}

TEST(a_long_batch_with_loans_and_pooled_messages_keeps_its_order)
{
	struct topicdev_subscriber *sub = create_subscriber(.depth = 600);
	struct topicdev_publisher *pub = create_publisher();
	static struct topicdev_outgoing messages[700];
	static uint32_t payloads[700][POOLED_SIZE / 4];
	struct topicdev_result result;

	for (uint32_t i = 0; i < ARRAY_SIZE(messages); i++) {
		uint32_t word_count = i == 400 ? POOLED_SIZE / 4 : 1 + i % 50, *words = payloads[i];

		messages[i] = (struct topicdev_outgoing){ words, word_count * 4 };
		if (i == 100) {
			ASSERT_OK(topicdev_borrow(pub, messages[i].size, &messages[i].loan));
			words = messages[i].loan->data;
		}
		words[0] = i;
		words[word_count - 1] = i;
	}
	ASSERT_EQ(700, topicdev_publish_batch(pub, messages, 700, 0, &result));
	EXPECT_EQ(699, result.sequence);
	EXPECT_EQ(600, result.delivered);
	EXPECT_EQ(100, result.rejected);
	for (int number = 0; number < 600; number++)
		ASSERT_EQ(number, receive_number(sub, 0));
	EXPECT_EQ(-EAGAIN, receive_number(sub, 0));
	close_endpoints(pub, sub);
}

TEST(max_held_counts_messages_from_the_submission_ring)
{
	struct topicdev_subscriber *sub = create_subscriber(.max_held = 2);
	struct topicdev_publisher *pub = create_publisher();
	const struct topicdev_message *held[3];
	struct topicdev_status status;

	warm_up(_metadata, pub, sub, 324);
	for (int number = 0; number < 3; number++)
		ASSERT_OK(publish_number(pub, number, 324));
	ASSERT_EQ(2, topicdev_receive_batch(sub, held, 3, 0));
	ASSERT_ERROR(ENOBUFS, "max_held", topicdev_receive(sub, &held[2], 0));
	ASSERT_OK(topicdev_subscriber_status(sub, &status));
	EXPECT_EQ(2, status.held);

	/* The submission ring is reused meanwhile. */
	for (int number = 3; number < 200; number++)
		ASSERT_OK(publish_number(pub, number, 324));
	EXPECT_EQ(0, get_message_number(held[0]));
	EXPECT_EQ(1, get_message_number(held[1]));
	topicdev_release(held[0]);
	EXPECT_EQ(2, receive_number(sub, 0));
	close_endpoints(pub, sub);
}

TEST(min_depth_is_at_most_the_depth_and_applies_only_under_memory_pressure)
{
	struct topicdev_subscriber *sub;
	struct topicdev_status status;

	ASSERT_ERROR(EINVAL, "min_depth 9 is above depth 8",
		     topicdev_subscriber_open(&sub, "t",
					      SUBSCRIBER_OPTIONS(.depth = 8, .min_depth = 9)));
	sub = create_subscriber(.min_depth = 2);
	ASSERT_OK(topicdev_subscriber_status(sub, &status));
	EXPECT_EQ(256, status.depth);
	topicdev_subscriber_close(sub);
}

TEST(credit_is_revoked_by_fork_set_offered_and_close_topic)
{
	struct topicdev_subscriber *sub = create_subscriber(.follow = true);
	struct topicdev_publisher *pub = create_publisher();
	pid_t child;

	warm_up(_metadata, pub, sub, 8);
	ASSERT_OK(publish_number(pub, 1, 8));
	child = fork();
	if (!child)
		_exit(publish_number(pub, 2, 8) != -EBADF || receive_number(sub, 0) != -EBADF);
	ASSERT_TRUE(wait_for_success(child));
	ASSERT_EQ(1, receive_number(sub, 0));

	ASSERT_OK(topicdev_set_offered(pub, false));
	EXPECT_EQ(-ENOTCONN, publish_number(pub, 3, 8));
	ASSERT_OK(topicdev_set_offered(pub, true));
	warm_up(_metadata, pub, sub, 8);
	ASSERT_OK(publish_number(pub, 4, 8));
	ASSERT_OK(topicdev_close_topic(pub));
	EXPECT_EQ(-EPIPE, publish_number(pub, 5, 8));
	topicdev_publisher_close(pub);
	EXPECT_EQ(4, receive_number(sub, 0));
	EXPECT_EQ(-EAGAIN, receive_number(sub, 0));

	/* The next topic has a submission ring of its own. */
	pub = create_publisher();
	warm_up(_metadata, pub, sub, 8);
	disable_descriptor(topicdev_subscriber_fd(sub));
	ASSERT_OK(publish_number(pub, 6, 8));
	EXPECT_EQ(6, receive_number(sub, 0));
	close_endpoints(pub, sub);
}

TEST(a_topic_whose_subscriber_sleeps_between_messages_gets_no_ring)
{
	struct topicdev_subscriber *sub = create_subscriber();
	struct topicdev_publisher *pub = create_publisher();
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int epoll = epoll_create1(0), fd = topicdev_subscriber_fd(sub);

	ASSERT_EQ(0, epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	for (int number = 0; number < 500; number++) {
		ASSERT_OK(publish_number(pub, number, 8));
		ASSERT_EQ(1, epoll_wait(epoll, &event, 1, 0));
		ASSERT_EQ(number, receive_number(sub, 0));
	}
	EXPECT_EQ(MAP_FAILED, mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, TOPIC_MMAP_SUBMISSION));
	EXPECT_EQ(ENXIO, errno);
	close_endpoints(pub, sub);
}

TEST(a_corrupted_submission_ring_yields_no_message_of_an_invalid_size)
{
	static const struct topicdev_type types[] = { { .size = 24 }, { .size = 324 } };
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct topicdev_publisher *pub = create_publisher(.type = &types[i]);
		struct topicdev_subscriber *sub = create_subscriber();
		const struct topicdev_message *message;
		struct topic_submission *ring;
		uint32_t *words;
		int ret;

		warm_up(_metadata, pub, sub, types[i].size);
		ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_SHARED,
			    topicdev_publisher_fd(pub), TOPIC_MMAP_SUBMISSION);
		if (ring == MAP_FAILED)
			abort();
		words = (uint32_t *)ring->entries;
		for (int step = 0; step < 3000; step++) {
			for (uint32_t count = get_random_below(&seed, 12); count; count--)
				ASSERT_OK(publish_number(pub, 1, types[i].size));
			words[get_random_below(&seed, 120)] =
				get_random_below(&seed, 1U << get_random_below(&seed, 31));
			if (step % 8 == 0)
				ring->head.count =
					get_random_below(&seed, 1U << get_random_below(&seed, 17));
			while ((ret = topicdev_receive(sub, &message, 0)) > 0) {
				ASSERT_EQ(types[i].size, message->size);
				get_message_number(message);
				topicdev_release(message);
			}
			ASSERT_EQ(-EAGAIN, ret);
		}
		munmap(ring, sizeof(*ring));
		topicdev_publisher_close(pub);

		pub = create_publisher();
		while (receive_number(sub, 0) != -EAGAIN)
			;
		warm_up(_metadata, pub, sub, types[i].size);
		close_endpoints(pub, sub);
	}
}

TEST_HARNESS_MAIN
