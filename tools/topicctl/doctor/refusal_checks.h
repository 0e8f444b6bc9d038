/* SPDX-License-Identifier: MIT */
/* Why a topic refuses a subscriber, or a service a client. */
#ifndef TOPICCTL_DOCTOR_REFUSAL_CHECKS_H
#define TOPICCTL_DOCTOR_REFUSAL_CHECKS_H

#include "listing/endpoint_list.h"

/* Adds the finding for @subscriber, which is the refused one among @endpoints. */
void report_refusal(const struct topicdev_topic *topic, const struct topicdev_status *subscriber,
		    const struct endpoint_list *endpoints);

/* Adds a finding if the current user may not subscribe to @topic, or call it. */
void check_read_access(const struct topicdev_topic *topic);

#endif
