// SPDX-License-Identifier: MIT
/* LibXR's packets: the published test vectors, input split at any offset, and noise recovery. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <topicdev/packet.h>

#include <kselftest_harness.h>

#include "random.h"

#define MAX_SIZE 300
#define ROUND_COUNT 20000

static const struct {
	const char *name;
	uint64_t timestamp_us;
	size_t size;
	const char *bytes;
} vectors[] = {
	{ "temperature", 1000, 4,
	  "\x5a\x04\x00\x00\x93\xd5\xb1\x41\xe8\x03\x00\x00\x00\x00\x01\x0e\x00\x00\xbc\x41\x57" },
	{ "message_packet_tp", 0x010203040506, 8,
	  "\x5a\x08\x00\x00\xc3\x4c\xf9\x8e\x06\x05\x04\x03\x02\x01\x01\xa3"
	  "\x29\x5c\x8f\xc2\xf5\x28\x50\x40\xe7" },
	{ "/sensor/imu", 0xffffffffffff, 5,
	  "\x5a\x05\x00\x00\xf3\x66\xac\xa7\xff\xff\xff\xff\xff\xff\x01\xb4\x5a\xa5\x00\xff\x5a\x24" },
};

FIXTURE(stream)
{
	struct topicdev_packet_parser *parser;
	const struct topicdev_packet_stats *stats;
	struct topicdev_packet last_packet;
	unsigned char payload[MAX_SIZE];
	uint64_t expected_timestamp_us; /* advances when a packet with this timestamp arrives */
	unsigned char bytes[4 * MAX_SIZE];
};

static void on_packet(void *context, const struct topicdev_packet *packet)
{
	FIXTURE_DATA(stream) *self = context;

	self->last_packet = *packet;
	memcpy(self->payload, packet->payload, packet->size);
	self->expected_timestamp_us += packet->timestamp_us == self->expected_timestamp_us;
}

FIXTURE_SETUP(stream)
{
	const struct topicdev_packet_parser_options options = {
		.max_size = MAX_SIZE,
		.on_packet = on_packet,
		.context = self,
	};

	ASSERT_EQ(0, topicdev_packet_parser_new(&options, &self->parser));
	for (size_t i = 0; i < ARRAY_SIZE(vectors); i++)
		ASSERT_EQ(i, topicdev_packet_parser_add(self->parser, vectors[i].name,
							vectors[i].size));
	ASSERT_EQ(3, topicdev_packet_parser_add(self->parser, "any", 0));
	self->stats = topicdev_packet_parser_stats(self->parser);
	self->expected_timestamp_us = 1;
}

FIXTURE_TEARDOWN(stream)
{
	topicdev_packet_parser_free(self->parser);
}

static void fill_random(unsigned char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = get_random_below(8) ? get_random_below(256) : 0x5a;
}

static size_t make_packet(unsigned char *out, const char *name, uint64_t timestamp_us, size_t size)
{
	unsigned char payload[2 * MAX_SIZE];

	fill_random(payload, size);
	return topicdev_packet_pack(topicdev_packet_key(name), timestamp_us, payload, size, out,
				    size + TOPICDEV_PACKET_OVERHEAD);
}

static void feed_in_random_chunks(struct topicdev_packet_parser *parser, const unsigned char *bytes,
				  size_t size)
{
	for (size_t offset = 0, chunk_size; offset < size; offset += chunk_size) {
		chunk_size = 1 + get_random_below(size - offset);
		topicdev_packet_parser_feed(parser, bytes + offset, chunk_size);
	}
}

TEST_F(stream, matches_the_vectors_at_every_split)
{
	for (size_t i = 0; i < ARRAY_SIZE(vectors); i++) {
		const char *bytes = vectors[i].bytes;
		size_t length = vectors[i].size + TOPICDEV_PACKET_OVERHEAD;

		ASSERT_EQ(length, topicdev_packet_pack(topicdev_packet_key(vectors[i].name),
						       vectors[i].timestamp_us, bytes + 16,
						       vectors[i].size, self->bytes, length));
		EXPECT_EQ(0, memcmp(self->bytes, bytes, length));
		for (size_t split_offset = 0; split_offset < length; split_offset++) {
			uint64_t packets_before = self->stats->packets;

			topicdev_packet_parser_feed(self->parser, bytes, split_offset);
			topicdev_packet_parser_idle(self->parser);
			ASSERT_EQ(packets_before, self->stats->packets);
			topicdev_packet_parser_feed(self->parser, bytes + split_offset,
						    length - split_offset);
			ASSERT_EQ(packets_before + 1, self->stats->packets);
			EXPECT_EQ(i, self->last_packet.topic);
			EXPECT_EQ(vectors[i].timestamp_us, self->last_packet.timestamp_us);
			EXPECT_EQ(0, memcmp(self->payload, bytes + 16, vectors[i].size));
		}
	}
	EXPECT_EQ(0, self->stats->noise_bytes);
}

