// SPDX-License-Identifier: MIT
/* Opening /dev/topic, its limits, and the errors of its ioctls. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/topic.h>
#include <topicdev/discovery.h>

#include "atomic.h"
#include "device.h"

#define DEVICE_PATH "/dev/topic"

static int fail_no_access(void)
{
	struct group entry, *group = NULL;
	struct stat device;
	char buffer[16384];

	if (!stat(DEVICE_PATH, &device) && device.st_gid)
		getgrgid_r(device.st_gid, &entry, buffer, sizeof(buffer), &group);
	if (!group)
		return td_fail(
			EACCES,
			"no permission to open " DEVICE_PATH
			", which should be mode 0660 and belong to the group 'topic': run 'sudo groupadd -rf topic && sudo chgrp topic " DEVICE_PATH
			"', and join that group");
	return td_fail(
		EACCES,
		"no permission to open " DEVICE_PATH
		", which is for members of the group '%s': run 'sudo usermod -aG %s $USER', and log in again",
		group->gr_name, group->gr_name);
}

static int fail_open(int code)
{
	if (code == ENOENT && !access("/sys/module/topicdev", F_OK))
		return td_fail(code,
			       "the topicdev module is loaded, but " DEVICE_PATH
			       " is missing here: a container needs '--device " DEVICE_PATH "'");
	if (code == ENOENT || code == ENODEV || code == ENXIO)
		return td_fail(
			code,
			"cannot open " DEVICE_PATH
			", as the topicdev module is not loaded: run 'sudo modprobe topicdev'");
	if (code == EACCES)
		return fail_no_access();
	return td_fail(code, "cannot open " DEVICE_PATH ": %s", strerror(code));
}

int td_device_try_open(void)
{
	return open(DEVICE_PATH, O_RDWR | O_CLOEXEC);
}

int td_device_open(void)
{
	int fd = td_device_try_open();

	return fd < 0 ? fail_open(errno) : fd;
}

/* Cached, because topicdev_now_ns() must not make a system call. */
#define TIME_OFFSET_UNKNOWN INT64_MIN
static int64_t time_offset_ns __attribute__((aligned(8))) = TIME_OFFSET_UNKNOWN;

/* A child starts in another time namespace if its parent has called unshare(). */
static void reset_time_offset(void)
{
	store_relaxed(&time_offset_ns, TIME_OFFSET_UNKNOWN);
}

static __attribute__((constructor)) void register_fork_handler(void)
{
	pthread_atfork(NULL, NULL, reset_time_offset);
}

static int64_t update_time_offset(int fd)
{
	struct topic_limits limits = {};

	/* A failure leaves the offset 0. */
	ioctl(fd, TOPIC_IOC_LIMITS, &limits);
	store_relaxed(&time_offset_ns, limits.time_offset_ns);
	return limits.time_offset_ns;
}

int64_t td_device_get_time_offset_ns(void)
{
	int64_t offset_ns = load_relaxed(&time_offset_ns);
	int saved_errno, fd;

	if (likely(offset_ns != TIME_OFFSET_UNKNOWN))
		return offset_ns;
	saved_errno = errno;
	fd = td_device_try_open();
	offset_ns = update_time_offset(fd);
	if (fd >= 0)
		close(fd);
	errno = saved_errno;
	return offset_ns;
}

/* td_lock_handles() protects this count and shared_device. */
static unsigned int device_user_count;

static void reset_device_user_count(struct td_handle *handle __attribute__((unused)))
{
	device_user_count = 0;
}

static struct td_handle shared_device = { .fd = -1, .invalidate = reset_device_user_count };

int td_device_get(struct td_handle *handle)
{
	int fd;

	td_lock_handles();
	if (!device_user_count)
		td_handle_add(&shared_device, td_device_try_open());
	fd = shared_device.fd < 0 ? -errno : shared_device.fd;
	if (fd >= 0 && !device_user_count)
		update_time_offset(fd);
	handle->has_device = fd >= 0;
	device_user_count += handle->has_device;
	td_unlock_handles();
	return fd < 0 ? fail_open(-fd) : fd;
}

void td_device_close_handle(struct td_handle *handle)
{
	td_handle_close(handle);
	td_lock_handles();
	if (handle->has_device && !--device_user_count)
		td_handle_remove(&shared_device);
	td_unlock_handles();
}

int td_handle_open(struct td_handle *handle, int fd, unsigned long command, void *arg)
{
	int ret;

	td_lock_handles();
	ret = ioctl(fd, command, arg);
	if (ret < 0)
		ret = -errno;
	td_handle_add_and_unlock(handle, ret);
	return ret < 0 ? ret : 0;
}

int td_handle_open_nonblocking(struct td_handle *handle, unsigned long command, void *arg,
			       const char *action)
{
	int device = td_device_get(handle);
	int ret;

	if (device < 0)
		return device;
	ret = td_handle_open(handle, device, command, arg);
	if (ret) {
		td_device_close_handle(handle);
		return td_fail_ioctl(-ret, action, NULL);
	}
	fcntl(handle->fd, F_SETFL, O_NONBLOCK);
	return 0;
}

static const char *describe_errno(int code)
{
	switch (code) {
	case EDQUOT:
		return "the user's memory quota, or this process's share of it, is exhausted (module parameter quota_mib)";
	case EMLINK:
		return "too many topics or watches of one user, or endpoints of one topic (module parameters max_topics, max_watches and max_endpoints)";
	case EPIPE:
		return "the topic is closed or replaced, or this handle is shut down";
	case ERANGE:
		return "the depth, max_held or the backlog exceeds its limit";
	case ENOTTY:
	case E2BIG:
		return "the loaded topicdev module is older than this library: upgrade and reload it";
	default:
		return strerror(code);
	}
}

int td_fail_ioctl(int code, const char *action, const char *topic)
{
	if (code == EBADF)
		return td_fail_inherited();
	if (topic)
		return td_fail(code, "cannot %s '%s': %s", action, topic, describe_errno(code));
	return td_fail(code, "cannot %s: %s", action, describe_errno(code));
}

int td_ioctl(int fd, unsigned long command, uintptr_t arg, const char *action, const char *topic)
{
	int ret = ioctl(fd, command, arg);

	return ret < 0 ? td_fail_ioctl(errno, action, topic) : ret;
}

int topicdev_get_limits(struct topicdev_limits *limits)
{
	struct topic_limits kernel_limits;
	int fd = td_device_open();
	int ret;

	if (fd < 0)
		return fd;
	ret = td_ioctl(fd, TOPIC_IOC_LIMITS, (uintptr_t)&kernel_limits, "read the module's limits",
		       NULL);
	close(fd);
	if (ret)
		return ret;

	*limits = (struct topicdev_limits){
		.abi_version = kernel_limits.abi_version,
		.max_size = kernel_limits.max_size,
		.max_depth = kernel_limits.max_depth,
		.max_history = kernel_limits.max_history,
		.max_topics = kernel_limits.max_topics,
		.max_endpoints = kernel_limits.max_endpoints,
		.max_watches = kernel_limits.max_watches,
		.quota = kernel_limits.quota,
		.quota_used = kernel_limits.quota_used,
	};
	if (kernel_limits.abi_version < TOPIC_ABI_VERSION)
		return td_fail_ioctl(ENOTTY, "use " DEVICE_PATH, NULL);
	return 0;
}
