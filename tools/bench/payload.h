/* SPDX-License-Identifier: MIT */
/*
 * A payload consists of 64-bit words: word[i] = tag + i * WORD_STEP. The tag identifies the stream
 * (a topic or a publisher) and the sequence number in that stream. The first 64 bytes and the end
 * are always written and checked. Between them, only one word in every @stride bytes is.
 */
#ifndef BENCH_PAYLOAD_H
#define BENCH_PAYLOAD_H

#include <endian.h>

#include "bench.h"

#define WORD_SIZE sizeof(uint64_t)
#define HEAD_WORDS 8
#define WORD_STEP 0x9e3779b97f4a7c15ULL

/* The stream is in the first byte, which ZeroMQ matches against subscriptions. */
static inline uint64_t make_payload_tag(unsigned int stream, uint64_t number)
{
	return htole64(number << 8 | stream);
}

static inline unsigned int get_payload_stream(struct iovec message)
{
	return message.iov_len < WORD_SIZE ? 0 : *(const uint8_t *)message.iov_base;
}

/* With @write, writes word @index. Otherwise returns its incorrect bits. */
static __always_inline uint64_t visit_word(char *data, size_t index, uint64_t tag, bool write)
{
	uint64_t expected = tag + index * WORD_STEP, actual = expected;

	if (write)
		memcpy(data + index * WORD_SIZE, &expected, WORD_SIZE);
	else
		memcpy(&actual, data + index * WORD_SIZE, WORD_SIZE);
	return actual ^ expected;
}

static __always_inline uint64_t visit_payload(struct iovec message, uint64_t tag, size_t stride,
					      bool write)
{
	size_t word_count = message.iov_len / WORD_SIZE, i = 0;
	char *data = message.iov_base;
	uint64_t difference = 0;

	if (word_count >= HEAD_WORDS) {
#pragma GCC unroll 8
		for (; i < HEAD_WORDS; i++)
			difference |= visit_word(data, i, tag, write);
		if (message.iov_len == HEAD_WORDS * WORD_SIZE)
			return difference;
	}
	for (; i < word_count; i += i < HEAD_WORDS ? 1 : stride / WORD_SIZE)
		difference |= visit_word(data, i, tag, write);
	if (word_count)
		difference |= visit_word(data, word_count - 1, tag, write);
	for (i = word_count * WORD_SIZE; i < message.iov_len; i++) {
		char expected = (char)((le64toh(tag) >> 8) + i);

		if (write)
			data[i] = expected;
		difference |= data[i] != expected;
	}
	return difference;
}

static inline void fill_payload(struct iovec message, uint64_t tag, size_t stride)
{
	visit_payload(message, tag, stride, true);
}

static __always_inline void check_payload(struct iovec message, size_t size, uint64_t tag,
					  size_t stride)
{
	if (message.iov_len != size || visit_payload(message, tag, stride, false))
		errx(1, "message %llu of %zu bytes is lost or corrupt (received %zu bytes)",
		     (unsigned long long)le64toh(tag) >> 8, size, message.iov_len);
}

#endif
