// SPDX-License-Identifier: MIT
#include <gst/gst.h>

#include "timeline.h"

/* A source time that is further than this from its publish time is taken to be on another clock. */
#define MAX_DELAY_NS ((int64_t)GST_SECOND)
/* Each increase of the latency reconfigures the pipeline, so it grows in steps. */
#define LATENCY_STEP_NS ((int64_t)(5 * GST_MSECOND))

int64_t map_to_running_time(struct timeline *timeline, int64_t source_time_ns,
			    int64_t publish_time_ns, int64_t base_time_ns)
{
	int64_t delay_ns = publish_time_ns - source_time_ns;

	/* Reordered frames go back by less, but a replay that starts again goes back by more. */
	if (!timeline->is_anchored || source_time_ns < timeline->last_time_ns - MAX_DELAY_NS) {
		timeline->shift_ns = ABS(delay_ns) > MAX_DELAY_NS ? delay_ns : 0;
		/* The first message may have been captured before the pipeline started. */
		timeline->shift_ns = MAX(timeline->shift_ns, base_time_ns - source_time_ns);
		timeline->is_anchored = true;
	}
	timeline->last_time_ns = source_time_ns;

	delay_ns = MIN(delay_ns - timeline->shift_ns, MAX_DELAY_NS);
	if (delay_ns > timeline->latency_ns)
		timeline->latency_ns = (delay_ns / LATENCY_STEP_NS + 1) * LATENCY_STEP_NS;
	return MAX(source_time_ns + timeline->shift_ns - base_time_ns, 0);
}
