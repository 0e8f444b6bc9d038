/* SPDX-License-Identifier: MIT */
/* Element properties that are plain members of the instance, fixed while the element runs. */
#ifndef GSTREAMER_PROPERTIES_H
#define GSTREAMER_PROPERTIES_H

#include <gst/gst.h>

#define PROPERTY_FLAGS \
	(G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY)

/* The member at @offset is a char * for a string, and otherwise has the size of an int. */
void add_property(void *element_class, size_t offset, GParamSpec *spec);
void add_topic_properties(void *element_class, size_t topic_offset, size_t domain_offset);

/* Posts an error and returns false if @topic is not set. */
gboolean check_topic_property(void *element, const char *topic);

#endif
