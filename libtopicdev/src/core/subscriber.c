// SPDX-License-Identifier: MIT
/* Opening, closing and controlling a subscriber. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "address.h"
#include "contract.h"
#include "device.h"
#include "message.h"
#include "queue.h"
#include "queue_group.h"
#include "status.h"
#include "stream_end.h"
#include "subscriber.h"
#include "subscriber_conversion.h"

int td_set_queue_config(struct topic_queue_config *queue,
			const struct topicdev_subscriber_options *options)
{
	uint32_t depth = options->depth ?: TOPIC_DEFAULT_DEPTH;

	if (!topicdev_policy_name(options->policy))
		return td_fail(EINVAL, "unknown policy %d", options->policy);
	if (options->passive && options->policy == TOPICDEV_BLOCK)
		return td_fail(EINVAL, "a passive subscriber cannot block the publisher");
	if (options->one_shot && options->history)
		return td_fail(EINVAL, "a one-shot subscriber cannot ask for history");
	if (options->min_depth > depth)
		return td_fail(EINVAL, "min_depth %llu is above depth %u",
			       (unsigned long long)options->min_depth, depth);
	if (options->dmabufs && options->append_planes)
		return td_fail(EINVAL, "the options dmabufs and append_planes exclude each other");
	if (options->max_frames > TOPIC_MAX_DMABUFS)
		return td_fail(ERANGE, "max_frames %u is above the limit of %d",
			       options->max_frames, TOPIC_MAX_DMABUFS);
	*queue = (struct topic_queue_config){
		.flags = TOPIC_SUB_BY_REFERENCE | TOPIC_SUB_REATTACHES | TOPIC_SUB_DMABUFS |
			 (options->weak ? TOPIC_SUB_WEAK : 0) |
			 (options->passive ? TOPIC_SUB_PASSIVE : 0) |
			 (options->one_shot ? TOPIC_SUB_ONE_SHOT : 0),
		.policy = options->policy,
		.depth = options->depth,
		.min_depth = options->min_depth,
		.max_held = options->max_held,
		.history = options->history,
		.max_bytes = options->max_bytes,
		.max_frames = options->max_frames,
	};
	return td_check_reserved(options->reserved);
}

struct td_frame_options td_get_frame_options(const struct topicdev_subscriber_options *options)
{
	return (struct td_frame_options){ .handles_dmabufs = options->dmabufs,
					  .appends_planes = options->append_planes,
					  .allows_unaligned = options->unaligned_frames };
}

/* The child has no mappings. An odd turn forces a system call, which fails with EBADF. */
static void invalidate_after_fork(struct td_handle *handle)
{
	static const struct topic_ring placeholder_ring = { .turn = 1 };
	struct topicdev_subscriber *subscriber = (struct topicdev_subscriber *)handle;

	subscriber->ring = &placeholder_ring;
	subscriber->cursor = NULL;
	subscriber->pending = (struct td_pending){};
}

int td_subscriber_alloc(struct topicdev_subscriber **subscriber)
{
	struct td_message_slot *slot = calloc(1, sizeof(*slot));

	*subscriber = slot ? calloc(1, sizeof(**subscriber)) : NULL;
	if (!*subscriber) {
		free(slot);
		return td_fail_no_memory();
	}
	slot->subscriber = *subscriber;
	slot->next = slot;
	(*subscriber)->slot = slot;
	(*subscriber)->handle.fd = -1;
	(*subscriber)->handle.invalidate = invalidate_after_fork;
	(*subscriber)->pool.protection = PROT_READ;
	(*subscriber)->dmabuf_cache.address = &(*subscriber)->address;
	pthread_mutex_init(&(*subscriber)->dmabuf_cache.lock, NULL);
	return 0;
}

static int create_endpoint(struct topicdev_subscriber *subscriber, struct topic_subscribe *args)
{
	int device = td_device_get(&subscriber->handle);
	int ret;

	if (device < 0)
		return device;
	subscriber->address = args->address;
	subscriber->required_contract = args->contract;
	ret = td_handle_open(&subscriber->handle, device, TOPIC_IOC_SUBSCRIBE, args);
	if (ret)
		return td_fail_subscriber_refused(
			subscriber,
			&(struct topic_refusal){ .error = -ret,
						 .conflict = args->conflict,
						 .contract = args->contract },
			args->queue.depth);
	ret = td_queue_map(subscriber);
	if (ret)
		return ret;
	td_reset_conversion(subscriber);
	return td_prepare_conversion(subscriber);
}

static int create_typed_endpoint(struct topicdev_subscriber *subscriber,
				 struct topic_subscribe *args, const struct topicdev_type *type)
{
	char *schema = NULL;
	int ret = subscriber->converts_definitions ?
			  td_parse_msg_type(&subscriber->type, type) :
			  td_parse_endpoint_type(&subscriber->type, type);

