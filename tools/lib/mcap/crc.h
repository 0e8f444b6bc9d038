/* SPDX-License-Identifier: MIT */
/* The CRC-32 that MCAP uses for chunks, attachments and sections. */
#ifndef MCAP_CRC_H
#define MCAP_CRC_H

#include "bytes.h"

/* Returns @crc updated with @bytes. The initial value is 0. */
uint32_t mcap_update_crc(uint32_t crc, struct span bytes);

/* Returns the CRC of the concatenation of two byte sequences. */
uint32_t mcap_combine_crcs(uint32_t first_crc, uint32_t second_crc, uint64_t second_size);

#endif
