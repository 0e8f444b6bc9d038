/* SPDX-License-Identifier: MIT */
/**
 * DOC: Publishing messages
 *
 * A publisher, struct topicdev_publisher, is an opaque handle that sends messages to one topic.
 * topicdev_publish() sends a copy of a payload. topicdev_borrow() and topicdev_commit() send a
 * loan, a buffer that subscribers read in place.
 *
 * Any number of threads may use a publisher concurrently, except that topicdev_publisher_close()
 * must follow all other use. One thread at a time may use a loan.
 */
#ifndef TOPICDEV_PUBLISHER_H
#define TOPICDEV_PUBLISHER_H

#include <topicdev/base.h>
#include <topicdev/clock.h>
#include <topicdev/status.h>
#include <topicdev/type.h>

struct topicdev_publisher;

/**
 * define TOPICDEV_MODE_NONE - mode option that requests mode 0000
 *
 * A mode option of 0 selects the default, so mode 0000 needs this value. Only the creating
 * publisher and processes with %CAP_DAC_OVERRIDE can then use the topic.
 */
#define TOPICDEV_MODE_NONE 0x10000U

/**
 * struct topicdev_publisher_options - options of topicdev_publisher_open()
 * @domain: The topic's domain. Default: the environment variable TOPIC_DOMAIN, or else the empty
 *	domain.
 * @name: The publisher's name in listings. Default: the name of the process.
 * @node: The name of the publisher's node in listings. Default: none.
 * @type: The message type. Default: untyped.
 * @group: The topic's group, as a name or a decimal ID. Default: the caller's group.
 * @ceiling: The maximum memory in bytes for the topic's messages. Default: only quotas apply.
 * @max_size: The maximum message size in bytes. Default: the module parameter max_size.
 * @history: The number of messages of each publisher that the topic keeps for late subscribers.
 *	Default: 0.
 * @loans: The number of messages of @max_size that @ceiling reserves for publishers. Default: 8.
 * @mode: Permission bits as for a file: read permission allows subscribing, and write permission
 *	allows publishing. Default: 0644. Use %TOPICDEV_MODE_NONE for mode 0000.
 * @multi_publisher: Allow more than one publisher on the topic.
 * @allow_blocking: Allow subscribers to use %TOPICDEV_BLOCK.
 * @replace: Replace a conflicting topic that the caller owns and that has no publisher, even if the
 *	new contract refuses some of its subscribers. Without this option, such a topic is replaced
 *	only if all subscribers that keep it alive can attach to the new topic.
 * @withheld: Start without offering the topic. See topicdev_set_offered().
 * @layout_hash: A hash of the fields of a type that has no schema, which the C++ binding computes.
 *	It is compared only if the topic has one too. Default: none.
 * @clock: The clock of the messages' source times. Default: %TOPICDEV_CLOCK_UNIX.
 * @wait_rejecting: Wait for free space in every %TOPICDEV_REJECT_NEWEST queue, including those of
 *	passive subscribers, as if its policy were %TOPICDEV_BLOCK. See also
 *	topicdev_publisher_skip_stalled().
 * @wait_active: Wait for free space in the queue of every subscriber that is not passive, whatever
 *	its policy.
 * @weak: Never prevent another publisher from starting: it may replace the topic in spite of this
 *	publisher, whose calls then fail with %-EPIPE. Bridges and command-line tools use this.
 * @reserved: Must be zero.
 *
 * The members from @type to @allow_blocking, @layout_hash and @clock form the topic's contract. For
 * those, zero accepts the value of an existing topic, and the default applies only to a new topic.
 */
struct topicdev_publisher_options {
	const char *domain TOPICDEV_OPTIONAL;
	const char *name TOPICDEV_OPTIONAL;
	const char *node TOPICDEV_OPTIONAL;
	const struct topicdev_type *type TOPICDEV_OPTIONAL;
	const char *group TOPICDEV_OPTIONAL;
	uint64_t ceiling TOPICDEV_OPTIONAL;
	size_t max_size TOPICDEV_OPTIONAL;
	uint32_t history TOPICDEV_OPTIONAL;
	uint32_t loans TOPICDEV_OPTIONAL;
	uint32_t mode TOPICDEV_OPTIONAL;
	bool multi_publisher TOPICDEV_OPTIONAL;
	bool allow_blocking TOPICDEV_OPTIONAL;
	bool replace TOPICDEV_OPTIONAL;
	bool withheld TOPICDEV_OPTIONAL;
	uint64_t layout_hash TOPICDEV_OPTIONAL;
	enum topicdev_clock clock TOPICDEV_OPTIONAL;
	bool wait_rejecting TOPICDEV_OPTIONAL;
	bool wait_active TOPICDEV_OPTIONAL;
	bool weak TOPICDEV_OPTIONAL;
	uint8_t reserved[17] TOPICDEV_OPTIONAL;
};

