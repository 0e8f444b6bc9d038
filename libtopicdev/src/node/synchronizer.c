// SPDX-License-Identifier: MIT
/*
 * The task type that joins topics by source time. It holds the oldest message of each input, and
 * sometimes its successor. All later messages stay in the kernel's queues.
 *
 *   1. While the oldest messages differ by more than the tolerance, the earliest is discarded.
 *   2. The latest of them is the pivot. Every other input advances to its last message that is not
 *      after the pivot.
 *   3. That message is replaced with its successor where this gives the set a smaller spread.
 *
 * A step that needs a message waits for it, and never decides by its absence. Therefore the sets do
 * not depend on the order of arrival. The exceptions are max_wait_ns, and the recovery from source
 * times that are wrong by more than MAX_SKEW_NS.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/error.h"
#include "departures.h"
#include "period.h"
#include "synchronizer.h"
#include "task.h"

#define DEFAULT_MAX_WAIT_NS 1000000000
/* The assumed limit on how far apart the inputs' source times are when all of them restart. */
#define MAX_SKEW_NS 1000000000ULL
/* Limits one run, so that other tasks are not starved. A set also ends the receives. */
#define MAX_RECEIVES_PER_RUN 256
/* topicdev_release() generates no event, so an input at max_held is polled at this interval. */
#define MAX_HELD_POLL_NS 500000
/* The number of discards for each system call that checks for an overflow. */
#define OVERFLOW_CHECK_INTERVAL 32
/* The number of unmatched messages of an input, before the first set, that is reported. */
#define REPORTED_UNMATCHED_COUNT 16
/* A larger difference of source times indicates different epochs or units, not a backlog. */
#define MAX_BACKLOG_NS (3600 * 1000000000ULL)

enum step_result {
	STEP_BLOCKED,
	STEP_ADVANCED
};

struct input_state {
	/* These depend only on the messages up to the current one. */
	uint64_t time_ns; /* of the current message, or else of the last one */
	uint64_t previous_time_ns;
	uint64_t min_interval_ns; /* 0 until two messages have had different times */
	uint64_t time_before_reversal_ns; /* 0 again when time_ns reaches it, and after a set */
	uint64_t reversal_size_ns;

	uint64_t publisher; /* the one for which clock was read */
	enum topicdev_clock clock;
	uint64_t known_loss_count; /* the sum of message->lost */
	bool ended;

	_Atomic uint64_t stamped, matched, unmatched, unstamped, clock_mismatched, time_reversals;
};

struct synchronizer {
	struct td_inputs inputs;
	struct input_state states[TOPICDEV_MAX_INPUTS];
	uint64_t tolerance_ns;
	int64_t max_wait_ns; /* negative for no limit */
	uint64_t wait_deadline_ns; /* 0 unless a set waits for a nearer message */
	uint64_t discard_count;
	unsigned int receive_budget;
	bool at_max_held;
	bool clock_mismatch_reported;
	bool missing_sets_reported;
};

static void count_discard(struct topicdev_task *task, size_t index, _Atomic uint64_t *counter)
{
	++*counter;
	task->skip_count++;
	if (task->callbacks.on_stale && td_task_is_active(task))
		task->callbacks.on_stale(index, task->callbacks.user);
}

static void report_loss(struct topicdev_task *task, size_t index, int64_t count)
{
	struct synchronizer *sync = task->data;

	if (count <= 0)
		return;
	sync->states[index].known_loss_count += count;
	if (task->callbacks.on_lost && td_task_is_active(task))
		task->callbacks.on_lost(count, task->callbacks.user);
}

static void discard_unstamped(struct topicdev_task *task, size_t index)
{
	struct synchronizer *sync = task->data;
	struct topicdev_topic *topic;

	td_inputs_release(&sync->inputs, &sync->inputs.lookahead[index]);
	if (!sync->states[index].unstamped &&
	    !topicdev_subscriber_topic(sync->inputs.subscribers[index], &topic)) {
		td_task_report_error(
			task,
			td_fail(ENODATA,
				"cannot synchronize a message of '%s': its publisher set no source time",
				topic->name));
		free(topic);
	}
	count_discard(task, index, &sync->states[index].unstamped);
}

