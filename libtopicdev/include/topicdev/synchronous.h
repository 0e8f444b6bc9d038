/* SPDX-License-Identifier: MIT */
/**
 * DOC: Receiving only what is published during a wait
 *
 * A synchronous subscriber is a subscriber with the option one_shot that is armed only while its
 * thread waits. It suits a program that needs a fresh sample on demand, and never an old one.
 */
#ifndef TOPICDEV_SYNCHRONOUS_H
#define TOPICDEV_SYNCHRONOUS_H

#include <topicdev/subscriber.h>

/**
 * topicdev_receive_next() - wait for the next message that is published
 * @subscriber: A subscriber with the option one_shot.
 * @message: Receives the message if the result is 1. Free it with topicdev_release().
 * @timeout_ns: The maximum time to wait for a message, or %TOPICDEV_FOREVER.
 *
 * The call arms @subscriber, receives as topicdev_receive() does, and leaves @subscriber disarmed.
 * Messages that are published between calls are neither queued nor counted as lost.
 *
 * Context: Receiving thread only.
 * Return: 1 for a message, 0 at the end of the stream, an error of topicdev_receive(), or a
 * negative errno value:
 * * %-EINVAL - @subscriber was opened without one_shot.
 */
TOPICDEV_API int topicdev_receive_next(struct topicdev_subscriber *subscriber,
				       const struct topicdev_message **message, int64_t timeout_ns);

#endif
