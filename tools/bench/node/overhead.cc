// SPDX-License-Identifier: MIT
// Measures the per-message overhead of nodes and of the C++ binding. Run "make bench-nodes".
// Under "tools/vm --icount", one nanosecond equals one instruction, in user space or the kernel.
#include <algorithm>
#include <cstdio>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <topicdev.hpp>

namespace
{

using topicdev::detail::check_result;

constexpr unsigned int burst_size = 128, burst_count = 200, round_trip_count = 2000, run_count = 5;

struct Message {
	uint64_t number;
	char payload[56];
};

// The endpoints of one process. Each derived variant implements send() and receive_until().
struct Endpoints {
	Endpoints(const char *input_topic, const char *output_topic)
	    : input(input_topic), output(output_topic)
	{
	}

	topicdev::Subscriber<Message> input;
	topicdev::Publisher<Message> output;
	topicdev_subscriber *const subscriber = input.handle();
	topicdev_publisher *const publisher = output.handle();
	uint64_t sent_count = 0, received_count = 0;

	void verify_message(const Message &message)
	{
		if (message.number != received_count++)
			std::abort();
	}
};

struct PlainC : Endpoints {
	using Endpoints::Endpoints;

	void send()
	{
		const Message message{ sent_count++, {} };
		topicdev_result result;

		check_result(topicdev_publish(publisher, &message, sizeof(message), &result));
	}
	bool receive_one(int64_t timeout_ns)
	{
		const topicdev_message *message;

		if (topicdev_receive(subscriber, &message, timeout_ns) <= 0)
			return false;
		verify_message(*static_cast<const Message *>(message->data));
		topicdev_release(message);
		return true;
	}
	void receive_until(uint64_t count)
	{
		while (received_count < count)
			receive_one(TOPICDEV_FOREVER);
	}
};

// The epoll loop that a program without a node needs for a second topic or a timer.
// The variants hide receive_until() instead of overriding it, to avoid measuring a virtual call.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
struct EpollC : PlainC {
	EpollC(const char *input_topic, const char *output_topic)
	    : PlainC(input_topic, output_topic)
	{
		epoll_event event{ EPOLLIN, {} };

		check_result(epoll_ctl(epoll, EPOLL_CTL_ADD, input.fd(), &event));
	}
	~EpollC()
	{
		close(epoll);
	}
	void receive_until(uint64_t count)
	{
		epoll_event event{};

		while (received_count < count && epoll_wait(epoll, &event, 1, -1) > 0)
			while (receive_one(0))
				continue;
	}

	const int epoll = epoll_create1(EPOLL_CLOEXEC);
};

struct NodeC : PlainC {
	NodeC(const char *input_topic, const char *output_topic) : PlainC(input_topic, output_topic)
	{
		topicdev_callbacks callbacks{};

		callbacks.on_message = [](const topicdev_message *message, void *endpoints) {
			static_cast<NodeC *>(endpoints)->verify_message(
				*static_cast<const Message *>(message->data));
		};
		callbacks.user = this;
		check_result(topicdev_node_add_subscriber(handle, subscriber, &callbacks, nullptr));
	}
	void receive_until(uint64_t count)
	{
		while (received_count < count)
			check_result(topicdev_node_spin_once(handle, TOPICDEV_FOREVER));
	}

	topicdev::Node node{ "overhead" };
	topicdev_node *const handle = node.handle();
};

struct PlainCpp : Endpoints {
	using Endpoints::Endpoints;

	void send()
	{
		output.publish({ sent_count++, {} });
	}
	void receive_until(uint64_t count)
	{
		while (received_count < count)
			if (const auto sample = input.receive())
				verify_message(*sample);
	}
};

struct NodeCpp : PlainCpp {
	// The node opens its own subscriber.
	NodeCpp(const char *input_topic, const char *output_topic)
	    : PlainCpp("unused", output_topic)
	{
		node.subscribe<Message>(
			input_topic, [this](const Message &message) { verify_message(message); });
	}
	void receive_until(uint64_t count)
	{
		while (received_count < count)
			node.spin_once();
	}

	topicdev::Node node{ "overhead" };
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

struct Costs {
	double stream = 1e18, receive = 1e18, wake = 1e18;
};

void update_minimum(double &minimum, uint64_t total_ns, unsigned int message_count)
{
	minimum = std::min(minimum, double(total_ns) / message_count);
}

template <class Variant> void measure_stream(Costs &costs)
{
	Variant endpoints("stream", "stream");
	const uint64_t start_ns = topicdev_now_ns();
	uint64_t receive_ns = 0;

	for (unsigned int i = 0; i < burst_count; i++) {
		for (unsigned int j = 0; j < burst_size; j++)
			endpoints.send();
		receive_ns -= topicdev_now_ns();
		endpoints.receive_until(endpoints.sent_count);
		receive_ns += topicdev_now_ns();
	}
	update_minimum(costs.stream, topicdev_now_ns() - start_ns, burst_size * burst_count);
	update_minimum(costs.receive, receive_ns, burst_size * burst_count);
}

template <class Variant> void measure_wake(Costs &costs)
{
	const pid_t child = check_result(fork());
	Variant endpoints(child ? "pong" : "ping", child ? "ping" : "pong");
	uint64_t start_ns = 0;

	endpoints.output.wait_subscribers();
	for (uint64_t i = 0; i <= round_trip_count; i++) {
		if (!child)
			endpoints.receive_until(i + 1);
		endpoints.send();
		if (child)
			endpoints.receive_until(i + 1);
		if (!i)
			start_ns = topicdev_now_ns();
	}
	if (!child)
		_exit(0);
	update_minimum(costs.wake, topicdev_now_ns() - start_ns, 2 * round_trip_count);
	waitpid(child, nullptr, 0);
}

template <class Variant> Costs measure_variant(const char *name, const Costs *baseline = nullptr)
{
	Costs costs;

	for (unsigned int run = 0; run < run_count; run++) {
		measure_stream<Variant>(costs);
		measure_wake<Variant>(costs);
	}
	std::printf("%-28s", name);
	for (const auto field : { &Costs::stream, &Costs::receive, &Costs::wake })
		if (baseline)
			std::printf("%8.0f (%+5.1f%%)", costs.*field,
				    100 * (costs.*field / baseline->*field - 1));
		else
			std::printf("%8.0f%9s", costs.*field, "");
	std::printf("\n");
	std::fflush(stdout);
	return costs;
}

} // namespace

int main()
try {
	std::printf("%-28s%8s%17s%17s\n", "instructions per message", "stream", "receive", "wake");
	const Costs blocking_costs = measure_variant<PlainC>("C, blocking receive");

	measure_variant<PlainCpp>("  C++, blocking receive", &blocking_costs);
	measure_variant<NodeC>("  C node", &blocking_costs);

	const Costs epoll_costs = measure_variant<EpollC>("C, epoll loop");

	measure_variant<NodeC>("  C node", &epoll_costs);
	measure_variant<NodeCpp>("  C++ node", &epoll_costs);
} catch (const std::exception &error) {
	std::fprintf(stderr, "%s\n", error.what());
	return 1;
}
