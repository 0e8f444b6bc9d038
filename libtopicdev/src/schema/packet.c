// SPDX-License-Identifier: MIT
/*
 * LibXR's packets. After a corrupt packet the parser resumes at the next byte, because a valid
 * packet may start anywhere inside it. To keep parsing linear, the parser stores the running CRC at
 * every byte, from which the CRC of any range can be checked in bounded time.
 */
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <topicdev/packet.h>

#include "base/error.h"

#define PREFIX 0x5a
#define VERSION 1
#define DEFAULT_MAX_SIZE 65536
#define CRC8_POLYNOMIAL 0x8c
#define CRC8_INITIAL 0xff
#define CRC8_PERIOD 127 /* this many zero bytes leave the CRC register unchanged */
#define CRC32_POLYNOMIAL 0xedb88320
#define MIN_FREE_SPACE 4096
#define SLOT_COUNT (2 * TOPICDEV_PACKET_MAX_TOPICS)

struct header {
	uint8_t prefix;
	uint8_t size[3];
	uint8_t key[4];
	uint8_t timestamp_us[6];
	uint8_t version;
	uint8_t crc;
};

struct topic {
	char *name;
	uint32_t key;
	uint32_t size;
};

struct topicdev_packet_parser {
	struct topicdev_packet_parser_options options;
	struct topicdev_packet_stats stats;
	struct topic topics[TOPICDEV_PACKET_MAX_TOPICS];
	int topic_count;
	uint16_t slots[SLOT_COUNT]; /* hash table by key: a topic index + 1, or 0 if free */

	uint8_t *bytes;
	uint8_t *crcs; /* crcs[i] is the CRC register before bytes[i] */
	size_t capacity;
	/* Offsets into bytes. */
	size_t head; /* the next byte to parse */
	size_t tail; /* the end of the input */
	size_t damaged_end; /* earlier bytes were counted as a damaged packet, not as noise */
	size_t rescan_end; /* earlier bytes are being parsed for the second and last time */
	/* The length of the packet that ends at head, until a valid header follows it; then 0. */
	size_t unconfirmed_length;
};

static uint8_t crc8_table[256];

static uint32_t shift_crc_by_byte(uint32_t crc, uint32_t polynomial)
{
	for (int bit = 0; bit < 8; bit++)
		crc = crc >> 1 ^ (crc & 1 ? polynomial : 0);
	return crc;
}

static void fill_crc8_table(void)
{
	for (int i = 0; i < 256; i++)
		crc8_table[i] = shift_crc_by_byte(i, CRC8_POLYNOMIAL);
}

static void init_crc8_table_once(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, fill_crc8_table);
}

static uint8_t compute_crc8(const void *data, size_t size)
{
	uint8_t crc = CRC8_INITIAL;

	for (size_t i = 0; i < size; i++)
		crc = crc8_table[crc ^ ((const uint8_t *)data)[i]];
	return crc;
}

static void store_little_endian(uint8_t *bytes, size_t size, uint64_t value)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = value >> 8 * i;
}

static uint64_t load_little_endian(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | bytes[size];
	return value;
}

uint32_t topicdev_packet_key(const char *name)
{
	uint32_t crc = UINT32_MAX;

	for (; *name; name++)
		crc = shift_crc_by_byte(crc ^ (uint8_t)*name, CRC32_POLYNOMIAL);
	return crc;
}

