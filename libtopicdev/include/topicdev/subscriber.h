/* SPDX-License-Identifier: MIT */
/**
 * DOC: Receiving messages
 *
 * A subscriber, struct topicdev_subscriber, is an opaque handle with its own queue of a topic's
 * messages. topicdev_receive() takes a message from the queue, and topicdev_release() frees the
 * message.
 *
 * One thread at a time, the receiving thread, may receive from a subscriber. Meanwhile other
 * threads may release messages and call the functions that are marked thread-safe.
 * topicdev_subscriber_close() must follow all other use.
 */
#ifndef TOPICDEV_SUBSCRIBER_H
#define TOPICDEV_SUBSCRIBER_H

#include <topicdev/base.h>
#include <topicdev/status.h>
#include <topicdev/type.h>

struct topicdev_subscriber;

/**
 * define TOPICDEV_FAIR_SHARE - max_bytes option that requests an eighth of the topic's memory
 *
 * The limit is an eighth of the topic's ceiling or, without a ceiling, of the memory quota. The
 * subscriber is admitted even if that is too little for a full queue of the largest messages.
 */
#define TOPICDEV_FAIR_SHARE UINT64_MAX

/**
 * struct topicdev_subscriber_options - options of topicdev_subscriber_open()
 * @domain: The topic's domain. Default: the environment variable TOPIC_DOMAIN, or else the empty
 *	domain.
 * @name: The subscriber's name in listings. Default: the name of the process.
 * @node: The name of the subscriber's node in listings. Default: none.
 * @type: The required message type. Only its nonzero members are compared. Default: any type.
 * @owner: The required owner of the topic, as a user name or a decimal ID. Default: any owner.
 * @max_bytes: The maximum memory in bytes for queued and held messages. If @depth and the topic's
 *	max_size are both set, the default is what a full queue of the largest messages needs, and
 *	the topic refuses the subscriber if that memory is not available. Otherwise the default is
 *	%TOPICDEV_FAIR_SHARE.
 * @spin_ns: How long a receive busy-waits before it sleeps. Default: 0.
 * @policy: What happens when the queue is full. Default: %TOPICDEV_REJECT_NEWEST.
 * @depth: The capacity of the queue in messages. Default: 256.
 * @max_held: The maximum number of unreleased messages that have in_pool set. Default: 8.
 * @history: The maximum number of each publisher's messages to receive from the topic's history.
 *	Default: 0.
 * @passive: Observe only: do not keep the topic alive, and do not appear in publishers' results and
 *	peer counts. Excludes %TOPICDEV_BLOCK.
 * @one_shot: Receive only one message after each topicdev_arm(). Excludes @history.
 * @follow: When the topic is closed, wait for the next topic with the same name instead of ending
 *	the stream.
 * @min_depth: If nonzero, the depth to use instead of @depth when the process's queues already use
 *	an eighth of the user's memory quota. At most @depth.
 * @layout_hash: The required layout hash. See &topicdev_publisher_options.layout_hash.
 * @weak: Be counted by publishers, but do not keep the topic alive and never prevent a publisher
 *	from replacing it. Recorders and bridges use this.
 * @convert: Accept any definition that has the name of @type, and convert each message to @type by
 *	field name, as topicdev_convert() does. Requires a @type with a .msg schema.
 * @dmabufs: The caller handles dma-bufs itself: the payload of a frame is always its metadata, and
 *	receiving never reads the planes. See <topicdev/dmabuf.h>. Excludes @append_planes.
 * @append_planes: If a frame has no bulk array, its payload is the metadata followed by the bytes of
 *	each plane. Recorders and bridges use this.
 * @unaligned_frames: The complete CDR message of a frame need only be aligned to 4 bytes. The library
 *	can then map the planes into more messages, instead of copying them.
 * @max_frames: The maximum number of frames that are queued or held, up to 64. Default: half of the
 *	publisher's frames, and at most 2 with @passive.
 * @reserved: Must be zero.
 * @queue_group: The name of a queue group to join, of up to 63 bytes. The members of a group share
 *	one queue, and each of its messages goes to exactly one of them. @policy, @depth and
 *	@max_bytes then describe that queue. Excludes @passive, @one_shot, @min_depth and @spin_ns.
 *	Default: the subscriber has its own queue.
 *
 * If @type has a .msg schema, the subscriber also accepts a topic with the same definition in the
 * other encoding, plain struct or CDR. Received messages are always in @type.
 */
