// SPDX-License-Identifier: MIT
/* Frames on typed topics, whose planes are the contents of an array. */
#include <linux/topic.h>

#include "frame_fixture.h"

#define NESTED "\n====\nMSG: local/Inner\nuint8 flag\nuint8[] data\nuint16 after\n"

static struct topicdev_type make_type(const char *encoding, const char *text)
{
	struct topicdev_type type = {
		.name = "Image", .encoding = encoding, .schema = text, .schema_size = strlen(text)
	};

	check_result(topicdev_type_complete(&type));
	return type;
}

struct encoded {
	size_t size;
	unsigned char data[3 * DMABUF_SIZE];
};

/* The array "data" gets @size bytes of @pixels, and other fields their defaults. */
static void encode_fields(struct topicdev_cdr_writer *writer,
			  const struct topicdev_definition *definition, const void *pixels,
			  size_t size)
{
	for (uint32_t i = 0; i < definition->field_count; i++) {
		const struct topicdev_field *field = &definition->fields[i];

		if (field->nested) {
			encode_fields(writer, field->nested, pixels, size);
		} else if (strcmp(field->name, "data")) {
			check_result(topicdev_cdr_write_default(writer, field));
		} else {
			uint32_t count = size / field->item_size;

			check_result(topicdev_cdr_write_count(writer, field, count));
			check_result(topicdev_cdr_write_numbers(writer, field->item_size, count,
								pixels));
		}
	}
}

/* The pixels are those of buffer 0. */
static void encode_message(struct encoded *encoded, const char *text, size_t offset, size_t size)
{
	uint8_t pixels[DMABUF_SIZE];
	struct topicdev_cdr_writer writer;
	struct topicdev_schema *schema;

	for (size_t i = 0; i < size; i++)
		pixels[i] = get_pixel(0, offset + i);
	check_result(topicdev_schema_parse("Image", text, strlen(text), &schema));
	check_result(topicdev_cdr_writer_init(&writer, encoded->data, sizeof(encoded->data)));
	encode_fields(&writer, topicdev_schema_root(schema), pixels, size);
	encoded->size = topicdev_cdr_writer_get_size(&writer);
	topicdev_schema_free(schema);
}

static bool has_payload(const struct topicdev_message *message, const struct encoded *expected)
{
	return message->size == expected->size &&
	       !memcmp(message->data, expected->data, expected->size);
}

static struct encoded metadata, expected;

/* Publishes a range of buffer 0 as two planes. */
static int publish_range(struct topicdev_publisher *pub, const char *text, size_t offset,
			 size_t size)
{
	encode_message(&metadata, text, 0, 0);
	encode_message(&expected, text, offset, size);
	return topicdev_publish_frame(pub,
				      FRAME(metadata.data, metadata.size,
					    PLANES({ 0, offset, 1 }, { 0, offset + 1, size - 1 })),
				      0, NULL);
}

