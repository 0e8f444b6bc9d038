/* SPDX-License-Identifier: MIT */
/* The pixel formats that both GStreamer and sensor_msgs/msg/Image can describe. */
#ifndef GSTREAMER_ENCODING_H
#define GSTREAMER_ENCODING_H

#include <stdbool.h>

#include <gst/video/video.h>
#include <topicdev/gen/view.h>

struct encoding {
	const char *name; /* in an Image */
	const char *media_type; /* in caps */
	const char *format; /* in caps */
	enum {
		ANY_BYTE_ORDER,
		LITTLE_ENDIAN_ONLY,
		BIG_ENDIAN_ONLY
	} byte_order;
};

/* Both return NULL if there is no such encoding. */
const struct encoding *find_encoding_by_caps(const GstCaps *caps);
const struct encoding *find_encoding_by_name(struct topicdev_string name, bool is_bigendian);

/* Returns caps that list the formats of all encodings. */
GstCaps *create_encoding_caps(void);

/* Returns the step of an Image that has no padding. */
int get_minimum_step(const GstVideoInfo *layout);

/* Changes @layout to that of an Image's data with @step. Returns false if it exceeds 2 GiB. */
bool set_image_layout(GstVideoInfo *layout, uint32_t step);

#endif
