// SPDX-License-Identifier: MIT
/* topicsink and topicsrc, with each other and with ordinary publishers and subscribers. */
#include <sys/stat.h>

#include <gst/allocators/allocators.h>

#include "Image.h"
#include "MediaBuffer.h"
#include "exporters.h"
#include "library_assert.h"
#include "pipeline.h"

#define TO_TOPIC "topicsink name=sink topic=video sync=false"
#define GRAY_CAPS "video/x-raw,format=GRAY8,width=64,height=4,framerate=30/1"
#define GRAY_SIZE 256

#define ASSERT_CONTAINS(expected, text)                                         \
	do {                                                                    \
		const char *actual = (text);                                    \
                                                                                \
		ASSERT_NE(NULL, strstr(actual, expected)) TH_LOG("%s", actual); \
	} while (0)

#define ELEMENT_TEST(name) TEST_F_TIMEOUT(elements, name, 3 * TIMEOUT_S)

FIXTURE(elements){};

FIXTURE_SETUP(elements)
{
	setenv("TOPIC_DOMAIN", g_strdup_printf("gstreamer-%d", getpid()), 1);
}

FIXTURE_TEARDOWN(elements)
{
}

static struct topicdev_subscriber *subscribe(struct topicdev_subscriber_options options)
{
	struct topicdev_subscriber *subscriber;

	check_result(topicdev_subscriber_open(&subscriber, "video", &options));
	return subscriber;
}

static struct topicdev_publisher *advertise(const struct topicdev_type *type)
{
	struct topicdev_publisher_options options = { .type = type };
	struct topicdev_publisher *publisher;

	check_result(topicdev_publisher_open(&publisher, "video", &options));
	return publisher;
}

static const struct topicdev_message *receive_message(struct topicdev_subscriber *subscriber)
{
	const struct topicdev_message *message;

	require(topicdev_receive(subscriber, &message, TIMEOUT_NS) == 1);
	return message;
}

static struct sensor_msgs_image_cdr_view open_image(const struct topicdev_message *message)
{
	struct sensor_msgs_image_cdr_view image;

	check_result(sensor_msgs_image_cdr_open(&image, message->data, message->size));
	return image;
}

static GstBuffer *create_dmabuf_buffer(unsigned int seed, size_t size)
{
	GstBuffer *buffer = gst_buffer_new();
	int fd = fill_dmabuf(create_dmabuf(), seed);

	gst_buffer_append_memory(
		buffer, gst_dmabuf_allocator_alloc(gst_dmabuf_allocator_new(), fd, DMABUF_SIZE));
	gst_buffer_set_size(buffer, size);
	return buffer;
}

/* Returns 0 unless @buffer starts with a dma-buf. */
static ino_t get_dmabuf_inode(GstBuffer *buffer)
{
	GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
	struct stat status = {};

	if (gst_is_dmabuf_memory(memory))
		check_result(fstat(gst_dmabuf_memory_get_fd(memory), &status));
	return status.st_ino;
}

static bool has_caps(GstSample *sample, const char *text)
{
	return gst_caps_is_equal(gst_sample_get_caps(sample), gst_caps_from_string(text));
}

