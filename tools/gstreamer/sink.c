// SPDX-License-Identifier: MIT
/*
 * topicsink never waits for a subscriber. It lends at most max-buffers of upstream's buffers, asks
 * upstream for that many extra ones, and publishes copies while all of them are lent.
 */
#include <errno.h>

#include "caps_topic.h"
#include "errors.h"
#include "layout.h"
#include "outgoing.h"
#include "properties.h"
#include "sink.h"
#include "timing.h"

#define DEFAULT_MAX_BUFFERS 8
#define REATTACH_TIMEOUT_NS GST_SECOND

struct _TopicSink {
	GstBaseSink parent;

	char *topic;
	char *domain;
	char *frame_id;
	char *group;
	unsigned int mode;
	unsigned int max_buffers;
	unsigned int min_subscribers;

	GstPoll *poll;
	struct stream_format format;
	struct buffer_publisher *publisher;
	const struct topicdev_type *type; /* of the latest publisher */
	GPtrArray *retired_publishers; /* detached, but with buffers that are still lent */
	struct topicdev_publisher *caps_publisher;
	bool has_published_caps;
	bool has_subscribers;
	int64_t clock_offset_ns;
};

G_DEFINE_TYPE(TopicSink, topic_sink, GST_TYPE_BASE_SINK)

static GstStaticPadTemplate pad_template =
	GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);

/* Returns the number of buffers that are still lent. */
static unsigned int reclaim_all_buffers(TopicSink *sink)
{
	unsigned int total = sink->publisher ? reclaim_buffers(sink->publisher) : 0;

	for (unsigned int i = sink->retired_publishers->len; i--;) {
		unsigned int count = reclaim_buffers(sink->retired_publishers->pdata[i]);

		if (!count)
			g_ptr_array_remove_index(sink->retired_publishers, i);
		total += count;
	}
	return total;
}

static void retire_publisher(TopicSink *sink)
{
	g_clear_pointer(&sink->caps_publisher, topicdev_publisher_close);
	sink->has_published_caps = false;
	if (sink->publisher) {
		topicdev_publisher_shutdown(sink->publisher->handle);
		forget_dmabufs(sink->publisher);
		g_ptr_array_add(sink->retired_publishers, g_steal_pointer(&sink->publisher));
	}
	reclaim_all_buffers(sink);
}

/* Opens the publishers that the current format needs, unless they are open. */
static bool open_publishers(TopicSink *sink, GError **error)
{
	struct topicdev_publisher_options options = { .domain = sink->domain,
						      .group = sink->group,
						      .mode = sink->mode,
						      .type = get_stream_type(&sink->format),
						      .clock = TOPICDEV_CLOCK_MONOTONIC };
	struct topicdev_peers subscribers = {};
	struct topicdev_publisher *handle;

	if (sink->publisher && options.type != sink->type) {
		topicdev_publisher_peers(sink->publisher->handle, &subscribers);
		retire_publisher(sink);
		options.replace = true;
	}
	if (!sink->publisher) {
		if (!check_call(topicdev_publisher_open(&handle, sink->topic, &options), error))
			return false;
		sink->publisher = create_buffer_publisher(handle);
		sink->type = options.type;
		/* Subscribers move to a replaced topic by themselves, and need its first key frame. */
		topicdev_wait_subscribers(handle, subscribers.present, REATTACH_TIMEOUT_NS);
	}
	return !sink->format.encoding || sink->caps_publisher ||
	       check_call(open_caps_publisher(&sink->caps_publisher, sink->topic, &options), error);
}

static bool publish_caps(TopicSink *sink, GError **error)
{
	const char *text = sink->format.caps_text;
	struct topicdev_result result;

	if (sink->format.encoding && !sink->has_published_caps)
		sink->has_published_caps = check_call(
			topicdev_publish(sink->caps_publisher, text, strlen(text), &result), error);
	return !sink->format.encoding || sink->has_published_caps;
}

static GstFlowReturn wait_for_subscribers(TopicSink *sink)
{
	struct topicdev_publisher *handle = sink->publisher->handle;
	GstPollFD poll_fd = { .fd = topicdev_publisher_fd(handle), .idx = -1 };
	GstFlowReturn flow = GST_FLOW_OK;

	gst_poll_add_fd(sink->poll, &poll_fd);
	gst_poll_fd_ctl_pri(sink->poll, &poll_fd, true);
	/* The publish that follows reports any other error. */
	while (flow == GST_FLOW_OK &&
	       topicdev_wait_subscribers(handle, sink->min_subscribers, 0) == -EAGAIN)
		if (gst_poll_wait(sink->poll, GST_CLOCK_TIME_NONE) < 0 && errno == EBUSY)
			flow = gst_base_sink_wait_preroll(&sink->parent);
	gst_poll_remove_fd(sink->poll, &poll_fd);
	sink->has_subscribers = flow == GST_FLOW_OK;
	return flow;
}