TEST_F(stream, rejects_values_beyond_the_limits)
{
	EXPECT_EQ(-ERANGE, topicdev_packet_pack(1, 1ULL << 48, "", 1, self->bytes, 18));
	EXPECT_EQ(-EMSGSIZE, topicdev_packet_pack(1, 1, "", 1 << 24, self->bytes, SIZE_MAX));
	EXPECT_EQ(-ENOBUFS, topicdev_packet_pack(1, 1, "", 1, self->bytes, 17));
	EXPECT_EQ(-EMSGSIZE, topicdev_packet_parser_add(self->parser, "big", MAX_SIZE + 1));
	ASSERT_EQ(4, topicdev_packet_parser_add(self->parser, "plumless", 0));
	EXPECT_EQ(-EEXIST, topicdev_packet_parser_add(self->parser, "buckeroo", 0));
	EXPECT_NE(NULL, strstr(topicdev_last_error(), "'plumless' and 'buckeroo'"));
}

TEST_F(stream, distinguishes_the_maximum_number_of_topics)
{
	char name[32];

	for (int topic = 4; topic < TOPICDEV_PACKET_MAX_TOPICS; topic++) {
		snprintf(name, sizeof(name), "topic%d", topic);
		ASSERT_EQ(topic, topicdev_packet_parser_add(self->parser, name, 1));
	}
	EXPECT_EQ(-E2BIG, topicdev_packet_parser_add(self->parser, "one more", 1));
	for (int topic = 4; topic < 2 * TOPICDEV_PACKET_MAX_TOPICS; topic++) {
		snprintf(name, sizeof(name), "topic%d", topic);
		topicdev_packet_parser_feed(self->parser, self->bytes,
					    make_packet(self->bytes, name, 0, 1));
		ASSERT_EQ(MIN(topic, TOPICDEV_PACKET_MAX_TOPICS - 1), self->last_packet.topic);
	}
	EXPECT_EQ(TOPICDEV_PACKET_MAX_TOPICS, self->stats->faults[TOPICDEV_PACKET_UNKNOWN_KEY]);
}

TEST_F(stream, counts_each_fault_once)
{
	size_t size = make_packet(self->bytes, "temperature", 0, 4);

	self->bytes[17] ^= 1;
	size += make_packet(self->bytes + size, "temperature", 0, 3);
	size += make_packet(self->bytes + size, "temperature", 0, 5);
	size += make_packet(self->bytes + size, "unknown", 0, 9);
	memcpy(self->bytes + size, "hello", 5);
	size += 5;
	/* The first vector, changed to version 2 with a valid header CRC. */
	memcpy(self->bytes + size, vectors[0].bytes, 21);
	self->bytes[size + 14] = 2;
	self->bytes[size + 15] = 0xec;
	size += 21;
	size += make_packet(self->bytes + size, "any", 1, MAX_SIZE);
	feed_in_random_chunks(self->parser, self->bytes, size);
	EXPECT_EQ(1, self->stats->packets);
	EXPECT_EQ(1, self->stats->faults[TOPICDEV_PACKET_DAMAGED]);
	EXPECT_EQ(2, self->stats->faults[TOPICDEV_PACKET_WRONG_LENGTH]);
	EXPECT_EQ(1, self->stats->faults[TOPICDEV_PACKET_UNKNOWN_KEY]);
	EXPECT_EQ(1, self->stats->faults[TOPICDEV_PACKET_WRONG_VERSION]);
	EXPECT_EQ(5, self->stats->noise_bytes);

	feed_in_random_chunks(self->parser, self->bytes,
			      make_packet(self->bytes, "any", 2, MAX_SIZE + 1));
	EXPECT_EQ(3, self->stats->faults[TOPICDEV_PACKET_WRONG_LENGTH]);
	EXPECT_EQ(1, self->stats->packets);
}