/* An odd size gives GStreamer's rows padding, and the last pixel no partner. */
ELEMENT_TEST(raw_video_is_an_image_and_keeps_its_caps_and_pixels)
{
	static const struct {
		const char *caps, *encoding;
		uint32_t step, size;
		bool is_bigendian;
	} cases[] = {
		{ "video/x-raw", "rgb8", 15, 45 },
		{ "video/x-raw,format=BGRA", "bgra8", 20, 60 },
		{ "video/x-raw,format=GRAY16_BE", "mono16", 10, 30, true },
		{ "video/x-raw,format=YUY2,colorimetry=bt709", "yuv422_yuy2", 12, 36 },
		{ "video/x-raw,format=NV12", "nv12", 6, 30 },
		{ "video/x-raw,format=NV24", "nv24", 5, 45 },
		{ "video/x-bayer,format=rggb", "bayer_rggb8", 5, 15 },
		{ "video/x-raw,format=I420" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct topicdev_subscriber *subscriber =
			subscribe((struct topicdev_subscriber_options){});
		GstElement *reader = start_pipeline("topicsrc topic=video ! " TO_APP);
		GstElement *writer = start_pipeline(
			"videotestsrc num-buffers=1 pattern=snow ! %s,width=5,height=3,framerate=25/1 ! "
			"topicsink name=sink topic=video frame-id=lens enable-last-sample=true",
			cases[i].caps);
		GstSample *received = pull_sample(reader), *sent;
		const struct topicdev_message *message = receive_message(subscriber);

		ASSERT_STREQ("EOS", wait_for_result(writer));
		g_object_get(get_element(writer, "sink"), "last-sample", &sent, NULL);
		ASSERT_TRUE(gst_caps_is_equal(gst_sample_get_caps(sent),
					      gst_sample_get_caps(received)));
		if (!strstr(cases[i].caps, "bayer"))
			ASSERT_TRUE(have_same_pixels(sent, received)) TH_LOG("%s", cases[i].caps);
		ASSERT_EQ(40 * GST_MSECOND, gst_sample_get_buffer(received)->duration);
		if (cases[i].encoding) {
			struct sensor_msgs_image_cdr_view image = open_image(message);

			ASSERT_STREQ(cases[i].encoding, image.encoding.data);
			ASSERT_STREQ("lens", image.header.frame_id.data);
			ASSERT_EQ(cases[i].step, image.step);
			ASSERT_EQ(cases[i].size, image.data.count);
			ASSERT_EQ(cases[i].is_bigendian, image.is_bigendian);
		}
		ASSERT_EQ(0, topicdev_receive(subscriber, &message, TIMEOUT_NS));
		ASSERT_STREQ("EOS", wait_for_result(reader));
		topicdev_subscriber_close(subscriber);
		stop_pipeline(writer);
		stop_pipeline(reader);
	}
}

ELEMENT_TEST(stamps_are_the_presentation_times)
{
	struct topicdev_subscriber *subscriber = subscribe((struct topicdev_subscriber_options){});
	GstElement *reader = start_pipeline("topicsrc topic=video ! " TO_APP);
	GstElement *writer =
		start_pipeline("videotestsrc num-buffers=2 ! " GRAY_CAPS " ! " TO_TOPIC);
	GstClockTime first_pts = gst_sample_get_buffer(pull_sample(reader))->pts;

	ASSERT_EQ(GST_SECOND / 30, gst_sample_get_buffer(pull_sample(reader))->pts - first_pts);
	for (int i = 0; i < 2; i++) {
		const struct topicdev_message *message = receive_message(subscriber);
		struct sensor_msgs_image_cdr_view image = open_image(message);

		ASSERT_EQ(gst_element_get_base_time(writer) + i * GST_SECOND / 30,
			  message->source_time_ns);
		ASSERT_EQ(topicdev_convert_time(message->source_time_ns, TOPICDEV_CLOCK_MONOTONIC,
						TOPICDEV_CLOCK_UNIX),
			  image.header.stamp.sec * GST_SECOND + image.header.stamp.nanosec);
	}
}

ELEMENT_TEST(caps_and_the_type_change_and_encoded_buffers_keep_their_fields)
{
	static const char *const caps[] = {
		GRAY_CAPS,
		"video/x-raw,format=GRAY8,width=64,height=4,framerate=15/1",
		"video/x-raw,format=RGBA,width=8,height=8,framerate=30/1",
		"video/x-h264,stream-format=avc,codec_data=(buffer)01640028",
	};
	GstElement *reader = start_pipeline("topicsrc topic=video ! " TO_APP);
	GstElement *writer = start_pipeline(FROM_APP " ! " TO_TOPIC);
	char data[GRAY_SIZE] = "contents";
	GstBuffer *buffer;

	for (size_t i = 0; i < G_N_ELEMENTS(caps); i++) {
		GstSample *sample;

		buffer = gst_buffer_new_memdup(data, sizeof(data));
		buffer->pts = (i + 100) * GST_MSECOND;
		buffer->dts = buffer->pts - 7;
		buffer->duration = 1234;
		GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT);
		push_buffer(writer, caps[i], buffer);
		sample = pull_sample(reader);
		buffer = gst_sample_get_buffer(sample);
		ASSERT_TRUE(has_caps(sample, caps[i]));
		ASSERT_EQ(0, gst_buffer_memcmp(buffer, 0, data, sizeof(data)));
	}
	ASSERT_EQ(MIN(buffer->pts, 7), buffer->pts - buffer->dts);
	ASSERT_EQ(1234, buffer->duration);
	ASSERT_TRUE(GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT));

	/* The next publisher has a byte stream. */
	stop_pipeline(writer);
	push_buffer(start_pipeline(FROM_APP " ! " TO_TOPIC), NULL, gst_buffer_new_memdup(data, 1));
	ASSERT_TRUE(has_caps(pull_sample(reader), "application/octet-stream"));
}

