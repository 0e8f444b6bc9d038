// SPDX-License-Identifier: MIT
/* Endpoints whose encoding or definition differs from their topic's. */
#include <liburing.h>

#include "support.h"

#define OLD_TEXT "int32 number\nstring<=99 label\n"
#define NEW_TEXT "float64 added 2.5\nuint8 number\n"

struct old_value {
	int32_t number;
	char label[100];
};

struct new_value {
	double added;
	uint8_t number;
};

/* OLD_TEXT with an empty label. */
struct old_cdr {
	uint8_t header[4];
	int32_t number;
	uint32_t label_size;
	char label[1];
} __attribute__((packed));

static struct topicdev_type old_struct, old_cdr, new_struct;

static struct topicdev_type make_type(const char *encoding, const char *text)
{
	struct topicdev_type type = {
		.name = "Battery", .encoding = encoding, .schema = text, .schema_size = strlen(text)
	};

	check_result(topicdev_type_complete(&type));
	return type;
}

static __attribute__((constructor)) void init_types(void)
{
	old_struct = make_type("struct", OLD_TEXT);
	old_cdr = make_type("cdr", OLD_TEXT);
	new_struct = make_type("struct", NEW_TEXT);
}

static struct old_cdr make_cdr(int32_t number)
{
	return (struct old_cdr){ { 0, 1 }, number, 1 };
}

static int publish_cdr(struct topicdev_publisher *pub, int32_t number)
{
	struct old_cdr cdr = make_cdr(number);

	return topicdev_publish(pub, &cdr, sizeof(cdr), NULL);
}

static int publish_struct(struct topicdev_publisher *pub, int32_t number)
{
	return topicdev_publish(pub, &(struct old_value){ number }, sizeof(struct old_value), NULL);
}

/* Releases @message. Returns its number, or -EINVAL if it does not have the size of @type. */
static int consume_value(const struct topicdev_message *message, const struct topicdev_type *type)
{
	int number = -EINVAL;

	if (type == &old_struct && message->size == sizeof(struct old_value))
		number = ((const struct old_value *)message->data)->number;
	else if (type == &old_cdr && message->size == sizeof(struct old_cdr))
		number = ((const struct old_cdr *)message->data)->number;
	else if (type == &new_struct && message->size == sizeof(struct new_value))
		number = ((const struct new_value *)message->data)->number;
	topicdev_release(message);
	return number;
}

static int receive_value(struct topicdev_subscriber *sub, const struct topicdev_type *type)
{
	const struct topicdev_message *message;
	int ret = topicdev_receive(sub, &message, 0);

	return ret > 0 ? consume_value(message, type) : ret ?: -EPIPE;
}

TEST(a_subscriber_receives_its_own_encoding_on_every_delivery_path)
{
	for (int is_struct_topic = 0; is_struct_topic < 2; is_struct_topic++) {
		const struct topicdev_type *type = is_struct_topic ? &old_cdr : &old_struct;
		struct topicdev_subscriber *waiting_sub = create_subscriber(.type = type);
		struct topicdev_publisher *pub =
			create_publisher(.type = is_struct_topic ? &old_struct : &old_cdr);
		struct topicdev_subscriber *late_sub =
			create_subscriber(.type = type, .max_held = 16);
		const struct topicdev_message *messages[10];
		struct topicdev_status status;

		/* The first messages use ring slots, and later ones the submission ring. */
		for (int first = 0; first < 200; first += 10) {
			for (int i = 0; i < 10; i++)
				ASSERT_OK((is_struct_topic ? publish_struct :
							     publish_cdr)(pub, first + i));
			ASSERT_EQ(10, topicdev_receive_batch(late_sub, messages, 10, 0));
			for (int i = 0; i < 10; i++) {
				ASSERT_EQ(first + i, consume_value(messages[i], type));
				ASSERT_EQ(first + i, receive_value(waiting_sub, type));
			}
			ASSERT_EQ(-EAGAIN, receive_value(waiting_sub, type));
		}
		ASSERT_OK(topicdev_subscriber_status(late_sub, &status));
		EXPECT_EQ(0, status.held);
		topicdev_subscriber_close(waiting_sub);
		close_endpoints(pub, late_sub);
	}
}

