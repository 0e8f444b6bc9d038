// SPDX-License-Identifier: MIT
/* Synchronisation between the processes of a run. */
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench.h"

void futex_wait(atomic_uint *word, unsigned int value)
{
	syscall(SYS_futex, word, FUTEX_WAIT, value, NULL);
}

void futex_wake(atomic_uint *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

void increment_counter(atomic_uint *counter)
{
	atomic_fetch_add(counter, 1);
	exclude_syscalls(1);
	futex_wake(counter);
}

void wait_for_counter(atomic_uint *counter, unsigned int value)
{
	unsigned int current;

	while ((current = atomic_load(counter)) < value) {
		exclude_syscalls(1);
		futex_wait(counter, current);
	}
}

int open_process_state(pid_t pid)
{
	char path[NAME_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", pid, pid);
	return check_errno(open(path, O_RDONLY | O_CLOEXEC), path);
}

void wait_until_sleeping(int state_fd)
{
	char line[NAME_SIZE];

	for (;;) {
		exclude_syscalls(1);
		line[check_errno(pread(state_fd, line, sizeof(line) - 1, 0), "process state")] =
			'\0';
		if (strstr(line, ") S "))
			return;
		exclude_syscalls(1);
		sched_yield();
	}
}
