// SPDX-License-Identifier: MIT
/* Starting the processes of a run, pinning them to CPUs and waiting for them to exit. */
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

#define MAX_SLICE_NS 100000000
#define RUN_TIMEOUT_S 60
/* The slowest peers need over a minute for the robot in an emulated guest on a busy host. */
#define GRAPH_TIMEOUT_S 300

static int cpus[CPU_SETSIZE];
static unsigned int cpu_count;
static pid_t children[MAX_PUBLISHERS + MAX_SUBSCRIBERS + 1];
static unsigned int child_count;

/* On one CPU, a woken subscriber must not run inside the call whose instructions are counted. */
static void avoid_preemption(void)
{
	/* The start of the kernel's struct sched_attr, whose header clashes with <sched.h>. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		uint32_t nice, priority;
		uint64_t slice_ns, deadline_ns, period_ns;
	} attr = { .size = sizeof(attr), .policy = SCHED_BATCH, .slice_ns = MAX_SLICE_NS };

	check_errno(syscall(SYS_sched_setattr, 0, &attr, 0), "sched_setattr");
}

unsigned int init_cpu_list(void)
{
	cpu_set_t allowed;

	check_errno(sched_getaffinity(0, sizeof(allowed), &allowed), "sched_getaffinity");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			cpus[cpu_count++] = cpu;

	if (cpu_count == 1)
		avoid_preemption();
	return cpu_count;
}

/* The publisher has the first CPU, and subscribers are assigned round-robin to the others. */
unsigned int get_subscriber_cpu(unsigned int index)
{
	return cpu_count == 1 ? 0 : 1 + index % (cpu_count - 1);
}

/* The child is killed when its parent exits. */
pid_t fork_child(void)
{
	pid_t pid = check_errno(fork(), "fork");

	if (!pid)
		check_errno(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
	return pid;
}

/* Whether no subscriber of @job shares its CPU with another process of the job. */
bool has_own_cpus(const struct job *job)
{
	return !job->node_count && job->publishers + job->subscribers <= cpu_count;
}

static void pin_to_cpu(unsigned int cpu)
{
	cpu_set_t cpu_set;

	CPU_ZERO(&cpu_set);
	CPU_SET(cpus[cpu % cpu_count], &cpu_set);
	check_errno(sched_setaffinity(0, sizeof(cpu_set), &cpu_set), "sched_setaffinity");
}

void spawn_child(child_fn *child_main, struct run *run, unsigned int index, unsigned int cpu)
{
	pid_t pid = fork_child();

	if (pid) {
		children[child_count++] = pid;
		return;
	}
	child_count = 0;
	if (cpu != ANY_CPU)
		pin_to_cpu(cpu);
	child_main(run, index);
	exit(0);
}

/* The signal only has to interrupt wait(). */
static void handle_alarm(int signal)
{
	(void)signal;
}

static bool wait_for_child(unsigned int timeout_s)
{
	int status;
	pid_t pid = wait(&status);

	if (pid < 0) {
		warnx("timed out after %u s: a message was lost, or a process is hung", timeout_s);
		return false;
	}
	for (unsigned int i = 0; i < child_count; i++)
		if (children[i] == pid)
			children[i] = children[--child_count];
	if (WIFSIGNALED(status))
		warnx("process %d: %s", pid, strsignal(WTERMSIG(status)));
	return status == 0;
}

/* Returns whether every child from spawn_child() succeeded. The first failure kills the others. */
bool wait_for_children(const struct job *job)
{
	unsigned int timeout_s = job->node_count ? GRAPH_TIMEOUT_S : RUN_TIMEOUT_S;
	bool ok = true;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handle_alarm }, NULL);
	alarm(timeout_s);
	while (ok && child_count)
		ok = wait_for_child(timeout_s);
	alarm(0);

	for (unsigned int i = 0; i < child_count; i++)
		kill(children[i], SIGKILL);
	while (child_count)
		waitpid(children[--child_count], NULL, 0);
	return ok;
}
