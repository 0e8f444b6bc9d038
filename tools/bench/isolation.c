// SPDX-License-Identifier: MIT
/* The namespaces and resource limits of the driver and its children. */
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench.h"

#define MAX_FILES 65536

static void write_file(const char *path, const char *text)
{
	int fd = check_errno(open(path, O_WRONLY | O_CLOEXEC), path);

	check_errno(write(fd, text, strlen(text)), path);
	close(fd);
}

static void map_own_id(const char *path, unsigned int id)
{
	char map[NAME_SIZE];

	snprintf(map, sizeof(map), "%u %u 1", id, id);
	write_file(path, map);
}

static void enter_user_namespace(void)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();

	check_errno(unshare(CLONE_NEWUSER), "cannot create a user namespace; run as root");
	write_file("/proc/self/setgroups", "deny");
	map_own_id("/proc/self/uid_map", uid);
	map_own_id("/proc/self/gid_map", gid);
}

/* Some jobs hold a descriptor for each of 10,000 topics. Only root may raise the hard limit. */
static void raise_file_limit(void)
{
	struct rlimit files = { .rlim_cur = MAX_FILES, .rlim_max = MAX_FILES };

	if (!setrlimit(RLIMIT_NOFILE, &files))
		return;
	check_errno(getrlimit(RLIMIT_NOFILE, &files), "getrlimit");
	files.rlim_cur = files.rlim_max;
	check_errno(setrlimit(RLIMIT_NOFILE, &files), "setrlimit");
}

/*
 * With a private network, /tmp and /dev/shm, no packet leaves the machine, no peer connects to a
 * daemon that the user runs, and no file remains afterwards.
 */
void enter_namespaces(void)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd;

	raise_file_limit();
	if (geteuid())
		enter_user_namespace();
	check_errno(unshare(CLONE_NEWNET | CLONE_NEWNS),
		    "cannot create network and mount namespaces");
	check_errno(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL),
		    "cannot make mounts private");
	check_errno(mount("bench", "/tmp", "tmpfs", 0, NULL), "cannot mount /tmp");
	check_errno(mount("bench", "/dev/shm", "tmpfs", 0, NULL), "cannot mount /dev/shm");

	fd = check_errno(socket(AF_INET, SOCK_DGRAM, 0), "socket");
	check_errno(ioctl(fd, SIOCSIFFLAGS, &loopback), "cannot bring up the loopback interface");
	close(fd);
}
