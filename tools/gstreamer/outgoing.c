// SPDX-License-Identifier: MIT
#include "Image.h"
#include "MediaBuffer.h"
#include "errors.h"
#include "layout.h"
#include "outgoing.h"

void clear_stream_format(struct stream_format *format)
{
	g_free(format->caps_text);
	*format = (struct stream_format){};
}

bool set_stream_format(struct stream_format *format, const GstCaps *caps, GError **error)
{
	g_autoptr(GstCaps) plain_caps = gst_caps_copy(caps);
	const GstStructure *structure = gst_caps_get_structure(caps, 0);

	if (gst_structure_has_field(structure, "drm-format"))
		return set_format_error(
			error,
			"the format DMA_DRM is not supported: put video/x-raw before topicsink");
	/* Features name a kind of memory in this process, which subscribers do not get. */
	gst_caps_set_features(plain_caps, 0, NULL);
	clear_stream_format(format);
	format->caps_text = gst_caps_to_string(plain_caps);
	format->is_raw_video = get_default_layout(&format->layout, caps);
	/* In these modes, each buffer's flags tell which fields it has. */
	if (format->is_raw_video &&
	    format->layout.interlace_mode != GST_VIDEO_INTERLACE_MODE_MIXED &&
	    format->layout.interlace_mode != GST_VIDEO_INTERLACE_MODE_ALTERNATE)
		format->encoding = find_encoding_by_caps(caps);
	return true;
}

const struct topicdev_type *get_stream_type(const struct stream_format *format)
{
	return format->encoding ? &sensor_msgs_image_cdr_type :
				  &topicdev_msgs_media_buffer_cdr_type;
}

static bool get_buffer_layout(const struct outgoing_buffer *outgoing, GstVideoInfo *layout,
			      GError **error)
{
	const GstVideoMeta *meta = gst_buffer_get_video_meta(outgoing->buffer);
	size_t size = gst_buffer_get_size(outgoing->buffer);

	*layout = outgoing->format->layout;
	if (meta) {
		memcpy(layout->offset, meta->offset, sizeof(layout->offset));
		memcpy(layout->stride, meta->stride, sizeof(layout->stride));
	} else if (layout->finfo->format == GST_VIDEO_FORMAT_GRAY8 &&
		   size == (size_t)layout->width * layout->height) {
		/* Bayer data has no GstVideoMeta, and cameras do not pad it. */
		layout->stride[0] = layout->width;
	}
	return check_layout(layout, size, error);
}

#define SET_STAMP(stamp, monotonic_ns)                                                           \
	do {                                                                                     \
		uint64_t unix_ns = topicdev_convert_time(monotonic_ns, TOPICDEV_CLOCK_MONOTONIC, \
							 TOPICDEV_CLOCK_UNIX);                   \
                                                                                                 \
		(stamp).sec = (int32_t)(unix_ns / GST_SECOND);                                   \
		(stamp).nanosec = unix_ns % GST_SECOND;                                          \
	} while (0)

/* Returns the result of lend_buffer(). */
static int lend_image(struct buffer_publisher *publisher, const struct outgoing_buffer *outgoing,
		      struct sensor_msgs_image_cdr_view image, const GstVideoInfo *layout)
{
	_Alignas(16) char metadata[TOPICDEV_MAX_METADATA_SIZE];
	struct topicdev_outgoing_frame frame = { .data = metadata,
						 .source_time_ns = outgoing->time_ns,
						 .plane_count = layout->finfo->n_planes };
	struct byte_range ranges[GST_VIDEO_MAX_PLANES];
	GstVideoInfo image_layout = *layout;
	int size;

	image.step = layout->stride[0];
	if (layout->stride[0] < get_minimum_step(layout) ||
	    !set_image_layout(&image_layout, image.step))
		return 0;
	for (unsigned int plane = 0; plane < frame.plane_count; plane++) {
		if (layout->stride[plane] != image_layout.stride[plane])
			return 0;
		ranges[plane].offset = layout->offset[plane];
		ranges[plane].size = layout->stride[plane] * get_row_count(layout, plane);
	}
	size = sensor_msgs_image_cdr_serialize(&image, metadata, sizeof(metadata));
	frame.size = size;
	return size < 0 ? 0 : lend_buffer(publisher, outgoing->buffer, ranges, frame);
}

static bool commit_loan(struct topicdev_loan *loan, int size, uint64_t time_ns, GError **error)
{
	if (check_call(topicdev_commit_timed(loan, size, time_ns, 0, NULL), error))
		return true;
	topicdev_cancel(loan);
	return false;
}

static bool map_buffer(GstBuffer *buffer, GstMapInfo *map, GError **error)
{
	return gst_buffer_map(buffer, map, GST_MAP_READ) ||
	       set_format_error(error, "the CPU cannot read the buffer's memory");
}

static bool copy_image(struct buffer_publisher *publisher, const struct outgoing_buffer *outgoing,
		       struct sensor_msgs_image_cdr_view image, const GstVideoInfo *layout,
		       GError **error)
{
	GstVideoInfo image_layout = *layout;
	struct topicdev_loan *loan;
	GstMapInfo map;
	void *pixels;
	int size;

	image.step = get_minimum_step(layout);
	if (!set_image_layout(&image_layout, image.step))
		return set_format_error(error, "the image exceeds 2 GiB");
	if (!map_buffer(outgoing->buffer, &map, error))
		return false;
	image.data = (struct topicdev_array){ .count = image_layout.size, .in_place = &pixels };
	size = sensor_msgs_image_cdr_borrow(publisher->handle, &image, &loan);
	if (size >= 0)
		copy_rows(pixels, &image_layout, map.data, layout);
	gst_buffer_unmap(outgoing->buffer, &map);
	return check_call(size, error) && commit_loan(loan, size, outgoing->time_ns, error);
}

