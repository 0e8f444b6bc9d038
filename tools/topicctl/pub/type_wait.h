/* SPDX-License-Identifier: MIT */
/*
 * Delays the creation of a topic whose type is unknown. An untyped topic would refuse the typed
 * subscribers that "pub --wait-subscribers" is waiting for.
 */
#ifndef TOPICCTL_PUB_TYPE_WAIT_H
#define TOPICCTL_PUB_TYPE_WAIT_H

#include <topicdev.h>

/*
 * Waits until the topic exists, a subscriber with a schema waits for it, or it would have
 * @min_subscribers. Returns an exit status.
 *
 * @untyped_options describes the topic without a type. If the wait has created that topic, it
 * stores the publisher in @publisher, and otherwise NULL.
 */
int wait_for_type(const char *topic_name, uint64_t min_subscribers, int64_t deadline_ns,
		  const struct topicdev_publisher_options *untyped_options,
		  struct topicdev_publisher **publisher);

#endif