/* Returns the successor of the current message, or NULL if it is not available yet. */
static const struct topicdev_message *peek_next(struct topicdev_task *task, size_t index)
{
	struct synchronizer *sync = task->data;
	struct input_state *state = &sync->states[index];
	const struct topicdev_message **next = &sync->inputs.lookahead[index];

	while (!*next && !state->ended && sync->receive_budget) {
		int result = td_inputs_receive(task, &sync->inputs, index);

		if (result > 0) {
			sync->receive_budget--;
			report_loss(task, index, (*next)->lost);
			if ((*next)->source_time_ns)
				state->stamped++;
			else
				discard_unstamped(task, index);
		} else if (!result) {
			state->ended = true;
		} else if (result == -EOVERFLOW) {
			report_loss(task, index,
				    topicdev_subscriber_take_loss(sync->inputs.subscribers[index]));
		} else {
			if (result == -ENOBUFS)
				sync->at_max_held = true;
			else if (result != -EAGAIN)
				td_task_fail(task, result);
			break;
		}
	}
	return *next;
}

/* A topic that is replaced may get another clock. Its messages then have another publisher. */
static void update_clock(struct topicdev_task *task, size_t index)
{
	struct synchronizer *sync = task->data;
	struct input_state *state = &sync->states[index];
	struct topicdev_topic *topic;
	int error;

	if (state->clock && state->publisher == sync->inputs.current[index]->publisher)
		return;
	error = topicdev_subscriber_topic(sync->inputs.subscribers[index], &topic);
	if (error) {
		td_task_fail(task, error);
		return;
	}
	state->publisher = sync->inputs.current[index]->publisher;
	state->clock = topic->clock;
	free(topic);
}

static void update_times(struct input_state *state, uint64_t time_ns)
{
	uint64_t previous_ns = state->time_ns;

	if (time_ns < previous_ns) {
		state->time_reversals++;
		state->time_before_reversal_ns = previous_ns;
		state->reversal_size_ns = previous_ns - time_ns;
	} else if (previous_ns && time_ns > previous_ns) {
		state->min_interval_ns =
			MIN(state->min_interval_ns ?: UINT64_MAX, time_ns - previous_ns);
	}
	if (time_ns >= state->time_before_reversal_ns)
		state->time_before_reversal_ns = 0;
	state->previous_time_ns = previous_ns;
	state->time_ns = time_ns;
}

/* Returns false if the input has no message. */
static bool load_current(struct topicdev_task *task, size_t index)
{
	struct synchronizer *sync = task->data;

	if (sync->inputs.current[index])
		return true;
	if (!peek_next(task, index))
		return false;
	td_inputs_advance(&sync->inputs, index);
	update_times(&sync->states[index], sync->inputs.current[index]->source_time_ns);
	update_clock(task, index);
	return true;
}

static enum step_result discard_unmatched(struct topicdev_task *task, size_t index)
{
	struct synchronizer *sync = task->data;

	td_inputs_release(&sync->inputs, &sync->inputs.current[index]);
	count_discard(task, index, &sync->states[index].unmatched);
	return STEP_ADVANCED;
}

/* Discards the message that was published first, which keeps all queues short. */
static enum step_result discard_for_clock_mismatch(struct topicdev_task *task, size_t mismatched)
{
	struct synchronizer *sync = task->data;
	const struct topicdev_message **current = sync->inputs.current;
	size_t oldest = 0;

	if (!sync->clock_mismatch_reported)
		td_task_report_error(
			task,
			td_fail(EPROTOTYPE,
				"cannot synchronize topics with different clocks: input 0 has '%s', and input %zu has '%s'",
				topicdev_clock_name(sync->states[0].clock), mismatched,
				topicdev_clock_name(sync->states[mismatched].clock)));
	sync->clock_mismatch_reported = true;
	sync->wait_deadline_ns = 0;
	for (size_t i = 1; i < sync->inputs.count; i++)
		if (current[i]->publish_time_ns < current[oldest]->publish_time_ns)
			oldest = i;
	td_inputs_release(&sync->inputs, &current[oldest]);
	count_discard(task, oldest, &sync->states[oldest].clock_mismatched);
	return STEP_ADVANCED;
}

/* Whether the queue has lost messages that follow those received. */
static bool has_overflowed(struct synchronizer *sync, size_t index)
{
	struct topicdev_status status;

	return !topicdev_subscriber_status(sync->inputs.subscribers[index], &status) &&
	       status.offered - status.received - status.queued >
		       sync->states[index].known_loss_count;
}

