// SPDX-License-Identifier: MIT
/* The memory mappings of a subscriber's queue. */
#include <sys/mman.h>

#include "device.h"
#include "queue.h"

int td_queue_ioctl(struct topicdev_subscriber *subscriber, unsigned long command, uintptr_t arg,
		   const char *action)
{
	return td_ioctl(subscriber->handle.fd, command, arg, action, subscriber->address.name);
}

static void *map_region(struct topicdev_subscriber *subscriber, size_t size, int protection,
			off_t offset)
{
	void *base = mmap(NULL, size, protection, MAP_SHARED, subscriber->handle.fd, offset);

	return base == MAP_FAILED ? NULL : base;
}

int td_queue_map(struct topicdev_subscriber *subscriber)
{
	struct topic_status status;
	int ret = td_queue_ioctl(subscriber, TOPIC_IOC_STATUS, (uintptr_t)&status, "subscribe to");

	if (ret)
		return ret;
	subscriber->slot_mask = status.slot_count - 1;
	subscriber->release_mask = status.release_count - 1;
	subscriber->max_held = status.queue.max_held;
	subscriber->blocks = status.queue.policy == TOPIC_POLICY_BLOCK;
	subscriber->evicts = status.queue.policy == TOPIC_POLICY_DROP_OLDEST ||
			     status.queue.policy == TOPIC_POLICY_KEEP_LATEST;
	subscriber->skips_slot_fast_path = subscriber->evicts;
	subscriber->ring_size = offsetof(struct topic_ring, slots[status.slot_count]);
	subscriber->cursor_size = offsetof(struct topic_cursor, releases[status.release_count]);

	subscriber->ring =
		map_region(subscriber, subscriber->ring_size, PROT_READ, TOPIC_MMAP_RING);
	if (subscriber->ring)
		subscriber->cursor = map_region(subscriber, subscriber->cursor_size,
						PROT_READ | PROT_WRITE, TOPIC_MMAP_CURSOR);
	if (!subscriber->cursor)
		return td_fail_ioctl(errno, "map the queue for", subscriber->address.name);
	subscriber->position = subscriber->cursor->tail;
	subscriber->head = subscriber->position;
	subscriber->last_sleep_position = subscriber->position;
	return 0;
}

void td_queue_map_submission(struct topicdev_subscriber *subscriber)
{
	subscriber->pending.ring = map_region(subscriber, sizeof(struct topic_submission),
					      PROT_READ, TOPIC_MMAP_SUBMISSION);
}

void td_queue_unmap_submission(struct topicdev_subscriber *subscriber)
{
	if (subscriber->pending.ring)
		munmap((void *)subscriber->pending.ring, sizeof(struct topic_submission));
	subscriber->pending.ring = NULL;
	subscriber->pending.grant.limit = 0;
	subscriber->pending.run_limit = 0;
}

int td_queue_sync(struct topicdev_subscriber *subscriber)
{
	return td_queue_ioctl(subscriber, TOPIC_IOC_SYNC, 0, "receive from");
}

void td_queue_unmap(struct topicdev_subscriber *subscriber)
{
	/* In a forked child, ring points to a static placeholder. */
	if (subscriber->ring && !td_handle_is_inherited(&subscriber->handle))
		munmap((void *)subscriber->ring, subscriber->ring_size);
	if (subscriber->cursor)
		munmap(subscriber->cursor, subscriber->cursor_size);
	td_queue_unmap_submission(subscriber);
}
