/* SPDX-License-Identifier: MIT */
/**
 * DOC: Nodes, callbacks and timers
 *
 * A node (struct topicdev_node) has a name, which appears in listings of its endpoints, and a
 * dispatcher, which runs callbacks. A task (struct topicdev_task) is one source of callbacks: a
 * subscription, a timer, a fusion, a synchronizer, or the peer events of a publisher. The node owns
 * its tasks.
 *
 * Callbacks run in a thread that calls topicdev_node_spin() or topicdev_node_spin_once(), or in the
 * worker threads of topicdev_node_start(). The callbacks of one task run in order and never
 * concurrently. If several threads dispatch, callbacks of different tasks can run concurrently.
 *
 * In a lockstep session, such as "topicctl play --lockstep", callbacks run one at a time, and timers,
 * deadlines and the timeout of topicdev_node_spin_once() follow the session's clock.
 *
 * A function that adds a task stores the task's handle before the first callback can run. If the
 * function fails, no callback is called, not even on_removed.
 */
#ifndef TOPICDEV_NODE_H
#define TOPICDEV_NODE_H

#include <topicdev/base.h>
#include <topicdev/publisher.h>
#include <topicdev/subscriber.h>

/**
 * define TOPICDEV_MAX_WORKERS - maximum number of worker threads of a node
 */
#define TOPICDEV_MAX_WORKERS 1024

/* Opaque handles. */
struct topicdev_node;
struct topicdev_task;

/**
 * struct topicdev_node_options - options of topicdev_node_open()
 * @domain: Domain of the endpoints that the node opens, unless their own options set one. %NULL
 *          selects the default domain.
 * @stop_on_signal: Stop the node on %SIGINT and %SIGTERM. A second signal of the same number
 *                  terminates the process. The previous handlers are restored when the last node
 *                  with this option is closed.
 * @interruptible: Make topicdev_node_spin() return %-EINTR after any other signal handler has run.
 * @reserved: Must be zero.
 */
struct topicdev_node_options {
	const char *domain TOPICDEV_OPTIONAL;
	bool stop_on_signal TOPICDEV_OPTIONAL;
	bool interruptible TOPICDEV_OPTIONAL;
	uint64_t reserved[4] TOPICDEV_OPTIONAL;
};

/**
 * struct topicdev_workers - options of topicdev_node_start()
 * @count: Number of threads, up to %TOPICDEV_MAX_WORKERS. 0 selects one thread.
 * @priority: %SCHED_FIFO priority from 1 to 99, or 0 to inherit the caller's scheduling policy.
 * @cpus: Numbers of the processors on which the threads may run.
 * @cpu_count: Number of elements in @cpus, or 0 to inherit the caller's affinity.
 * @reserved: Must be zero.
 */
struct topicdev_workers {
	unsigned int count TOPICDEV_OPTIONAL;
	int priority TOPICDEV_OPTIONAL;
	const unsigned int *cpus TOPICDEV_OPTIONAL;
	size_t cpu_count TOPICDEV_OPTIONAL;
	uint64_t reserved[4] TOPICDEV_OPTIONAL;
};

/**
 * enum topicdev_peer_change - change in the endpoints on the other side of a topic
 * @TOPICDEV_PEER_JOINED: A peer attached, or was already attached when the task was added.
 * @TOPICDEV_PEER_LEFT: A peer left the topic.
 * @TOPICDEV_PEER_DIED: A peer's process exited without closing the endpoint.
 */
enum topicdev_peer_change {
	TOPICDEV_PEER_JOINED,
	TOPICDEV_PEER_LEFT,
	TOPICDEV_PEER_DIED,
};

