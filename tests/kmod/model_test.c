// SPDX-License-Identifier: MIT
/*
 * Applies the same random operations to the module and to a reference model of one topic name, and
 * compares every result, record, state and counter.
 */
#include "test.h"

#define PUBLISHER_COUNT 3
#define ENDPOINT_COUNT 9
#define MAX_DEPTH 6
#define MAX_HELD 3
#define MAX_HISTORY 5
#define MAX_SIZE (4 * PAGE)

struct slot_list {
	struct topic_slot slots[MAX_DEPTH + MAX_HELD];
	uint32_t count;
};

struct endpoint {
	bool is_open;
	bool armed;
	bool is_weak;
	int pending_refusal; /* the error that the next read returns, or 0 */
	char type; /* the type that a subscriber requires, or 0 */
	struct reader reader;
	struct submitter submitter;
	struct topic_status status; /* the expected status */
	struct slot_list queue;
	struct slot_list held;
	uint32_t
		stale_held_count; /* how many leading entries of @held belong to an earlier topic */
};

struct history {
	struct slot_list list;
	const struct endpoint *writer; /* NULL once the publisher has left */
	uint32_t replay_count;
};

static struct {
	bool exists;
	struct topic_contract contract;
	uint64_t sequence;
	/* Those that are not empty; the one that was written last comes first. */
	struct history histories[PUBLISHER_COUNT + TOPIC_MAX_DEPARTED_HISTORIES + 1];
	uint32_t history_count;
	struct endpoint *ring_owner; /* the only publisher that gets credit, or NULL */
} topic;

static struct endpoint endpoints[ENDPOINT_COUNT];
static uint64_t seed, random_state, step, last_tag;
static uint64_t submitted_count, in_place_count;

#define for_each_open(ep)                                                            \
	for (struct endpoint *ep = endpoints; ep < endpoints + ENDPOINT_COUNT; ep++) \
		if (ep->is_open)

#define expect_equal(expected, actual) check_equal(__LINE__, #actual, expected, actual)

static void check_equal(int line, const char *expression, long long expected, long long actual)
{
	if (expected == actual)
		return;
	fprintf(stderr, "# seed %llu, step %llu, line %d: %s is %lld, not %lld\n",
		(unsigned long long)seed, (unsigned long long)step, line, expression, actual,
		expected);
	abort();
}

static uint32_t get_random(uint32_t limit)
{
	return get_random_below(&random_state, limit);
}

static struct topic_slot remove_slot(struct slot_list *list, uint32_t index)
{
	struct topic_slot slot = list->slots[index];

	list->count--;
	memmove(&list->slots[index], &list->slots[index + 1], (list->count - index) * sizeof(slot));
	return slot;
}

/* The reference model. */

static bool is_publisher(const struct endpoint *ep)
{
	return ep < endpoints + PUBLISHER_COUNT;
}

static bool is_attached(const struct endpoint *ep)
{
	return ep->status.state == TOPIC_STATE_ATTACHED;
}

static bool is_passive(const struct endpoint *ep)
{
	return ep->status.queue.flags & TOPIC_SUB_PASSIVE;
}

static bool is_receiving(const struct endpoint *ep)
{
	return !is_publisher(ep) && is_attached(ep) && ep->status.enabled && ep->armed;
}

/* Counts the attached publishers, or else the attached active subscribers. */
static int count_attached(bool publishers, bool include_disabled)
{
	int count = 0;

	for_each_open(ep)
		count += is_publisher(ep) == publishers && is_attached(ep) && !is_passive(ep) &&
			 (ep->status.enabled || include_disabled);
	return count;
}

static uint32_t get_buffer_size(const struct topic_slot *slot)
{
	uint32_t size = slot->record.size;

	/* For all sizes in this test, the buffer size is the next power of two. */
	return size > TOPIC_INLINE_SIZE ? 2U << (31 - __builtin_clz(size - 1)) : 0;
}

