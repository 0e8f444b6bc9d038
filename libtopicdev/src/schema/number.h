/* SPDX-License-Identifier: MIT */
#ifndef TOPICDEV_SRC_SCHEMA_NUMBER_H
#define TOPICDEV_SRC_SCHEMA_NUMBER_H

#include <stdint.h>

/* One number in its memory representation: the first item_size bytes of the union. */
union td_number {
	uint8_t u8;
	uint16_t u16;
	uint32_t u32;
	uint64_t u64;
	float f32;
	double f64;
};

#endif
