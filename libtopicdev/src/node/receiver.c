// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/epoll.h>

#include "base/error.h"
#include "core/device.h"
#include "departures.h"
#include "peers.h"
#include "period.h"
#include "receiver.h"
#include "stop_generation.h"

#define TIME_SLICE_NS 200000
/* The clock is read after 1, 1, 2, 4, ... messages, which amortises its cost for fast callbacks. */
#define MAX_CLOCK_STRIDE 64
/* topicdev_release() generates no event, so a subscriber at max_held is polled at this interval. */
#define MAX_HELD_RETRY_NS 500000

static uint64_t count_losses(const struct topicdev_status *status)
{
	return status->rejected + status->dropped + status->overwritten;
}

static void report_losses(struct topicdev_task *task, struct td_receiver *receiver, uint64_t total)
{
	uint64_t reported = receiver->lost_reported;

	if (total <= reported || !task->callbacks.on_lost || !td_task_is_active(task))
		return;
	receiver->lost_reported = total;
	task->callbacks.on_lost(total - reported, task->callbacks.user);
}

static void restart_deadline(struct topicdev_task *task, struct td_receiver *receiver)
{
	td_task_update_clock(task, &receiver->session_id);
	receiver->deadline_ns = td_task_get_publish_time_ns(task) + task->callbacks.deadline_ns;
}

static void check_deadline(struct topicdev_task *task, struct td_receiver *receiver,
			   uint64_t time_ns)
{
	if (td_task_update_clock(task, &receiver->session_id))
		restart_deadline(task, receiver);
	else if (td_advance_deadline(&receiver->deadline_ns, task->callbacks.deadline_ns,
				     time_ns) &&
		 td_task_is_active(task))
		task->callbacks.on_deadline(task->callbacks.user);
}

static void rearm_deadline(struct topicdev_task *task, struct td_receiver *receiver,
			   uint64_t now_ns)
{
	uint64_t interval_ns = task->callbacks.deadline_ns;

	/* The last message may have been published on the other side of a change of clock. */
	if (receiver->deadline_ns > now_ns + 2 * interval_ns)
		receiver->deadline_ns = now_ns + interval_ns;
	check_deadline(task, receiver, now_ns);
	td_task_arm_timer(task, receiver->deadline_ns + (atomic_load(&task->node->session_id) ?
								 0 :
								 td_device_get_time_offset_ns()));
}

/* Calls on_lost and on_deadline as needed. Returns false if either of them removed the task. */
static bool report_events_before(struct topicdev_task *task, struct td_receiver *receiver,
				 const struct topicdev_message *message)
{
	if (message->lost) {
		receiver->lost_total += message->lost;
		report_losses(task, receiver, receiver->lost_total);
	}
	/* Pool messages can reach max_bytes, and cause rejections, before the depth is reached. */
	if (message->in_pool)
		receiver->next_loss_check = 0;

	/* Compare publish times, so that dispatch latency neither hides nor causes a miss. */
	if (task->callbacks.deadline_ns) {
		uint64_t next_deadline_ns = message->publish_time_ns + task->callbacks.deadline_ns;

		if (!message->lost)
			check_deadline(task, receiver, message->publish_time_ns);
		if (next_deadline_ns > receiver->deadline_ns)
			receiver->deadline_ns = next_deadline_ns;
	}
	return td_task_is_active(task);
}

/* Delivers up to @max_count messages. Returns the result of the last topicdev_receive(). */
static int deliver_messages(struct topicdev_task *task, struct td_receiver *receiver,
			    unsigned int max_count)
{
	const struct topicdev_message *message;
	unsigned int remaining = max_count;
	int result;

	do {
		result = topicdev_receive(task->subscriber, &message, 0);
		if (result <= 0)
			break;
		if (receiver->has_stream_callbacks &&
		    !report_events_before(task, receiver, message)) {
			topicdev_release(message);
			break;
		}
		receiver->deliver(message, receiver->context);
		if (!receiver->keep)
			topicdev_release(message);
	} while (--remaining && atomic_load_explicit(&td_stop_generation, memory_order_relaxed) ==
					task->stop_generation);
	receiver->delivered_count += max_count - remaining;
	return result;
}

