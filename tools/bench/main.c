// SPDX-License-Identifier: MIT
/*
 * Runs a plan from standard input. Each line is a job, as in
 *
 *	workload=deliver peer=topicdev subscribers=8 burst=128
 *
 * The output is JSON Lines. The first line describes the machine. Each further line has the
 * durations of one job's timed rounds in nanoseconds, and its other measurements.
 */
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#define HYPERVISOR_LEAF 0x40000000
#endif

#include "payload.h"
#include "workload.h"

static const struct transport *const transports[] = {
	&topicdev_transport, &iceoryx2_transport, &iceoryx_transport, &zeromq_transport,
	&cyclone_transport,  &unix_transport,	  &floor_transport,   &topicdev_file_transport,
	&zenoh_transport,    &aeron_transport,
};

static const struct workload {
	const char *name;
	void (*start)(struct run *run);
	void (*configure)(struct job *job); /* optional: runs before the transport's set_up() */
	bool measures_memory;
} workloads[] = {
	{ "deliver", start_bursts }, /* from the start of a burst to its last receipt */
	{ "publish", start_bursts }, /* the publish calls only */
	{ "round-trip", start_round_trip }, /* a request and its reply, on two topics */
	{ "call", start_calls }, /* the same through a request/reply API */
	{ "dmabuf", start_dmabuf }, /* from publishing a dma-buf to its last release */
	{ "join", start_join }, /* from opening to the first message */
	{ "growth", start_growth }, /* one topicdev call among many subscribers or topics */
	{ "memory", start_memory, NULL, true }, /* topicdev's memory use with full queues */
	{ "robot", start_robot, configure_robot, true }, /* the CPU time of a graph of nodes */
};

static const struct job default_job = {
	.workload = "deliver",
	.peer = "topicdev",
	.variant = "",
	.policy = "reject-newest",
	.observer = "",
	.size = 64,
	.stride = 1024,
	.publishers = 1,
	.subscribers = 1,
	.topics = 1,
	.burst = 1,
	.duration_ms = 120,
	.min_samples = 3,
	.max_samples = 4000,
};

#define KEY(field) #field, offsetof(struct job, field)

static const struct key {
	const char *name;
	size_t offset;
	unsigned int min, max; /* both 0 for text */
} keys[] = {
	{ KEY(workload), 0, 0 },
	{ KEY(peer), 0, 0 },
	{ KEY(variant), 0, 0 },
	{ KEY(policy), 0, 0 },
	{ KEY(observer), 0, 0 },
	{ KEY(size), 0, 1 << 30 },
	{ KEY(min_size), 0, 1 << 30 },
	{ KEY(stride), WORD_SIZE, 1 << 30 },
	{ KEY(publishers), 1, MAX_PUBLISHERS },
	{ KEY(subscribers), 0, MAX_SUBSCRIBERS },
	{ KEY(stalled), 0, MAX_SUBSCRIBERS },
	{ KEY(topics), 1, 100000 },
	{ KEY(burst), 1, MAX_BURST },
	{ KEY(batch), 0, 1 },
	{ KEY(loan), 0, 1 },
	{ KEY(spin), 0, 1 },
	{ KEY(unpinned), 0, 1 },
	{ KEY(asleep), 0, 1 },
	{ KEY(count_syscalls), 0, 1 },
	{ KEY(duration_ms), 0, 30000 },
	{ KEY(min_samples), 1, MAX_SAMPLES },
	{ KEY(max_samples), 1, MAX_SAMPLES },
};

static void set_key(struct job *job, const struct key *key, const char *value)
{
	void *field = (char *)job + key->offset;
	unsigned long number;
	char *end;

	if (!key->max) {
		*(const char **)field = value;
		return;
	}
	number = strtoul(value, &end, 10);
	if (end == value || *end || number < key->min || number > key->max)
		errx(2, "%s must be from %u to %u, not '%s'", key->name, key->min, key->max, value);
	*(unsigned int *)field = number;
}

static struct job parse_job(char *line)
{
	struct job job = default_job;
	char *save_pointer;

	for (char *word = strtok_r(line, " \t\r", &save_pointer); word;
	     word = strtok_r(NULL, " \t\r", &save_pointer)) {
		const char *name = strsep(&word, "=");
		const struct key *key = keys;

		while (key < keys + ARRAY_SIZE(keys) && !streq(key->name, name))
			key++;
		if (key == keys + ARRAY_SIZE(keys) || !word)
			errx(2, "'%s' is an unknown key or has no value", name);
		set_key(&job, key, word);
	}
	if (job.burst % job.publishers || (job.loan && job.burst > 1))
		errx(2, "burst must be a multiple of publishers, and must be 1 with loan=1");
	if (job.min_size && (job.burst < 2 || job.publishers > 1))
		errx(2, "min_size requires publishers=1 and a burst of at least 2");
	if (job.topics > MAX_TOPICS && !streq(job.workload, "growth"))
		errx(2, "topics must be at most %d, not %u", MAX_TOPICS, job.topics);
	if (job.topics > job.burst && !streq(job.workload, "growth") &&
	    !streq(job.workload, "memory"))
		errx(2, "burst must not be less than topics");
	if (job.unpinned && !streq(job.workload, "call"))
		errx(2, "unpinned requires workload=call, not '%s'", job.workload);
	if (*job.observer && !streq(job.peer, "topicdev"))
		errx(2, "an observer requires peer=topicdev, not '%s'", job.peer);
	return job;
}

