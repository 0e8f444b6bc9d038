/* SPDX-License-Identifier: MIT */
/* Test helpers for processes, clocks and files, independent of topicdev. */
#ifndef PROCESS_H
#define PROCESS_H

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Units: sizes are in bytes, and durations in nanoseconds. */
#define KIB 1024
#define MIB (1024 * 1024)
#define PAGE 4096
#define MS 1000000ULL

/* The timeout for an expected event. Only a failing test waits this long. */
#ifndef TIMEOUT_S
#define TIMEOUT_S 60
#endif
#define TIMEOUT_MS (TIMEOUT_S * 1000)

/*
 * Assertions that abort the process. Unlike the harness's, they work in threads, child processes
 * and helper functions. check_result() requires @result >= 0, and returns it.
 */
#define require(condition) \
	((condition) ? (void)0 : abort_test(__FILE__, __LINE__, #condition, errno))
#define check_result(result) check_not_negative(__FILE__, __LINE__, #result, result)

/* Evaluates @condition in a child process, which exits with 0 if it is true. Returns the PID. */
#define run_in_child(condition) (spawn_child() ?: (require(condition), _exit(0), 0))

/* Polls @condition until it is true. Returns false after TIMEOUT_MS. */
#define wait_until(condition)                                                    \
	({                                                                       \
		uint64_t end_ns = get_monotonic_ns() + TIMEOUT_MS * MS;          \
		bool is_met;                                                     \
		while (!(is_met = (condition)) && get_monotonic_ns() < end_ns) { \
			usleep(500);                                             \
		}                                                                \
		is_met;                                                          \
	})

__attribute__((noreturn)) void abort_test(const char *file, int line, const char *expression,
					  int error);
int check_not_negative(const char *file, int line, const char *expression, long result);

/* Converts a system call's result of -1 to -errno. */
long to_negative_errno(long result);

uint64_t get_monotonic_ns(void);
/* Busy-waits, for delays that are too short for a sleep. */
void spin_for_ns(uint64_t duration_ns);
/* Returns whether the guest runs the kernel that tools/vm calls @name. */
bool is_kernel(const char *name);
/* Returns the value of the environment variable @name, or @default_value if it is unset. */
long getenv_long(const char *name, long default_value);

/* Returns a pseudo-random number in [0, @limit). The sequence depends only on *@state. */
uint32_t get_random_below(uint64_t *state, uint32_t limit);

/* Like fork(), but the child gets SIGKILL when its parent exits. */
pid_t spawn_child(void);
bool wait_for_success(pid_t child);
bool wait_for_death_by(pid_t child, int signal);
void kill_and_reap(pid_t child);
void stop_and_continue(pid_t child);
bool wait_until_sleeping(pid_t task);
/* Installs an empty handler, so that @signal interrupts system calls with EINTR. */
void catch_signal(int signal);
void pin_to_cpu(int cpu);
void raise_file_limit(void);
/*
 * Sets the calling thread's fsuid and fsgid, which the module uses for ownership and permission
 * checks. (0, 0) restores root.
 */
void set_fs_credentials(uid_t uid, gid_t gid);
/*
 * Sends @fd over @socket, or receives a descriptor if @fd is -1. Returns the descriptor or -errno.
 */
int pass_descriptor(int socket, int fd);

/* Returns zeroed memory that stays shared with child processes. */
void *alloc_shared_memory(size_t size);
/* Returns a copy of @data (zeroes if NULL) with protection @prot, followed by a guard page. */
void *make_guarded_copy(const void *data, size_t size, int prot);

/* Returns the contents of the file at the formatted path, valid until the next call. */
__attribute__((format(printf, 1, 2))) const char *read_file(const char *format, ...);
/* Parses the number after the line prefix "@key:", or at the start of @text if @key is NULL. */
long long parse_field(const char *text, const char *key);
/* Both return 0 or -errno. */
int write_file(const char *path, const char *text);
int write_number(const char *path, long number);

/* Returns the revents of a poll() for @events that does not block. */
int get_pending_events(int fd, int events);
/* Returns whether one of @events occurs within TIMEOUT_MS. */
bool wait_for_events(int fd, int events);

#endif
