/* SPDX-License-Identifier: MIT */
#ifndef TOPICCTL_DOCTOR_TOPIC_CHECKS_H
#define TOPICCTL_DOCTOR_TOPIC_CHECKS_H

/*
 * Adds findings about one topic and its endpoints. @topic_name must be canonical. Returns
 * EXIT_FAILURE if they cannot be listed.
 */
int check_topic(const char *topic_name);

#endif
