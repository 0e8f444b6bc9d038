// SPDX-License-Identifier: MIT
/* Reads a subscriber's records through io_uring. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <liburing.h>
#include <topicdev/uring.h>

#include "device.h"
#include "held_frame.h"
#include "message.h"
#include "participant.h"
#include "stream_end.h"
#include "subscriber_conversion.h"

/* IORING_OP_READ_MULTISHOT, which older headers lack. */
#define OP_READ_MULTISHOT 49

#define BUFFER_COUNT 8
#define BUFFER_SIZE 4096

#define REFERENCE_RECORD_SIZE (sizeof(struct topic_record) + sizeof(struct topic_reference))

struct filled_buffer {
	uint16_t buffer;
	uint16_t size;
};

struct topicdev_reader {
	struct topicdev_subscriber *subscriber;
	struct io_uring *ring;
	struct io_uring_buf_ring *buffer_ring; /* only for multishot */
	uint64_t user_data;
	int buffer_group;
	bool reading; /* a read is prepared or in progress */
	bool cancelled;
	bool stopped; /* the last read returned no data, and stop_result is not handled yet */
	int stop_result;

	/* A circular queue of the buffers to parse. offset is the position in filled[first]. */
	struct filled_buffer filled[BUFFER_COUNT];
	unsigned int first;
	unsigned int count;
	unsigned int offset;

	char buffers[][BUFFER_SIZE] __attribute__((aligned(TOPIC_RECORD_ALIGN)));
};

static void provide_buffer(struct topicdev_reader *reader, uint16_t buffer)
{
	io_uring_buf_ring_add(reader->buffer_ring, reader->buffers[buffer], BUFFER_SIZE, buffer,
			      BUFFER_COUNT - 1, 0);
	io_uring_buf_ring_advance(reader->buffer_ring, 1);
}

static bool supports_multishot(struct io_uring *ring)
{
	struct io_uring_probe *probe = io_uring_get_probe_ring(ring);
	bool supported = probe && io_uring_opcode_supported(probe, OP_READ_MULTISHOT);

	io_uring_free_probe(probe);
	return supported;
}

static int register_buffers(struct topicdev_reader *reader)
{
	struct io_uring_buf_reg args = { .ring_entries = BUFFER_COUNT,
					 .bgid = reader->buffer_group };
	size_t page_size = sysconf(_SC_PAGESIZE);
	struct io_uring_buf_ring *buffer_ring = aligned_alloc(page_size, page_size);
	int ret;

	if (!buffer_ring)
		return td_fail_no_memory();
	memset(buffer_ring, 0, page_size);
	args.ring_addr = (uintptr_t)buffer_ring;
	ret = io_uring_register_buf_ring(reader->ring, &args, 0);
	if (ret) {
		free(buffer_ring);
		return td_fail(-ret, "cannot register buffer group %d: %s", reader->buffer_group,
			       strerror(-ret));
	}
	reader->buffer_ring = buffer_ring;
	for (uint16_t buffer = 0; buffer < BUFFER_COUNT; buffer++)
		provide_buffer(reader, buffer);
	return 0;
}

/* Submits the submission queue first if it is full. */
static struct io_uring_sqe *get_submission(struct io_uring *ring)
{
	struct io_uring_sqe *submission = io_uring_get_sqe(ring);

	if (!submission && io_uring_submit(ring) >= 0)
		submission = io_uring_get_sqe(ring);
	if (!submission)
		td_fail(EBUSY, "the io_uring's submission queue is full");
	return submission;
}

/*
 * Messages that have been read count as held, and cannot be evicted. For an evicting queue, read no
 * more than max_held messages, because further ones would reduce the queue's capacity.
 */
static unsigned int get_read_size(const struct topicdev_subscriber *subscriber)
{
	size_t size = (size_t)subscriber->max_held * REFERENCE_RECORD_SIZE;

	if (!subscriber->evicts || size > BUFFER_SIZE)
		return BUFFER_SIZE;
	return size > sizeof(struct topic_slot) ? size : sizeof(struct topic_slot);
}

static int prepare_read(struct topicdev_reader *reader)
{
	int fd = td_handle_get_fd(&reader->subscriber->handle);
	struct io_uring_sqe *submission;

	if (fd < 0)
		return fd;
	submission = get_submission(reader->ring);
	if (!submission)
		return -EBUSY;
	if (reader->buffer_ring) {
		io_uring_prep_rw(OP_READ_MULTISHOT, submission, fd, NULL, 0, 0);
		submission->flags |= IOSQE_BUFFER_SELECT;
		submission->buf_group = reader->buffer_group;
	} else {
		io_uring_prep_read(submission, fd, reader->buffers[0],
				   get_read_size(reader->subscriber), 0);
	}
	io_uring_sqe_set_data64(submission, reader->user_data);
	reader->reading = true;
	return 0;
}

int topicdev_reader_open(struct topicdev_reader **reader, struct topicdev_subscriber *subscriber,
			 struct io_uring *ring, uint64_t user_data, int buffer_group)
{
	bool multishot;
	int ret;

	*reader = NULL;
	if (buffer_group < TOPICDEV_NO_BUFFER_GROUP || buffer_group > UINT16_MAX)
		return td_fail(EINVAL, "buffer group %d is out of range", buffer_group);
	/* A multishot read would take a queue group's messages while this member is busy. */
	multishot = buffer_group >= 0 && !subscriber->evicts && !subscriber->is_group_member &&
		    supports_multishot(ring);
	*reader =
		calloc(1, offsetof(struct topicdev_reader, buffers[multishot ? BUFFER_COUNT : 1]));
	if (!*reader)
		return td_fail_no_memory();
	(*reader)->subscriber = subscriber;
	(*reader)->ring = ring;
	(*reader)->user_data = user_data;
	(*reader)->buffer_group = buffer_group;
	subscriber->has_reader = true;
	/* The kernel completes reads in advance, so a reader cannot wait for its turn. */
	td_participant_notify(subscriber->handle.fd, TOPIC_TURN_IGNORE);

