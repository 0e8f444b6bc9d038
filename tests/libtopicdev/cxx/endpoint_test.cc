// SPDX-License-Identifier: MIT
// Publisher, Subscriber, Loan and Sample.
#include <cstring>
#include <fcntl.h>
#include <optional>
#include <unistd.h>
#include <vector>

#include "fixture.hpp"

template <class T>
constexpr bool is_move_only =
	std::is_nothrow_move_constructible_v<T> && std::is_move_assignable_v<T> &&
	!std::is_copy_constructible_v<T> && !std::is_copy_assignable_v<T>;

static_assert(is_move_only<Publisher<Pose>> && is_move_only<Subscriber<Pose>> &&
	      is_move_only<Loan<Pose>> && is_move_only<Sample<Pose>> && is_move_only<Node> &&
	      is_move_only<TopicList> && is_move_only<TopicWatch> && is_move_only<TopicListener>);
static_assert(std::input_iterator<Subscriber<Pose>::Iterator>);

TEST(values_arrive_until_end_of_stream)
{
	Subscriber<Pose> subscriber("t");
	Publisher<Pose> publisher("t");

	CHECK(publisher.wait_subscribers() && !publisher.wait_subscribers(2, 1ms));
	CHECK(!subscriber.try_receive() && !subscriber.receive(1ms) && !subscriber.receive(-1ns));
	CHECK(!subscriber.ended());
	CHECK(publisher.publish({ 1, 2 }, 99).delivered == 1);
	publisher.close_topic();
	CHECK_THROWS(EPIPE, "", publisher.publish({}));

	const Sample<Pose> sample = subscriber.receive();

	CHECK(sample->x == 1 && (*sample).y == 2 && sample.info().source_time_ns == 99);
	CHECK(!subscriber.receive() && subscriber.ended());
}

TEST(empty_sample_gives_the_reason)
{
	Subscriber<Pose> subscriber("t");
	Sample<Pose> sample, batch[2];

	CHECK(has_error(subscriber.try_receive(), WaitError::timeout));
	CHECK(has_error(subscriber.receive(1ms), WaitError::timeout));
	CHECK(has_error(subscriber.receive_batch(batch, 1ms), WaitError::timeout));
	{
		const PeriodicSignal signal;

		sample = subscriber.receive();
		CHECK(has_error(sample, WaitError::interrupted) && !subscriber.ended());
		CHECK(has_error(subscriber.receive_batch(batch), WaitError::interrupted));
	}
	subscriber.shutdown();
	CHECK(has_error(subscriber.receive_batch(batch), WaitError::end_of_stream));
	CHECK(subscriber.ended());
	CHECK(has_error(subscriber.receive(), WaitError::end_of_stream));
}

TEST(range_for_ends_only_at_end_of_stream)
{
	Subscriber<Frame> subscriber("t", { .max_held = 1 });
	Publisher<Frame> publisher("t");
	Node node("closer");
	std::string numbers;

	for (int number = 1; number <= 3; number++)
		publisher.publish({ number, {} });
	node.every(100ms, [&] {
		publisher.close_topic();
		node.stop();
	});
	node.start();

	const PeriodicSignal signal;

	for (const auto &frame : subscriber)
		numbers += std::to_string(frame->number);
	CHECK(numbers == "123" && subscriber.ended());
}

TEST(final_loss_is_thrown_once)
{
	Subscriber<Pose> subscriber("t"), batch_subscriber("t", { .depth = 1 });
	Publisher<Pose> publisher("t");
	Sample<Pose> samples[2];
	uint64_t received_count = 0, lost_count = 0;

	publisher.publish_batch(std::vector<Pose>(1000));
	publisher.close_topic();
	try {
		for (const auto &sample : subscriber)
			received_count += bool(sample);
	} catch (const LossError &error) {
		lost_count = error.count();
	}
	CHECK(received_count == 256 && lost_count == 744);
	CHECK(has_error(subscriber.receive(), WaitError::end_of_stream));
	CHECK(batch_subscriber.receive_batch(samples));
	CHECK_THROWS(EOVERFLOW, "999", std::ignore = batch_subscriber.receive_batch(samples));
}

TEST(stalled_subscriber_can_be_skipped)
{
	Publisher<Pose> publisher("t", { .wait_rejecting = true });
	Subscriber<Pose> subscriber("t", { .depth = 1 });

	CHECK(publisher.try_publish({}) && !publisher.try_publish({}));
	publisher.skip_stalled();
	CHECK(publisher.try_publish({}).value().rejected == 1);
	CHECK(subscriber.receive() && subscriber.take_loss() == 1 && subscriber.take_loss() == 0);
}

