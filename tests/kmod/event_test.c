// SPDX-License-Identifier: MIT
/* Peer events on endpoints, and the events of watches. */
#include "test.h"

/* Returns whether POLLPRI is set, the peer counts are as given, and reading them clears POLLPRI. */
static bool consume_peer_event(int fd, uint64_t joined, uint64_t left, uint64_t died)
{
	bool has_event = get_pending_events(fd, POLLPRI) & POLLPRI;
	struct topic_peers peers = get_peers(fd);

	return has_event && peers.joined == joined && peers.left == left && peers.died == died &&
	       !(get_pending_events(fd, POLLPRI) & POLLPRI);
}

static int create_endpoint(enum topic_role role)
{
	return role == TOPIC_ROLE_PUBLISHER ? create_publisher("t") : create_subscriber("t");
}

TEST(peer_join_leave_and_death_raise_pollpri_immediately)
{
	for (int role = TOPIC_ROLE_PUBLISHER; role <= TOPIC_ROLE_SUBSCRIBER; role++) {
		int fd = create_endpoint(role), peer;
		pid_t child;

		EXPECT_EQ(0, get_pending_events(fd, POLLPRI));
		peer = create_endpoint(!role);
		EXPECT_TRUE(consume_peer_event(fd, 1, 0, 0));
		EXPECT_TRUE(consume_peer_event(peer, 1, 0, 0));
		check_result(try_ioctl(peer, TOPIC_IOC_ENABLE, 0));
		EXPECT_TRUE(consume_peer_event(fd, 1, 1, 0));
		check_result(try_ioctl(peer, TOPIC_IOC_ENABLE, 1));
		EXPECT_TRUE(consume_peer_event(fd, 2, 1, 0));
		close(peer);
		EXPECT_TRUE(consume_peer_event(fd, 2, 2, 0));

		child = run_in_child(create_endpoint(!role) && !pause());
		ASSERT_TRUE(wait_for_events(fd, POLLPRI));
		EXPECT_TRUE(consume_peer_event(fd, 3, 2, 0));
		kill_and_reap(child);
		EXPECT_TRUE(consume_peer_event(fd, 3, 2, 1));
		close(fd);
	}
}

static bool wait_for_subscribers_and_publish(int pub, uint64_t count)
{
	while (get_peers(pub).joined < count)
		require(wait_for_events(pub, POLLPRI));
	return publish_message(pub, 1, INLINE_SIZE).delivered == count;
}

TEST(a_publisher_can_sleep_until_it_has_enough_subscribers)
{
	int pub = create_publisher("t");
	pid_t child;

	child = run_in_child(wait_for_subscribers_and_publish(pub, 3));
	for (int i = 0; i < 3; i++) {
		ASSERT_TRUE(wait_until_sleeping(child));
		create_subscriber("t", .queue.flags = TOPIC_SUB_PASSIVE);
		create_subscriber("t");
	}
	ASSERT_TRUE(wait_for_success(child));
}

static struct topic_event read_event(int watch)
{
	struct topic_event event;

	require(read(watch, &event, sizeof(event)) == sizeof(event));
	return event;
}

static bool read_expected_event(int watch, enum topic_event_kind kind, uint64_t endpoint_id)
{
	struct topic_event event = read_event(watch);

	return event.kind == kind && event.endpoint_id == endpoint_id &&
	       !strcmp(event.address.name, "w/t");
}

TEST(watch_reports_all_events_of_matching_topics_only)
{
	int watch = open_watch("w/"), sub = create_subscriber("w/t"), pub;
	uint64_t sub_id = get_status(sub).id, pub_id;
	struct topic_event event;

	close(create_publisher("elsewhere"));
	close(create_publisher("w/t", .domain = "other"));
	EXPECT_TRUE(read_expected_event(watch, TOPIC_EVENT_WAITING, sub_id));
	EXPECT_EQ(0, get_pending_events(watch, POLLIN));

	pub = create_publisher("w/t");
	pub_id = get_status(pub).id;
	EXPECT_EQ(POLLIN, get_pending_events(watch, POLLIN));
	EXPECT_EQ(-EMSGSIZE, to_negative_errno(read(watch, &event, sizeof(event) - 1)));
	EXPECT_EQ(-EFAULT, to_negative_errno(read(watch, make_guarded_copy(NULL, 8, PROT_WRITE),
						  sizeof(event))));
	event = read_event(watch);
	EXPECT_EQ(TOPIC_EVENT_CREATED, event.kind);
	EXPECT_EQ(get_topic_info(pub).id, event.topic_id);
	EXPECT_TRUE(read_expected_event(watch, TOPIC_EVENT_JOINED, sub_id));
	EXPECT_TRUE(read_expected_event(watch, TOPIC_EVENT_JOINED, pub_id));

	ASSERT_TRUE(wait_for_success(run_in_child(create_subscriber("w/t"))));
	event = read_event(watch);
	EXPECT_EQ(TOPIC_ROLE_SUBSCRIBER, event.role);
	EXPECT_TRUE(read_expected_event(watch, TOPIC_EVENT_DIED, event.endpoint_id));
	close(pub);
	close(sub);
	EXPECT_TRUE(read_expected_event(watch, TOPIC_EVENT_LEFT, pub_id));
	EXPECT_TRUE(read_expected_event(watch, TOPIC_EVENT_LEFT, sub_id));
	EXPECT_TRUE(read_expected_event(watch, TOPIC_EVENT_ENDED, 0));
	EXPECT_EQ(-EAGAIN, to_negative_errno(read(watch, &event, sizeof(event))));
}

TEST(watch_and_listener_wake_when_a_topic_is_created)
{
	int watch = open_watch("w/"), listener = check_result(try_open_listener("w/", 1));
	pid_t children[4];

	children[0] = run_in_child(wait_for_events(watch, POLLIN));
	children[1] = run_in_child(wait_for_events(listener, POLLIN));
	watch = open_watch("w/");
	listener = check_result(try_open_listener("w/", 1));
	check_result(fcntl(watch, F_SETFL, 0));
	check_result(fcntl(listener, F_SETFL, 0));
	children[2] = run_in_child(read_expected_event(watch, TOPIC_EVENT_CREATED, 0));
	children[3] = run_in_child(try_ioctl(listener, TOPIC_IOC_ACCEPT, 0) >= 0);
	for (int i = 0; i < 4; i++)
		ASSERT_TRUE(wait_until_sleeping(children[i]));
	create_publisher("w/t");
	for (int i = 0; i < 4; i++)
		EXPECT_TRUE(wait_for_success(children[i]));
}

TEST(watch_reports_overflow_and_recovers)
{
	int watch = open_watch("w/"), pub = create_publisher("w/t");
	struct topic_event event = {};

	for (int i = 0; i < 2000; i++)
		check_result(try_ioctl(pub, TOPIC_IOC_ENABLE, i % 2));
	while (get_pending_events(watch, POLLIN))
		event = read_event(watch);
	EXPECT_EQ(TOPIC_EVENT_OVERFLOW, event.kind);
	check_result(try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	EXPECT_TRUE(read_expected_event(watch, TOPIC_EVENT_ENDED, 0));
}

TEST_HARNESS_MAIN