/* Returns the pool bytes that @sub would pin if its queue were the @count messages at @slots. */
static uint64_t get_pinned_bytes(const struct endpoint *sub, const struct topic_slot *slots,
				 uint32_t count)
{
	uint64_t bytes = 0;

	for (uint32_t i = sub->stale_held_count; i < sub->held.count; i++)
		bytes += get_buffer_size(&sub->held.slots[i]);
	for (uint32_t i = 0; i < count; i++)
		bytes += get_buffer_size(&slots[i]);
	return bytes;
}

/* Returns whether @slot would fit if @sub's queue were the @count messages at @slots. */
static bool fits_in_slots(const struct endpoint *sub, const struct topic_slot *slot,
			  const struct topic_slot *slots, uint32_t count)
{
	const struct topic_queue_config *config = &sub->status.queue;
	uint64_t bytes = get_pinned_bytes(sub, slots, count);
	uint32_t pooled = sub->held.count;

	if (count == config->depth || !get_buffer_size(slot))
		return count < config->depth;
	for (uint32_t i = 0; i < count; i++)
		pooled += get_buffer_size(&slots[i]) > 0;
	return pooled < config->depth + config->max_held &&
	       (!bytes || !config->max_bytes || bytes + get_buffer_size(slot) <= config->max_bytes);
}

static bool fits_in_queue(const struct endpoint *sub, const struct topic_slot *slot)
{
	return fits_in_slots(sub, slot, sub->queue.slots, sub->queue.count);
}

static bool offer_message(struct endpoint *sub, struct topic_slot slot)
{
	struct topic_status *status = &sub->status;

	slot.record.ordinal = status->offered++;
	if (!fits_in_queue(sub, &slot) && fits_in_slots(sub, &slot, NULL, 0)) {
		if (status->queue.policy == TOPIC_POLICY_KEEP_LATEST) {
			status->overwritten += sub->queue.count;
			sub->queue.count = 0;
		}
		for (;
		     status->queue.policy == TOPIC_POLICY_DROP_OLDEST && !fits_in_queue(sub, &slot);
		     status->dropped++)
			remove_slot(&sub->queue, 0);
	}
	if (!fits_in_queue(sub, &slot)) {
		status->rejected++;
		return false;
	}
	sub->queue.slots[sub->queue.count++] = slot;
	if (status->peak < sub->queue.count)
		status->peak = sub->queue.count;
	return true;
}

static struct history remove_history(uint32_t index)
{
	struct history history = topic.histories[index];

	topic.history_count--;
	memmove(&topic.histories[index], &topic.histories[index + 1],
		(topic.history_count - index) * sizeof(history));
	return history;
}

static void add_to_history(const struct endpoint *pub, struct topic_slot slot)
{
	struct history history = { .writer = pub };

	for (uint32_t i = 0; i < topic.history_count; i++)
		if (topic.histories[i].writer == pub || !topic.contract.multi_publisher)
			history.list = remove_history(i).list;
	history.list.slots[history.list.count++] = slot;
	if (history.list.count > topic.contract.history)
		remove_slot(&history.list, 0);
	memmove(&topic.histories[1], &topic.histories[0], topic.history_count++ * sizeof(history));
	topic.histories[0] = history;
}

static void close_history(const struct endpoint *pub)
{
	uint32_t departed_count = 0;

	for (uint32_t i = 0; i < topic.history_count; i++) {
		if (topic.histories[i].writer == pub)
			topic.histories[i].writer = NULL;
		if (!topic.histories[i].writer && ++departed_count > TOPIC_MAX_DEPARTED_HISTORIES)
			remove_history(i--);
	}
}

static int fan_out(struct endpoint *pub, uint64_t tag, uint32_t size, struct topic_result *result)
{
	struct topic_slot slot = { .record = { .sequence = topic.sequence,
					       .source_time_ns = tag,
					       .publisher = pub->status.id,
					       .size = size } };

	if (!is_attached(pub) || !pub->status.enabled)
		return is_attached(pub) ? -ENOTCONN : -EPIPE;
	for_each_open(sub)
		if (is_receiving(sub) && sub->status.queue.policy == TOPIC_POLICY_BLOCK &&
		    !fits_in_queue(sub, &slot))
			return -EAGAIN;

	for_each_open(sub) {
		if (is_receiving(sub)) {
			bool is_accepted = offer_message(sub, slot);

			result->delivered += is_accepted && !is_passive(sub);
			result->rejected += !is_accepted && !is_passive(sub);
			sub->armed = !(sub->status.queue.flags & TOPIC_SUB_ONE_SHOT);
		}
	}
	if (topic.contract.history)
		add_to_history(pub, slot);
	result->sequence = topic.sequence++;
	pub->status.published++;
	return 0;
}

