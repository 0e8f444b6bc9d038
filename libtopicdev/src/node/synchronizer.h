/* SPDX-License-Identifier: MIT */
#ifndef TOPICDEV_NODE_SYNCHRONIZER_H
#define TOPICDEV_NODE_SYNCHRONIZER_H

#include <topicdev/synchronizer.h>

#include "inputs.h"

/* topicdev_node_synchronize(), with @wrapper and @subscribers as for td_node_fuse_wrapped(). */
int td_node_synchronize_wrapped(struct topicdev_node *node, const struct topicdev_input *inputs,
				size_t count, const struct topicdev_synchronizer_options *options,
				const struct topicdev_callbacks *callbacks,
				const struct td_message_wrapper *wrapper,
				struct topicdev_subscriber **subscribers,
				struct topicdev_task **task);

#endif
