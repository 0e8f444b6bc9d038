/* SPDX-License-Identifier: MIT */
/* Finds publishers and subscribers that disagree about the topic name or the domain. */
#ifndef TOPICCTL_DOCTOR_NAME_CHECKS_H
#define TOPICCTL_DOCTOR_NAME_CHECKS_H

#include "listing/topic_list.h"

/* Both add findings. @topics must cover all domains. */
void suggest_published_topics(const struct topic_list *topics, const char *topic_name);
void suggest_waiting_subscribers(const struct topic_list *topics, const char *topic_name);

#endif
