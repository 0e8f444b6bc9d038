// SPDX-License-Identifier: MIT
#include "Image.h"
#include "MediaBuffer.h"
#include "caps_topic.h"
#include "encoding.h"
#include "errors.h"
#include "incoming.h"
#include "layout.h"

/* The flags that describe the contents, as opposed to the memory of the publisher's buffer. */
#define CONTENT_FLAGS (~(uint32_t)(GST_MINI_OBJECT_FLAG_LAST - 1) & ~GST_BUFFER_FLAG_TAG_MEMORY)
#define MAX_QUOTED_LENGTH 200

#define GET_STAMP_NS(stamp) ((stamp).sec < 0 ? 0 : (stamp).sec * GST_SECOND + (stamp).nanosec)

void clear_incoming_format(struct incoming_format *format)
{
	g_free(format->key);
	gst_clear_caps(&format->published_caps);
	gst_clear_caps(&format->caps);
	*format = (struct incoming_format){};
}

/* Returns a publisher's text in a form that is safe to print. */
static char *escape_text(struct topicdev_string text)
{
	g_autofree char *start = g_strndup(text.data ?: "", MIN(text.length, MAX_QUOTED_LENGTH));

	return g_strescape(start, NULL);
}

static bool has_type(const struct topicdev_topic *topic, const struct topicdev_type *type)
{
	return !g_strcmp0(topic->type.name, type->name) &&
	       !g_strcmp0(topic->type.encoding, type->encoding) &&
	       (!topic->type.hash || topic->type.hash == type->hash);
}

bool check_topic_type(const struct topicdev_topic *topic, bool *is_image, GError **error)
{
	g_autofree char *name = escape_text(topicdev_make_string(topic->type.name ?: ""));

	*is_image = has_type(topic, &sensor_msgs_image_cdr_type);
	return *is_image || has_type(topic, &topicdev_msgs_media_buffer_cdr_type) ||
	       set_format_error(error,
				"the topic's type is '%s', but topicsrc reads only the standard %s "
				"and %s in CDR",
				name, sensor_msgs_image_cdr_type.name,
				topicdev_msgs_media_buffer_cdr_type.name);
}

static bool has_key(const struct incoming_format *format, struct topicdev_string key)
{
	return format->key && strlen(format->key) == key.length &&
	       !strncmp(format->key, key.data ?: "", key.length);
}

/* Takes ownership of @caps. */
static bool set_format(struct incoming_format *format, struct topicdev_string key, GstCaps *caps,
		       GError **error)
{
	clear_incoming_format(format);
	format->caps = caps;
	format->is_raw_video = caps && get_default_layout(&format->layout, caps);
	if (format->is_raw_video ? format->layout.width <= 0 || format->layout.height <= 0 :
				   caps && gst_structure_has_name(gst_caps_get_structure(caps, 0),
								  "video/x-raw")) {
		g_autofree char *text = escape_text(key);

		return set_format_error(error, "'%s' is not a valid video format", text);
	}
	format->key = g_strndup(key.data ?: "", key.length);
	return true;
}

static size_t get_data_size(const struct topicdev_message *message, size_t array_size)
{
	const struct topicdev_frame *frame = topicdev_get_frame(message);
	size_t size = 0;

	for (unsigned int i = 0; frame && i < frame->plane_count; i++)
		size += frame->planes[i].size;
	return frame ? size : array_size;
}

static GstCaps *create_image_caps(const struct encoding *encoding, int width, int height,
				  GstCaps *published_caps)
{
	GstCaps *caps =
		gst_caps_new_simple(encoding->media_type, "format", G_TYPE_STRING, encoding->format,
				    "width", G_TYPE_INT, width, "height", G_TYPE_INT, height, NULL);

	if (published_caps && gst_caps_is_subset(published_caps, caps))
		gst_caps_replace(&caps, published_caps);
	else
		gst_caps_set_simple(caps, "framerate", GST_TYPE_FRACTION, 0, 1, NULL);
	return caps;
}

