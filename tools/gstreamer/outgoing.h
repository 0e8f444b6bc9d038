/* SPDX-License-Identifier: MIT */
/* Publishing a GstBuffer as a sensor_msgs/msg/Image or a topicdev_msgs/msg/MediaBuffer. */
#ifndef GSTREAMER_OUTGOING_H
#define GSTREAMER_OUTGOING_H

#include "buffer_publisher.h"
#include "encoding.h"

/* What a stream's caps mean for its messages. All zeros describes a stream without caps. */
struct stream_format {
	char *caps_text;
	const struct encoding *encoding; /* NULL unless the messages are Images */
	bool is_raw_video;
	GstVideoInfo layout;
};

struct outgoing_buffer {
	GstBuffer *buffer;
	const struct stream_format *format;
	const char *frame_id;
	uint64_t time_ns; /* monotonic: the presentation time, or else the decode time or now */
	bool has_pts;
	bool has_dts;
	int64_t dts_offset_ns;
	bool may_lend; /* otherwise even dma-bufs are copied */
};

bool set_stream_format(struct stream_format *format, const GstCaps *caps, GError **error);
void clear_stream_format(struct stream_format *format);
const struct topicdev_type *get_stream_type(const struct stream_format *format);

bool publish_buffer(struct buffer_publisher *publisher, const struct outgoing_buffer *outgoing,
		    GError **error);

#endif