TEST(subscriber_continues_after_a_refusal)
{
	Subscriber<Pose> subscriber("/t");

	Publisher<Bytes>("t").publish("wrong type");
	Publisher<Pose>("t").publish({ 1, 2 });
	CHECK_THROWS(EPROTOTYPE, "robot::Pose", subscriber.receive());
	CHECK(subscriber.receive().info().sequence == 0);
}

TEST(batch_is_published_in_order)
{
	Subscriber<Pose> subscriber("t");
	Publisher<Pose> publisher("t");
	std::vector<Pose> poses(300);
	Result result;

	for (int i = 0; i < 300; i++)
		poses[i].x = i;
	CHECK(publisher.publish_batch(poses, &result) == 300);
	CHECK(result.delivered == 256 && result.rejected == 44);
	for (int i = 0; i < 256; i++)
		CHECK(subscriber.receive()->x == i);
	CHECK(publisher.publish_batch({}) == 0);
	publisher.close_topic();
	CHECK_THROWS(EPIPE, "", publisher.publish_batch(std::span(poses).first(2)));
}

TEST(batch_is_received_with_source_times)
{
	Subscriber<Pose> subscriber("t");
	Publisher<Pose> publisher("t");
	const Pose poses[] = { { 1, 0 }, { 2, 0 }, { 3, 0 } };
	const uint64_t times_ns[] = { 10, 20, 30 };
	Sample<Pose> samples[2];

	CHECK_THROWS(EINVAL, "sizes", publisher.publish_batch(poses, std::span(times_ns, 2)));
	CHECK_THROWS(EINVAL, "empty", std::ignore = subscriber.receive_batch({}));
	CHECK(publisher.publish_batch(poses, times_ns) == 3);
	CHECK(subscriber.receive_batch(samples).value().size() == 2);
	CHECK(samples[0]->x == 1 && samples[1]->x == 2 && samples[1].info().source_time_ns == 20);
	CHECK(subscriber.receive_batch(samples).value().size() == 1);
	CHECK(samples[0]->x == 3 && !samples[1]);
}

TEST(batch_receive_releases_the_previous_batch)
{
	Subscriber<Frame> subscriber("t", { .max_held = 2 });
	Publisher<Frame> publisher("t");
	Sample<Frame> samples[2];

	for (int number = 0; number < 4; number++)
		publisher.publish({ number, {} });
	for (const int last_number : { 1, 3 })
		CHECK(subscriber.receive_batch(samples).value().back()->number == last_number);
}

TEST(publish_times_out_on_a_full_blocking_queue)
{
	Publisher<Pose> publisher("t", { .allow_blocking = true });
	Subscriber<Pose> subscriber("t", { .policy = TOPICDEV_BLOCK, .depth = 2 });
	const Pose poses[] = { { 2, 0 }, { 3, 0 } };
	Loan<Pose> loan = publisher.loan();

	CHECK(is_ready(publisher.fd(), POLLOUT));
	CHECK(publisher.try_publish({ 1, 0 }, 77, 1h).value().delivered == 1);
	CHECK(publisher.try_publish_batch(poses, 1ms) == 1);
	CHECK(has_error(publisher.try_publish({}), WaitError::timeout));
	CHECK(has_error(publisher.try_publish({}, 1ms), WaitError::timeout));
	CHECK(has_error(publisher.try_publish_batch(poses), WaitError::timeout));
	CHECK(has_error(loan.try_publish(1ms), WaitError::timeout) && loan);
	CHECK(!is_ready(publisher.fd(), POLLOUT));
	{
		const PeriodicSignal signal;

		CHECK(has_error(publisher.try_publish({}, forever), WaitError::interrupted));
		CHECK_THROWS(EINTR, "", publisher.publish({}));
	}

	CHECK(subscriber.receive().info().source_time_ns == 77 && subscriber.receive()->x == 2);
	CHECK(loan.try_publish(88, 1h) && !loan);
	CHECK(subscriber.receive().info().source_time_ns == 88 && !subscriber.try_receive());
	publisher.shutdown();
	CHECK_THROWS(EPIPE, "", std::ignore = publisher.try_publish({}));
}

