// SPDX-License-Identifier: MIT
// Publishes a small struct by copy, and a large struct through a loan.
#include <iostream>

#include <topicdev.hpp>

struct Pose {
	double x, y;
};

struct Frame {
	unsigned int number;
	unsigned char pixels[480][640];
};

int main()
try {
	topicdev::Publisher<Pose> pose_publisher("pose");
	topicdev::Subscriber<Pose> pose_subscriber("pose");

	pose_publisher.publish({ 1.5, 2.5 });
	if (auto pose = pose_subscriber.receive())
		std::cout << "pose " << pose->x << ", " << pose->y << '\n';

	topicdev::Publisher<Frame> frame_publisher("frame");
	topicdev::Subscriber<Frame> frame_subscriber("frame", topicdev::Qos("sensor"));
	topicdev::Loan<Frame> loan = frame_publisher.loan();

	loan->number = 7;
	loan->pixels[479][639] = 255;
	loan.publish();
	frame_publisher.close_topic();

	for (const topicdev::Sample<Frame> &frame : frame_subscriber)
		std::cout << "frame " << frame->number << " ends in " << +frame->pixels[479][639]
			  << '\n';
} catch (const std::exception &error) {
	std::cerr << error.what() << '\n';
	return 1;
}