ELEMENT_TEST(a_dmabuf_is_shared_and_stays_referenced_until_its_release)
{
	const char *caps = "video/x-raw,format=NV12,width=8,height=4,framerate=30/1";
	struct topicdev_subscriber *subscriber = subscribe((struct topicdev_subscriber_options){});
	GstElement *reader = start_pipeline("topicsrc topic=video ! " TO_APP);
	GstElement *writer = start_pipeline(FROM_APP " ! " TO_TOPIC);
	GstBuffer *padded = create_dmabuf_buffer(1, PAGE), *plain = create_dmabuf_buffer(2, 48);
	const struct topicdev_message *message;
	struct sensor_msgs_image_cdr_view image;
	GstSample *sample;

	gst_buffer_add_video_meta_full(padded, 0, GST_VIDEO_FORMAT_NV12, 8, 4, 2,
				       (gsize[4]){ 100, 1000 }, (int[4]){ 16, 16 });
	push_buffer(writer, caps, padded);
	message = receive_message(subscriber);
	image = open_image(message);
	ASSERT_NE(NULL, topicdev_get_frame(message));
	ASSERT_EQ(16, image.step);
	ASSERT_EQ(96, image.data.count);
	ASSERT_TRUE(has_pixels(image.data.data, 1, 100, 64));
	ASSERT_TRUE(has_pixels((const char *)image.data.data + 64, 1, 1000, 32));
	topicdev_release(message);

	/* appsink does not support GstVideoMeta, so it gets the default layout. */
	sample = pull_sample(reader);
	ASSERT_EQ(48, gst_buffer_get_size(gst_sample_get_buffer(sample)));
	ASSERT_EQ(0, gst_buffer_memcmp(gst_sample_get_buffer(sample), 40,
				       (uint8_t[]){ get_pixel(1, 1016) }, 1));

	push_buffer(writer, caps, gst_buffer_copy(plain));
	topicdev_release(receive_message(subscriber));
	sample = pull_sample(reader);
	ASSERT_EQ(get_dmabuf_inode(plain), get_dmabuf_inode(gst_sample_get_buffer(sample)));
	ASSERT_TRUE(
		GST_MEMORY_IS_READONLY(gst_buffer_peek_memory(gst_sample_get_buffer(sample), 0)));

	/* Each further buffer makes topicsink reclaim. */
	for (int expected_count = 2; expected_count; expected_count--) {
		push_buffer(writer, caps, gst_buffer_new_allocate(NULL, 48, NULL));
		topicdev_release(receive_message(subscriber));
		ASSERT_EQ(expected_count,
			  GST_MINI_OBJECT_REFCOUNT_VALUE(gst_buffer_peek_memory(plain, 0)));
		gst_sample_unref(sample);
		sample = pull_sample(reader);
	}
}

