// SPDX-License-Identifier: GPL-2.0
/* Allocates and frees topics. */
#include <linux/slab.h>

#include "topic.h"

static void release_topic(struct kref *ref)
{
	struct topic *topic = container_of(ref, struct topic, ref);

	topic_pool_put(topic->pool);
	topic_uncharge(&topic->charge);
	topic_schema_put(topic->schema);
	kfree(topic);
}

void topic_put(struct topic *topic)
{
	if (topic)
		kref_put(&topic->ref, release_topic);
}

static int init_topic(struct topic *topic)
{
	const struct topic_contract *contract = &topic->contract;

	topic->min_size = contract->fixed_size;
	topic->max_size = contract->max_size ?: topic_get_limits().max_size;
	topic->inline_limit = contract->alignment > TOPIC_RECORD_ALIGN ? 1 : TOPIC_INLINE_SIZE + 1;

	return topic_charge(&topic->charge, KUIDT_INIT(contract->owner), TOPIC_RESOURCE_TOPIC,
			    sizeof(*topic) + topic_schema_get_size(topic->schema));
}

/* Makes a topic that has no pool yet, and that nobody can see before topic_begin(). */
struct topic *topic_alloc(const struct topic_contract *required, const struct topic_caller *caller,
			  struct topic_schema *schema)
{
	struct topic *topic = kzalloc(sizeof(*topic), GFP_KERNEL_ACCOUNT);
	int ret;

	if (!topic)
		return ERR_PTR(-ENOMEM);
	kref_init(&topic->ref);
	INIT_LIST_HEAD(&topic->histories);
	topic->contract = *required;
	topic->schema = topic_schema_get(schema);
	ret = topic_contract_complete(&topic->contract, caller) ?: init_topic(topic);
	if (ret) {
		topic_put(topic);
		return ERR_PTR(ret);
	}
	return topic;
}
