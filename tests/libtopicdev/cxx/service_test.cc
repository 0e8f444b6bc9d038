// SPDX-License-Identifier: MIT
// Server, Client, Request, Reply and queue groups.
#include <unistd.h>

#include <optional>
#include <thread>
#include <vector>

#include "fixture.hpp"
#include "scan.h"

namespace
{

struct Padded {
	char tag = 't';
	int number;
};

struct Image {
	int number = 9;
	char pixels[20000];
};

} // namespace

using topicdev::msg::robot::Scan;

TEST(calls_end_in_any_order_with_their_own_outcomes)
{
	Client<Pose, int> client("s");

	CHECK(!client.wait_server(0ns));
	CHECK_THROWS(ECONNREFUSED, "no server", client.call({}, 0ns));

	Server<Pose, int> server("s");
	std::vector<Request<Pose, int>> requests;
	std::vector<uint64_t> ids;

	CHECK(client.wait_server() && server.peers().present == 1 && server.topic()->service);
	CHECK(has_error(server.try_receive(), WaitError::timeout));
	for (int x = 0; x < 4; x++) {
		ids.push_back(client.start_call({ x, 0 }, 1h));
		CHECK(is_ready(server.fd(), POLLIN));
		requests.push_back(server.receive());
	}
	CHECK(requests[0].info().pid == getpid() && requests[0].info().deadline_ns);
	CHECK(has_error(client.receive(0ns), WaitError::timeout));

	CHECK(requests[3].reply(30) && requests[3]->x == 3 && is_ready(client.fd(), POLLIN));
	CHECK_THROWS(EALREADY, "already ended", requests[3].reply(1));
	Reply<int> reply = *client.receive();
	CHECK(reply && *reply == 30 && reply.id() == ids[3] && !client.cancel(ids[3]));

	requests[2].reply_error("no route");
	reply = *client.receive();
	CHECK(!reply && reply.error() == EREMOTEIO && reply.id() == ids[2]);
	CHECK_THROWS(EREMOTEIO, "no route", *reply);

	CHECK(requests[1].is_awaited() && client.cancel(ids[1]) && !requests[1].is_awaited());
	CHECK(client.receive()->error() == ECANCELED && !requests[1].reply(0));

	requests.clear();
	CHECK(client.receive()->error() == ECONNRESET);
	server.shutdown();
	CHECK(has_error(server.receive(), WaitError::end_of_stream));
	CHECK(client.try_call({}).error() == ECONNREFUSED);
	client.shutdown();
	CHECK(has_error(client.receive(), WaitError::end_of_stream));
}

TEST(loans_requests_and_replies_outlive_their_endpoints)
{
	std::optional<Server<Image>> server("s");
	std::optional<Client<Image>> client(std::in_place, "s", ClientOptions{ .max_calls = 1 });

	client->loan();

	ServiceLoan<Image> loan = client->loan();

	CHECK(loan->number == 9 && loan->pixels[19999] == 0);
	CHECK_THROWS(ENOBUFS, "max_calls", client->loan());
	loan->pixels[19999] = 1;
	client->start_call(std::move(loan));
	// NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
	CHECK_THROWS(EINVAL, "empty", client->call(std::move(loan)));

	Request<Image> request = server->receive();

	server.reset();
	loan = request.loan();
	loan->pixels[19999] = 2;
	CHECK(request.reply(std::move(loan)));

	const Reply<Image> reply = *client->receive();

	client.reset();
	CHECK(request.info().in_pool && request->pixels[19999] == 1 && reply->pixels[19999] == 2);
}

TEST(types_are_checked_and_padding_is_cleared)
{
	Server<Bytes> raw_server("s", {});
	Server<Padded, int> server("typed");
	Client<Padded, int> client("typed");
	Padded value;

	CHECK_THROWS(EPROTOTYPE, "", Client<int, Padded>("typed"));
	std::memset(static_cast<void *>(&value), 0xff, sizeof(value));
	client.start_call(value);
	CHECK(static_cast<const char *>(server.receive().info().data)[1] == 0);

	Client<Bytes> raw_client("s");
	ServiceLoan<Bytes> loan = raw_client.loan(100);

	std::memcpy(loan.data(), "abc", 3);
	loan.truncate(3);
	raw_client.start_call(std::move(loan));
	CHECK(*raw_server.receive() == "abc");
}

TEST(serve_converts_values_and_survives_failures)
{
	Server<Scan::View, Scan> server("s", { .max_size = 100000 });
	Client<Scan, Scan::View> client("s");
	Client<Bytes> raw_client("s");
	const PeriodicSignal signals;
	std::thread thread([&] {
		server.serve([](const Scan::View &scan) {
			Scan doubled;

			if (scan.ranges.empty())
				throw std::runtime_error("no ranges");
			doubled.ranges.assign(2 * scan.ranges.size(), 1.5F);
			return doubled;
		});
	});
	Scan scan;

	CHECK_THROWS(EREMOTEIO, "no ranges", client.call(scan));
	CHECK_THROWS(EREMOTEIO, "cannot read the request", raw_client.call("?"));
	scan.ranges.resize(20000);
	CHECK_THROWS(EREMOTEIO, "max_size", client.call(scan));
	for (const size_t count : { 1, 10000 }) {
		scan.ranges.resize(count);
		CHECK(client.call(scan)->ranges.size() == 2 * count);
	}
	CHECK(client.call(client.loan(scan))->ranges[19999] == 1.5F);
	server.shutdown();
	thread.join();
}

TEST(a_node_runs_handlers_and_outcome_callbacks)
{
	Node node("tester");
	Request<int> deferred;
	std::vector<int> log;
	auto client = node.connect<int>("s");
	const Task task = node.serve<int>("s", [&](Request<int> &request) {
		if (*request == 0)
			deferred = std::move(request);
		else if (*request == 1)
			throw 1;
		else if (*request == 2)
			request.reply(20);
	});
	const auto spin_until_logged = [&](size_t count) {
		while (log.size() < count)
			node.spin_once();
	};

	for (int value = 0; value < 4; value++)
		client.start_call(value, forever, [&](const Reply<int> &reply) {
			log.push_back(reply ? *reply : reply.error());
		});
	spin_until_logged(3);
	task.remove();
	deferred.reply(7);
	spin_until_logged(4);
	CHECK(log == std::vector{ EREMOTEIO, 20, ECONNRESET, 7 });
	CHECK(client.status().node == Bytes("tester"));
	CHECK_THROWS(EINVAL, "on_peer", node.connect<int>("s", {}, { .on_lost = [](uint64_t) {} }));

	client.start_call(0, forever, [](const Reply<int> &reply) { reply.check(); });
	CHECK_THROWS(ECONNREFUSED, "no server", node.spin());
}

TEST(a_queue_group_shares_messages)
{
	Publisher<int> publisher("t");
	Subscriber<int> first("t", { .queue_group = "g" }), second("t", { .queue_group = "g" });

	publisher.publish(1);
	publisher.publish(2);
	CHECK(*second.receive() == 1 && *first.receive() == 2 && !second.try_receive());
	CHECK(first.queue_group_status().received == 2 && first.status().received == 1);
}