/* The time of input @early went backwards, and that of @late has not. It may still do so. */
static enum step_result resolve_reversal(struct topicdev_task *task, size_t early, size_t late)
{
	struct synchronizer *sync = task->data;
	const struct input_state *state = &sync->states[early];
	const struct topicdev_message *next = peek_next(task, early);
	uint64_t late_ns = sync->states[late].time_ns;
	uint64_t overrun_ns = late_ns - MIN(late_ns, state->time_before_reversal_ns);

	if (!next && !state->ended)
		return STEP_BLOCKED;
	/* A single message that is out of order is not a restart. */
	if (!next || next->source_time_ns >= state->time_before_reversal_ns)
		return discard_unmatched(task, early);
	if (overrun_ns <= MIN(state->reversal_size_ns, MAX_SKEW_NS) ||
	    sync->inputs.current[late]->publish_time_ns <
		    sync->inputs.current[early]->publish_time_ns)
		return discard_unmatched(task, late);
	return discard_unmatched(task, early);
}

/*
 * Reports once that no set forms, which is otherwise silent. An input that merely started earlier
 * has unmatched messages too, but then @late has none.
 */
static void report_missing_sets(struct topicdev_task *task, size_t early, size_t late)
{
	struct synchronizer *sync = task->data;
	const struct input_state *states = sync->states;
	uint64_t gap_ns = states[late].time_ns - states[early].time_ns;

	if (states[early].matched || sync->missing_sets_reported ||
	    states[early].unmatched < REPORTED_UNMATCHED_COUNT ||
	    (states[late].unmatched < REPORTED_UNMATCHED_COUNT && gap_ns <= MAX_BACKLOG_NS))
		return;
	sync->missing_sets_reported = true;
	td_task_report_error(
		task,
		td_fail(ENOMSG,
			"the synchronizer has found no set: the source times of inputs %zu and %zu differ by %" PRIu64
			" ns, and the tolerance is %" PRIu64 " ns",
			early, late, gap_ns, sync->tolerance_ns));
}

/* The messages of @early and @late differ by more than the tolerance. Discards one of them. */
static enum step_result resolve_gap(struct topicdev_task *task, size_t early, size_t late)
{
	struct synchronizer *sync = task->data;
	struct input_state *state = &sync->states[late];

	/* A message from before a common restart is about as late as the last one of @early. */
	if (sync->states[early].time_before_reversal_ns && !state->time_before_reversal_ns &&
	    state->time_ns + sync->tolerance_ns >= sync->states[early].time_before_reversal_ns)
		return resolve_reversal(task, early, late);

	/* A wrong time in the future would otherwise discard the other inputs until that time. */
	if (state->time_ns - sync->states[early].time_ns > MAX_SKEW_NS) {
		unsigned int receive_budget = sync->receive_budget;
		const struct topicdev_message *next;

		/* This check does not wait, so the end of a run must not cause it to be skipped. */
		sync->receive_budget = 1;
		next = peek_next(task, late);
		sync->receive_budget = receive_budget;
		if (next && next->source_time_ns < state->time_ns &&
		    next->source_time_ns >= state->previous_time_ns) {
			state->time_ns = state->previous_time_ns;
			state->time_reversals++;
			return discard_unmatched(task, late);
		}
	}
	/* So would several wrong times. The held message is the oldest one of its full queue. */
	if (!(++sync->discard_count % OVERFLOW_CHECK_INTERVAL) && has_overflowed(sync, late))
		return discard_unmatched(task, late);
	return discard_unmatched(task, early);
}

static bool has_wait_expired(struct topicdev_task *task)
{
	struct synchronizer *sync = task->data;
	uint64_t now_ns;

	if (sync->max_wait_ns < 0)
		return false;
	now_ns = td_task_get_time_ns(task);
	sync->wait_deadline_ns = sync->wait_deadline_ns ?: now_ns + sync->max_wait_ns;
	return sync->receive_budget && now_ns >= sync->wait_deadline_ns;
}

/*
 * Returns the time before which an input must use its successor to give the smallest spread.
 * @next_ns has the time of each input's successor, or 0 if the input has no usable one.
 */