	/* The kernel keeps the schema for topicdev_describe_required(). */
	if (!ret && type && type->schema_size && type->encoding && *type->encoding)
		ret = td_join_schema(type, &schema);
	if (ret >= 0) {
		args->schema = (uintptr_t)schema;
		args->schema_size = ret;
		td_set_alternate_hash(&args->contract, &subscriber->type);
		ret = create_endpoint(subscriber, args);
	}
	free(schema);
	return ret;
}

int td_subscriber_open(struct topicdev_subscriber **subscriber, const char *topic,
		       const struct topicdev_subscriber_options *options,
		       const struct topic_contract *base_contract)
{
	struct topicdev_subscriber *created = NULL;
	struct topic_subscribe args = { .contract = *base_contract };
	int ret;

	*subscriber = NULL;
	ret = td_set_address(&args.address, options->domain, topic);
	ret = ret ?: td_set_label(&args.label, options->name, options->node);
	ret = ret ?: td_set_queue_config(&args.queue, options);
	ret = ret ?: td_set_queue_group(&args, options);
	ret = ret ?: td_set_subscriber_contract(&args.contract, options);
	ret = ret ?: td_subscriber_alloc(&created);
	if (!created)
		return ret;

	if (base_contract->service)
		args.queue.flags &= ~TOPIC_SUB_DMABUFS;
	created->frame_options = td_get_frame_options(options);
	created->spin_ns = options->spin_ns;
	created->follows_close = options->follow;
	created->follows_replacement = true;
	created->converts_definitions = options->convert;
	created->is_group_member = *args.group;
	memcpy(created->group_name, args.group, sizeof(args.group));
	ret = create_typed_endpoint(created, &args, options->type);
	if (ret) {
		topicdev_subscriber_close(created);
		return ret;
	}
	if (base_contract->service) {
		created->pool.protection |= PROT_WRITE;
		/* The kernel refuses a call instead, so that a reply can always be received. */
		created->max_held = UINT32_MAX;
	}
	*subscriber = created;
	return 0;
}

int topicdev_subscriber_open(struct topicdev_subscriber **subscriber, const char *topic,
			     const struct topicdev_subscriber_options *options)
{
	static const struct topicdev_subscriber_options defaults;

	return td_subscriber_open(subscriber, topic, options ?: &defaults,
				  &(struct topic_contract){});
}

void topicdev_subscriber_close(struct topicdev_subscriber *subscriber)
{
	if (!subscriber)
		return;
	td_pool_free(&subscriber->pool, !td_handle_is_inherited(&subscriber->handle));
	td_queue_unmap(subscriber);
	/* CPU access to held frames must end before the publisher can reuse their buffers. */
	td_free_slots(subscriber);
	td_dmabuf_cache_destroy(&subscriber->dmabuf_cache);
	td_device_close_handle(&subscriber->handle);
	topicdev_converter_free(subscriber->converter);
	topicdev_schema_free(subscriber->type.schema);
	free(subscriber);
}

int topicdev_subscriber_shutdown(struct topicdev_subscriber *subscriber)
{
	return td_queue_ioctl(subscriber, TOPIC_IOC_SHUTDOWN, 0, "leave");
}

int topicdev_set_subscribed(struct topicdev_subscriber *subscriber, bool subscribed)
{
	return td_queue_ioctl(subscriber, TOPIC_IOC_ENABLE, subscribed,
			      subscribed ? "subscribe to" : "unsubscribe from");
}

int topicdev_arm(struct topicdev_subscriber *subscriber, bool armed)
{
	int ret = td_queue_ioctl(subscriber, TOPIC_IOC_ARM, armed, "arm the subscriber of");

	return ret == -EINVAL ? td_fail(EINVAL, "only a one_shot subscriber can be armed") : ret;
}

int topicdev_subscriber_populate(struct topicdev_subscriber *subscriber)
{
	struct topic_describe description = {};
	int ret = td_queue_ioctl(subscriber, TOPIC_IOC_DESCRIBE, (uintptr_t)&description,
				 "map the pool of");

	ret = ret ?: td_prepare_conversion(subscriber);
	if (ret)
		return ret;
	if (!subscriber->pending.ring)
		td_queue_map_submission(subscriber);
	subscriber->populated = true;
	return td_pool_populate(&subscriber->pool, subscriber->handle.fd,
				description.info.pool_span_pages);
}

int topicdev_subscriber_fd(const struct topicdev_subscriber *subscriber)
{
	return td_handle_get_fd(&subscriber->handle);
}

int topicdev_subscriber_peers(struct topicdev_subscriber *subscriber, struct topicdev_peers *peers)
{
	int ret = td_get_peers(subscriber->handle.fd, subscriber->address.name, peers);

	if (!ret && (peers->left || peers->died))
		td_dmabuf_cache_drop_departed(&subscriber->dmabuf_cache);
	return ret;
}

int topicdev_subscriber_status(struct topicdev_subscriber *subscriber,
			       struct topicdev_status *status)
{
	return td_get_status(subscriber->handle.fd, subscriber->address.name, status);
}

int topicdev_subscriber_topic(struct topicdev_subscriber *subscriber, struct topicdev_topic **topic)
{
	return td_describe_topic(subscriber->handle.fd, &subscriber->address, topic);
}
