/* SPDX-License-Identifier: MIT */
#ifndef TOPICCTL_DOCTOR_TYPE_CHECKS_H
#define TOPICCTL_DOCTOR_TYPE_CHECKS_H

#include "listing/endpoint_list.h"

/* Adds the finding and the fix for @subscriber, one of @endpoints, whose type @topic has refused. */
void report_type_mismatch(const struct topicdev_topic *topic,
			  const struct topicdev_status *subscriber,
			  const struct endpoint_list *endpoints);

#endif