/**
 * struct topicdev_callbacks - callbacks and options of a task
 * @on_message: Called for each message. The message is released on return, unless @keep is set.
 * @on_lost: Called with the number of lost messages, at their position in the stream. If it is
 *           %NULL, losses at the end of the stream are printed on standard error.
 * @on_deadline: Called when nothing was published for @deadline_ns, and again after each further
 *               @deadline_ns.
 * @on_peer: Called for each change of peers, with the number of peers present after the change.
 * @on_end: Called when the topic was closed or the subscriber shut down, and the queue is empty.
 *          Only @on_removed follows it.
 * @on_tick: Called when a timer expires, with the number of ticks that were skipped because the
 *           dispatcher was late.
 * @on_fused: Called with one message for each input of a fusion or a synchronizer. The messages
 *            are valid until the callback returns.
 * @on_stale: Called when a fusion skips a message of input 0, with the index of the first input
 *            whose message is missing, lost or too old. For a synchronizer, see
 *            topicdev_node_synchronize().
 * @on_error: Called with a negative errno value, and topicdev_last_error() returns the error
 *            message. After a refusal or a message that cannot be converted (see topicdev_receive()),
 *            the task continues; without @on_error, the message is printed on standard error. Any
 *            other error ends the task; without @on_error, the node stops and the spin functions
 *            return the error.
 * @on_removed: Called last, when the task is removed or its node is closed. It may free @user. It
 *              runs in the thread that removes the task, or that was running the task at the time.
 * @user: Passed to every callback.
 * @deadline_ns: Interval for @on_deadline. Set both or neither.
 * @keep: Transfer ownership of each message to @on_message. Any thread may release the message,
 *        before the subscriber is closed. While max_held messages are held, later messages stay
 *        queued.
 * @reserved: Must be zero.
 *
 * A task copies this structure. It calls the callbacks that are not %NULL and apply to its type.
 */
struct topicdev_callbacks {
	void (*on_message)(const struct topicdev_message *message, void *user) TOPICDEV_OPTIONAL;
	void (*on_lost)(uint64_t count, void *user) TOPICDEV_OPTIONAL;
	void (*on_deadline)(void *user) TOPICDEV_OPTIONAL;
	void (*on_peer)(enum topicdev_peer_change change, uint64_t present,
			void *user) TOPICDEV_OPTIONAL;
	void (*on_end)(void *user) TOPICDEV_OPTIONAL;
	void (*on_tick)(uint64_t missed, void *user) TOPICDEV_OPTIONAL;
	void (*on_fused)(const struct topicdev_message *const *messages,
			 void *user) TOPICDEV_OPTIONAL;
	void (*on_stale)(size_t input, void *user) TOPICDEV_OPTIONAL;
	void (*on_error)(int error, void *user) TOPICDEV_OPTIONAL;
	void (*on_removed)(void *user) TOPICDEV_OPTIONAL;
	void *user TOPICDEV_OPTIONAL;
	int64_t deadline_ns TOPICDEV_OPTIONAL;
	bool keep TOPICDEV_OPTIONAL;
	uint64_t reserved[4] TOPICDEV_OPTIONAL;
};

/**
 * topicdev_node_open() - create a node
 * @node: Receives the new node, or %NULL on failure. Free it with topicdev_node_close().
 * @name: Name of 1 to 63 bytes, which is copied. It need not be unique.
 * @options: Options, or %NULL for the defaults. They are copied.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or:
 * * %-EINVAL - @name is %NULL or empty, or a reserved member is not zero.
 * * %-ENAMETOOLONG - @name is longer than 63 bytes.
 * * %-EMFILE, %-ENFILE - A limit on open files was reached.
 * * %-ENOSPC - The limit on epoll watches was reached.
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_node_open(struct topicdev_node **node, const char *name,
				    const struct topicdev_node_options *options);

/**
 * topicdev_node_close() - stop and free a node
 * @node: Node to free, or %NULL.
 *
 * Stops the node, waits for its workers as topicdev_node_spin() does, removes its tasks, and closes
 * the endpoints that it opened. The handles of those tasks and endpoints become invalid.
 *
 * Context: No thread other than the workers may be using @node. Must not be called from a callback
 * of @node.
 */
TOPICDEV_API void topicdev_node_close(struct topicdev_node *node);

