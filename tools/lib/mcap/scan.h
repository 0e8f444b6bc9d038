/* SPDX-License-Identifier: MIT */
/* Private to this library: lists the channels, blocks and message counts of a file. */
#ifndef MCAP_SCAN_H
#define MCAP_SCAN_H

#include "reader_types.h"

/* Fills in @reader. @data_start is the offset of the first record after the header. */
void mcap_scan_file(struct mcap_reader *reader, uint64_t data_start);

#endif
