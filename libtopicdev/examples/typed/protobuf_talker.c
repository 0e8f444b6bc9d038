// SPDX-License-Identifier: MIT
/* Serialises protobuf directly into a loan. status.h comes from "topicctl gen --protobuf". */
#include <err.h>

#include <topicdev.h>

#include "status.h"
#include "status.pb-c.h"

int main(void)
{
	const struct topicdev_publisher_options options = { .type = &robot_status_type };
	Robot__Status status = ROBOT__STATUS__INIT;
	struct topicdev_publisher *publisher;
	float volts[] = { 4.1F, 3.9F };

	status.name = "rover";
	status.cell_volts = volts;
	status.n_cell_volts = 2;
	if (topicdev_publisher_open(&publisher, "status", &options) ||
	    topicdev_wait_subscribers(publisher, 1, TOPICDEV_FOREVER) < 0)
		errx(1, "%s", topicdev_last_error());
	for (status.cycle = 1; status.cycle <= 3; status.cycle++) {
		struct topicdev_loan *loan;

		if (topicdev_borrow(publisher, robot__status__get_packed_size(&status), &loan) ||
		    topicdev_commit(loan, robot__status__pack(&status, loan->data), NULL))
			errx(1, "%s", topicdev_last_error());
	}
	topicdev_close_topic(publisher);
	topicdev_publisher_close(publisher);
	return 0;
}
