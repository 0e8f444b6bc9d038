// SPDX-License-Identifier: MIT
/* The benchmark's payload check detects every lost or corrupt message. */
#include <kselftest_harness.h>

#include "payload.h"

#define MAX_SIZE 200

TEST(every_changed_byte_is_detected)
{
	for (size_t size = 0; size <= MAX_SIZE; size++) {
		char data[MAX_SIZE] = {};

		fill_payload(make_iovec(data, size), make_payload_tag(0, size), WORD_SIZE);
		ASSERT_EQ(0, visit_payload(make_iovec(data, size), make_payload_tag(0, size),
					   WORD_SIZE, false));
		for (size_t i = 0; i < size; i++) {
			data[i] ^= 1;
			ASSERT_NE(0, visit_payload(make_iovec(data, size),
						   make_payload_tag(0, size), WORD_SIZE, false));
			data[i] ^= 1;
		}
	}
}

TEST(a_lost_message_is_detected_at_any_stride)
{
	for (size_t size = 1; size <= MAX_SIZE; size++) {
		char data[MAX_SIZE] = {};

		fill_payload(make_iovec(data, size), make_payload_tag(0, 8), 1024);
		ASSERT_NE(0, visit_payload(make_iovec(data, size), make_payload_tag(0, 7), 1024,
					   false));
	}
}

TEST_HARNESS_MAIN
