// SPDX-License-Identifier: MIT
/* The task type that calls on_tick periodically. */
#include <errno.h>
#include <inttypes.h>

#include "base/error.h"
#include "period.h"
#include "task.h"

struct timer {
	uint64_t period_ns;
	uint64_t next_tick_ns;
	uint64_t session_id; /* of the clock of next_tick_ns */
};

static void start_timer(struct topicdev_task *task)
{
	struct timer *timer = task->data;

	td_task_update_clock(task, &timer->session_id);
	timer->next_tick_ns = td_task_get_time_ns(task) + timer->period_ns;
	td_task_arm_timer(task, timer->next_tick_ns);
}

static bool run_timer(struct topicdev_task *task, unsigned int events)
{
	struct timer *timer = task->data;
	uint64_t tick_count, now_ns;

	if (!(events & TD_TASK_TIMER_EXPIRED))
		return false;
	now_ns = td_task_get_time_ns(task);
	if (events & TD_TASK_CLOCK_CHANGED || td_task_update_clock(task, &timer->session_id)) {
		start_timer(task);
		return false;
	}
	tick_count = td_advance_deadline(&timer->next_tick_ns, timer->period_ns, now_ns);
	if (tick_count) {
		td_task_arm_timer(task, timer->next_tick_ns);
		task->callbacks.on_tick(tick_count - 1, task->callbacks.user);
	}
	return false;
}

static int init_timer(struct topicdev_task *task, int64_t period_ns)
{
	struct timer *timer = task->data;
	int error;

	if (period_ns <= 0)
		return td_fail(EINVAL, "a timer's period must be positive, not %" PRId64 " ns",
			       period_ns);
	if (!task->callbacks.on_tick)
		return td_fail(EINVAL, "a timer requires an on_tick callback");
	error = td_task_create_timer(task);
	if (error)
		return error;
	timer->period_ns = period_ns;
	start_timer(task);
	return 0;
}

int topicdev_node_add_timer(struct topicdev_node *node, int64_t period_ns,
			    const struct topicdev_callbacks *callbacks,
			    struct topicdev_task **handle)
{
	static const struct td_task_type type = {
		.data_size = sizeof(struct timer),
		.run = run_timer,
	};
	struct topicdev_task *task;
	int error = td_task_create(node, &type, callbacks, &task);

	return td_task_activate(task, error ?: init_timer(task, period_ns), handle);
}