struct topicdev_subscriber_options {
	const char *domain TOPICDEV_OPTIONAL;
	const char *name TOPICDEV_OPTIONAL;
	const char *node TOPICDEV_OPTIONAL;
	const struct topicdev_type *type TOPICDEV_OPTIONAL;
	const char *owner TOPICDEV_OPTIONAL;
	uint64_t max_bytes TOPICDEV_OPTIONAL;
	int64_t spin_ns TOPICDEV_OPTIONAL;
	enum topicdev_policy policy TOPICDEV_OPTIONAL;
	uint32_t depth TOPICDEV_OPTIONAL;
	uint32_t max_held TOPICDEV_OPTIONAL;
	uint32_t history TOPICDEV_OPTIONAL;
	bool passive TOPICDEV_OPTIONAL;
	bool one_shot TOPICDEV_OPTIONAL;
	bool follow TOPICDEV_OPTIONAL;
	uint64_t min_depth TOPICDEV_OPTIONAL;
	uint64_t layout_hash TOPICDEV_OPTIONAL;
	bool weak TOPICDEV_OPTIONAL;
	bool convert TOPICDEV_OPTIONAL;
	bool dmabufs TOPICDEV_OPTIONAL;
	bool append_planes TOPICDEV_OPTIONAL;
	bool unaligned_frames TOPICDEV_OPTIONAL;
	uint8_t max_frames TOPICDEV_OPTIONAL;
	uint8_t reserved[10 - sizeof(void *)] TOPICDEV_OPTIONAL;
	const char *queue_group TOPICDEV_OPTIONAL;
};

/**
 * struct topicdev_message - a received message
 * @data: The read-only payload, aligned to the type's alignment and to at least 16 bytes, except
 *	as &topicdev_subscriber_options.unaligned_frames allows.
 * @size: The size of the payload in bytes.
 * @sequence: The index of the message among all messages of the topic, from 0.
 * @lost: The number of messages that this subscriber lost immediately before this one.
 * @publish_time_ns: The time of publication, on the clock of topicdev_now_ns().
 * @source_time_ns: The publisher's source time on the topic's clock, or 0 for none.
 * @publisher: The publisher's endpoint ID.
 * @in_pool: The message counts towards max_held. This is true for payloads over 80 bytes, for
 *	frames, and for all nonempty payloads of a type whose alignment exceeds 16.
 *
 * The library allocates this struct. It and the payload are valid until the message is released or
 * its subscriber is closed.
 */
struct topicdev_message {
	const void *data;
	size_t size;
	uint64_t sequence;
	uint64_t lost;
	uint64_t publish_time_ns;
	uint64_t source_time_ns;
	uint64_t publisher;
	bool in_pool;
};

/**
 * topicdev_subscriber_open() - subscribe to a topic
 * @subscriber: Receives the subscriber, or %NULL on failure. Free it with
 *	topicdev_subscriber_close().
 * @topic: The topic name. Leading slashes are ignored.
 * @options: The options, or %NULL for the defaults. The library keeps no pointer into them.
 *
 * If the topic does not exist, the subscriber waits for it and receives from its first message on.
 * The first four errors below are refusals. A refusal by an existing topic fails this call, and a
 * refusal by a later topic is reported by topicdev_receive().
 *
 * Context: Thread-safe.
 * Return: 0 on success, an error of topicdev_get_limits(), or a negative errno value:
 * * %-EPROTOTYPE - The topic has another type.
 * * %-EACCES - The topic's mode does not give the caller read permission.
 * * %-EPERM - The topic has another owner, or does not allow %TOPICDEV_BLOCK.
 * * %-ENOSPC - The queue does not fit in the ceiling, the memory quota or the cgroup.
 * * %-EEXIST - The queue group has another depth or policy.
 * * %-EINVAL - @topic is empty, the owner does not exist, or an option is invalid.
 * * %-ENAMETOOLONG - A name is too long. See topicdev_publisher_open().
 * * %-ERANGE - depth, max_held, max_frames or the type's size exceeds its limit.
 * * %-EMLINK - The topic has too many subscribers.
 * * %-EDQUOT - The memory quota is exhausted.
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_subscriber_open(struct topicdev_subscriber **subscriber,
					  const char *topic,
					  const struct topicdev_subscriber_options *options);

/**
 * topicdev_subscriber_close() - close and free a subscriber
 * @subscriber: The subscriber, or %NULL.
 *
 * All messages that were received from @subscriber become invalid.
 *
 * Context: No other thread may be using @subscriber or its messages.
 */
TOPICDEV_API void topicdev_subscriber_close(struct topicdev_subscriber *subscriber);

