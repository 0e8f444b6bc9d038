// SPDX-License-Identifier: MIT
// A node with a timer and a subscription. "topicctl gen" generates speed.h from Speed.msg.
#include <iostream>

#include <topicdev.hpp>

#include "speed.h"

using namespace std::chrono_literals;

int main()
try {
	topicdev::Node node("driver");
	auto speeds = node.advertise<speed>("speed");
	uint32_t step = 0;

	node.every(10ms, [&] {
		step++;
		speeds.publish({ step, 0.5 * step });
	});

	const auto print_speed = [&](const speed &latest) {
		std::cout << latest.metres_per_second << " m/s\n";
		if (latest.step == 3)
			node.stop();
	};
	const topicdev::Events events{
		.on_lost = [](uint64_t count) { std::cerr << "lost " << count << '\n'; },
		.on_error = [](const topicdev::Error &error) { std::cerr << error.what() << '\n'; },
	};

	node.subscribe<speed>("speed", print_speed, { .depth = 16 }, events);
	node.spin();
} catch (const std::exception &error) {
	std::cerr << error.what() << '\n';
	return 1;
}