/**
 * struct topicdev_result - outcome of a publish
 * @sequence: The sequence number of the last message that was published.
 * @matched: The sum of @delivered and @rejected.
 * @delivered: The number of times that a subscriber's queue accepted a message.
 * @rejected: The number of times that a full queue rejected a message.
 *
 * The counts are summed over the messages of one call, and exclude passive subscribers.
 */
struct topicdev_result {
	uint64_t sequence;
	uint32_t matched;
	uint32_t delivered;
	uint32_t rejected;
};

/**
 * struct topicdev_loan - buffer for a zero-copy publish
 * @data: The writable, page-aligned buffer. It is uninitialized, and may contain an earlier message
 *	of the topic.
 * @size: The size in bytes that was passed to topicdev_borrow().
 *
 * The library allocates this struct. Do not modify or copy it.
 */
struct topicdev_loan {
	void *data;
	size_t size;
};

/**
 * struct topicdev_outgoing - one message of topicdev_publish_batch()
 * @data: The payload to copy. Ignored if @loan is set.
 * @size: The size of the payload in bytes.
 * @source_time_ns: The source time on the topic's clock, or 0 for none.
 * @loan: The loan that contains the payload, or %NULL. If the message is published, the loan becomes
 *	invalid. Otherwise the caller still owns it.
 */
struct topicdev_outgoing {
	const void *data TOPICDEV_OPTIONAL;
	size_t size TOPICDEV_OPTIONAL;
	uint64_t source_time_ns TOPICDEV_OPTIONAL;
	struct topicdev_loan *loan TOPICDEV_OPTIONAL;
};

/**
 * topicdev_publisher_open() - open a publisher, and create its topic if necessary
 * @publisher: Receives the publisher, or %NULL on failure. Free it with topicdev_publisher_close().
 * @topic: The topic name. Leading slashes are ignored.
 * @options: The options, or %NULL for the defaults. The library keeps no pointer into them.
 *
 * If the type in @options has a .msg schema, the publisher can also join a topic with the same
 * definition in the other encoding, plain struct or CDR. The library then converts each message,
 * and publishes loans by copying them.
 *
 * Context: Thread-safe.
 * Return: 0 on success, an error of topicdev_get_limits(), or a negative errno value:
 * * %-EPROTOTYPE - The existing topic has another type.
 * * %-EEXIST - Another field of the existing topic's contract differs.
 * * %-EBUSY - The topic has a publisher, and was created without multi_publisher.
 * * %-EACCES - The topic's mode does not give the caller write permission.
 * * %-EPERM - The caller is not a member of the requested group.
 * * %-ENOSPC - The loans and the history, at max_size, exceed the ceiling or the memory quota.
 * * %-EINVAL - @topic is empty, the group does not exist, or an option is invalid.
 * * %-ENAMETOOLONG - A name is too long. The limit is 255 bytes for topic and type names, 63 for
 *   domain, publisher and node names, and 31 for the encoding.
 * * %-ERANGE - max_size, history, loans or the schema exceeds its limit.
 * * %-EMLINK - The user has too many topics, or the topic has too many publishers.
 * * %-EDQUOT - The memory quota is exhausted.
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_publisher_open(struct topicdev_publisher **publisher, const char *topic,
					 const struct topicdev_publisher_options *options);

/**
 * topicdev_publisher_close() - close and free a publisher
 * @publisher: The publisher, or %NULL.
 *
 * The publisher's loans become invalid. Subscribers stay attached and wait for the next publisher.
 * To end their stream, call topicdev_close_topic() first.
 *
 * Context: No other thread may be using @publisher or its loans.
 */
TOPICDEV_API void topicdev_publisher_close(struct topicdev_publisher *publisher);

/**
 * topicdev_close_topic() - end a topic for all of its endpoints
 * @publisher: A publisher of the topic. The caller must still close it.
 *
 * Subscribers receive their queued messages and then the end of the stream. Publishing fails with
 * %-EPIPE, and the name is free for a new topic. Closing a closed topic succeeds.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EPIPE - @publisher is shut down.
 * * %-EBADF - @publisher was inherited through fork().
 */
TOPICDEV_API int topicdev_close_topic(struct topicdev_publisher *publisher);

