// SPDX-License-Identifier: MIT
#include <math.h>
#include <sys/param.h>

#include "sample_window.h"
#include "util/alloc.h"
#include "util/units.h"

void sample_window_init(struct sample_window *window, size_t capacity)
{
	*window = (struct sample_window){
		.samples = check_alloc(calloc(capacity, sizeof(*window->samples))),
		.sorted_values = check_alloc(calloc(capacity, sizeof(*window->sorted_values))),
		.capacity = capacity,
	};
}

void sample_window_free(struct sample_window *window)
{
	free(window->samples);
	free(window->sorted_values);
}

static struct sample *get_sample(const struct sample_window *window, uint64_t index)
{
	return &window->samples[index % window->capacity];
}

void sample_window_add(struct sample_window *window, struct sample sample)
{
	*get_sample(window, window->total_count++) = sample;
}

const struct sample *sample_window_get_last(const struct sample_window *window)
{
	return window->total_count ? get_sample(window, window->total_count - 1) : NULL;
}

static int compare_values(const void *left, const void *right)
{
	const double *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

struct statistics sample_window_compute_statistics(struct sample_window *window)
{
	uint64_t first_index = window->total_count - MIN(window->total_count, window->capacity);
	const struct sample *first = get_sample(window, first_index);
	const struct sample *last = get_sample(window, window->total_count - 1);
	double *values = window->sorted_values, sum = 0, sum_of_squares = 0;
	struct statistics result = {};
	size_t count = 0;

	for (uint64_t i = first_index; i < window->total_count; i++)
		if (!isnan(get_sample(window, i)->value))
			values[count++] = get_sample(window, i)->value;
	if (!count)
		return result;

	qsort(values, count, sizeof(*values), compare_values);
	for (size_t i = 0; i < count; i++)
		sum += values[i];
	result.mean = sum / (double)count;
	for (size_t i = 0; i < count; i++)
		sum_of_squares += (values[i] - result.mean) * (values[i] - result.mean);
	result.value_count = count;
	result.stddev = sqrt(sum_of_squares / (double)count);
	result.min = values[0];
	result.median = values[(count - 1) / 2];
	result.p99 = values[(count * 99 - 1) / 100];
	result.max = values[count - 1];
	result.hz = (double)(last->stream_index - first->stream_index) * NS_PER_SECOND /
		    (double)(last->time_ns - first->time_ns);
	return result;
}