static uint64_t find_best_start(const struct synchronizer *sync, const uint64_t *next_ns,
				uint64_t pivot_ns)
{
	uint64_t best_start_ns = 0, best_spread_ns = UINT64_MAX;

	for (size_t first = 0; first < sync->inputs.count; first++) {
		uint64_t start_ns = sync->states[first].time_ns, end_ns = pivot_ns;
		size_t i;

		for (i = 0; i < sync->inputs.count; i++) {
			if (sync->states[i].time_ns >= start_ns)
				continue;
			if (!next_ns[i])
				break;
			end_ns = MAX(end_ns, next_ns[i]);
		}
		if (i == sync->inputs.count &&
		    (end_ns - start_ns < best_spread_ns ||
		     (end_ns - start_ns == best_spread_ns && start_ns < best_start_ns))) {
			best_spread_ns = end_ns - start_ns;
			best_start_ns = start_ns;
		}
	}
	return best_start_ns;
}

static enum step_result deliver_set(struct topicdev_task *task, uint64_t start_ns)
{
	struct synchronizer *sync = task->data;

	for (size_t i = 0; i < sync->inputs.count; i++) {
		if (sync->states[i].time_ns < start_ns) {
			discard_unmatched(task, i);
			load_current(task, i);
		}
	}
	if (!td_task_is_active(task))
		return STEP_BLOCKED;
	for (size_t i = 0; i < sync->inputs.count; i++) {
		sync->states[i].matched++;
		sync->states[i].time_before_reversal_ns = 0;
	}
	sync->wait_deadline_ns = 0;
	sync->clock_mismatch_reported = false;
	task->callbacks.on_fused(sync->inputs.current, task->callbacks.user);
	for (size_t i = 0; i < sync->inputs.count; i++)
		td_inputs_release(&sync->inputs, &sync->inputs.current[i]);
	sync->receive_budget = 0;
	return STEP_ADVANCED;
}

/* The current messages are within the tolerance. Looks for nearer ones, and delivers the set. */
static enum step_result refine_set(struct topicdev_task *task, uint64_t pivot_ns)
{
	struct synchronizer *sync = task->data;
	uint64_t next_ns[TOPICDEV_MAX_INPUTS] = {};
	bool is_complete = true;

	for (size_t i = 0; i < sync->inputs.count; i++) {
		const struct input_state *state = &sync->states[i];
		const struct topicdev_message *next;

		/* Waiting for a successor that is not expected to be nearer would add a period. */
		if (pivot_ns - state->time_ns <= state->min_interval_ns / 2)
			continue;
		next = peek_next(task, i);
		if (!next)
			is_complete &= state->ended;
		else if (next->source_time_ns > pivot_ns)
			next_ns[i] = next->source_time_ns;
		else if (next->source_time_ns >= state->time_ns)
			return discard_unmatched(task, i);
	}
	if (!is_complete && !has_wait_expired(task))
		return STEP_BLOCKED;
	return deliver_set(task, find_best_start(sync, next_ns, pivot_ns));
}

static enum step_result run_step(struct topicdev_task *task)
{
	struct synchronizer *sync = task->data;
	const struct input_state *states = sync->states;
	bool is_complete = true, has_ended = false;
	size_t early = 0, late = 0;

	for (size_t i = 0; i < sync->inputs.count; i++) {
		if (!load_current(task, i)) {
			is_complete = false;
			has_ended |= states[i].ended;
		}
	}
	if (has_ended) {
		if (task->callbacks.on_end && td_task_is_active(task))
			task->callbacks.on_end(task->callbacks.user);
		td_task_finish(task);
	}
	if (!is_complete)
		return STEP_BLOCKED;

	for (size_t i = 1; i < sync->inputs.count; i++) {
		if (states[i].clock != states[0].clock)
			return discard_for_clock_mismatch(task, i);
		if (states[i].time_ns < states[early].time_ns)
			early = i;
		if (states[i].time_ns > states[late].time_ns)
			late = i;
	}
	if (states[late].time_ns - states[early].time_ns <= sync->tolerance_ns)
		return refine_set(task, states[late].time_ns);
	sync->wait_deadline_ns = 0;
	report_missing_sets(task, early, late);
	return resolve_gap(task, early, late);
}

