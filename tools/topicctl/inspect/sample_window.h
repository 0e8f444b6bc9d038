/* SPDX-License-Identifier: MIT */
/* Statistics over a sliding window of the newest samples. */
#ifndef TOPICCTL_SAMPLE_WINDOW_H
#define TOPICCTL_SAMPLE_WINDOW_H

#include <stddef.h>
#include <stdint.h>

struct sample {
	uint64_t stream_index; /* counts lost messages too */
	uint64_t time_ns;
	double value; /* NAN if the message has none */
};

struct sample_window {
	struct sample *samples; /* a ring buffer of @capacity entries */
	double *sorted_values;
	size_t capacity;
	uint64_t total_count; /* of all samples ever added */
};

struct statistics {
	size_t value_count; /* if it is 0, the other fields are 0 too */
	double hz, mean, stddev, min, median, p99, max;
};

void sample_window_init(struct sample_window *window, size_t capacity);
void sample_window_free(struct sample_window *window);
void sample_window_add(struct sample_window *window, struct sample sample);

/* Returns the newest sample, or NULL if there is none. */
const struct sample *sample_window_get_last(const struct sample_window *window);

struct statistics sample_window_compute_statistics(struct sample_window *window);

#endif