/**
 * topicdev_receive() - receive the next message
 * @subscriber: The subscriber.
 * @message: Receives the message if the result is 1. Free it with topicdev_release().
 * @timeout_ns: The maximum time to wait for a message, or %TOPICDEV_FOREVER.
 *
 * Receiving a queued message normally needs no system call. When the topic is replaced, the
 * subscriber receives the queued messages and then attaches to the new topic.
 *
 * The stream ends when the queue is empty and the topic is closed or the subscriber is shut down.
 * If messages were lost after the last received one, one call fails with %-EOVERFLOW before the end
 * is reported.
 *
 * A refusal is reported once. The subscriber remains usable, and receives the next compatible topic
 * with the same name from its first message on.
 *
 * Context: Receiving thread only.
 * Return: 1 for a message, 0 at the end of the stream, or a negative errno value:
 * * %-EAGAIN - The queue is empty, and @timeout_ns is 0.
 * * %-ETIMEDOUT - The timeout expired.
 * * %-EINTR - A signal handler interrupted the wait.
 * * %-ENOBUFS - The caller holds max_held messages. The next message stays queued. For a member of
 *   a queue group, this applies to a next message of any size.
 * * %-EOVERFLOW - Messages were lost at the end of the stream. topicdev_subscriber_take_loss()
 *   returns their number, and the next receive returns 0.
 * * %-EPROTOTYPE, %-EACCES, %-EPERM, %-ENOSPC, %-EEXIST - A topic refused the subscriber. See
 *   topicdev_subscriber_open().
 * * %-EBADMSG, %-ERANGE, %-EMSGSIZE - A message could not be converted to the subscriber's type, and
 *   is discarded. See topicdev_convert(). The next receive continues with the next message.
 * * %-EPROTOTYPE - With the option convert, the topic's definition cannot be converted. This is
 *   reported once, and the topic's messages are discarded.
 * * %-EMFILE - The process has no free descriptor for a frame's dma-buf. The frame is discarded, and
 *   counted in the next message's lost member.
 * * %-EIO - The same for a frame that is malformed, or whose planes must be read and cannot be.
 * * %-ENOMEM - Out of memory or address space, either here or while attaching to a topic.
 * * %-EBADF - @subscriber was inherited through fork().
 */
TOPICDEV_API int topicdev_receive(struct topicdev_subscriber *subscriber,
				  const struct topicdev_message **message, int64_t timeout_ns);

/**
 * topicdev_receive_batch() - receive several messages
 * @subscriber: The subscriber.
 * @messages: Receives the messages. Free each with topicdev_release().
 * @count: The capacity of @messages.
 * @timeout_ns: The maximum time to wait for the first message, or %TOPICDEV_FOREVER.
 *
 * The call receives one message as topicdev_receive() does. It then adds queued messages, without
 * waiting, until @messages is full or max_held is reached. A member of a queue group gets one
 * message, so that it holds none that an idle member could process.
 *
 * Context: Receiving thread only.
 * Return: The number of messages, 0 at the end of the stream, an error of topicdev_receive(), or a
 * negative errno value:
 * * %-EINVAL - @count is 0.
 */
TOPICDEV_API int topicdev_receive_batch(struct topicdev_subscriber *subscriber,
					const struct topicdev_message **messages, size_t count,
					int64_t timeout_ns);

/**
 * topicdev_release() - free a received message
 * @message: The message, which becomes invalid, or %NULL.
 *
 * Messages may be released in any order.
 *
 * Context: Thread-safe for different messages.
 */
TOPICDEV_API void topicdev_release(const struct topicdev_message *message);

/**
 * topicdev_subscriber_take_loss() - count the messages lost after the last received one
 * @subscriber: The subscriber.
 *
 * A loss is normally reported by the next message, in &topicdev_message.lost. This function reports
 * the losses that no message follows yet. Call it after a receive has failed with %-EOVERFLOW, or
 * after draining the queue when the last publisher has left. Each loss is counted once: losses that
 * this function returns do not appear in a later message, and do not cause %-EOVERFLOW.
 *
 * While messages are queued or an io_uring reader is open, the function returns only the count that
 * belongs to an earlier %-EOVERFLOW. It makes a system call.
 *
 * Context: Receiving thread only.
 * Return: The number of lost messages, or a negative errno value:
 * * %-EBADF - @subscriber was inherited through fork().
 */
TOPICDEV_API int64_t topicdev_subscriber_take_loss(struct topicdev_subscriber *subscriber);

