// SPDX-License-Identifier: MIT
/*
 * The floor, a baseline: one shared ring that every subscriber reads, and one futex.
 * It has no queues, no protection and no overrun check, and relies on the workload's flow control.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../bench.h"

#define CACHE_LINE 64

struct ring {
	_Alignas(CACHE_LINE) atomic_uint head;
	_Alignas(CACHE_LINE) atomic_uint wake_sequence; /* odd while a subscriber sleeps */
	_Alignas(CACHE_LINE) char slots[];
};

struct slot {
	uint64_t size;
	char data[];
};

struct endpoint {
	struct ring *ring;
	size_t slot_size;
	unsigned int mask;
	unsigned int position;
	unsigned int head; /* a subscriber's cached copy of ring->head */
	bool spin;
	char *name;
};

static void *floor_open(const struct job *job, const char *name)
{
	int fd = check_errno(shm_open(name, O_RDWR | O_CREAT, 0600), name);
	struct endpoint *endpoint = allocate_zeroed(sizeof(*endpoint));
	size_t size;

	while (endpoint->mask + 1 < job->burst)
		endpoint->mask = endpoint->mask * 2 + 1;
	endpoint->slot_size = (sizeof(struct slot) + job->size + CACHE_LINE - 1) & -CACHE_LINE;
	endpoint->spin = job->spin;
	endpoint->name = strdup(name);
	size = sizeof(struct ring) + (endpoint->mask + 1) * endpoint->slot_size;
	check_errno(ftruncate(fd, size), name);
	endpoint->ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (endpoint->ring == MAP_FAILED)
		err(1, "mmap");
	close(fd);
	return endpoint;
}

static void floor_unadvertise(void *publisher)
{
	shm_unlink(((struct endpoint *)publisher)->name);
}

static struct slot *get_next_slot(struct endpoint *endpoint)
{
	return (struct slot *)(endpoint->ring->slots +
			       (endpoint->position++ & endpoint->mask) * endpoint->slot_size);
}

static void *floor_loan(void *publisher, unsigned int topic, size_t size)
{
	struct slot *slot = get_next_slot(publisher);

	slot->size = size;
	return slot->data;
}

static void publish_head(struct endpoint *endpoint)
{
	struct ring *ring = endpoint->ring;

	if (endpoint->spin) {
		atomic_store_explicit(&ring->head, endpoint->position, memory_order_release);
		return;
	}
	/* Sequentially consistent, like its partner in floor_receive(): no wake-up is missed. */
	ring->head = endpoint->position;
	if (ring->wake_sequence & 1) {
		ring->wake_sequence++;
		futex_wake(&ring->wake_sequence);
	}
}

static void floor_commit(void *publisher, unsigned int topic, void *data, size_t size)
{
	publish_head(publisher);
}

static void floor_publish(void *publisher, unsigned int topic, const void *data, size_t size)
{
	memcpy(floor_loan(publisher, 0, size), data, size);
	publish_head(publisher);
}

static void floor_publish_batch(void *publisher, const struct iovec *messages, unsigned int count)
{
	for (const struct iovec *message = messages; message < messages + count; message++)
		memcpy(floor_loan(publisher, 0, message->iov_len), message->iov_base,
		       message->iov_len);
	publish_head(publisher);
}

static struct iovec floor_receive(void *subscriber)
{
	struct endpoint *endpoint = subscriber;
	struct ring *ring = endpoint->ring;
	unsigned int wake_sequence;
	struct slot *slot;

	while (endpoint->head == endpoint->position) {
		endpoint->head = ring->head;
		if (endpoint->head != endpoint->position || endpoint->spin)
			continue;
		wake_sequence = atomic_fetch_or(&ring->wake_sequence, 1) | 1;
		if (ring->head == endpoint->position)
			futex_wait(&ring->wake_sequence, wake_sequence);
	}
	slot = get_next_slot(endpoint);
	return make_iovec(slot->data, slot->size);
}

/* One side of a call, with a ring for each direction. */
struct ring_pair {
	struct endpoint *outgoing;
	struct endpoint *incoming;
};

static struct endpoint *open_direction(const struct job *job, const char *prefix,
				       const char *direction)
{
	char name[NAME_SIZE];

	snprintf(name, sizeof(name), "%s_%s", prefix, direction);
	return floor_open(job, name);
}

static struct ring_pair *open_ring_pair(const struct job *job, const char *name,
					const char *outgoing, const char *incoming)
{
	struct ring_pair *rings = allocate_zeroed(sizeof(*rings));

	rings->outgoing = open_direction(job, name, outgoing);
	rings->incoming = open_direction(job, name, incoming);
	return rings;
}

static void close_ring_pair(void *context)
{
	floor_unadvertise(((struct ring_pair *)context)->outgoing);
}

static void *floor_open_client(const struct job *job, const char *name)
{
	return open_ring_pair(job, name, "request", "reply");
}

static void *floor_open_server(const struct job *job, const char *name)
{
	return open_ring_pair(job, name, "reply", "request");
}

static void write_outgoing(void *context, const void *data, size_t size)
{
	floor_publish(((struct ring_pair *)context)->outgoing, 0, data, size);
}

static struct iovec read_incoming(void *context)
{
	return floor_receive(((struct ring_pair *)context)->incoming);
}

static struct iovec floor_call(void *client, const void *data, size_t size)
{
	write_outgoing(client, data, size);
	return read_incoming(client);
}

static const struct call_transport calls = {
	.open_client = floor_open_client,
	.call = floor_call,
	.open_server = floor_open_server,
	.receive_request = read_incoming,
	.reply = write_outgoing,
	.close_client = close_ring_pair,
	.close_server = close_ring_pair,
};

const struct transport floor_transport = {
	.name = "floor",
	.advertise = floor_open,
	.publish = floor_publish,
	.publish_batch = floor_publish_batch,
	.loan = floor_loan,
	.commit = floor_commit,
	.unadvertise = floor_unadvertise,
	.subscribe = floor_open,
	.receive = floor_receive,
	.calls = &calls,
};
