// SPDX-License-Identifier: MIT
/* What a receive does when a topic ends or refuses the subscriber. */
#include <inttypes.h>
#include <sys/ioctl.h>

#include "device.h"
#include "queue.h"
#include "refusal.h"
#include "stream_end.h"
#include "subscriber_conversion.h"

int td_fail_subscriber_refused(const struct topicdev_subscriber *subscriber,
			       const struct topic_refusal *refusal, uint32_t depth)
{
	const struct topic_contract *actual = &refusal->contract;
	bool is_client = subscriber->required_contract.service;
	int code = (int)refusal->error;

	if (subscriber->is_group_member && code == EEXIST)
		return td_fail(
			code,
			"cannot join the queue group '%s' of '%s': its members have another depth, policy or weak option",
			subscriber->group_name, subscriber->address.name);
	if (subscriber->is_group_member && code == EACCES && !refusal->conflict)
		return td_fail(
			code,
			"cannot join the queue group '%s' of '%s', whose mode is %04o with owner %u and group %u: a member needs read permission, and write permission too if another user created the queue group",
			subscriber->group_name, subscriber->address.name, actual->mode,
			actual->owner, actual->group);
	if (code == ENOSPC && is_client)
		return td_fail(
			code,
			"cannot call '%s': the memory quota has no room for max_calls requests and replies of max_size",
			subscriber->address.name);
	if (code == ENOSPC)
		return td_fail(
			code,
			"cannot subscribe to '%s': %s has no room for a queue of depth %u with messages of up to %u bytes; ask for less depth, max_held or max_bytes",
			subscriber->address.name,
			actual->ceiling ? "its ceiling or this process's memory" :
					  "this process's memory quota or cgroup",
			depth ?: TOPIC_DEFAULT_DEPTH, actual->max_size);
	return td_fail_refused(
		&(struct td_refusal){ .code = code,
				      .action = is_client ? "call" : "subscribe to",
				      .address = &subscriber->address,
				      .type = &subscriber->type,
				      .conversion_hint = "; to read it by field name, set convert",
				      .conflict = refusal->conflict,
				      .required = &subscriber->required_contract,
				      .actual = actual });
}

int td_report_refusal(struct topicdev_subscriber *subscriber, int fallback_code)
{
	struct topic_refusal refusal;
	struct topic_status status;
	int ret = td_queue_ioctl(subscriber, TOPIC_IOC_STATUS, (uintptr_t)&status, "receive from");

	if (!ret)
		ret = td_queue_ioctl(subscriber, TOPIC_IOC_GET_REFUSAL, (uintptr_t)&refusal,
				     "receive from");
	if (ret)
		return ret;
	if (!refusal.error)
		return td_fail_ioctl(fallback_code, "receive from", subscriber->address.name);
	return td_fail_subscriber_refused(subscriber, &refusal, status.queue.depth);
}

/*
 * If the queue is empty, adds the messages lost after the last received one to untaken_loss_count.
 * Returns the number added, or a negative errno value.
 */
static int64_t collect_trailing_loss(struct topicdev_subscriber *subscriber)
{
	struct topic_status status;
	int ret = td_queue_ioctl(subscriber, TOPIC_IOC_STATUS, (uintptr_t)&status, "receive from");
	uint64_t loss_count;

	if (ret || status.queued)
		return ret;
	loss_count = status.offered - subscriber->next_ordinal + subscriber->carried_loss_count;
	subscriber->carried_loss_count = 0;
	/* The next message's lost member then excludes these. */
	subscriber->next_ordinal = status.offered;
	subscriber->untaken_loss_count += loss_count;
	return (int64_t)loss_count;
}

int64_t topicdev_subscriber_take_loss(struct topicdev_subscriber *subscriber)
{
	/* The kernel counts the records in a reader's buffers as received; next_ordinal does not. */
	int64_t ret = subscriber->has_reader ? td_handle_get_fd(&subscriber->handle) :
					       collect_trailing_loss(subscriber);

	if (ret < 0)
		return ret;
	ret = (int64_t)subscriber->untaken_loss_count;
	subscriber->untaken_loss_count = 0;
	return ret;
}

static int end_stream(struct topicdev_subscriber *subscriber)
{
	int64_t loss_count = collect_trailing_loss(subscriber);

	if (loss_count <= 0)
		return (int)loss_count;
	return td_fail(EOVERFLOW, "%" PRId64 " %s lost at the end of '%s'", loss_count,
		       loss_count == 1 ? "message was" : "messages were", subscriber->address.name);
}

static bool has_held_message(const struct td_mapping *mapping, void *arg)
{
	const struct td_message_slot *first = arg, *slot = first;

	do {
		if (__atomic_load_n(&slot->busy, __ATOMIC_ACQUIRE) &&
		    (uintptr_t)slot->public.data - (uintptr_t)mapping->base < mapping->size)
			return true;
		slot = slot->next;
	} while (slot != first);
	return false;
}

static int reattach(struct topicdev_subscriber *subscriber)
{
	if (ioctl(subscriber->handle.fd, TOPIC_IOC_REATTACH, NULL)) {
		/* Another thread has just shut the subscriber down. */
		if (errno == EPIPE)
			return end_stream(subscriber);
		return td_fail_ioctl(errno, "reattach to", subscriber->address.name);
	}
	td_queue_unmap_submission(subscriber);
	subscriber->populated = false;
	td_reset_conversion(subscriber);
	/* A client has its own pool, which stays the same. */
	if (!subscriber->required_contract.service)
		td_pool_unmap_unused(&subscriber->pool, has_held_message, subscriber->slot);
	return -EAGAIN;
}

int td_handle_stream_end(struct topicdev_subscriber *subscriber, enum topic_state state)
{
	td_dmabuf_cache_clear(&subscriber->dmabuf_cache);
	if (state == TOPIC_STATE_REFUSED)
		return td_report_refusal(subscriber, EPROTO);
	if ((state == TOPIC_STATE_CLOSED && subscriber->follows_close) ||
	    (state == TOPIC_STATE_DETACHED && subscriber->follows_replacement))
		return reattach(subscriber);
	return end_stream(subscriber);
}
