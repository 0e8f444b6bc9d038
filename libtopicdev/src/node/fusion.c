// SPDX-License-Identifier: MIT
/*
 * The task type for all-latest fusion. Input 0, the trigger, is received like a subscription. The
 * secondary inputs are read only up to the publish time of the trigger message, so the result does
 * not depend on dispatch latency.
 */
#include <errno.h>
#include <inttypes.h>

#include "base/error.h"
#include "departures.h"
#include "fusion.h"
#include "receiver.h"

struct fusion {
	struct td_receiver receiver;
	/* current[0] is set only during handle_trigger(). A lookahead is newer than the trigger. */
	struct td_inputs inputs;
	uint64_t max_age_ns[TOPICDEV_MAX_INPUTS];
};

/*
 * Holding a frame can be what makes a subscriber lose the following ones, and then no lookahead would
 * ever report the loss.
 */
static void release_superseded_frame(struct td_inputs *inputs, size_t input)
{
	if (inputs->current[input] && inputs->has_received_frame[input] &&
	    topicdev_subscriber_take_loss(inputs->subscribers[input]) > 0)
		td_inputs_release(inputs, &inputs->current[input]);
}

/* Sets current[@input] to the newest message that was published at or before @time_ns. */
static int advance_input(struct topicdev_task *task, size_t input, uint64_t time_ns)
{
	struct td_inputs *inputs = &((struct fusion *)task->data)->inputs;

	for (;;) {
		int result = td_inputs_receive(task, inputs, input);

		if (result == -EAGAIN)
			release_superseded_frame(inputs, input);
		if (result <= 0)
			return result == -EAGAIN ? 0 : result;
		/* A time in the future is from a lockstep session that has ended. */
		if (inputs->lookahead[input]->publish_time_ns > time_ns &&
		    inputs->lookahead[input]->publish_time_ns <= td_task_get_publish_time_ns(task))
			return 0;
		td_inputs_advance(inputs, input);
	}
}

/* Returns false if the task failed, or if on_error removed it. */
static bool advance_secondary_inputs(struct topicdev_task *task, uint64_t time_ns)
{
	struct fusion *fusion = task->data;

	for (size_t input = 1; input < fusion->inputs.count; input++) {
		int error = advance_input(task, input, time_ns);

		if (error) {
			td_task_fail(task, error);
			return false;
		}
	}
	return td_task_is_active(task);
}

static bool is_stale(const struct topicdev_task *task, size_t input)
{
	const struct fusion *fusion = task->data;
	const struct topicdev_message *message = fusion->inputs.current[input];

	/* A message that was lost between current and lookahead may be the correct one. */
	if (fusion->inputs.lookahead[input] && fusion->inputs.lookahead[input]->lost)
		return true;
	if (!message || !fusion->max_age_ns[input])
		return !message;
	return message->publish_time_ns + fusion->max_age_ns[input] <
	       (input ? fusion->inputs.current[0]->publish_time_ns :
			td_task_get_publish_time_ns(task));
}

static void report_fused_or_stale(struct topicdev_task *task)
{
	struct fusion *fusion = task->data;
	size_t input = 0;

	while (input < fusion->inputs.count && !is_stale(task, input))
		input++;
	if (input == fusion->inputs.count) {
		task->callbacks.on_fused(fusion->inputs.current, task->callbacks.user);
		return;
	}
	task->skip_count++;
	if (task->callbacks.on_stale)
		task->callbacks.on_stale(input, task->callbacks.user);
}

static void handle_trigger(const struct topicdev_message *trigger, void *context)
{
	struct topicdev_task *task = context;
	struct fusion *fusion = task->data;

	trigger = td_inputs_wrap(task, &fusion->inputs, 0, trigger);
	fusion->inputs.current[0] = trigger;
	if (trigger && advance_secondary_inputs(task, trigger->publish_time_ns))
		report_fused_or_stale(task);
	td_inputs_release(&fusion->inputs, &fusion->inputs.current[0]);
}

static bool run_fusion(struct topicdev_task *task, unsigned int events)
{
	struct fusion *fusion = task->data;
	uint64_t start_ns = td_task_get_publish_time_ns(task);
	bool has_more = td_receiver_run(task, &fusion->receiver, events);

	/* Input 0 was empty after start_ns, so no future trigger is older than start_ns. */
	if (fusion->receiver.drained && td_task_is_active(task))
		advance_secondary_inputs(task, start_ns);
	for (size_t i = 1; i < fusion->inputs.count; i++)
		td_handle_departures(task, fusion->inputs.subscribers[i], events);
	return has_more;
}

static void release_inputs(struct topicdev_task *task)
{
	td_inputs_close(&((struct fusion *)task->data)->inputs);
}

static int init_fusion(struct topicdev_task *task, const struct topicdev_input *inputs,
		       size_t count)
{
	struct fusion *fusion = task->data;
	int error = td_inputs_init(task, &fusion->inputs, count, "fusion");

	if (error)
		return error;
	for (size_t i = 0; i < count; i++) {
		if (inputs[i].max_age_ns < 0)
			return td_fail(EINVAL,
				       "max_age_ns of input %zu must be 0 or more, not %" PRId64, i,
				       inputs[i].max_age_ns);
		fusion->max_age_ns[i] = inputs[i].max_age_ns;
	}

	/* Open input 0 last, so that the other inputs are subscribed before the first trigger. */
	for (size_t i = 1; !error && i < count; i++)
		error = td_input_open(task, &inputs[i], true, &fusion->inputs.subscribers[i]);
	if (!error)
		error = td_node_open_subscriber(task->node, &task->subscriber, inputs[0].topic,
						inputs[0].options, &task->callbacks);
	fusion->inputs.subscribers[0] = task->subscriber;
	fusion->receiver.deliver = handle_trigger;
	fusion->receiver.context = task;
	error = error ?: td_receiver_init(task, &fusion->receiver);
	/* Set after td_receiver_init(): handle_trigger() releases, so no retry timer is needed. */
	fusion->receiver.keep = true;
	return error;
}

int td_node_fuse_wrapped(struct topicdev_node *node, const struct topicdev_input *inputs,
			 size_t count, const struct topicdev_callbacks *callbacks,
			 const struct td_message_wrapper *wrapper,
			 struct topicdev_subscriber **subscribers, struct topicdev_task **handle)
{
	static const struct td_task_type type = {
		.data_size = sizeof(struct fusion),
		.run = run_fusion,
		.release = release_inputs,
	};
	struct topicdev_task *task;
	int error = td_task_create(node, &type, callbacks, &task);

	error = error ?: init_fusion(task, inputs, count);
	if (!error)
		td_inputs_set_wrapper(&((struct fusion *)task->data)->inputs, wrapper, subscribers);
	return td_task_activate(task, error, handle);
}

int topicdev_node_fuse(struct topicdev_node *node, const struct topicdev_input *inputs,
		       size_t count, const struct topicdev_callbacks *callbacks,
		       struct topicdev_task **handle)
{
	return td_node_fuse_wrapped(node, inputs, count, callbacks, NULL, NULL, handle);
}

uint64_t topicdev_task_get_skip_count(const struct topicdev_task *task)
{
	return task->skip_count;
}
