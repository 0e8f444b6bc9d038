/* SPDX-License-Identifier: MIT */
/* Running pipelines in a test. An appsrc is named "in", and an appsink "out". */
#ifndef TESTS_PIPELINE_H
#define TESTS_PIPELINE_H

#include <gst/app/app.h>
#include <gst/video/video.h>

#include "process.h"

#define TIMEOUT_NS (TIMEOUT_S * GST_SECOND)
#define FROM_APP "appsrc name=in format=time"
#define TO_APP "appsink name=out sync=false enable-last-sample=false"

/* Scanning all installed plugins would take a minute in an emulated guest. */
static inline void load_plugins(void)
{
	static const char *const names[] = { "coreelements", "app", "videotestsrc" };

	setenv("GST_REGISTRY_DISABLE", "yes", 1);
	gst_init(NULL, NULL);
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	require(gst_plugin_load_file(PLUGIN_PATH, NULL));
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		require(gst_plugin_load_file(
			g_strdup_printf(SYSTEM_PLUGIN_DIRECTORY "/libgst%s.so", names[i]), NULL));
}

G_GNUC_PRINTF(1, 2) static inline GstElement *start_pipeline(const char *format, ...)
{
	GstElement *pipeline;
	va_list arguments;

	va_start(arguments, format);
	pipeline = gst_parse_launch(g_strdup_vprintf(format, arguments), NULL);
	va_end(arguments);
	require(pipeline);
	gst_element_set_state(pipeline, GST_STATE_PLAYING);
	return pipeline;
}

static inline void stop_pipeline(GstElement *pipeline)
{
	require(gst_element_set_state(pipeline, GST_STATE_NULL) == GST_STATE_CHANGE_SUCCESS);
	gst_object_unref(pipeline);
}

/* The pipeline owns the result. */
static inline void *get_element(GstElement *pipeline, const char *name)
{
	GstElement *element = gst_bin_get_by_name(GST_BIN(pipeline), name);

	gst_object_unref(element);
	return element;
}

/* Waits for the pipeline's first error, which it returns, or for the end of its stream. */
static inline const char *wait_for_result(GstElement *pipeline)
{
	GstMessage *message = gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), TIMEOUT_NS,
							 GST_MESSAGE_ERROR | GST_MESSAGE_EOS);
	GError *error;

	require(message);
	if (message->type == GST_MESSAGE_EOS)
		return "EOS";
	gst_message_parse_error(message, &error, NULL);
	return error->message;
}

static inline GstSample *pull_sample(GstElement *pipeline)
{
	GstSample *sample = gst_app_sink_try_pull_sample(get_element(pipeline, "out"), TIMEOUT_NS);

	if (!sample)
		fprintf(stderr, "# no sample: %s\n", wait_for_result(pipeline));
	require(sample);
	return sample;
}

/* Takes ownership of @buffer. */
static inline void push_buffer(GstElement *pipeline, const char *caps_text, GstBuffer *buffer)
{
	GstAppSrc *source = get_element(pipeline, "in");

	gst_app_src_set_caps(source, caps_text ? gst_caps_from_string(caps_text) : NULL);
	require(gst_app_src_push_buffer(source, buffer) == GST_FLOW_OK);
}

/* Compares the visible samples of each component. */
static inline bool have_same_pixels(GstSample *first, GstSample *second)
{
	GstVideoFrame a, b;
	GstVideoInfo info;
	bool is_same = true;

	require(gst_video_info_from_caps(&info, gst_sample_get_caps(first)));
	require(gst_video_frame_map(&a, &info, gst_sample_get_buffer(first), GST_MAP_READ));
	require(gst_video_frame_map(&b, &info, gst_sample_get_buffer(second), GST_MAP_READ));
	for (unsigned int i = 0; i < GST_VIDEO_FRAME_N_COMPONENTS(&a); i++)
		for (int y = 0; y < GST_VIDEO_FRAME_COMP_HEIGHT(&a, i); y++)
			for (int x = 0; x < GST_VIDEO_FRAME_COMP_WIDTH(&a, i); x++) {
				int offset = x * GST_VIDEO_FRAME_COMP_PSTRIDE(&a, i);

				is_same &=
					GST_VIDEO_FRAME_COMP_DATA(
						&a, i)[y * GST_VIDEO_FRAME_COMP_STRIDE(&a, i) +
						       offset] ==
					GST_VIDEO_FRAME_COMP_DATA(
						&b,
						i)[y * GST_VIDEO_FRAME_COMP_STRIDE(&b, i) + offset];
			}
	gst_video_frame_unmap(&a);
	gst_video_frame_unmap(&b);
	return is_same;
}

#endif