TEST(a_follower_converts_only_the_topics_that_need_it)
{
	struct topicdev_subscriber *sub = create_subscriber(.type = &old_struct, .follow = true);
	const struct topicdev_message *held = NULL;

	for (int round = 0; round < 4; round++) {
		struct topicdev_publisher *pub =
			create_publisher(.type = round % 2 ? &old_cdr : &old_struct);

		for (int number = 0; number < 40; number++)
			ASSERT_OK((round % 2 ? publish_cdr : publish_struct)(pub,
									     100 * round + number));
		if (round == 1)
			ASSERT_EQ(1, topicdev_receive(sub, &held, 0));
		for (int number = round == 1; number < 40; number++)
			ASSERT_EQ(100 * round + number, receive_value(sub, &old_struct));
		ASSERT_OK(topicdev_close_topic(pub));
		topicdev_publisher_close(pub);
		ASSERT_EQ(-EAGAIN, receive_value(sub, &old_struct));
	}
	EXPECT_EQ(100, consume_value(held, &old_struct));
	topicdev_subscriber_close(sub);
}

TEST(a_message_that_cannot_be_converted_fails_one_receive)
{
	struct topicdev_subscriber *sub = create_subscriber(.type = &new_struct, .convert = true);
	struct topicdev_publisher *pub = create_publisher(.type = &old_cdr);
	const struct topicdev_message *messages[8];

	ASSERT_OK(publish_cdr(pub, 1));
	ASSERT_OK(publish_cdr(pub, 2));
	ASSERT_OK(publish_cdr(pub, 300));
	ASSERT_OK(topicdev_publish(pub, "\0\1\0\0", 4, NULL));
	ASSERT_OK(publish_cdr(pub, 3));
	ASSERT_EQ(2, topicdev_receive_batch(sub, messages, 8, 0));
	EXPECT_TRUE(((const struct new_value *)messages[1]->data)->added == 2.5);
	EXPECT_EQ(2, consume_value(messages[1], &new_struct));
	ASSERT_ERROR(ERANGE, "'number' of local/msg/Battery: 300 does not fit",
		     receive_value(sub, &new_struct));
	ASSERT_ERROR(EBADMSG, "cannot convert message 3", receive_value(sub, &new_struct));
	EXPECT_EQ(3, receive_value(sub, &new_struct));
	EXPECT_EQ(1, consume_value(messages[0], &new_struct));
	close_endpoints(pub, sub);
}

TEST(losses_before_an_unconvertible_message_are_still_reported)
{
	struct topicdev_subscriber *sub =
		create_subscriber(.type = &new_struct, .convert = true, .depth = 1,
				  .policy = TOPICDEV_KEEP_LATEST);
	struct topicdev_publisher *pub = create_publisher(.type = &old_cdr);
	const struct topicdev_message *message;

	for (int round = 0; round < 2; round++) {
		ASSERT_OK(publish_cdr(pub, 1));
		ASSERT_OK(publish_cdr(pub, 300));
		ASSERT_EQ(-ERANGE, receive_value(sub, &new_struct));
		if (round)
			break;
		ASSERT_OK(publish_cdr(pub, 2));
		ASSERT_EQ(1, topicdev_receive(sub, &message, 0));
		EXPECT_EQ(1, message->lost);
	}
	ASSERT_OK(topicdev_close_topic(pub));
	ASSERT_ERROR(EOVERFLOW, "1 message", receive_value(sub, &new_struct));
	close_endpoints(pub, sub);
}

TEST(an_unconvertible_topic_is_reported_once)
{
	const struct topicdev_type text_type = make_type("cdr", "string number");
	struct topicdev_subscriber_options options = { .type = &new_struct, .convert = true };
	struct topicdev_subscriber *sub = create_subscriber_with(_metadata, &options), *refused_sub;
	struct topicdev_publisher *pub = create_publisher(.type = &text_type);

	ASSERT_ERROR(EPROTOTYPE, "cannot convert string to uint8",
		     topicdev_subscriber_open(&refused_sub, _metadata->name, &options));
	for (int i = 0; i < 3; i++)
		ASSERT_OK(publish_cdr(pub, 0));
	ASSERT_ERROR(EPROTOTYPE, "cannot convert string to uint8", receive_value(sub, &new_struct));
	EXPECT_EQ(-EAGAIN, receive_value(sub, &new_struct));

	topicdev_publisher_close(pub);
	pub = create_publisher(.type = &old_struct);
	EXPECT_EQ(-EAGAIN, receive_value(sub, &new_struct));
	ASSERT_OK(publish_struct(pub, 5));
	EXPECT_EQ(5, receive_value(sub, &new_struct));
	ASSERT_ERROR(
		EINVAL, "and a schema",
		topicdev_subscriber_open(&refused_sub, "t", SUBSCRIBER_OPTIONS(.convert = true)));
	close_endpoints(pub, sub);
}

