/* SPDX-License-Identifier: MIT */
/**
 * DOC: Receiving through the caller's io_uring
 *
 * A reader, struct topicdev_reader, is an opaque handle that receives a subscriber's messages
 * through an io_uring that the caller owns. The reader prepares submission queue entries and parses
 * completions. The caller submits the entries, waits, and passes each of the reader's completions to
 * topicdev_reader_complete().
 *
 * While a reader is open, nothing else may receive from its subscriber. Only the thread that uses
 * the ring may use the reader.
 */
#ifndef TOPICDEV_URING_H
#define TOPICDEV_URING_H

#include <topicdev/base.h>
#include <topicdev/subscriber.h>

struct io_uring;
struct io_uring_cqe;
struct topicdev_reader;

/**
 * define TOPICDEV_NO_BUFFER_GROUP - buffer group that disables multishot reads
 */
#define TOPICDEV_NO_BUFFER_GROUP (-1)

/**
 * topicdev_reader_open() - create a reader, and prepare its first read
 * @reader: Receives the reader, or %NULL on failure. Free it with topicdev_reader_close().
 * @subscriber: The subscriber to receive from. It must outlive the reader.
 * @ring: The caller's ring. It must outlive the reader.
 * @user_data: The user_data of the reader's completions. No other request may use this value.
 * @buffer_group: A provided-buffer group ID that is otherwise unused in @ring, or
 *	%TOPICDEV_NO_BUFFER_GROUP.
 *
 * With a buffer group, reads are multishot if the kernel supports that and the subscriber's policy
 * is %TOPICDEV_REJECT_NEWEST or %TOPICDEV_BLOCK. For a member of a queue group, each read takes one
 * message. If the submission queue is full when the reader needs an entry, the reader submits the
 * queue.
 *
 * Context: The ring's thread only.
 * Return: 0 on success, an error of io_uring_register_buf_ring(), or a negative errno value:
 * * %-EINVAL - @buffer_group is not between -1 and 65535.
 * * %-EEXIST - @buffer_group is in use.
 * * %-EBUSY - The submission queue is full, and cannot be submitted.
 * * %-ENOMEM - Out of memory.
 * * %-EBADF - @subscriber was inherited through fork().
 */
TOPICDEV_API int topicdev_reader_open(struct topicdev_reader **reader,
				      struct topicdev_subscriber *subscriber, struct io_uring *ring,
				      uint64_t user_data, int buffer_group);

/**
 * topicdev_reader_complete() - pass a completion to a reader
 * @reader: The reader.
 * @completion: A completion with the reader's user_data. The caller still marks it as seen.
 *
 * Afterwards, call topicdev_reader_next() until it fails with %-EAGAIN.
 *
 * Context: The ring's thread only.
 */
TOPICDEV_API void topicdev_reader_complete(struct topicdev_reader *reader,
					   const struct io_uring_cqe *completion);

/**
 * topicdev_reader_next() - get the next message that a reader has read
 * @reader: The reader.
 * @message: Receives the message if the result is 1. Free it with topicdev_release().
 *
 * The call never waits. Only %-EAGAIN guarantees that a read is prepared or in progress, so call the
 * function again after handling a refusal or any other error that is not final.
 *
 * Context: The ring's thread only.
 * Return: 1 for a message, 0 at the end of the stream, an error of topicdev_receive() other than
 * %-ETIMEDOUT and %-EINTR, or a negative errno value:
 * * %-EAGAIN - No message has been read. Submit the ring and wait for a completion.
 * * %-ECANCELED - The reader is cancelled, and has returned all messages that it had read.
 * * %-EBUSY - The submission queue is full, and cannot be submitted.
 */
TOPICDEV_API int topicdev_reader_next(struct topicdev_reader *reader,
				      const struct topicdev_message **message);

/**
 * topicdev_reader_cancel() - stop reading
 * @reader: The reader.
 * @user_data: The user_data of the cancel request's completion. Do not pass that completion to
 *	topicdev_reader_complete().
 *
 * Continue to process completions until topicdev_reader_next() fails with %-ECANCELED. No message is
 * lost: those that the reader has not read remain in the subscriber's queue.
 *
 * Context: The ring's thread only.
 * Return: 1 if a cancel request was prepared, 0 if none is needed, or a negative errno value:
 * * %-EBUSY - The submission queue is full, and cannot be submitted.
 */
TOPICDEV_API int topicdev_reader_cancel(struct topicdev_reader *reader, uint64_t user_data);

/**
 * topicdev_reader_close() - free a reader
 * @reader: The reader, or %NULL.
 *
 * Messages that the reader has returned remain valid.
 *
 * Context: The ring's thread only.
 * Return: 0 on success, or a negative errno value:
 * * %-EBUSY - A read is in progress, or topicdev_reader_next() has messages to return. The reader
 *   is not freed. See topicdev_reader_cancel().
 */
TOPICDEV_API int topicdev_reader_close(struct topicdev_reader *reader);

/**
 * topicdev_reader_is_multishot() - check whether a reader uses multishot reads
 * @reader: The reader.
 *
 * Context: Thread-safe.
 * Return: true if the reads are multishot.
 */
TOPICDEV_API bool topicdev_reader_is_multishot(const struct topicdev_reader *reader);

#endif