/**
 * topicdev_node_name() - get the name of a node
 * @node: Node to query.
 *
 * Context: Thread-safe.
 * Return: A string that is valid until @node is closed.
 */
TOPICDEV_API const char *topicdev_node_name(const struct topicdev_node *node);

/**
 * topicdev_node_domain() - get the domain option of a node
 * @node: Node to query.
 *
 * Context: Thread-safe.
 * Return: A string that is valid until @node is closed, or %NULL if the option was not set.
 */
TOPICDEV_API const char *topicdev_node_domain(const struct topicdev_node *node);

/**
 * topicdev_node_apply_publisher_defaults() - complete publisher options from a node
 * @node: Node that supplies the defaults.
 * @options: Options to update.
 *
 * Sets the node and domain members, where they are %NULL, as topicdev_node_advertise() does. The
 * strings belong to @node. This is for a publisher that the caller opens and owns.
 *
 * Context: Thread-safe.
 */
TOPICDEV_API void
topicdev_node_apply_publisher_defaults(const struct topicdev_node *node,
				       struct topicdev_publisher_options *options);

/**
 * topicdev_node_apply_subscriber_defaults() - complete subscriber options from a node
 * @node: Node that supplies the defaults.
 * @options: Options to update.
 * @callbacks: Callbacks of the intended task, or %NULL to leave the follow member unchanged.
 *
 * Sets the node and domain members, where they are %NULL, and sets follow if @callbacks has no
 * on_end, as topicdev_node_subscribe() does. The strings belong to @node. This is for a subscriber
 * that the caller opens and owns.
 *
 * Context: Thread-safe.
 */
TOPICDEV_API void
topicdev_node_apply_subscriber_defaults(const struct topicdev_node *node,
					struct topicdev_subscriber_options *options,
					const struct topicdev_callbacks *callbacks);

/**
 * topicdev_peer_change_name() - get the name of a peer change
 * @change: Value to name.
 *
 * Context: Thread-safe.
 * Return: The static string "joined", "left" or "died", or %NULL if @change is out of range.
 */
TOPICDEV_API const char *topicdev_peer_change_name(enum topicdev_peer_change change);

/**
 * topicdev_node_advertise() - open a publisher that belongs to a node
 * @node: Node that supplies the default node name and domain.
 * @publisher: Receives the new publisher, or %NULL on failure.
 * @topic: Name of the topic.
 * @options: Options, or %NULL for the defaults.
 *
 * topicdev_node_close() closes the publisher. The caller must not close it.
 *
 * Context: Thread-safe. May be called from a callback.
 * Return: 0 on success, an error of topicdev_publisher_open(), or:
 * * %-EBADF - @node was inherited through fork().
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_node_advertise(struct topicdev_node *node,
					 struct topicdev_publisher **publisher, const char *topic,
					 const struct topicdev_publisher_options *options);

/**
 * topicdev_node_subscribe() - open a subscriber and add a task that receives from it
 * @node: Node that runs the callbacks, and supplies the default node name and domain.
 * @topic: Name of the topic, which need not exist yet.
 * @options: Options of the subscriber, or %NULL for the defaults.
 * @callbacks: Callbacks, which are copied. Without on_message, messages are discarded.
 * @task: Receives the new task, or %NULL on failure. May be %NULL.
 *
 * The task owns the subscriber, and closes it after on_removed. If @callbacks has no on_end, the
 * follow option is set: when the topic is closed, the subscriber waits for a new topic of the same
 * name.
 *
 * Context: Thread-safe. May be called from a callback.
 * Return: 0 on success, or an error of topicdev_subscriber_open() or
 * topicdev_node_add_subscriber().
 */
TOPICDEV_API int topicdev_node_subscribe(struct topicdev_node *node, const char *topic,
					 const struct topicdev_subscriber_options *options,
					 const struct topicdev_callbacks *callbacks,
					 struct topicdev_task **task);