/* The pool has three buffers and ignores the request for more. */
ELEMENT_TEST(a_stalled_subscriber_stalls_nothing_and_its_frames_stay_intact)
{
	struct topicdev_subscriber *stalled =
		subscribe((struct topicdev_subscriber_options){ .max_frames = 64 });
	GstElement *reader = start_pipeline("topicsrc topic=video ! " TO_APP);
	GstElement *writer = start_pipeline(FROM_APP " ! " TO_TOPIC);
	GstBufferPool *pool = gst_buffer_pool_new();
	GstStructure *config = gst_buffer_pool_get_config(pool);

	gst_buffer_pool_config_set_params(config, NULL, GRAY_SIZE, 0, 3);
	ASSERT_TRUE(gst_buffer_pool_set_config(pool, config) &&
		    gst_buffer_pool_set_active(pool, true));
	for (unsigned int seed = 0; seed < 12; seed++) {
		GstBuffer *buffer;
		GstMapInfo map;

		ASSERT_EQ(GST_FLOW_OK, gst_buffer_pool_acquire_buffer(pool, &buffer, NULL));
		if (!get_dmabuf_inode(buffer)) {
			g_autoptr(GstBuffer) donor = create_dmabuf_buffer(0, GRAY_SIZE);

			gst_buffer_replace_all_memory(buffer, gst_buffer_get_memory(donor, 0));
			GST_BUFFER_FLAG_UNSET(buffer, GST_BUFFER_FLAG_TAG_MEMORY);
		}
		fill_dmabuf(gst_dmabuf_memory_get_fd(gst_buffer_peek_memory(buffer, 0)), seed);
		push_buffer(writer, GRAY_CAPS, buffer);
		/* These samples are never freed, like the frames in an encoder. */
		ASSERT_TRUE(gst_buffer_map(gst_sample_get_buffer(pull_sample(reader)), &map,
					   GST_MAP_READ));
		ASSERT_TRUE(has_pixels(map.data, seed, 0, GRAY_SIZE));
	}
	stop_pipeline(writer);
	for (unsigned int seed = 0; seed < 12; seed++) {
		const struct topicdev_message *message = receive_message(stalled);

		ASSERT_TRUE(has_pixels(open_image(message).data.data, seed, 0, GRAY_SIZE));
		topicdev_release(message);
	}
}

ELEMENT_TEST(more_dmabufs_than_a_publisher_can_register_are_shared)
{
	struct topicdev_subscriber *subscriber =
		subscribe((struct topicdev_subscriber_options){ .dmabufs = true });
	GstElement *writer = start_pipeline(FROM_APP " ! " TO_TOPIC);

	for (unsigned int seed = 0; seed < TOPICDEV_MAX_DMABUFS + 4; seed++) {
		const struct topicdev_message *message;
		const void *data;

		push_buffer(writer, "image/jpeg", create_dmabuf_buffer(seed, 100));
		message = receive_message(subscriber);
		ASSERT_OK(topicdev_map_plane(message, 0, &data));
		ASSERT_TRUE(has_pixels(data, seed, 0, 100));
		topicdev_release(message);
	}
}

ELEMENT_TEST(a_v4l2_camera_shares_its_buffers_past_a_stalled_subscriber)
{
	struct topicdev_subscriber *stalled = subscribe((struct topicdev_subscriber_options){});
	GstElement *reader = start_pipeline("topicsrc topic=video max-frames=64 ! " TO_APP),
		   *writer;
	unsigned int dmabuf_count = 0, frame_count = 30;
	const struct topicdev_message *held;
	char *checksum;

	/* NOLINTNEXTLINE(bugprone-command-processor) */
	ASSERT_EQ(0, system("modprobe vivid n_devs=1 node_types=1"));
	ASSERT_NE(NULL,
		  gst_plugin_load_file(SYSTEM_PLUGIN_DIRECTORY "/libgstvideo4linux2.so", NULL));
	writer = start_pipeline(
		"v4l2src io-mode=dmabuf num-buffers=%u ! "
		"video/x-raw,format=YUY2,width=320,height=180,framerate=30/1 ! " TO_TOPIC,
		frame_count);
	held = receive_message(stalled);
	ASSERT_NE(NULL, topicdev_get_frame(held));
	ASSERT_EQ(320 * 180 * 2, open_image(held).data.count);
	checksum = g_compute_checksum_for_data(G_CHECKSUM_MD5, held->data, held->size);
	ASSERT_LT(held->source_time_ns, held->publish_time_ns);

	for (unsigned int i = 0; i < frame_count; i++) {
		g_autoptr(GstSample) sample = pull_sample(reader);

		ASSERT_EQ(i, gst_sample_get_buffer(sample)->offset);
		dmabuf_count += get_dmabuf_inode(gst_sample_get_buffer(sample)) != 0;
	}
	ASSERT_LT(0, dmabuf_count);
	ASSERT_STREQ("EOS", wait_for_result(writer));
	stop_pipeline(writer);
	ASSERT_STREQ(checksum, g_compute_checksum_for_data(G_CHECKSUM_MD5, held->data, held->size));
}

