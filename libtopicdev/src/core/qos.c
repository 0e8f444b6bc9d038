// SPDX-License-Identifier: MIT
/* Translates quality-of-service profiles to options. */
#include <errno.h>
#include <string.h>

#include <linux/topic.h>
#include <topicdev/qos.h>

#include "base/error.h"

static const struct {
	const char *name;
	struct topicdev_qos qos;
} presets[] = {
	{ "latest", { .depth = 1 } },
	{ "sensor", { .depth = 5 } },
	{ "reliable", { .keep_all = true, .reliable = true } },
	{ "latched", { .depth = 1, .durable = true } },
};

static int fail_unknown_preset(void)
{
	return td_fail_const(EINVAL, "no such QoS: use latest, sensor, reliable or latched");
}

const struct topicdev_qos *topicdev_qos_preset(const char *name)
{
	for (size_t i = 0; name && i < sizeof(presets) / sizeof(presets[0]); i++)
		if (!strcmp(name, presets[i].name))
			return &presets[i].qos;
	fail_unknown_preset();
	return NULL;
}

static uint32_t get_history_depth(const struct topicdev_qos *qos)
{
	if (!qos->durable)
		return 0;
	return qos->depth ?: TOPIC_DEFAULT_DEPTH;
}

static enum topicdev_policy get_policy(const struct topicdev_qos *qos)
{
	if (qos->reliable)
		return TOPICDEV_BLOCK;
	if (qos->keep_all)
		return TOPICDEV_REJECT_NEWEST;
	return qos->depth == 1 && !qos->durable ? TOPICDEV_KEEP_LATEST : TOPICDEV_DROP_OLDEST;
}

int topicdev_qos_publisher(const struct topicdev_qos *qos,
			   struct topicdev_publisher_options *options)
{
	if (!qos)
		return fail_unknown_preset();
	options->history = get_history_depth(qos);
	options->allow_blocking = qos->reliable;
	return 0;
}

int topicdev_qos_subscriber(const struct topicdev_qos *qos,
			    struct topicdev_subscriber_options *options)
{
	if (!qos)
		return fail_unknown_preset();
	options->policy = get_policy(qos);
	/* The queue must hold the history of every publisher. */
	options->depth = qos->durable && qos->depth <= TOPIC_DEFAULT_DEPTH ? 0 : qos->depth;
	options->history = get_history_depth(qos);
	return 0;
}
