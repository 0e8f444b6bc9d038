// SPDX-License-Identifier: MIT
/* Fixed-rate loops. Deadlines are absolute times, so wake-up latency does not accumulate. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>

#include <topicdev/rate.h>

#include "base/error.h"
#include "core/participant.h"
#include "period.h"
#include "rate_participant.h"

#define WAIT_FLAGS                                                                           \
	(TOPIC_TURN_DECLARE | TOPIC_TURN_WAITING | TOPIC_TURN_RELEASE | TOPIC_TURN_ACQUIRE | \
	 TOPIC_TURN_SLEEP)

/* A struct topicdev_rate has no member that could tell which clock its times are on. */
static __thread struct {
	uint64_t session_id; /* the lockstep session that the thread's rates follow, or 0 */
	uint64_t last_start_ns; /* the real time at which the thread last started a rate */
	bool was_in_session;
	bool is_expected; /* a session would wait for the thread's next sleep */
} thread;

static void restart_rate(struct topicdev_rate *rate, uint64_t period_ns, uint64_t now_ns)
{
	*rate = (struct topicdev_rate){
		.period_ns = period_ns,
		.deadline_ns = now_ns + period_ns,
		.cycle_start_ns = now_ns,
	};
}

/* Sleeps until @wake_ns, unless that is 0, or until a session begins. Returns 0 or -EINTR. */
static int sleep_in_real_time(uint64_t wake_ns)
{
	struct timespec wake_time = td_ns_to_timespec(wake_ns);
	struct topic_turn turn = {};
	int fd = td_get_rate_participant(), ret;

	if (fd < 0)
		return wake_ns ?
			       -clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake_time, NULL) :
			       0;
	thread.is_expected = true;
	ret = td_participant_update(fd, TOPIC_TURN_RATE, wake_ns, &turn);
	thread.session_id = turn.clock.session_id;
	return ret == -EINTR ? ret : 0;
}

int topicdev_rate_start_period(struct topicdev_rate *rate, int64_t period_ns)
{
	if (period_ns <= 0)
		return td_fail(EINVAL, "period_ns must be positive, not %" PRId64 " ns", period_ns);
	sleep_in_real_time(0);
	thread.last_start_ns = td_get_local_time_ns();
	restart_rate(rate, period_ns, thread.last_start_ns);
	return 0;
}

int topicdev_rate_start(struct topicdev_rate *rate, double hz)
{
	/* The negated form also rejects NaN. */
	if (!(hz >= 1e-9 && hz <= 1e9))
		return td_fail(EINVAL, "the rate must be from 1e-9 to 1e9 Hz, not %g", hz);
	return topicdev_rate_start_period(rate, (int64_t)(TD_NS_PER_S / hz + 0.5));
}

static int advance_rate(struct topicdev_rate *rate, int64_t catch_up_ns, uint64_t now_ns)
{
	uint64_t missed;

	if (!rate->period_ns)
		return td_fail_const(EINVAL, "the rate was not started");
	if (catch_up_ns < 0)
		return td_fail(EINVAL, "catch_up_ns must be 0 or more, not %" PRId64, catch_up_ns);

	/* The caller's wait for cycle_start_ns may have ended early. */
	rate->cycle_ns = now_ns > rate->cycle_start_ns ? now_ns - rate->cycle_start_ns : 0;
	if (now_ns < rate->deadline_ns || now_ns - rate->deadline_ns < (uint64_t)catch_up_ns) {
		rate->cycle_start_ns = now_ns > rate->deadline_ns ? now_ns : rate->deadline_ns;
		rate->deadline_ns += rate->period_ns;
		return 0;
	}

	missed = td_advance_deadline(&rate->deadline_ns, rate->period_ns, now_ns);
	rate->overruns += missed;
	rate->cycle_start_ns = now_ns;
	return missed > INT_MAX ? INT_MAX : (int)missed;
}

int topicdev_rate_advance(struct topicdev_rate *rate, int64_t catch_up_ns)
{
	/* The caller waits in real time, so a session must not wait for it. */
	if (thread.is_expected)
		td_participant_notify(td_get_rate_participant(), TOPIC_TURN_LEAVE);
	thread.is_expected = false;
	return advance_rate(rate, catch_up_ns, td_get_local_time_ns());
}

static bool starts_in_future(const struct topicdev_rate *rate, uint64_t now_ns)
{
	return rate->cycle_start_ns > now_ns + rate->period_ns;
}

/* Returns 0, -EINTR, or the number of missed deadlines. Updates thread.session_id. */
static int sleep_in_session(struct topicdev_rate *rate)
{
	struct topic_turn turn = {};
	struct topicdev_rate next;
	int ret;

	thread.was_in_session = true;
	if (!td_read_session_clock(thread.session_id, &turn.clock)) {
		thread.session_id = 0;
		return 0;
	}
	if (rate->cycle_start_ns == thread.last_start_ns ||
	    rate->cycle_start_ns < turn.clock.start_ns || starts_in_future(rate, turn.clock.now_ns))
		restart_rate(rate, rate->period_ns, turn.clock.now_ns);
	next = *rate;
	ret = advance_rate(&next, 0, turn.clock.now_ns);
	while (!ret && turn.clock.session_id == thread.session_id &&
	       turn.clock.now_ns < next.cycle_start_ns)
		ret = td_participant_update(td_get_rate_participant(), WAIT_FLAGS,
					    next.cycle_start_ns, &turn);
	if (ret == -EINTR)
		return ret;
	thread.session_id = ret < 0 ? 0 : turn.clock.session_id;
	*rate = next;
	return ret < 0 ? 0 : ret;
}

static int sleep_outside_session(struct topicdev_rate *rate)
{
	uint64_t now_ns = td_get_local_time_ns();
	struct topicdev_rate next;
	int missed;

	if (thread.was_in_session && starts_in_future(rate, now_ns))
		restart_rate(rate, rate->period_ns, now_ns);
	/* Advance a copy, so that a call after -EINTR resumes the same cycle. */
	next = *rate;
	missed = advance_rate(&next, 0, now_ns);
	rate->cycle_ns = next.cycle_ns;
	if (sleep_in_real_time(missed ? 0 : next.cycle_start_ns))
		return -EINTR;
	*rate = next;
	return missed;
}

int topicdev_rate_sleep(struct topicdev_rate *rate)
{
	uint64_t session_id = thread.session_id;
	int ret;

	if (!rate->period_ns)
		return td_fail_const(EINVAL, "the rate was not started");
	pthread_testcancel();
	ret = session_id ? sleep_in_session(rate) : sleep_outside_session(rate);
	if (ret < 0)
		return td_fail_const(EINTR, "a signal interrupted the sleep");
	/*
	 * The first cycle on another clock begins at once. In it, the loop's receives and spins tell
	 * a new session that this thread serves them.
	 */
	if (thread.session_id != session_id) {
		thread.last_start_ns = td_get_local_time_ns();
		restart_rate(rate, rate->period_ns, thread.last_start_ns);
	}
	return ret;
}
