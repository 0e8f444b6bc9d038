// SPDX-License-Identifier: MIT
/* Starting and stopping the helper programs of a job, and removing their files. */
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

#define MAX_OPEN_DIRECTORIES 8

static struct {
	const char *path;
	int fd;
} programs[] = {
	[PROGRAM_AERON_DRIVER] = { AERON_DRIVER_PATH },
	[PROGRAM_TOPICCTL] = { TOPICCTL_PATH },
};

/* Call before enter_namespaces(), which hides a build directory under /tmp. Errors are deferred. */
void open_programs(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		programs[i].fd = open(programs[i].path, O_PATH | O_CLOEXEC);
}

void exec_program(enum program program, const char *const argv[])
{
	if (programs[program].fd < 0)
		errx(1, "%s has not been built", programs[program].path);
	/* Standard output carries the results. */
	check_errno(dup2(STDERR_FILENO, STDOUT_FILENO), "dup2");
	fexecve(programs[program].fd, (char *const *)argv, environ);
	err(1, "%s", programs[program].path);
}

void check_running(pid_t pid, const char *name)
{
	if (waitpid(pid, NULL, WNOHANG))
		errx(1, "%s exited early", name);
}

void kill_program(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
	return remove(path);
}

/* Removes the files and directories that match the glob @pattern, in enter_namespaces()'s private mounts. */
void remove_files(const char *pattern)
{
	glob_t matches;

	if (glob(pattern, 0, NULL, &matches))
		return;
	for (char **path = matches.gl_pathv; *path; path++)
		check_errno(nftw(*path, remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS),
			    *path);
	globfree(&matches);
}