static int compare_sequences(const void *a, const void *b)
{
	return ((const struct topic_record *)a)->sequence -
	       ((const struct topic_record *)b)->sequence;
}

/* Selects the message of @history that has @age, if all newer ones are selected and it fits. */
static void select_for_replay(const struct endpoint *sub, struct history *history, uint32_t age,
			      struct slot_list *selected)
{
	const struct topic_slot *slot;

	if (history->replay_count != age || age >= history->list.count)
		return;
	slot = &history->list.slots[history->list.count - 1 - age];
	if (fits_in_slots(sub, slot, selected->slots, selected->count)) {
		selected->slots[selected->count++] = *slot;
		history->replay_count++;
	}
}

/* If @is_reattaching, all messages that are not replayed count as rejected. */
static void replay_history(struct endpoint *sub, bool is_reattaching)
{
	struct slot_list selected = {};
	uint64_t lost_count = 0;

	for (uint32_t age = 0; age < sub->status.queue.history; age++)
		for (int is_preferred = 1; is_preferred >= 0; is_preferred--)
			for (uint32_t i = 0; i < topic.history_count; i++)
				if ((!i || topic.histories[i].writer) == is_preferred)
					select_for_replay(sub, &topic.histories[i], age, &selected);
	for (uint32_t i = 0; i < topic.history_count; i++) {
		lost_count += sub->status.queue.history && !topic.histories[i].replay_count;
		topic.histories[i].replay_count = 0;
	}
	if (is_reattaching)
		lost_count = topic.sequence - selected.count;
	sub->status.offered += lost_count;
	sub->status.rejected += lost_count;

	qsort(selected.slots, selected.count, sizeof(*selected.slots), compare_sequences);
	for (uint32_t i = 0; i < selected.count; i++)
		require(offer_message(sub, selected.slots[i]));
}

static int get_refusal(const struct endpoint *sub, const struct topic_contract *contract)
{
	if (sub->type && sub->type != contract->type[0])
		return EPROTOTYPE;
	return sub->status.queue.policy == TOPIC_POLICY_BLOCK && !contract->blocking ? EPERM : 0;
}

static void try_attach(struct endpoint *sub, bool is_reattaching)
{
	struct topic_status *status = &sub->status;

	status->state = TOPIC_STATE_WAITING;
	status->error = 0;
	if (!topic.exists)
		return;
	status->error = get_refusal(sub, &topic.contract);
	sub->pending_refusal = status->error ?: sub->pending_refusal;
	status->state = status->error ? TOPIC_STATE_REFUSED : TOPIC_STATE_ATTACHED;
	if (!status->error && status->enabled && !(status->queue.flags & TOPIC_SUB_ONE_SHOT))
		replay_history(sub, is_reattaching);
}

static void end_topic(enum topic_state state)
{
	const uint32_t mask =
		TOPIC_SUB_REATTACHES | TOPIC_SUB_ONE_SHOT | TOPIC_SUB_WEAK | TOPIC_SUB_PASSIVE;

	for_each_open(sub) {
		if (sub->status.state == TOPIC_STATE_DETACHED && sub->status.enabled &&
		    (sub->status.queue.flags & mask) == TOPIC_SUB_REATTACHES &&
		    !get_refusal(sub, &topic.contract)) {
			sub->status.offered += topic.sequence;
			sub->status.rejected += topic.sequence;
		}
	}
	memset(&topic, 0, sizeof(topic));
	for_each_open(ep) {
		if (is_attached(ep))
			ep->status.state = state;
		else if (ep->status.state == TOPIC_STATE_REFUSED)
			try_attach(ep, false);
	}
}

static bool keeps_topic(const struct endpoint *ep)
{
	return is_attached(ep) && !is_passive(ep) && !ep->is_weak;
}

