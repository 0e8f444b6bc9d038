// SPDX-License-Identifier: MIT
/* The endpoint options that a node supplies. The language bindings use them too. */
#include <topicdev/node.h>

#include "node.h"

void topicdev_node_apply_publisher_defaults(const struct topicdev_node *node,
					    struct topicdev_publisher_options *options)
{
	options->node = options->node ?: node->name;
	options->domain = options->domain ?: node->domain;
}

void topicdev_node_apply_subscriber_defaults(const struct topicdev_node *node,
					     struct topicdev_subscriber_options *options,
					     const struct topicdev_callbacks *callbacks)
{
	options->node = options->node ?: node->name;
	options->domain = options->domain ?: node->domain;
	/* Without on_end, the program could not learn that the subscription has ended. */
	if (callbacks && !callbacks->on_end)
		options->follow = true;
}
