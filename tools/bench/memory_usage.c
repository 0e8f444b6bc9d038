// SPDX-License-Identifier: MIT
/*
 * The memory in use on the whole machine. Resident set sizes would omit the kernel memory of
 * topicdev and sockets, and a memory cgroup would omit allocations that are not charged to it.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "bench.h"

#define SAMPLE_INTERVAL_US 30000
#define STABLE_TOLERANCE_BYTES (64 << 10)
#define MAX_SAMPLE_ATTEMPTS 40

struct term {
	const char *key;
	int sign;
};

/* Returns the signed sum of the values on the lines of @path that start with a term's key. */
static int64_t sum_terms(const char *path, const struct term *terms)
{
	FILE *file = fopen(path, "re");
	int64_t sum = 0;
	char line[256];

	if (!file)
		err(1, "%s", path);
	while (fgets(line, sizeof(line), file)) {
		const char *text = line + strspn(line, " ");

		for (const struct term *term = terms; term->key; term++)
			if (!strncmp(text, term->key, strlen(term->key)))
				sum += term->sign * strtoll(text + strlen(term->key), NULL, 10);
	}
	fclose(file);
	return sum;
}

/* Folds the per-CPU parts of the kernel's counters into their totals. Requires root. */
static void refresh_counters(void)
{
	int fd = open("/proc/sys/vm/stat_refresh", O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	check_errno(write(fd, "1", 1), "stat_refresh");
	close(fd);
}

static int64_t sample_memory_usage(void)
{
	/* Exclude cached files, such as program text, but count Shmem, which is part of Cached. */
	static const struct term used_kib[] = {
		{ "MemTotal:", 1 }, { "MemFree:", -1 }, { "Buffers:", -1 },
		{ "Cached:", -1 },  { "Shmem:", 1 },	{},
	};
	/* Free pages on the per-CPU lists are not in MemFree. */
	static const struct term per_cpu_pages[] = { { "count:", 1 }, {} };

	refresh_counters();
	return sum_terms("/proc/meminfo", used_kib) * 1024 -
	       sum_terms("/proc/zoneinfo", per_cpu_pages) * sysconf(_SC_PAGESIZE);
}

/* In bytes. Waits for a stable value, because the kernel defers freeing an earlier job's memory. */
int64_t read_memory_usage(void)
{
	int64_t usage = sample_memory_usage();

	for (int attempt = 0; attempt < MAX_SAMPLE_ATTEMPTS; attempt++) {
		int64_t previous = usage;

		usleep(SAMPLE_INTERVAL_US);
		usage = sample_memory_usage();
		if (imaxabs(usage - previous) <= STABLE_TOLERANCE_BYTES)
			return usage;
	}
	warnx("memory use is still changing, so this job's memory figure is imprecise");
	return usage;
}