TEST_F(stream, ignores_a_packet_inside_a_payload)
{
	static const char *const names[] = { "any", "unknown" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		int size = topicdev_packet_pack(topicdev_packet_key(names[i]), 1, vectors[0].bytes,
						21, self->bytes, sizeof(self->bytes));

		memset(self->bytes + size, 0, 40);
		feed_in_random_chunks(self->parser, self->bytes, size + 40);
		topicdev_packet_parser_idle(self->parser);
	}
	EXPECT_EQ(1, self->stats->packets);
	EXPECT_EQ(21, self->last_packet.size);
}

TEST_F(stream, idle_delivers_packets_after_a_truncated_one)
{
	make_packet(self->bytes, "any", 0, MAX_SIZE);
	topicdev_packet_parser_feed(self->parser, self->bytes, 20);
	topicdev_packet_parser_feed(self->parser, vectors[0].bytes, 21);
	topicdev_packet_parser_feed(self->parser, vectors[1].bytes, 20);
	EXPECT_EQ(0, self->stats->packets);
	topicdev_packet_parser_idle(self->parser);
	EXPECT_EQ(1, self->stats->packets);
	EXPECT_EQ(1, self->stats->faults[TOPICDEV_PACKET_DAMAGED]);

	/* A packet that began in the previous stream is never completed by the next one. */
	topicdev_packet_parser_end(self->parser);
	topicdev_packet_parser_feed(self->parser, vectors[1].bytes + 20, 5);
	EXPECT_EQ(1, self->stats->packets);
	EXPECT_EQ(2, self->stats->faults[TOPICDEV_PACKET_DAMAGED]);
}

/* Over this many rounds, dozens of truncated packets pass their CRC by chance. */
TEST_F(stream, loses_no_valid_packet_to_noise)
{
	for (uint64_t round = 1; round <= ROUND_COUNT; round++) {
		size_t size = make_packet(self->bytes, "any", 0, 20 + get_random_below(100));

		switch (get_random_below(4)) {
		case 0:
			fill_random(self->bytes, size);
			break;
		case 1:
			self->bytes[get_random_below(size)] ^= 1 << get_random_below(8);
			break;
		default:
			size -= 1 + get_random_below(16);
		}
		size += make_packet(self->bytes + size, "any", round,
				    get_random_below(MAX_SIZE + 1));
		feed_in_random_chunks(self->parser, self->bytes, size);
		if (!get_random_below(4)) {
			topicdev_packet_parser_idle(self->parser);
			ASSERT_EQ(round + 1, self->expected_timestamp_us);
		}
	}
	topicdev_packet_parser_end(self->parser);
	EXPECT_EQ(ROUND_COUNT + 1, self->expected_timestamp_us);
	EXPECT_GT(self->stats->packets, ROUND_COUNT + 10);
	EXPECT_LT(self->stats->packets, ROUND_COUNT + ROUND_COUNT / 200);
}

/* Recomputing the payload CRC for each header would take hours. */
TEST(overlapping_headers_take_linear_time)
{
	const size_t payload_size = 4 << 20;
	FIXTURE_DATA(stream) state = {};
	const struct topicdev_packet_parser_options options = {
		.max_size = payload_size,
		.on_packet = on_packet,
		.context = &state,
	};
	unsigned char *bytes = calloc(1, payload_size + TOPICDEV_PACKET_OVERHEAD);
	struct topicdev_packet_parser *parser;

	ASSERT_EQ(0, topicdev_packet_parser_new(&options, &parser));
	topicdev_packet_pack(1, 1, bytes + 16, payload_size, bytes,
			     payload_size + TOPICDEV_PACKET_OVERHEAD);
	for (size_t i = 0; i < 2 * payload_size / 16; i++)
		topicdev_packet_parser_feed(parser, bytes, 16);
	EXPECT_EQ(payload_size / 16 - 1,
		  topicdev_packet_parser_stats(parser)->faults[TOPICDEV_PACKET_DAMAGED]);
	topicdev_packet_parser_free(parser);
	free(bytes);
}

TEST_HARNESS_MAIN