static bool can_all_follow(const struct topic_contract *contract)
{
	for_each_open(sub)
		if (keeps_topic(sub) && (!(sub->status.queue.flags & TOPIC_SUB_REATTACHES) ||
					 get_refusal(sub, contract)))
			return false;
	return true;
}

static void detach_endpoint(struct endpoint *ep)
{
	ep->status.state = TOPIC_STATE_SHUT_DOWN;
	ep->status.error = 0;
	close_history(ep);
	for_each_open(other)
		if (keeps_topic(other))
			return;
	end_topic(TOPIC_STATE_DETACHED);
}

/* Returns the result of reading @sub's empty queue. */
static int get_empty_result(const struct endpoint *sub)
{
	const int results[] = { -EAGAIN, -EAGAIN, 0, 0, -ESTALE, -EAGAIN };

	return -sub->pending_refusal ?: results[sub->status.state];
}

/* The error of TOPIC_IOC_GET_CREDIT for @size, or 0 if nothing but memory can prevent credit. */
static int get_credit_error(const struct endpoint *pub, uint32_t size)
{
	struct topic_slot slot = { .record.size = size };

	if (!is_attached(pub) || !pub->status.enabled)
		return is_attached(pub) ? -ENOTCONN : -EPIPE;
	if (topic.ring_owner && topic.ring_owner != pub)
		return -EBUSY;
	for_each_open(sub) {
		const struct topic_queue_config *config = &sub->status.queue;

		if (is_receiving(sub) &&
		    (config->flags & TOPIC_SUB_ONE_SHOT ||
		     (config->policy == TOPIC_POLICY_BLOCK && !fits_in_queue(sub, &slot))))
			return -EAGAIN;
	}
	return 0;
}

/* Operations, each applied to both the model and the module. */

static void do_create(struct endpoint *pub)
{
	struct options options = { "t", .contract = { .type = { 'A' + !get_random(4) } } };
	bool conflicts = topic.exists && options.contract.type[0] != topic.contract.type[0];
	int publisher_count = count_attached(true, true), expected = 0, fd;

	options.flags =
		get_random(2) ? TOPIC_CREATE_REPLACE : get_random(2) * TOPIC_CREATE_AUTO_REPLACE;
	if (conflicts || !topic.exists) {
		options.contract.max_size = MAX_SIZE;
		options.contract.multi_publisher = get_random(2);
		options.contract.blocking = get_random(2);
		options.contract.history = get_random(MAX_HISTORY + 1);
	}
	if (conflicts && options.flags && !publisher_count &&
	    (options.flags == TOPIC_CREATE_REPLACE || can_all_follow(&options.contract)))
		end_topic(TOPIC_STATE_DETACHED);
	else if (conflicts)
		expected = -EPROTOTYPE;
	else if (publisher_count && !topic.contract.multi_publisher)
		expected = -EBUSY;

	if (!topic.exists) {
		topic.exists = true;
		topic.contract = options.contract;
		for_each_open(sub)
			if (sub->status.state == TOPIC_STATE_WAITING)
				try_attach(sub, false);
	}
	fd = open_publisher(&options);
	expect_equal(expected, fd < 0 ? fd : 0);
	if (fd < 0)
		return;
	*pub = (struct endpoint){
		.is_open = true,
		.reader = { .fd = fd, .pool = map_pool_writable(fd) },
		.status = { .id = get_status(fd).id, .state = TOPIC_STATE_ATTACHED, .enabled = 1 },
	};
}