/**
 * topicdev_publisher_shutdown() - detach a publisher from its topic permanently
 * @publisher: The publisher. The caller must still close it.
 *
 * Publishes that are waiting in other threads, and all later ones, fail with %-EPIPE. The handle
 * and the memory of its loans remain valid.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADF - @publisher was inherited through fork().
 */
TOPICDEV_API int topicdev_publisher_shutdown(struct topicdev_publisher *publisher);

/**
 * topicdev_publish() - publish a copy of a payload
 * @publisher: The publisher.
 * @data: The payload. May be %NULL if @size is 0.
 * @size: The size of the payload in bytes.
 * @result: Receives the outcome. May be %NULL, which is faster.
 *
 * The call waits, without a timeout, only for a full queue with the policy %TOPICDEV_BLOCK, or one
 * that the options wait_rejecting or wait_active cover. A rejection by a full queue is not an
 * error. After an error no subscriber has received the message, so a retry cannot duplicate it.
 *
 * If the publisher's type is a plain struct with a schema, the message has zeros in its padding,
 * after the NUL of each string and in the unused items of each sequence. If @data has other values
 * there, the call publishes a cleared copy, for which it allocates memory above 4096 bytes. The
 * timed and batch calls do the same.
 *
 * While no subscriber is sleeping, most messages of up to 4096 bytes need no system call.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EMSGSIZE - @size exceeds the topic's max_size, or differs from the type's fixed size.
 * * %-ENOTCONN - The publisher is not offering the topic.
 * * %-EPIPE - The topic is closed, or @publisher is shut down.
 * * %-EINTR - A signal handler interrupted the wait.
 * * %-ENOBUFS - The publishers' share of the ceiling is in use.
 * * %-EDQUOT - The memory quota of the topic's owner is exhausted.
 * * %-ENOMEM - Out of memory.
 * * %-EBADMSG - The publisher converts its messages, and @data is not valid for its type.
 * * %-EFAULT - @data is %NULL, and @size is not 0.
 * * %-EBADF - @publisher was inherited through fork().
 */
TOPICDEV_API int topicdev_publish(struct topicdev_publisher *publisher, const void *data,
				  size_t size, struct topicdev_result *result);

/**
 * topicdev_publish_timed() - publish a copy of a payload, with a source time and a timeout
 * @publisher: The publisher.
 * @data: The payload. May be %NULL if @size is 0.
 * @size: The size of the payload in bytes.
 * @source_time_ns: The source time on the topic's clock, or 0 for none.
 * @timeout_ns: The maximum time to wait for free space in a queue, or %TOPICDEV_FOREVER.
 * @result: Receives the outcome. May be %NULL.
 *
 * Context: Thread-safe.
 * Return: 0 on success, an error of topicdev_publish(), or a negative errno value:
 * * %-EAGAIN - The call would have to wait, and @timeout_ns is 0.
 * * %-ETIMEDOUT - The timeout expired.
 */
TOPICDEV_API int topicdev_publish_timed(struct topicdev_publisher *publisher, const void *data,
					size_t size, uint64_t source_time_ns, int64_t timeout_ns,
					struct topicdev_result *result);

/**
 * topicdev_publish_batch() - publish several copies and loans in order
 * @publisher: The publisher.
 * @messages: The messages.
 * @count: The number of elements in @messages, at most 65536.
 * @timeout_ns: The maximum total time to wait for free space in queues, or %TOPICDEV_FOREVER.
 * @result: Receives the outcome of the messages that were published. May be %NULL.
 *
 * The call stops at the first message that cannot be published, and fails only if that is the first
 * one. After a short count, publish the remaining messages to get the error.
 *
 * Context: Thread-safe. Messages from other threads may be interleaved with the batch.
 * Return: The number of messages published, an error of topicdev_publish_timed() or
 * topicdev_commit(), or a negative errno value:
 * * %-ERANGE - @count exceeds 65536.
 * * %-EINVAL - A loan belongs to another publisher.
 */
TOPICDEV_API int topicdev_publish_batch(struct topicdev_publisher *publisher,
					const struct topicdev_outgoing *messages, size_t count,
					int64_t timeout_ns, struct topicdev_result *result);

/**
 * topicdev_publish_history() - publish old messages, only for subscribers that asked for history
 * @publisher: The publisher.
 * @messages: The messages, as for topicdev_publish_batch().
 * @count: The number of elements in @messages, at most 65536.
 * @result: Receives the outcome of the messages that were published. May be %NULL.
 *
 * The messages enter the topic's history as usual. A subscriber whose history option is 0 is not
 * offered them, and does not count them as lost. A bridge uses this for messages that were
 * published before it started. The call never waits.
 *
 * Context: Thread-safe.
 * Return: The number of messages published, or an error of topicdev_publish_batch().
 */