/**
 * topicdev_subscriber_shutdown() - end a subscription permanently
 * @subscriber: The subscriber. The caller must still close it.
 *
 * A receive that is waiting in another thread wakes up. The queued messages can still be received,
 * and then the stream ends.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADF - @subscriber was inherited through fork().
 */
TOPICDEV_API int topicdev_subscriber_shutdown(struct topicdev_subscriber *subscriber);

/**
 * topicdev_set_subscribed() - pause or resume a subscription
 * @subscriber: The subscriber.
 * @subscribed: false to pause, true to resume.
 *
 * Queued messages remain. Messages that are published during the pause are neither queued nor
 * counted as lost, and publishers count the subscriber as having left.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EPIPE - @subscriber is shut down.
 * * %-EBADF - @subscriber was inherited through fork().
 */
TOPICDEV_API int topicdev_set_subscribed(struct topicdev_subscriber *subscriber, bool subscribed);

/**
 * topicdev_arm() - arm or disarm a one-shot subscriber
 * @subscriber: A subscriber with the option one_shot. It starts disarmed.
 * @armed: true to be offered the next message, which disarms the subscriber; false to disarm it.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EINVAL - @subscriber was opened without one_shot.
 * * %-EBADF - @subscriber was inherited through fork().
 */
TOPICDEV_API int topicdev_arm(struct topicdev_subscriber *subscriber, bool armed);

/**
 * topicdev_subscriber_populate() - map a topic's message buffers in advance
 * @subscriber: The subscriber.
 *
 * Real-time programs call this after the publisher has called topicdev_publisher_populate(), so that
 * reading a payload causes no page fault. Only the buffers that exist at the time of the call are
 * mapped.
 *
 * Context: Receiving thread only.
 * Return: 0 on success, or a negative errno value:
 * * %-ENOTCONN - The topic has refused @subscriber.
 * * %-ENOMEM - Out of memory or address space.
 * * %-EBADF - @subscriber was inherited through fork().
 */
TOPICDEV_API int topicdev_subscriber_populate(struct topicdev_subscriber *subscriber);

/**
 * topicdev_subscriber_fd() - get a subscriber's file descriptor for poll() or epoll
 * @subscriber: The subscriber, which owns the file descriptor.
 *
 * %POLLIN is set while a receive would not wait. %POLLPRI is set from a change of the publishers
 * until the next topicdev_subscriber_peers().
 *
 * Context: Thread-safe.
 * Return: The file descriptor, or a negative errno value:
 * * %-EBADF - @subscriber was inherited through fork().
 */
TOPICDEV_API int topicdev_subscriber_fd(const struct topicdev_subscriber *subscriber);

/**
 * topicdev_subscriber_peers() - count a subscriber's publishers
 * @subscriber: The subscriber.
 * @peers: Receives the counts.
 *
 * The call clears %POLLPRI on the subscriber's file descriptor. It also closes the cached dma-bufs of
 * publishers that have left.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADF - @subscriber was inherited through fork().
 */
TOPICDEV_API int topicdev_subscriber_peers(struct topicdev_subscriber *subscriber,
					   struct topicdev_peers *peers);

/**
 * topicdev_subscriber_status() - get a subscriber's state and counters
 * @subscriber: The subscriber.
 * @status: Receives the snapshot.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADF - @subscriber was inherited through fork().
 */
TOPICDEV_API int topicdev_subscriber_status(struct topicdev_subscriber *subscriber,
					    struct topicdev_status *status);

/**
 * topicdev_queue_group_status() - get the state and counters of a subscriber's queue group
 * @subscriber: A subscriber with the option queue_group.
 * @status: Receives the snapshot of the shared queue. Its counters are the totals of all members.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EINVAL - @subscriber is not a member of a queue group.
 * * %-ENOTCONN - @subscriber is waiting for its topic, so the group has no queue yet.
 * * %-EBADF - @subscriber was inherited through fork().
 */
TOPICDEV_API int topicdev_queue_group_status(struct topicdev_subscriber *subscriber,
					     struct topicdev_status *status);

/**
 * topicdev_subscriber_topic() - describe a subscriber's topic, with its schema
 * @subscriber: The subscriber.
 * @topic: Receives the description, or %NULL on failure. Free it with free().
 *
 * The description is of the topic that the queued messages come from, even if that topic has ended.
 * While the subscriber waits for a topic, the description's id is 0.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-ENOMEM - Out of memory.
 * * %-EBADF - @subscriber was inherited through fork().
 */
TOPICDEV_API int topicdev_subscriber_topic(struct topicdev_subscriber *subscriber,
					   struct topicdev_topic **topic);

#endif
