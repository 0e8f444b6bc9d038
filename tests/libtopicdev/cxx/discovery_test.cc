// SPDX-License-Identifier: MIT
// Listings, watches and listeners.
#include <set>

#include "fixture.hpp"

TEST(topics_are_listed_and_described)
{
	CHECK(list_topics().empty() && !describe_topic("arm/pose"));

	const topicdev_type type{
		.name = "Text", .encoding = "json", .schema = "{}", .schema_size = 2
	};
	const Publisher<Pose> poses("arm/pose");
	const Publisher<Bytes> text("log", { .type = &type });
	const Publisher<Pose> elsewhere("hidden", { .domain = "cxx-other" });
	const TopicList arm_topics = list_topics({ .prefix = "arm/" });
	const TopicInfo log = describe_topic("log");
	std::set<std::string> names;

	for (const topicdev_topic &topic : list_topics())
		names.insert(topic.name);
	CHECK(names == std::set<std::string>{ "arm/pose", "log" });
	CHECK(arm_topics.size() == 1 && arm_topics[0].type.name == Bytes("robot::Pose"));
	CHECK(Bytes(static_cast<const char *>(log->type.schema), log->type.schema_size) == "{}");
	CHECK(!describe_topic("hidden") && describe_topic("hidden", "cxx-other"));
	CHECK_THROWS(ENAMETOOLONG, "", describe_topic(std::string(300, 'x')));
}

TEST(endpoints_are_listed)
{
	CHECK(list_endpoints("t").empty());

	const Subscriber<Pose> subscriber("t", { .name = "planner" });
	const auto endpoints = list_endpoints("t");

	CHECK(endpoints.size() == 1 && endpoints[0].name == Bytes("planner"));
	CHECK(endpoints[0].state == TOPICDEV_WAITING && list_endpoints("t", "cxx-other").empty());
}

TEST(wait_for_topic_reports_timeout_and_signal)
{
	CHECK(has_error(wait_for_topic("t", 1ms), WaitError::timeout));
	{
		const PeriodicSignal signal;

		CHECK(has_error(wait_for_topic("t"), WaitError::interrupted));
	}
	const Publisher<Pose> publisher("t");

	CHECK(wait_for_topic("t") && !wait_for_topic("t", 0ns, "cxx-other"));
}

TEST(watch_reports_matching_topics)
{
	TopicWatch watch({ .prefix = "arm/" });
	const Publisher<Pose> ignored("leg/pose");

	CHECK(!is_ready(watch.fd(), POLLIN) && has_error(watch.receive(1ms), WaitError::timeout));

	const Publisher<Pose> publisher("arm/pose");

	CHECK(is_ready(watch.fd(), POLLIN));

	const topicdev_event event = watch.receive().value();

	CHECK(event.kind == TOPICDEV_EVENT_CREATED && event.topic == Bytes("arm/pose"));
}

TEST(listener_subscribes_from_the_first_message)
{
	TopicListener listener({ .prefix = "log/" }, { .depth = 3 });

	CHECK(has_error(listener.accept(1ms), WaitError::timeout));

	Publisher<Bytes> publisher("log/motor");

	publisher.publish("first");
	CHECK(is_ready(listener.fd(), POLLIN));

	Subscriber<Bytes> subscriber = listener.accept().value();

	CHECK(subscriber.topic()->name == Bytes("log/motor") && subscriber.status().depth == 3);
	CHECK(*subscriber.receive() == "first");
	CHECK_THROWS(EINVAL, "follow", TopicListener({}, { .follow = true }));
}

TEST(limits_and_version_are_available)
{
	const auto header_version = std::to_string(TOPICDEV_VERSION_MAJOR) + "." +
				    std::to_string(TOPICDEV_VERSION_MINOR) + "." +
				    std::to_string(TOPICDEV_VERSION_PATCH);

	CHECK(get_limits().max_size == 64 << 20);
	CHECK(get_version() == header_version);
}
