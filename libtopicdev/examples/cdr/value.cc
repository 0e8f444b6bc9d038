// SPDX-License-Identifier: MIT
// Publishes and reads a type of variable size. "topicctl gen" generates scan.h from Scan.msg.
#include <algorithm>
#include <iostream>

#include <topicdev.hpp>

#include "scan.h"

using topicdev::msg::robot::Scan;

static void exchange_values()
{
	topicdev::Publisher<Scan> publisher("scan");
	topicdev::Subscriber<Scan> subscriber("scan");

	publisher.publish({ .ranges = { 1, 2.5 }, .targets = { { "door", 2.5 } } });
	if (const auto scan = subscriber.receive())
		std::cout << scan->frame_id << ": " << scan->targets[0].label << '\n';
}

static void exchange_views()
{
	topicdev::Publisher<Scan::View> publisher("scan");
	topicdev::Subscriber<Scan::View> subscriber("scan");
	topicdev::InPlace<float> ranges(10000);
	auto loan = publisher.loan({ .frame_id = "roof", .ranges = ranges });

	std::ranges::fill(ranges.span(), 0.5);
	loan.publish();
	if (const auto scan = subscriber.receive())
		std::cout << scan->frame_id << ": " << scan->ranges[9999] << '\n';
}

int main()
try {
	exchange_values();
	exchange_views();
} catch (const std::exception &error) {
	std::cerr << error.what() << '\n';
	return 1;
}
