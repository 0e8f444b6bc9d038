// SPDX-License-Identifier: MIT
/*
 * topicsrc is a live source whose caps follow its messages. Its buffers refer to the messages, but
 * it pushes copies when downstream holds so many that the subscriber could receive no more.
 */
#include <errno.h>

#include <gst/allocators/allocators.h>

#include "buffer_subscriber.h"
#include "caps_topic.h"
#include "errors.h"
#include "incoming.h"
#include "layout.h"
#include "properties.h"
#include "source.h"
#include "timeline.h"
#include "timing.h"

#define DEFAULT_MAX_FRAMES 4
/* Arithmetic on times and offsets up to this value cannot overflow. */
#define MAX_TIME_NS (INT64_MAX / 4)

struct _TopicSource {
	GstPushSrc parent;

	char *topic;
	char *domain;
	int policy;
	unsigned int depth;
	unsigned int max_frames;
	gboolean follow;

	GstPoll *poll;
	GstPollFD poll_fd;
	struct buffer_subscriber *subscriber;
	struct caps_reader caps_reader;
	atomic_bool has_paused;
	_Atomic int64_t latency_ns;

	/* Used only by the streaming thread, and reset when the element stops. */
	struct source_stream {
		uint64_t publisher_id;
		bool is_image;
		enum topicdev_clock clock;
		struct incoming_format format;
		GstCaps *negotiated_caps; /* format.caps at the last negotiation */
		bool has_dmabufs;
		bool supports_video_meta;
		struct timeline timeline;
		int64_t clock_offset_ns;
	} stream;
};

G_DEFINE_TYPE(TopicSource, topic_source, GST_TYPE_PUSH_SRC)

static GstStaticPadTemplate pad_template =
	GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);

static void report_loss(TopicSource *source, uint64_t count)
{
	GstStructure *details =
		gst_structure_new("topicsrc-loss", "lost", G_TYPE_UINT64, count, NULL);

	gst_element_post_message(GST_ELEMENT(source),
				 gst_message_new_element(GST_OBJECT(source), details));
}

static GstFlowReturn receive_message(TopicSource *source, const struct topicdev_message **message)
{
	struct topicdev_subscriber *handle = source->subscriber->handle;
	GError *error = NULL;

	for (;;) {
		int ret = topicdev_receive(handle, message, 0);

		if (ret >= 0)
			return ret ? GST_FLOW_OK : GST_FLOW_EOS;
		if (ret == -EOVERFLOW)
			report_loss(source, topicdev_subscriber_take_loss(handle));
		else if (ret != -EAGAIN && !check_call(ret, &error))
			return post_error(source, error);
		else if (gst_poll_wait(source->poll, GST_CLOCK_TIME_NONE) < 0 && errno == EBUSY)
			return GST_FLOW_FLUSHING;
	}
}

/* A new publisher may have replaced the topic with one of another type. */
static bool switch_publisher(TopicSource *source, uint64_t publisher_id, GError **error)
{
	struct source_stream *stream = &source->stream;
	struct topicdev_topic *topic;
	bool is_readable;

	if (!check_call(topicdev_subscriber_topic(source->subscriber->handle, &topic), error))
		return false;
	is_readable = check_topic_type(topic, &stream->is_image, error);
	stream->clock = topic->clock;
	stream->publisher_id = is_readable ? publisher_id : 0;
	stream->timeline.is_anchored = false;
	free(topic);
	return is_readable;
}

static bool parse_message(TopicSource *source, const struct topicdev_message *message,
			  struct incoming_buffer *incoming, GError **error)
{
	struct source_stream *stream = &source->stream;

	if (message->publisher != stream->publisher_id &&
	    !switch_publisher(source, message->publisher, error))
		return false;
	if (!stream->is_image)
		return parse_media(message, &stream->format, incoming, error);
	return parse_image(message, read_image_caps(&source->caps_reader, message), &stream->format,
			   incoming, error);
}

/* Prefers the source time to the stamp in the payload, and that to the publish time. */
static int64_t get_source_time(const TopicSource *source, const struct topicdev_message *message,
			       const struct incoming_buffer *incoming)
{
	enum topicdev_clock clock =
		message->source_time_ns ? source->stream.clock : TOPICDEV_CLOCK_UNIX;
	uint64_t time_ns = message->source_time_ns ?: incoming->unix_time_ns;

	if (!time_ns)
		return (int64_t)message->publish_time_ns;
	return MIN(topicdev_convert_time(time_ns, clock, TOPICDEV_CLOCK_MONOTONIC) ?: time_ns,
		   MAX_TIME_NS);
}