TOPICDEV_API int topicdev_publish_history(struct topicdev_publisher *publisher,
					  const struct topicdev_outgoing *messages, size_t count,
					  struct topicdev_result *result);

/**
 * topicdev_borrow() - get an uninitialized buffer for a zero-copy publish
 * @publisher: The publisher.
 * @size: The size of the buffer in bytes.
 * @loan: Receives the loan, or %NULL on failure. The caller owns the loan until it is committed or
 *	cancelled, or @publisher is closed.
 *
 * The buffer is not cleared, because that would cost as much as a copy. It may contain an earlier
 * message of the topic, so write every byte that you commit, or use
 * topicdev_borrow_initialized(). A publisher may hold 64 loans, and may commit them in any order.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EMSGSIZE - The topic's contract does not allow a message of @size bytes.
 * * %-ENOBUFS - @publisher holds 64 loans, or the publishers' share of the ceiling is in use.
 * * %-EPIPE - The topic is closed, or @publisher is shut down.
 * * %-EDQUOT - The memory quota of the topic's owner is exhausted.
 * * %-ENOMEM - Out of memory or address space.
 * * %-EBADF - @publisher was inherited through fork().
 */
TOPICDEV_API int topicdev_borrow(struct topicdev_publisher *publisher, size_t size,
				 struct topicdev_loan **loan);

/**
 * topicdev_borrow_initialized() - get a buffer that contains zeros and the type's defaults
 * @publisher: The publisher.
 * @size: The size of the buffer in bytes.
 * @loan: Receives the loan, as for topicdev_borrow().
 *
 * If the publisher's type is a plain struct with a schema, the buffer contains that struct with its
 * .msg defaults, and a commit clears its unused bytes as topicdev_publish() does. For any other
 * type, the buffer contains zeros.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or any error of topicdev_borrow().
 */
TOPICDEV_API int topicdev_borrow_initialized(struct topicdev_publisher *publisher, size_t size,
					     struct topicdev_loan **loan);

/**
 * topicdev_commit() - publish a loan
 * @loan: The loan. On success it becomes invalid, and its buffer must no longer be written. On
 *	failure the caller still owns it.
 * @size: The number of bytes to publish, from the start of the buffer.
 * @result: Receives the outcome. May be %NULL.
 *
 * The call waits as topicdev_publish() does.
 *
 * Context: Thread-safe for different loans.
 * Return: 0 on success, an error of topicdev_publish(), or a negative errno value:
 * * %-EMSGSIZE - @size exceeds the size of the loan.
 * * %-ENOENT - The loan was already committed or cancelled. This is not detected after the library
 *   has reused the struct for another loan.
 */
TOPICDEV_API int topicdev_commit(struct topicdev_loan *loan, size_t size,
				 struct topicdev_result *result);

/**
 * topicdev_commit_timed() - publish a loan, with a source time and a timeout
 * @loan: The loan. On success it becomes invalid, and its buffer must no longer be written. On
 *	failure the caller still owns it.
 * @size: The number of bytes to publish, from the start of the buffer.
 * @source_time_ns: The source time on the topic's clock, or 0 for none.
 * @timeout_ns: The maximum time to wait for free space in a queue, or %TOPICDEV_FOREVER.
 * @result: Receives the outcome. May be %NULL.
 *
 * Context: Thread-safe for different loans.
 * Return: 0 on success, an error of topicdev_commit(), or a negative errno value:
 * * %-EAGAIN - The call would have to wait, and @timeout_ns is 0.
 * * %-ETIMEDOUT - The timeout expired.
 */
TOPICDEV_API int topicdev_commit_timed(struct topicdev_loan *loan, size_t size,
				       uint64_t source_time_ns, int64_t timeout_ns,
				       struct topicdev_result *result);

/**
 * topicdev_cancel() - return a loan without publishing it
 * @loan: The loan, which becomes invalid, or %NULL.
 *
 * Context: Thread-safe for different loans.
 */
TOPICDEV_API void topicdev_cancel(struct topicdev_loan *loan);

/**
 * topicdev_set_offered() - stop or resume offering a topic
 * @publisher: The publisher.
 * @offered: false to stop offering, true to resume.
 *
 * While a publisher is not offering its topic, subscribers count it as having left, and publishing
 * fails with %-ENOTCONN. The publisher stays attached, and keeps the topic alive.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EPIPE - @publisher is shut down.
 * * %-EBADF - @publisher was inherited through fork().
 */
