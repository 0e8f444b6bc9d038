// SPDX-License-Identifier: GPL-2.0
/* Subscribing from drivers: a work item reads the queue, as a process would. */
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "driver.h"
#include "receive.h"
#include "subscriber.h"

/* Messages for one run of the work item, so that a busy topic shares its worker. */
#define BUDGET 64

struct topic_sink {
	struct topic_subscriber *sub;
	struct wait_queue_entry wait;
	struct work_struct work;
	void (*receive)(void *context, const struct topic_record *record, const void *payload);
	void (*refused)(void *context, int error);
	void *context;
};

static void schedule_sink(struct topic_sink *sink)
{
	queue_work(system_highpri_wq, &sink->work);
}

static int sink_wake(struct wait_queue_entry *wait, unsigned int mode, int flags, void *key)
{
	schedule_sink(container_of(wait, struct topic_sink, wait));
	return 0;
}

/* Returns the result of topic_subscriber_fill_read_batch(). */
static int receive_one(struct topic_sink *sink)
{
	struct topic_subscriber *sub = sink->sub;
	struct topic_record record;
	struct topic_item *item;
	int ret = topic_subscriber_fill_read_batch(sub, SIZE_MAX, true);

	if (ret <= 0)
		return ret;
	item = &sub->queue.read_batch[sub->queue.read_batch_next];
	record = item->slot.record;
	record.ticket = 0;
	sink->receive(sink->context, &record,
		      item->buffer ? topic_buffer_get_data(item->buffer) : item->slot.payload);
	topic_subscriber_advance_read_batch(sub);
	return ret;
}

static void sink_work(struct work_struct *work)
{
	struct topic_sink *sink = container_of(work, struct topic_sink, work);
	int budget = BUDGET, ret;

	topic_endpoint_begin_poll(&sink->sub->ep);
	mutex_lock(&sink->sub->read_lock);
	do
		ret = receive_one(sink);
	while (ret > 0 && --budget);
	mutex_unlock(&sink->sub->read_lock);

	if (ret > 0) {
		schedule_sink(sink);
	} else if (!ret || ret == -ESTALE) {
		topic_subscriber_reattach(sink->sub);
	} else if (ret != -EAGAIN) {
		if (sink->refused)
			sink->refused(sink->context, ret);
		/* The next topic may have admitted the sink already. */
		schedule_sink(sink);
	}
}

static struct topic_subscriber *subscribe(const struct topic_sink_config *config)
{
	struct topic_subscribe args = { .contract = config->contract, .queue = config->queue };
	struct topic_subscriber *sub;
	struct topic_caller caller;
	int ret;

	if (args.contract.service || args.queue.flags & TOPIC_SUB_DMABUFS)
		return ERR_PTR(-EINVAL);
	args.queue.flags |= TOPIC_SUB_REATTACHES;
	ret = topic_set_names(&args.address, &args.label, config->domain, config->topic,
			      config->name);
	ret = ret ?: topic_caller_init_kernel(&caller);
	if (ret)
		return ERR_PTR(ret);
	sub = topic_subscriber_prepare(&args, &caller);
	topic_caller_put(&caller);
	if (IS_ERR(sub))
		return sub;
	ret = topic_subscriber_start(sub, &args);
	if (ret) {
		topic_subscriber_destroy(sub);
		return ERR_PTR(ret);
	}
	return sub;
}

struct topic_sink *topic_sink_create(const struct topic_sink_config *config)
{
	struct topic_subscriber *sub;
	struct topic_sink *sink;

	if (!config->receive || config->queue.flags & ~(TOPIC_SUB_PASSIVE | TOPIC_SUB_WEAK))
		return ERR_PTR(-EINVAL);
	sink = kzalloc(sizeof(*sink), GFP_KERNEL);
	if (!sink)
		return ERR_PTR(-ENOMEM);
	sub = subscribe(config);
	if (IS_ERR(sub)) {
		kfree(sink);
		return ERR_CAST(sub);
	}

	sink->sub = sub;
	sink->receive = config->receive;
	sink->refused = config->refused;
	sink->context = config->context;
	INIT_WORK(&sink->work, sink_work);
	init_waitqueue_func_entry(&sink->wait, sink_wake);
	add_wait_queue(&sub->ep.wait, &sink->wait);
	schedule_sink(sink);
	return sink;
}
EXPORT_SYMBOL_GPL(topic_sink_create);

void topic_sink_destroy(struct topic_sink *sink)
{
	remove_wait_queue(&sink->sub->ep.wait, &sink->wait);
	cancel_work_sync(&sink->work);
	topic_subscriber_destroy(sink->sub);
	kfree(sink);
}
EXPORT_SYMBOL_GPL(topic_sink_destroy);