/* Sets everything but the memory and the metas. */
static void set_buffer_fields(TopicSource *source, GstBuffer *buffer,
			      const struct topicdev_message *message,
			      const struct incoming_buffer *incoming)
{
	struct source_stream *stream = &source->stream;
	bool is_discontinuous = atomic_exchange(&source->has_paused, false) || message->lost ||
				!stream->timeline.is_anchored;
	int64_t time_ns =
		map_to_running_time(&stream->timeline, get_source_time(source, message, incoming),
				    (int64_t)message->publish_time_ns,
				    get_base_time_ns(source, &stream->clock_offset_ns));

	if (incoming->has_pts)
		buffer->pts = time_ns;
	if (incoming->has_dts)
		buffer->dts = time_ns + CLAMP(incoming->dts_offset_ns, -time_ns, MAX_TIME_NS);
	buffer->duration = incoming->duration_ns;
	buffer->offset = incoming->offset;
	buffer->offset_end = incoming->offset_end;
	GST_BUFFER_FLAG_SET(buffer,
			    incoming->flags | (is_discontinuous ? GST_BUFFER_FLAG_DISCONT : 0));

	if (message->lost)
		report_loss(source, message->lost);
	if (atomic_exchange(&source->latency_ns, stream->timeline.latency_ns) !=
	    stream->timeline.latency_ns)
		gst_element_post_message(GST_ELEMENT(source),
					 gst_message_new_latency(GST_OBJECT(source)));
}

static bool needs_dmabuf_feature(TopicSource *source)
{
	return source->stream.has_dmabufs &&
	       !gst_pad_peer_query_accept_caps(GST_BASE_SRC_PAD(source),
					       source->stream.format.caps);
}

static gboolean negotiate_caps(GstBaseSrc *base)
{
	TopicSource *source = TOPIC_SOURCE(base);
	g_autoptr(GstCaps) caps = NULL;

	/* A byte stream has no caps, but those of an earlier stream can only be replaced. */
	if (!source->stream.format.caps) {
		caps = gst_caps_new_empty_simple("application/octet-stream");
		return !gst_pad_has_current_caps(base->srcpad) || gst_base_src_set_caps(base, caps);
	}
	caps = gst_caps_copy(source->stream.format.caps);
	if (needs_dmabuf_feature(source))
		gst_caps_set_features(caps, 0,
				      gst_caps_features_new(GST_CAPS_FEATURE_MEMORY_DMABUF, NULL));
	return gst_base_src_set_caps(base, caps);
}

static gboolean decide_allocation(GstBaseSrc *base, GstQuery *query)
{
	TOPIC_SOURCE(base)->stream.supports_video_meta =
		gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
	/* The base class would activate a pool that is never used. */
	while (gst_query_get_n_allocation_pools(query))
		gst_query_remove_nth_allocation_pool(query, 0);
	return true;
}

static GstFlowReturn update_caps(TopicSource *source)
{
	struct source_stream *stream = &source->stream;

	if (stream->negotiated_caps == stream->format.caps)
		return GST_FLOW_OK;
	if (!gst_base_src_negotiate(GST_BASE_SRC(source)))
		return GST_PAD_IS_FLUSHING(GST_BASE_SRC_PAD(source)) ? GST_FLOW_FLUSHING :
								       GST_FLOW_NOT_NEGOTIATED;
	gst_caps_replace(&stream->negotiated_caps, stream->format.caps);
	return GST_FLOW_OK;
}

static bool needs_video_meta(GstBuffer *buffer, const struct incoming_format *format,
			     const GstVideoInfo *layout)
{
	return format->is_raw_video &&
	       (!has_default_layout(layout) || gst_buffer_get_size(buffer) < format->layout.size);
}

/* Copies @buffer's data, and gives raw video its default layout. */
static bool replace_with_copy(GstBuffer *buffer, const struct incoming_format *format,
			      const GstVideoInfo *layout, GError **error)
{
	bool changes_layout = needs_video_meta(buffer, format, layout);
	GstMapInfo map;
	void *data;
	size_t size;

	if (!gst_buffer_get_size(buffer))
		return true;
	if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
		return set_format_error(error, "the CPU cannot read the frame's dma-bufs");
	size = changes_layout ? format->layout.size : map.size;
	data = changes_layout ? g_malloc0(size) : g_memdup2(map.data, size);
	if (changes_layout)
		copy_rows(data, &format->layout, map.data, layout);
	gst_buffer_unmap(buffer, &map);
	gst_buffer_replace_all_memory(buffer,
				      gst_memory_new_wrapped(0, data, size, 0, size, data, g_free));
	return true;
}

