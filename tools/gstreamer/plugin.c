// SPDX-License-Identifier: MIT
/* The entry point of the GStreamer plugin. */
#include "sink.h"
#include "source.h"

#define PACKAGE "topicdev"

static gboolean register_elements(GstPlugin *plugin)
{
	return gst_element_register(plugin, "topicsink", GST_RANK_NONE, topic_sink_get_type()) &&
	       gst_element_register(plugin, "topicsrc", GST_RANK_NONE, topic_source_get_type());
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, topicdev,
		  "Publishes and receives media through /dev/topic", register_elements, VERSION,
		  "MIT/X11", PACKAGE, "Unknown package origin")
