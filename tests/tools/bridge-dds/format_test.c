// SPDX-License-Identifier: MIT
/* Properties of the names and samples that the bridge reads from the network. Does not use DDS. */
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "bridge-dds/call_format.h"
#include "bridge-dds/names.h"
#include "bridge-dds/reassembly.h"
#include "bridge-dds/stream.h"

#define ITERATIONS 2000
#define RECORD_COUNT 4

static const struct ddsi_sertype any_type;

static uint32_t get_random_below(uint32_t limit)
{
	static unsigned short state[3] = { 1, 2, 3 };

	return nrand48(state) % limit;
}

/* Frees @actual. Either string may be NULL. */
static bool equals_and_free(char *actual, const char *expected)
{
	bool equal = actual && expected ? !strcmp(actual, expected) : actual == expected;

	free(actual);
	return equal;
}

TEST(stream_names_round_trip)
{
	for (int iteration = 0; iteration < ITERATIONS; iteration++) {
		char topic[256] = "", *name;

		for (uint32_t i = iteration % 2 ? 255 : 1 + get_random_below(8); i--;)
			topic[i] = (char)(get_random_below(2) ? "_2f/"[get_random_below(4)] :
								1 + get_random_below(255));
		name = stream_name_from_topic(topic);
		EXPECT_TRUE(equals_and_free(stream_name_to_topic(name), topic));
		free(name);
	}
}

/* Otherwise one topic would have several streams. */
TEST(non_canonical_stream_names_are_rejected)
{
	const char *const names[] = { "topicdev/",     "topicdev/_61", "topicdev/a_",
				      "topicdev/a_00", "topicdev/_2D", "rt/a" };

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		EXPECT_TRUE(equals_and_free(stream_name_to_topic(names[i]), NULL));
}

TEST(ros_names_and_types_are_converted)
{
	const char *const invalid_names[] = { "/", "a//b", "a/", "a/1b", "a-b", "a b" };
	const char *dds_type = "std_msgs::msg::dds_::String_";

	EXPECT_TRUE(equals_and_free(ros_name_from_topic("/ns/chatter"), "rt/ns/chatter"));
	EXPECT_STREQ("/ns/chatter", ros_name_to_topic("rt/ns/chatter"));
	EXPECT_EQ(NULL, ros_name_to_topic("rq/addRequest"));
	for (size_t i = 0; i < sizeof(invalid_names) / sizeof(*invalid_names); i++)
		EXPECT_NE(NULL, ros_name_get_error(invalid_names[i]));

	EXPECT_TRUE(equals_and_free(ros_type_to_dds("std_msgs/msg/String"), dds_type));
	EXPECT_TRUE(equals_and_free(ros_type_to_dds("std_msgs/String"), dds_type));
	EXPECT_TRUE(equals_and_free(ros_type_to_dds("String"), NULL));
	EXPECT_TRUE(equals_and_free(ros_type_from_dds(dds_type), "std_msgs/msg/String"));
	EXPECT_TRUE(equals_and_free(ros_type_from_dds("..::msg::dds_::String_"), NULL));
}

static struct opaque_sample *create_random_sample(void)
{
	static const char bytes[64] = "some payload";
	const struct topicdev_topic topic = {
		.type = { .name = "T", .encoding = "cdr", .schema = bytes, .schema_size = 13 }
	};
	struct stream_header header = { .kind = STREAM_OFFER };
	struct stream_record records[RECORD_COUNT];

	if (get_random_below(2))
		return stream_pack_offer(&any_type, &header, &topic, NULL, 0);
	header = (struct stream_header){ .kind = STREAM_LIVE, .record_count = RECORD_COUNT };
	for (int i = 0; i < RECORD_COUNT; i++)
		records[i] = (struct stream_record){ .size = get_random_below(64), .data = bytes };
	return stream_pack(&any_type, &header, records);
}

static void require_inside(const struct opaque_sample *sample, const void *data, size_t size)
{
	size_t offset = (const unsigned char *)data - sample->bytes;

	if (offset > sample->size || size > sample->size - offset)
		abort();
}

static bool is_accepted(const struct opaque_sample *sample)
{
	struct topicdev_topic contract;
	struct stream_header header;
	struct stream_reader reader;
	struct stream_record record;

	if (!stream_read_header(&reader, sample, &header))
		return false;
	if (header.kind == STREAM_OFFER) {
		if (!stream_read_contract(&reader, &contract))
			return false;
		require_inside(sample, contract.type.name, strlen(contract.type.name) + 1);
		require_inside(sample, contract.type.schema, contract.type.schema_size);
		return true;
	}
	for (uint32_t i = 0; i < header.record_count; i++) {
		if (!stream_read_record(&reader, &record))
			return false;
		require_inside(sample, record.data, record.size);
	}
	return true;
}

