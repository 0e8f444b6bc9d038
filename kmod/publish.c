// SPDX-License-Identifier: GPL-2.0
/* Stages payloads from user space and from loans for the fan-out, outside its lock. */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "abi.h"
#include "fanout.h"
#include "fd.h"
#include "loan.h"
#include "lockstep_schedule.h"
#include "pool_alloc.h"
#include "publish.h"

/* Bounds on one hold of the entry lock: messages, and slots filled if there are several. */
#define CHUNK 32
#define CHUNK_DELIVERIES 256

/* How much of a batch is copied to the pool before the first message is published. */
#define CHUNK_BYTES SZ_64K

/* Storage for one chunk of a batch. */
struct topic_stage {
	struct topic_message messages[CHUNK];
	struct topic_buffer *loans[CHUNK];
	struct topic_item items[CHUNK];
};

static_assert(sizeof(struct topic_stage) <= TOPIC_STAGE_BYTES);

/* The state of one publish call. */
struct batch {
	struct topic_publisher *pub;
	struct topic_item *blocked; /* the item that is waiting for free space */
	bool nowait;
	u64 deadline_ns;
	struct topic_result *result;
};

/* Returns the address to copy a payload of @size to. */
static __always_inline void *stage_copy(struct topic_publisher *pub, struct topic_item *item,
					u32 size)
{
	struct topic_buffer *buffer;

	if (likely(size < pub->ep.topic->inline_limit))
		return topic_item_set_inline(item);
	buffer = topic_pool_lend(pub->ep.pool, size, false);
	return IS_ERR(buffer) ? ERR_CAST(buffer) : topic_item_set_buffer(item, buffer);
}

static void unstage_copy(struct topic_publisher *pub, struct topic_item *item)
{
	if (item->buffer)
		topic_pool_return_buffer(pub->ep.pool, item->buffer);
}

static bool is_unblocked(void *arg)
{
	struct batch *batch = arg;

	return !topic_would_block(batch->pub, topic_item_get_bin(batch->blocked));
}

static int wait_until_unblocked(struct batch *batch)
{
	u64 deadline_ns = topic_convert_deadline(batch->deadline_ns);
	struct topic_endpoint *ep = &batch->pub->ep;
	int ret = 0;

	if (READ_ONCE(ep->session))
		ret = topic_session_wait_for_room(ep, is_unblocked, batch, deadline_ns);
	return ret ?: topic_endpoint_wait(ep, is_unblocked, batch, deadline_ns);
}

/* Publishes the items from index @sent on, waiting for full blocking queues. */
static noinline int send_rest(struct batch *batch, struct topic_item *items, int count, int sent,
			      int *error)
{
	int ret;

	while (sent < count) {
		batch->blocked = &items[sent];
		ret = batch->nowait ? -EAGAIN : wait_until_unblocked(batch);
		ret = ret ?: topic_fanout(batch->pub, items + sent, count - sent, batch->result);
		if (ret < 0) {
			*error = ret;
			break;
		}
		sent += ret;
	}
	return sent;
}

/* Returns the number of messages published, and sets @error if any remain. */
static __always_inline int send_items(struct batch *batch, struct topic_item *items, int count,
				      int *error)
{
	int sent = count == 1 ? topic_fanout_one(batch->pub, items, batch->result) :
				topic_fanout(batch->pub, items, count, batch->result);

	if (likely(sent == count))
		return sent;
	if (sent >= 0)
		return send_rest(batch, items, count, sent, error);
	*error = sent;
	return 0;
}

/* Publishes an @item that the caller has staged, and on success releases its buffer. */
int topic_publish_item(struct topic_publisher *pub, struct topic_item *item, bool nowait,
		       u64 deadline_ns, struct topic_result *result)
{
	struct batch batch = {
		.pub = pub, .nowait = nowait, .deadline_ns = deadline_ns, .result = result
	};
	int error = 0;

	send_items(&batch, item, 1, &error);
	return error;
}

