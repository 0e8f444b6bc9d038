/* SPDX-License-Identifier: MIT */
#ifndef TD_PUBLISHER_H
#define TD_PUBLISHER_H

#include <linux/topic.h>
#include <topicdev/publisher.h>

#include "handle.h"
#include "schema/msg_type.h"

/*
 * Opens @handle as a publisher or, if @args->contract.service is set, as a server. The rest of @args
 * must be zero, and receives the address, the flags and the topic's contract. @type is the parsed
 * form of @options->type.
 */
int td_create_topic(struct td_handle *handle, struct topic_create *args, const char *topic,
		    const struct topicdev_publisher_options *options,
		    const struct td_msg_type *type);

#endif
