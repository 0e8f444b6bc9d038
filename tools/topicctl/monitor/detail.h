/* SPDX-License-Identifier: MIT */
/* The monitor's page for one topic. A passive subscriber receives the latest message. */
#ifndef TOPICCTL_MONITOR_DETAIL_H
#define TOPICCTL_MONITOR_DETAIL_H

#include "render/renderer.h"

struct detail {
	char *domain;
	char *name; /* NULL if no topic is open */
	struct topicdev_subscriber *subscriber;
	struct renderer renderer;
	uint64_t topic_id; /* of the last message received, or 0 */
	char *message_text;
	char *page_text; /* escaped for a terminal; ends with @message_text */
	int top_line;
};

void detail_open(struct detail *detail, const struct topicdev_topic *topic);
void detail_update(struct detail *detail);
void detail_close(struct detail *detail);

#endif
