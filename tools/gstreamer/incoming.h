/* SPDX-License-Identifier: MIT */
/* Reading a sensor_msgs/msg/Image or a topicdev_msgs/msg/MediaBuffer, which may be malformed. */
#ifndef GSTREAMER_INCOMING_H
#define GSTREAMER_INCOMING_H

#include <gst/video/video.h>
#include <topicdev.h>

/* The results of parsing caps, which are reused until a message describes another format. */
struct incoming_format {
	char *key;
	GstCaps *published_caps;
	GstCaps *caps; /* NULL for a byte stream */
	bool is_raw_video;
	GstVideoInfo layout; /* the default one */
};

struct incoming_buffer {
	const void *data; /* in the payload; empty if the message has planes */
	size_t size;
	GstVideoInfo layout;
	uint64_t unix_time_ns; /* 0 for none */
	bool has_pts;
	bool has_dts;
	int64_t dts_offset_ns;
	uint64_t duration_ns;
	uint64_t offset;
	uint64_t offset_end;
	uint32_t flags;
};

void clear_incoming_format(struct incoming_format *format);

/* Sets *@is_image. Fails if topicsrc cannot read @topic's type. */
bool check_topic_type(const struct topicdev_topic *topic, bool *is_image, GError **error);

/* Both update @format. @published_caps is the result of read_image_caps(). */
bool parse_image(const struct topicdev_message *message, GstCaps *published_caps,
		 struct incoming_format *format, struct incoming_buffer *incoming, GError **error);
bool parse_media(const struct topicdev_message *message, struct incoming_format *format,
		 struct incoming_buffer *incoming, GError **error);

#endif
