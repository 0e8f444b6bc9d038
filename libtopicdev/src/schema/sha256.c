// SPDX-License-Identifier: MIT
/* SHA-256, as FIPS 180-4 specifies it. Only the ROS 2 type hash uses it. */
#include <endian.h>
#include <string.h>

#include "sha256.h"

#define BLOCK_SIZE 64
#define ROUND_COUNT 64

static const uint32_t initial_words[TD_SHA256_WORD_COUNT] = {
	0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
	0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
};

static const uint32_t round_constants[ROUND_COUNT] = {
	0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4,
	0xab1c5ed5, 0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe,
	0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f,
	0x4a7484aa, 0x5cb0a9dc, 0x76f988da, 0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7,
	0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967, 0x27b70a85, 0x2e1b2138, 0x4d2c6dfc,
	0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b,
	0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116,
	0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
	0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7,
	0xc67178f2,
};

static uint32_t rotate_right(uint32_t value, int count)
{
	return value >> count | value << (32 - count);
}

static void process_block(uint32_t words[TD_SHA256_WORD_COUNT], const unsigned char *block)
{
	uint32_t schedule[ROUND_COUNT], state[TD_SHA256_WORD_COUNT];

	memcpy(schedule, block, BLOCK_SIZE);
	for (int i = 0; i < 16; i++)
		schedule[i] = be32toh(schedule[i]);
	for (int i = 16; i < ROUND_COUNT; i++) {
		uint32_t x = schedule[i - 15], y = schedule[i - 2];

		schedule[i] = schedule[i - 16] + schedule[i - 7] +
			      (rotate_right(x, 7) ^ rotate_right(x, 18) ^ x >> 3) +
			      (rotate_right(y, 17) ^ rotate_right(y, 19) ^ y >> 10);
	}
	memcpy(state, words, sizeof(state));
	for (int i = 0; i < ROUND_COUNT; i++) {
		uint32_t a = state[0], b = state[1], c = state[2];
		uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
		uint32_t t1 = h + (rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25)) +
			      ((e & f) ^ (~e & g)) + round_constants[i] + schedule[i];
		uint32_t t2 = (rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22)) +
			      ((a & b) ^ (a & c) ^ (b & c));

		memmove(state + 1, state, sizeof(state) - sizeof(*state));
		state[4] += t1;
		state[0] = t1 + t2;
	}
	for (int i = 0; i < TD_SHA256_WORD_COUNT; i++)
		words[i] += state[i];
}

void td_compute_sha256(const void *data, size_t size, uint32_t words[TD_SHA256_WORD_COUNT])
{
	uint64_t bit_count = htobe64((uint64_t)size * 8);
	unsigned char block[BLOCK_SIZE] = {};
	const unsigned char *bytes = data;

	memcpy(words, initial_words, sizeof(initial_words));
	for (; size >= BLOCK_SIZE; size -= BLOCK_SIZE, bytes += BLOCK_SIZE)
		process_block(words, bytes);
	memcpy(block, bytes, size);
	block[size] = 0x80;
	if (size >= BLOCK_SIZE - sizeof(bit_count)) {
		process_block(words, block);
		memset(block, 0, sizeof(block));
	}
	memcpy(block + BLOCK_SIZE - sizeof(bit_count), &bit_count, sizeof(bit_count));
	process_block(words, block);
}