/* Returns the result of the last topicdev_receive(), which is 1 if messages may remain. */
static int deliver_for_time_slice(struct topicdev_task *task, struct td_receiver *receiver)
{
	unsigned int stride = 1;
	uint64_t end_ns = 0;

	for (;;) {
		int result = deliver_messages(task, receiver, stride);
		uint64_t now_ns;

		if (result <= 0 || atomic_load(&td_stop_generation) != task->stop_generation)
			return result;
		now_ns = td_get_local_time_ns();
		if (!end_ns)
			end_ns = now_ns + TIME_SLICE_NS;
		else if (now_ns >= end_ns)
			return result;
		else if (stride < MAX_CLOCK_STRIDE)
			stride *= 2;
	}
}

static bool has_unreported_departures(const struct td_receiver *receiver)
{
	return receiver->peers.left + receiver->peers.died !=
	       receiver->peers_reported.left + receiver->peers_reported.died;
}

/*
 * Reads the peer counters. A publisher's arrival is reported before its messages, and its departure
 * after them, by report_trailing_events().
 */
static int update_peers(struct topicdev_task *task, struct td_receiver *receiver)
{
	int error;

	/* A departed publisher has at most depth messages in the queue. */
	if (!has_unreported_departures(receiver))
		receiver->next_peer_report = receiver->delivered_count + receiver->depth;
	receiver->peers_valid = true;
	error = topicdev_subscriber_peers(task->subscriber, &receiver->peers);
	if (error < 0)
		return error;

	if (!has_unreported_departures(receiver)) {
		td_report_peer_changes(task, &receiver->peers_reported, &receiver->peers);
	} else if (!receiver->peers_reported.present) {
		struct topicdev_peers after_first_join = receiver->peers_reported;

		after_first_join.joined++;
		td_report_peer_changes(task, &receiver->peers_reported, &after_first_join);
	}
	return 0;
}

/*
 * Reports the losses, departures and missed deadlines that follow the last delivered message.
 * Rejections at the end of a burst appear in no message->lost, so the subscriber's status is read
 * whenever the queue may have been full.
 */
static int report_trailing_events(struct topicdev_task *task, struct td_receiver *receiver,
				  bool at_max_held)
{
	bool check_losses =
		task->callbacks.on_lost && receiver->delivered_count >= receiver->next_loss_check;
	struct topicdev_status status;
	uint64_t now_ns;
	int error;

	if (!check_losses && !receiver->timer_expired && !has_unreported_departures(receiver))
		return 0;
	now_ns = td_task_get_publish_time_ns(task);
	error = topicdev_subscriber_status(task->subscriber, &status);
	if (error < 0)
		return error;

	if (!status.queued) {
		receiver->next_loss_check = receiver->delivered_count + receiver->depth;
		report_losses(task, receiver, count_losses(&status));
	}
	if (has_unreported_departures(receiver) &&
	    (!status.queued || at_max_held ||
	     receiver->delivered_count >= receiver->next_peer_report))
		td_report_peer_changes(task, &receiver->peers_reported, &receiver->peers);
	if (!status.queued && receiver->timer_expired) {
		receiver->timer_expired = false;
		if (task->callbacks.deadline_ns)
			rearm_deadline(task, receiver, now_ns);
	}
	return 0;
}

static int handle_end_of_stream(struct topicdev_task *task, struct td_receiver *receiver)
{
	int error = task->callbacks.on_peer ? update_peers(task, receiver) : 0;

	receiver->timer_expired = false;
	receiver->next_loss_check = 0;
	error = error ?: report_trailing_events(task, receiver, false);
	if (error)
		return error;
	if (task->callbacks.on_end && td_task_is_active(task))
		task->callbacks.on_end(task->callbacks.user);
	td_task_finish(task);
	return 0;
}

