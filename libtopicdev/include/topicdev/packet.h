/* SPDX-License-Identifier: MIT */
/**
 * DOC: Packets for serial lines
 *
 * These functions implement version 1 of LibXR's topic packets, the framing that microcontrollers
 * use on a serial line. They do not use the kernel module.
 *
 * topicdev_packet_pack() creates a packet. A parser, the opaque struct topicdev_packet_parser,
 * extracts packets from a byte stream and resynchronises after noise or lost bytes.
 */
#ifndef TOPICDEV_PACKET_H
#define TOPICDEV_PACKET_H

#include <topicdev/base.h>

/**
 * define TOPICDEV_PACKET_OVERHEAD - bytes that the header and the CRC add to a payload
 */
#define TOPICDEV_PACKET_OVERHEAD 17

/**
 * define TOPICDEV_PACKET_MAX_SIZE - maximum size of a payload in bytes
 */
#define TOPICDEV_PACKET_MAX_SIZE 0xffffff

/**
 * define TOPICDEV_PACKET_MAX_TIMESTAMP - maximum timestamp in microseconds
 *
 * This is 8.9 years, so a timestamp cannot hold Unix time.
 */
#define TOPICDEV_PACKET_MAX_TIMESTAMP 0xffffffffffffULL

/**
 * define TOPICDEV_PACKET_MAX_TOPICS - maximum number of topics in one parser
 */
#define TOPICDEV_PACKET_MAX_TOPICS 1024

/**
 * topicdev_packet_key() - compute the key that identifies a topic in packets
 * @name: Topic name.
 *
 * Context: Thread-safe.
 * Return: The CRC-32 of @name, without the final inversion.
 */
TOPICDEV_API uint32_t topicdev_packet_key(const char *name);

/**
 * topicdev_packet_pack() - create a packet
 * @key: The topic's key, from topicdev_packet_key().
 * @timestamp_us: Timestamp in microseconds.
 * @payload: The payload. It may overlap @out.
 * @size: Size of @payload in bytes.
 * @out: Receives the packet.
 * @capacity: Size of @out in bytes.
 *
 * Context: Thread-safe.
 * Return: The size of the packet, @size + %TOPICDEV_PACKET_OVERHEAD, or a negative errno value:
 * * %-EMSGSIZE - @size exceeds %TOPICDEV_PACKET_MAX_SIZE.
 * * %-ERANGE - @timestamp_us exceeds %TOPICDEV_PACKET_MAX_TIMESTAMP.
 * * %-ENOBUFS - The packet exceeds @capacity.
 */
TOPICDEV_API int topicdev_packet_pack(uint32_t key, uint64_t timestamp_us, const void *payload,
				      size_t size, void *out, size_t capacity);

/**
 * enum topicdev_packet_fault - reason why a packet with a valid header CRC was rejected
 * @TOPICDEV_PACKET_DAMAGED: The payload is corrupt or truncated.
 * @TOPICDEV_PACKET_WRONG_VERSION: The version is not 1.
 * @TOPICDEV_PACKET_UNKNOWN_KEY: No topic with this key was added to the parser.
 * @TOPICDEV_PACKET_WRONG_LENGTH: The payload's size differs from the topic's, or exceeds the
 *	parser's maximum.
 * @TOPICDEV_PACKET_FAULTS: The number of reasons.
 */
enum topicdev_packet_fault {
	TOPICDEV_PACKET_DAMAGED,
	TOPICDEV_PACKET_WRONG_VERSION,
	TOPICDEV_PACKET_UNKNOWN_KEY,
	TOPICDEV_PACKET_WRONG_LENGTH,
	TOPICDEV_PACKET_FAULTS,
};

/**
 * struct topicdev_packet - a parsed packet
 * @topic: The topic's index from topicdev_packet_parser_add(), or -1 if @key is unknown.
 * @key: The topic's key.
 * @timestamp_us: The sender's timestamp in microseconds.
 * @payload: The payload, which is unaligned and valid only until the callback returns. It is %NULL
 *	for a rejected packet.
 * @size: Size of the payload in bytes, as the header states it.
 */
struct topicdev_packet {
	int topic;
	uint32_t key;
	uint64_t timestamp_us;
	const void *payload;
	size_t size;
};

/**
 * struct topicdev_packet_stats - counters of a parser
 * @packets: Packets that were delivered.
 * @faults: Packets that were rejected, indexed by &enum topicdev_packet_fault.
 * @noise_bytes: Bytes outside any packet, or in a packet whose header is corrupt.
 */