/* A time before the segment's start, such as the first decode time, has a negative running time. */
static bool get_running_time(const GstSegment *segment, GstClockTime timestamp, int64_t *time_ns)
{
	guint64 magnitude = 0;
	int sign = 0;

	if (segment->format == GST_FORMAT_TIME && GST_CLOCK_TIME_IS_VALID(timestamp))
		sign = gst_segment_to_running_time_full(segment, GST_FORMAT_TIME, timestamp,
							&magnitude);
	*time_ns = sign * (int64_t)magnitude;
	return sign;
}

static void set_times(TopicSink *sink, struct outgoing_buffer *outgoing)
{
	int64_t base_time_ns = get_base_time_ns(sink, &sink->clock_offset_ns), pts, dts;

	outgoing->has_pts = get_running_time(&sink->parent.segment, outgoing->buffer->pts, &pts);
	outgoing->has_dts = get_running_time(&sink->parent.segment, outgoing->buffer->dts, &dts);
	if (outgoing->has_pts && outgoing->has_dts)
		outgoing->dts_offset_ns = dts - pts;
	if (outgoing->has_pts || outgoing->has_dts)
		outgoing->time_ns = MAX(base_time_ns + (outgoing->has_pts ? pts : dts), 1);
	else
		outgoing->time_ns = topicdev_now_ns();
}

/* Upstream may have ignored the request for extra buffers, and needs one to continue. */
static unsigned int get_lending_limit(const TopicSink *sink, const GstBuffer *buffer)
{
	unsigned int pool_size = 0;

	if (buffer->pool) {
		GstStructure *config = gst_buffer_pool_get_config(buffer->pool);

		gst_buffer_pool_config_get_params(config, NULL, NULL, NULL, &pool_size);
		gst_structure_free(config);
	}
	return pool_size ? MIN(sink->max_buffers, pool_size - 1) : sink->max_buffers;
}

static GstFlowReturn render_buffer(GstBaseSink *base, GstBuffer *buffer)
{
	TopicSink *sink = TOPIC_SINK(base);
	struct outgoing_buffer outgoing = { .buffer = buffer,
					    .format = &sink->format,
					    .frame_id = sink->frame_id ?: "" };
	GError *error = NULL;

	if (!open_publishers(sink, &error) || !publish_caps(sink, &error))
		return post_error(sink, error);
	if (sink->min_subscribers && !sink->has_subscribers) {
		GstFlowReturn flow = wait_for_subscribers(sink);

		if (flow != GST_FLOW_OK)
			return flow;
	}
	set_times(sink, &outgoing);
	outgoing.may_lend = reclaim_all_buffers(sink) < get_lending_limit(sink, buffer);
	if (!publish_buffer(sink->publisher, &outgoing, &error))
		return post_error(sink, error);
	return GST_FLOW_OK;
}

/* Accepts any caps, but prefers those that can be published as an Image. */
static GstCaps *get_caps([[maybe_unused]] GstBaseSink *base, GstCaps *filter)
{
	g_autoptr(GstCaps) preferred = create_encoding_caps();

	if (!filter || gst_caps_is_any(filter))
		return gst_caps_new_any();
	return gst_caps_merge(gst_caps_intersect_full(preferred, filter, GST_CAPS_INTERSECT_FIRST),
			      gst_caps_ref(filter));
}

static gboolean set_caps(GstBaseSink *base, GstCaps *caps)
{
	TopicSink *sink = TOPIC_SINK(base);
	GError *error = NULL;

	sink->has_published_caps = false;
	if (set_stream_format(&sink->format, caps, &error))
		return true;
	post_error(sink, error);
	return false;
}

static gboolean propose_allocation(GstBaseSink *base, GstQuery *query)
{
	GstVideoInfo layout;
	GstCaps *caps;

	gst_query_parse_allocation(query, &caps, NULL);
	if (caps && gst_caps_is_fixed(caps) && get_default_layout(&layout, caps)) {
		gst_query_add_allocation_pool(query, NULL, layout.size,
					      TOPIC_SINK(base)->max_buffers + 1, 0);
		gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
	}
	return true;
}

static gboolean handle_query(GstBaseSink *base, GstQuery *query)
{
	TopicSink *sink = TOPIC_SINK(base);

	/* Both are serialized with the buffers, and precede the replacement of upstream's pool. */
	if (sink->publisher &&
	    (query->type == GST_QUERY_DRAIN || query->type == GST_QUERY_ALLOCATION))
		forget_dmabufs(sink->publisher);
	return GST_BASE_SINK_CLASS(topic_sink_parent_class)->query(base, query);
}

/* The base class calls this at the event's time, and before it posts the end of the stream. */
static GstFlowReturn wait_for_event(GstBaseSink *base, GstEvent *event)
{
	GstFlowReturn flow = GST_BASE_SINK_CLASS(topic_sink_parent_class)->wait_event(base, event);
	TopicSink *sink = TOPIC_SINK(base);
	GError *error = NULL;

	if (flow != GST_FLOW_OK || event->type != GST_EVENT_EOS)
		return flow;
	/* Subscribers must also learn the end of a stream that had no buffer. */
	if (!open_publishers(sink, &error) ||
	    !check_call(topicdev_close_topic(sink->publisher->handle), &error))
		return post_error(sink, error);
	retire_publisher(sink);
	sink->has_subscribers = false;
	return GST_FLOW_OK;
}

