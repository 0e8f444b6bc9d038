// SPDX-License-Identifier: GPL-2.0
/*
 * Publishes a made-up IMU from a hard interrupt, as a sensor's driver would.
 *
 *	insmod topic_imu.ko
 *	topicctl echo sample/imu
 */
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/topicdev.h>

static unsigned int rate_hz = 1000;
module_param(rate_hz, uint, 0444);
MODULE_PARM_DESC(rate_hz, "Samples a second (default 1000, at most 20000)");

static unsigned int staging_depth = 64;
module_param(staging_depth, uint, 0444);
MODULE_PARM_DESC(staging_depth, "Samples that may await publishing (default 64)");

struct imu_sample {
	u64 index;
	s32 acceleration_mm_s2[3];
	s32 rotation_mrad_s[3];
};

static const char schema[] = "sample/msg/Imu\0"
			     "uint64 index\n"
			     "int32[3] acceleration_mm_s2\n"
			     "int32[3] rotation_mrad_s\n";

static struct topic_source *source;
static struct hrtimer timer;
static u64 samples;

static enum hrtimer_restart sample_ready(struct hrtimer *unused)
{
	struct imu_sample sample = {
		.index = samples++,
		.acceleration_mm_s2 = { 0, 0, 9807 },
	};

	sample.rotation_mrad_s[2] = (s32)(sample.index & 1023) - 512;
	/* A full staging ring is counted, and shows as a gap in the index. */
	topic_source_stage(source, &sample, sizeof(sample), 0);
	hrtimer_forward_now(&timer, NSEC_PER_SEC / rate_hz);
	return HRTIMER_RESTART;
}

static int __init imu_init(void)
{
	const struct topic_source_config config = {
		.topic = "sample/imu",
		.name = KBUILD_MODNAME,
		.contract = {
			.fields = TOPIC_FIELD_TYPE | TOPIC_FIELD_ENCODING | TOPIC_FIELD_FIXED_SIZE |
				  TOPIC_FIELD_ALIGNMENT | TOPIC_FIELD_BLOCKING | TOPIC_FIELD_CLOCK,
			.type = "sample/msg/Imu",
			.encoding = "struct",
			.fixed_size = sizeof(struct imu_sample),
			.alignment = sizeof(u64),
			.blocking = 1,
			.clock = TOPIC_CLOCK_MONOTONIC,
		},
		.schema = schema,
		.schema_size = sizeof(schema) - 1,
		.staging_depth = staging_depth,
	};

	if (!rate_hz || rate_hz > 20000 || !staging_depth)
		return -EINVAL;
	source = topic_source_create(&config);
	if (IS_ERR(source))
		return PTR_ERR(source);

	hrtimer_setup(&timer, sample_ready, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	hrtimer_start(&timer, NSEC_PER_SEC / rate_hz, HRTIMER_MODE_REL_HARD);
	return 0;
}
module_init(imu_init);

static void __exit imu_exit(void)
{
	hrtimer_cancel(&timer);
	pr_info("%llu samples, %llu overflowed\n", samples, topic_source_overflows(source));
	topic_source_destroy(source);
}
module_exit(imu_exit);

MODULE_DESCRIPTION("A made-up IMU that publishes from a hard interrupt");
MODULE_LICENSE("GPL");
