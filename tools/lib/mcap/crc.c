// SPDX-License-Identifier: MIT
#include <libdeflate.h>
#include <zlib.h>

#include "crc.h"

uint32_t mcap_update_crc(uint32_t crc, struct span bytes)
{
	/* libdeflate resets the CRC if the pointer is NULL, as in an empty span. */
	return bytes.size ? libdeflate_crc32(crc, bytes.data, bytes.size) : crc;
}

uint32_t mcap_combine_crcs(uint32_t first_crc, uint32_t second_crc, uint64_t second_size)
{
	return crc32_combine(first_crc, second_crc, (z_off_t)second_size);
}
