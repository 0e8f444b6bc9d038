/* SPDX-License-Identifier: MIT */
#ifndef TD_SUBSCRIBER_H
#define TD_SUBSCRIBER_H

#include "subscriber_state.h"

/* Validates @options, and converts those that configure the queue. */
int td_set_queue_config(struct topic_queue_config *queue,
			const struct topicdev_subscriber_options *options);

/* Allocates a subscriber that has no descriptor yet. Free it with topicdev_subscriber_close(). */
int td_subscriber_alloc(struct topicdev_subscriber **subscriber);

struct td_frame_options td_get_frame_options(const struct topicdev_subscriber_options *options);

/* @base_contract has the required fields that @options lacks. If it has service, opens a client. */
int td_subscriber_open(struct topicdev_subscriber **subscriber, const char *topic,
		       const struct topicdev_subscriber_options *options,
		       const struct topic_contract *base_contract);

#endif
