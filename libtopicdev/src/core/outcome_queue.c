// SPDX-License-Identifier: MIT
#include <limits.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/futex.h>

#include "atomic.h"
#include "base/error.h"
#include "deadline.h"
#include "outcome_queue.h"
#include "stream_end.h"

void td_toggle_ended_event(struct topicdev_client *client)
{
	eventfd_t count;

	if (client->ended_event.fd < 0)
		return;
	client->is_event_set = !client->is_event_set;
	if (client->is_event_set)
		eventfd_write(client->ended_event.fd, 1);
	else
		eventfd_read(client->ended_event.fd, &count);
}

int td_open_ended_event(struct topicdev_client *client)
{
	if (client->ended_event.fd < 0) {
		td_lock_handles();
		td_handle_add_and_unlock(&client->ended_event,
					 eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	}
	if (client->ended_event.fd < 0)
		return td_fail(errno, "cannot create an eventfd for the client of '%s': %m",
			       td_get_service_name(client));
	return client->ended_event.fd;
}

void td_end_sleep(struct topicdev_client *client)
{
	client->has_sleeper = false;
	if (likely(!client->follower_count))
		return;
	store_relaxed(&client->wake_count, client->wake_count + 1);
	syscall(SYS_futex, &client->wake_count, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* Unlike a condition variable, a futex lets a signal interrupt the wait. */
static int wait_for_sleeper(struct topicdev_client *client, uint64_t deadline_ns)
{
	uint64_t now_ns = deadline_ns ? td_get_local_time_ns() : 0;
	uint64_t remaining_ns = deadline_ns - now_ns;
	/* SYS_futex has a 32-bit time on 32-bit systems, whatever the size of time_t. */
	long timeout[] = { (long)MIN(remaining_ns / TD_NS_PER_S, INT32_MAX),
			   (long)(remaining_ns % TD_NS_PER_S) };
	uint32_t wake_count = client->wake_count;
	bool is_interrupted;

	if (deadline_ns && now_ns >= deadline_ns)
		return -ETIMEDOUT;
	client->follower_count++;
	td_unlock_client(client);
	is_interrupted = syscall(SYS_futex, &client->wake_count, FUTEX_WAIT_PRIVATE, wake_count,
				 deadline_ns ? timeout : NULL) &&
			 errno == EINTR;
	pthread_mutex_lock(&client->lock);
	client->follower_count--;
	return is_interrupted ? -EINTR : 0;
}

int td_wait_for_outcome(struct topicdev_client *client, uint64_t deadline_ns)
{
	int ret;

	if (client->has_sleeper)
		return wait_for_sleeper(client, deadline_ns);
	client->has_sleeper = true;
	td_unlock_client(client);
	ret = ioctl(client->subscriber->handle.fd, TOPIC_IOC_WAIT, &deadline_ns) ? -errno : 0;
	pthread_mutex_lock(&client->lock);
	td_end_sleep(client);
	return ret;
}

static void attach_record(struct topicdev_client *client, const struct topicdev_message *record)
{
	struct td_call *call = td_find_call(client, record->sequence);

	if (unlikely(!call || call->state == TD_CALL_DISCARDED)) {
		topicdev_release(record);
		if (call)
			td_free_call(client, call);
		return;
	}
	call->record = record;
	if (call->state == TD_CALL_ASYNCHRONOUS) {
		call->next = NULL;
		*client->ended_calls_tail = call;
		client->ended_calls_tail = &call->next;
	}
}

int td_collect_outcome(struct topicdev_client *client)
{
	struct topicdev_subscriber *subscriber = client->subscriber;
	uint32_t state = load_acquire(&subscriber->ring->state);
	const struct topicdev_message *record;
	int ret;

	if (client->has_ended || (state <= TOPIC_STATE_ATTACHED &&
				  load_acquire(&subscriber->ring->head) == subscriber->position))
		return 0;
	if (unlikely(client->has_sleeper)) {
		/* The kernel has woken it. To return 0 would make an event loop spin until it runs. */
		wait_for_sleeper(client, 0);
		return 1;
	}

	ret = topicdev_receive(subscriber, &record, 0);
	if (likely(ret > 0))
		attach_record(client, record);
	else if (!ret)
		client->has_ended = true;
	/* The outcomes of the calls report a refusal. -EAGAIN follows a reattachment. */
	else if (ret != -EAGAIN && state != TOPIC_STATE_REFUSED &&
		 (ret == -ENOMEM || !td_is_refusal(ret)))
		return ret;
	return 1;
}

int td_collect_outcomes(struct topicdev_client *client)
{
	int ret;

	do
		ret = td_collect_outcome(client);
	while (ret > 0);
	return ret;
}