/* Publishes all of @from as one message, and returns its size. */
ssize_t topic_publish_iter(struct topic_publisher *pub, struct iov_iter *from, u64 source_time_ns,
			   bool nowait, struct topic_result *result)
{
	struct batch batch = { .pub = pub, .nowait = nowait, .result = result };
	size_t size = iov_iter_count(from);
	struct topic_item item __uninitialized;
	int error = -EFAULT;
	void *payload;
	size_t copied;

	if (!topic_size_is_legal(pub->ep.topic, size))
		return -EMSGSIZE;
	payload = stage_copy(pub, &item, size);
	if (IS_ERR(payload))
		return PTR_ERR(payload);
	item.slot.record.size = size;
	item.slot.record.source_time_ns = source_time_ns;

	copied = copy_from_iter(payload, size, from);
	if (copied == size && send_items(&batch, &item, 1, &error))
		return size;

	/* io_uring tries again with the same iterator. */
	iov_iter_revert(from, copied);
	unstage_copy(pub, &item);
	return error;
}

/*
 * A payload that is hardly larger than a reference goes in the slot. One that needs only part of a
 * page is copied only once a backlog of such loans has formed, which would waste its memory.
 */
static void stage_loan_payload(struct topic_publisher *pub, struct topic_buffer *loan, u32 size,
			       struct topic_item *item)
{
	struct topic_bin *loan_bin = topic_buffer_get_bin(loan), *bin;
	const void *payload = topic_buffer_get_data(loan);
	const struct topic *topic = pub->ep.topic;
	struct topic_buffer *buffer;

	if (size < topic->inline_limit) {
		memcpy(topic_item_set_inline(item), payload, size);
		return;
	}
	loan->block->cost_bin = loan_bin;
	bin = topic_pool_get_bin(pub->ep.pool, size);
	if (bin->size < PAGE_SIZE && loan_bin->size == PAGE_SIZE) {
		if (READ_ONCE(loan_bin->used_count) <= topic->contract.loans) {
			loan->block->cost_bin = bin;
		} else {
			buffer = topic_pool_lend(pub->ep.pool, size, true);
			if (!IS_ERR(buffer)) {
				memcpy(topic_item_set_buffer(item, buffer), payload, size);
				return;
			}
		}
	}
	topic_item_set_buffer(item, loan);
}

static noinline int stage_loan(struct topic_publisher *pub, const struct topic_message *message,
			       struct topic_buffer **loan, struct topic_item *item)
{
	if (message->data)
		return -EINVAL;
	*loan = topic_loan_claim(pub, message->loan);
	if (!*loan)
		return -ENOENT;
	if (message->size > topic_buffer_get_bin(*loan)->size) {
		topic_loan_offer(pub, message->loan, *loan);
		return -EMSGSIZE;
	}
	stage_loan_payload(pub, *loan, message->size, item);
	return 0;
}

static noinline int stage_pooled(struct topic_publisher *pub, const void __user *data, u32 size,
				 struct topic_item *item)
{
	void *payload = stage_copy(pub, item, size);

	if (IS_ERR(payload))
		return PTR_ERR(payload);
	if (!copy_from_user(payload, data, size))
		return 0;
	unstage_copy(pub, item);
	return -EFAULT;
}

/* Sets @loan only if the message names one. */
static __always_inline int stage_message(struct topic_publisher *pub,
					 const struct topic_message *message,
					 struct topic_buffer **loan, struct topic_item *item)
{
	const void __user *data = u64_to_user_ptr(message->data);
	u32 size = message->size;

	if (unlikely(!topic_size_is_legal(pub->ep.topic, size)))
		return -EMSGSIZE;
	item->slot.record.size = size;
	item->slot.record.source_time_ns = message->source_time_ns;
	if (message->loan)
		return stage_loan(pub, message, loan, item);
	if (size >= pub->ep.topic->inline_limit)
		return stage_pooled(pub, data, size, item);
	/* Checking the object as well would double the message's cost. */
	if (size > TOPIC_INLINE_SIZE ||
	    topic_copy_from_user_bounded(topic_item_set_inline(item), data, size))
		return -EFAULT;
	return 0;
}

/* Releases what the fan-out did not: an unpublished message's copy, or a copied loan. */
static __always_inline void complete_message(struct topic_publisher *pub,
					     const struct topic_message *message,
					     struct topic_buffer **loan, struct topic_item *item,
					     bool sent)
{
	bool copied = !message->loan || item->buffer != *loan;

	if (unlikely(!sent) && copied)
		unstage_copy(pub, item);
	if (!message->loan)
		return;
	if (!sent) {
		topic_loan_offer(pub, message->loan, *loan);
		return;
	}
	if (copied)
		topic_pool_return_buffer(pub->ep.pool, *loan);
	topic_loan_retire(pub, message->loan);
}

