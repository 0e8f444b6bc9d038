// SPDX-License-Identifier: MIT
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "stop_generation.h"
#include "stop_signal.h"

static pthread_mutex_t handlers_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned int reference_count;
static struct sigaction previous_sigint, previous_sigterm;

/* Stays open after the last reference, because a running handler may still write to it. */
static atomic_int event_fd = -1;
static _Atomic pid_t owner_pid;
static atomic_bool signal_received;

static void handle_signal(int signal_number)
{
	int saved_errno = errno;

	if (getpid() == owner_pid) {
		signal_received = true;
		td_advance_stop_generation();
		eventfd_write(event_fd, 1);
	} else {
		/* In a child before reset_after_fork(), event_fd would wake the parent's nodes. */
		raise(signal_number);
	}
	errno = saved_errno;
}

static void install_handlers(void)
{
	/* Without SA_RESTART, a callback that is blocked in a system call gets EINTR. */
	struct sigaction action = { .sa_handler = handle_signal, .sa_flags = SA_RESETHAND };
	eventfd_t stale_count;

	eventfd_read(event_fd, &stale_count);
	signal_received = false;
	owner_pid = getpid();
	sigaction(SIGINT, &action, &previous_sigint);
	sigaction(SIGTERM, &action, &previous_sigterm);
}

/* Keeps a handler that the program installed after install_handlers(). */
static void restore_handler(int signal_number, const struct sigaction *previous)
{
	struct sigaction current;

	sigaction(signal_number, NULL, &current);
	if (current.sa_handler == handle_signal || current.sa_handler == SIG_DFL)
		sigaction(signal_number, previous, NULL);
}

static void restore_handlers(void)
{
	restore_handler(SIGINT, &previous_sigint);
	restore_handler(SIGTERM, &previous_sigterm);
}

static void lock_handlers(void)
{
	pthread_mutex_lock(&handlers_lock);
}

static void unlock_handlers(void)
{
	pthread_mutex_unlock(&handlers_lock);
}

static void reset_after_fork(void)
{
	if (reference_count)
		restore_handlers();
	reference_count = 0;
	if (event_fd >= 0)
		close(event_fd);
	event_fd = -1;
	unlock_handlers();
}

static void register_fork_handlers(void)
{
	pthread_atfork(lock_handlers, unlock_handlers, reset_after_fork);
}

int td_stop_signal_get(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int fd;

	pthread_once(&once, register_fork_handlers);
	lock_handlers();
	if (event_fd < 0)
		event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	fd = event_fd;
	if (fd < 0)
		fd = td_fail(errno, "cannot create an eventfd for stop_on_signal: %m");
	else if (!reference_count++)
		install_handlers();
	unlock_handlers();
	return fd;
}

void td_stop_signal_put(void)
{
	lock_handlers();
	if (!--reference_count)
		restore_handlers();
	unlock_handlers();
}

bool td_stop_signal_is_received(void)
{
	return signal_received;
}
