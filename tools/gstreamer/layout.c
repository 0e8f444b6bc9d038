// SPDX-License-Identifier: MIT
#include "errors.h"
#include "layout.h"

bool get_default_layout(GstVideoInfo *layout, const GstCaps *caps)
{
	const GstStructure *structure = gst_caps_get_structure(caps, 0);
	const char *format = gst_structure_get_string(structure, "format");
	int width, height;

	if (gst_structure_has_name(structure, "video/x-raw"))
		return gst_video_info_from_caps(layout, caps);
	/* Deeper Bayer formats have a suffix, as in "rggb10le". */
	if (!gst_structure_has_name(structure, "video/x-bayer") || !format ||
	    strlen(format) != strlen("rggb") ||
	    !gst_structure_get_int(structure, "width", &width) ||
	    !gst_structure_get_int(structure, "height", &height) || width <= 0 || height <= 0 ||
	    !gst_video_info_set_format(layout, GST_VIDEO_FORMAT_GRAY8, width, height))
		return false;
	gst_structure_get_fraction(structure, "framerate", &layout->fps_n, &layout->fps_d);
	return true;
}

static GstVideoInfo make_default_layout(const GstVideoInfo *layout)
{
	GstVideoInfo result;

	gst_video_info_set_interlaced_format(&result, layout->finfo->format, layout->interlace_mode,
					     layout->width, layout->height);
	return result;
}

bool has_default_layout(const GstVideoInfo *layout)
{
	GstVideoInfo expected = make_default_layout(layout);

	for (unsigned int plane = 0; plane < layout->finfo->n_planes; plane++)
		if (layout->offset[plane] != expected.offset[plane] ||
		    layout->stride[plane] != expected.stride[plane])
			return false;
	return true;
}

size_t get_row_count(const GstVideoInfo *layout, unsigned int plane)
{
	int components[GST_VIDEO_MAX_COMPONENTS];

	gst_video_format_info_component(layout->finfo, plane, components);
	return GST_VIDEO_INFO_COMP_HEIGHT(layout, components[0]);
}

/* Returns the size in bytes of a row without its padding. */
static size_t get_row_size(const GstVideoInfo *layout, unsigned int plane)
{
	size_t size = 0;

	for (unsigned int i = 0; i < layout->finfo->n_components; i++)
		if (layout->finfo->plane[i] == plane)
			size = MAX(size, (size_t)GST_VIDEO_INFO_COMP_WIDTH(layout, i) *
						 GST_VIDEO_INFO_COMP_PSTRIDE(layout, i));
	/* A format whose pixels do not start at byte boundaries has no pixel stride. */
	return size ?: (size_t)make_default_layout(layout).stride[plane];
}

bool check_layout(const GstVideoInfo *layout, size_t size, GError **error)
{
	const GstVideoFormatInfo *format = layout->finfo;

	if (format->flags & (GST_VIDEO_FORMAT_FLAG_TILED | GST_VIDEO_FORMAT_FLAG_PALETTE))
		return (has_default_layout(layout) && size >= make_default_layout(layout).size) ||
		       set_format_error(error,
					"the format %s is supported only in its default layout",
					format->name);
	for (unsigned int plane = 0; plane < format->n_planes; plane++) {
		uint64_t row_size = get_row_size(layout, plane), end;
		int64_t stride = layout->stride[plane];

		if (stride < (int64_t)row_size)
			return set_format_error(
				error, "the stride of plane %u is %d bytes, but a row has %zu",
				plane, (int)stride, (size_t)row_size);
		end = layout->offset[plane] + stride * (get_row_count(layout, plane) - 1) +
		      row_size;
		if (end > size)
			return set_format_error(error,
						"plane %u ends at byte %" G_GUINT64_FORMAT
						", but the image has only %zu bytes",
						plane, end, size);
	}
	return true;
}

void copy_rows(void *target, const GstVideoInfo *target_layout, const void *source,
	       const GstVideoInfo *source_layout)
{
	for (unsigned int plane = 0; plane < target_layout->finfo->n_planes; plane++) {
		const char *from = (const char *)source + source_layout->offset[plane];
		char *to = (char *)target + target_layout->offset[plane];
		size_t source_stride = source_layout->stride[plane];
		size_t target_stride = target_layout->stride[plane];
		size_t row_count = get_row_count(target_layout, plane);
		size_t row_size = get_row_size(target_layout, plane);

		if (source_stride == row_size && target_stride == row_size) {
			memcpy(to, from, row_count * row_size);
			continue;
		}
		for (size_t row = 0; row < row_count; row++, to += target_stride) {
			memcpy(to, from + row * source_stride, row_size);
			memset(to + row_size, 0, target_stride - row_size);
		}
	}
}
