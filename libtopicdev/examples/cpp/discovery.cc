// SPDX-License-Identifier: MIT
// Lists the topics under a prefix, and subscribes to each of them with a listener.
#include <iostream>

#include <topicdev.hpp>

using namespace std::chrono_literals;

int main()
try {
	topicdev::TopicListener listener({ .prefix = "arm/" });
	topicdev::Publisher<topicdev::Bytes> publisher("arm/log");

	publisher.publish("motor started");

	for (const topicdev_topic &topic : topicdev::list_topics({ .prefix = "arm/" }))
		std::cout << topic.name << ": " << topic.publishers << " publisher\n";

	while (auto subscriber = listener.accept(10ms))
		if (const auto message = subscriber->try_receive())
			std::cout << subscriber->topic()->name << ": " << *message << '\n';
} catch (const std::exception &error) {
	std::cerr << error.what() << '\n';
	return 1;
}