TEST(endpoints_report_status_and_peers)
{
	Publisher<Pose> publisher("t", { .name = "driver" });
	Subscriber<Pose> subscriber("t");

	publisher.publish({});
	CHECK(publisher.status().published == 1 && publisher.status().name == Bytes("driver"));
	CHECK(subscriber.status().queued == 1);
	CHECK(is_ready(publisher.fd(), POLLPRI) && publisher.peers().present == 1);
	CHECK(!is_ready(publisher.fd(), POLLPRI));
	CHECK(publisher.topic()->id && publisher.topic()->id == subscriber.topic()->id);

	subscriber.set_subscribed(false);
	CHECK(publisher.publish({}).matched == 0);
	subscriber.set_subscribed(true);
	CHECK(subscriber.peers().present == 1);
	publisher.set_offered(false);
	CHECK(subscriber.peers().present == 0);
	CHECK_THROWS(ENOTCONN, "", publisher.publish({}));
}

TEST(populate_allocates_buffers)
{
	Publisher<Frame> publisher("t");
	Subscriber<Frame> subscriber("t");

	CHECK(publisher.topic()->pool_bytes < 4 * sizeof(Frame));
	publisher.populate(4);
	CHECK(publisher.topic()->pool_bytes >= 4 * sizeof(Frame));
	subscriber.populate();
	publisher.publish({ 7, {} });
	CHECK(subscriber.receive()->number == 7);
}

TEST(burst_needs_no_system_call)
{
	Subscriber<Pose> subscriber("t");
	Publisher<Pose> publisher("t");
	const int directory_fd = open("/", O_RDONLY);

	for (int i = 0; i < 100; i++) {
		// From here on, every system call on the two descriptors fails.
		if (i == 16)
			CHECK(dup2(directory_fd, subscriber.fd()) >= 0 &&
			      dup2(directory_fd, publisher.fd()) >= 0);
		CHECK(publisher.publish({ i, 0 }).delivered == 1);
		CHECK(subscriber.try_receive()->x == i);
	}
	close(directory_fd);
}

TEST(bytes_have_any_length)
{
	Publisher<Bytes> publisher("t");
	Subscriber<Bytes> subscriber("t");
	Loan<Bytes> loan = publisher.loan(5000);

	publisher.publish("");
	publisher.publish("text");
	std::memset(loan.data(), 'x', loan.size());
	loan.publish(3);
	for (const char *text : { "", "text", "xxx" })
		CHECK(*subscriber.receive() == text);
}

TEST(loans_carry_a_source_time)
{
	Publisher<Frame> frames("frames");
	Publisher<Bytes> bytes("bytes");
	Subscriber<Bytes> frame_subscriber("frames"), byte_subscriber("bytes");
	const auto matches = [](const Sample<Bytes> &sample, size_t size, uint64_t time_ns) {
		return sample.info().size == size && sample.info().source_time_ns == time_ns;
	};

	frames.loan().publish(123);
	CHECK(matches(frame_subscriber.receive(), sizeof(Frame), 123));
	bytes.loan(100).publish(3, 456);
	CHECK(matches(byte_subscriber.receive(), 3, 456));
	CHECK(bytes.loan(100).try_publish(4, 789, 1h));
	CHECK(matches(byte_subscriber.receive(), 4, 789));
	CHECK(bytes.loan(100).try_publish());
	CHECK(matches(byte_subscriber.receive(), 100, 0));
}

TEST(assignment_releases_loans_and_samples)
{
	Publisher<Frame> publisher("t");
	Subscriber<Frame> subscriber("t", Qos("sensor"));
	Sample<Frame> sample;
	Loan<Frame> loan;

	// The iteration count exceeds both the loan limit and max_held.
	for (int i = 0; i < 70; i++) {
		loan = publisher.loan();
		loan = publisher.loan();
		loan->number = i;
		CHECK(loan.publish().delivered == 1 && !loan);
		sample = subscriber.try_receive();
		CHECK(sample && sample->number == i && sample.info().in_pool);
	}
	CHECK_THROWS(EINVAL, "empty", loan.publish());
}

TEST(loans_and_samples_outlive_their_endpoints)
{
	std::optional<Publisher<Frame>> publisher(std::in_place, "t");
	std::optional<Subscriber<Frame>> subscriber(std::in_place, "t");
	Loan<Frame> loan = publisher->loan();

	loan->number = 5;
	loan.publish();
	loan = publisher->loan();

	const Sample<Frame> sample = subscriber->receive();

	publisher.reset();
	subscriber.reset();
	loan->number = 6;
	CHECK(sample->number == 5);
	CHECK_THROWS(EPIPE, "", loan.publish());
	CHECK(loan);

	// Both destroyed endpoints have left the topic.
	Publisher<Frame> original("t");
	Publisher<Frame> moved = std::move(original);

	CHECK(moved.loan().publish().matched == 0);
	// NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
	CHECK_THROWS(EBADF, "moved", original.loan());
}

TEST(unknown_qos_preset_is_rejected)
{
	CHECK_THROWS(EINVAL, "latched", Qos("fast"));
}
