// SPDX-License-Identifier: MIT
// Publishes and receives several messages in each call.
#include <iostream>

#include <topicdev.hpp>

int main()
try {
	topicdev::Publisher<float> publisher("range");
	topicdev::Subscriber<float> subscriber("range");
	const float readings[] = { 1, 2, 3, 4, 5 };
	topicdev::Sample<float> samples[3];

	publisher.publish_batch(readings);
	publisher.close_topic();
	while (const auto batch = subscriber.receive_batch(samples)) {
		std::cout << batch->size() << " readings:";
		for (const auto &sample : *batch)
			std::cout << ' ' << *sample;
		std::cout << '\n';
	}
} catch (const std::exception &error) {
	std::cerr << error.what() << '\n';
	return 1;
}
