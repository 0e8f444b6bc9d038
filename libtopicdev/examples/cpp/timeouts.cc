// SPDX-License-Identifier: MIT
// Publishes and receives with timeouts, and handles each reason for an empty sample.
#include <iostream>

#include <topicdev.hpp>

using namespace std::chrono_literals;

int main()
try {
	topicdev::Publisher<int> publisher("command", { .allow_blocking = true });
	topicdev::Subscriber<int> subscriber("command", { .policy = TOPICDEV_BLOCK, .depth = 1 });

	for (const int command : { 1, 2 })
		if (!publisher.try_publish(command, 10ms))
			std::cout << "command " << command << " was not sent\n";

	while (!subscriber.ended()) {
		const topicdev::Sample<int> command = subscriber.receive(10ms);

		if (command) {
			std::cout << "command " << *command << '\n';
			continue;
		}
		switch (command.error()) {
		case topicdev::WaitError::timeout:
			std::cout << "no command for 10 ms\n";
			subscriber.shutdown();
			break;
		case topicdev::WaitError::interrupted:
			break;
		case topicdev::WaitError::end_of_stream:
			std::cout << "end of stream\n";
			break;
		}
	}
} catch (const std::exception &error) {
	std::cerr << error.what() << '\n';
	return 1;
}