int topicdev_packet_pack(uint32_t key, uint64_t timestamp_us, const void *payload, size_t size,
			 void *out, size_t capacity)
{
	struct header *header = out;
	uint8_t *body = (uint8_t *)(header + 1);

	if (size > TOPICDEV_PACKET_MAX_SIZE)
		return td_fail(EMSGSIZE, "a packet's payload can have at most %d bytes, not %zu",
			       TOPICDEV_PACKET_MAX_SIZE, size);
	if (timestamp_us > TOPICDEV_PACKET_MAX_TIMESTAMP)
		return td_fail(ERANGE, "timestamp_us %" PRIu64 " does not fit in 48 bits",
			       timestamp_us);
	if (capacity < size + TOPICDEV_PACKET_OVERHEAD)
		return td_fail(ENOBUFS, "the packet needs %zu bytes, but capacity is %zu",
			       size + TOPICDEV_PACKET_OVERHEAD, capacity);
	init_crc8_table_once();
	if (size)
		memmove(body, payload, size);
	header->prefix = PREFIX;
	store_little_endian(header->size, sizeof(header->size), size);
	store_little_endian(header->key, sizeof(header->key), key);
	store_little_endian(header->timestamp_us, sizeof(header->timestamp_us), timestamp_us);
	header->version = VERSION;
	header->crc = compute_crc8(header, offsetof(struct header, crc));
	body[size] = compute_crc8(out, sizeof(*header) + size);
	return size + TOPICDEV_PACKET_OVERHEAD;
}

int topicdev_packet_parser_new(const struct topicdev_packet_parser_options *options,
			       struct topicdev_packet_parser **parser)
{
	size_t max_size = options->max_size ?: DEFAULT_MAX_SIZE;
	/* Two packets are retained, and compact_buffer() leaves as many parsed bytes before them. */
	size_t capacity = 4 * (max_size + TOPICDEV_PACKET_OVERHEAD) + MIN_FREE_SPACE;
	struct topicdev_packet_parser *created;

	*parser = NULL;
	if (max_size > TOPICDEV_PACKET_MAX_SIZE)
		return td_fail(EMSGSIZE, "max_size can be at most %d, not %zu",
			       TOPICDEV_PACKET_MAX_SIZE, max_size);
	if (!options->on_packet)
		return td_fail_const(EINVAL, "a packet parser requires the on_packet callback");
	created = calloc(1, sizeof(*created) + 2 * capacity + 1);
	if (!created)
		return td_fail_no_memory();
	init_crc8_table_once();
	created->options = *options;
	created->options.max_size = max_size;
	created->capacity = capacity;
	created->bytes = (uint8_t *)(created + 1);
	created->crcs = created->bytes + capacity;
	*parser = created;
	return 0;
}

void topicdev_packet_parser_free(struct topicdev_packet_parser *parser)
{
	for (int i = 0; parser && i < parser->topic_count; i++)
		free(parser->topics[i].name);
	free(parser);
}

/* Returns the slot that holds @key, or else the free slot in which to insert it. */
static size_t find_slot(const struct topicdev_packet_parser *parser, uint32_t key)
{
	size_t slot = key % SLOT_COUNT;

	while (parser->slots[slot] && parser->topics[parser->slots[slot] - 1].key != key)
		slot = (slot + 1) % SLOT_COUNT;
	return slot;
}

static int find_topic(const struct topicdev_packet_parser *parser, uint32_t key)
{
	return parser->slots[find_slot(parser, key)] - 1;
}

int topicdev_packet_parser_add(struct topicdev_packet_parser *parser, const char *name, size_t size)
{
	struct topic topic = { .key = topicdev_packet_key(name), .size = size };
	int duplicate = find_topic(parser, topic.key);

	if (duplicate >= 0)
		return td_fail(EEXIST, "'%s' and '%s' have the same packet key, 0x%08x",
			       parser->topics[duplicate].name, name, topic.key);
	if (size > parser->options.max_size)
		return td_fail(EMSGSIZE,
			       "'%s' has %zu bytes, more than the parser's max_size of %zu", name,
			       size, parser->options.max_size);
	if (parser->topic_count == TOPICDEV_PACKET_MAX_TOPICS)
		return td_fail(E2BIG, "a packet parser can have at most %d topics",
			       TOPICDEV_PACKET_MAX_TOPICS);
	topic.name = strdup(name);
	if (!topic.name)
		return td_fail_no_memory();
	parser->topics[parser->topic_count] = topic;
	parser->slots[find_slot(parser, topic.key)] = parser->topic_count + 1;
	return parser->topic_count++;
}

/* A possible packet: its header has a valid CRC. */
struct candidate {
	struct topicdev_packet packet;
	size_t end;
	bool is_accepted;
	enum topicdev_packet_fault fault; /* valid unless is_accepted */
};