static void do_subscribe(struct endpoint *sub)
{
	struct options options = { "t", .contract = { .type = { get_random(4) ? 0 : 'A' } } };
	struct topic_queue_config *queue = &options.queue;

	queue->policy = get_random(4);
	queue->depth = 1 + get_random(MAX_DEPTH);
	queue->max_held = 1 + get_random(MAX_HELD);
	queue->max_bytes = get_random(2) ? 0 : (get_random(4) ? PAGE : 256) * (1 + get_random(10));
	if (queue->policy != TOPIC_POLICY_BLOCK && !get_random(4))
		queue->flags |= TOPIC_SUB_PASSIVE;
	queue->flags |=
		(get_random(4) ? TOPIC_SUB_REATTACHES : 0) | (get_random(4) ? 0 : TOPIC_SUB_WEAK);
	if (get_random(8))
		queue->history = get_random(MAX_HISTORY + 2);
	else
		queue->flags |= TOPIC_SUB_ONE_SHOT;

	*sub = (struct endpoint){
		.armed = !(queue->flags & TOPIC_SUB_ONE_SHOT),
		.is_weak = queue->flags & TOPIC_SUB_WEAK,
		.type = options.contract.type[0],
		.status = { .enabled = 1, .queue = *queue },
	};
	try_attach(sub, false);
	if (sub->status.error) {
		expect_equal(-(int)sub->status.error, open_subscriber(&options));
		return;
	}
	sub->reader = open_reader(get_random(2) ? IN_PLACE : get_random(IN_PLACE), &options);
	sub->is_open = true;
}

static void do_publish(struct endpoint *pub)
{
	const uint32_t sizes[] = {
		0, INLINE_SIZE, TOPIC_INLINE_SIZE, 324, PAGE, 2 * PAGE, MAX_SIZE
	};
	uint32_t size = sizes[get_random(ARRAY_SIZE(sizes))],
		 count = get_random(4) ? 1 : 1 + get_random(9);
	int fd = pub->reader.fd, sent = 0, error = 0;
	uint64_t tag = last_tag + 1;
	struct topic_publish args = {};
	struct topic_result result = {};

	last_tag += count;
	while (sent < count && !(error = fan_out(pub, tag + sent, size, &result)))
		sent++;
	if (count == 1 && is_attached(pub) && get_random(2)) {
		struct loan loan = acquire_loan(fd, size);

		fill_payload(pub->reader.pool + loan.offset, size, tag);
		expect_equal(sent ?: error, try_commit_loan(fd, loan.id, tag, size));
		expect_equal(sent ? -ENOENT : 0, try_ioctl(fd, TOPIC_IOC_CANCEL_LOAN, loan.id));
		return;
	}
	expect_equal(sent ?: error, try_publish_batch(fd, tag, count, size, &args));
	expect_equal(result.sequence, args.result.sequence);
	expect_equal(result.delivered, args.result.delivered);
	expect_equal(result.rejected, args.result.rejected);
}

/* Publishes one message through the submission ring, if the kernel gives credit for it. */
static void submit_one(struct endpoint *pub, uint32_t size)
{
	struct submitter *submitter = &pub->submitter;
	int expected_error = get_credit_error(pub, size), error;
	struct topic_result expected = {}, actual;

	if (!submitter->ring)
		*submitter = create_submitter(pub->reader.fd);
	error = try_submit(submitter, ++last_tag, size);
	/* A queue's free bytes are divided among the size classes, which may leave none for @size. */
	if (error == -EAGAIN && !expected_error && size > TOPIC_INLINE_SIZE)
		return;
	expect_equal(expected_error, error);
	if (error)
		return;

	topic.ring_owner = pub;
	submitted_count++;
	actual = get_entry_result(submitter);
	expect_equal(0, fan_out(pub, last_tag, size, &expected));
	expect_equal(expected.sequence, actual.sequence);
	expect_equal(expected.delivered, actual.delivered);
	expect_equal(expected.rejected, actual.rejected);
}

static void do_close_topic(struct endpoint *pub)
{
	if (is_attached(pub))
		end_topic(TOPIC_STATE_CLOSED);
	expect_equal(pub->status.state == TOPIC_STATE_CLOSED ? 0 : -EPIPE,
		     try_ioctl(pub->reader.fd, TOPIC_IOC_CLOSE_TOPIC, 0));
}

