/* SPDX-License-Identifier: MIT */
/* The element topicsrc. */
#ifndef GSTREAMER_SOURCE_H
#define GSTREAMER_SOURCE_H

#include <gst/base/gstpushsrc.h>

G_DECLARE_FINAL_TYPE(TopicSource, topic_source, TOPIC, SOURCE, GstPushSrc)

#endif
