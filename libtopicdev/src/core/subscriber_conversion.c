// SPDX-License-Identifier: MIT
/* Converts received messages from the topic's type to the subscriber's, and prepares frames. */
#include <stdlib.h>

#include "atomic.h"
#include "base/error.h"
#include "held_frame.h"
#include "message.h"
#include "queue.h"
#include "status.h"
#include "subscriber_conversion.h"

static void set_conversion(struct topicdev_subscriber *subscriber, enum td_conversion conversion)
{
	subscriber->conversion = conversion;
	subscriber->skips_slot_fast_path = subscriber->evicts || subscriber->needs_general_path;
}

void td_reset_conversion(struct topicdev_subscriber *subscriber)
{
	bool may_convert =
		subscriber->converts_definitions || subscriber->required_contract.alternate_hash;

	topicdev_converter_free(subscriber->converter);
	subscriber->converter = NULL;
	set_conversion(subscriber, may_convert ? TD_CONVERSION_UNDECIDED : TD_CONVERSION_NONE);
}

bool td_begin_frame_conversion(struct topicdev_subscriber *subscriber)
{
	if (subscriber->conversion != TD_CONVERSION_NONE)
		return false;
	set_conversion(subscriber, TD_CONVERSION_FRAMES);
	return true;
}

void td_update_frame_conversion(struct topicdev_subscriber *subscriber)
{
	if (!td_dmabuf_cache_is_empty(&subscriber->dmabuf_cache) || subscriber->deferred_message ||
	    subscriber->carried_loss_count) {
		td_begin_frame_conversion(subscriber);
	} else if (subscriber->conversion == TD_CONVERSION_FRAMES) {
		set_conversion(subscriber, TD_CONVERSION_NONE);
		td_free_frame_copies(subscriber);
	}
}

static int create_converter(struct topicdev_subscriber *subscriber,
			    const struct topicdev_type *topic_type)
{
	struct topicdev_type own_type = td_describe_msg_type(&subscriber->type);
	int ret = topicdev_converter_create(&subscriber->converter, topic_type, &own_type);

	if (ret == -ENOMEM)
		return ret;
	set_conversion(subscriber, ret ? TD_CONVERSION_IMPOSSIBLE : TD_CONVERSION_ACTIVE);
	if (ret)
		return td_fail(EPROTOTYPE, "cannot convert the messages of '%s': %s",
			       subscriber->address.name, topicdev_last_error());
	return 0;
}

/* The subscriber has a topic, which it keeps until it reattaches. */
static int choose_conversion(struct topicdev_subscriber *subscriber)
{
	const struct td_msg_type alternate = { subscriber->type.schema,
					       !subscriber->type.is_struct };
	struct topic_describe description = {};
	struct topicdev_topic *topic;
	uint64_t topic_hash;
	int ret = td_queue_ioctl(subscriber, TOPIC_IOC_DESCRIBE, (uintptr_t)&description,
				 "receive from");

	if (ret)
		return ret;
	topic_hash = description.info.contract.type_hash;
	if (topic_hash && topic_hash == subscriber->required_contract.alternate_hash) {
		struct topicdev_type topic_type = td_describe_msg_type(&alternate);

		return create_converter(subscriber, &topic_type);
	}
	if (!subscriber->converts_definitions ||
	    topic_hash == td_describe_msg_type(&subscriber->type).hash) {
		set_conversion(subscriber, TD_CONVERSION_NONE);
		return 0;
	}
	ret = td_describe_topic(subscriber->handle.fd, &subscriber->address, &topic);
	ret = ret ?: create_converter(subscriber, &topic->type);
	free(topic);
	return ret;
}

int td_prepare_conversion(struct topicdev_subscriber *subscriber)
{
	if (subscriber->conversion != TD_CONVERSION_UNDECIDED ||
	    load_acquire(&subscriber->ring->state) != TOPIC_STATE_ATTACHED)
		return 0;
	return choose_conversion(subscriber);
}

/* Makes the converted payload that of the same message. Only a frame keeps its ticket. */
static void replace_payload(struct topicdev_subscriber *subscriber, struct td_message_slot *slot,
			    size_t size)
{
	slot->public.data = slot->converted;
	slot->public.size = size;
	if (slot->busy == TD_SLOT_FRAME)
		return;
	topicdev_release(&slot->public);
	slot->busy = true;
	slot->ticket = 0;
	slot->public.in_pool = size > TOPIC_INLINE_SIZE;
	if (slot->public.in_pool)
		store_relaxed(&subscriber->cursor->copies_taken,
			      subscriber->cursor->copies_taken + 1);
}

int td_try_convert_message(struct topicdev_subscriber *subscriber,
			   const struct topicdev_message *message)
{
	struct td_message_slot *slot = (struct td_message_slot *)message;
	bool is_frame = td_is_frame(slot);
	int ret = 0;

	/* From here on, a release tells a waiting publisher. */
	if (is_frame)
		slot->busy = TD_SLOT_FRAME;
	if (subscriber->conversion == TD_CONVERSION_UNDECIDED)
		ret = choose_conversion(subscriber);
	if (ret || subscriber->conversion == TD_CONVERSION_IMPOSSIBLE)
		return ret;
	ret = is_frame ? td_open_frame(slot) : 0;
	if (ret)
		return ret;
	/* A frame may already be converted, if appending its planes has failed. */
	if (subscriber->conversion == TD_CONVERSION_ACTIVE && message->data != slot->converted) {
		ret = topicdev_convert(subscriber->converter, message->data, message->size,
				       &slot->converted, &slot->converted_capacity);
		if (ret < 0)
			return td_fail(-ret, "cannot convert message %llu of '%s': %s",
				       (unsigned long long)message->sequence,
				       subscriber->address.name, topicdev_last_error());
		replace_payload(subscriber, slot, ret);
	}
	ret = is_frame ? td_append_planes(slot) : 0;
	if (ret)
		return ret;
	slot->public.lost += subscriber->carried_loss_count;
	subscriber->carried_loss_count = 0;
	return 1;
}

int td_convert_message(struct topicdev_subscriber *subscriber,
		       const struct topicdev_message *message)
{
	int ret = td_try_convert_message(subscriber, message);

	if (ret == 1)
		return ret;
	if (subscriber->conversion != TD_CONVERSION_IMPOSSIBLE)
		subscriber->carried_loss_count +=
			message->lost + td_is_frame((const struct td_message_slot *)message);
	topicdev_release(message);
	return ret;
}