TOPICDEV_API int topicdev_set_offered(struct topicdev_publisher *publisher, bool offered);

/**
 * topicdev_publisher_skip_stalled() - stop waiting for the queues that are full now
 * @publisher: A publisher with the option wait_rejecting.
 *
 * Each %TOPICDEV_REJECT_NEWEST queue that is full now rejects messages, instead of making the
 * publisher wait, until its subscriber frees some space. Call this after a publish has timed out,
 * so that a stalled subscriber does not stop the others. &topicdev_status.full identifies the
 * stalled subscribers.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADF - @publisher was inherited through fork().
 */
TOPICDEV_API int topicdev_publisher_skip_stalled(struct topicdev_publisher *publisher);

/**
 * topicdev_wait_subscribers() - wait until a topic has a number of subscribers
 * @publisher: The publisher.
 * @count: The minimum number of subscribers. Passive subscribers are not counted.
 * @timeout_ns: The maximum time to wait, or %TOPICDEV_FOREVER.
 *
 * The call clears %POLLPRI on the publisher's file descriptor.
 *
 * Context: Thread-safe, but a concurrent call of this function or of topicdev_publisher_peers() on
 * the same publisher can clear the %POLLPRI event that this call waits for.
 * Return: The number of subscribers, which is at least @count, or a negative errno value:
 * * %-EAGAIN - There are fewer than @count subscribers, and @timeout_ns is 0.
 * * %-ETIMEDOUT - The timeout expired.
 * * %-EINTR - A signal handler interrupted the wait.
 * * %-EPIPE - The topic is closed, or @publisher is shut down.
 * * %-EBADF - @publisher was inherited through fork().
 */
TOPICDEV_API int topicdev_wait_subscribers(struct topicdev_publisher *publisher, unsigned int count,
					   int64_t timeout_ns);

/**
 * topicdev_publisher_populate() - allocate and map message buffers in advance
 * @publisher: The publisher.
 * @size: The message size in bytes to prepare for.
 * @count: The number of buffers of that size that the topic keeps allocated.
 *
 * Real-time programs call this during initialization, so that publishing neither allocates memory
 * nor causes page faults.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EMSGSIZE - @size exceeds the topic's max_size.
 * * %-ENOSPC - The buffers exceed the ceiling or the memory quota.
 * * %-EDQUOT - The remaining memory quota is too small.
 * * %-ENOMEM - Out of memory or address space.
 * * %-EPIPE - The topic is closed, or @publisher is shut down.
 * * %-EBADF - @publisher was inherited through fork().
 */
TOPICDEV_API int topicdev_publisher_populate(struct topicdev_publisher *publisher, size_t size,
					     unsigned int count);

/**
 * topicdev_publisher_fd() - get a publisher's file descriptor for poll() or epoll
 * @publisher: The publisher, which owns the file descriptor.
 *
 * %POLLOUT is set while a publish would not wait. %POLLPRI is set from a change of the subscribers
 * until the next topicdev_publisher_peers(). %POLLHUP is set after the topic is closed or the
 * publisher is shut down.
 *
 * Context: Thread-safe.
 * Return: The file descriptor, or a negative errno value:
 * * %-EBADF - @publisher was inherited through fork().
 */
TOPICDEV_API int topicdev_publisher_fd(const struct topicdev_publisher *publisher);

/**
 * topicdev_publisher_peers() - count a publisher's subscribers
 * @publisher: The publisher.
 * @peers: Receives the counts.
 *
 * The call clears %POLLPRI on the publisher's file descriptor.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADF - @publisher was inherited through fork().
 */
TOPICDEV_API int topicdev_publisher_peers(struct topicdev_publisher *publisher,
					  struct topicdev_peers *peers);

/**
 * topicdev_publisher_status() - get a publisher's state and counters
 * @publisher: The publisher.
 * @status: Receives the snapshot.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADF - @publisher was inherited through fork().
 */
TOPICDEV_API int topicdev_publisher_status(struct topicdev_publisher *publisher,
					   struct topicdev_status *status);

/**
 * topicdev_publisher_topic() - describe a publisher's topic, with its schema
 * @publisher: The publisher.
 * @topic: Receives the description, or %NULL on failure. Free it with free().
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-ENOMEM - Out of memory.
 * * %-EBADF - @publisher was inherited through fork().
 */
TOPICDEV_API int topicdev_publisher_topic(struct topicdev_publisher *publisher,
					  struct topicdev_topic **topic);

#endif