TEST(truncated_samples_are_rejected)
{
	for (int iteration = 0; iteration < ITERATIONS; iteration++) {
		struct opaque_sample *sample = create_random_sample();

		EXPECT_TRUE(is_accepted(sample));
		sample->size = get_random_below(sample->size);
		EXPECT_FALSE(is_accepted(sample));
		free(sample);
	}
}

TEST(corrupted_samples_yield_no_out_of_bounds_pointers)
{
	int rejected_count = 0;

	for (int iteration = 0; iteration < ITERATIONS; iteration++) {
		struct opaque_sample *sample = create_random_sample();

		for (int i = 0; i < 3; i++)
			sample->bytes[get_random_below(sample->size)] = get_random_below(256);
		rejected_count += !is_accepted(sample);
		free(sample);
	}
	EXPECT_GT(rejected_count, 0);
	EXPECT_LT(rejected_count, ITERATIONS);
}

/* Sends 4 of the 12 bytes of @text, from @offset. Returns whether that completed the sample. */
static bool add_fragment(struct reassembly **list, uint64_t writer, uint64_t sample_number,
			 const char *text, uint32_t offset)
{
	struct stream_header header = { .kind = STREAM_FRAGMENT, .sample_number = sample_number };
	struct stream_layout layout = {
		.size = 12, .segments = { { (void *)text, 5 }, { (void *)(text + 5), 7 } }
	};
	struct opaque_sample *sent = stream_pack_fragment(&any_type, &header, &layout, offset, 4);
	struct opaque_sample *complete;
	struct stream_fragment fragment;
	struct stream_reader reader;

	if (!stream_read_header(&reader, sent, &header) ||
	    !stream_read_fragment(&reader, &fragment))
		abort();
	complete = reassembly_add(list, &any_type, writer, header.sample_number, &fragment);
	free(sent);
	if (!complete)
		return false;
	if (complete->size != 12 || memcmp(complete->bytes, text, 12) != 0)
		abort();
	free(complete);
	return true;
}

TEST(fragments_of_different_writers_or_samples_are_not_mixed)
{
	const char *one = "first sample", *two = "other sample", *three = "THIRD SAMPLE";
	struct reassembly *list = NULL;

	EXPECT_FALSE(add_fragment(&list, 1, 1, one, 0));
	EXPECT_FALSE(add_fragment(&list, 2, 1, two, 0));
	EXPECT_FALSE(add_fragment(&list, 1, 1, one, 8));
	EXPECT_FALSE(add_fragment(&list, 1, 2, three, 4));
	EXPECT_FALSE(add_fragment(&list, 1, 2, three, 8));
	EXPECT_FALSE(add_fragment(&list, 2, 1, two, 4));
	EXPECT_FALSE(add_fragment(&list, 2, 1, two, 4));
	EXPECT_TRUE(add_fragment(&list, 2, 1, two, 8));
	EXPECT_FALSE(add_fragment(&list, 1, 1, one, 4));
	EXPECT_TRUE(add_fragment(&list, 1, 1, one, 8));
	EXPECT_EQ(NULL, list);
}

TEST(out_of_bounds_fragments_are_rejected)
{
	const struct stream_fragment fragments[] = { { 4, 1, 4, "four" },
						     { 4, UINT32_MAX, 4, "four" },
						     { UINT32_MAX, 0, 4, "four" } };

	for (size_t i = 0; i < sizeof(fragments) / sizeof(*fragments); i++) {
		struct stream_header header = { .kind = STREAM_FRAGMENT };
		struct stream_layout layout = { .size = fragments[i].total_size,
						.segments = { { (void *)fragments[i].data, 4 } } };
		struct opaque_sample *sample = stream_pack_fragment(
			&any_type, &header, &layout, fragments[i].offset, fragments[i].size);
		struct stream_reader reader;
		struct stream_fragment fragment;

		EXPECT_TRUE(stream_read_header(&reader, sample, &header));
		EXPECT_FALSE(stream_read_fragment(&reader, &fragment));
		free(sample);
	}
}

