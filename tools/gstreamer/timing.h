/* SPDX-License-Identifier: MIT */
/* The relation between a pipeline's running time and the clock of topicdev_now_ns(). */
#ifndef GSTREAMER_TIMING_H
#define GSTREAMER_TIMING_H

#include <gst/gst.h>
#include <topicdev.h>

/*
 * Returns the monotonic time at which @element's running time was 0. *@clock_offset_ns is the
 * difference between the two clocks. It is adjusted only if a new measurement contradicts it, so
 * that intervals are preserved exactly unless the clocks drift.
 */
static inline int64_t get_base_time_ns(void *element, int64_t *clock_offset_ns)
{
	g_autoptr(GstClock) clock = gst_element_get_clock(element);

	if (clock) {
		int64_t before_ns = topicdev_now_ns();
		int64_t clock_ns = gst_clock_get_time(clock);
		int64_t after_ns = topicdev_now_ns();

		*clock_offset_ns =
			CLAMP(*clock_offset_ns, before_ns - clock_ns, after_ns - clock_ns);
	} else if (!*clock_offset_ns) {
		*clock_offset_ns = topicdev_now_ns();
	}
	return gst_element_get_base_time(element) + *clock_offset_ns;
}

#endif
