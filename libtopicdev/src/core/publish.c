// SPDX-License-Identifier: MIT
/* Publishing copies and loans. */
#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "deadline.h"
#include "base/error.h"
#include "loan.h"
#include "plain_struct.h"
#include "publish_error.h"
#include "publisher_conversion.h"

/* The maximum number of messages in one system call. */
#define IOCTL_CHUNK_SIZE 256

/* The maximum number of entries in one commit, so that subscribers can start to read early. */
#define COMMIT_CHUNK_SIZE 32

static void add_result(struct topicdev_result *to, const struct topic_result *from)
{
	to->sequence = from->sequence;
	to->matched += from->delivered + from->rejected;
	to->delivered += from->delivered;
	to->rejected += from->rejected;
}

/* Adds the result of the last @count entries that were committed. */
static __always_inline void add_credit_result(struct topicdev_result *to,
					      const struct td_credit *credit, uint32_t count)
{
	const struct topic_result *entry_result = &credit->granted.result;

	add_result(to,
		   &(struct topic_result){ .sequence = entry_result->sequence + credit->count - 1,
					   .delivered = entry_result->delivered * count,
					   .rejected = entry_result->rejected * count });
}

static __attribute__((noinline)) int publish_by_ioctl(struct topicdev_publisher *publisher,
						      const void *data, size_t size,
						      struct topicdev_result *result)
{
	struct topic_message message = { .data = (uintptr_t)data, .size = td_clamp_size(size) };
	struct topic_publish args = { .messages = (uintptr_t)&message, .count = 1 };
	int ret = ioctl(publisher->handle.fd, TOPIC_IOC_PUBLISH, &args);

	if (result) {
		*result = (struct topicdev_result){};
		add_result(result, &args.result);
	}
	return ret < 0 ? td_fail_publish(publisher, errno, size) : 0;
}

static __attribute__((noinline)) int publish_by_syscall(struct topicdev_publisher *publisher,
							const void *data, size_t size,
							struct topicdev_result *result)
{
	/* write() is faster than the ioctl, but SA_RESTART would keep a signal from ending a wait. */
	if (result || publisher->may_block || size > INT32_MAX)
		return publish_by_ioctl(publisher, data, size, result);
	/* libc's write() is a cancellation point, which costs two atomic operations with threads. */
	if (syscall(SYS_write, publisher->handle.fd, data, size) < 0)
		return td_fail_publish(publisher, errno, size);
	return 0;
}

/* Returns whether the message was published through the submission ring. */
static __always_inline bool submit_one(struct td_credit *credit, const void *data, size_t size,
				       struct topicdev_result *result)
{
	if (!td_credit_append(credit, credit->count, data, size, td_get_local_time_ns(), 0) ||
	    !td_credit_commit(credit, credit->count + 1))
		return false;
	if (result) {
		*result = (struct topicdev_result){};
		add_credit_result(result, credit, 1);
	}
	return true;
}

/* Releases the credit's lock. */
static __attribute__((noinline)) int renew_and_publish(struct topicdev_publisher *publisher,
						       const void *data, size_t size,
						       struct topicdev_result *result)
{
	struct td_credit *credit = &publisher->credit;
	enum td_credit_action action = td_credit_renew(credit, publisher->handle.fd, size);
	int ret = 0;

	if (action != TD_CREDIT_APPEND || !submit_one(credit, data, size, result))
		ret = publish_by_syscall(publisher, data, size, result);
	if (action == TD_CREDIT_SYSCALL_AND_REQUEST && !ret)
		td_credit_request(credit, publisher->handle.fd, size);
	td_credit_unlock(credit);
	return ret;
}

/* Releases the credit's lock. */
static __attribute__((noinline)) int publish_with_credit(struct topicdev_publisher *publisher,
							 const void *data, size_t size,
							 struct topicdev_result *result)
{
	if (unlikely(!submit_one(&publisher->credit, data, size, result)))
		return renew_and_publish(publisher, data, size, result);
	td_credit_unlock(&publisher->credit);
	return 0;
}

static __always_inline int publish_bytes(struct topicdev_publisher *publisher, const void *data,
					 size_t size, struct topicdev_result *result)
{
	struct td_credit *credit = &publisher->credit;

	if (!td_credit_skip(credit) && td_credit_allows_size(credit, data, size) &&
	    td_credit_try_lock(credit))
		return publish_with_credit(publisher, data, size, result);
	return publish_by_syscall(publisher, data, size, result);
}

