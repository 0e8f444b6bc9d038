// SPDX-License-Identifier: GPL-2.0
/*
 * Publishing from drivers. The fan-out takes a lock that sleeps on PREEMPT_RT and wakes tasks, so
 * an interrupt only fills a staging ring, which a thread empties.
 */
#include <linux/kthread.h>
#include <linux/slab.h>

#include "driver.h"
#include "fanout.h"
#include "publish.h"
#include "publisher.h"

struct staged {
	u64 source_time_ns;
	u32 size;
	u8 payload[];
};

struct topic_source {
	struct topic_publisher *pub;
	struct task_struct *thread;
	void *ring;
	size_t stride;
	u32 depth;
	raw_spinlock_t lock; /* guards first and count; the thread owns the message at first */
	u32 first;
	u32 count;
};

static struct staged *get_staged(struct topic_source *source, u32 offset)
{
	return source->ring + (source->first + offset) % source->depth * source->stride;
}

int topic_source_publish(struct topic_source *source, const void *data, size_t size,
			 u64 source_time_ns, struct topic_result *result)
{
	struct kvec vec = { .iov_base = (void *)data, .iov_len = size };
	struct topic_result counts = {};
	struct iov_iter from;
	ssize_t ret;

	might_sleep();
	iov_iter_kvec(&from, ITER_SOURCE, &vec, 1, size);
	ret = topic_publish_iter(source->pub, &from, source_time_ns, true, &counts);
	if (result)
		*result = counts;
	return min_t(ssize_t, ret, 0);
}
EXPORT_SYMBOL_GPL(topic_source_publish);

/* The current time on the clock of @topic, or 0 for a device's clock. */
static u64 get_source_time(const struct topic *topic)
{
	switch (topic->contract.clock) {
	case TOPIC_CLOCK_UNIX:
		return ktime_get_real_ns();
	case TOPIC_CLOCK_MONOTONIC:
		return ktime_get_ns();
	default:
		return 0;
	}
}

int topic_source_stage(struct topic_source *source, const void *data, size_t size,
		       u64 source_time_ns)
{
	struct staged *staged = NULL;
	unsigned long flags;

	if (!source->depth)
		return -EINVAL;
	if (!topic_size_is_legal(source->pub->ep.topic, size))
		return -EMSGSIZE;

	source_time_ns = source_time_ns ?: get_source_time(source->pub->ep.topic);
	raw_spin_lock_irqsave(&source->lock, flags);
	if (source->count < source->depth) {
		staged = get_staged(source, source->count++);
		staged->source_time_ns = source_time_ns;
		staged->size = size;
		memcpy(staged->payload, data, size);
	}
	raw_spin_unlock_irqrestore(&source->lock, flags);

	if (!staged) {
		atomic64_inc(&source->pub->overflowed);
		return -ENOBUFS;
	}
	wake_up_process(source->thread);
	return 0;
}
EXPORT_SYMBOL_GPL(topic_source_stage);

u64 topic_source_overflows(struct topic_source *source)
{
	return atomic64_read(&source->pub->overflowed);
}
EXPORT_SYMBOL_GPL(topic_source_overflows);

static struct staged *get_first_staged(struct topic_source *source)
{
	struct staged *staged;

	raw_spin_lock_irq(&source->lock);
	staged = source->count ? get_staged(source, 0) : NULL;
	raw_spin_unlock_irq(&source->lock);
	return staged;
}

/* Returns false, and keeps the message, if @may_wait and a blocking subscriber is full. */
static bool publish_staged(struct topic_source *source, struct staged *staged, bool may_wait)
{
	int ret = topic_source_publish(source, staged->payload, staged->size,
				       staged->source_time_ns, NULL);

	if (ret == -EAGAIN && may_wait)
		return false;
	if (ret)
		atomic64_inc(&source->pub->overflowed);

	raw_spin_lock_irq(&source->lock);
	source->first = (source->first + 1) % source->depth;
	source->count--;
	raw_spin_unlock_irq(&source->lock);
	return true;
}

static int staging_thread(void *arg)
{
	struct topic_source *source = arg;
	struct topic_publisher *pub = source->pub;
	struct staged *staged;

	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		staged = get_first_staged(source);
		if (!staged) {
			schedule();
			continue;
		}
		__set_current_state(TASK_RUNNING);
		if (!publish_staged(source, staged, true))
			wait_event_interruptible(pub->ep.wait, topic_publisher_is_writable(pub) ||
								       kthread_should_stop());
		cond_resched();
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

static int start_staging(struct topic_source *source, const struct topic_source_config *config)
{
	struct task_struct *thread;

	source->stride = ALIGN(offsetof(struct staged, payload) + source->pub->ep.topic->max_size,
			       __alignof__(struct staged));
	source->ring = kvmalloc_array(config->staging_depth, source->stride, GFP_KERNEL);
	if (!source->ring)
		return -ENOMEM;
	source->depth = config->staging_depth;

	thread = kthread_run(staging_thread, source, "topic/%s", config->topic);
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	sched_set_fifo(thread);
	source->thread = thread;
	return 0;
}

static int attach_source(struct topic_source *source, const struct topic_source_config *config)
{
	struct topic_create args = { .contract = config->contract,
				     .flags = TOPIC_CREATE_AUTO_REPLACE,
				     .schema_size = config->schema_size };
	struct topic_publisher *pub;
	struct topic_schema *schema;
	struct topic_caller caller;
	int ret;

	if (args.contract.service)
		return -EINVAL;
	ret = topic_set_names(&args.address, &args.label, config->domain, config->topic,
			      config->name);
	ret = ret ?: topic_caller_init_kernel(&caller);
	if (ret)
		return ret;
	pub = topic_publisher_alloc(&args, &caller);
	topic_caller_put(&caller);
	if (IS_ERR(pub))
		return PTR_ERR(pub);
	source->pub = pub;
	schema = topic_schema_create(config->schema, config->schema_size);
	if (IS_ERR(schema))
		return PTR_ERR(schema);
	ret = topic_publisher_attach(pub, &args, schema);
	topic_schema_put(schema);
	return ret;
}

struct topic_source *topic_source_create(const struct topic_source_config *config)
{
	u32 size = config->contract.fixed_size ?: config->contract.max_size;
	struct topic_source *source;
	int ret;

	if (config->staging_depth && (!size || size > PAGE_SIZE))
		return ERR_PTR(-EINVAL);
	if (config->staging_depth > topic_get_limits().max_depth)
		return ERR_PTR(-ERANGE);
	source = kzalloc(sizeof(*source), GFP_KERNEL);
	if (!source)
		return ERR_PTR(-ENOMEM);
	raw_spin_lock_init(&source->lock);

	ret = attach_source(source, config);
	if (!ret && config->staging_depth)
		ret = start_staging(source, config);
	if (ret) {
		topic_source_destroy(source);
		return ERR_PTR(ret);
	}
	return source;
}
EXPORT_SYMBOL_GPL(topic_source_create);

void topic_source_destroy(struct topic_source *source)
{
	struct staged *staged;

	if (source->thread) {
		kthread_stop(source->thread);
		while ((staged = get_first_staged(source)))
			publish_staged(source, staged, false);
	}
	if (source->pub)
		topic_publisher_destroy(source->pub);
	kvfree(source->ring);
	kfree(source);
}
EXPORT_SYMBOL_GPL(topic_source_destroy);