TEST(a_complete_message_equals_the_ordinary_encoding)
{
	static const struct {
		const char *text;
		size_t item_size;
	} cases[] = {
		{ "string name \"camera\"\nuint8[] data\n", 1 },
		{ "uint64 stamp 5\nuint8[] data\nbool is_dense true\n", 1 },
		{ "uint8[] data\nuint8 a 1\nuint16 b 2\nuint8 c 3\nstring d \"x\"\nfloat64 e 5\n",
		  1 },
		{ "uint8[] data\nfloat64[] none\nuint8 a 1\nfloat64[] b [2]\nuint16 c 3\n", 1 },
		{ "uint8[] other [1]\nInner inner\nuint64 last 9" NESTED, 1 },
		{ "float64[] data\nuint8 a 1\nuint64 b 2\n", 8 },
		{ "uint32 a 1\nint16[<=8192] data\nuint32 b 2\n", 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct topicdev_type type = make_type("cdr", cases[i].text);
		struct topicdev_subscriber *plain = create_subscriber();
		struct topicdev_subscriber *unaligned = create_subscriber(.unaligned_frames = true);
		struct topicdev_subscriber *aware = create_subscriber(.dmabufs = true);
		struct topicdev_publisher *pub = create_publisher(.type = &type);

		register_buffers(pub, 1);
		for (size_t round = 0; round < 18; round++) {
			size_t size = PAGE * (round % 3) + (2 + round / 2) * cases[i].item_size;
			const struct topicdev_message *message;

			ASSERT_OK(publish_range(pub, cases[i].text, round % 2 * 100, size));
			message = receive_frame(plain);
			ASSERT_TRUE(has_payload(message, &expected))
			TH_LOG("case %zu, round %zu", i, round);
			EXPECT_EQ(0, (uintptr_t)message->data % 16);
			EXPECT_EQ(TOPICDEV_FRAME_COMPLETE, topicdev_get_frame(message)->payload);
			topicdev_release(message);
			message = receive_frame(unaligned);
			ASSERT_TRUE(has_payload(message, &expected));
			topicdev_release(message);
			message = receive_frame(aware);
			ASSERT_TRUE(has_payload(message, &metadata));
			topicdev_release(message);
		}
		topicdev_subscriber_close(plain);
		topicdev_subscriber_close(unaligned);
		close_endpoints(pub, aware);
	}
	EXPECT_EQ(0, count_open_dmabufs());
}

static void check_mapped_message(struct __test_metadata *_metadata, int fd)
{
	static const char text[] = "uint8[] data\nbool is_dense true\n";
	struct topicdev_type type = make_type("cdr", text);
	struct topicdev_subscriber *sub = create_subscriber(.unaligned_frames = true);
	struct topicdev_publisher *pub = create_publisher(.type = &type);
	const struct topicdev_message *mapped, *copied;
	int file = memfd_create("output", MFD_CLOEXEC);

	ASSERT_EQ(0, topicdev_register_dmabuf(pub, fill_dmabuf(fd, 0)));
	ASSERT_OK(publish_range(pub, text, 0, DMABUF_SIZE - 3));
	ASSERT_OK(publish_range(pub, text, 0, DMABUF_SIZE - 3));
	mapped = receive_frame(sub);
	copied = receive_frame(sub);
	ASSERT_EQ(expected.size, write(file, mapped->data, mapped->size));
	ASSERT_EQ(expected.size, pread(file, metadata.data, sizeof(metadata.data), 0));
	EXPECT_EQ(0, memcmp(metadata.data, expected.data, expected.size));

	/* Only a mapping shows a later write. */
	fill_dmabuf(fd, 9);
	EXPECT_TRUE(has_pixels((const char *)mapped->data + 8, 9, 0, PAGE));
	EXPECT_TRUE(has_payload(copied, &expected));
	close(file);
	close(fd);
	close_endpoints(pub, sub);
	EXPECT_EQ(0, count_open_dmabufs());
}

TEST(a_mapped_message_is_not_a_copy_and_can_be_written_to_a_file)
{
	int udmabuf = try_create_udmabuf(), vgem;
	uint32_t handle;

	if (udmabuf >= 0)
		check_mapped_message(_metadata, udmabuf);
	check_mapped_message(_metadata, create_dmabuf());
	vgem = try_open_vgem();
	if (vgem >= 0)
		check_mapped_message(_metadata, create_vgem_dmabuf(vgem, &handle));
}

TEST(a_converting_subscriber_gets_the_planes)
{
	static const char old_text[] = "uint8[] data\nuint32 width 7\n";
	static const char new_text[] = "float64 added 2\nuint32 width 7\nuint8[] data\n";
	struct topicdev_type old_type = make_type("cdr", old_text);
	struct topicdev_type new_type = make_type("cdr", new_text);
	struct topicdev_subscriber *sub = create_subscriber(.type = &new_type, .convert = true);
	struct topicdev_publisher *pub = create_publisher(.type = &old_type);
	const struct topicdev_message *message;

	register_buffers(pub, 1);
	ASSERT_OK(publish_range(pub, old_text, 0, PAGE + 1));
	encode_message(&expected, new_text, 0, PAGE + 1);
	message = receive_frame(sub);
	EXPECT_TRUE(has_payload(message, &expected));
	EXPECT_EQ(0, reclaim_buffers(pub, 0));
	topicdev_release(message);
	EXPECT_EQ(1, reclaim_buffers(pub, 0));
	close_endpoints(pub, sub);
}

TEST(metadata_without_an_array_is_converted_between_encodings)
{
	struct topicdev_type cdr = make_type("cdr", "uint32 width\n");
	struct topicdev_type plain = make_type("struct", "uint32 width\n");
	struct topicdev_publisher *first = create_publisher(.type = &cdr, .multi_publisher = true);
	struct topicdev_publisher *pub = create_publisher(.type = &plain, .multi_publisher = true);
	struct topicdev_subscriber *sub = create_subscriber(.type = &plain, .append_planes = true);
	const struct topicdev_message *message;

	register_buffers(pub, 2);
	ASSERT_EQ(1, publish_buffer(pub, 1));
	message = receive_frame(sub);
	ASSERT_EQ(4 + DMABUF_SIZE, message->size);
	EXPECT_EQ(4, topicdev_get_frame(message)->metadata_size);
	EXPECT_EQ(1, *(const uint32_t *)message->data);
	EXPECT_TRUE(has_pixels((const char *)message->data + 4, 1, 0, DMABUF_SIZE));
	topicdev_publisher_close(first);
	close_endpoints(pub, sub);
}

TEST(the_array_is_chosen_by_name_or_type_and_checked)
{
	static const struct {
		const char *text, *array;
		int error;
		const char *cause;
		enum topicdev_frame_payload payload;
	} cases[] = {
		{ "uint32[] strides [1]\nuint8[] pixels\n", .payload = TOPICDEV_FRAME_COMPLETE },
		{ "uint8[] a\nuint8[] b\n", "b", .payload = TOPICDEV_FRAME_COMPLETE },
		{ "uint8[] data\n", "", .payload = TOPICDEV_FRAME_METADATA },
		{ "uint32[] strides\n", .payload = TOPICDEV_FRAME_METADATA },
		{ "uint8[] a\nuint8[] b\n", NULL, EINVAL, "2 sequences of bytes" },
		{ "uint8[] a\n", "b", EINVAL, "name 'b'" },
		{ "uint8[] pixels [1]\n", NULL, EINVAL, "must be empty" },
		{ "float32[] data\n", NULL, EINVAL, "not a multiple" },
		{ "uint8[<=4] data\n", NULL, EMSGSIZE, "bound of 'data' is 4" },
		{ "uint8[60] header\nuint8[] data\n", NULL, EMSGSIZE,
		  "118 bytes is over the max_size" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct topicdev_type type = make_type("cdr", cases[i].text);
		struct topicdev_publisher *pub = create_publisher(.type = &type, .max_size = 100);
		struct topicdev_subscriber *sub = create_subscriber();
		struct topicdev_outgoing_frame frame = { metadata.data, 6, PLANES({ 0, 0, 50 }) };

		register_buffers(pub, 1);
		encode_message(&metadata, cases[i].text, 0, 0);
		ASSERT_ERROR(EBADMSG, "not a valid", topicdev_publish_frame(pub, &frame, 0, NULL));
		frame.size = metadata.size;
		frame.array = cases[i].array;
		if (cases[i].error) {
			ASSERT_ERROR(cases[i].error, cases[i].cause,
				     topicdev_publish_frame(pub, &frame, 0, NULL));
		} else {
			ASSERT_OK(topicdev_publish_frame(pub, &frame, 0, NULL));
			EXPECT_EQ(cases[i].payload,
				  topicdev_get_frame(receive_frame(sub))->payload);
		}
		close_endpoints(pub, sub);
	}
}

/* A publisher that uses the kernel's ABI directly can send any layout. */
TEST(a_random_layout_gives_an_error_or_a_bounded_message)
{
	struct topicdev_subscriber *sub = create_subscriber(.unaligned_frames = true);
	struct topicdev_publisher *pub = create_publisher();
	static const unsigned char payload[TOPIC_FRAME_OFFSET] = { 0, 1 };
	int error_count = 0, round_count = 500;
	uint64_t state = 1;

	register_buffers(pub, 1);
	for (int round = 0; round < round_count; round++) {
		struct topic_publish_frame args = {
			.message = { .data = (uintptr_t)payload,
				     .size = sizeof(payload) - round % 9 },
			.plane_count = 1,
			.frame.planes[0].size = 1 + get_random_below(&state, DMABUF_SIZE),
			.frame.layout = (uint64_t)get_random_below(&state, 1 << 26) << 26 |
					get_random_below(&state, 1 << 26),
		};
		const struct topicdev_message *message;
		int ret;

		ASSERT_EQ(0, ioctl(topicdev_publisher_fd(pub), TOPIC_IOC_PUBLISH_FRAME, &args));
		ret = topicdev_receive(sub, &message, 0);
		ASSERT_TRUE(ret == 1 || ret == -EIO);
		error_count += ret < 0;
		if (ret < 0)
			continue;
		EXPECT_LE(message->size, args.message.size + args.frame.planes[0].size + 21);
		topicdev_release(message);
	}
	EXPECT_TRUE(error_count && error_count < round_count);
	close_endpoints(pub, sub);
}

TEST_HARNESS_MAIN