static int check_loan(const struct topicdev_publisher *publisher,
		      const struct topicdev_outgoing *message)
{
	if (((struct td_loan *)message->loan)->publisher != publisher)
		return td_fail(EINVAL, "the loan belongs to another publisher");
	if (message->size > message->loan->size)
		return td_fail(EMSGSIZE, "cannot commit %zu bytes of a loan of %zu", message->size,
			       message->loan->size);
	return 0;
}

/* Publishes up to IOCTL_CHUNK_SIZE messages. The caller has set the deadline and flags in @args. */
static int publish_chunk(struct topicdev_publisher *publisher, struct topic_publish *args,
			 const struct topicdev_outgoing *messages, uint32_t count)
{
	struct topic_message converted[IOCTL_CHUNK_SIZE];
	struct td_loan *loan = NULL;
	uint32_t converted_count;
	int ret = 0;

	for (converted_count = 0; converted_count < count; converted_count++) {
		const struct topicdev_outgoing *message = &messages[converted_count];

		loan = (struct td_loan *)message->loan;
		ret = loan ? check_loan(publisher, message) : 0;
		if (ret)
			break;
		converted[converted_count] = (struct topic_message){
			.data = loan ? 0 : (uintptr_t)message->data,
			.source_time_ns = message->source_time_ns,
			.size = td_clamp_size(message->size),
			.loan = loan ? loan->id : 0,
		};
	}
	if (!converted_count)
		return ret;

	args->count = converted_count;
	args->messages = (uintptr_t)converted;
	args->flags &= ~TOPIC_PUBLISH_LOAN;
	/* A commit also borrows the next loan, which saves a system call for each message. */
	if (loan && !ret && !__atomic_load_n(&publisher->spare_loan, __ATOMIC_RELAXED)) {
		args->flags |= TOPIC_PUBLISH_LOAN;
		args->loan_size = loan->public.size;
	}
	ret = ioctl(publisher->handle.fd, TOPIC_IOC_PUBLISH, args);
	if (ret < 0)
		return td_fail_publish(publisher, errno, messages->size);
	if (args->loan && !td_map_loan(publisher, args, &loan))
		topicdev_cancel((struct topicdev_loan *)td_swap_spare_loan(publisher, loan));
	return ret;
}

/* The progress of one topicdev_publish_batch() call. */
struct batch {
	struct topicdev_publisher *publisher;
	const struct topicdev_outgoing *next;
	const struct topicdev_outgoing *end;
	struct topic_publish args;
	struct topicdev_result result;
};

static uint32_t count_remaining(const struct batch *batch, uint32_t limit)
{
	uint32_t count = batch->end - batch->next;

	return count < limit ? count : limit;
}

/* Publishes up to @limit messages. Returns 1 if all were published, 0 if only some, or an error. */
static int publish_batch_by_ioctl(struct batch *batch, uint32_t limit)
{
	uint32_t count = count_remaining(batch, limit);
	int ret = publish_chunk(batch->publisher, &batch->args, batch->next, count);

	if (ret < 0)
		return ret;
	add_result(&batch->result, &batch->args.result);
	batch->next += ret;
	return (uint32_t)ret == count;
}

static bool can_submit(const struct td_credit *credit, const struct topicdev_outgoing *message)
{
	return !message->loan && td_credit_allows_size(credit, message->data, message->size);
}

/* Returns whether any message was published through the submission ring. */
static bool submit_many(struct batch *batch)
{
	struct td_credit *credit = &batch->publisher->credit;
	uint32_t limit = count_remaining(batch, COMMIT_CHUNK_SIZE), count;
	const struct topicdev_outgoing *message = batch->next;
	uint64_t now_ns = td_get_local_time_ns();

	for (count = 0; count < limit; count++, message++)
		if (!can_submit(credit, message) ||
		    !td_credit_append(credit, credit->count + count, message->data, message->size,
				      now_ns, message->source_time_ns))
			break;
	if (!count || !td_credit_commit(credit, credit->count + count))
		return false;
	add_credit_result(&batch->result, credit, count);
	batch->next = message;
	return true;
}

/* A long batch justifies a request for credit, regardless of the backoff. */
static bool is_long_batch(const struct batch *batch)
{
	return batch->end - batch->next > COMMIT_CHUNK_SIZE;
}