static bool read_header(const struct topicdev_packet_parser *parser, size_t offset,
			struct candidate *candidate)
{
	const struct header *header = (const struct header *)(parser->bytes + offset);
	struct topicdev_packet *packet = &candidate->packet;

	if (parser->tail - offset < sizeof(*header) || header->prefix != PREFIX ||
	    compute_crc8(header, sizeof(*header)))
		return false;
	*packet = (struct topicdev_packet){
		.key = load_little_endian(header->key, sizeof(header->key)),
		.timestamp_us =
			load_little_endian(header->timestamp_us, sizeof(header->timestamp_us)),
		.size = load_little_endian(header->size, sizeof(header->size)),
	};
	packet->topic = find_topic(parser, packet->key);
	candidate->end = offset + packet->size + TOPICDEV_PACKET_OVERHEAD;
	candidate->is_accepted = false;
	if (header->version != VERSION)
		candidate->fault = TOPICDEV_PACKET_WRONG_VERSION;
	else if (packet->topic < 0)
		candidate->fault = TOPICDEV_PACKET_UNKNOWN_KEY;
	else if (packet->size > parser->options.max_size ||
		 packet->size != (parser->topics[packet->topic].size ?: packet->size))
		candidate->fault = TOPICDEV_PACKET_WRONG_LENGTH;
	else
		candidate->is_accepted = true;
	return true;
}

/*
 * From the initial value, a valid header leaves the CRC register at 0, and a valid payload with its
 * CRC leaves it at 0 again. The CRC is linear, so the payload is valid exactly if it changes the
 * running register in the same way as an equal number of zero bytes.
 */
static bool has_valid_payload(const struct topicdev_packet_parser *parser,
			      const struct candidate *candidate)
{
	size_t size = candidate->packet.size + 1;
	uint8_t crc;

	if (candidate->end > parser->tail)
		return false;
	crc = parser->crcs[candidate->end - size];
	for (size %= CRC8_PERIOD; size; size--)
		crc = crc8_table[crc];
	return crc == parser->crcs[candidate->end];
}

static void report_fault(struct topicdev_packet_parser *parser, const struct candidate *candidate,
			 enum topicdev_packet_fault fault)
{
	parser->stats.faults[fault]++;
	if (parser->options.on_fault)
		parser->options.on_fault(parser->options.context, &candidate->packet, fault);
}

static void skip_to_next_prefix(struct topicdev_packet_parser *parser)
{
	size_t noise_start = MAX(parser->head, parser->damaged_end);
	uint8_t *next =
		memchr(parser->bytes + parser->head + 1, PREFIX, parser->tail - parser->head - 1);

	parser->head = next ? (size_t)(next - parser->bytes) : parser->tail;
	if (parser->head > noise_start)
		parser->stats.noise_bytes += parser->head - noise_start;
}

/*
 * One truncated packet in 256 passes its CRC by chance, with the start of the following packets as
 * chunk_size of its payload. In that case no header follows it, and a chain of packets starts inside it
 * and extends past its end. If there is such a chain, rewinds head to its start and returns true.
 */
static bool rewind_to_overlapped_packets(struct topicdev_packet_parser *parser)
{
	size_t offset = parser->head - parser->unconfirmed_length + sizeof(struct header);
	size_t chain_start = offset;
	struct candidate candidate;

	while (parser->unconfirmed_length && offset < parser->head) {
		if (!read_header(parser, offset, &candidate) || !candidate.is_accepted) {
			chain_start = ++offset;
		} else if (candidate.end <= parser->head) {
			offset = candidate.end;
		} else {
			parser->rescan_end = parser->head;
			parser->head = chain_start;
			parser->unconfirmed_length = 0;
			return true;
		}
	}
	return false;
}