static gboolean start_unlock(GstBaseSink *base)
{
	gst_poll_set_flushing(TOPIC_SINK(base)->poll, true);
	return true;
}

static gboolean stop_unlock(GstBaseSink *base)
{
	gst_poll_set_flushing(TOPIC_SINK(base)->poll, false);
	return true;
}

static gboolean start_sink(GstBaseSink *base)
{
	return check_topic_property(base, TOPIC_SINK(base)->topic);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
	TopicSink *sink = TOPIC_SINK(element);
	GstStateChangeReturn result;

	/*
	 * A sink stops before its upstream, which would refill a buffer that was dropped then. In
	 * the state READY all pools have stopped, so the subscribers' frames stay intact.
	 */
	if (GST_STATE_TRANSITION_CURRENT(transition) == GST_STATE_READY)
		g_ptr_array_set_size(sink->retired_publishers, 0);
	result = GST_ELEMENT_CLASS(topic_sink_parent_class)->change_state(element, transition);
	if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
		retire_publisher(sink);
		clear_stream_format(&sink->format);
		sink->has_subscribers = false;
		sink->clock_offset_ns = 0;
	}
	return result;
}

static void finalize_sink(GObject *object)
{
	TopicSink *sink = TOPIC_SINK(object);

	g_ptr_array_unref(sink->retired_publishers);
	gst_poll_free(sink->poll);
	g_free(sink->topic);
	g_free(sink->domain);
	g_free(sink->frame_id);
	g_free(sink->group);
	G_OBJECT_CLASS(topic_sink_parent_class)->finalize(object);
}

static void destroy_retired_publisher(void *publisher)
{
	destroy_buffer_publisher(publisher);
}

static void topic_sink_init(TopicSink *sink)
{
	sink->poll = gst_poll_new(true);
	sink->retired_publishers = g_ptr_array_new_with_free_func(destroy_retired_publisher);
	/* The last sample would keep one more buffer from upstream. */
	gst_base_sink_set_last_sample_enabled(&sink->parent, false);
	/* A live buffer is published when it arrives, with no allowance for processing. */
	gst_base_sink_set_processing_deadline(&sink->parent, 0);
}

static void add_sink_properties(TopicSinkClass *class)
{
	add_topic_properties(class, offsetof(TopicSink, topic), offsetof(TopicSink, domain));
	add_property(class, offsetof(TopicSink, frame_id),
		     g_param_spec_string("frame-id", "Frame ID",
					 "The coordinate frame in each message", "",
					 PROPERTY_FLAGS));
	add_property(class, offsetof(TopicSink, group),
		     g_param_spec_string("group", "Group", "The topic's group (NULL = the user's)",
					 NULL, PROPERTY_FLAGS));
	add_property(class, offsetof(TopicSink, mode),
		     g_param_spec_uint("mode", "Mode",
				       "The topic's permission bits, such as 0640 (0 = 0644)", 0,
				       0777, 0, PROPERTY_FLAGS));
	add_property(
		class, offsetof(TopicSink, max_buffers),
		g_param_spec_uint("max-buffers", "Maximum buffers",
				  "How many buffers with dma-bufs subscribers may use at once; "
				  "further ones are copied",
				  0, TOPICDEV_MAX_DMABUFS, DEFAULT_MAX_BUFFERS, PROPERTY_FLAGS));
	add_property(class, offsetof(TopicSink, min_subscribers),
		     g_param_spec_uint("wait-subscribers", "Wait for subscribers",
				       "How many subscribers to wait for before the first buffer",
				       0, G_MAXINT, 0, PROPERTY_FLAGS));
}

static void topic_sink_class_init(TopicSinkClass *class)
{
	GstElementClass *element_class = GST_ELEMENT_CLASS(class);
	GstBaseSinkClass *base_class = GST_BASE_SINK_CLASS(class);

	G_OBJECT_CLASS(class)->finalize = finalize_sink;
	add_sink_properties(class);
	element_class->change_state = change_state;
	gst_element_class_add_static_pad_template(element_class, &pad_template);
	gst_element_class_set_static_metadata(element_class, "topicdev sink", "Sink",
					      "Publishes buffers on a topic",
					      "topicdev maintainers");
	base_class->start = start_sink;
	base_class->get_caps = get_caps;
	base_class->set_caps = set_caps;
	base_class->propose_allocation = propose_allocation;
	base_class->query = handle_query;
	base_class->wait_event = wait_for_event;
	base_class->render = render_buffer;
	base_class->unlock = start_unlock;
	base_class->unlock_stop = stop_unlock;
}
