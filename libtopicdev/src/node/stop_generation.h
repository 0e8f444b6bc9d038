/* SPDX-License-Identifier: MIT */
/*
 * A process-wide counter that is incremented whenever any node stops or any task ends. After each
 * message, a running task compares only this word, instead of testing every stop condition.
 */
#ifndef TOPICDEV_NODE_STOP_GENERATION_H
#define TOPICDEV_NODE_STOP_GENERATION_H

#include <stdatomic.h>

extern atomic_uint td_stop_generation __attribute__((visibility("hidden")));

/* Call this after setting the stop condition. It is async-signal-safe. */
static inline void td_advance_stop_generation(void)
{
	atomic_fetch_add(&td_stop_generation, 1);
}

#endif
