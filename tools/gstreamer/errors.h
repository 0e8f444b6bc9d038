/* SPDX-License-Identifier: MIT */
/* Reporting failures as GErrors, which the elements post on the pipeline's bus. */
#ifndef GSTREAMER_ERRORS_H
#define GSTREAMER_ERRORS_H

#include <gst/gst.h>
#include <topicdev.h>

/* Evaluates to false. */
#define set_format_error(error, ...) \
	(g_set_error(error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, __VA_ARGS__), false)

/* Returns whether @result, from a libtopicdev call, is a success. */
static inline bool check_call(int result, GError **error)
{
	if (result < 0)
		g_set_error_literal(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED,
				    topicdev_last_error());
	return result >= 0;
}

/* Frees @error. */
static inline GstFlowReturn post_error(void *element, GError *error)
{
	gst_element_post_message(element, gst_message_new_error(element, error, NULL));
	g_error_free(error);
	return GST_FLOW_ERROR;
}

#endif
