/* SPDX-License-Identifier: MIT */
/**
 * DOC: Errors, timeouts, topic names and the library version
 *
 * A function that can fail returns a negative errno value, and does not report the error through
 * errno. topicdev_last_error() then returns a message that names the cause.
 *
 * A timeout is a number of nanoseconds from the start of the call. A timeout of 0 does not wait,
 * and %TOPICDEV_FOREVER waits without a limit.
 */
#ifndef TOPICDEV_BASE_H
#define TOPICDEV_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define TOPICDEV_API extern "C" __attribute__((visibility("default")))
#else
#include <stdalign.h>
#define TOPICDEV_API __attribute__((visibility("default")))
#endif

/*
 * Marks a struct member that an initialiser may omit. C++ compilers warn about an omitted member
 * unless it has a default initialiser.
 */
#if defined(__cplusplus) && __cplusplus >= 202002L
#define TOPICDEV_OPTIONAL = {}
#else
#define TOPICDEV_OPTIONAL
#endif

/**
 * define TOPICDEV_VERSION_MAJOR - major version of the headers
 *
 * topicdev_version() returns the version of the library that is loaded at run time.
 */
#define TOPICDEV_VERSION_MAJOR 0

/**
 * define TOPICDEV_VERSION_MINOR - minor version of the headers
 */
#define TOPICDEV_VERSION_MINOR 1

/**
 * define TOPICDEV_VERSION_PATCH - patch level of the headers
 */
#define TOPICDEV_VERSION_PATCH 0

/**
 * define TOPICDEV_FOREVER - timeout that never expires
 *
 * Every other negative timeout has the same effect.
 */
#define TOPICDEV_FOREVER ((int64_t)-1)

/**
 * topicdev_version() - get the version of the library
 *
 * Context: Thread-safe.
 * Return: A static string of the form "MAJOR.MINOR.PATCH".
 */
TOPICDEV_API const char *topicdev_version(void);

/**
 * topicdev_now_ns() - read the clock of publish times
 *
 * Publish times use the host's %CLOCK_MONOTONIC. In a time namespace that clock differs from the
 * caller's own %CLOCK_MONOTONIC by a constant offset, so do not pass the result as an absolute
 * time to clock_nanosleep() or timerfd_settime(). If the process has not yet opened a handle, the
 * first call reads the offset from the kernel module; without the module the offset is 0.
 *
 * Context: Thread-safe.
 * Return: The time in nanoseconds.
 */
TOPICDEV_API uint64_t topicdev_now_ns(void);

/**
 * topicdev_canonical_name() - remove the leading slashes from a topic name
 * @name: A topic name or a prefix of one. May be %NULL.
 *
 * "/odom" and "odom" name the same topic. The library applies this function to every topic name and
 * prefix that it is given, and reports names in the canonical form. Use it to compare a name with
 * one that the library reports.
 *
 * Context: Thread-safe.
 * Return: A pointer into @name, or %NULL if @name is %NULL.
 */
TOPICDEV_API const char *topicdev_canonical_name(const char *name);

/**
 * topicdev_last_error() - get the error message of the calling thread's last failed call
 *
 * A successful call does not clear the message. Control characters in the message are replaced
 * with question marks, so it is safe to print on a terminal.
 *
 * Context: Thread-safe. Each thread has its own message.
 * Return: A string that the library owns, never %NULL. It is valid until the next failure
 * in the calling thread.
 */
TOPICDEV_API const char *topicdev_last_error(void);

#endif
