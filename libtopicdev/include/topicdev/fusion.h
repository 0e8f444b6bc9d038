/* SPDX-License-Identifier: MIT */
/**
 * DOC: Messages from several topics in one callback
 *
 * A fusion is a node task that subscribes to several topics, its inputs. Each message of input 0
 * triggers one callback, which also receives the latest message of every other input. This is known
 * as the all-latest rule.
 */
#ifndef TOPICDEV_FUSION_H
#define TOPICDEV_FUSION_H

#include <topicdev/node.h>

/**
 * define TOPICDEV_MAX_INPUTS - maximum number of inputs of a fusion or a synchronizer
 */
#define TOPICDEV_MAX_INPUTS 8

/**
 * struct topicdev_input - one input of a fusion or a synchronizer
 * @topic: Name of the topic.
 * @options: Options of the input's subscriber, or %NULL for the defaults. In a fusion, for
 *           every input except input 0, follow is set, %TOPICDEV_REJECT_NEWEST is replaced with
 *           %TOPICDEV_DROP_OLDEST, and a max_held of 1 is raised to 2.
 * @max_age_ns: Maximum age of a usable message, or 0 for no limit. The age is measured from the
 *              message's publish time to the publish time of the message of input 0. For input 0,
 *              it is measured to the time of dispatch.
 */
struct topicdev_input {
	const char *topic TOPICDEV_OPTIONAL;
	const struct topicdev_subscriber_options *options TOPICDEV_OPTIONAL;
	int64_t max_age_ns TOPICDEV_OPTIONAL;
};

/**
 * topicdev_node_fuse() - add a fusion to a node
 * @node: Node that runs the callbacks.
 * @inputs: Array of inputs. It is not used after the call.
 * @count: Number of inputs, from 2 to %TOPICDEV_MAX_INPUTS.
 * @callbacks: Callbacks, which are copied. on_fused is required.
 * @task: Receives the new task, or %NULL on failure. May be %NULL.
 *
 * For each message of input 0, on_fused receives that message and the newest message that each
 * other input had at its publish time. The message of input 0 is skipped if an input has no message
 * yet, if its message is too old, or if its queue overflowed and may have lost the correct message.
 * A skip calls on_stale, and is counted by topicdev_task_get_skip_count().
 *
 * on_lost, on_deadline, on_peer and on_end apply to input 0, and on_error applies to all inputs.
 * on_message and keep are ignored.
 *
 * The task owns the subscribers, and closes them when it is removed.
 *
 * Context: Thread-safe. May be called from a callback.
 * Return: 0 on success, an error of topicdev_node_subscribe(), or:
 * * %-EINVAL - @count is out of range, on_fused is %NULL, or a max_age_ns is negative.
 */
TOPICDEV_API int topicdev_node_fuse(struct topicdev_node *node, const struct topicdev_input *inputs,
				    size_t count, const struct topicdev_callbacks *callbacks,
				    struct topicdev_task **task);

/**
 * topicdev_task_get_skip_count() - count the messages of input 0 that a fusion has skipped
 * @task: Task to query.
 *
 * Messages that the queue of input 0 lost are not included. on_lost reports those. For a
 * synchronizer, the count is of the discarded messages of all inputs.
 *
 * Context: Thread-safe until on_removed returns.
 * Return: The number of skipped messages, or 0 for any other kind of task.
 */
TOPICDEV_API uint64_t topicdev_task_get_skip_count(const struct topicdev_task *task);

#endif
