/* SPDX-License-Identifier: MIT */
/**
 * DOC: Driving a domain in lockstep
 *
 * While a session (struct topicdev_lockstep) is open, the nodes, receive loops and rates of its
 * domain run one at a time, in a fixed order, and their clock advances only in
 * topicdev_lockstep_step(). They need no change for that. "topicctl play --lockstep" uses these
 * functions, and a simulator can too: step to the time of a message, publish it, and repeat.
 *
 * A session applies to the programs of the caller's user, or with %CAP_SYS_TIME to those of all
 * users. When it is closed, or its process ends, they continue on the real clocks. The thread that
 * steps a session must not have subscribers or nodes in its domain, except passive subscribers.
 */
#ifndef TOPICDEV_LOCKSTEP_H
#define TOPICDEV_LOCKSTEP_H

#include <topicdev/base.h>

/* An opaque handle. */
struct topicdev_lockstep;

/**
 * enum topicdev_step_result - result of topicdev_lockstep_step()
 * @TOPICDEV_STEP_DONE: The clock has reached the time, and every program is waiting.
 * @TOPICDEV_STEP_DEPARTED: A subscriber has been closed, or its node has stopped.
 * @TOPICDEV_STEP_IN_TURN: At the timeout, a program had not finished a message, a timer or a cycle.
 * @TOPICDEV_STEP_STARTING: At the timeout, a program had not begun to receive or to spin.
 */
enum topicdev_step_result {
	TOPICDEV_STEP_DONE,
	TOPICDEV_STEP_DEPARTED,
	TOPICDEV_STEP_IN_TURN,
	TOPICDEV_STEP_STARTING,
};

/**
 * struct topicdev_step - state of a session after topicdev_lockstep_step()
 * @time_ns: The session's clock.
 * @subscriber_count: Number of subscribers that take part.
 * @generation: Changes whenever a subscriber of the domain is opened, even a passive one.
 * @pid: Process that the result refers to, or 0 if the caller cannot see it. This and the following
 *	members are not set for %TOPICDEV_STEP_DONE.
 * @exit_status: For a subscriber that was closed by the end of its process, the status as wait()
 *	gives it. Otherwise -1.
 * @topic: Topic of the subscriber, or an empty string for a node or a rate.
 * @name: Name of the subscriber, or of the process.
 * @node: Name of the node, or an empty string.
 */
struct topicdev_step {
	uint64_t time_ns;
	uint32_t subscriber_count;
	uint32_t generation;
	int32_t pid;
	int32_t exit_status;
	char topic[256];
	char name[64];
	char node[64];
};

/**
 * topicdev_lockstep_open() - begin a session
 * @session: Receives the session, or %NULL on failure. Free it with topicdev_lockstep_close().
 * @domain: The domain, or %NULL for the default domain.
 * @start_ns: First value of topicdev_now_ns() in the session, from 1 to %INT64_MAX.
 * @unix_start_ns: The Unix time that corresponds to @start_ns.
 *
 * Context: Thread-safe.
 * Return: 0 on success, an error of opening /dev/topic, or:
 * * %-EBUSY - The domain already has a session for the caller's user.
 * * %-EINVAL - @start_ns is out of range.
 * * %-ENAMETOOLONG - @domain is longer than 63 bytes.
 * * %-EMLINK - The user has reached the limit on watches, which includes sessions.
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_lockstep_open(struct topicdev_lockstep **session, const char *domain,
					uint64_t start_ns, uint64_t unix_start_ns);

/**
 * topicdev_lockstep_step() - let the programs run until the clock has reached a time
 * @session: The session.
 * @time_ns: The time. The clock never goes back. With 0, nothing runs and @step is only filled.
 * @timeout_ns: The maximum real time to wait, or %TOPICDEV_FOREVER.
 * @step: Receives the state of the session.
 *
 * Queued messages are processed first, at the current time. Each timer, rate and deadline that is
 * due up to and including @time_ns then runs at its own time. Repeat the call until it returns
 * %TOPICDEV_STEP_DONE.
 *
 * Context: One thread at a time may use @session.
 * Return: An &enum topicdev_step_result value, or:
 * * %-EINTR - The wait was interrupted.
 * * %-EINVAL - @time_ns exceeds %INT64_MAX.
 * * %-EMLINK - More than 4,096 subscribers, nodes and rate loops have tried to take part at once.
 * * %-EBADF - @session was inherited through fork().
 */
TOPICDEV_API int topicdev_lockstep_step(struct topicdev_lockstep *session, uint64_t time_ns,
					int64_t timeout_ns, struct topicdev_step *step);

/**
 * topicdev_lockstep_get_session_id() - identify the clock that topicdev_now_ns() reads
 *
 * A process follows a session's clock from its first receive, spin or rate sleep in that session.
 *
 * Context: Thread-safe.
 * Return: A unique number for the session whose clock the process follows, or 0 for the real clocks.
 */
TOPICDEV_API uint64_t topicdev_lockstep_get_session_id(void);

/**
 * topicdev_lockstep_close() - end and free a session
 * @session: The session, or %NULL.
 *
 * Context: No other thread may be using @session.
 */
TOPICDEV_API void topicdev_lockstep_close(struct topicdev_lockstep *session);

#endif