static bool set_image_format(struct incoming_format *format,
			     const struct sensor_msgs_image_cdr_view *image,
			     GstCaps *published_caps, GError **error)
{
	const struct encoding *encoding =
		find_encoding_by_name(image->encoding, image->is_bigendian);
	char text[64];
	struct topicdev_string key = { .data = text };

	if (!encoding) {
		g_autofree char *name = escape_text(image->encoding);

		return set_format_error(error, "the encoding '%s' has no GStreamer format", name);
	}
	if (!image->width || !image->height || (uint64_t)image->width * image->height > INT_MAX)
		return set_format_error(error, "the image size %ux%u is out of range", image->width,
					image->height);
	key.length = g_snprintf(text, sizeof(text), "%s %ux%u", encoding->format, image->width,
				image->height);
	if (has_key(format, key) && format->published_caps == published_caps)
		return true;
	if (!set_format(format, key,
			create_image_caps(encoding, (int)image->width, (int)image->height,
					  published_caps),
			error))
		return false;
	gst_caps_replace(&format->published_caps, published_caps);
	return format->is_raw_video || set_format_error(error, "the image %s is too large", text);
}

bool parse_image(const struct topicdev_message *message, GstCaps *published_caps,
		 struct incoming_format *format, struct incoming_buffer *incoming, GError **error)
{
	struct sensor_msgs_image_cdr_view image;
	const GstVideoInfo *layout = &format->layout;

	if (!check_call(sensor_msgs_image_cdr_open(&image, message->data, message->size), error) ||
	    !set_image_format(format, &image, published_caps, error))
		return false;
	*incoming = (struct incoming_buffer){
		.data = image.data.data,
		.size = image.data.count,
		.layout = *layout,
		.unix_time_ns = GET_STAMP_NS(image.header.stamp),
		.has_pts = true,
		.duration_ns = layout->fps_n > 0 && layout->fps_d > 0 ?
				       gst_util_uint64_scale_int(GST_SECOND, layout->fps_d,
								 layout->fps_n) :
				       GST_CLOCK_TIME_NONE,
		.offset = message->sequence,
		.offset_end = message->sequence + 1,
	};
	if (!set_image_layout(&incoming->layout, image.step))
		return set_format_error(error, "the step %u is out of range", image.step);
	return check_layout(&incoming->layout, get_data_size(message, image.data.count), error);
}

static bool set_media_format(struct incoming_format *format, struct topicdev_string text,
			     GError **error)
{
	GstCaps *caps;

	if (has_key(format, text) && !format->published_caps)
		return true;
	caps = text.length ? parse_fixed_caps(text.data, text.length) : NULL;
	if (text.length && !caps) {
		g_autofree char *escaped = escape_text(text);

		return set_format_error(error, "'%s' is not a description of fixed caps", escaped);
	}
	/* A feature would make downstream elements assume another kind of memory. */
	if (caps)
		gst_caps_set_features(caps, 0, NULL);
	return set_format(format, text, caps, error);
}

static bool read_media_layout(const struct topicdev_msgs_media_buffer_cdr_view *media,
			      GstVideoInfo *layout, GError **error)
{
	uint32_t count = media->plane_strides.count;

	if (count != media->plane_offsets.count || (count && count != layout->finfo->n_planes))
		return set_format_error(error,
					"the message has %u offsets and %u strides for %u planes",
					media->plane_offsets.count, count, layout->finfo->n_planes);
	for (unsigned int plane = 0; plane < count; plane++) {
		layout->offset[plane] = topicdev_array_get_uint32(&media->plane_offsets, plane);
		layout->stride[plane] = topicdev_array_get_int32(&media->plane_strides, plane);
	}
	return true;
}

bool parse_media(const struct topicdev_message *message, struct incoming_format *format,
		 struct incoming_buffer *incoming, GError **error)
{
	struct topicdev_msgs_media_buffer_cdr_view media;

	if (!check_call(topicdev_msgs_media_buffer_cdr_open(&media, message->data, message->size),
			error) ||
	    !set_media_format(format, media.caps, error))
		return false;
	*incoming = (struct incoming_buffer){
		.data = media.data.data,
		.size = media.data.count,
		.layout = format->layout,
		.unix_time_ns = GET_STAMP_NS(media.stamp),
		.has_pts = media.has_pts,
		.has_dts = media.has_dts,
		.dts_offset_ns = media.dts_offset_ns,
		.duration_ns = media.duration_ns,
		.offset = media.offset,
		.offset_end = media.offset_end,
		.flags = media.flags & CONTENT_FLAGS,
	};
	return !format->is_raw_video ||
	       (read_media_layout(&media, &incoming->layout, error) &&
		check_layout(&incoming->layout, get_data_size(message, media.data.count), error));
}
