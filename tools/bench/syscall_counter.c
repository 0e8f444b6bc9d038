// SPDX-License-Identifier: MIT
/*
 * Counts the system calls of every process and thread that starts while counting is on, with an
 * inherited perf counter on raw_syscalls:sys_enter. No other tracepoint is enabled: topicdev's own
 * would turn its fast path off. The counter is closed for every job without count_syscalls.
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench.h"

#define TRACEFS "/tmp/tracefs"

static int counter_fd = -1;
/* The harness's own calls, which are not the transport's. NULL unless counting. */
static _Atomic int64_t *excluded_count;

/* Returns 0 if the ID cannot be read. */
static uint64_t read_tracepoint_id(void)
{
	char text[32] = "";
	FILE *file;

	mkdir(TRACEFS, 0700);
	if (mount("tracefs", TRACEFS, "tracefs", 0, NULL))
		return 0;
	file = fopen(TRACEFS "/events/raw_syscalls/sys_enter/id", "re");
	if (file) {
		text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
		fclose(file);
	}
	umount(TRACEFS);
	return strtoull(text, NULL, 10);
}

static void open_counter(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.inherit = 1,
	};
	static _Atomic int64_t *shared_count;
	static bool unavailable;

	if (unavailable)
		return;
	attr.config = read_tracepoint_id();
	if (attr.config)
		counter_fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	unavailable = counter_fd < 0;
	if (unavailable) {
		warn("system calls are not counted: raw_syscalls:sys_enter requires root and tracefs");
		return;
	}
	shared_count = shared_count ?: allocate_shared(sizeof(*shared_count));
	excluded_count = shared_count;
}

bool is_counting_syscalls(void)
{
	return counter_fd >= 0;
}

/* Returns whether counting is on now. */
bool set_syscall_counting(bool enabled)
{
	if (enabled && !is_counting_syscalls()) {
		open_counter();
	} else if (!enabled && is_counting_syscalls()) {
		close(counter_fd);
		counter_fd = -1;
		excluded_count = NULL;
	}
	return is_counting_syscalls();
}

/* The harness calls this just before it makes @count system calls of its own. */
void exclude_syscalls(unsigned int count)
{
	if (excluded_count)
		*excluded_count += count;
}

/* Only the difference between two readings is meaningful. Returns 0 unless counting. */
int64_t read_syscall_counter(void)
{
	int64_t count;

	if (!is_counting_syscalls())
		return 0;
	exclude_syscalls(1);
	check_errno(read(counter_fd, &count, sizeof(count)), "cannot read the system call counter");
	return count - *excluded_count;
}
