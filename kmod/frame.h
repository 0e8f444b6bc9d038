/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_FRAME_H
#define TOPIC_FRAME_H

#include "publisher_state.h"
#include "subscriber_state.h"

int topic_frame_publish(struct topic_publisher *pub, struct topic_publish_frame *args, bool nowait);
bool topic_frame_poll(struct topic_publisher *pub);
u64 topic_frame_reclaim(struct topic_publisher *pub);
int topic_frame_unregister(struct topic_publisher *pub, unsigned long index);
int topic_frame_open_plane(struct topic_subscriber *sub, const struct topic_open_plane *args);

#endif
