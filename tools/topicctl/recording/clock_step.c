// SPDX-License-Identifier: MIT
#include <math.h>

#include "clock_step.h"
#include "util/text.h"
#include "util/units.h"

#define CLOCK_STEP_RECORD_NAME "topicdev.clock_step"

void clock_step_write(struct clock_step step, struct mcap_writer *writer)
{
	struct buffer map = {};

	map_put_number(&map, "log_time", 10, step.log_time);
	map_put_signed(&map, "step_ns", step.step_ns);
	mcap_writer_add_metadata(writer, CLOCK_STEP_RECORD_NAME, make_buffer_span(&map));
	buffer_free(&map);
}

bool clock_step_read(struct clock_step *step, struct span name, struct span map)
{
	bool valid = span_equals(name, CLOCK_STEP_RECORD_NAME);

	step->log_time = map_get_number(map, "log_time", UINT64_MAX, &valid);
	step->step_ns = map_get_signed(map, "step_ns", &valid);
	return valid;
}

char *clock_step_format(struct clock_step step)
{
	return text_format("%s by %s at %s", step.step_ns < 0 ? "back" : "forward",
			   format_duration(fabs((double)step.step_ns)).text,
			   format_time(step.log_time).text);
}