static __always_inline int publish_one(struct batch *batch, const struct topic_message *message)
{
	struct topic_item item __uninitialized;
	struct topic_buffer *loan;
	int error, sent;

	error = stage_message(batch->pub, message, &loan, &item);
	if (unlikely(error))
		return error;
	sent = send_items(batch, &item, 1, &error);
	complete_message(batch->pub, message, &loan, &item, sent);
	return error;
}

/* Beside write_iter, because building an iterator is a tenth of a small message's cost. */
ssize_t topic_publish_write(struct file *file, const char __user *data, size_t size, loff_t *pos)
{
	struct topic_message message = { .data = (uintptr_t)data, .size = size };
	struct topic_result result = {};
	struct batch batch = { .pub = to_publisher(file->private_data),
			       .nowait = file->f_flags & O_NONBLOCK,
			       .result = &result };

	/* The VFS has kept the size below 2 GiB. */
	return publish_one(&batch, &message) ?: (ssize_t)size;
}

/* Publishes some of @count descriptions. Returns how many, and sets @error if it must stop. */
static int publish_chunk(struct batch *batch, struct topic_stage *stage, int count, int *error)
{
	struct topic_publisher *pub = batch->pub;
	/* Under a ceiling, a batch takes no more from other publishers than a single copy does. */
	int room = pub->ep.pool->ceiling ? 1 : CHUNK_BYTES;
	int staged, sent, ret, i;
	struct topic_buffer *buffer;
	u32 loans = 0;

	for (staged = 0; staged < count && room > 0; staged++) {
		const struct topic_message *message = &stage->messages[staged];

		ret = stage_message(pub, message, &stage->loans[staged], &stage->items[staged]);
		if (unlikely(ret)) {
			/* Retry in the next chunk, after the staged buffers are released. */
			if (staged)
				break;
			*error = ret;
			return 0;
		}
		loans += !!message->loan;
		buffer = stage->items[staged].buffer;
		if (buffer && (!message->loan || buffer != stage->loans[staged]))
			room -= topic_buffer_get_bin(buffer)->size;
	}

	sent = send_items(batch, stage->items, staged, error);
	for (i = loans ? 0 : sent; i < staged; i++)
		complete_message(pub, &stage->messages[i], &stage->loans[i], &stage->items[i],
				 i < sent);
	return sent;
}

/* Returns the number of messages published, and sets @error if any remain. */
static noinline int publish_many(struct batch *batch, const struct topic_message __user *messages,
				 u32 total, int *error)
{
	struct topic_publisher *pub = batch->pub;
	u32 subscribers = READ_ONCE(pub->ep.entry->endpoint_count[TOPIC_ROLE_SUBSCRIBER]);
	u32 chunk = clamp_t(u32, CHUNK_DELIVERIES / (subscribers ?: 1), 1, CHUNK);
	struct topic_stage *stage;
	size_t size;
	u32 sent = 0;

	/* Only the first batch allocates, or one that runs beside another. */
	stage = xchg(&pub->stage, NULL) ?: kmalloc(sizeof(*stage), GFP_KERNEL_ACCOUNT);
	if (!stage)
		*error = -ENOMEM;
	while (sent < total && !*error) {
		size = min(total - sent, chunk) * sizeof(*messages);
		size -= copy_from_user(stage->messages, messages + sent, size);
		if (size < sizeof(*messages))
			*error = -EFAULT;
		else if (fatal_signal_pending(current))
			*error = -EINTR;
		else
			sent += publish_chunk(batch, stage, size / sizeof(*messages), error);
		cond_resched();
	}
	kfree(xchg(&pub->stage, stage));
	return sent;
}

static int check_args(const struct topic *topic, const struct topic_publish *args)
{
	if (args->flags & ~(TOPIC_PUBLISH_NOWAIT | TOPIC_PUBLISH_LOAN | TOPIC_PUBLISH_HISTORY))
		return -EINVAL;
	if (args->count > TOPIC_MAX_BATCH)
		return -ERANGE;
	if (args->flags & TOPIC_PUBLISH_LOAN && !topic_size_is_legal(topic, args->loan_size))
		return -EMSGSIZE;
	return 0;
}

static __always_inline int put_outputs(struct topic_publish __user *argp,
				       const struct topic_publish *args)
{
	if (!user_write_access_begin(argp, sizeof(*argp)))
		return -EFAULT;
	unsafe_put_user(args->result.sequence, &argp->result.sequence, fault);
	unsafe_put_user(args->result.delivered, &argp->result.delivered, fault);
	unsafe_put_user(args->result.rejected, &argp->result.rejected, fault);
	unsafe_put_user(args->loan_size, &argp->loan_size, fault);
	unsafe_put_user(args->loan, &argp->loan, fault);
	unsafe_put_user(args->loan_offset, &argp->loan_offset, fault);
	user_write_access_end();
	return 0;
fault:
	user_write_access_end();
	return -EFAULT;
}

