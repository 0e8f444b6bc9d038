// SPDX-License-Identifier: MIT
/* Publishes and reads a type of variable size. "topicctl gen" generates scan.h from Scan.msg. */
#include <err.h>
#include <stdio.h>

#include <topicdev.h>

#include "scan.h"

static int publish_copy(struct topicdev_publisher *publisher)
{
	const struct robot_target_cdr_view targets[] = {
		{ .label = topicdev_make_string("door"), .distance = 2.5 },
	};
	const float ranges[] = { 1, 2.5 };
	struct robot_scan_cdr_view scan;

	robot_scan_cdr_init(&scan);
	scan.ranges = topicdev_make_array(ranges, 2);
	scan.targets.items = targets;
	scan.targets.count = 1;
	return robot_scan_cdr_publish(publisher, &scan, NULL);
}

static int publish_in_place(struct topicdev_publisher *publisher)
{
	struct robot_scan_cdr_view scan;
	struct topicdev_loan *loan;
	void *buffer;
	int size;

	robot_scan_cdr_init(&scan);
	scan.ranges = (struct topicdev_array){ .count = 10000, .in_place = &buffer };
	size = robot_scan_cdr_borrow(publisher, &scan, &loan);
	if (size < 0)
		return size;
	for (int i = 0; i < 10000; i++)
		((float *)buffer)[i] = (float)i / 2;
	return topicdev_commit(loan, size, NULL);
}

static void print_scan(const struct topicdev_message *message)
{
	struct robot_target_cdr_view target;
	struct robot_scan_cdr_view scan;

	if (robot_scan_cdr_open(&scan, message->data, message->size)) {
		warnx("%s", topicdev_last_error());
		return;
	}
	printf("%.*s: %u ranges, the second is %g\n", (int)scan.frame_id.length, scan.frame_id.data,
	       scan.ranges.count, topicdev_array_get_float32(&scan.ranges, 1));
	while (robot_target_cdr_next(&scan.targets, &target) > 0)
		printf("%.*s at %g\n", (int)target.label.length, target.label.data,
		       target.distance);
}

int main(void)
{
	struct topicdev_subscriber_options subscriber_options = { .type = &robot_scan_cdr_type };
	struct topicdev_publisher_options publisher_options = { .type = &robot_scan_cdr_type };
	const struct topicdev_message *message;
	struct topicdev_subscriber *subscriber;
	struct topicdev_publisher *publisher;

	if (topicdev_subscriber_open(&subscriber, "scan", &subscriber_options) ||
	    topicdev_publisher_open(&publisher, "scan", &publisher_options) ||
	    publish_copy(publisher) || publish_in_place(publisher))
		errx(1, "%s", topicdev_last_error());
	while (topicdev_receive(subscriber, &message, 0) > 0) {
		print_scan(message);
		topicdev_release(message);
	}
	topicdev_publisher_close(publisher);
	topicdev_subscriber_close(subscriber);
	return 0;
}
