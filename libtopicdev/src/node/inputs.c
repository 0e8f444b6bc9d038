// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/epoll.h>

#include <topicdev/dmabuf.h>

#include "base/error.h"
#include "inputs.h"
#include "receiver.h"

int td_inputs_init(struct topicdev_task *task, struct td_inputs *inputs, size_t count,
		   const char *task_kind)
{
	if (count < 2 || count > TOPICDEV_MAX_INPUTS)
		return td_fail(EINVAL, "a %s requires 2 to %d inputs, not %zu", task_kind,
			       TOPICDEV_MAX_INPUTS, count);
	if (!task->callbacks.on_fused)
		return td_fail(EINVAL, "a %s requires an on_fused callback", task_kind);
	inputs->count = count;
	return 0;
}

int td_input_open(struct topicdev_task *task, const struct topicdev_input *input, bool follow,
		  struct topicdev_subscriber **subscriber)
{
	struct topicdev_subscriber_options options = {};
	int error;

	if (input->options)
		options = *input->options;
	/* With reject-newest, a full queue would keep old messages and lose the useful ones. */
	if (options.policy == TOPICDEV_REJECT_NEWEST)
		options.policy = TOPICDEV_DROP_OLDEST;
	if (options.max_held == 1)
		options.max_held = 2;
	/* The current message is held until a newer one arrives, and a default share can be 1. */
	if (options.max_frames < 2)
		options.max_frames = 2;
	options.follow |= follow;
	error = td_node_open_subscriber(task->node, subscriber, input->topic, &options, NULL);
	return error ?: td_task_add_descriptor(task, topicdev_subscriber_fd(*subscriber), EPOLLIN);
}

void td_inputs_set_wrapper(struct td_inputs *inputs, const struct td_message_wrapper *wrapper,
			   struct topicdev_subscriber **subscribers)
{
	inputs->wrapper = wrapper;
	for (size_t i = 0; wrapper && i < inputs->count; i++)
		subscribers[i] = inputs->subscribers[i];
}

const struct topicdev_message *td_inputs_wrap(const struct topicdev_task *task,
					      const struct td_inputs *inputs, size_t index,
					      const struct topicdev_message *message)
{
	return inputs->wrapper ? inputs->wrapper->wrap(index, message, task->callbacks.user) :
				 message;
}

int td_inputs_receive(struct topicdev_task *task, struct td_inputs *inputs, size_t index)
{
	while (!inputs->lookahead[index]) {
		const struct topicdev_message *message;
		int result = topicdev_receive(inputs->subscribers[index], &message, 0);

		if (result > 0) {
			inputs->has_received_frame[index] =
				message->in_pool && topicdev_get_frame(message);
			inputs->lookahead[index] = td_inputs_wrap(task, inputs, index, message);
		} else if (td_is_recoverable_error(inputs->subscribers[index], result)) {
			td_task_report_error(task, result);
		} else {
			return result;
		}
	}
	return 1;
}

void td_inputs_release(const struct td_inputs *inputs, const struct topicdev_message **message)
{
	(inputs->wrapper ? inputs->wrapper->release : topicdev_release)(*message);
	*message = NULL;
}

void td_inputs_advance(struct td_inputs *inputs, size_t index)
{
	td_inputs_release(inputs, &inputs->current[index]);
	inputs->current[index] = inputs->lookahead[index];
	inputs->lookahead[index] = NULL;
}

void td_inputs_close(struct td_inputs *inputs)
{
	for (size_t i = 0; i < inputs->count; i++) {
		td_inputs_release(inputs, &inputs->current[i]);
		td_inputs_release(inputs, &inputs->lookahead[i]);
		if (!inputs->wrapper)
			topicdev_subscriber_close(inputs->subscribers[i]);
	}
}