	ret = multishot ? register_buffers(*reader) : 0;
	ret = ret ?: prepare_read(*reader);
	if (ret) {
		topicdev_reader_close(*reader);
		*reader = NULL;
	}
	return ret;
}

void topicdev_reader_complete(struct topicdev_reader *reader, const struct io_uring_cqe *completion)
{
	uint16_t buffer = completion->flags >> IORING_CQE_BUFFER_SHIFT;

	reader->reading = completion->flags & IORING_CQE_F_MORE;
	if (completion->res > 0) {
		reader->filled[(reader->first + reader->count++) % BUFFER_COUNT] =
			(struct filled_buffer){ .buffer = buffer, .size = completion->res };
		return;
	}
	if (completion->flags & IORING_CQE_F_BUFFER)
		provide_buffer(reader, buffer);
	reader->stopped = true;
	reader->stop_result = completion->res;
}

/* Returns 1 for a message, 0 if the record was discarded, or a negative errno value. */
static int parse_record(struct topicdev_reader *reader, const struct topicdev_message **message)
{
	const struct filled_buffer *filled = &reader->filled[reader->first];
	const struct topic_record *record =
		(void *)&reader->buffers[filled->buffer][reader->offset];
	size_t padded_size = (record->size + TOPIC_RECORD_ALIGN - 1) & -TOPIC_RECORD_ALIGN;
	size_t size = record->ticket ? REFERENCE_RECORD_SIZE : sizeof(*record) + padded_size;
	int ret = td_receive_record(reader->subscriber, record, size, message);

	if (ret)
		return ret;
	reader->offset += size;
	if (reader->offset == filled->size) {
		if (reader->buffer_ring)
			provide_buffer(reader, filled->buffer);
		reader->first = (reader->first + 1) % BUFFER_COUNT;
		reader->count--;
		reader->offset = 0;
	}
	if (likely(!reader->subscriber->conversion && !td_is_frame(reader->subscriber->slot)))
		return 1;
	ret = td_convert_message(reader->subscriber, *message);
	td_dmabuf_cache_expire(&reader->subscriber->dmabuf_cache);
	td_update_frame_conversion(reader->subscriber);
	return ret;
}

/* Handles the result of a read that returned no data. Returns -EAGAIN if reading continues. */
static int handle_stop_result(struct topicdev_reader *reader)
{
	struct topicdev_subscriber *subscriber = reader->subscriber;
	uint32_t state = load_acquire(&subscriber->ring->state);

	switch (-reader->stop_result) {
	case ENOBUFS:
	case EAGAIN:
	case EINTR:
		return -EAGAIN;
	case 0:
	case ESTALE:
		return td_handle_stream_end(subscriber, state);
	default:
		return td_fail_ioctl(-reader->stop_result, "read from", subscriber->address.name);
	}
}

int topicdev_reader_next(struct topicdev_reader *reader, const struct topicdev_message **message)
{
	int ret;

	while (reader->count) {
		ret = parse_record(reader, message);
		if (ret)
			return ret;
	}
	if (!reader->reading) {
		/* The read has consumed the refusal, so report it even after a cancel. */
		if (reader->stopped && td_is_refusal(reader->stop_result)) {
			reader->stopped = false;
			return td_report_refusal(reader->subscriber, -reader->stop_result);
		}
		if (reader->cancelled)
			return td_fail_const(ECANCELED, "the reader was cancelled");
		ret = reader->stopped ? handle_stop_result(reader) : -EAGAIN;
		if (ret != -EAGAIN)
			return ret;
		reader->stopped = false;
		/* A message that this member could not receive must stay available to the others. */
		if (reader->subscriber->is_group_member &&
		    !td_handle_is_inherited(&reader->subscriber->handle) &&
		    !td_can_hold_message(reader->subscriber))
			return td_fail_max_held();
		ret = prepare_read(reader);
		if (ret)
			return ret;
	}
	return td_fail_const(EAGAIN, "no message has been read yet");
}

int topicdev_reader_cancel(struct topicdev_reader *reader, uint64_t user_data)
{
	struct io_uring_sqe *submission = NULL;

	if (reader->reading && !reader->cancelled) {
		submission = get_submission(reader->ring);
		if (!submission)
			return -EBUSY;
		io_uring_prep_cancel64(submission, reader->user_data, 0);
		io_uring_sqe_set_data64(submission, user_data);
	}
	reader->cancelled = true;
	return !!submission;
}

int topicdev_reader_close(struct topicdev_reader *reader)
{
	if (!reader)
		return 0;
	/* A forked child shares the ring with its parent, and must not modify it. */
	if (!td_handle_is_inherited(&reader->subscriber->handle)) {
		if (reader->reading || reader->count)
			return td_fail(
				EBUSY,
				"the reader has a read in progress or unread messages: cancel and drain it first");
		if (reader->buffer_ring)
			io_uring_unregister_buf_ring(reader->ring, reader->buffer_group);
	}
	reader->subscriber->has_reader = false;
	free(reader->buffer_ring);
	free(reader);
	return 0;
}

bool topicdev_reader_is_multishot(const struct topicdev_reader *reader)
{
	return reader->buffer_ring;
}