static int publish_image(struct topicdev_publisher *publisher, const char *encoding, uint32_t width,
			 uint32_t step, uint32_t size)
{
	struct sensor_msgs_image_cdr_view image = {
		.header.frame_id = topicdev_make_string(""),
		.height = 2,
		.width = width,
		.encoding = topicdev_make_string(encoding),
		.step = step,
		.data = topicdev_make_array("abc..def..", size),
	};

	return sensor_msgs_image_cdr_publish(publisher, &image, NULL);
}

ELEMENT_TEST(topicsrc_reads_any_publisher_and_reports_losses)
{
	struct topicdev_publisher *publisher = advertise(&sensor_msgs_image_cdr_type);
	GstElement *reader = gst_parse_launch("topicsrc topic=video depth=1 ! " TO_APP, NULL);
	GstMessage *loss;
	GstSample *sample;
	guint64 count;

	gst_element_set_state(reader, GST_STATE_PAUSED);
	for (int i = 0; i < 3; i++)
		ASSERT_OK(publish_image(publisher, "8UC1", 3, 5, 10));
	gst_element_set_state(reader, GST_STATE_PLAYING);
	sample = pull_sample(reader);
	ASSERT_TRUE(has_caps(sample, "video/x-raw,format=GRAY8,width=3,height=2,framerate=0/1"));
	ASSERT_EQ(0, gst_buffer_memcmp(gst_sample_get_buffer(sample), 0, "abc\0def", 8));
	loss = gst_bus_pop_filtered(GST_ELEMENT_BUS(reader), GST_MESSAGE_ELEMENT);
	ASSERT_TRUE(gst_structure_get_uint64(gst_message_get_structure(loss), "lost", &count));
	ASSERT_EQ(2, count);
}

ELEMENT_TEST(malformed_images_are_errors)
{
	static const struct {
		const char *encoding;
		uint32_t width, step, size;
		const char *error;
	} cases[] = {
		{ "32FC1\033", 1, 4, 8, "the encoding '32FC1\\033' has no GStreamer format" },
		{ "mono8", 0, 5, 10, "size 0x2 is out of range" },
		{ "rgb8", 2, 5, 10, "is 5 bytes, but a row has 6" },
		{ "mono8", 5, 5, 9, "ends at byte 10, but the image has only 9" },
		{ "nv12", 4, 4, 10, "plane 1 ends at byte 12" },
		{ "mono8", 1, UINT32_MAX, 10, "the step 4294967295 is out of range" },
		{ "rgba16", 1 << 29, 5, 10, "is not a valid video format" },
	};
	struct topicdev_publisher *publisher = advertise(&sensor_msgs_image_cdr_type);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		GstElement *reader = start_pipeline("topicsrc topic=video ! fakesink");

		ASSERT_OK(publish_image(publisher, cases[i].encoding, cases[i].width, cases[i].step,
					cases[i].size));
		ASSERT_CONTAINS(cases[i].error, wait_for_result(reader));
		stop_pipeline(reader);
	}
}

