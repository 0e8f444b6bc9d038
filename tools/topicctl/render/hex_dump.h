/* SPDX-License-Identifier: MIT */
#ifndef TOPICCTL_RENDER_HEX_DUMP_H
#define TOPICCTL_RENDER_HEX_DUMP_H

#include <stdint.h>
#include <stdio.h>

/* Prints lines such as "00000010  68 69 00  |hi.|": at most @max_lines, or all if that is 0. */
void print_hex_dump(FILE *out, const uint8_t *bytes, size_t size, size_t max_lines);

#endif
