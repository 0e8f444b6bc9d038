/* SPDX-License-Identifier: MIT */
/* Helpers for the tests that give each process a memory limit. */
#ifndef MEMORY_FIXTURE_H
#define MEMORY_FIXTURE_H

#include <dirent.h>
#include <inttypes.h>
#include <sys/stat.h>

#include <kselftest_harness.h>
#include <topicdev.h>

#include "numbered_message.h"
#include "process.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT (5 * TIMEOUT_S)

#define CGROUP_ROOT "/sys/fs/cgroup/"
#define TEST_CGROUP CGROUP_ROOT "topic_memory_test/"

#define load_shared(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define store_shared(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

/* Like check_result(), with the library's error message. */
#define check_call(call) check_library_result(__FILE__, __LINE__, call)

#define NO_CHARGING_REASON "before Linux 5.11, pages that are charged cannot be mapped"

/* These take a topic's name, then any options. */
#define open_publisher(topic, ...) \
	open_publisher_with(topic, &(struct topicdev_publisher_options){ __VA_ARGS__ })
#define open_subscriber(topic, ...) \
	open_subscriber_with(topic, &(struct topicdev_subscriber_options){ __VA_ARGS__ })

static inline int check_library_result(const char *file, int line, int result)
{
	if (result < 0)
		abort_test(file, line, topicdev_last_error(), -result);
	return result;
}

static inline struct topicdev_publisher *
open_publisher_with(const char *topic, const struct topicdev_publisher_options *options)
{
	struct topicdev_publisher *pub;

	check_call(topicdev_publisher_open(&pub, topic, options));
	return pub;
}

static inline struct topicdev_subscriber *
open_subscriber_with(const char *topic, const struct topicdev_subscriber_options *options)
{
	struct topicdev_subscriber *sub;

	check_call(topicdev_subscriber_open(&sub, topic, options));
	return sub;
}

static inline struct topicdev_status get_status(struct topicdev_subscriber *sub)
{
	struct topicdev_status status;

	check_call(topicdev_subscriber_status(sub, &status));
	return status;
}

static inline uint64_t get_quota_used(void)
{
	struct topicdev_limits limits;

	check_call(topicdev_get_limits(&limits));
	return limits.quota_used;
}

/* The result is valid until the next call. */
static inline const char *format_name(const char *prefix, unsigned int index)
{
	static char name[64];

	snprintf(name, sizeof(name), "%s%u", prefix, index);
	return name;
}

static inline bool has_number(const struct topicdev_message *message, uint32_t number)
{
	return get_message_number(message) == number;
}

/* Publishes @size bytes, at most 8 MiB. */
static inline struct topicdev_result publish_copy(struct topicdev_publisher *pub, size_t size,
						  uint32_t number)
{
	static char payload[8 * MIB];
	struct topicdev_result result;

	require(size <= sizeof(payload));
	write_message_number(payload, size, number);
	check_call(topicdev_publish(pub, payload, size, &result));
	return result;
}

static inline struct topicdev_result publish_loan(struct topicdev_publisher *pub, size_t size,
						  uint32_t number)
{
	struct topicdev_result result;
	struct topicdev_loan *loan;

	check_call(topicdev_borrow(pub, size, &loan));
	write_message_number(loan->data, size, number);
	check_call(topicdev_commit(loan, size, &result));
	return result;
}

/* Requires that the oldest queued message has @size and @number, and follows no loss. */
static inline void require_next_message(struct topicdev_subscriber *sub, size_t size,
					uint32_t number)
{
	const struct topicdev_message *message;

	require(check_call(topicdev_receive(sub, &message, 0)) == 1);
	require(!message->lost && message->size == size && has_number(message, number));
	topicdev_release(message);
}

static inline void set_up_cgroups(void)
{
	raise_file_limit();
	check_result(write_file(CGROUP_ROOT "cgroup.subtree_control", "+memory"));
	check_result(mkdir(TEST_CGROUP, 0755));
	check_result(write_file(TEST_CGROUP "cgroup.subtree_control", "+memory"));
}

/* The result is valid until the next call. */
static inline const char *get_cgroup_path(const char *cgroup, const char *file)
{
	static char path[512];

	snprintf(path, sizeof(path), TEST_CGROUP "%s/%s", cgroup, file);
	return path;
}

/* Moves this process to @cgroup, which is created if necessary. A @max_bytes of 0 sets no limit. */
static inline void enter_cgroup(const char *cgroup, long max_bytes)
{
	require(!mkdir(get_cgroup_path(cgroup, ""), 0755) || errno == EEXIST);
	if (max_bytes)
		check_result(write_number(get_cgroup_path(cgroup, "memory.max"), max_bytes));
	check_result(write_number(get_cgroup_path(cgroup, "cgroup.procs"), 0));
}

static inline long long get_cgroup_bytes(const char *cgroup)
{
	return parse_field(read_file("%s", get_cgroup_path(cgroup, "memory.current")), NULL);
}

/* Returns the value of @key, which is not the first, in a @file such as memory.events. */
static inline long long get_cgroup_value(const char *cgroup, const char *file, const char *key)
{
	const char *line;
	char label[64];

	snprintf(label, sizeof(label), "\n%s ", key);
	line = strstr(read_file("%s", get_cgroup_path(cgroup, file)), label);
	require(line);
	return parse_field(line + strlen(label), NULL);
}

/* Requires that no cgroup ran out of memory, and that all of the quota is returned. */
static inline void tear_down_cgroups(void)
{
	long long oom_count = get_cgroup_value("", "memory.events", "oom");
	DIR *directory = opendir(TEST_CGROUP);
	struct dirent *entry;

	require(directory);
	/* After a failed assertion, the test's own process runs the teardown. */
	check_result(write_number(CGROUP_ROOT "cgroup.procs", 0));
	while ((entry = readdir(directory)))
		if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
			require(wait_until(!rmdir(get_cgroup_path(entry->d_name, ""))));
	closedir(directory);
	check_result(rmdir(TEST_CGROUP));
	require(!oom_count);
	require(wait_until(!get_quota_used()));
}

#endif