/* Makes @buffer's memory acceptable to downstream, and to the subscriber's limits. */
static bool adapt_memory(TopicSource *source, GstBuffer *buffer, GstVideoInfo *layout,
			 GError **error)
{
	const struct source_stream *stream = &source->stream;
	const struct incoming_format *format = &stream->format;

	if (source->subscriber->held_count >= source->max_frames ||
	    (needs_video_meta(buffer, format, layout) && !stream->supports_video_meta))
		return replace_with_copy(buffer, format, layout, error);
	if (format->is_raw_video && stream->supports_video_meta)
		gst_buffer_add_video_meta_full(
			buffer, GST_VIDEO_FRAME_FLAG_NONE, layout->finfo->format, layout->width,
			layout->height, layout->finfo->n_planes, layout->offset, layout->stride);
	return true;
}

static GstFlowReturn create_buffer(GstPushSrc *base, GstBuffer **result)
{
	TopicSource *source = TOPIC_SOURCE(base);
	const struct topicdev_message *message;
	g_autoptr(GstBuffer) buffer = NULL;
	struct incoming_buffer incoming;
	GError *error = NULL;
	GstFlowReturn flow = receive_message(source, &message);

	if (flow != GST_FLOW_OK)
		return flow;
	if (!parse_message(source, message, &incoming, &error)) {
		topicdev_release(message);
		g_prefix_error(&error, "cannot read the topic '%s': ", source->topic);
		return post_error(source, error);
	}
	source->stream.has_dmabufs = topicdev_get_frame(message);
	buffer = gst_buffer_new();
	set_buffer_fields(source, buffer, message, &incoming);
	attach_message(source->subscriber, buffer, message, incoming.data, incoming.size);

	flow = update_caps(source);
	if (flow != GST_FLOW_OK)
		return flow;
	if (!adapt_memory(source, buffer, &incoming.layout, &error))
		return post_error(source, error);
	*result = g_steal_pointer(&buffer);
	return GST_FLOW_OK;
}

static gboolean handle_query(GstBaseSrc *base, GstQuery *query)
{
	if (query->type != GST_QUERY_LATENCY)
		return GST_BASE_SRC_CLASS(topic_source_parent_class)->query(base, query);
	gst_query_set_latency(query, true, TOPIC_SOURCE(base)->latency_ns, GST_CLOCK_TIME_NONE);
	return true;
}

static gboolean start_unlock(GstBaseSrc *base)
{
	gst_poll_set_flushing(TOPIC_SOURCE(base)->poll, true);
	return true;
}

static gboolean stop_unlock(GstBaseSrc *base)
{
	gst_poll_set_flushing(TOPIC_SOURCE(base)->poll, false);
	return true;
}

static gboolean start_source(GstBaseSrc *base)
{
	TopicSource *source = TOPIC_SOURCE(base);
	struct topicdev_subscriber_options options = { .domain = source->domain,
						       .policy = source->policy,
						       .depth = source->depth,
						       .max_held = source->max_frames,
						       .max_frames = source->max_frames,
						       .max_bytes = TOPICDEV_FAIR_SHARE,
						       .follow = source->follow,
						       .dmabufs = true };
	struct topicdev_subscriber *handle;
	GError *error = NULL;

	if (!check_topic_property(source, source->topic))
		return false;
	/* In this order, the caps of every image that is received are received too. */
	if (!check_call(open_caps_reader(&source->caps_reader, source->topic, source->domain),
			&error) ||
	    !check_call(topicdev_subscriber_open(&handle, source->topic, &options), &error)) {
		close_caps_reader(&source->caps_reader);
		post_error(source, error);
		return false;
	}
	source->subscriber = create_buffer_subscriber(handle);
	source->poll_fd = (GstPollFD){ .fd = topicdev_subscriber_fd(handle), .idx = -1 };
	gst_poll_add_fd(source->poll, &source->poll_fd);
	gst_poll_fd_ctl_read(source->poll, &source->poll_fd, true);
	return true;
}

