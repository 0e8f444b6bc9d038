/* SPDX-License-Identifier: MIT */
/*
 * Thin wrappers for the raw ABI. A try_ function returns -errno on failure; the others abort.
 *
 * Each test message has a positive tag, which is sent as its source time. The payload is derived
 * from the tag, so that a receiver can verify every byte.
 */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <linux/topic.h>
#include <sys/ioctl.h>

#include "process.h"

/* Payload sizes that are stored inline in a slot, and in a two-page buffer of the pool. */
#define INLINE_SIZE 8
#define POOLED_SIZE 5000

#define POOL_MAP_SIZE (256 * MIB)

#define PARAMETER_DIRECTORY "/sys/module/topicdev/parameters/"

/* UIDs that are used only by these tests. */
#define ALICE 50001
#define BOB 50002

#define try_ioctl(fd, command, argument) \
	((int)to_negative_errno(ioctl(fd, command, (unsigned long)(argument))))

/**
 * struct options - the parameters of a new endpoint
 * @topic: the topic name
 * @domain: NULL for the default domain
 * @contract: nonzero members are added to its fields mask
 * @flags: TOPIC_CREATE_*
 * @queue: the queue configuration of a subscriber
 * @label: the endpoint and node names
 * @group: the queue group of a subscriber, or NULL
 * @blocking_io: do not set O_NONBLOCK
 */
struct options {
	const char *topic;
	const char *domain;
	struct topic_contract contract;
	uint32_t flags;
	struct topic_queue_config queue;
	struct topic_label label;
	const char *group;
	bool blocking_io;
};

/* These take a topic name and any options: create_subscriber("scan", .queue.depth = 4). */
#define OPTIONS(...) (&(struct options){ .topic = __VA_ARGS__ })
#define try_create_publisher(...) open_publisher(OPTIONS(__VA_ARGS__))
#define try_create_subscriber(...) open_subscriber(OPTIONS(__VA_ARGS__))
#define create_publisher(...) check_result(try_create_publisher(__VA_ARGS__))
#define create_subscriber(...) check_result(try_create_subscriber(__VA_ARGS__))

struct loan {
	uint32_t id;
	uint32_t size;
	uint64_t offset;
};

int get_device_fd(void);
void close_device(void);
struct topic_address make_address(const struct options *options);
/* Returns the TOPIC_FIELD_* mask of the nonzero members of @contract. */
uint32_t get_nonzero_fields(const struct topic_contract *contract);
struct topic_create make_create_args(const struct options *options);
struct topic_subscribe make_subscribe_args(const struct options *options);
int open_publisher(const struct options *options);
int open_subscriber(const struct options *options);
/* Creates a publisher on the topic named @prefix followed by @number. */
int create_numbered_publisher(const char *prefix, int number);
int open_watch(const char *prefix);
int try_open_listener(const char *prefix, uint32_t backlog);

void fill_payload(void *payload, size_t size, uint64_t tag);
bool is_payload_valid(const void *payload, size_t size, uint64_t tag);

/*
 * Publishes @count messages with consecutive tags in one call, with the flags and deadline in
 * @args.
 */
int try_publish_batch(int pub, uint64_t first_tag, uint32_t count, uint32_t size,
		      struct topic_publish *args);
int try_publish(int pub, uint64_t tag, uint32_t size);
struct topic_result publish_message(int pub, uint64_t tag, uint32_t size);
void publish_range(int pub, uint64_t first_tag, uint64_t last_tag, uint32_t size);

int try_acquire_loan(int pub, uint32_t size, struct loan *loan);
struct loan acquire_loan(int pub, uint32_t size);
int try_commit_loan(int pub, uint32_t loan, uint64_t tag, uint32_t size);
/* Acquires a loan, fills it through the mapping @pool, and commits it. */
void publish_loan(int pub, char *pool, uint64_t tag, uint32_t size);
int try_populate(int pub, uint32_t size, uint32_t count);

/* Tests whether mmap() succeeds, and unmaps the result. Returns 0 or -errno. */
int try_map(int fd, uint64_t offset, size_t size, int prot, int flags);
void *map_shared(int fd, uint64_t offset, size_t size, int prot);
char *map_pool_writable(int pub);

/* Returns the number of bytes that a copying read() returns for a payload of @size. */
size_t get_record_size(uint32_t size);
/* Reads and verifies one message of @size. Returns its tag, 0 at end of stream, or -errno. */
long receive_message(int sub, uint32_t size);
long receive_record(int sub, uint32_t size, struct topic_record *record);
/* Verifies the records returned by a read(), and each copied payload with @is_valid. */
void check_records(const void *records, size_t size,
		   bool (*is_valid)(const void *payload, size_t size, uint64_t tag));
bool receive_range(int sub, long first_tag, long last_tag, uint32_t size);

bool are_counts_consistent(const struct topic_status *status);
/* Also requires are_counts_consistent(). */
struct topic_status get_status(int fd);
bool has_counts(int sub, const struct topic_status *expected);
struct topic_peers get_peers(int fd);
struct topic_info get_topic_info(int fd);
int try_describe_topic(const char *topic, struct topic_info *info);
struct topic_limits get_limits(void);
int list_topics(const char *prefix, struct topic_info *entries, uint32_t count);
int list_endpoints(const char *topic, struct topic_status *entries, uint32_t count);

/* Like strstr(), but logs @text if it does not contain @expected. */
bool contains_text(const char *text, const char *expected);

/* @name is a file in $TOPICDEV_MODULES, without its suffix. */
int open_module(const char *name);
int try_load_module(const char *name, const char *parameters);
int try_unload_module(const char *name);
/* Closes the device and unloads the topicdev module. Returns whether that succeeded. */
bool unload_topicdev(void);

#endif
