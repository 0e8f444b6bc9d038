/* SPDX-License-Identifier: MIT */
/* Checks that an attached subscriber keeps up with its topic. */
#ifndef TOPICCTL_DOCTOR_QUEUE_CHECKS_H
#define TOPICCTL_DOCTOR_QUEUE_CHECKS_H

#include "listing/endpoint_list.h"

/* Loads @second_snapshot after a delay, but only if check_queue() will need it. */
void take_second_snapshot(struct endpoint_list *second_snapshot,
			  const struct endpoint_list *endpoints, const char *topic_name);

void check_queue(const struct topicdev_status *subscriber, const struct endpoint_list *endpoints,
		 const struct endpoint_list *second_snapshot);

#endif
