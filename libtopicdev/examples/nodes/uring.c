// SPDX-License-Identifier: MIT
/* Receives three messages from the talker on the program's io_uring, then cancels the read. */
#include <errno.h>
#include <liburing.h>
#include <stdio.h>

#include "check.h"

#define BUFFER_GROUP 0

/* Values of user_data. */
enum {
	READ_REQUEST,
	CANCEL_REQUEST
};

static void process_completions(struct io_uring *ring, struct topicdev_reader *reader)
{
	struct io_uring_cqe *completion;

	io_uring_submit_and_wait(ring, 1);
	while (!io_uring_peek_cqe(ring, &completion)) {
		/* The program's other completions would be handled here too. */
		if (completion->user_data == READ_REQUEST)
			topicdev_reader_complete(reader, completion);
		io_uring_cqe_seen(ring, completion);
	}
}

int main(void)
{
	struct topicdev_subscriber *subscriber;
	const struct topicdev_message *message;
	struct topicdev_reader *reader;
	struct io_uring ring;
	int received_count = 0, result;

	errno = -io_uring_queue_init(8, &ring, 0);
	if (errno)
		err(1, "cannot set up io_uring");
	check_result(topicdev_subscriber_open(&subscriber, "chatter", NULL));
	check_result(topicdev_reader_open(&reader, subscriber, &ring, READ_REQUEST, BUFFER_GROUP));

	/* Messages that were read before the cancellation are still returned. */
	while ((result = topicdev_reader_next(reader, &message)) && result != -ECANCELED) {
		if (result == -EAGAIN) {
			process_completions(&ring, reader);
			continue;
		}
		check_result(result);
		printf("received %.*s\n", (int)message->size, (const char *)message->data);
		topicdev_release(message);
		if (++received_count == 3)
			check_result(topicdev_reader_cancel(reader, CANCEL_REQUEST));
	}

	check_result(topicdev_reader_close(reader));
	topicdev_subscriber_close(subscriber);
	io_uring_queue_exit(&ring);
	return 0;
}
