// SPDX-License-Identifier: MIT
/* A control loop at 100 Hz, in which one cycle overruns its deadline. */
#include <stdio.h>
#include <unistd.h>

#include "check.h"

int main(void)
{
	struct topicdev_rate rate;

	check_result(topicdev_rate_start(&rate, 100));
	for (int cycle = 0; cycle < 10; cycle++) {
		int missed;

		if (cycle == 5)
			usleep(25000);
		missed = check_result(topicdev_rate_sleep(&rate));
		if (missed)
			printf("cycle %d took %.1f ms and missed %d deadlines\n", cycle,
			       (double)rate.cycle_ns / 1e6, missed);
	}
	return 0;
}