static bool publish_image(struct buffer_publisher *publisher,
			  const struct outgoing_buffer *outgoing, const GstVideoInfo *layout,
			  GError **error)
{
	const struct encoding *encoding = outgoing->format->encoding;
	struct sensor_msgs_image_cdr_view image = {
		.header.frame_id = topicdev_make_string(outgoing->frame_id),
		.height = layout->height,
		.width = layout->width,
		.encoding = topicdev_make_string(encoding->name),
		.is_bigendian = encoding->byte_order == BIG_ENDIAN_ONLY,
	};
	int ret;

	SET_STAMP(image.header.stamp, outgoing->time_ns);
	ret = outgoing->may_lend ? lend_image(publisher, outgoing, image, layout) : 0;
	return ret ? check_call(ret, error) : copy_image(publisher, outgoing, image, layout, error);
}

/* Returns the result of lend_buffer(). */
static int lend_media(struct buffer_publisher *publisher, const struct outgoing_buffer *outgoing,
		      const struct topicdev_msgs_media_buffer_cdr_view *media)
{
	_Alignas(16) char metadata[TOPICDEV_MAX_METADATA_SIZE];
	struct topicdev_outgoing_frame frame = { .data = metadata,
						 .source_time_ns = outgoing->time_ns,
						 .plane_count =
							 gst_buffer_n_memory(outgoing->buffer) };
	struct byte_range ranges[TOPICDEV_MAX_PLANES];
	size_t offset = 0;
	int size;

	if (!frame.plane_count || frame.plane_count > TOPICDEV_MAX_PLANES)
		return 0;
	for (unsigned int i = 0; i < frame.plane_count; offset += ranges[i++].size)
		ranges[i] =
			(struct byte_range){ offset,
					     gst_buffer_peek_memory(outgoing->buffer, i)->size };
	size = topicdev_msgs_media_buffer_cdr_serialize(media, metadata, sizeof(metadata));
	frame.size = size;
	return size < 0 ? 0 : lend_buffer(publisher, outgoing->buffer, ranges, frame);
}

static bool copy_media(struct buffer_publisher *publisher, const struct outgoing_buffer *outgoing,
		       struct topicdev_msgs_media_buffer_cdr_view media, GError **error)
{
	size_t data_size = gst_buffer_get_size(outgoing->buffer);
	struct topicdev_loan *loan;
	void *data;
	int size;

	if (data_size > INT_MAX)
		return set_format_error(error, "the buffer exceeds 2 GiB");
	media.data = (struct topicdev_array){ .count = data_size, .in_place = &data };
	size = topicdev_msgs_media_buffer_cdr_borrow(publisher->handle, &media, &loan);
	if (!check_call(size, error))
		return false;
	if (data_size && gst_buffer_extract(outgoing->buffer, 0, data, data_size) != data_size) {
		topicdev_cancel(loan);
		return set_format_error(error, "the CPU cannot read the buffer's memory");
	}
	return commit_loan(loan, size, outgoing->time_ns, error);
}

/* @layout is NULL unless the buffer is raw video. */
static bool publish_media(struct buffer_publisher *publisher,
			  const struct outgoing_buffer *outgoing, const GstVideoInfo *layout,
			  GError **error)
{
	GstBuffer *buffer = outgoing->buffer;
	struct topicdev_msgs_media_buffer_cdr_view media = {
		.frame_id = topicdev_make_string(outgoing->frame_id),
		.caps = topicdev_make_string(outgoing->format->caps_text ?: ""),
		.has_pts = outgoing->has_pts,
		.has_dts = outgoing->has_dts,
		.dts_offset_ns = outgoing->dts_offset_ns,
		.duration_ns = buffer->duration,
		.offset = buffer->offset,
		.offset_end = buffer->offset_end,
		.flags = GST_BUFFER_FLAGS(buffer),
	};
	uint32_t offsets[GST_VIDEO_MAX_PLANES];
	int ret;

	SET_STAMP(media.stamp, outgoing->time_ns);
	if (layout) {
		for (unsigned int plane = 0; plane < layout->finfo->n_planes; plane++)
			offsets[plane] = layout->offset[plane];
		media.plane_offsets = topicdev_make_array(offsets, layout->finfo->n_planes);
		media.plane_strides = topicdev_make_array(layout->stride, layout->finfo->n_planes);
	}
	ret = outgoing->may_lend ? lend_media(publisher, outgoing, &media) : 0;
	return ret ? check_call(ret, error) : copy_media(publisher, outgoing, media, error);
}

bool publish_buffer(struct buffer_publisher *publisher, const struct outgoing_buffer *outgoing,
		    GError **error)
{
	GstVideoInfo layout;

	if (!outgoing->format->is_raw_video)
		return publish_media(publisher, outgoing, NULL, error);
	if (!get_buffer_layout(outgoing, &layout, error))
		return false;
	return outgoing->format->encoding ? publish_image(publisher, outgoing, &layout, error) :
					    publish_media(publisher, outgoing, &layout, error);
}
