/* SPDX-License-Identifier: MIT */
/* The message counters of one topic, or the call counters of one service. */
#ifndef BRIDGE_DDS_STATS_H
#define BRIDGE_DDS_STATS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* An outgoing message is counted once for each remote host, and once for ROS 2. */
struct topic_stats {
	_Atomic uint64_t sent;
	_Atomic uint64_t capped; /* skipped because of --rate */
	_Atomic uint64_t lost_out;
	_Atomic uint64_t received;
	_Atomic uint64_t lost_in;
	_Atomic uint64_t duplicates; /* received again, and not republished */

	/* For a service */
	_Atomic uint64_t calls;
	_Atomic uint64_t failed_calls; /* ended without a reply */

	/* lost_out and lost_in at the last stats_report_losses() */
	uint64_t reported_lost_out;
	uint64_t reported_lost_in;
};

bool stats_are_zero(const struct topic_stats *stats);

/* Prints one line on standard output. */
void stats_print(const struct topic_stats *stats, const char *topic);

/* Reports the losses since the previous call on standard error. */
void stats_report_losses(struct topic_stats *stats, const char *topic);

#endif
