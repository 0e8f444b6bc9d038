/* SPDX-License-Identifier: MIT */
/**
 * DOC: Quality of service in the terms of DDS and ROS 2
 *
 * These functions translate a quality-of-service (QoS) profile into publisher and subscriber
 * options. They only fill in the options, and do not use the kernel module.
 */
#ifndef TOPICDEV_QOS_H
#define TOPICDEV_QOS_H

#include <topicdev/base.h>
#include <topicdev/publisher.h>
#include <topicdev/subscriber.h>

/**
 * struct topicdev_qos - quality-of-service profile
 * @depth: Queue depth or, if @durable is set, history depth for each publisher. Default: 256.
 * @keep_all: A full queue rejects new messages instead of dropping old ones.
 * @reliable: A full queue blocks the publisher, so no message is lost. Overrides @keep_all.
 * @durable: A late subscriber starts with the last @depth messages of each publisher.
 */
struct topicdev_qos {
	uint32_t depth TOPICDEV_OPTIONAL;
	bool keep_all TOPICDEV_OPTIONAL;
	bool reliable TOPICDEV_OPTIONAL;
	bool durable TOPICDEV_OPTIONAL;
};

/**
 * topicdev_qos_preset() - look up a predefined profile
 * @name: "latest" (depth 1), "sensor" (depth 5), "reliable" (reliable and keep_all) or "latched"
 *	(depth 1 and durable). May be %NULL.
 *
 * Context: Thread-safe.
 * Return: A static profile, or %NULL for any other @name. topicdev_last_error() then lists the
 * valid names.
 */
TOPICDEV_API const struct topicdev_qos *topicdev_qos_preset(const char *name);

/**
 * topicdev_qos_publisher() - apply a profile to publisher options
 * @qos: The profile. May be the unchecked result of topicdev_qos_preset().
 * @options: The options to modify. Only history and allow_blocking are written.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EINVAL - @qos is %NULL.
 */
TOPICDEV_API int topicdev_qos_publisher(const struct topicdev_qos *qos,
					struct topicdev_publisher_options *options);

/**
 * topicdev_qos_subscriber() - apply a profile to subscriber options
 * @qos: The profile. May be the unchecked result of topicdev_qos_preset().
 * @options: The options to modify. Only policy, depth and history are written.
 *
 * The policy is %TOPICDEV_BLOCK if the profile is reliable, otherwise %TOPICDEV_REJECT_NEWEST with
 * keep_all, otherwise %TOPICDEV_KEEP_LATEST for depth 1 without durable, and otherwise
 * %TOPICDEV_DROP_OLDEST. The queue of a durable subscriber has at least the default depth, so that
 * it can hold the history of several publishers. A topic whose publisher is not reliable refuses a
 * reliable subscriber.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EINVAL - @qos is %NULL.
 */
TOPICDEV_API int topicdev_qos_subscriber(const struct topicdev_qos *qos,
					 struct topicdev_subscriber_options *options);

#endif
