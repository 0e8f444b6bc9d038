/* SPDX-License-Identifier: MIT */
/* Mapping the source times of received messages to a pipeline's running time. */
#ifndef GSTREAMER_TIMELINE_H
#define GSTREAMER_TIMELINE_H

#include <topicdev.h>

/* All zeros is the initial state. */
struct timeline {
	bool is_anchored; /* clear this when the publisher changes */
	int64_t shift_ns; /* from source times to monotonic times */
	int64_t last_time_ns;
	int64_t latency_ns; /* the greatest delay from a shifted source time to its publish, rounded up */
};

/*
 * Returns the running time of a message. @source_time_ns is monotonic if its clock can be converted,
 * and may be on any other clock.
 */
int64_t map_to_running_time(struct timeline *timeline, int64_t source_time_ns,
			    int64_t publish_time_ns, int64_t base_time_ns);

#endif
