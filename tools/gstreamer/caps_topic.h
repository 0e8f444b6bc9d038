/* SPDX-License-Identifier: MIT */
/*
 * An Image has no frame rate, colorimetry or pixel aspect ratio. topicsink therefore publishes the
 * complete caps as text on TOPIC/caps, before the first image that they apply to.
 */
#ifndef GSTREAMER_CAPS_TOPIC_H
#define GSTREAMER_CAPS_TOPIC_H

#include <gst/gst.h>
#include <topicdev.h>

struct caps_reader {
	struct topicdev_subscriber *subscriber;
	const struct topicdev_message *next; /* published after the latest image */
	GstCaps *caps;
	uint64_t image_publisher; /* the publisher that @caps belong to */
};

/* @image_options supplies the domain and the permissions. Both return 0 or a library error. */
int open_caps_publisher(struct topicdev_publisher **publisher, const char *image_topic,
			const struct topicdev_publisher_options *image_options);
int open_caps_reader(struct caps_reader *reader, const char *image_topic, const char *domain);

void close_caps_reader(struct caps_reader *reader);

/* Returns the caps that were published for @image, or NULL. The reader owns them. */
GstCaps *read_image_caps(struct caps_reader *reader, const struct topicdev_message *image);

/* Returns NULL unless the @length bytes of @text are fixed caps. */
GstCaps *parse_fixed_caps(const char *text, size_t length);

#endif