struct topicdev_packet_stats {
	uint64_t packets;
	uint64_t faults[TOPICDEV_PACKET_FAULTS];
	uint64_t noise_bytes;
};

/**
 * struct topicdev_packet_parser_options - options of a parser
 * @max_size: Maximum size of a payload in bytes. 0 selects 65536.
 * @on_packet: Called for each valid packet. Required.
 * @on_fault: Called for each rejected packet. May be %NULL.
 * @context: The first argument of both callbacks.
 *
 * The callbacks run in the thread that calls the parser, and must not call the parser themselves.
 */
struct topicdev_packet_parser_options {
	size_t max_size;
	void (*on_packet)(void *context, const struct topicdev_packet *packet);
	void (*on_fault)(void *context, const struct topicdev_packet *packet,
			 enum topicdev_packet_fault fault);
	void *context;
};

/* Opaque. */
struct topicdev_packet_parser;

/**
 * topicdev_packet_parser_new() - create a parser
 * @options: The options, which are copied.
 * @parser: Receives the parser, or %NULL after a failure.
 *
 * The caller frees the parser with topicdev_packet_parser_free().
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EMSGSIZE - @options->max_size exceeds %TOPICDEV_PACKET_MAX_SIZE.
 * * %-EINVAL - @options->on_packet is %NULL.
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_packet_parser_new(const struct topicdev_packet_parser_options *options,
					    struct topicdev_packet_parser **parser);

/**
 * topicdev_packet_parser_free() - free a parser
 * @parser: The parser. May be %NULL.
 *
 * Buffered input is discarded. Call topicdev_packet_parser_end() first to process it.
 *
 * Context: No other thread may be using @parser.
 */
TOPICDEV_API void topicdev_packet_parser_free(struct topicdev_packet_parser *parser);

/**
 * topicdev_packet_parser_add() - accept the packets of a topic
 * @parser: The parser.
 * @name: Topic name, which is copied.
 * @size: Required size of each payload in bytes, or 0 for any size up to the parser's maximum.
 *
 * Context: One thread at a time for each @parser.
 * Return: The topic's index, which counts from 0, or a negative errno value:
 * * %-EEXIST - A topic with the same key was already added. The error message names both.
 * * %-EMSGSIZE - @size exceeds the parser's maximum.
 * * %-E2BIG - The parser already has %TOPICDEV_PACKET_MAX_TOPICS topics.
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_packet_parser_add(struct topicdev_packet_parser *parser, const char *name,
					    size_t size);

/**
 * topicdev_packet_parser_feed() - parse the next bytes of the stream
 * @parser: The parser.
 * @data: The bytes, which are copied. The stream may be split at any point.
 * @size: Size of @data in bytes.
 *
 * Calls the callbacks for the packets that @data completes.
 *
 * Context: One thread at a time for each @parser.
 */
TOPICDEV_API void topicdev_packet_parser_feed(struct topicdev_packet_parser *parser,
					      const void *data, size_t size);

/**
 * topicdev_packet_parser_idle() - deliver the packets that follow a truncated one
 * @parser: The parser.
 *
 * Call this when no input has arrived for some time. While the parser waits for the rest of a
 * truncated packet, it buffers the valid packets that follow; this call delivers them. An
 * incomplete packet that no valid packet follows stays buffered, because it may only be delayed.
 *
 * Context: One thread at a time for each @parser.
 */
TOPICDEV_API void topicdev_packet_parser_idle(struct topicdev_packet_parser *parser);

/**
 * topicdev_packet_parser_end() - end the stream
 * @parser: The parser.
 *
 * Delivers the valid packets in the buffered input, and counts the rest as faults or noise. The
 * parser keeps its topics and counters, and can then parse a new stream.
 *
 * Context: One thread at a time for each @parser.
 */
TOPICDEV_API void topicdev_packet_parser_end(struct topicdev_packet_parser *parser);

/**
 * topicdev_packet_parser_stats() - get the counters of a parser
 * @parser: The parser.
 *
 * Context: One thread at a time for each @parser.
 * Return: Counters that @parser owns and continues to update until it is freed.
 */
TOPICDEV_API const struct topicdev_packet_stats *
topicdev_packet_parser_stats(const struct topicdev_packet_parser *parser);

#endif