/**
 * topicdev_node_add_subscriber() - add a task that receives from an existing subscriber
 * @node: Node that runs the callbacks.
 * @subscriber: Subscriber to receive from.
 * @callbacks: Callbacks, which are copied. Without on_message, messages are discarded.
 * @task: Receives the new task, or %NULL on failure. May be %NULL.
 *
 * The caller still owns @subscriber, but must not receive from it or close it until on_removed is
 * called.
 *
 * Context: Thread-safe. May be called from a callback.
 * Return: 0 on success, or:
 * * %-EINVAL - @callbacks is %NULL, a reserved member is not zero, deadline_ns is negative, or only
 *   one of on_deadline and deadline_ns is set.
 * * %-EEXIST - @node already has a task for @subscriber.
 * * %-EBADF - @node or @subscriber was inherited through fork().
 * * %-EMFILE, %-ENFILE - A limit on open files was reached.
 * * %-ENOSPC - The limit on epoll watches was reached.
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_node_add_subscriber(struct topicdev_node *node,
					      struct topicdev_subscriber *subscriber,
					      const struct topicdev_callbacks *callbacks,
					      struct topicdev_task **task);

/**
 * topicdev_node_add_publisher() - add a task that reports the subscribers of a publisher
 * @node: Node that runs the callbacks.
 * @publisher: Publisher to monitor. It must stay open until on_removed is called.
 * @callbacks: Callbacks, which are copied. on_peer, on_error and on_removed apply.
 * @task: Receives the new task, or %NULL on failure. May be %NULL.
 *
 * Ownership of @publisher does not change. Even without on_peer, the task makes @publisher one of
 * the publishers that topicdev_node_spin() shuts down if a worker does not exit after a stop.
 *
 * Context: Thread-safe. May be called from a callback.
 * Return: 0 on success, or:
 * * %-EINVAL - @callbacks is %NULL, or a reserved member is not zero.
 * * %-EEXIST - on_peer is set, and @node already has a task with on_peer for @publisher.
 * * %-EBADF - @node was inherited through fork(), or @publisher was and on_peer is set.
 * * %-EMFILE, %-ENFILE - A limit on open files was reached.
 * * %-ENOSPC - The limit on epoll watches was reached.
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_node_add_publisher(struct topicdev_node *node,
					     struct topicdev_publisher *publisher,
					     const struct topicdev_callbacks *callbacks,
					     struct topicdev_task **task);

/**
 * topicdev_node_add_timer() - add a periodic task
 * @node: Node that runs the callbacks.
 * @period_ns: Period. on_tick is due at each whole multiple of it after this call.
 * @callbacks: Callbacks, which are copied. on_tick is required, and on_removed also applies.
 * @task: Receives the new task, or %NULL on failure. May be %NULL.
 *
 * Context: Thread-safe. May be called from a callback.
 * Return: 0 on success, or:
 * * %-EINVAL - @period_ns is not positive, @callbacks or on_tick is %NULL, or a reserved member is
 *   not zero.
 * * %-EBADF - @node was inherited through fork().
 * * %-EMFILE, %-ENFILE - A limit on open files was reached.
 * * %-ENOSPC - The limit on epoll watches was reached.
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_node_add_timer(struct topicdev_node *node, int64_t period_ns,
					 const struct topicdev_callbacks *callbacks,
					 struct topicdev_task **task);

/**
 * topicdev_task_subscriber() - get the subscriber of a task
 * @task: Task to query.
 *
 * Use the subscriber to read its status or to arm it. Do not receive from it or close it.
 *
 * Context: Thread-safe until @task is removed.
 * Return: The subscriber of a subscription or of input 0 of a fusion, or %NULL for any other task.
 */
TOPICDEV_API struct topicdev_subscriber *topicdev_task_subscriber(const struct topicdev_task *task);

/**
 * topicdev_task_remove() - remove and free a task
 * @task: Task to remove, or %NULL. The handle becomes invalid.
 *
 * If a callback of @task is running, this function waits until the callback has returned and
 * on_removed has been called. When called from a callback of any node, it never waits: a running
 * task is then freed when its callback returns.
 *
 * Context: Any thread or callback, once for each task.
 */
