/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_DRIVER_H
#define TOPIC_DRIVER_H

#include <linux/string.h>
#include <linux/topicdev.h>

/* Puts a driver's strings, of which any may be NULL, in the ABI's form. */
static inline int topic_set_names(struct topic_address *address, struct topic_label *label,
				  const char *domain, const char *topic, const char *name)
{
	/* The library does the same, so that "/imu" and "imu" are one topic. */
	if (topic)
		topic += strspn(topic, "/");
	if (strscpy(address->domain, domain ?: "", sizeof(address->domain)) < 0 ||
	    strscpy(address->name, topic ?: "", sizeof(address->name)) < 0 ||
	    strscpy(label->name, name ?: "kernel", sizeof(label->name)) < 0)
		return -ENAMETOOLONG;
	return 0;
}

#endif