TEST(an_io_uring_reader_converts)
{
	struct topicdev_subscriber *sub = create_subscriber(.type = &new_struct, .convert = true);
	struct topicdev_publisher *pub = create_publisher(.type = &old_struct);
	static const int expected[] = { 1, -ERANGE, 2, -EPIPE };
	const struct topicdev_message *message;
	struct io_uring_cqe *completion;
	struct topicdev_reader *reader;
	struct io_uring ring;

	ASSERT_EQ(0, io_uring_queue_init(4, &ring, 0));
	ASSERT_OK(topicdev_reader_open(&reader, sub, &ring, 0, TOPICDEV_NO_BUFFER_GROUP));
	ASSERT_OK(publish_struct(pub, 1));
	ASSERT_OK(publish_struct(pub, 300));
	ASSERT_OK(publish_struct(pub, 2));
	ASSERT_OK(topicdev_close_topic(pub));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		int ret;

		while ((ret = topicdev_reader_next(reader, &message)) == -EAGAIN) {
			io_uring_submit(&ring);
			ASSERT_EQ(0, io_uring_wait_cqe(&ring, &completion));
			topicdev_reader_complete(reader, completion);
			io_uring_cqe_seen(&ring, completion);
		}
		EXPECT_EQ(expected[i], ret > 0 ? consume_value(message, &new_struct) :
				       ret     ?:
						 -EPIPE);
	}
	ASSERT_OK(topicdev_reader_close(reader));
	io_uring_queue_exit(&ring);
	close_endpoints(pub, sub);
}

struct node_state {
	struct topicdev_node *node;
	int error;
	int number;
};

static void record_error(int error, void *user)
{
	((struct node_state *)user)->error = error;
}

static void record_number_and_stop(const struct topicdev_message *message, void *user)
{
	struct node_state *state = user;

	state->number = ((const struct new_value *)message->data)->number;
	topicdev_node_stop(state->node);
}

TEST(a_node_reports_an_unconvertible_message_and_continues)
{
	struct topicdev_publisher *pub = create_publisher(.type = &old_cdr);
	struct node_state state = {};
	const struct topicdev_callbacks callbacks = { .on_message = record_number_and_stop,
						      .on_error = record_error,
						      .user = &state };

	ASSERT_OK(topicdev_node_open(&state.node, "node", NULL));
	ASSERT_OK(topicdev_node_subscribe(state.node, _metadata->name,
					  SUBSCRIBER_OPTIONS(.type = &new_struct, .convert = true),
					  &callbacks, NULL));
	ASSERT_OK(publish_cdr(pub, 300));
	ASSERT_OK(publish_cdr(pub, 7));
	ASSERT_OK(topicdev_node_spin(state.node));
	EXPECT_EQ(-ERANGE, state.error);
	EXPECT_EQ(7, state.number);
	topicdev_node_close(state.node);
	topicdev_publisher_close(pub);
}

TEST(a_struct_publisher_joins_a_cdr_topic)
{
	struct topicdev_publisher *creator =
		create_publisher(.type = &old_cdr, .multi_publisher = true);
	struct topicdev_publisher *pub = create_publisher(.type = &old_struct);
	struct topicdev_subscriber *untyped_sub = create_subscriber();
	struct old_value values[2] = { { 3 }, { 4 } };
	struct topicdev_outgoing batch[3] = { { &values[0], sizeof(*values), 77 },
					      { NULL, sizeof(*values) },
					      { &values[1], 1 } };
	const struct topicdev_message *message;
	struct topicdev_loan *loans[64], *loan;
	struct topicdev_result result;

	ASSERT_OK(topicdev_publisher_populate(pub, sizeof(*values), 2));
	ASSERT_OK(publish_struct(pub, 1));
	ASSERT_OK(topicdev_borrow_initialized(pub, sizeof(*values), &loan));
	EXPECT_EQ(0, (uintptr_t)loan->data % PAGE);
	((struct old_value *)loan->data)->number = 2;
	ASSERT_OK(topicdev_commit(loan, sizeof(*values), NULL));
	EXPECT_EQ(-ENOENT, topicdev_commit(loan, sizeof(*values), NULL));
	EXPECT_EQ(1, receive_value(untyped_sub, &old_cdr));
	EXPECT_EQ(2, receive_value(untyped_sub, &old_cdr));

	ASSERT_OK(topicdev_borrow(pub, sizeof(*values), &batch[1].loan));
	memcpy(batch[1].loan->data, &values[1], sizeof(*values));
	ASSERT_EQ(2, topicdev_publish_batch(pub, batch, 3, TIMEOUT_NS, &result));
	EXPECT_EQ(2, result.delivered);
	EXPECT_EQ(3, result.sequence);
	EXPECT_EQ(-EMSGSIZE, topicdev_publish_batch(pub, &batch[2], 1, 0, NULL));
	ASSERT_EQ(1, topicdev_receive(untyped_sub, &message, 0));
	EXPECT_EQ(77, message->source_time_ns);
	EXPECT_EQ(3, consume_value(message, &old_cdr));
	EXPECT_EQ(4, receive_value(untyped_sub, &old_cdr));

	for (size_t i = 0; i < ARRAY_SIZE(loans); i++)
		ASSERT_OK(topicdev_borrow(pub, sizeof(*values), &loans[i]));
	EXPECT_EQ(-ENOBUFS, topicdev_borrow(pub, sizeof(*values), &loan));
	topicdev_cancel(loans[9]);
	ASSERT_OK(topicdev_borrow(pub, sizeof(*values), &loan));
	topicdev_publisher_close(creator);
	close_endpoints(pub, untyped_sub);
}

