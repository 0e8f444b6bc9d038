// SPDX-License-Identifier: MIT
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

#include "process.h"

void abort_test(const char *file, int line, const char *expression, int error)
{
	fprintf(stderr, "# %s:%d: %s failed (%s)\n", file, line, expression,
		strerrorname_np(error));
	abort();
}

int check_not_negative(const char *file, int line, const char *expression, long result)
{
	if (result < 0)
		abort_test(file, line, expression, result == -1 ? errno : -result);
	return result;
}

long to_negative_errno(long result)
{
	return result < 0 ? -errno : result;
}

uint64_t get_monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

void spin_for_ns(uint64_t duration_ns)
{
	uint64_t end_ns = get_monotonic_ns() + duration_ns;

	while (get_monotonic_ns() < end_ns)
		;
}

bool is_kernel(const char *name)
{
	return !strcmp(getenv("TOPICDEV_KERNEL") ?: "", name);
}

long getenv_long(const char *name, long default_value)
{
	const char *text = getenv(name);
	char *end;
	long value;

	if (!text)
		return default_value;
	value = strtol(text, &end, 10);
	require(*text && !*end && value >= 0);
	return value;
}

uint32_t get_random_below(uint64_t *state, uint32_t limit)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t)(*state >> 33) % limit;
}

pid_t spawn_child(void)
{
	pid_t child = check_result(fork());

	if (!child)
		check_result(prctl(PR_SET_PDEATHSIG, SIGKILL));
	return child;
}

static int reap_child(pid_t child)
{
	int status;

	check_result(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)));
	return status;
}

bool wait_for_success(pid_t child)
{
	return !reap_child(child);
}

bool wait_for_death_by(pid_t child, int signal)
{
	int status = reap_child(child);

	return WIFSIGNALED(status) && WTERMSIG(status) == signal;
}

void kill_and_reap(pid_t child)
{
	check_result(kill(child, SIGKILL));
	require(wait_for_death_by(child, SIGKILL));
}

void stop_and_continue(pid_t child)
{
	check_result(kill(child, SIGSTOP));
	check_result(waitid(P_PID, child, &(siginfo_t){}, WSTOPPED));
	check_result(kill(child, SIGCONT));
}

bool wait_until_sleeping(pid_t task)
{
	return wait_until(strstr(read_file("/proc/%d/stat", task), ") S "));
}

static void handle_signal(int signal)
{
	(void)signal;
}

void catch_signal(int signal)
{
	check_result(sigaction(signal, &(struct sigaction){ .sa_handler = handle_signal }, NULL));
}

void pin_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu % sysconf(_SC_NPROCESSORS_ONLN), &set);
	check_result(sched_setaffinity(0, sizeof(set), &set));
}

void raise_file_limit(void)
{
	check_result(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 65536, 65536 }));
}

void set_fs_credentials(uid_t uid, gid_t gid)
{
	setfsgid(gid);
	setfsuid(uid);
	require((uid_t)setfsuid(-1) == uid && (gid_t)setfsgid(-1) == gid);
}

int pass_descriptor(int socket, int fd)
{
	char control[CMSG_SPACE(sizeof(fd))] __attribute__((aligned(8))) = {}, byte = 0;
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);

	*header = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	if ((fd < 0 ? recvmsg(socket, &message, 0) : sendmsg(socket, &message, 0)) < 0)
		return -errno;
	memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	return fd;
}

void *alloc_shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	require(memory != MAP_FAILED);
	return memory;
}

void *make_guarded_copy(const void *data, size_t size, int prot)
{
	size_t mapped_size = (size / PAGE + 1) * PAGE;
	char *memory = alloc_shared_memory(mapped_size + PAGE);

	if (data)
		memcpy(memory + mapped_size - size, data, size);
	check_result(mprotect(memory, mapped_size, prot));
	check_result(mprotect(memory + mapped_size, PAGE, PROT_NONE));
	return memory + mapped_size - size;
}

const char *read_file(const char *format, ...)
{
	static char text[64 * KIB];
	size_t length = 0, count;
	char path[PATH_MAX];
	va_list args;
	int fd;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	fd = check_result(open(path, O_RDONLY));
	while ((count = check_result(read(fd, text + length, sizeof(text) - 1 - length))))
		length += count;
	close(fd);
	text[length] = 0;
	return text;
}

long long parse_field(const char *text, const char *key)
{
	char label[64];

	if (key) {
		snprintf(label, sizeof(label), "\n%s:", key);
		text = strstr(text, label);
		require(text);
		text += strlen(label);
	}
	return strtoll(text, NULL, 10);
}

int write_file(const char *path, const char *text)
{
	int ret, fd = to_negative_errno(open(path, O_WRONLY | O_TRUNC));

	if (fd < 0)
		return fd;
	ret = to_negative_errno(write(fd, text, strlen(text)));
	close(fd);
	return ret < 0 ? ret : 0;
}

int write_number(const char *path, long number)
{
	char text[32];

	snprintf(text, sizeof(text), "%ld", number);
	return write_file(path, text);
}

static int poll_one(int fd, int events, int timeout_ms)
{
	struct pollfd entry = { .fd = fd, .events = events };

	check_result(poll(&entry, 1, timeout_ms));
	return entry.revents;
}

int get_pending_events(int fd, int events)
{
	return poll_one(fd, events, 0);
}

bool wait_for_events(int fd, int events)
{
	uint64_t end_ns = get_monotonic_ns() + TIMEOUT_MS * MS;

	/* poll() checks @fd again when it times out, which would hide a lost wake-up. */
	return poll_one(fd, events, TIMEOUT_MS) & events && get_monotonic_ns() < end_ns;
}
