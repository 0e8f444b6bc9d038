// SPDX-License-Identifier: MIT
// Node, Task and Rate.
#include <unistd.h>
#include <vector>

#include "fixture.hpp"

static void run_ready_tasks(Node &node)
{
	while (node.spin_once(0ns))
		continue;
}

TEST(lambdas_receive_messages_and_events)
{
	Node node("tester");
	std::vector<Sample<Pose>> kept;
	std::string log;
	uint64_t subscriber_count = 0;
	auto publisher = node.advertise<Pose>(
		"t", {}, [&](auto, uint64_t present) { subscriber_count = present; });
	const Events events{
		.on_lost = [&](uint64_t count) { log += " lost:" + std::to_string(count); },
		.on_end = [&] { log += " end"; },
	};

	node.subscribe<Pose>(
		"t", [&](const Pose &pose) { log += std::to_string(pose.x); }, { .depth = 2 },
		events);
	const Task keeping_task = node.subscribe<Pose>(
		"t", [&](Sample<Pose> pose) { kept.push_back(std::move(pose)); });

	for (int x = 1; x <= 3; x++)
		publisher.publish({ x, 0 });
	run_ready_tasks(node);
	CHECK(subscriber_count == 2);
	keeping_task.remove();
	keeping_task.remove();
	run_ready_tasks(node);
	CHECK(subscriber_count == 1 && kept.size() == 3 && kept[2]->x == 3);
	publisher.close_topic();
	run_ready_tasks(node);
	CHECK(log == "12 lost:1 end");
}

TEST(endpoints_use_the_node_defaults)
{
	Node node("camera", { .domain = "cxx-node" });
	int message_count = 0;

	node.subscribe<Pose>("t", [&](const Pose &) { message_count++; });
	// Without on_end, the subscription follows the name to the second topic.
	for (int i = 1; i <= 2; i++) {
		auto publisher = node.advertise<Pose>("t");
		const auto endpoints = list_endpoints("t", "cxx-node");

		CHECK(endpoints.size() == 2);
		CHECK(endpoints[0].node == Bytes("camera") && endpoints[1].node == Bytes("camera"));
		publisher.publish({});
		publisher.close_topic();
		run_ready_tasks(node);
		CHECK(message_count == i);
	}
}

TEST(captures_are_destroyed_with_their_task)
{
	const auto tick_count = std::make_shared<int>(0);
	Task timer, idle_timer;
	{
		Node node("tester");

		timer = node.every(1ms, [&timer, tick_count] {
			timer.remove();
			++*tick_count;
		});
		idle_timer = node.every(
			1h, [tick_count, move_only = std::unique_ptr<int>()](uint64_t) {});
		CHECK_THROWS(EINVAL, "period", node.every(0ms, [tick_count] {}));
		while (!*tick_count)
			node.spin_once();
		CHECK(tick_count.use_count() == 2);
	}
	CHECK(tick_count.use_count() == 1 && *tick_count == 1);
	idle_timer.remove();
}

TEST(spin_rethrows_exception_from_a_worker)
{
	Node node("tester");

	node.every(1ms, [] { throw Error(EDOM, "from the timer"); });
	node.start();
	CHECK_THROWS(EDOM, "from the timer", node.spin());
	CHECK(!node.ok());
}

TEST(subscription_continues_after_a_refusal)
{
	Node node("tester");
	std::vector<Error> errors;
	int message_count = 0;
	const auto count_message = [&](const Pose &) { message_count++; };

	node.subscribe<Pose>("t", count_message);
	node.subscribe<Pose>("t", count_message, {},
			     { .on_error = [&](const Error &error) { errors.push_back(error); } });
	{
		const Publisher<Frame> wrong_type("t");

		run_ready_tasks(node);
	}
	Publisher<Pose>("t").publish({});
	run_ready_tasks(node);
	CHECK(node.ok() && errors.size() == 1 && message_count == 2);
	CHECK_THROWS(EPROTOTYPE, "robot::Frame", throw errors[0]);
}

TEST(fusion_is_typed)
{
	Node node("tester");
	auto poses = node.advertise<Pose>("pose");
	auto labels = node.advertise<Bytes>("label");
	std::string log;

	const Task fusion = node.fuse<Pose, Bytes>(
		{ { "pose" }, { "label", 1h } },
		[&](const Pose &pose, Bytes label) {
			log += " " + std::to_string(pose.x) + std::string(label);
		},
		{ .on_stale = [&](size_t input) { log += "stale:" + std::to_string(input); } });
	poses.publish({ 1, 0 });
	labels.publish("m");
	poses.publish({ 2, 0 });
	run_ready_tasks(node);
	CHECK(log == "stale:1 2m" && fusion.skip_count() == 1);
}

TEST(synchronizer_is_typed)
{
	Node node("tester");
	auto poses = node.advertise<Pose>("pose");
	auto labels = node.advertise<Bytes>("label");
	std::string log;

	const Task synchronizer = node.synchronize<Pose, Bytes>(
		{ { "pose" }, { "label" } },
		[&](const Pose &pose, Bytes label) {
			log += std::to_string(pose.x) + std::string(label);
		},
		{ .tolerance = 5ns });
	poses.publish({ 1, 0 }, 100);
	poses.publish({ 2, 0 }, 200);
	labels.publish("m", 203);
	run_ready_tasks(node);
	CHECK(log == "2m" && synchronizer.get_input_stats(0).unmatched == 1);
	synchronizer.remove();
	CHECK_THROWS(EBADF, "removed", synchronizer.get_input_stats(0));
}

TEST(any_duration_is_accepted)
{
	Subscriber<Pose> subscriber("t");

	static_assert(AnyDuration(0.01s) == 10ms && AnyDuration(1.5f * 1ms) == 1500us);
	static_assert(AnyDuration(std::chrono::hours::max()) == forever);
	static_assert(AnyDuration(-1e30s) < 0s && AnyDuration{} == 0s);
	CHECK(subscriber.receive(0.001s).error() == WaitError::timeout);
	CHECK(Rate(0.25s).info().period_ns == 250000000);
	CHECK_THROWS(EINVAL, "not a number", subscriber.receive(1s * __builtin_nan("")));
}

TEST(rate_reports_overruns)
{
	Rate rate(1ms);

	usleep(3000);
	CHECK(rate.sleep() >= 3 && rate.info().overruns >= 3);
	CHECK_THROWS(EINVAL, "Hz", Rate(0.0));
}