bool td_is_recoverable_error(struct topicdev_subscriber *subscriber, int result)
{
	struct topicdev_status status;

	switch (-result) {
	case EPROTOTYPE:
	case EACCES:
	case EPERM:
	case EEXIST:
	case ENOSPC:
	case EDQUOT:
	case EMLINK:
	case EBADMSG:
	case ERANGE:
	case EMSGSIZE:
	case EMFILE:
	case EIO:
		return true;
	case ENOMEM:
		/* A failure to map the pool has the same code, but would recur on every receive. */
		return !topicdev_subscriber_status(subscriber, &status) && status.error == ENOMEM;
	default:
		return false;
	}
}

bool td_receiver_run(struct topicdev_task *task, struct td_receiver *receiver, unsigned int events)
{
	int result, error = 0;

	if (events & TD_TASK_TIMER_EXPIRED) {
		receiver->timer_expired = true;
		if (events & TD_TASK_CLOCK_CHANGED)
			restart_deadline(task, receiver);
	}
	if (task->callbacks.on_peer && (events & TD_TASK_PEERS_CHANGED || !receiver->peers_valid)) {
		error = update_peers(task, receiver);
		if (error)
			td_task_fail(task, error);
		if (!td_task_is_active(task) || !topicdev_node_ok(task->node))
			return false;
	}

	result = deliver_for_time_slice(task, receiver);
	if (!task->callbacks.on_peer)
		td_handle_departures(task, task->subscriber, events);
	receiver->drained = result == -EAGAIN;
	if (result > 0 || result == -EAGAIN) {
		if (receiver->drained || topicdev_node_ok(task->node))
			error = report_trailing_events(task, receiver, false);
	} else if (result == -ENOBUFS && task->timer.fd >= 0) {
		error = report_trailing_events(task, receiver, true);
		td_task_arm_timer(task, td_task_get_time_ns(task) + MAX_HELD_RETRY_NS);
	} else if (result == -EOVERFLOW) {
		/* The end of the stream follows, and handle_end_of_stream() calls on_lost. */
		if (!task->callbacks.on_lost)
			td_task_print_error(task);
		return true;
	} else if (!td_is_recoverable_error(task->subscriber, result)) {
		error = result ?: handle_end_of_stream(task, receiver);
	} else {
		/* The subscriber may already have further messages. */
		td_task_report_error(task, result);
		return true;
	}
	if (error)
		td_task_fail(task, error);
	return result > 0;
}

int td_receiver_init(struct topicdev_task *task, struct td_receiver *receiver)
{
	const struct topicdev_callbacks *callbacks = &task->callbacks;
	struct topicdev_status status;
	int error;

	if (callbacks->deadline_ns < 0 || !callbacks->deadline_ns != !callbacks->on_deadline)
		return td_fail(EINVAL,
			       "on_deadline and a positive deadline_ns must be set together");
	error = topicdev_subscriber_status(task->subscriber, &status);
	if (error < 0)
		return error;

	receiver->has_stream_callbacks = callbacks->on_lost || callbacks->on_deadline;
	receiver->depth = status.depth;
	restart_deadline(task, receiver);
	/* If the caller has already received from this subscriber, do not report earlier losses. */
	if (status.received)
		receiver->lost_total = count_losses(&status);
	receiver->lost_reported = receiver->lost_total;

	error = td_task_add_descriptor(task, topicdev_subscriber_fd(task->subscriber),
				       callbacks->on_peer ? EPOLLIN | EPOLLPRI : EPOLLIN);
	if (error || !(receiver->keep || callbacks->on_deadline || callbacks->on_peer))
		return error;
	error = td_task_create_timer(task);
	/* Schedule a first run, which reports the attached publishers and arms the deadline. */
	if (!error)
		td_task_arm_timer(task, TD_EXPIRE_NOW);
	return error;
}

int td_node_open_subscriber(struct topicdev_node *node, struct topicdev_subscriber **subscriber,
			    const char *topic, const struct topicdev_subscriber_options *options,
			    const struct topicdev_callbacks *callbacks)
{
	struct topicdev_subscriber_options effective_options = {};

	if (options)
		effective_options = *options;
	topicdev_node_apply_subscriber_defaults(node, &effective_options, callbacks);
	return topicdev_subscriber_open(subscriber, topic, &effective_options);
}
