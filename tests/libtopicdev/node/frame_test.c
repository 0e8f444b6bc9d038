// SPDX-License-Identifier: MIT
/* Frames in subscriptions, fusions and synchronizers. */
#include "exporters.h"
#include "fixture.h"

/* With two or three buffers, a subscriber's default share is one frame. */
static struct topicdev_publisher *open_camera(int buffer_count)
{
	struct topicdev_publisher *publisher;

	check_result(topicdev_publisher_open(&publisher, "camera", NULL));
	for (int i = 0; i < buffer_count; i++) {
		int fd = create_dmabuf();

		check_result(topicdev_register_dmabuf(publisher, fd));
		close(fd);
	}
	return publisher;
}

static int publish_frame(struct topicdev_publisher *publisher, int number)
{
	const struct topicdev_outgoing_plane plane = { .index = number % 2 };
	const struct topicdev_outgoing_frame frame = { .data = &number,
						       .size = sizeof(number),
						       .source_time_ns = number * MS,
						       .planes = &plane,
						       .plane_count = 1 };

	return topicdev_publish_frame(publisher, &frame, 0, NULL);
}

static void log_frame(const struct topicdev_message *message, void *user)
{
	log_event("%d@%u", get_value(message), topicdev_get_frame(message)->planes[0].index);
}

static void log_second_frame(const struct topicdev_message *const *messages, void *user)
{
	log_frame(messages[1], user);
}

TEST_F(nodes, an_idle_subscription_closes_the_buffers_of_a_departed_publisher)
{
	struct topicdev_publisher *camera = open_camera(2);

	ASSERT_OK(topicdev_node_subscribe(node, "camera", NULL, CALLBACKS(.on_message = log_frame),
					  NULL));
	for (int number = 1; number <= 3; number++) {
		ASSERT_OK(publish_frame(camera, number));
		ASSERT_OK(run_ready_tasks());
	}
	EXPECT_LOG("1@1 2@0 3@1");
	EXPECT_EQ(2, count_open_dmabufs());
	topicdev_publisher_close(camera);
	ASSERT_OK(run_ready_tasks());
	EXPECT_EQ(0, count_open_dmabufs());
}

static const struct topicdev_input inputs[] = { { .topic = "trigger" }, { .topic = "camera" } };

static void check_pairs(struct __test_metadata *_metadata)
{
	struct topicdev_publisher *camera = open_camera(3), *trigger;

	ASSERT_OK(topicdev_node_advertise(node, &trigger, "trigger", NULL));
	for (int number = 1; number <= 3; number++) {
		ASSERT_OK(publish_frame(camera, number));
		ASSERT_OK(topicdev_publish_timed(trigger, &number, sizeof(number), number * MS, 0,
						 NULL));
		ASSERT_OK(run_ready_tasks());
	}
	EXPECT_LOG("1@1 2@0 3@1");
	topicdev_publisher_close(camera);
	ASSERT_OK(run_ready_tasks());
	/* A fusion still holds the last frame. */
	EXPECT_GE(1, count_open_dmabufs());
}

TEST_F(nodes, a_fusion_advances_through_frames)
{
	ASSERT_OK(
		topicdev_node_fuse(node, inputs, 2, CALLBACKS(.on_fused = log_second_frame), NULL));
	check_pairs(_metadata);
}

static void log_stale(size_t input, void *user)
{
	log_event("stale");
}

TEST_F(nodes, a_fusion_releases_a_frame_that_makes_it_lose_the_next)
{
	struct topicdev_publisher *camera = open_camera(2), *trigger;

	ASSERT_OK(topicdev_node_fuse(node, inputs, 2,
				     CALLBACKS(.on_fused = log_second_frame, .on_stale = log_stale),
				     NULL));
	ASSERT_OK(topicdev_node_advertise(node, &trigger, "trigger", NULL));
	for (int number = 1; number <= 3; number++) {
		ASSERT_OK(publish_frame(camera, number));
		ASSERT_OK(publish_range(trigger, number, number));
		ASSERT_OK(run_ready_tasks());
	}
	EXPECT_LOG("1@1 stale 3@1");
	topicdev_publisher_close(camera);
}

TEST_F(nodes, a_synchronizer_matches_frames)
{
	ASSERT_OK(topicdev_node_synchronize(node, inputs, 2, NULL,
					    CALLBACKS(.on_fused = log_second_frame), NULL));
	check_pairs(_metadata);
}

TEST_HARNESS_MAIN
