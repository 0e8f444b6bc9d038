// SPDX-License-Identifier: MIT
#include "encoding.h"
#include "layout.h"

#define RAW "video/x-raw"
#define BAYER "video/x-bayer"

/* The first name for a format is the one that is published. */
static const struct encoding encodings[] = {
	{ "rgb8", RAW, "RGB", ANY_BYTE_ORDER },
	{ "bgr8", RAW, "BGR", ANY_BYTE_ORDER },
	{ "rgba8", RAW, "RGBA", ANY_BYTE_ORDER },
	{ "bgra8", RAW, "BGRA", ANY_BYTE_ORDER },
	{ "yuv422_yuy2", RAW, "YUY2", ANY_BYTE_ORDER },
	{ "yuv422", RAW, "UYVY", ANY_BYTE_ORDER },
	{ "nv12", RAW, "NV12", ANY_BYTE_ORDER },
	{ "nv21", RAW, "NV21", ANY_BYTE_ORDER },
	{ "nv24", RAW, "NV24", ANY_BYTE_ORDER },
	{ "rgba16", RAW, "RGBA64_LE", LITTLE_ENDIAN_ONLY },
	{ "rgba16", RAW, "RGBA64_BE", BIG_ENDIAN_ONLY },
	{ "bgra16", RAW, "BGRA64_LE", LITTLE_ENDIAN_ONLY },
	{ "bgra16", RAW, "BGRA64_BE", BIG_ENDIAN_ONLY },
	{ "mono8", RAW, "GRAY8", ANY_BYTE_ORDER },
	{ "mono16", RAW, "GRAY16_LE", LITTLE_ENDIAN_ONLY },
	{ "mono16", RAW, "GRAY16_BE", BIG_ENDIAN_ONLY },
	{ "bayer_bggr8", BAYER, "bggr", ANY_BYTE_ORDER },
	{ "bayer_gbrg8", BAYER, "gbrg", ANY_BYTE_ORDER },
	{ "bayer_grbg8", BAYER, "grbg", ANY_BYTE_ORDER },
	{ "bayer_rggb8", BAYER, "rggb", ANY_BYTE_ORDER },
	{ "yuyv", RAW, "YUY2", ANY_BYTE_ORDER },
	{ "uyvy", RAW, "UYVY", ANY_BYTE_ORDER },
	/* OpenCV's matrix types, with its order of channels. */
	{ "8UC1", RAW, "GRAY8", ANY_BYTE_ORDER },
	{ "8UC3", RAW, "BGR", ANY_BYTE_ORDER },
	{ "8UC4", RAW, "BGRA", ANY_BYTE_ORDER },
	{ "16UC1", RAW, "GRAY16_LE", LITTLE_ENDIAN_ONLY },
	{ "16UC1", RAW, "GRAY16_BE", BIG_ENDIAN_ONLY },
};

#define ENCODINGS_END (encodings + G_N_ELEMENTS(encodings))

const struct encoding *find_encoding_by_caps(const GstCaps *caps)
{
	const GstStructure *structure = gst_caps_get_structure(caps, 0);
	const char *format = gst_structure_get_string(structure, "format");

	for (const struct encoding *encoding = encodings; encoding < ENCODINGS_END; encoding++)
		if (gst_structure_has_name(structure, encoding->media_type) &&
		    !g_strcmp0(format, encoding->format))
			return encoding;
	return NULL;
}

const struct encoding *find_encoding_by_name(struct topicdev_string name, bool is_bigendian)
{
	for (const struct encoding *encoding = encodings; encoding < ENCODINGS_END; encoding++)
		if (strlen(encoding->name) == name.length &&
		    !memcmp(encoding->name, name.data, name.length) &&
		    encoding->byte_order != (is_bigendian ? LITTLE_ENDIAN_ONLY : BIG_ENDIAN_ONLY))
			return encoding;
	return NULL;
}

GstCaps *create_encoding_caps(void)
{
	GstCaps *caps = gst_caps_new_empty();

	for (const struct encoding *encoding = encodings; encoding < ENCODINGS_END; encoding++)
		caps = gst_caps_merge_structure(caps, gst_structure_new(encoding->media_type,
									"format", G_TYPE_STRING,
									encoding->format, NULL));
	return caps;
}

int get_minimum_step(const GstVideoInfo *layout)
{
	/* Two pixels that share their chroma samples are stored together. */
	int width = layout->finfo->w_sub[1] ? GST_ROUND_UP_2(layout->width) : layout->width;

	return width * layout->finfo->pixel_stride[0];
}

bool set_image_layout(GstVideoInfo *layout, uint32_t step)
{
	uint64_t size = 0;

	for (unsigned int plane = 0; plane < layout->finfo->n_planes; plane++) {
		/* A chroma plane has two bytes for each pixel or, if subsampled, for each pair. */
		uint64_t stride = plane && !layout->finfo->w_sub[1] ? 2ULL * step : step;

		layout->offset[plane] = size;
		layout->stride[plane] = (int)stride;
		size += stride * get_row_count(layout, plane);
		if (size > INT_MAX)
			return false;
	}
	layout->size = size;
	return true;
}
