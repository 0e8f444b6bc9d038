/* SPDX-License-Identifier: MIT */
/* The element topicsink. */
#ifndef GSTREAMER_SINK_H
#define GSTREAMER_SINK_H

#include <gst/base/gstbasesink.h>

G_DECLARE_FINAL_TYPE(TopicSink, topic_sink, TOPIC, SINK, GstBaseSink)

#endif
