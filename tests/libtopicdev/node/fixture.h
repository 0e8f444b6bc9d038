/* SPDX-License-Identifier: MIT */
/* A fixture with an open node, and callbacks that append their events to a log. */
#ifndef TESTS_NODE_FIXTURE_H
#define TESTS_NODE_FIXTURE_H

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>

#include "library_assert.h"
#include "process.h"

/* A message of this size is stored in the pool. */
#define POOLED_SIZE 8192

#define CALLBACKS(...) (&(struct topicdev_callbacks){ __VA_ARGS__ })
#define SUBSCRIBER_OPTIONS(...) (&(struct topicdev_subscriber_options){ __VA_ARGS__ })
#define PUBLISHER_OPTIONS(...) (&(struct topicdev_publisher_options){ __VA_ARGS__ })

/* Checks the event log, and clears it. */
#define EXPECT_LOG(text)                       \
	do {                                   \
		EXPECT_STREQ(text, event_log); \
		event_log[0] = '\0';           \
	} while (0)

/* Each test runs in a separate process, so tests do not share these variables. */
static char event_log[4096];
static struct topicdev_node *node;

static inline __attribute__((format(printf, 1, 2))) void log_event(const char *format, ...)
{
	size_t length = strlen(event_log);
	va_list arguments;

	if (length && length + 1 < sizeof(event_log))
		event_log[length++] = ' ';
	va_start(arguments, format);
	vsnprintf(event_log + length, sizeof(event_log) - length, format, arguments);
	va_end(arguments);
}

static inline int get_value(const struct topicdev_message *message)
{
	return *(const int *)message->data;
}

static inline void log_message(const struct topicdev_message *message, void *user)
{
	log_event("%d", get_value(message));
}

static inline void log_lost(uint64_t count, void *user)
{
	log_event("lost:%" PRIu64, count);
}

static inline void log_peer(enum topicdev_peer_change change, uint64_t present, void *user)
{
	log_event("%s:%" PRIu64, topicdev_peer_change_name(change), present);
}

static inline void log_end(void *user)
{
	log_event("end");
}

static inline void log_error(int error, void *user)
{
	log_event("%s", strerrorname_np(-error));
}

static inline void log_removed(void *user)
{
	log_event("removed");
}

static inline void ignore_tick(uint64_t missed, void *user)
{
}

static inline void ignore_signal(int signal_number)
{
}

/* Publishes the integers @first to @last, each at the start of a message of @size bytes. */
static inline int publish_range_sized(struct topicdev_publisher *publisher, int first, int last,
				      size_t size)
{
	int message[POOLED_SIZE / sizeof(int)] = {}, error = 0;

	for (message[0] = first; !error && message[0] <= last; message[0]++)
		error = topicdev_publish(publisher, message, size, NULL);
	return error;
}

static inline int publish_range(struct topicdev_publisher *publisher, int first, int last)
{
	return publish_range_sized(publisher, first, last, sizeof(int));
}

/* Dispatches until no task is ready. */
static inline int run_ready_tasks(void)
{
	int run_count;

	do
		run_count = topicdev_node_spin_once(node, 0);
	while (run_count > 0);
	return run_count;
}

static inline int run_until_logged(const char *text)
{
	int run_count = 0;

	while (run_count >= 0 && !strstr(event_log, text))
		run_count = topicdev_node_spin_once(node, TOPICDEV_FOREVER);
	return run_count;
}

static inline bool is_readable(int fd)
{
	return get_pending_events(fd, POLLIN);
}

static inline int count_directory_entries(const char *path)
{
	DIR *directory = opendir(path);
	int count = 0;

	if (!directory)
		return -1;
	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

/* Opens a node in a private domain. The teardown checks for leaked descriptor_count. */
FIXTURE(nodes)
{
	int descriptor_count;
};

FIXTURE_SETUP(nodes)
{
	char domain[32];

	snprintf(domain, sizeof(domain), "node-test-%d", getpid());
	setenv("TOPIC_DOMAIN", domain, 1);
	/* Open the process-wide signal eventfd first, so that it does not count as a leak. */
	ASSERT_OK(topicdev_node_open(&node, "first",
				     &(struct topicdev_node_options){ .stop_on_signal = true }));
	topicdev_node_close(node);
	self->descriptor_count = count_directory_entries("/proc/self/fd");
	ASSERT_OK(topicdev_node_open(&node, "tester", NULL));
}

FIXTURE_TEARDOWN(nodes)
{
	topicdev_node_close(node);
	EXPECT_EQ(self->descriptor_count, count_directory_entries("/proc/self/fd"));
}

#endif
