// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's side of tests/kmod/driver_test.c.
 *
 * What arrives on relay/in is published on relay/out. Writing N to the parameter "burst" stages N
 * messages for relay/irq from one hard interrupt; each is its number, from 0.
 */
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/topicdev.h>

#define STAGING_DEPTH 8

static struct topic_source *out, *irq;
static struct topic_sink *in;
static unsigned int burst_size;
static u64 next_number;

/* Off while allocations are made to fail, which changes the errors. */
static bool check_refusals = true;
module_param(check_refusals, bool, 0444);

/* What the API answered, for the test to read. */
static int publish_error, refusal;
module_param(publish_error, int, 0444);
module_param(refusal, int, 0444);
static unsigned int delivered, not_staged;
module_param(delivered, uint, 0444);
module_param(not_staged, uint, 0444);
static unsigned long long overflows;
module_param(overflows, ullong, 0444);

static void relay(void *context, const struct topic_record *record, const void *payload)
{
	struct topic_result result;

	might_sleep();
	WRITE_ONCE(publish_error, topic_source_publish(context, payload, record->size,
						       record->source_time_ns, &result));
	WRITE_ONCE(delivered, delivered + result.delivered);
}

static void refused(void *context, int error)
{
	WRITE_ONCE(refusal, error);
}

static void stage_burst(struct irq_work *work)
{
	unsigned int i;

	WARN_ON(!in_hardirq());
	for (i = 0; i < burst_size; i++, next_number++)
		if (topic_source_stage(irq, &next_number, sizeof(next_number), 0) == -ENOBUFS)
			not_staged++;
	overflows = topic_source_overflows(irq);
}

static int set_burst(const char *text, const struct kernel_param *param)
{
	static struct irq_work work = IRQ_WORK_INIT_HARD(stage_burst);
	int ret = irq ? kstrtouint(text, 0, &burst_size) : -ENODEV;

	if (ret)
		return ret;
	irq_work_queue(&work);
	irq_work_sync(&work);
	return 0;
}
module_param_call(burst, set_burst, NULL, NULL, 0200);

/* A warning fails the run. */
static noinline void __init check_source_refusals(void)
{
	struct topic_source_config config = {};
	u32 word = 0;

	WARN_ON(PTR_ERR(topic_source_create(&config)) != -EINVAL);
	config.topic = "relay/out";
	WARN_ON(PTR_ERR(topic_source_create(&config)) != -EBUSY);
	WARN_ON(topic_source_stage(out, &word, sizeof(word), 0) != -EINVAL);
	WARN_ON(topic_source_stage(irq, &word, sizeof(word), 0) != -EMSGSIZE);
	WARN_ON(topic_source_publish(irq, &word, sizeof(word), 0, NULL) != -EMSGSIZE);
}

static noinline void __init check_staging_refusals(void)
{
	struct topic_source_config config = { .topic = "relay/bad", .staging_depth = 1 };

	WARN_ON(PTR_ERR(topic_source_create(&config)) != -EINVAL);
	config.contract.fields = TOPIC_FIELD_FIXED_SIZE;
	config.contract.fixed_size = PAGE_SIZE + 1;
	WARN_ON(PTR_ERR(topic_source_create(&config)) != -EINVAL);
	config.contract.fixed_size = PAGE_SIZE;
	config.staging_depth = U32_MAX;
	WARN_ON(PTR_ERR(topic_source_create(&config)) != -ERANGE);
}

static noinline void __init check_sink_refusals(void)
{
	struct topic_sink_config config = { .topic = "relay/irq" };

	WARN_ON(PTR_ERR(topic_sink_create(&config)) != -EINVAL);
	config.receive = relay;
	config.queue.flags = TOPIC_SUB_BY_REFERENCE;
	WARN_ON(PTR_ERR(topic_sink_create(&config)) != -EINVAL);
	config.queue.flags = 0;
	config.contract.fields = TOPIC_FIELD_FIXED_SIZE;
	WARN_ON(PTR_ERR(topic_sink_create(&config)) != -EPROTOTYPE);
}

static const struct topic_source_config out_config = {
	.topic = "relay/out",
	.name = "relay",
	.contract = { .fields = TOPIC_FIELD_BLOCKING, .blocking = 1 },
};

static const struct topic_source_config irq_config = {
	.topic = "relay/irq",
	.contract = { .fields = TOPIC_FIELD_FIXED_SIZE | TOPIC_FIELD_MULTI_PUBLISHER |
				TOPIC_FIELD_BLOCKING,
		      .fixed_size = sizeof(next_number),
		      .multi_publisher = 1,
		      .blocking = 1 },
	.staging_depth = STAGING_DEPTH,
};

static struct topic_sink_config in_config = {
	.topic = "relay/in",
	.contract = { .fields = TOPIC_FIELD_TYPE, .type = "Relayed" },
	.receive = relay,
	.refused = refused,
};

static int __init relay_init(void)
{
	struct topic_source *source;
	int ret;

	out = topic_source_create(&out_config);
	if (IS_ERR(out))
		return PTR_ERR(out);
	in_config.context = out;
	in = topic_sink_create(&in_config);
	ret = PTR_ERR_OR_ZERO(in);
	if (ret)
		goto destroy_out;
	source = topic_source_create(&irq_config);
	ret = PTR_ERR_OR_ZERO(source);
	if (ret)
		goto destroy_in;
	irq = source;

	if (check_refusals) {
		check_source_refusals();
		check_staging_refusals();
		check_sink_refusals();
	}
	return 0;

destroy_in:
	topic_sink_destroy(in);
destroy_out:
	topic_source_destroy(out);
	return ret;
}
module_init(relay_init);

static void __exit relay_exit(void)
{
	topic_source_destroy(irq);
	topic_sink_destroy(in);
	topic_source_destroy(out);
}
module_exit(relay_exit);

MODULE_DESCRIPTION("Exercises the API that topicdev gives to drivers");
MODULE_LICENSE("GPL");
