// SPDX-License-Identifier: MIT
// The C++ program of test_play_lockstep.py: a node with workers, beside a rate loop. It appends to
// the file "log" in the format of lockstep_node.c.
#include <cinttypes>
#include <cstdio>

#include <topicdev.hpp>

using namespace std::chrono_literals;

// Smaller times are from the real monotonic clock.
constexpr uint64_t min_session_time_ns = 1'000'000'000'000'000'000;

static void log_event(const char *event, char data = '-')
{
	static FILE *const file = std::fopen("log", "a");
	const uint64_t now_ns = topicdev_now_ns();

	if (!file || now_ns < min_session_time_ns)
		return;
	std::fprintf(file, "%" PRIu64 " cxx %s %c %" PRIu64 "\n", now_ns, event, data, now_ns);
	std::fflush(file);
}

int main()
try {
	topicdev::Node node("cxx");
	topicdev::Rate rate(800ms);

	node.subscribe<topicdev::Bytes>(
		"in", [](topicdev::Bytes data) { log_event("message", data[0]); });
	node.every(750ms, [] { log_event("tick"); });
	node.start({ .count = 2 });
	while (node.ok()) {
		rate.sleep();
		log_event("cycle");
	}
} catch (const std::exception &error) {
	std::fprintf(stderr, "%s\n", error.what());
	return 1;
}