static gboolean stop_source(GstBaseSrc *base)
{
	TopicSource *source = TOPIC_SOURCE(base);

	if (source->subscriber)
		gst_poll_remove_fd(source->poll, &source->poll_fd);
	g_clear_pointer(&source->subscriber, close_buffer_subscriber);
	close_caps_reader(&source->caps_reader);
	clear_incoming_format(&source->stream.format);
	gst_clear_caps(&source->stream.negotiated_caps);
	source->stream = (struct source_stream){};
	source->latency_ns = 0;
	return true;
}

/* A live source produces nothing while it is paused, so it must not collect a backlog then. */
static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
	TopicSource *source = TOPIC_SOURCE(element);

	if (source->subscriber && transition == GST_STATE_CHANGE_PAUSED_TO_PLAYING)
		topicdev_set_subscribed(source->subscriber->handle, true);
	if (source->subscriber && transition == GST_STATE_CHANGE_PLAYING_TO_PAUSED) {
		topicdev_set_subscribed(source->subscriber->handle, false);
		source->has_paused = true;
	}
	return GST_ELEMENT_CLASS(topic_source_parent_class)->change_state(element, transition);
}

static void finalize_source(GObject *object)
{
	TopicSource *source = TOPIC_SOURCE(object);

	gst_poll_free(source->poll);
	g_free(source->topic);
	g_free(source->domain);
	G_OBJECT_CLASS(topic_source_parent_class)->finalize(object);
}

static void topic_source_init(TopicSource *source)
{
	source->poll = gst_poll_new(true);
	gst_base_src_set_live(GST_BASE_SRC(source), true);
	gst_base_src_set_format(GST_BASE_SRC(source), GST_FORMAT_TIME);
}

static GType register_policy_type(void)
{
	static const GEnumValue values[] = {
		{ TOPICDEV_REJECT_NEWEST, "Refuse the new message", "reject-newest" },
		{ TOPICDEV_DROP_OLDEST, "Discard the oldest messages", "drop-oldest" },
		{ TOPICDEV_KEEP_LATEST, "Discard the whole backlog", "keep-latest" },
		{ TOPICDEV_BLOCK, "Make the publisher wait, if its topic allows it", "block" },
		{},
	};

	return g_enum_register_static("TopicSourcePolicy", values);
}

static void add_source_properties(TopicSourceClass *class)
{
	add_topic_properties(class, offsetof(TopicSource, topic), offsetof(TopicSource, domain));
	add_property(class, offsetof(TopicSource, policy),
		     g_param_spec_enum("policy", "Policy", "What happens when the queue is full",
				       register_policy_type(), TOPICDEV_DROP_OLDEST,
				       PROPERTY_FLAGS));
	add_property(class, offsetof(TopicSource, depth),
		     g_param_spec_uint("depth", "Depth",
				       "The capacity of the queue in messages (0 = 256)", 0,
				       G_MAXINT, 0, PROPERTY_FLAGS));
	add_property(
		class, offsetof(TopicSource, max_frames),
		g_param_spec_uint("max-frames", "Maximum frames",
				  "How many of the publisher's dma-buf frames may be queued or "
				  "in use downstream",
				  1, TOPICDEV_MAX_DMABUFS, DEFAULT_MAX_FRAMES, PROPERTY_FLAGS));
	add_property(class, offsetof(TopicSource, follow),
		     g_param_spec_boolean("follow", "Follow",
					  "Wait for the next topic instead of ending the stream",
					  false, PROPERTY_FLAGS));
}

static void topic_source_class_init(TopicSourceClass *class)
{
	GstElementClass *element_class = GST_ELEMENT_CLASS(class);
	GstBaseSrcClass *base_class = GST_BASE_SRC_CLASS(class);

	G_OBJECT_CLASS(class)->finalize = finalize_source;
	add_source_properties(class);
	element_class->change_state = change_state;
	gst_element_class_add_static_pad_template(element_class, &pad_template);
	gst_element_class_set_static_metadata(element_class, "topicdev source", "Source",
					      "Receives buffers from a topic",
					      "topicdev maintainers");
	base_class->start = start_source;
	base_class->stop = stop_source;
	base_class->negotiate = negotiate_caps;
	base_class->decide_allocation = decide_allocation;
	base_class->query = handle_query;
	base_class->unlock = start_unlock;
	base_class->unlock_stop = stop_unlock;
	GST_PUSH_SRC_CLASS(class)->create = create_buffer;
}
