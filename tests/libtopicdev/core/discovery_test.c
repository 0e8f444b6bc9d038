// SPDX-License-Identifier: MIT
/* Listing, describing, watching and listening, and the names that they use. */
#include "support.h"

TEST(listing_and_describing)
{
	const struct topicdev_type type = { .name = "T",
					    .encoding = "json",
					    .schema_name = "S",
					    .schema = "{}",
					    .schema_size = 2 };
	struct topicdev_filter filter = { .domain = "listing" };
	struct topicdev_subscriber *subs[100];
	struct topicdev_status *endpoints;
	struct topicdev_publisher *pub;
	struct topicdev_topic *topics;
	char name[16];

	setenv("TOPIC_DOMAIN", "listing", 1);
	for (int i = 0; i < 100; i++) {
		snprintf(name, sizeof(name), "t%d", i);
		ASSERT_OK(topicdev_subscriber_open(
			&subs[i], name,
			SUBSCRIBER_OPTIONS(.name = "viewer", .node = "ui", .depth = 1)));
	}
	ASSERT_ERROR(EAGAIN, "topic", topicdev_wait_topic(NULL, "t7", 0));
	ASSERT_OK(topicdev_publisher_open(&pub, "t7", PUBLISHER_OPTIONS(.type = &type)));
	ASSERT_OK(topicdev_wait_topic(NULL, "t7", 0));
	ASSERT_EQ(100, topicdev_list(&filter, &topics));
	for (int i = 0; i < 100; i++)
		ASSERT_EQ(strcmp(topics[i].name, "t7") != 0, topics[i].waiting);
	free(topics);

	ASSERT_OK(topicdev_describe("listing", "t7", &topics));
	ASSERT_STREQ("S", topics->type.schema_name);
	ASSERT_STREQ("{}", topics->type.schema);
	ASSERT_EQ(1, topics->subscribers);
	free(topics);
	ASSERT_EQ(2, topicdev_endpoints(NULL, "t7", &endpoints));
	ASSERT_STREQ("ui", endpoints[1].node);
	ASSERT_EQ(getpid(), endpoints[1].pid);
	free(endpoints);

	topicdev_publisher_close(pub);
	for (int i = 0; i < 100; i++)
		topicdev_subscriber_close(subs[i]);
}

TEST(watching_and_listening)
{
	struct topicdev_filter filter = { .prefix = _metadata->name };
	struct topicdev_listener *listener;
	struct topicdev_subscriber *sub;
	struct topicdev_publisher *pub;
	struct topicdev_watch *watch;
	struct topicdev_event event;

	ASSERT_OK(topicdev_watch_open(&watch, &filter));
	ASSERT_OK(
		topicdev_listener_open(&listener, &filter, SUBSCRIBER_OPTIONS(.passive = true), 1));
	ASSERT_ERROR(ETIMEDOUT, "new topic", topicdev_accept(listener, &sub, MS));
	for (int number = 0; number < 2; number++) {
		pub = create_publisher();
		ASSERT_OK(publish_number(pub, number, POOLED_SIZE));
		topicdev_publisher_close(pub);
	}
	ASSERT_EQ(1, topicdev_watch_next(watch, &event, 0));
	ASSERT_EQ(TOPICDEV_EVENT_CREATED, event.kind);
	ASSERT_STREQ(_metadata->name, event.topic);

	ASSERT_OK(topicdev_accept(listener, &sub, 0));
	ASSERT_EQ(0, receive_number(sub, 0));
	ASSERT_EQ(-EPIPE, receive_number(sub, 0));
	topicdev_subscriber_close(sub);
	ASSERT_ERROR(EOVERFLOW, "missed", topicdev_accept(listener, &sub, 0));
	topicdev_listener_close(listener);
	topicdev_watch_close(watch);
}

TEST(leading_slashes_are_ignored_everywhere)
{
	struct topicdev_filter filter = { .prefix = "/slash/" };
	struct topicdev_subscriber *sub, *accepted_sub;
	struct topicdev_listener *listener;
	struct topicdev_status *endpoints;
	struct topicdev_publisher *pub;
	struct topicdev_topic *topics;
	struct topicdev_watch *watch;
	struct topicdev_event event;

	ASSERT_OK(topicdev_watch_open(&watch, &filter));
	ASSERT_OK(topicdev_listener_open(&listener, &filter, NULL, 1));
	ASSERT_OK(topicdev_publisher_open(&pub, "/slash/odom", NULL));
	ASSERT_OK(topicdev_subscriber_open(&sub, "//slash/odom", NULL));
	ASSERT_OK(publish_number(pub, 1, 4));
	EXPECT_EQ(1, receive_number(sub, 0));
	ASSERT_EQ(1, topicdev_watch_next(watch, &event, 0));
	EXPECT_STREQ("slash/odom", event.topic);
	ASSERT_OK(topicdev_accept(listener, &accepted_sub, 0));
	topicdev_subscriber_close(accepted_sub);

	ASSERT_OK(topicdev_wait_topic(NULL, "/slash/odom", 0));
	ASSERT_EQ(1, topicdev_list(&filter, &topics));
	free(topics);
	ASSERT_OK(topicdev_describe(NULL, "/slash/odom", &topics));
	EXPECT_STREQ("slash/odom", topics->name);
	free(topics);
	EXPECT_EQ(2, topicdev_endpoints(NULL, "/slash/odom", &endpoints));
	free(endpoints);

	ASSERT_ERROR(EINVAL, "empty", topicdev_describe(NULL, "/", &topics));
	EXPECT_EQ(NULL, topicdev_canonical_name(NULL));
	topicdev_listener_close(listener);
	topicdev_watch_close(watch);
	close_endpoints(pub, sub);
}

static bool create_topic_while_parent_waits(void)
{
	struct topicdev_publisher *pub;

	return wait_until_sleeping(getppid()) && !topicdev_publisher_open(&pub, "late", NULL);
}

TEST(wait_topic_matches_the_creation_event_of_a_name_with_a_slash)
{
	pid_t child = run_in_child(create_topic_while_parent_waits());

	ASSERT_OK(topicdev_wait_topic(NULL, "/late", TIMEOUT_NS));
	EXPECT_TRUE(wait_for_success(child));
}

TEST(enumerators_and_the_version_have_names)
{
	char version[32];

	EXPECT_STREQ("subscriber", topicdev_role_name(TOPICDEV_SUBSCRIBER));
	EXPECT_STREQ("shut-down", topicdev_state_name(TOPICDEV_SHUT_DOWN));
	EXPECT_STREQ("died", topicdev_event_kind_name(TOPICDEV_EVENT_DIED));
	EXPECT_EQ(NULL, topicdev_role_name(TOPICDEV_SUBSCRIBER + 1));
	EXPECT_EQ(NULL, topicdev_state_name(TOPICDEV_REFUSED + 1));
	EXPECT_EQ(NULL, topicdev_event_kind_name(-1));
	snprintf(version, sizeof(version), "%d.%d.%d", TOPICDEV_VERSION_MAJOR,
		 TOPICDEV_VERSION_MINOR, TOPICDEV_VERSION_PATCH);
	EXPECT_STREQ(version, topicdev_version());
}

TEST_HARNESS_MAIN
