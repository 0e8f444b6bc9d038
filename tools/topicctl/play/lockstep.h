/* SPDX-License-Identifier: MIT */
/* Drives the nodes of the domain on the recording's clock. Functions return 0 or the exit status. */
#ifndef TOPICCTL_LOCKSTEP_H
#define TOPICCTL_LOCKSTEP_H

#include <topicdev/lockstep.h>

#include "routes.h"

struct lockstep {
	int64_t timeout_ns; /* for one turn; set by the caller */

	struct topicdev_lockstep *session;
	struct topicdev_step step; /* the result of the last step */
	uint64_t start_log_time; /* the log time at which the session's clock is start_ns */
	uint64_t start_ns;
	struct buffer departures; /* of struct departure; see lockstep.c */
	bool is_playing; /* set by the caller from the first message to the last */
	bool has_failed; /* a program has died or timed out */
};

/* Begins a session whose clock stands at @start_log_time. */
int lockstep_open(struct lockstep *lockstep, const struct routing_table *table,
		  uint64_t start_log_time);
void lockstep_close(struct lockstep *lockstep);

/*
 * Waits for @count subscribers in the domain, or with a negative @count for the first subscriber of
 * a topic of @table. Then waits until the programs have initialized.
 */
int lockstep_wait_for_subscribers(struct lockstep *lockstep, const struct routing_table *table,
				  int64_t count);

/* Lets the nodes finish all messages, and run their timers up to @log_time. */
int lockstep_advance_to(struct lockstep *lockstep, uint64_t log_time);

/* The same for @duration_ns from the current time, which may be 0. */
int lockstep_advance_by(struct lockstep *lockstep, uint64_t duration_ns);

/* Names each subscriber that has left before the last message of its topic. */
int lockstep_report_departures(const struct lockstep *lockstep);

/* Makes the log time @first_log_time follow the current time after @gap_ns. */
void lockstep_rewind(struct lockstep *lockstep, uint64_t first_log_time, uint64_t gap_ns);

#endif
