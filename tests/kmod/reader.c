// SPDX-License-Identifier: MIT
#include "reader.h"

#define load_acquire(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define store_release(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

struct reader open_reader(enum read_mode read_mode, const struct options *options)
{
	struct options reader_options = *options;

	if (read_mode == BY_REFERENCE)
		reader_options.queue.flags |= TOPIC_SUB_BY_REFERENCE;
	return wrap_subscriber(check_result(open_subscriber(&reader_options)), read_mode);
}

struct reader wrap_subscriber(int sub, enum read_mode read_mode)
{
	struct reader reader = { .fd = sub, .read_mode = read_mode };
	struct topic_status status;

	if (read_mode == BY_COPY)
		return reader;

	status = get_status(reader.fd);
	reader.evicts = status.queue.policy == TOPIC_POLICY_DROP_OLDEST ||
			status.queue.policy == TOPIC_POLICY_KEEP_LATEST;
	reader.slot_mask = status.slot_count - 1;
	reader.release_mask = status.release_count - 1;
	reader.ring_size = sizeof(*reader.ring) + status.slot_count * sizeof(struct topic_slot);
	reader.cursor_size = sizeof(*reader.cursor) + status.release_count * sizeof(uint32_t);
	reader.ring = map_shared(reader.fd, TOPIC_MMAP_RING, reader.ring_size, PROT_READ);
	reader.cursor = map_shared(reader.fd, TOPIC_MMAP_CURSOR, reader.cursor_size,
				   PROT_READ | PROT_WRITE);
	reader.position = reader.cursor->tail;
	return reader;
}

static void unmap_topic(struct reader *reader)
{
	if (reader->pool)
		check_result(munmap(reader->pool, POOL_MAP_SIZE));
	if (reader->submission)
		check_result(munmap(reader->submission, TOPIC_SUBMISSION_SIZE));
	reader->pool = NULL;
	reader->submission = NULL;
}

void close_reader(struct reader *reader)
{
	if (reader->ring) {
		check_result(munmap(reader->ring, reader->ring_size));
		check_result(munmap(reader->cursor, reader->cursor_size));
	}
	unmap_topic(reader);
	check_result(close(reader->fd));
}

int reattach_reader(struct reader *reader)
{
	int ret = try_ioctl(reader->fd, TOPIC_IOC_REATTACH, 0);

	if (!ret)
		unmap_topic(reader);
	return ret;
}

static void sync_with_kernel(struct reader *reader)
{
	check_result(try_ioctl(reader->fd, TOPIC_IOC_SYNC, 0));
}

static void wake_publisher(struct reader *reader)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (load_acquire(&reader->ring->blocked))
		sync_with_kernel(reader);
}

/* Loads the ring state published by @turn. Does nothing if a later turn has begun. */
static void adopt_turn(struct reader *reader, uint32_t turn)
{
	const struct topic_ring *ring = reader->ring;
	uint32_t tail = load_acquire(&ring->tail), head = load_acquire(&ring->head);
	struct topic_pending pending = ring->pending;

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (load_acquire(&ring->turn) != turn)
		return;
	/* Without eviction a slot's claim is valid even if the turn has missed it. */
	if (reader->evicts || reader->position != reader->cursor->tail ||
	    reader->position - tail > head - tail)
		reader->position = tail;
	reader->turn = turn;
	reader->pending = pending;
	reader->pending_base = head;
	if (pending.limit && reader->read_mode == IN_PLACE && !reader->submission)
		reader->submission = map_shared(reader->fd, TOPIC_MMAP_SUBMISSION,
						TOPIC_SUBMISSION_SIZE, PROT_READ);
}

/* Returns the number of unread messages, or -1 if the kernel must flush first. */
static int count_backlog(struct reader *reader)
{
	uint32_t count, backlog;

	if (!reader->pending.limit)
		return load_acquire(&reader->ring->head) - reader->position;
	if (!reader->submission)
		return -1;
	count = load_acquire(&reader->submission->head.count);
	backlog = reader->pending_base + count - reader->position;
	if (count > reader->pending.limit || (int32_t)backlog < 0 ||
	    (count && backlog > reader->pending.depth))
		return -1;
	return backlog;
}

/* Returns false if the slot has been evicted. */
static bool take_slot(struct reader *reader, struct topic_slot *slot)
{
	*slot = reader->ring->slots[reader->position & reader->slot_mask];
	store_release(&reader->cursor->tail, ++reader->position);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (reader->evicts && load_acquire(&reader->ring->turn) != reader->turn) {
		sync_with_kernel(reader);
		if (load_acquire(&reader->ring->accepted) != reader->position)
			return false;
	}
	require(is_slot_valid(reader, slot));
	return true;
}

