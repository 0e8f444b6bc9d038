// SPDX-License-Identifier: MIT
// Serves and calls a service, first with threads and then with the callbacks of a node.
#include <iostream>
#include <thread>

#include <topicdev.hpp>

#include "divide.h"

using namespace std::chrono_literals;

using Operands = demo_srv_divide_request;
using Quotient = demo_srv_divide_response;

static Quotient divide(const Operands &operands)
{
	if (operands.divisor == 0)
		throw std::domain_error("the divisor is 0");
	return { operands.dividend / operands.divisor };
}

static void call_and_wait()
{
	topicdev::Server<Operands, Quotient> server("divide");
	topicdev::Client<Operands, Quotient> client("divide");
	const std::jthread thread([&](const std::stop_token &token) {
		const std::stop_callback on_stop(token, [&] { server.shutdown(); });

		server.serve(divide);
	});

	std::cout << client.call({ 1, 4 }, 10s)->quotient << '\n';
	try {
		client.call({ 1, 0 }, 10s);
	} catch (const topicdev::ServerError &error) {
		std::cout << error.text() << '\n';
	}
}

static void call_in_node()
{
	topicdev::Node node("calculator");
	auto client = node.connect<Operands, Quotient>("divide");

	node.serve<Operands, Quotient>("divide", divide);
	client.start_call({ 3, 2 }, 10s, [&](const topicdev::Reply<Quotient> &reply) {
		std::cout << reply->quotient << '\n';
		node.stop();
	});
	node.spin();
}

static void share_jobs()
{
	topicdev::Publisher<int> publisher("jobs");
	topicdev::Subscriber<int> first("jobs", { .queue_group = "detectors" });
	topicdev::Subscriber<int> second("jobs", { .queue_group = "detectors" });

	publisher.publish(1);
	publisher.publish(2);
	std::cout << "job " << *first.receive() << ", job " << *second.receive() << '\n';
}

int main()
try {
	call_and_wait();
	call_in_node();
	share_jobs();
} catch (const std::exception &error) {
	std::cerr << error.what() << '\n';
	return 1;
}
