/* SPDX-License-Identifier: MIT */
/* The nodes that the calling thread is dispatching. A callback may spin another node. */
#ifndef TOPICDEV_NODE_DISPATCH_STACK_H
#define TOPICDEV_NODE_DISPATCH_STACK_H

#include <stdbool.h>

struct topicdev_node;

struct td_dispatch_frame {
	const struct topicdev_node *node;
	const struct td_dispatch_frame *outer;
};

/* The innermost frame, or NULL. */
extern __thread const struct td_dispatch_frame *td_dispatch_stack
	__attribute__((visibility("hidden")));

static inline void td_push_dispatch_frame(struct td_dispatch_frame *frame,
					  const struct topicdev_node *node)
{
	*frame = (struct td_dispatch_frame){ .node = node, .outer = td_dispatch_stack };
	td_dispatch_stack = frame;
}

static inline void td_pop_dispatch_frame(const struct td_dispatch_frame *frame)
{
	td_dispatch_stack = frame->outer;
}

static inline bool td_is_dispatching_any_node(void)
{
	return td_dispatch_stack;
}

static inline bool td_is_dispatching_node(const struct topicdev_node *node)
{
	const struct td_dispatch_frame *frame = td_dispatch_stack;

	while (frame && frame->node != node)
		frame = frame->outer;
	return frame;
}

#endif
