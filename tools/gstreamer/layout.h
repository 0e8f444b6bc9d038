/* SPDX-License-Identifier: MIT */
/* The layout of raw video in memory, which is the offsets and strides in a GstVideoInfo. */
#ifndef GSTREAMER_LAYOUT_H
#define GSTREAMER_LAYOUT_H

#include <stdbool.h>

#include <gst/video/video.h>

/* Returns false if @caps are neither raw video nor an 8-bit Bayer pattern, which counts as GRAY8. */
bool get_default_layout(GstVideoInfo *layout, const GstCaps *caps);
bool has_default_layout(const GstVideoInfo *layout);

size_t get_row_count(const GstVideoInfo *layout, unsigned int plane);

/* Checks that every row lies within @size bytes. */
bool check_layout(const GstVideoInfo *layout, size_t size, GError **error);

/* Copies pixels between checked layouts of one format and size, and clears the rows' padding. */
void copy_rows(void *target, const GstVideoInfo *target_layout, const void *source,
	       const GstVideoInfo *source_layout);

#endif