static bool run_synchronizer(struct topicdev_task *task, unsigned int events)
{
	struct synchronizer *sync = task->data;

	if (events & TD_TASK_CLOCK_CHANGED)
		sync->wait_deadline_ns = 0;
	sync->receive_budget = MAX_RECEIVES_PER_RUN;
	sync->at_max_held = false;
	/* Held messages make no descriptor readable, so a run ends only when it needs a receive. */
	while (run_step(task) == STEP_ADVANCED && td_task_is_active(task) &&
	       topicdev_node_ok(task->node))
		continue;
	for (size_t i = 0; i < sync->inputs.count; i++)
		td_handle_departures(task, sync->inputs.subscribers[i], events);

	if (sync->at_max_held)
		td_task_arm_timer(task, td_task_get_time_ns(task) + MAX_HELD_POLL_NS);
	else if (sync->wait_deadline_ns)
		td_task_arm_timer(task, sync->wait_deadline_ns);
	return !sync->receive_budget;
}

static void release_synchronizer(struct topicdev_task *task)
{
	td_inputs_close(&((struct synchronizer *)task->data)->inputs);
}

static const struct td_task_type synchronizer_type = {
	.data_size = sizeof(struct synchronizer),
	.run = run_synchronizer,
	.release = release_synchronizer,
};

static int init_synchronizer(struct topicdev_task *task, const struct topicdev_input *inputs,
			     size_t count, const struct topicdev_synchronizer_options *options)
{
	struct synchronizer *sync = task->data;
	int error = td_inputs_init(task, &sync->inputs, count, "synchronizer") ?:
			    td_check_reserved(options->reserved);

	if (!error && options->tolerance_ns < 0)
		return td_fail(EINVAL, "tolerance_ns must be 0 or more, not %" PRId64,
			       options->tolerance_ns);
	sync->tolerance_ns = options->tolerance_ns;
	sync->max_wait_ns = options->max_wait_ns ?: DEFAULT_MAX_WAIT_NS;
	for (size_t i = 0; !error && i < count; i++) {
		if (inputs[i].max_age_ns)
			return td_fail(EINVAL,
				       "input %zu has a max_age, which applies only to a fusion",
				       i);
		error = td_input_open(task, &inputs[i], !task->callbacks.on_end,
				      &sync->inputs.subscribers[i]);
	}
	return error ?: td_task_create_timer(task);
}

int td_node_synchronize_wrapped(struct topicdev_node *node, const struct topicdev_input *inputs,
				size_t count, const struct topicdev_synchronizer_options *options,
				const struct topicdev_callbacks *callbacks,
				const struct td_message_wrapper *wrapper,
				struct topicdev_subscriber **subscribers,
				struct topicdev_task **handle)
{
	static const struct topicdev_synchronizer_options defaults;
	struct topicdev_task *task;
	int error = td_task_create(node, &synchronizer_type, callbacks, &task);

	error = error ?: init_synchronizer(task, inputs, count, options ?: &defaults);
	if (!error)
		td_inputs_set_wrapper(&((struct synchronizer *)task->data)->inputs, wrapper,
				      subscribers);
	return td_task_activate(task, error, handle);
}

int topicdev_node_synchronize(struct topicdev_node *node, const struct topicdev_input *inputs,
			      size_t count, const struct topicdev_synchronizer_options *options,
			      const struct topicdev_callbacks *callbacks,
			      struct topicdev_task **handle)
{
	return td_node_synchronize_wrapped(node, inputs, count, options, callbacks, NULL, NULL,
					   handle);
}

int topicdev_task_get_input_stats(const struct topicdev_task *task, size_t input,
				  struct topicdev_input_stats *stats)
{
	const struct synchronizer *sync = task->data;
	const struct input_state *state;
	struct topicdev_status status;
	int error;

	if (task->type != &synchronizer_type)
		return td_fail(EINVAL, "the task is not a synchronizer");
	if (input >= sync->inputs.count)
		return td_fail(EINVAL, "input must be less than %zu, not %zu", sync->inputs.count,
			       input);
	error = topicdev_subscriber_status(sync->inputs.subscribers[input], &status);
	if (error)
		return error;
	state = &sync->states[input];
	*stats = (struct topicdev_input_stats){
		.matched = state->matched,
		.unmatched = state->unmatched,
		.unstamped = state->unstamped,
		.clock_mismatched = state->clock_mismatched,
		.lost = status.offered - status.received - status.queued,
		.time_reversals = state->time_reversals,
	};
	/* Read stamped last, so that a concurrent run cannot make the difference negative. */
	stats->pending = status.queued + state->stamped - stats->matched - stats->unmatched -
			 stats->clock_mismatched;
	return 0;
}
