/* SPDX-License-Identifier: MIT */
/* The Metadata record that stores a step of the wall clock during a recording. */
#ifndef TOPICCTL_CLOCK_STEP_H
#define TOPICCTL_CLOCK_STEP_H

#include "mcap/writer.h"

struct clock_step {
	uint64_t log_time; /* when the step was detected */
	int64_t step_ns;
};

void clock_step_write(struct clock_step step, struct mcap_writer *writer);

/* Returns false if the Metadata record with @name and @map is not a valid clock step. */
bool clock_step_read(struct clock_step *step, struct span name, struct span map);

/* Returns text such as "forward by 1h00m00s at 2027-01-02 ...", which the caller frees. */
char *clock_step_format(struct clock_step step);

#endif
