/* SPDX-License-Identifier: MIT */
/* The interfaces of the benchmark driver. docs/performance.md describes the method. */
#ifndef BENCH_H
#define BENCH_H

#include <limits.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>

#include "transport.h"

#define MAX_SAMPLES 100000
#define ANY_CPU UINT_MAX

/* The state of one run of a job, in memory that all of its processes share. */
struct run {
	struct job job;
	const struct transport *transport;
	char name[NAME_SIZE / 2];
	pid_t daemon_pid;
	pid_t subscriber_pids[MAX_SUBSCRIBERS];

	_Alignas(64) atomic_uint advertised_count;
	atomic_uint subscribed_count;
	atomic_uint observer_count;
	atomic_uint finished_count;
	atomic_uint rounds_begun;
	atomic_uint rounds_done;
	atomic_uint pending_count; /* subscribers that have not received the whole round */
	uint64_t received_ns; /* when the last subscriber completed the round */
	uint64_t opened_ns; /* when a joining subscriber started */

	/* The round in progress. Written only when it changes, because every receiver reads it. */
	_Alignas(64) unsigned int stride;
	bool last_round;

	_Alignas(64) unsigned int sample_count;
	uint64_t samples[MAX_SAMPLES];

	/* Results that only some jobs have. */
	unsigned int units_per_round; /* if not 0, each sample was divided by this */
	int64_t syscall_count; /* in all timed rounds */
	int64_t baseline_memory_bytes;
	int64_t memory_bytes; /* in use, above the baseline */
	atomic_uint latency_count;
	uint64_t latencies_ns[MAX_SAMPLES];
};

/* isolation.c */
void enter_namespaces(void);

/* process.c */
typedef void child_fn(struct run *run, unsigned int index);

unsigned int init_cpu_list(void);
unsigned int get_subscriber_cpu(unsigned int index);
pid_t fork_child(void);
bool has_own_cpus(const struct job *job);
void spawn_child(child_fn *child_main, struct run *run, unsigned int index, unsigned int cpu);
bool wait_for_children(const struct job *job);

/* sync.c */
void increment_counter(atomic_uint *counter);
void wait_for_counter(atomic_uint *counter, unsigned int value);
void futex_wait(atomic_uint *word, unsigned int value);
void futex_wake(atomic_uint *word);
int open_process_state(pid_t pid);
void wait_until_sleeping(int state_fd);

/* rounds.c */
struct round_state {
	struct run *run;
	unsigned int count; /* rounds started */
	bool timed;
	uint64_t round_end_ns; /* when the previous round ended */
	uint64_t phase_end_ns;
};

bool start_next_round(struct round_state *rounds);
void record_sample(struct round_state *rounds, uint64_t start_ns, uint64_t end_ns);

/* programs.c */
enum program {
	PROGRAM_AERON_DRIVER,
	PROGRAM_TOPICCTL
};

void open_programs(void);
[[noreturn]] void exec_program(enum program program, const char *const argv[]);
void check_running(pid_t pid, const char *name);
void kill_program(pid_t pid);
void remove_files(const char *pattern);

/* syscall_counter.c */
bool set_syscall_counting(bool enabled);
bool is_counting_syscalls(void);
void exclude_syscalls(unsigned int count);
int64_t read_syscall_counter(void);

/* memory_usage.c */
int64_t read_memory_usage(void);

/* cpu_time.c */
struct cpu_meter *create_cpu_meter(const pid_t *pids, unsigned int count);
uint64_t read_cpu_time_delta(struct cpu_meter *meter);

/* observer.c */
void run_observer(struct run *run, unsigned int index);

/* Returns zeroed memory that is shared with the children forked afterwards. */
static inline void *allocate_shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "cannot map %zu shared bytes", size);
	return memory;
}

static inline uint64_t timespec_to_ns(struct timespec time)
{
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static inline uint64_t get_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return timespec_to_ns(now);
}

#endif