TEST(a_cdr_publisher_joins_a_struct_topic)
{
	struct topicdev_subscriber *untyped_sub = create_subscriber();
	struct topicdev_publisher *pub;

	topicdev_publisher_close(create_publisher(.type = &old_struct));
	pub = create_publisher(.type = &old_cdr);
	ASSERT_OK(publish_cdr(pub, 1));
	ASSERT_ERROR(EBADMSG, "'number' of", topicdev_publish(pub, "\0\1\0\0", 4, NULL));
	EXPECT_EQ(1, receive_value(untyped_sub, &old_struct));
	EXPECT_EQ(-EAGAIN, receive_value(untyped_sub, &old_struct));
	close_endpoints(pub, untyped_sub);
}

TEST(a_mismatch_names_the_first_field_that_differs)
{
	static const struct {
		const char *text;
		const char *difference;
	} cases[] = {
		{ "int8 a\nRenamed b\nint8 c\n===\nMSG: local/Renamed\nint8 x",
		  "field 'c' is only in the caller's definition; to read it by field name, set convert" },
		{ "int8 a", "field 'b' is only in the topic's definition" },
		{ "Inner b\nint8 a\n===\nMSG: local/Inner\nint8 x",
		  "field 'a' is at another position" },
		{ "int8 a\nInner b\n===\nMSG: local/Inner\nint16[<=2] x",
		  "field 'b.x' is int8 in the topic's definition, but int16[<=2] in the caller's" },
	};
	const struct topicdev_type topic_type =
		make_type("struct", "int8 a\nInner b\n===\nMSG: local/Inner\nint8 x");
	struct topicdev_type type = make_type("cdr", cases[1].text);
	struct topicdev_subscriber *waiting_sub = create_subscriber(.type = &type), *sub;
	struct topicdev_publisher *pub = create_publisher(.type = &topic_type), *refused_pub;

	ASSERT_ERROR(EPROTOTYPE, cases[1].difference, receive_value(waiting_sub, &type));
	ASSERT_ERROR(EPROTOTYPE, cases[1].difference,
		     topicdev_publisher_open(&refused_pub, _metadata->name,
					     PUBLISHER_OPTIONS(.type = &type)));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		type = make_type("struct", cases[i].text);
		ASSERT_ERROR(EPROTOTYPE, cases[i].difference,
			     topicdev_subscriber_open(&sub, _metadata->name,
						      SUBSCRIBER_OPTIONS(.type = &type)));
	}
	close_endpoints(pub, waiting_sub);
}

TEST(the_type_of_a_waiting_subscriber_can_be_described)
{
	struct topicdev_subscriber *sub = create_subscriber();
	struct topicdev_topic *topic;

	ASSERT_ERROR(ENOENT, "no subscriber",
		     topicdev_describe_required(NULL, _metadata->name, &topic));
	for (int convert = 0; convert < 2; convert++) {
		topicdev_subscriber_close(sub);
		sub = create_subscriber(.type = &old_struct, .convert = convert);
		ASSERT_OK(topicdev_describe_required(NULL, _metadata->name, &topic));
		EXPECT_EQ(0, topic->id);
		EXPECT_STREQ("Battery", topic->type.name);
		EXPECT_STREQ(convert ? "cdr" : "struct", topic->type.encoding);
		EXPECT_STREQ(OLD_TEXT, topic->type.schema);
		free(topic);
	}
	topicdev_subscriber_close(sub);
}

TEST_HARNESS_MAIN
