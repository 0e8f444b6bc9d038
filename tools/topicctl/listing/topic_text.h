/* SPDX-License-Identifier: MIT */
/* The description of one topic that "topicctl info" and "topicctl monitor" display. */
#ifndef TOPICCTL_TOPIC_TEXT_H
#define TOPICCTL_TOPIC_TEXT_H

#include <stdio.h>

#include "endpoint_list.h"

void print_topic_contract(FILE *out, const struct topicdev_topic *topic);
void print_endpoint_tables(FILE *out, const struct endpoint_list *endpoints, bool is_service);

#endif