TOPICDEV_API void topicdev_task_remove(struct topicdev_task *task);

/**
 * topicdev_node_start() - start worker threads that run a node's callbacks
 * @node: Node to dispatch.
 * @workers: Thread options, or %NULL for one thread. They are not used after the call.
 *
 * The threads run until the node stops. They block all signals except %SIGSEGV, %SIGBUS, %SIGFPE
 * and %SIGILL. After a failure no worker is left, and the call may be repeated.
 *
 * Context: Thread-safe. May be called from a callback.
 * Return: 0 on success, or:
 * * %-EALREADY - @node already has workers.
 * * %-EINVAL - The count, the priority or a processor number is out of range, none of the
 *   processors is available, or a reserved member is not zero.
 * * %-EPERM - The priority requires %CAP_SYS_NICE or a higher %RLIMIT_RTPRIO.
 * * %-EAGAIN - The system cannot create another thread.
 * * %-EBADF - @node was inherited through fork().
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_node_start(struct topicdev_node *node,
				     const struct topicdev_workers *workers);

/**
 * topicdev_node_spin() - run callbacks until a node stops
 * @node: Node to dispatch.
 *
 * If the node has workers, this function runs no callbacks. It waits until the node has stopped and
 * the workers have exited. A worker that is still running 2 seconds after the stop may be blocked
 * in a publish, so the node's publishers are then shut down.
 *
 * Context: Thread-safe. Must not be called from a callback of @node.
 * Return: 0 after a stop, the error that ended a task without on_error, or:
 * * %-EINTR - A signal handler ran, and the node has the interruptible option.
 * * %-EDEADLK - The function was called from a callback of @node.
 * * %-EBADF - @node was inherited through fork().
 */
TOPICDEV_API int topicdev_node_spin(struct topicdev_node *node);

/**
 * topicdev_node_spin_once() - wait for events and run each ready task once
 * @node: Node to dispatch.
 * @timeout_ns: Timeout, which is rounded up to whole milliseconds.
 *
 * One call handles at most 64 events, and a subscription runs for one time slice, so work may
 * remain. If the node has workers, this function only waits for a stop or the timeout.
 *
 * Context: Thread-safe. Must not be called from a callback of @node.
 * Return: The number of tasks that ran, which is 0 after the timeout or if the node had stopped,
 * the error that ended a task without on_error, or:
 * * %-EINTR - A signal handler ran, whether or not the node has the interruptible option.
 * * %-EDEADLK - The function was called from a callback of @node.
 * * %-EBADF - @node was inherited through fork().
 */
TOPICDEV_API int topicdev_node_spin_once(struct topicdev_node *node, int64_t timeout_ns);

/**
 * topicdev_node_fd() - get a descriptor for use in another event loop
 * @node: Node to query.
 *
 * The descriptor reports %POLLIN while topicdev_node_spin_once() has work, and permanently after a
 * stop. It belongs to @node: do not read from it or close it.
 *
 * Context: Thread-safe.
 * Return: The file descriptor, or:
 * * %-EBADF - @node was inherited through fork().
 */
TOPICDEV_API int topicdev_node_fd(const struct topicdev_node *node);

/**
 * topicdev_node_stop() - stop a node permanently
 * @node: Node to stop.
 *
 * Running callbacks finish, and undelivered messages stay queued. The function does not wait.
 *
 * Context: Thread-safe and async-signal-safe. May be called from a callback.
 */
TOPICDEV_API void topicdev_node_stop(struct topicdev_node *node);

/**
 * topicdev_node_ok() - check whether a node is still running
 * @node: Node to query.
 *
 * Context: Thread-safe.
 * Return: %true until the node stops. %false in a forked child.
 */
TOPICDEV_API bool topicdev_node_ok(const struct topicdev_node *node);

#endif