static void consume_packet(struct topicdev_packet_parser *parser, struct candidate *candidate)
{
	if (candidate->is_accepted) {
		candidate->packet.payload = parser->bytes + parser->head + sizeof(struct header);
		parser->stats.packets++;
		parser->options.on_packet(parser->options.context, &candidate->packet);
	} else {
		report_fault(parser, candidate, candidate->fault);
	}
	parser->unconfirmed_length =
		parser->head >= parser->rescan_end ? candidate->end - parser->head : 0;
	parser->head = candidate->end;
}

/* Parses until more input is needed. Incomplete packets before @flush_end count as damaged. */
static void parse_buffer(struct topicdev_packet_parser *parser, size_t flush_end)
{
	struct candidate candidate;

	while (parser->head < parser->tail) {
		bool may_wait = parser->head >= flush_end;

		if (may_wait && parser->tail - parser->head < sizeof(struct header) &&
		    (parser->unconfirmed_length || parser->bytes[parser->head] == PREFIX))
			return;
		if (!read_header(parser, parser->head, &candidate)) {
			if (!rewind_to_overlapped_packets(parser)) {
				parser->unconfirmed_length = 0;
				skip_to_next_prefix(parser);
			}
			continue;
		}
		parser->unconfirmed_length = 0;
		if (candidate.packet.size > parser->options.max_size) {
			/* Noise often passes the 8-bit header CRC: require the version too. */
			if (candidate.fault != TOPICDEV_PACKET_WRONG_VERSION)
				report_fault(parser, &candidate, candidate.fault);
			skip_to_next_prefix(parser);
		} else if (candidate.end > parser->tail && may_wait) {
			return;
		} else if (has_valid_payload(parser, &candidate)) {
			consume_packet(parser, &candidate);
		} else {
			report_fault(parser, &candidate, TOPICDEV_PACKET_DAMAGED);
			parser->damaged_end =
				MAX(parser->damaged_end, MIN(candidate.end, parser->tail));
			skip_to_next_prefix(parser);
		}
	}
}

/* Discards parsed bytes only when they outnumber the retained ones, so that copying is linear. */
static void compact_buffer(struct topicdev_packet_parser *parser)
{
	size_t parsed = parser->head - parser->unconfirmed_length, retained = parser->tail - parsed;

	if (parsed <= retained)
		return;
	memmove(parser->bytes, parser->bytes + parsed, retained);
	memmove(parser->crcs, parser->crcs + parsed, retained + 1);
	parser->head -= parsed;
	parser->tail -= parsed;
	parser->damaged_end -= MIN(parser->damaged_end, parsed);
	parser->rescan_end -= MIN(parser->rescan_end, parsed);
}

void topicdev_packet_parser_feed(struct topicdev_packet_parser *parser, const void *data,
				 size_t size)
{
	const uint8_t *bytes = data;

	while (size) {
		uint8_t *crcs, crc;
		size_t chunk_size;

		compact_buffer(parser);
		chunk_size = MIN(size, parser->capacity - parser->tail);
		memcpy(parser->bytes + parser->tail, bytes, chunk_size);
		crcs = parser->crcs + parser->tail;
		crc = *crcs;
		for (size_t i = 0; i < chunk_size; i++)
			crcs[i + 1] = crc = crc8_table[crc ^ bytes[i]];
		parser->tail += chunk_size;
		bytes += chunk_size;
		size -= chunk_size;
		parse_buffer(parser, 0);
	}
}

void topicdev_packet_parser_idle(struct topicdev_packet_parser *parser)
{
	struct candidate candidate;

	if (parser->head < parser->tail && rewind_to_overlapped_packets(parser))
		parse_buffer(parser, 0);
	for (size_t offset = parser->head + 1; offset < parser->tail;
	     offset = MAX(offset, parser->head) + 1)
		if (read_header(parser, offset, &candidate) && candidate.is_accepted &&
		    has_valid_payload(parser, &candidate))
			parse_buffer(parser, offset);
}

void topicdev_packet_parser_end(struct topicdev_packet_parser *parser)
{
	parse_buffer(parser, parser->tail);
	parser->unconfirmed_length = 0;
}

const struct topicdev_packet_stats *
topicdev_packet_parser_stats(const struct topicdev_packet_parser *parser)
{
	return &parser->stats;
}
