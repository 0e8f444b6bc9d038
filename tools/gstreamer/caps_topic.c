// SPDX-License-Identifier: MIT
#include "caps_topic.h"

#define CAPS_SUFFIX "/caps"
#define MAX_CAPS_SIZE 4096

static const struct topicdev_type caps_type = { .name = "gstreamer/Caps",
						.encoding = TOPICDEV_ENCODING_TEXT };

int open_caps_publisher(struct topicdev_publisher **publisher, const char *image_topic,
			const struct topicdev_publisher_options *image_options)
{
	g_autofree char *topic = g_strconcat(image_topic, CAPS_SUFFIX, NULL);
	struct topicdev_publisher_options options = { .domain = image_options->domain,
						      .group = image_options->group,
						      .mode = image_options->mode,
						      .type = &caps_type,
						      .max_size = MAX_CAPS_SIZE,
						      .history = 1 };

	return topicdev_publisher_open(publisher, topic, &options);
}

int open_caps_reader(struct caps_reader *reader, const char *image_topic, const char *domain)
{
	g_autofree char *topic = g_strconcat(image_topic, CAPS_SUFFIX, NULL);
	struct topicdev_subscriber_options options = { .domain = domain,
						       .type = &caps_type,
						       .policy = TOPICDEV_DROP_OLDEST,
						       .history = 1,
						       .passive = true,
						       .follow = true };

	return topicdev_subscriber_open(&reader->subscriber, topic, &options);
}

void close_caps_reader(struct caps_reader *reader)
{
	topicdev_subscriber_close(reader->subscriber);
	gst_clear_caps(&reader->caps);
	*reader = (struct caps_reader){};
}

GstCaps *parse_fixed_caps(const char *text, size_t length)
{
	g_autofree char *string = g_strndup(text, length);
	GstCaps *caps = string ? gst_caps_from_string(string) : NULL;

	if (caps && !gst_caps_is_fixed(caps))
		gst_clear_caps(&caps);
	return caps;
}

GstCaps *read_image_caps(struct caps_reader *reader, const struct topicdev_message *image)
{
	if (image->publisher != reader->image_publisher)
		gst_clear_caps(&reader->caps);
	reader->image_publisher = image->publisher;

	for (;;) {
		if (!reader->next && topicdev_receive(reader->subscriber, &reader->next, 0) <= 0)
			reader->next = NULL;
		if (!reader->next || reader->next->publish_time_ns > image->publish_time_ns)
			return reader->caps;
		gst_clear_caps(&reader->caps);
		reader->caps = parse_fixed_caps(reader->next->data, reader->next->size);
		topicdev_release(g_steal_pointer(&reader->next));
	}
}
