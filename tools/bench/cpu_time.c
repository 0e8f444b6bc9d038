// SPDX-License-Identifier: MIT
/* The CPU time of a set of processes and of the kernel's threads, which run its deferred work. */
#include <stdio.h>

#include "bench.h"

#define MAX_CLOCKS 4096
#define KERNEL_THREADS_PATH "/proc/2/task/2/children"

struct cpu_meter {
	unsigned int count;
	struct cpu_clock {
		clockid_t id;
		uint64_t last_ns;
	} clocks[MAX_CLOCKS];
};

static void add_clock(struct cpu_meter *meter, pid_t pid)
{
	if (pid && meter->count < MAX_CLOCKS &&
	    !clock_getcpuclockid(pid, &meter->clocks[meter->count].id))
		meter->count++;
}

/* Entries of @pids that are 0 are skipped. The caller frees the meter. */
struct cpu_meter *create_cpu_meter(const pid_t *pids, unsigned int count)
{
	struct cpu_meter *meter = allocate_zeroed(sizeof(*meter));
	FILE *kernel_threads = fopen(KERNEL_THREADS_PATH, "re");
	size_t capacity = 0;
	char *word = NULL;

	for (unsigned int i = 0; i < count; i++)
		add_clock(meter, pids[i]);
	if (!kernel_threads) {
		warn("the CPU time omits kernel threads: %s", KERNEL_THREADS_PATH);
		return meter;
	}
	while (getdelim(&word, &capacity, ' ', kernel_threads) > 0)
		add_clock(meter, strtol(word, NULL, 10));
	free(word);
	fclose(kernel_threads);
	return meter;
}

/* Returns the nanoseconds used since the previous call. */
uint64_t read_cpu_time_delta(struct cpu_meter *meter)
{
	uint64_t delta_ns = 0;

	exclude_syscalls(meter->count);
	for (struct cpu_clock *clock = meter->clocks; clock < meter->clocks + meter->count;
	     clock++) {
		struct timespec time;

		/* An idle kernel worker may have exited. */
		if (clock_gettime(clock->id, &time))
			continue;
		delta_ns += timespec_to_ns(time) - clock->last_ns;
		clock->last_ns = timespec_to_ns(time);
	}
	return delta_ns;
}
