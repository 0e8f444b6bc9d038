/* SPDX-License-Identifier: MIT */
#ifndef TOPICDEV_NODE_FUSION_H
#define TOPICDEV_NODE_FUSION_H

#include "inputs.h"

/*
 * Like topicdev_node_fuse(), but on_fused receives the proxies. On success, @subscribers contains
 * the subscriber of each input. The caller closes them, in on_removed or later.
 */
int td_node_fuse_wrapped(struct topicdev_node *node, const struct topicdev_input *inputs,
			 size_t count, const struct topicdev_callbacks *callbacks,
			 const struct td_message_wrapper *wrapper,
			 struct topicdev_subscriber **subscribers, struct topicdev_task **task);

#endif