static void do_receive(struct endpoint *sub)
{
	uint64_t old_in_place_count = sub->reader.in_place_count;
	struct topic_slot expected, slot;
	bool in_place;

	if (!sub->queue.count || sub->pending_refusal) {
		expect_equal(get_empty_result(sub), acquire_message(&sub->reader, 0, &slot));
		sub->pending_refusal = 0;
		return;
	}
	/* topic_pending.depth assumes a reader that stays within max_held, as the library does. */
	if (sub->held.count >= sub->status.queue.max_held && sub->reader.ring->pending.limit)
		check_result(try_ioctl(sub->reader.fd, TOPIC_IOC_SYNC, 0));
	expected = remove_slot(&sub->queue, 0);
	sub->status.received++;
	expect_equal(expected.record.source_time_ns,
		     acquire_message(&sub->reader, expected.record.size, &slot));
	expect_equal(expected.record.sequence, slot.record.sequence);
	expect_equal(expected.record.ordinal, slot.record.ordinal);
	expect_equal(expected.record.publisher, slot.record.publisher);
	expect_equal(expected.record.size, slot.record.size);
	in_place = sub->reader.in_place_count != old_in_place_count;
	in_place_count += in_place;
	expect_equal(get_buffer_size(&expected) && sub->reader.read_mode != BY_COPY && !in_place,
		     slot.record.ticket != 0);
	if (slot.record.ticket)
		sub->held.slots[sub->held.count++] = slot;
}

static void do_release(struct endpoint *sub)
{
	struct topic_slot slot;
	uint32_t index;

	if (!sub->held.count)
		return;
	/*
	 * A policy that depends on pinned bytes is applied at the flush, so a release before that
	 * would save messages that the model has counted as lost already.
	 */
	if (sub->reader.ring->pending.limit && !sub->reader.ring->pending.depth)
		check_result(try_ioctl(sub->reader.fd, TOPIC_IOC_SYNC, 0));
	index = get_random(sub->held.count);
	slot = remove_slot(&sub->held, index);
	if (index < sub->stale_held_count)
		sub->stale_held_count--;
	else
		expect_equal(true, is_slot_valid(&sub->reader, &slot));
	release_ticket(&sub->reader, slot.record.ticket);
}

/* Mixes entries with the readers' steps that need no system call, so that entries stay pending. */
static void do_submit(struct endpoint *pub)
{
	const uint32_t sizes[] = { 0,	INLINE_SIZE, TOPIC_INLINE_SIZE, TOPIC_INLINE_SIZE + 1,
				   324, PAGE };
	uint32_t size = sizes[get_random(ARRAY_SIZE(sizes))];

	for (uint32_t remaining = 1 + get_random(12); remaining; remaining--) {
		if (!get_random(4))
			size = sizes[get_random(ARRAY_SIZE(sizes))];
		submit_one(pub, size);
		for_each_open(sub)
			for (int i = sub->reader.read_mode == IN_PLACE ? get_random(4) : 0; i; i--)
				(get_random(4) ? do_receive : do_release)(sub);
	}
}

static void do_reattach(struct endpoint *sub)
{
	int expected = sub->queue.count ? -EBUSY : 0;

	if (sub->status.state == TOPIC_STATE_SHUT_DOWN)
		expected = -EPIPE;
	else if (sub->status.state <= TOPIC_STATE_ATTACHED)
		expected = -EISCONN;
	if (!expected) {
		sub->stale_held_count = sub->held.count;
		if (sub->status.state == TOPIC_STATE_REFUSED)
			sub->pending_refusal = 0;
		try_attach(sub, sub->status.state != TOPIC_STATE_REFUSED);
	}
	expect_equal(expected, reattach_reader(&sub->reader));
}

static void do_arm(struct endpoint *sub)
{
	bool one_shot = sub->status.queue.flags & TOPIC_SUB_ONE_SHOT, armed = get_random(4);

	if (one_shot)
		sub->armed = armed;
	expect_equal(one_shot ? 0 : -EINVAL, try_ioctl(sub->reader.fd, TOPIC_IOC_ARM, armed));
}

static void do_enable(struct endpoint *ep)
{
	bool is_shut_down = ep->status.state == TOPIC_STATE_SHUT_DOWN, enabled = get_random(5);

	if (!is_shut_down)
		ep->status.enabled = enabled;
	expect_equal(is_shut_down ? -EPIPE : 0,
		     try_ioctl(ep->reader.fd, TOPIC_IOC_ENABLE, enabled));
}

static void do_shut_down(struct endpoint *ep)
{
	detach_endpoint(ep);
	expect_equal(0, try_ioctl(ep->reader.fd, TOPIC_IOC_SHUTDOWN, 0));
}