ELEMENT_TEST(malformed_media_buffers_are_errors)
{
	static const struct {
		const char *caps;
		uint32_t offset_count;
		int32_t stride;
		const char *error;
	} cases[] = {
		{ "video/x-h264,width=[1,2]", 0, 0, "is not a description of fixed caps" },
		{ "video/x-raw,format=I420", 0, 0, "is not a valid video format" },
		{ "video/x-raw,format=I420,width=4,height=2", 1, 4, "1 strides for 3 planes" },
		{ "video/x-raw,format=BGRx,width=1,height=2", 1, -4, "is -4 bytes" },
		{ "video/x-raw,format=RGB8P,width=1,height=1", 0, 0, "only in its default layout" },
	};
	struct topicdev_publisher *publisher = advertise(&topicdev_msgs_media_buffer_cdr_type);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		GstElement *reader = start_pipeline("topicsrc topic=video ! fakesink");
		struct topicdev_msgs_media_buffer_cdr_view media = {
			.frame_id = topicdev_make_string(""),
			.caps = topicdev_make_string(cases[i].caps),
			.plane_offsets =
				topicdev_make_array((uint32_t[1]){}, cases[i].offset_count),
			.plane_strides =
				topicdev_make_array(&cases[i].stride, cases[i].offset_count),
			.data = topicdev_make_array((char[16]){}, 16),
		};

		ASSERT_OK(topicdev_msgs_media_buffer_cdr_publish(publisher, &media, NULL));
		ASSERT_CONTAINS(cases[i].error, wait_for_result(reader));
		stop_pipeline(reader);
	}
}

ELEMENT_TEST(a_missing_or_unsuitable_topic_is_an_error)
{
	struct topicdev_publisher *publisher =
		advertise(&(struct topicdev_type){ .name = "Other" });
	GstElement *reader = start_pipeline("topicsrc topic=video ! fakesink");

	ASSERT_OK(topicdev_publish(publisher, "x", 1, NULL));
	ASSERT_CONTAINS("the topic's type is 'Other'", wait_for_result(reader));
	ASSERT_CONTAINS("Other", wait_for_result(start_pipeline("videotestsrc ! " TO_TOPIC)));
	ASSERT_CONTAINS("'topic' is not set",
			wait_for_result(start_pipeline("topicsrc ! fakesink")));
	ASSERT_CONTAINS("'topic' is not set",
			wait_for_result(start_pipeline("fakesrc ! topicsink")));
}

/* topicsink publishes its caps just before it waits for subscribers. */
static void wait_until_sink_waits(void)
{
	struct topicdev_subscriber_options options = { .history = 1, .passive = true };
	struct topicdev_subscriber *subscriber;

	check_result(topicdev_subscriber_open(&subscriber, "video/caps", &options));
	receive_message(subscriber);
	topicdev_subscriber_close(subscriber);
}

ELEMENT_TEST(waiting_elements_pause_flush_and_stop)
{
	GstElement *reader =
		start_pipeline("topicsrc name=source topic=video follow=true ! " TO_APP);
	/* With this frame rate the stream has one frame, after each seek too. */
	const char *description =
		"videotestsrc ! video/x-raw,width=4,height=4,framerate=0/1 ! " TO_TOPIC;
	GstElement *writer = start_pipeline("%s wait-subscribers=2", description);

	wait_until_sink_waits();
	stop_pipeline(writer);

	writer = start_pipeline("%s wait-subscribers=2", description);
	wait_until_sink_waits();
	gst_element_set_state(writer, GST_STATE_PAUSED);
	gst_element_set_state(reader, GST_STATE_PAUSED);
	subscribe((struct topicdev_subscriber_options){});
	gst_element_set_state(writer, GST_STATE_PLAYING);
	gst_element_set_state(reader, GST_STATE_PLAYING);
	gst_sample_unref(pull_sample(reader));
	ASSERT_STREQ("EOS", wait_for_result(writer));

	/* A flushing seek after the end of the stream creates the topic again. */
	ASSERT_TRUE(
		gst_element_send_event(get_element(reader, "source"), gst_event_new_flush_start()));
	ASSERT_TRUE(gst_element_send_event(get_element(reader, "source"),
					   gst_event_new_flush_stop(false)));
	subscribe((struct topicdev_subscriber_options){});
	ASSERT_TRUE(gst_element_seek(writer, 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
				     GST_SEEK_TYPE_SET, 0, GST_SEEK_TYPE_NONE, 0));
	ASSERT_TRUE(GST_BUFFER_IS_DISCONT(gst_sample_get_buffer(pull_sample(reader))));
	stop_pipeline(reader);
	stop_pipeline(writer);
}

int main(int argc, char **argv)
{
	load_plugins();
	return test_harness_run(argc, argv);
}
