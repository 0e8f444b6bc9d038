// SPDX-License-Identifier: MIT
/*
 * The input is the parser's max_size, a chunk size, and steps that generate a stream. Each step has
 * a kind, a length and that many bytes. The steps compute valid CRCs, which mutation would not find.
 */
#include <sys/param.h>

#include <topicdev/packet.h>

#include "fuzzer.h"
#include "mcap/crc.h"

#define FIXED_SIZE 4

enum step {
	STEP_NOISE,
	STEP_PACKET,
	STEP_TRUNCATED_PACKET,
	STEP_NESTED_PACKET,
	STEP_KIND_COUNT
};

static const char *const topic_names[] = { "any", "fixed", "unknown" };

struct result {
	struct span stream;
	size_t max_size;
	uint32_t digest; /* of the packets, in order */
	struct topicdev_packet_stats stats;
};

static void add_step(struct buffer *stream, struct span *input)
{
	unsigned int kind = take_uint(input, 1), step = kind % STEP_KIND_COUNT,
		     argument = kind / STEP_KIND_COUNT;
	struct span bytes = take_bytes(input, take_uint(input, 1));
	size_t length = bytes.size + TOPICDEV_PACKET_OVERHEAD;
	uint8_t *packet;
	int ret;

	if (step == STEP_NOISE) {
		put_bytes(stream, bytes);
		return;
	}
	/* A nested packet uses the end of the stream, with any packets in it, as its payload. */
	packet = buffer_reserve(stream, length);
	if (step == STEP_NESTED_PACKET && bytes.size <= stream->size) {
		stream->size -= bytes.size;
		packet -= bytes.size;
		bytes.data = packet;
	}
	ret = topicdev_packet_pack(topicdev_packet_key(topic_names[argument % 3]), stream->size,
				   bytes.data, bytes.size, packet, length);
	assert(ret == (int)length);
	stream->size += length - (step == STEP_TRUNCATED_PACKET ? MIN(argument, length) : 0);
}

/* Every delivered packet must occur in the stream, complete and with valid CRCs. */
static void on_packet(void *context, const struct topicdev_packet *packet)
{
	uint8_t packed[UINT8_MAX + TOPICDEV_PACKET_OVERHEAD];
	struct result *result = context;
	int length = topicdev_packet_pack(packet->key, packet->timestamp_us, packet->payload,
					  packet->size, packed, sizeof(packed));

	assert(length > 0 && packet->size <= result->max_size);
	assert(packet->topic == 0 || (packet->topic == 1 && packet->size == FIXED_SIZE));
	assert(packet->key == topicdev_packet_key(topic_names[packet->topic]));
	assert(memmem(result->stream.data, result->stream.size, packed, length));
	result->digest = mcap_update_crc(result->digest, make_span(packed, length));
	result->stats.packets++;
}

static void on_fault(void *context, const struct topicdev_packet *packet,
		     enum topicdev_packet_fault fault)
{
	struct result *result = context;

	assert(!packet->payload);
	result->stats.faults[fault]++;
}

static struct result parse_stream(struct span stream, size_t max_size, size_t chunk_size,
				  bool call_idle)
{
	struct result result = { .stream = stream, .max_size = max_size };
	struct topicdev_packet_parser_options options = { max_size, on_packet, on_fault, &result };
	const struct topicdev_packet_stats *stats;
	struct topicdev_packet_parser *parser;
	int err = topicdev_packet_parser_new(&options, &parser);

	assert(!err);
	topicdev_packet_parser_add(parser, topic_names[0], 0);
	topicdev_packet_parser_add(parser, topic_names[1], FIXED_SIZE);
	while (stream.size) {
		struct span bytes = take_bytes(&stream, MIN(chunk_size, stream.size));

		topicdev_packet_parser_feed(parser, bytes.data, bytes.size);
		if (call_idle)
			topicdev_packet_parser_idle(parser);
	}
	topicdev_packet_parser_end(parser);

	stats = topicdev_packet_parser_stats(parser);
	result.stats.noise_bytes = stats->noise_bytes;
	assert(memcmp(stats, &result.stats, sizeof(*stats)) == 0);
	assert(stats->noise_bytes <= result.stream.size);
	topicdev_packet_parser_free(parser);
	return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span input = make_span(data, size);
	size_t max_size = take_uint(&input, 1), chunk_size = take_uint(&input, 1) + 1;
	struct result unsplit, split;
	struct buffer stream = {};

	max_size = MAX(max_size, FIXED_SIZE);
	while (input.size)
		add_step(&stream, &input);
	unsplit = parse_stream(make_buffer_span(&stream), max_size, SIZE_MAX, false);
	split = parse_stream(make_buffer_span(&stream), max_size, chunk_size, false);
	assert(unsplit.digest == split.digest);
	assert(memcmp(&unsplit.stats, &split.stats, sizeof(unsplit.stats)) == 0);
	parse_stream(make_buffer_span(&stream), max_size, chunk_size, true);
	buffer_free(&stream);
	return 0;
}
