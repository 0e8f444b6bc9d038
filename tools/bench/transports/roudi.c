// SPDX-License-Identifier: MIT
/*
 * RouDi, iceoryx's daemon. It starts slowly, so one instance serves the whole plan. It wakes ten
 * times a second, so it is paused with SIGSTOP while other transports run.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "../bench.h"

#define CONFIG_PATH "/tmp/roudi.toml"

/* A chunk holds a message and up to 256 bytes of Cyclone DDS's headers. */
struct pool {
	unsigned int size, count;
};

static const struct pool burst_pools[] = {
	{ 256, 2048 }, { 640, 1024 }, { 16640, 64 }, { 262400, 48 }, { 6221056, 6 }, {},
};

/* The robot workload measures memory, so these are no larger than it needs. */
static const struct pool robot_pools[] = {
	{ 640, 256 },  { 2304, 64 },   { 8448, 16 },   { 65792, 12 },
	{ 524544, 8 }, { 2097408, 3 }, { 6221056, 3 }, {},
};

static const struct pool *pools;
static pid_t roudi_pid;
static FILE *roudi_output;

static void write_config(void)
{
	FILE *config = fopen(CONFIG_PATH, "we");

	if (!config)
		err(1, CONFIG_PATH);
	fputs("[general]\nversion = 1\n[[segment]]\n", config);
	for (const struct pool *pool = pools; pool->size; pool++)
		fprintf(config, "[[segment.mempool]]\nsize = %u\ncount = %u\n", pool->size,
			pool->count);
	check_errno(fclose(config), CONFIG_PATH);
}

static void roudi_start(void)
{
	char line[256] = "";
	int output[2];

	write_config();
	check_errno(pipe2(output, O_CLOEXEC), "pipe");
	roudi_pid = fork_child();
	if (!roudi_pid) {
		dup2(output[1], STDOUT_FILENO);
		dup2(output[1], STDERR_FILENO);
		execlp("iox-roudi", "iox-roudi", "--config-file", CONFIG_PATH, "--monitoring-mode",
		       "off", "--log-level", "error", NULL);
		err(1, "iox-roudi");
	}
	close(output[1]);
	roudi_output = fdopen(output[0], "r");
	if (!roudi_output)
		err(1, "fdopen");
	setvbuf(roudi_output, NULL, _IONBF, 0);
	while (!strstr(line, "ready for clients"))
		if (!fgets(line, sizeof(line), roudi_output))
			errx(1, "iceoryx's daemon did not start: %s", line);
}

pid_t roudi_resume(const struct job *job)
{
	const struct pool *required_pools = job->node_count ? robot_pools : burst_pools;

	if (pools != required_pools)
		roudi_stop();
	pools = required_pools;
	if (roudi_pid)
		kill(roudi_pid, SIGCONT);
	else
		roudi_start();
	return roudi_pid;
}

void roudi_pause(void)
{
	if (roudi_pid)
		kill(roudi_pid, SIGSTOP);
}

void roudi_stop(void)
{
	if (!roudi_pid)
		return;
	kill_program(roudi_pid);
	remove_files("/dev/shm/*");
	fclose(roudi_output);
	roudi_pid = 0;
}
