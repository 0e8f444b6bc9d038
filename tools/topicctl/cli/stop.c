// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include <topicdev/base.h>

#include "stop.h"
#include "util/units.h"

static atomic_bool requested;
static int event_fd = -1;

int64_t get_deadline_ns(int64_t timeout_ns)
{
	return timeout_ns == TOPICDEV_FOREVER ? NO_DEADLINE : get_monotonic_ns() + timeout_ns;
}

void stop_request(void)
{
	requested = true;
	eventfd_write(event_fd, 1);
}

/*
 * A repeated signal terminates the process, but only after a second, because timeout(1) and some
 * launchers deliver each signal twice in quick succession.
 */
static void handle_signal(int signal_number)
{
	static _Atomic int64_t first_signal_ns;
	int saved_errno = errno;

	if (!first_signal_ns) {
		first_signal_ns = get_monotonic_ns();
	} else if (get_monotonic_ns() - first_signal_ns >= NS_PER_SECOND) {
		signal(signal_number, SIG_DFL);
		raise(signal_number);
	}
	stop_request();
	errno = saved_errno;
}

static void install_handlers(int flags)
{
	struct sigaction action = { .sa_handler = handle_signal, .sa_flags = flags }, hangup;

	event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (event_fd < 0)
		err(EXIT_FAILURE, "create an eventfd");
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	/* Keep ignoring SIGHUP under nohup(1). */
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
}

void stop_on_signals(void)
{
	install_handlers(0);
}

void stop_on_signals_with_restart(void)
{
	install_handlers(SA_RESTART);
}

bool stop_requested(void)
{
	return atomic_load_explicit(&requested, memory_order_relaxed);
}

int stop_fd(void)
{
	return event_fd;
}

static enum wait_result poll_until(int fd, int other_fd, short events, int64_t deadline_ns)
{
	struct pollfd fds[] = {
		{ .fd = event_fd, .events = POLLIN },
		{ .fd = fd, .events = events },
		{ .fd = other_fd, .events = events },
	};

	while (!stop_requested()) {
		int64_t remaining_ns = deadline_ns - get_monotonic_ns();
		struct timespec timeout = {};
		int ready;

		if (remaining_ns > 0)
			timeout = (struct timespec){ remaining_ns / NS_PER_SECOND,
						     remaining_ns % NS_PER_SECOND };
		ready = ppoll(fds, 3, deadline_ns == NO_DEADLINE ? NULL : &timeout, NULL);
		if (ready < 0 && errno != EINTR)
			err(EXIT_FAILURE, "poll");
		if (!ready)
			return WAIT_DEADLINE;
		if (ready > 0 && !fds[0].revents)
			return WAIT_READY;
	}
	return WAIT_STOPPED;
}

enum wait_result wait_for_fd(int fd, short events, int64_t deadline_ns)
{
	return poll_until(fd, -1, events, deadline_ns);
}

enum wait_result wait_for_either_fd(int fd, int other_fd, int64_t deadline_ns)
{
	return poll_until(fd, other_fd, POLLIN, deadline_ns);
}
