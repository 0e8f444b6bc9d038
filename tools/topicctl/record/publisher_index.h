/* SPDX-License-Identifier: MIT */
/*
 * Numbers the publishers of a topic name, so that each publisher's history is recorded separately.
 * A new publisher takes over the index of a departed one once enough have departed. That bounds the
 * channels in the file, the latched messages in each part, and the publishers of a playback.
 */
#ifndef TOPICCTL_PUBLISHER_INDEX_H
#define TOPICCTL_PUBLISHER_INDEX_H

#include <topicdev/subscriber.h>

#include "recording/topic_stats.h"

/* Returns the index of the publisher of @message, and assigns one at its first message. */
unsigned int get_publisher_index(struct topic_stats *stats, const struct topicdev_message *message);

#endif