static void do_close(struct endpoint *ep)
{
	detach_endpoint(ep);
	ep->is_open = false;
	if (topic.ring_owner == ep)
		topic.ring_owner = NULL;
	unmap_submitter(&ep->submitter);
	close_reader(&ep->reader);
}

static void do_random_operation(struct endpoint *ep)
{
	/* @weights are percentages, for a subscriber and for a publisher. */
	static const struct {
		void (*run)(struct endpoint *ep);
		int weights[2];
	} operations[] = {
		{ do_publish, { 0, 50 } }, { do_submit, { 0, 28 } },  { do_close_topic, { 0, 2 } },
		{ do_receive, { 52, 0 } }, { do_release, { 18, 0 } }, { do_reattach, { 14, 0 } },
		{ do_arm, { 6, 0 } },	   { do_enable, { 5, 7 } },   { do_shut_down, { 1, 1 } },
		{ do_close, { 4, 12 } },
	};
	int choice = get_random(100), i = 0;

	if (!ep->is_open) {
		(is_publisher(ep) ? do_create : do_subscribe)(ep);
		return;
	}
	while ((choice -= operations[i].weights[is_publisher(ep)]) >= 0)
		i++;
	operations[i].run(ep);
}

static void check_endpoint(const struct endpoint *ep)
{
	/*
	 * Poll first, because TOPIC_IOC_STATUS makes the kernel process a mapped reader's cursor.
	 */
	bool readable = get_pending_events(ep->reader.fd, POLLIN) & POLLIN;
	struct topic_status actual = get_status(ep->reader.fd);
	struct topic_peers peers = get_peers(ep->reader.fd);

	expect_equal(!is_publisher(ep) && (ep->queue.count || get_empty_result(ep) != -EAGAIN),
		     readable);
	expect_equal(ep->status.state, actual.state);
	expect_equal(ep->status.enabled, actual.enabled);
	expect_equal(ep->status.error, actual.error);
	expect_equal(ep->status.published, actual.published);
	expect_equal(ep->status.offered, actual.offered);
	expect_equal(ep->status.received, actual.received);
	expect_equal(ep->status.rejected, actual.rejected);
	expect_equal(ep->status.dropped, actual.dropped);
	expect_equal(ep->status.overwritten, actual.overwritten);
	expect_equal(ep->status.peak, actual.peak);
	expect_equal(ep->queue.count, actual.queued);
	expect_equal(ep->held.count, actual.held);
	expect_equal(get_pinned_bytes(ep, ep->queue.slots, ep->queue.count), actual.pinned_bytes);
	expect_equal(is_attached(ep) ? count_attached(!is_publisher(ep), false) : 0,
		     peers.joined - peers.left - peers.died);
}

static void check_all(void)
{
	struct topic_info info = {};

	for_each_open(ep)
		check_endpoint(ep);
	expect_equal(topic.exists ? 0 : -ENOENT, try_describe_topic("t", &info));
	expect_equal(topic.sequence, info.messages);
	expect_equal(count_attached(true, false), info.publishers);
	expect_equal(count_attached(false, false), info.subscribers);
}

TEST(module_matches_the_reference_model)
{
	uint64_t quota_used = get_limits().quota_used;

	for (seed = 1; seed <= SCALE_ITERATIONS(24); seed++) {
		random_state = seed;
		for (step = 0; step < 1500; step++) {
			do_random_operation(&endpoints[get_random(ENDPOINT_COUNT)]);
			/*
			 * Odd seeds check rarely, so that publishes must process the readers'
			 * cursors.
			 */
			if (seed % 2 == 0 || step % 16 == 0)
				check_all();
		}
		for_each_open(ep)
			do_close(ep);
		check_all();
		ASSERT_EQ(quota_used, get_limits().quota_used);
	}
	TH_LOG("%llu entries were submitted, and %llu taken in place",
	       (unsigned long long)submitted_count, (unsigned long long)in_place_count);
	EXPECT_LT(SCALE_ITERATIONS(2400), submitted_count);
	EXPECT_LT(SCALE_ITERATIONS(240), in_place_count);
}

TEST_HARNESS_MAIN
