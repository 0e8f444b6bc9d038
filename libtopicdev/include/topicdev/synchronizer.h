/* SPDX-License-Identifier: MIT */
/**
 * DOC: Joining topics by source time
 *
 * A synchronizer is a node task that subscribes to several topics, its inputs, and groups their
 * messages into sets. A set has one message of each input, and its source times differ by at most
 * a tolerance. Each message is in at most one set. Messages wait for their partners in the inputs'
 * queues, so they are not copied, and the queues' depth and max_bytes limit their memory.
 */
#ifndef TOPICDEV_SYNCHRONIZER_H
#define TOPICDEV_SYNCHRONIZER_H

#include <topicdev/fusion.h>

/**
 * struct topicdev_synchronizer_options - options of topicdev_node_synchronize()
 * @tolerance_ns: Maximum difference between the source times of a set. 0 requires equal times.
 * @max_wait_ns: How long a set that is within the tolerance waits for a message that may be
 *               nearer, or %TOPICDEV_FOREVER. 0 selects 1 s. It does not limit the wait for a
 *               message without which there is no set.
 * @reserved: Must be zero.
 */
struct topicdev_synchronizer_options {
	int64_t tolerance_ns TOPICDEV_OPTIONAL;
	int64_t max_wait_ns TOPICDEV_OPTIONAL;
	uint64_t reserved[4] TOPICDEV_OPTIONAL;
};

/**
 * struct topicdev_input_stats - message counts of one input of a synchronizer
 * @matched: Messages that were delivered in a set.
 * @unmatched: Messages that were discarded because they had no partners, or because another
 *             message of the input was nearer to them.
 * @unstamped: Messages that were discarded because they had no source time.
 * @clock_mismatched: Messages that were discarded because the topics had different clocks.
 * @lost: Messages that the input's queue rejected, dropped or overwrote.
 * @pending: Messages that wait for partners.
 * @time_reversals: Messages with an earlier source time than their predecessor. Each of them is
 *                  also in one of the other counts.
 * @reserved: Zero.
 */
struct topicdev_input_stats {
	uint64_t matched;
	uint64_t unmatched;
	uint64_t unstamped;
	uint64_t clock_mismatched;
	uint64_t lost;
	uint64_t pending;
	uint64_t time_reversals;
	uint64_t reserved[4];
};

/**
 * topicdev_node_synchronize() - add a synchronizer to a node
 * @node: Node that runs the callbacks.
 * @inputs: Array of inputs, whose max_age_ns must be 0. It is not used after the call. In the
 *          options of every input, %TOPICDEV_REJECT_NEWEST is replaced with %TOPICDEV_DROP_OLDEST,
 *          and a max_held of 1 is raised to 2.
 * @count: Number of inputs, from 2 to %TOPICDEV_MAX_INPUTS.
 * @options: Options, or %NULL to require equal source times. They are copied.
 * @callbacks: Callbacks, which are copied. on_fused is required.
 * @task: Receives the new task, or %NULL on failure. May be %NULL.
 *
 * on_fused receives each set. on_stale receives the index of the input for each discarded message,
 * and on_lost the number of messages that any input's queue lost. on_end is called when an input
 * has ended and has no message left. Other callbacks, except on_error and on_removed, are ignored.
 *
 * Three conditions are reported once through on_error, or else on standard error, and the task
 * continues: an input has a message without a source time (%-ENODATA), the topics have different
 * clocks (%-EPROTOTYPE), and the inputs' first messages repeatedly form no set (%-ENOMSG).
 *
 * The task owns the subscribers, and closes them when it is removed.
 *
 * Context: Thread-safe. May be called from a callback.
 * Return: 0 on success, an error of topicdev_node_subscribe(), or:
 * * %-EINVAL - @count is out of range, on_fused is %NULL, tolerance_ns is negative, or a max_age_ns
 *   is not 0.
 */
TOPICDEV_API int topicdev_node_synchronize(struct topicdev_node *node,
					   const struct topicdev_input *inputs, size_t count,
					   const struct topicdev_synchronizer_options *options,
					   const struct topicdev_callbacks *callbacks,
					   struct topicdev_task **task);

/**
 * topicdev_task_get_input_stats() - get the message counts of one input of a synchronizer
 * @task: Task that topicdev_node_synchronize() returned.
 * @input: Index of the input.
 * @stats: Receives the counts.
 *
 * Context: Thread-safe until on_removed returns.
 * Return: 0 on success, or:
 * * %-EINVAL - @task is not a synchronizer, or @input is out of range.
 * * %-EBADF - @task was inherited through fork().
 */
TOPICDEV_API int topicdev_task_get_input_stats(const struct topicdev_task *task, size_t input,
					       struct topicdev_input_stats *stats);

#endif
