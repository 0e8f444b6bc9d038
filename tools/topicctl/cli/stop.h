/* SPDX-License-Identifier: MIT */
/* Graceful shutdown on SIGINT, SIGTERM and SIGHUP, and waits that end on a stop request. */
#ifndef TOPICCTL_STOP_H
#define TOPICCTL_STOP_H

#include <stdbool.h>
#include <stdint.h>

#include "clock.h"

/*
 * Makes the three signals request a stop and interrupt blocking calls with EINTR. A command calls
 * this before it reports that it is ready. A signal that arrives at least one second after the first
 * terminates the process.
 */
void stop_on_signals(void);

/* The same with SA_RESTART, so that no output is lost. A signal still ends wait_for_fd(). */
void stop_on_signals_with_restart(void);

/* Requests a stop, as a signal does. Thread-safe. */
void stop_request(void);
bool stop_requested(void);

/*
 * Returns a descriptor that becomes and stays readable when a stop is requested. Polling it avoids
 * the race between checking stop_requested() and blocking.
 */
int stop_fd(void);

#define NO_DEADLINE INT64_MAX

enum wait_result {
	WAIT_READY,
	WAIT_DEADLINE,
	WAIT_STOPPED
};

/*
 * Waits until @fd (-1 for none) has one of the poll() @events, get_monotonic_ns() reaches
 * @deadline_ns, or a stop is requested.
 */
enum wait_result wait_for_fd(int fd, short events, int64_t deadline_ns);

/* The same for POLLIN on either of two descriptors. */
enum wait_result wait_for_either_fd(int fd, int other_fd, int64_t deadline_ns);

/* Converts @timeout_ns, which may be TOPICDEV_FOREVER, to a deadline for wait_for_fd(). */
int64_t get_deadline_ns(int64_t timeout_ns);

#endif