static __always_inline int get_inputs(struct topic_publish *args,
				      const struct topic_publish __user *argp)
{
	if (!user_read_access_begin(argp, sizeof(*argp)))
		return -EFAULT;
	unsafe_get_user(args->messages, &argp->messages, fault);
	unsafe_get_user(args->deadline_ns, &argp->deadline_ns, fault);
	unsafe_get_user(args->count, &argp->count, fault);
	unsafe_get_user(args->flags, &argp->flags, fault);
	unsafe_get_user(args->loan_size, &argp->loan_size, fault);
	user_read_access_end();
	return 0;
fault:
	user_read_access_end();
	return -EFAULT;
}

static __always_inline int get_message(struct topic_message *message,
				       const struct topic_message __user *from)
{
	if (!user_read_access_begin(from, sizeof(*from)))
		return -EFAULT;
	unsafe_get_user(message->data, &from->data, fault);
	unsafe_get_user(message->source_time_ns, &from->source_time_ns, fault);
	unsafe_get_user(message->size, &from->size, fault);
	unsafe_get_user(message->loan, &from->loan, fault);
	user_read_access_end();
	return 0;
fault:
	user_read_access_end();
	return -EFAULT;
}

/* As publish_many(), for TOPIC_PUBLISH_HISTORY. */
static noinline int publish_history(struct batch *batch,
				    const struct topic_message __user *messages, u32 total,
				    int *error)
{
	struct topic_message message;
	struct topic_buffer *loan;
	struct topic_item item;
	u32 sent;

	for (sent = 0; sent < total; sent++) {
		*error = fatal_signal_pending(current) ? -EINTR :
							 get_message(&message, &messages[sent]);
		*error = *error ?: stage_message(batch->pub, &message, &loan, &item);
		if (*error)
			break;
		*error = min(topic_fanout_history(batch->pub, &item, batch->result), 0);
		complete_message(batch->pub, &message, &loan, &item, !*error);
		if (*error)
			break;
		cond_resched();
	}
	return sent;
}

/*
 * Also clears the outputs, so that a read-only page fails the call before any message is published.
 */
static __always_inline int get_args(struct topic_publish *args, struct topic_publish __user *argp,
				    size_t size)
{
	int ret = likely(size == sizeof(*args)) ? get_inputs(args, argp) :
						  topic_copy_in(args, sizeof(*args), argp, size);

	if (ret)
		return ret;
	args->result = (struct topic_result){};
	args->loan = 0;
	args->loan_offset = 0;
	return put_outputs(argp, args);
}

long topic_publish_ioctl(struct file *file, struct topic_publish __user *argp, size_t size)
{
	struct topic_publisher *pub = to_publisher(file->private_data);
	struct topic_message message __uninitialized;
	struct topic_publish args __uninitialized;
	const struct topic_message __user *messages;
	struct batch batch;
	int error, sent = 0;

	error = get_args(&args, argp, size) ?: check_args(pub->ep.topic, &args);
	if (error)
		return error;
	messages = u64_to_user_ptr(args.messages);
	batch = (struct batch){
		.pub = pub,
		.nowait = args.flags & TOPIC_PUBLISH_NOWAIT || file->f_flags & O_NONBLOCK,
		.deadline_ns = args.deadline_ns,
		.result = &args.result,
	};

	if (unlikely(args.flags & TOPIC_PUBLISH_HISTORY)) {
		sent = publish_history(&batch, messages, args.count, &error);
	} else if (args.count == 1) {
		error = get_message(&message, messages) ?: publish_one(&batch, &message);
		sent = !error;
	} else if (args.count) {
		sent = publish_many(&batch, messages, args.count, &error);
	}
	if (!error && args.flags & TOPIC_PUBLISH_LOAN)
		error = topic_loan_create(pub, &args);

	if (put_outputs(argp, &args)) {
		topic_loan_cancel(pub, args.loan);
		error = -EFAULT;
	}
	/* After a message is published, an error would make the caller duplicate it. */
	if (sent)
		return sent;
	return error == -ERESTARTSYS ? -ERESTARTNOHAND : error;
}
