// SPDX-License-Identifier: MIT
/* topicdev through plain write() and read(), for small messages on one topic. */
#include <fcntl.h>
#include <unistd.h>

#include <linux/topic.h>

#include "../topicdev_handles.h"

struct endpoint {
	int fd;
	size_t offset, size;
	_Alignas(TOPIC_RECORD_ALIGN) char records[MAX_BURST * sizeof(struct topic_slot)];
};

static struct endpoint *create_blocking_endpoint(const struct job *job, int fd)
{
	struct endpoint *endpoint = allocate_zeroed(sizeof(*endpoint));

	if (job->size > TOPIC_INLINE_SIZE || job->topics > 1)
		errx(2, "this transport supports one topic, and up to %d bytes", TOPIC_INLINE_SIZE);
	check_errno(fcntl(fd, F_SETFL, 0), "fcntl");
	endpoint->fd = fd;
	return endpoint;
}

static void *advertise(const struct job *job, const char *name)
{
	return create_blocking_endpoint(job, topicdev_publisher_fd(open_publisher(job, name, 0)));
}

static void publish(void *publisher, unsigned int topic, const void *data, size_t size)
{
	check_errno(write(((struct endpoint *)publisher)->fd, data, size), "write");
}

static void *subscribe(const struct job *job, const char *name)
{
	return create_blocking_endpoint(job, topicdev_subscriber_fd(open_subscriber(job, name, 0)));
}

static struct iovec receive(void *subscriber)
{
	struct endpoint *endpoint = subscriber;
	const struct topic_record *record;

	if (endpoint->offset == endpoint->size) {
		endpoint->size = check_errno(
			read(endpoint->fd, endpoint->records, sizeof(endpoint->records)), "read");
		endpoint->offset = 0;
		if (!endpoint->size)
			errx(1, "the topic ended early");
	}
	record = (const struct topic_record *)(endpoint->records + endpoint->offset);
	endpoint->offset +=
		sizeof(*record) + ((record->size + TOPIC_RECORD_ALIGN - 1) & -TOPIC_RECORD_ALIGN);
	return make_iovec(record + 1, record->size);
}

const struct transport topicdev_file_transport = {
	.name = "topicdev-file",
	.advertise = advertise,
	.publish = publish,
	.subscribe = subscribe,
	.receive = receive,
};