/* Publishes the first message by ioctl to wake the subscribers, which then read concurrently. */
static int start_long_batch(struct batch *batch)
{
	struct td_credit *credit = &batch->publisher->credit;
	int ret = publish_batch_by_ioctl(batch, 1);

	if (ret <= 0)
		return ret;
	if (can_submit(credit, batch->next) &&
	    !td_credit_request_or_map(credit, batch->publisher->handle.fd, batch->next->size) &&
	    submit_many(batch)) {
		store_relaxed(&credit->skip_count, 0);
		return 1;
	}
	return publish_batch_by_ioctl(batch, IOCTL_CHUNK_SIZE);
}

/* Publishes part of @batch. Requires the credit's lock. Returns as publish_batch_by_ioctl(). */
static int publish_batch_with_credit(struct batch *batch)
{
	struct td_credit *credit = &batch->publisher->credit;
	int fd = batch->publisher->handle.fd, ret;
	uint32_t size = batch->next->size;
	enum td_credit_action action;

	if (td_credit_is_open(credit) && submit_many(batch))
		return 1;
	if (is_long_batch(batch) && !td_credit_is_open(credit))
		return start_long_batch(batch);
	action = td_credit_renew(credit, fd, size);
	if (action == TD_CREDIT_APPEND && submit_many(batch))
		return 1;
	ret = publish_batch_by_ioctl(batch, IOCTL_CHUNK_SIZE);
	if (action == TD_CREDIT_SYSCALL_AND_REQUEST && ret > 0)
		td_credit_request(credit, fd, size);
	return ret;
}

static bool try_lock_credit(struct batch *batch)
{
	struct td_credit *credit = &batch->publisher->credit;

	return can_submit(credit, batch->next) &&
	       (is_long_batch(batch) || !td_credit_skip(credit)) && td_credit_try_lock(credit);
}

/* @flags is 0 or TOPIC_PUBLISH_HISTORY, which the submission ring cannot express. */
static int publish_batch(struct topicdev_publisher *publisher,
			 const struct topicdev_outgoing *messages, size_t count, int64_t timeout_ns,
			 struct topicdev_result *result, uint32_t flags)
{
	struct batch batch = {
		.publisher = publisher,
		.next = messages,
		.args = { .deadline_ns = td_get_deadline(timeout_ns),
			  .flags = timeout_ns ? flags : flags | TOPIC_PUBLISH_NOWAIT },
	};
	int ret = 1;

	if (count > TOPIC_MAX_BATCH)
		ret = td_fail(ERANGE, "a batch of %zu messages is over the limit of %d", count,
			      TOPIC_MAX_BATCH);
	else if (count)
		batch.end = messages + count;

	while (ret > 0 && count && batch.next != batch.end) {
		if (!flags && try_lock_credit(&batch)) {
			ret = publish_batch_with_credit(&batch);
			td_credit_unlock(&publisher->credit);
		} else {
			ret = publish_batch_by_ioctl(&batch, IOCTL_CHUNK_SIZE);
		}
	}
	if (result)
		*result = batch.result;
	return ret < 0 && batch.next == messages ? ret : (int)(batch.next - messages);
}

static int publish_converted_message(struct topicdev_publisher *publisher,
				     const struct topicdev_outgoing *message, void *buffer,
				     int64_t timeout_ns, struct topicdev_result *total,
				     uint32_t flags)
{
	struct topicdev_outgoing converted = { .data = buffer,
					       .source_time_ns = message->source_time_ns };
	struct topicdev_result result;
	int ret = message->loan ? check_loan(publisher, message) : 0;

	ret = ret ?: td_convert_outgoing(publisher, message, buffer);
	if (ret < 0)
		return ret;
	converted.size = ret;
	ret = publish_batch(publisher, &converted, 1, timeout_ns, &result, flags);
	if (ret < 0)
		return ret;
	add_result(total,
		   &(struct topic_result){ result.sequence, result.delivered, result.rejected });
	if (message->loan)
		td_return_private_loan((struct td_loan *)message->loan);
	return 0;
}

static int publish_converted_batch(struct topicdev_publisher *publisher,
				   const struct topicdev_outgoing *messages, size_t count,
				   int64_t timeout_ns, struct topicdev_result *result,
				   uint32_t flags)
{
	size_t capacity = td_get_converted_capacity(publisher), published_count = 0;
	uint64_t deadline_ns = td_get_deadline(timeout_ns);
	struct topicdev_result total = {};
	char stack_buffer[TOPIC_SUBMISSION_MAX_SIZE];
	void *allocation = capacity > sizeof(stack_buffer) ? malloc(capacity) : NULL;
	int ret = capacity > sizeof(stack_buffer) && !allocation ? td_fail_no_memory() : 0;

	while (!ret && published_count < count) {
		if (deadline_ns && published_count) {
			uint64_t now_ns = td_get_local_time_ns();

			timeout_ns = deadline_ns > now_ns ? (int64_t)(deadline_ns - now_ns) : 1;
		}
		ret = publish_converted_message(publisher, &messages[published_count],
						allocation ?: stack_buffer, timeout_ns, &total,
						flags);
		published_count += !ret;
	}
	free(allocation);
	if (result)
		*result = total;
	return published_count ? (int)published_count : ret;
}