/* A receiver that ignores the optional fields must see the same sample. */
TEST(optional_fields_only_extend_a_sample)
{
	const struct stream_record record = { .size = 5, .data = "hello" };
	struct topicdev_topic topic = { .type = { .name = "T", .encoding = "cdr" } }, contract;
	struct stream_header header = { .kind = STREAM_LIVE, .record_count = 1 };
	uint64_t ids[STREAM_MAX_PUBLISHERS] = {};
	struct opaque_sample *plain = stream_pack(&any_type, &header, &record), *extended;
	struct stream_reader reader;

	header.trailer = 7;
	extended = stream_pack(&any_type, &header, &record);
	EXPECT_EQ(0, memcmp(plain->bytes, extended->bytes, plain->size));
	EXPECT_TRUE(stream_read_header(&reader, plain, &header));
	EXPECT_EQ(0, stream_peek_trailer(&reader, &header));
	EXPECT_TRUE(stream_read_header(&reader, extended, &header));
	EXPECT_EQ(7, stream_peek_trailer(&reader, &header));
	free(plain);
	free(extended);

	header = (struct stream_header){ .kind = STREAM_OFFER };
	plain = stream_pack_offer(&any_type, &header, &topic, NULL, 0);
	topic.clock = TOPICDEV_CLOCK_DEVICE;
	extended = stream_pack_offer(&any_type, &header, &topic, (uint64_t[]){ 3, 9 }, 2);
	EXPECT_EQ(0, memcmp(plain->bytes, extended->bytes, plain->size));
	EXPECT_TRUE(stream_read_header(&reader, plain, &header));
	EXPECT_TRUE(stream_read_contract(&reader, &contract));
	EXPECT_EQ(TOPICDEV_CLOCK_UNIX, contract.clock);
	EXPECT_EQ(0, stream_read_publishers(&reader, ids));
	EXPECT_TRUE(stream_read_header(&reader, extended, &header));
	EXPECT_TRUE(stream_read_contract(&reader, &contract));
	EXPECT_EQ(TOPICDEV_CLOCK_DEVICE, contract.clock);
	EXPECT_EQ(2, stream_read_publishers(&reader, ids));
	EXPECT_EQ(9, ids[1]);
	free(plain);
	free(extended);
}

TEST(service_names_round_trip)
{
	struct channel channel;

	for (int i = 0; i < 4; i++) {
		char *name = service_name_to_dds("arm/get_plan", i / 2, i % 2);

		EXPECT_TRUE(equals_and_free(local_name_from_dds(name, &channel), "arm/get_plan"));
		EXPECT_TRUE(channel.is_service && channel.is_ros == i / 2 &&
			    channel.is_reply == i % 2);
		free(name);
	}
	EXPECT_TRUE(equals_and_free(service_name_to_dds("add", true, false), "rq/addRequest"));
	EXPECT_EQ(NULL, local_name_from_dds("rq/Request", &channel));
	EXPECT_EQ(NULL, local_name_from_dds("rq/addReply", &channel));
}

TEST(a_call_header_has_the_byte_order_of_its_sample)
{
	static const char expected[] = "\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\2data";
	struct ros_call_header header = { .client = 1, .sequence = 2 };
	struct opaque_sample *packed = ros_call_pack(&any_type, &header, "\0\0\0\0data", 8), *copy;

	ASSERT_EQ(sizeof(expected) - 1, packed->size);
	EXPECT_EQ(0, memcmp(expected, packed->bytes, packed->size));
	header = (struct ros_call_header){};
	copy = ros_call_unpack(packed, &header);
	EXPECT_TRUE(header.client == 1 && header.sequence == 2);
	EXPECT_TRUE(copy->size == 8 && !memcmp("\0\0\0\0data", copy->bytes, 8));
	opaque_sample_truncate(packed, 19);
	EXPECT_EQ(NULL, ros_call_unpack(packed, &header));
	free(copy);
	free(packed);
}

/* Each input ends at an inaccessible page, so a read beyond it crashes. */
TEST(mutated_rtps_headers_are_read_within_bounds)
{
	struct {
		uint8_t id, flags;
		uint16_t size, extra_flags, inline_qos_distance;
		uint32_t entities[2], sequence[2];
		uint16_t parameter, length;
		char guid[RTPS_GUID_SIZE];
		uint32_t related_sequence[2];
		uint16_t sentinel[2];
	} valid = { .flags = 2 | (BYTE_ORDER == LITTLE_ENDIAN),
		    .inline_qos_distance = 16,
		    .sequence = { 1, 2 },
		    .parameter = 0x800f,
		    .length = 24,
		    .guid = "writer",
		    .related_sequence = { 0, 7 },
		    .sentinel = { 1 } };
	size_t page_size = getpagesize();
	unsigned char *end = mmap(NULL, 2 * page_size, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct sample_identity related = {};

	EXPECT_EQ(UINT64_C(0x100000002),
		  rtps_read_data_header((void *)&valid, sizeof(valid), &related));
	EXPECT_EQ(7, related.sequence);
	EXPECT_STREQ("writer", (char *)related.writer_guid);

	end += page_size;
	ASSERT_EQ(0, mprotect(end, page_size, PROT_NONE));
	for (int iteration = 0; iteration < 50 * ITERATIONS; iteration++) {
		size_t size = 1 + get_random_below(sizeof(valid));
		unsigned char *input = memcpy(end - size, &valid, size);

		for (uint32_t i = get_random_below(4); i--;)
			input[get_random_below(size)] = get_random_below(iteration % 2 ? 256 : 64);
		rtps_read_data_header(input, size, &related);
	}
}

TEST_HARNESS_MAIN