static const struct transport *find_transport(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(transports); i++)
		if (streq(transports[i]->name, name))
			return transports[i];
	errx(2, "unknown peer '%s'", name);
}

static const struct workload *find_workload(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
		if (streq(workloads[i].name, name))
			return &workloads[i];
	errx(2, "unknown workload '%s'", name);
}

static bool is_emulated(void)
{
#ifdef __x86_64__
	unsigned int highest_leaf, name[3];

	__cpuid(HYPERVISOR_LEAF, highest_leaf, name[0], name[1], name[2]);
	return memcmp(name, "TCGTCGTCGTCG", sizeof(name)) == 0;
#else
	return false;
#endif
}

static void print_environment(unsigned int cpus)
{
	struct utsname system;

	check_errno(uname(&system), "uname");
	printf("{\"kernel\": \"%s\", \"cpus\": %u, \"emulated\": %s}\n", system.release, cpus,
	       is_emulated() ? "true" : "false");
	check_errno(fflush(stdout), "standard output");
}

static void print_array(const char *key, const uint64_t *values, unsigned int count)
{
	printf(", \"%s\": [", key);
	for (unsigned int i = 0; i < count; i++)
		printf(i ? ",%" PRIu64 : "%" PRIu64, values[i]);
	putchar(']');
}

static void print_result(const struct run *run, bool ok, uint64_t duration_ns)
{
	printf("{\"ok\": %s, \"duration_ns\": %" PRIu64, ok ? "true" : "false", duration_ns);
	print_array("samples", run->samples, run->sample_count);
	print_array("latencies_ns", run->latencies_ns, MIN(run->latency_count, MAX_SAMPLES));
	if (run->baseline_memory_bytes)
		printf(", \"memory_bytes\": %" PRId64, run->memory_bytes);
	/* A call of the harness that is in progress at either reading can make the count negative. */
	if (ok && run->job.count_syscalls)
		printf(", \"syscalls\": %.6f", (double)MAX(run->syscall_count, 0) /
						       run->sample_count /
						       MAX(run->units_per_round, 1));
	puts("}");
	check_errno(fflush(stdout), "standard output");
}

static bool run_job(char *line, unsigned int job_number)
{
	struct run *run = allocate_shared(sizeof(*run));
	const struct transport *transport;
	const struct workload *workload;
	uint64_t start_ns = get_time_ns();
	struct job *job = &run->job;
	bool ok;

	*job = parse_job(line);
	transport = find_transport(job->peer);
	workload = find_workload(job->workload);
	run->transport = transport;
	snprintf(run->name, sizeof(run->name), "bench%d_%u", getpid(), job_number);
	if (workload->configure)
		workload->configure(job);

	/* A daemon must start after the counter that it inherits, and after the memory baseline. */
	if (workload->measures_memory || job->count_syscalls != is_counting_syscalls())
		roudi_stop();
	job->count_syscalls = set_syscall_counting(job->count_syscalls);
	if (workload->measures_memory)
		run->baseline_memory_bytes = read_memory_usage();
	if (transport->set_up)
		run->daemon_pid = transport->set_up(job);

	workload->start(run);
	ok = wait_for_children(job);
	if (transport->tear_down)
		transport->tear_down();

	print_result(run, ok, get_time_ns() - start_ns);
	if (!ok) {
		warnx("job %u failed: %s on %s", job_number, job->workload, job->peer);
		/* The daemon does not reclaim the resources of killed clients. */
		roudi_stop();
	}
	munmap(run, sizeof(*run));
	return ok;
}

int main(void)
{
	static char output_buffer[1 << 16];
	unsigned int job_number = 0;
	char *plan = NULL, *save_pointer;
	size_t capacity = 0;
	bool ok = true;

	/* Read the whole plan first, because a child's exit() can move the shared file offset. */
	if (getdelim(&plan, &capacity, '\0', stdin) <= 0)
		errx(2, "the plan on standard input is empty");
	open_programs();
	enter_namespaces();
	setvbuf(stdout, output_buffer, _IOFBF, sizeof(output_buffer));
	print_environment(init_cpu_list());
	for (char *line = strtok_r(plan, "\n", &save_pointer); line;
	     line = strtok_r(NULL, "\n", &save_pointer))
		ok &= run_job(line, ++job_number);
	roudi_stop();
	free(plan);
	return !ok;
}
