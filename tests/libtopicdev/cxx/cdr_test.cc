// SPDX-License-Identifier: MIT
// Endpoints and nodes whose message type is a generated value or view.
#include <vector>

#include "fixture.hpp"
#include "scan.h"

using topicdev::msg::robot::Scan;
using topicdev::msg::robot::Target;

static_assert(std::ranges::forward_range<ArrayView<double>>);
static_assert(std::ranges::input_range<SequenceView<Target::View>>);
static_assert(!std::is_constructible_v<ArrayView<float>, std::vector<float>>);

static Scan make_small_scan()
{
	return { .ranges = { 1, 2 }, .targets = { { "door", 2.5 }, { "wall", 4 } } };
}

TEST(values_of_any_size_arrive_unchanged)
{
	Publisher<Scan> publisher("t");
	Subscriber<Scan> subscriber("t");
	const Scan scans[] = { {}, make_small_scan(), { .ranges = std::vector<float>(5000, 3) } };

	CHECK(scans[0].frame_id == "laser" && scans[0].range_max == 30);
	for (const Scan &scan : scans)
		publisher.publish(scan, 7);
	CHECK(publisher.publish_batch(scans) == 3);
	for (int i = 0; i < 6; i++) {
		const Sample<Scan> sample = subscriber.receive();

		CHECK(*sample == scans[i % 3] && sample.info().source_time_ns == (i < 3 ? 7 : 0));
	}
}

TEST(view_points_into_the_message_and_can_be_forwarded)
{
	Subscriber<Scan::View> subscriber("t");
	Subscriber<Scan> forwarded("forwarded");
	Scan expected = make_small_scan();
	std::string labels;

	Publisher<Scan>("t").publish(make_small_scan());

	const Sample<Scan::View> sample = subscriber.receive();
	Scan::View view = *sample;

	CHECK(view.frame_id.data() == static_cast<const char *>(sample.info().data) + 8);
	CHECK(std::ranges::equal(view.ranges, make_small_scan().ranges) &&
	      view.ranges.span()[1] == 2);
	for (const Target::View &target : view.targets)
		labels += target.label;
	CHECK(labels == "doorwall");

	view.frame_id = expected.frame_id = "a longer name, which moves the other fields";
	Publisher<Scan::View>("forwarded").publish(view);
	CHECK(*forwarded.receive() == expected);
}

TEST(in_place_array_requires_a_loan)
{
	Publisher<Scan::View> publisher("t");
	InPlace<float> small(3), large(5000);

	CHECK_THROWS(EINVAL, "'ranges'", publisher.publish({ .ranges = small }));
	CHECK_THROWS(EINVAL, "'ranges'", publisher.publish({ .ranges = large }));
	CHECK(publisher.status().published == 0);
}

TEST(the_argument_of_a_loans_publish_is_its_source_time)
{
	Publisher<Scan::View> publisher("t");
	Subscriber<Scan> subscriber("t");

	publisher.loan({ .frame_id = "roof" }).publish(5);

	const Sample<Scan> sample = subscriber.receive();

	CHECK(sample->frame_id == "roof" && sample.info().source_time_ns == 5);
}

TEST(malformed_message_is_reported_and_skipped)
{
	Publisher<Bytes> publisher("t", { .type = &robot_scan_cdr_type });
	Subscriber<Scan> subscriber("t"), batch_subscriber("t");
	const std::string valid = serialize(make_small_scan());
	Sample<Scan> samples[3];
	Node node("tester");
	std::string log;
	const Events events{ .on_error = [&](const Error &) { log += "error "; } };

	node.subscribe<Scan::View>("t", [&](const Scan::View &) { log += "view "; }, {}, events);
	node.subscribe<Scan>(
		"t", [&](Sample<Scan> scan) { log += scan->frame_id + " "; }, {}, events);
	publisher.publish(Bytes(valid).substr(0, valid.size() - 1));
	publisher.publish(valid);

	CHECK_THROWS(EBADMSG, "field 'targets.distance': the message is truncated",
		     subscriber.receive());
	CHECK(*subscriber.receive() == make_small_scan());
	CHECK(batch_subscriber.receive_batch(samples).value().size() == 1 &&
	      *samples[0] == make_small_scan());
	CHECK_THROWS(EBADMSG, "truncated", batch_subscriber.try_receive());
	CHECK(has_error(batch_subscriber.try_receive(), WaitError::timeout));
	while (node.spin_once(0ns))
		continue;
	CHECK(node.ok() && log.contains("view") && log.contains("laser"));
	CHECK(log.size() == Bytes("error view error laser ").size());
}

TEST(fusion_decodes_its_inputs)
{
	Node node("tester");
	auto poses = node.advertise<Pose>("pose");
	auto scans = node.advertise<Scan>("scan");
	size_t target_count = 0;

	node.fuse<Pose, Scan::View>(
		{ { "pose" }, { "scan" } },
		[&](const Pose &, const Scan::View &scan) { target_count = scan.targets.size(); });
	scans.publish(make_small_scan());
	poses.publish({});
	node.spin_once();
	CHECK(target_count == 2);
}

TEST(convert_reads_an_older_definition)
{
	struct OldScan {
		int16_t removed;
		int16_t range_max;
	};
	const Bytes definition = "int16 removed\nint16 range_max\n";
	topicdev_type old_type{ .name = "robot/msg/Scan",
				.encoding = TOPICDEV_ENCODING_STRUCT,
				.schema = definition.data(),
				.schema_size = definition.size() };

	CHECK(!topicdev_type_complete(&old_type));

	Publisher<OldScan> publisher("t", { .type = &old_type });
	Subscriber<Scan> subscriber("t", { .convert = true });

	CHECK_THROWS(EPROTOTYPE, "", Subscriber<Scan>("t"));
	publisher.publish({ .removed = 1, .range_max = 12 });
	CHECK(*subscriber.receive() == Scan{ .range_max = 12 });
}
