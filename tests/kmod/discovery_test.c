// SPDX-License-Identifier: MIT
/* Listing and describing topics and endpoints. */
#include <sys/prctl.h>

#include "test.h"

TEST(a_listing_is_filtered_by_domain_and_prefix)
{
	struct topic_info entries[4];
	struct topic_list all = { .filter = { .prefix.name = "cam", TOPIC_FILTER_ALL_DOMAINS },
				  .entries = (uintptr_t)entries,
				  .count = 4,
				  .entry_size = sizeof(*entries) };

	create_publisher("camera/front");
	create_publisher("camera/back");
	create_publisher("camera/front", .domain = "other");
	create_publisher("lidar");
	EXPECT_EQ(2, list_topics("camera/", entries, 4));
	EXPECT_EQ(0, list_topics("amera", entries, 4));
	EXPECT_EQ(3, try_ioctl(get_device_fd(), TOPIC_IOC_LIST_TOPICS, &all));
	ASSERT_EQ(1, list_topics("lidar", entries, 4));
	EXPECT_STREQ("lidar", entries[0].address.name);
}

TEST(paged_listing_returns_each_surviving_topic_once)
{
	struct topic_info entries[3];
	struct topic_list args = { .filter.prefix.name = "n",
				   .entries = (uintptr_t)entries,
				   .count = 3,
				   .entry_size = sizeof(*entries) };
	int pubs[40], seen[100] = {}, count, page = 0;

	for (int i = 0; i < 40; i++)
		pubs[i] = create_numbered_publisher("n", i);
	do {
		count = check_result(try_ioctl(get_device_fd(), TOPIC_IOC_LIST_TOPICS, &args));
		for (int i = 0; i < count; i++)
			seen[parse_field(entries[i].address.name + 1, NULL)]++;
		close(pubs[2 * page + 1]);
		create_numbered_publisher("n", 40 + page++);
	} while (count == 3);
	for (int i = 0; i < 40; i += 2)
		EXPECT_EQ(1, seen[i]);
}

TEST(a_description_counts_messages_and_each_kind_of_endpoint)
{
	int pub, sub = create_subscriber("t");
	struct topic_record record;
	struct topic_info info;

	create_subscriber("t", .contract.type = "Other");
	create_subscriber("t", .queue.flags = TOPIC_SUB_PASSIVE);
	create_subscriber("t");
	pub = create_publisher("t", .contract.multi_publisher = 1);
	create_publisher("t");
	create_publisher("t");
	publish_message(pub, 1, INLINE_SIZE);
	publish_message(pub, 2, POOLED_SIZE);
	ASSERT_EQ(1, receive_message(sub, INLINE_SIZE));
	ASSERT_EQ(2, receive_record(sub, POOLED_SIZE, &record));

	ASSERT_EQ(0, try_describe_topic("t", &info));
	EXPECT_EQ(3, info.publishers);
	EXPECT_EQ(2, info.subscribers);
	EXPECT_EQ(1, info.passive);
	EXPECT_EQ(1, info.waiting);
	EXPECT_EQ(2, info.messages);
	EXPECT_EQ(INLINE_SIZE + POOLED_SIZE, info.bytes);
	EXPECT_EQ(record.publish_time_ns, info.last_publish_ns);
}

TEST(endpoints_are_listed_one_by_one_with_their_names_and_counts)
{
	struct topic_status entry, expected;
	struct topic_list args = { .filter.prefix.name = "t",
				   .entries = (uintptr_t)&entry,
				   .count = 1,
				   .entry_size = sizeof(entry) };
	int fds[2];

	check_result(prctl(PR_SET_NAME, "camera"));
	fds[1] = create_subscriber("t", .label = { "preview", "ui" },
				   .queue = { .depth = 3, .policy = TOPIC_POLICY_DROP_OLDEST });
	fds[0] = create_publisher("t");
	publish_range(fds[0], 1, 5, INLINE_SIZE);
	ASSERT_EQ(3, receive_message(fds[1], INLINE_SIZE));

	for (int role = TOPIC_ROLE_PUBLISHER; role <= TOPIC_ROLE_SUBSCRIBER; role++) {
		ASSERT_EQ(1, try_ioctl(get_device_fd(), TOPIC_IOC_LIST_ENDPOINTS, &args));
		expected = get_status(fds[role]);
		EXPECT_EQ(0, memcmp(&expected, &entry, sizeof(expected)));
		EXPECT_EQ(role, entry.role);
		EXPECT_EQ(getpid(), entry.pid);
		EXPECT_EQ(get_topic_info(fds[0]).id, entry.topic_id);
		EXPECT_STREQ(role ? "preview" : "camera", entry.label.name);
	}
	EXPECT_EQ(0, try_ioctl(get_device_fd(), TOPIC_IOC_LIST_ENDPOINTS, &args));
	EXPECT_STREQ("ui", entry.label.node);
	EXPECT_EQ(TOPIC_POLICY_DROP_OLDEST, entry.queue.policy);
	EXPECT_EQ(3, entry.queue.depth);
	EXPECT_EQ(3, entry.peak);
	EXPECT_EQ(2, entry.dropped);
	EXPECT_EQ(5, get_status(fds[0]).published);
}

static uint64_t list_next_id(uint64_t *cursor)
{
	struct topic_status entry = {};
	struct topic_list args = { .filter.prefix.name = "t",
				   .entries = (uintptr_t)&entry,
				   .cursor = *cursor,
				   .count = 1,
				   .entry_size = sizeof(entry) };

	check_result(try_ioctl(get_device_fd(), TOPIC_IOC_LIST_ENDPOINTS, &args));
	*cursor = args.cursor;
	return entry.id;
}

TEST(listing_cursors_are_independent_and_survive_endpoint_removal)
{
	uint64_t ids[6], ahead = 0, behind = 0;
	int fds[6];

	for (int i = 0; i < 6; i++) {
		fds[i] = i < 2 ? create_publisher("t", .contract.multi_publisher = 1) :
				 create_subscriber("t");
		ids[i] = get_status(fds[i]).id;
	}
	for (int i = 0; i < 4; i++)
		ASSERT_EQ(ids[i], list_next_id(&ahead));
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(ids[i], list_next_id(&behind));
	ASSERT_EQ(ids[4], list_next_id(&ahead));
	ASSERT_EQ(ids[3], list_next_id(&behind));

	close(fds[3]);
	close(fds[4]);
	EXPECT_EQ(ids[5], list_next_id(&behind));
	EXPECT_EQ(ids[5], list_next_id(&ahead));
	EXPECT_EQ(0, list_next_id(&ahead));
}

TEST_HARNESS_MAIN
