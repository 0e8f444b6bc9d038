// SPDX-License-Identifier: MIT
/* A plain struct is published without stale data in its unused bytes or unwritten fields. */
#include <errno.h>
#include <string.h>

#include "library_assert.h"

#define TOPIC "plain_struct"
#define STALE_BYTE 0xa5
/* Enough for the copies of a batch to need an allocation. */
#define BATCH_LENGTH 100

static const char schema[] = "uint8 state 3\nstring<=7 name \"map\"\nPoint[<=2] points\nint8 last\n"
			     "===\nMSG: Point\nint8 tag\nint64 x\nint16 y";

struct sample {
	uint8_t state;
	char name[8];
	struct {
		uint32_t count;
		struct point {
			int8_t tag;
			int64_t x __attribute__((aligned(8)));
			int16_t y;
		} items[2];
	} points;
	int8_t last;
};

/* Writes the used bytes, and sets all the others to @unused_byte. */
static void fill_sample(struct sample *sample, int unused_byte, int8_t number)
{
	memset(sample, unused_byte, sizeof(*sample));
	sample->state = 1;
	memcpy(sample->name, "ab", 3);
	sample->points.count = 1;
	sample->points.items[0].tag = 2;
	sample->points.items[0].x = -3;
	sample->points.items[0].y = 4;
	sample->last = number;
}

FIXTURE(plain_struct)
{
	struct topicdev_publisher *publisher;
	struct topicdev_subscriber *subscriber;
};

FIXTURE_SETUP(plain_struct)
{
	const struct topicdev_type type = { .name = "Sample",
					    .size = sizeof(struct sample),
					    .encoding = TOPICDEV_ENCODING_STRUCT,
					    .schema = schema,
					    .schema_size = strlen(schema) };
	const struct topicdev_publisher_options options = { .type = &type,
							    .multi_publisher = true };

	ASSERT_OK(topicdev_publisher_open(&self->publisher, TOPIC, &options));
	ASSERT_OK(topicdev_subscriber_open(&self->subscriber, TOPIC, NULL));
}

FIXTURE_TEARDOWN(plain_struct)
{
	topicdev_subscriber_close(self->subscriber);
	topicdev_publisher_close(self->publisher);
}

static bool receive_bytes(struct topicdev_subscriber *subscriber, const void *expected)
{
	const struct topicdev_message *message;
	bool is_equal;

	if (topicdev_receive(subscriber, &message, 0) != 1)
		return false;
	is_equal = !memcmp(message->data, expected, sizeof(struct sample));
	topicdev_release(message);
	return is_equal;
}

static bool receive_sample(struct topicdev_subscriber *subscriber, int unused_byte, int8_t number)
{
	struct sample expected;

	fill_sample(&expected, unused_byte, number);
	return receive_bytes(subscriber, &expected);
}

TEST_F(plain_struct, any_stale_byte_is_cleared_in_a_copy)
{
	struct sample clean, stale;

	fill_sample(&clean, 0, 7);
	fill_sample(&stale, STALE_BYTE, 7);
	for (size_t i = 0; i < sizeof(clean); i++) {
		unsigned char bytes[sizeof(clean)], stale_byte = ((unsigned char *)&stale)[i];

		memcpy(bytes, &clean, sizeof(bytes));
		bytes[i] = stale_byte;
		ASSERT_OK(topicdev_publish(self->publisher, bytes, sizeof(bytes), NULL));
		ASSERT_TRUE(receive_bytes(self->subscriber, &clean));
		ASSERT_EQ(stale_byte, bytes[i]);
	}
	ASSERT_OK(topicdev_publish_timed(self->publisher, &stale, sizeof(stale), 1, 0, NULL));
	EXPECT_TRUE(receive_bytes(self->subscriber, &clean));
}

TEST_F(plain_struct, a_batch_is_cleared_up_to_an_invalid_message)
{
	struct topicdev_outgoing messages[BATCH_LENGTH] = {};
	struct sample samples[BATCH_LENGTH];

	for (int i = 0; i < BATCH_LENGTH; i++) {
		fill_sample(&samples[i], i % 2 ? STALE_BYTE : 0, i);
		messages[i].data = &samples[i];
		messages[i].size = sizeof(samples[i]);
	}
	messages[BATCH_LENGTH - 1].size = 1;
	ASSERT_EQ(BATCH_LENGTH - 1,
		  topicdev_publish_batch(self->publisher, messages, BATCH_LENGTH, 0, NULL));
	for (int i = 0; i < BATCH_LENGTH - 1; i++)
		ASSERT_TRUE(receive_sample(self->subscriber, 0, i));
	EXPECT_EQ(-EMSGSIZE, topicdev_publish(self->publisher, samples, 1, NULL));
}

TEST_F(plain_struct, a_malformed_struct_is_cleared_within_its_bounds)
{
	struct sample samples[2];

	for (int i = 0; i < 2; i++) {
		fill_sample(&samples[i], i ? STALE_BYTE : 0, 7);
		memset(samples[i].name, 'x', sizeof(samples[i].name));
		memset(&samples[i].points.items[1], 0, sizeof(struct point));
		samples[i].points.count = UINT32_MAX;
	}
	ASSERT_OK(topicdev_publish(self->publisher, &samples[1], sizeof(struct sample), NULL));
	EXPECT_TRUE(receive_bytes(self->subscriber, &samples[0]));
}

TEST_F(plain_struct, only_an_initialized_loan_has_defaults_and_is_cleared)
{
	struct topicdev_loan *loan;
	struct sample defaults;

	memset(&defaults, 0, sizeof(defaults));
	defaults.state = 3;
	memcpy(defaults.name, "map", 4);
	/* Later iterations reuse the buffers of earlier ones. */
	for (int i = 0; i < 20; i++) {
		ASSERT_OK(topicdev_borrow(self->publisher, sizeof(defaults), &loan));
		fill_sample(loan->data, STALE_BYTE, i);
		ASSERT_OK(topicdev_commit(loan, sizeof(defaults), NULL));
		ASSERT_TRUE(receive_sample(self->subscriber, STALE_BYTE, i));

		ASSERT_OK(topicdev_borrow_initialized(self->publisher, sizeof(defaults), &loan));
		ASSERT_EQ(0, memcmp(loan->data, (char *)&defaults, sizeof(defaults)));
		fill_sample(loan->data, STALE_BYTE, i);
		ASSERT_OK(topicdev_commit(loan, sizeof(defaults), NULL));
		ASSERT_TRUE(receive_sample(self->subscriber, 0, i));
	}
}

TEST_F(plain_struct, an_untyped_publisher_sends_its_bytes_and_borrows_zeros)
{
	static const unsigned char zeros[sizeof(struct sample)];
	struct topicdev_publisher *untyped;
	struct topicdev_loan *loan;
	struct sample sample;

	ASSERT_OK(topicdev_publisher_open(&untyped, TOPIC, NULL));
	fill_sample(&sample, STALE_BYTE, 7);
	ASSERT_OK(topicdev_publish(untyped, &sample, sizeof(sample), NULL));
	EXPECT_TRUE(receive_sample(self->subscriber, STALE_BYTE, 7));

	ASSERT_OK(topicdev_borrow(untyped, sizeof(sample), &loan));
	memset(loan->data, STALE_BYTE, sizeof(sample));
	topicdev_cancel(loan);
	ASSERT_OK(topicdev_borrow_initialized(untyped, sizeof(sample), &loan));
	EXPECT_EQ(0, memcmp(loan->data, zeros, sizeof(zeros)));
	topicdev_publisher_close(untyped);
}

TEST_HARNESS_MAIN
