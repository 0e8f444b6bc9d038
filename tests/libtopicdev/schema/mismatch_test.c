// SPDX-License-Identifier: MIT
/* A type that differs from the topic's in one member is refused, and the error gives both values. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include <topicdev.h>

#include <kselftest_harness.h>

#include "pose.h"

#define TOPIC "types/mismatch"

FIXTURE(mismatch)
{
	struct topicdev_type type;
	struct topicdev_publisher *publisher;
	struct topicdev_subscriber *subscriber;
	char requested_value[32];
	char topic_value[32];
};

FIXTURE_VARIANT(mismatch)
{
	struct topicdev_type change;
	const char *field;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(mismatch, name) { { .name = "Twist" }, "type" };
FIXTURE_VARIANT_ADD(mismatch, size) { { .size = 56 }, "size" };
FIXTURE_VARIANT_ADD(mismatch, alignment) { { .alignment = 16 }, "alignment" };
FIXTURE_VARIANT_ADD(mismatch, hash) { { .hash = 0x1234567890abcdef }, "hash" };
/* clang-format on */

/* Formats the member of @type that is set in @change. */
static void format_changed_member(char *text, size_t size, const struct topicdev_type *change,
				  const struct topicdev_type *type)
{
	if (change->name)
		snprintf(text, size, "%s", type->name);
	else if (change->hash)
		snprintf(text, size, "%" PRIx64, type->hash);
	else
		snprintf(text, size, " %u", change->size ? type->size : type->alignment);
}

FIXTURE_SETUP(mismatch)
{
	self->type = pose_type;
	self->type.name = variant->change.name ?: pose_type.name;
	self->type.size = variant->change.size ?: pose_type.size;
	self->type.alignment = variant->change.alignment ?: pose_type.alignment;
	self->type.hash = variant->change.hash ?: pose_type.hash;
	format_changed_member(self->requested_value, sizeof(self->requested_value),
			      &variant->change, &self->type);
	format_changed_member(self->topic_value, sizeof(self->topic_value), &variant->change,
			      &pose_type);
}

FIXTURE_TEARDOWN(mismatch)
{
	topicdev_subscriber_close(self->subscriber);
	topicdev_publisher_close(self->publisher);
}

static int open_publisher(struct topicdev_publisher **publisher, const struct topicdev_type *type)
{
	const struct topicdev_publisher_options options = { .type = type, .multi_publisher = true };

	return topicdev_publisher_open(publisher, TOPIC, &options);
}

static int open_subscriber(struct topicdev_subscriber **subscriber,
			   const struct topicdev_type *type)
{
	const struct topicdev_subscriber_options options = { .type = type };

	return topicdev_subscriber_open(subscriber, TOPIC, &options);
}

static bool error_has_both_values(const FIXTURE_DATA(mismatch) * self, const char *field)
{
	const char *error = topicdev_last_error();

	printf("# %s\n", error);
	return strstr(error, field) && strstr(error, self->requested_value) &&
	       strstr(error, self->topic_value);
}

TEST_F(mismatch, refuses_endpoints_on_an_existing_topic)
{
	struct topicdev_publisher *second_publisher;

	ASSERT_EQ(0, open_publisher(&self->publisher, &pose_type));
	ASSERT_EQ(-EPROTOTYPE, open_publisher(&second_publisher, &self->type));
	EXPECT_TRUE(error_has_both_values(self, variant->field));
	ASSERT_EQ(-EPROTOTYPE, open_subscriber(&self->subscriber, &self->type));
	EXPECT_TRUE(error_has_both_values(self, variant->field));
	EXPECT_EQ(0, open_subscriber(&self->subscriber, &pose_type));
}

TEST_F(mismatch, refuses_a_waiting_subscriber)
{
	const struct topicdev_message *message;

	ASSERT_EQ(0, open_subscriber(&self->subscriber, &self->type));
	ASSERT_EQ(0, open_publisher(&self->publisher, &pose_type));
	ASSERT_EQ(-EPROTOTYPE, topicdev_receive(self->subscriber, &message, 0));
	EXPECT_TRUE(error_has_both_values(self, variant->field));
}

TEST_HARNESS_MAIN