static __attribute__((noinline)) int publish_struct_batch(struct topicdev_publisher *publisher,
							  const struct topicdev_outgoing *messages,
							  size_t count, int64_t timeout_ns,
							  struct topicdev_result *result,
							  uint32_t flags)
{
	struct td_struct_copies copies;
	int ret = td_clear_outgoing_structs(publisher, &messages, count, &copies);

	if (!ret)
		ret = publish_batch(publisher, messages, count, timeout_ns, result, flags);
	else if (result)
		*result = (struct topicdev_result){};
	free(copies.allocation);
	return ret;
}

static __always_inline int rewrite_and_publish_batch(struct topicdev_publisher *publisher,
						     const struct topicdev_outgoing *messages,
						     size_t count, int64_t timeout_ns,
						     struct topicdev_result *result, uint32_t flags)
{
	if (likely(!publisher->rewrites_messages) || count > TOPIC_MAX_BATCH)
		return publish_batch(publisher, messages, count, timeout_ns, result, flags);
	if (publisher->converts)
		return publish_converted_batch(publisher, messages, count, timeout_ns, result,
					       flags);
	return publish_struct_batch(publisher, messages, count, timeout_ns, result, flags);
}

int topicdev_publish_batch(struct topicdev_publisher *publisher,
			   const struct topicdev_outgoing *messages, size_t count,
			   int64_t timeout_ns, struct topicdev_result *result)
{
	return rewrite_and_publish_batch(publisher, messages, count, timeout_ns, result, 0);
}

int topicdev_publish_history(struct topicdev_publisher *publisher,
			     const struct topicdev_outgoing *messages, size_t count,
			     struct topicdev_result *result)
{
	return rewrite_and_publish_batch(publisher, messages, count, 0, result,
					 TOPIC_PUBLISH_HISTORY);
}

static int publish_single(struct topicdev_publisher *publisher,
			  const struct topicdev_outgoing *message, int64_t timeout_ns,
			  struct topicdev_result *result)
{
	int ret = topicdev_publish_batch(publisher, message, 1, timeout_ns, result);

	return ret < 0 ? ret : 0;
}

static __attribute__((noinline)) int publish_rewritten(struct topicdev_publisher *publisher,
						       const void *data, size_t size,
						       struct topicdev_result *result)
{
	const struct topicdev_outgoing original = { .data = data, .size = size };
	const struct topicdev_outgoing *message = &original;
	struct td_struct_copies copies;
	int ret;

	if (publisher->converts)
		return publish_single(publisher, message, TOPICDEV_FOREVER, result);
	ret = td_clear_outgoing_structs(publisher, &message, 1, &copies);
	if (!ret)
		ret = publish_bytes(publisher, message->data, size, result);
	else if (result)
		*result = (struct topicdev_result){};
	free(copies.allocation);
	return ret;
}

int topicdev_publish(struct topicdev_publisher *publisher, const void *data, size_t size,
		     struct topicdev_result *result)
{
	if (unlikely(publisher->rewrites_messages))
		return publish_rewritten(publisher, data, size, result);
	return publish_bytes(publisher, data, size, result);
}

int topicdev_publish_timed(struct topicdev_publisher *publisher, const void *data, size_t size,
			   uint64_t source_time_ns, int64_t timeout_ns,
			   struct topicdev_result *result)
{
	struct topicdev_outgoing message = { .data = data,
					     .size = size,
					     .source_time_ns = source_time_ns };

	return publish_single(publisher, &message, timeout_ns, result);
}

int topicdev_commit_timed(struct topicdev_loan *loan, size_t size, uint64_t source_time_ns,
			  int64_t timeout_ns, struct topicdev_result *result)
{
	struct topicdev_outgoing message = { .size = size,
					     .source_time_ns = source_time_ns,
					     .loan = loan };

	return publish_single(((struct td_loan *)loan)->publisher, &message, timeout_ns, result);
}

int topicdev_commit(struct topicdev_loan *loan, size_t size, struct topicdev_result *result)
{
	return topicdev_commit_timed(loan, size, 0, TOPICDEV_FOREVER, result);
}
