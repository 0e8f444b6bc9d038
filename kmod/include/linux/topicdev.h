/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Publishing and subscribing from kernel code. Drivers act as root. Unless it says otherwise, a
 * function may sleep, and returns an errno as the ioctl of the same purpose does.
 */
#ifndef _LINUX_TOPICDEV_H
#define _LINUX_TOPICDEV_H

#include <linux/topic.h>

struct topic_sink;
struct topic_source;

/**
 * struct topic_source_config - a publisher in the kernel
 * @domain: NULL for the default one
 * @topic: its name
 * @name: for listings
 * @contract: as for TOPIC_IOC_CREATE
 * @schema: as for TOPIC_IOC_CREATE
 * @schema_size: its length
 * @staging_depth: messages that topic_source_stage() can hold; 0 if it is not used. Otherwise the
 *	contract must have a fixed or maximum size, of at most a page.
 */
struct topic_source_config {
	const char *domain;
	const char *topic;
	const char *name;
	struct topic_contract contract;
	const void *schema;
	u32 schema_size;
	u32 staging_depth;
};

/* Finds or creates the topic. Returns an ERR_PTR() on failure. */
struct topic_source *topic_source_create(const struct topic_source_config *config);

/* Publishes what is staged, then leaves. Nothing may use @source meanwhile. */
void topic_source_destroy(struct topic_source *source);

/* Publishes now, or fails with -EAGAIN if a blocking subscriber is full. @result may be NULL. */
int topic_source_publish(struct topic_source *source, const void *data, size_t size,
			 u64 source_time_ns, struct topic_result *result);

/*
 * Copies a message for a real-time kernel thread to publish. Callable from any context but NMI, on
 * PREEMPT_RT too. A @source_time_ns of 0 becomes the time of this call on the contract's clock,
 * unless that is TOPIC_CLOCK_DEVICE. Fails with -ENOBUFS if the staging ring is full.
 */
int topic_source_stage(struct topic_source *source, const void *data, size_t size,
		       u64 source_time_ns);

/* How many messages could not be staged, or were staged and could not be published. */
u64 topic_source_overflows(struct topic_source *source);

/**
 * struct topic_sink_config - a subscriber in the kernel
 * @domain: NULL for the default one
 * @topic: its name
 * @name: for listings
 * @contract: what it requires, as for TOPIC_IOC_SUBSCRIBE
 * @queue: as for TOPIC_IOC_SUBSCRIBE; the only flags are TOPIC_SUB_PASSIVE and TOPIC_SUB_WEAK
 * @receive: called for each message in order, from a workqueue; it may sleep. The payload is valid
 *	until it returns, but a publisher can change a large one: read each byte once.
 * @refused: called, if set, when a later topic has refused the sink, which then waits for the next
 * @context: for both
 */
struct topic_sink_config {
	const char *domain;
	const char *topic;
	const char *name;
	struct topic_contract contract;
	struct topic_queue_config queue;
	void (*receive)(void *context, const struct topic_record *record, const void *payload);
	void (*refused)(void *context, int error);
	void *context;
};

/* Subscribes to the topic, and to each that follows it. Returns an ERR_PTR() on failure. */
struct topic_sink *topic_sink_create(const struct topic_sink_config *config);

/* Waits for a running callback, so not for a callback to call. */
void topic_sink_destroy(struct topic_sink *sink);

#endif
