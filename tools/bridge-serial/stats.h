/* SPDX-License-Identifier: MIT */
/* The serial bridge's counters, other than those of the packet parser. */
#ifndef BRIDGE_SERIAL_STATS_H
#define BRIDGE_SERIAL_STATS_H

#include <stdbool.h>

#include <topicdev/packet.h>

struct serial_stats {
	uint64_t oversized; /* valid for the parser, but larger than --max-size */
	uint64_t unpublished;
	uint64_t sent;
	uint64_t unsent;
	uint64_t unsent_wrong_length;
	uint64_t connections;

	uint64_t reported_error_count;
	int64_t next_report_ns;
};

/* Prints the counters if @is_final, or if an error counter has changed and a report is due. */
void stats_report(struct serial_stats *stats, const struct topicdev_packet_stats *parser_stats,
		  const char *line_name, bool is_final);

#endif
