/* SPDX-License-Identifier: MIT */
/* Why a call would get no reply. */
#ifndef TOPICCTL_DOCTOR_SERVICE_CHECKS_H
#define TOPICCTL_DOCTOR_SERVICE_CHECKS_H

#include "listing/endpoint_list.h"

/* @service has an id of 0 if only waiting clients have its name open. */
void check_servers(const struct topicdev_topic *service, const struct endpoint_list *endpoints);

/* For an attached @client. */
void check_client(const struct topicdev_status *client);

#endif