/* Returns false if the entry is invalid, or if a flush has missed the claim. */
static bool take_entry(struct reader *reader, uint32_t index, struct topic_slot *slot)
{
	const volatile struct topic_submission_entry *entry = &reader->submission->entries[index];
	const struct topic_pending *pending = &reader->pending;
	uint32_t claim = pending->claim_base + index + 1, offset = entry->offset;
	bool is_valid;

	slot->record = (struct topic_record){
		.sequence = pending->sequence + index,
		.ordinal = pending->ordinal + index,
		.publish_time_ns = entry->publish_time_ns,
		.source_time_ns = entry->source_time_ns,
		.publisher = pending->publisher,
		.size = entry->size,
	};
	if (slot->record.size < pending->min_size || slot->record.size > pending->max_size ||
	    offset > TOPIC_SUBMISSION_MAX_OFFSET) {
		sync_with_kernel(reader);
		return false;
	}
	is_valid = is_payload_valid(reader->submission->data + offset, slot->record.size,
				    slot->record.source_time_ns);

	store_release(&reader->cursor->pending_claim, claim);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (load_acquire(&reader->ring->turn) != reader->turn) {
		if (load_acquire(&reader->ring->turn) & 1)
			sync_with_kernel(reader);
		if (load_acquire(&reader->ring->pending.accepted) != claim)
			return false;
	}
	require(is_valid || reader->skips_payload_check);
	reader->position++;
	reader->in_place_count++;
	return true;
}

static bool take_oldest(struct reader *reader, uint32_t backlog, struct topic_slot *slot)
{
	uint32_t index = reader->position - reader->pending_base;

	if (reader->pending.limit && backlog > reader->cursor->peak)
		store_release(&reader->cursor->peak, backlog);
	return index < reader->pending.limit ? take_entry(reader, index, slot) :
					       take_slot(reader, slot);
}

static long get_empty_result(uint32_t state)
{
	if (state <= TOPIC_STATE_ATTACHED)
		return -EAGAIN;
	return state == TOPIC_STATE_DETACHED ? -ESTALE : 0;
}

static long take_refusal(struct reader *reader)
{
	struct topic_refusal refusal;

	check_result(try_ioctl(reader->fd, TOPIC_IOC_GET_REFUSAL, &refusal));
	return -(long)refusal.error;
}

static long take_from_ring(struct reader *reader, struct topic_slot *slot)
{
	const struct topic_ring *ring = reader->ring;

	for (;;) {
		uint32_t state = load_acquire(&ring->state);
		int backlog = count_backlog(reader);
		/* Loaded last: if @turn is unchanged, @backlog belongs to the adopted turn. */
		uint32_t turn = load_acquire(&ring->turn);

		if (state == TOPIC_STATE_REFUSED)
			return take_refusal(reader);
		if (turn != reader->turn && !(turn & 1))
			adopt_turn(reader, turn);
		else if (turn & 1 || backlog < 0)
			sync_with_kernel(reader);
		else if (!backlog)
			return get_empty_result(state);
		else if (take_oldest(reader, backlog, slot))
			break;
	}
	wake_publisher(reader);
	return reader->skips_payload_check ? 1 : slot->record.source_time_ns;
}

bool is_slot_valid(struct reader *reader, const struct topic_slot *slot)
{
	const void *payload = slot->payload;

	if (slot->record.ticket) {
		if (!reader->pool)
			reader->pool =
				map_shared(reader->fd, TOPIC_MMAP_POOL, POOL_MAP_SIZE, PROT_READ);
		payload = reader->pool + slot->reference.offset;
	}
	return is_payload_valid(payload, slot->record.size, slot->record.source_time_ns) ||
	       reader->skips_payload_check;
}

long acquire_message(struct reader *reader, uint32_t size, struct topic_slot *slot)
{
	size_t read_size =
		get_record_size(size > TOPIC_INLINE_SIZE ? sizeof(slot->reference) : size);
	long ret;

	if (reader->read_mode == BY_COPY)
		return receive_record(reader->fd, size, &slot->record);
	if (reader->read_mode != BY_REFERENCE)
		return take_from_ring(reader, slot);
	ret = to_negative_errno(read(reader->fd, slot, read_size));
	if (ret <= 0)
		return ret;
	require(is_slot_valid(reader, slot));
	return slot->record.source_time_ns;
}

void release_ticket(struct reader *reader, uint32_t ticket)
{
	if (!ticket)
		return;
	store_release(&reader->cursor->releases[reader->release_position++ & reader->release_mask],
		      ticket);
	wake_publisher(reader);
}

static long acquire_and_release(struct reader *reader, uint32_t size, struct topic_slot *slot)
{
	long tag = acquire_message(reader, size, slot);

	if (tag > 0)
		release_ticket(reader, slot->record.ticket);
	return tag;
}

long consume_message(struct reader *reader, uint32_t size)
{
	return acquire_and_release(reader, size, &(struct topic_slot){});
}

bool consume_range(struct reader *reader, long first_tag, long last_tag, uint32_t size)
{
	for (long tag = first_tag; tag <= last_tag; tag++) {
		long actual = consume_message(reader, size);

		if (actual != tag) {
			fprintf(stderr, "# expected tag %ld, got %ld\n", tag, actual);
			return false;
		}
	}
	return true;
}

long wait_and_consume(struct reader *reader, uint32_t size, struct topic_slot *slot)
{
	long tag;

	while ((tag = acquire_and_release(reader, size, slot)) == -EAGAIN)
		require(wait_for_events(reader->fd, POLLIN));
	return tag;
}
