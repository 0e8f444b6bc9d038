// SPDX-License-Identifier: MIT
/* Fixed-rate loops keep their phase and report overruns. */
#include <errno.h>
#include <math.h>
#include <sys/time.h>

#include <kselftest_harness.h>
#include <topicdev.h>

TEST(every_deadline_is_met_or_counted)
{
	struct topicdev_rate rate;
	uint64_t start_ns, period_count = 0, overruns = 0;

	ASSERT_EQ(0, topicdev_rate_start(&rate, 500));
	ASSERT_EQ(2000000, rate.period_ns);
	start_ns = rate.cycle_start_ns;
	for (int cycle = 0; cycle < 30; cycle++) {
		uint64_t before_ns;
		int missed;

		usleep(cycle == 10 ? 7000 : 300);
		before_ns = topicdev_now_ns();
		missed = topicdev_rate_sleep(&rate);
		ASSERT_LE(cycle == 10 ? 3 : 0, missed);
		EXPECT_LE(cycle == 10 ? 7000000 : 300000, rate.cycle_ns);
		period_count += missed ?: 1;
		overruns += missed;

		/* No early return, no catch-up burst, and deadline = start + n * period. */
		EXPECT_LE(start_ns + period_count * rate.period_ns, topicdev_now_ns());
		EXPECT_LT(before_ns, rate.deadline_ns);
		EXPECT_EQ(start_ns + (period_count + 1) * rate.period_ns, rate.deadline_ns);
	}
	EXPECT_EQ(overruns, rate.overruns);
}

static void ignore_signal(int signal_number)
{
}

TEST(signal_does_not_change_deadline)
{
	struct itimerval periodic = { { 0, 2000 }, { 0, 2000 } }, disarmed = {};
	struct topicdev_rate rate;
	uint64_t deadline_ns;

	signal(SIGALRM, ignore_signal);
	ASSERT_EQ(0, topicdev_rate_start(&rate, 0.001));
	deadline_ns = rate.deadline_ns;
	setitimer(ITIMER_REAL, &periodic, NULL);
	EXPECT_EQ(-EINTR, topicdev_rate_sleep(&rate));
	setitimer(ITIMER_REAL, &disarmed, NULL);
	EXPECT_EQ(deadline_ns, rate.deadline_ns);
}

#define HOUR_NS 3600000000000LL

TEST(advance_returns_without_sleeping)
{
	struct topicdev_rate rate;
	uint64_t start_ns;

	ASSERT_EQ(0, topicdev_rate_start_period(&rate, HOUR_NS));
	start_ns = rate.cycle_start_ns;
	for (int cycle = 1; cycle <= 2; cycle++) {
		EXPECT_EQ(0, topicdev_rate_advance(&rate, 0));
		EXPECT_EQ(start_ns + cycle * HOUR_NS, rate.cycle_start_ns);
		EXPECT_EQ(start_ns + (cycle + 1) * HOUR_NS, rate.deadline_ns);
	}
	EXPECT_EQ(0, rate.cycle_ns);
	EXPECT_EQ(-EINVAL, topicdev_rate_advance(&rate, -1));
}

TEST(advance_skips_deadlines_only_beyond_catch_up_limit)
{
	const int64_t period_ns = 1000000;
	struct topicdev_rate rate;
	uint64_t start_ns;
	int missed;

	ASSERT_EQ(0, topicdev_rate_start_period(&rate, period_ns));
	start_ns = rate.cycle_start_ns;
	usleep(5000);
	EXPECT_EQ(0, topicdev_rate_advance(&rate, HOUR_NS));
	EXPECT_EQ(start_ns + 2 * period_ns, rate.deadline_ns);
	EXPECT_LE(rate.cycle_start_ns, topicdev_now_ns());
	EXPECT_EQ(0, rate.overruns);

	missed = topicdev_rate_advance(&rate, period_ns);
	EXPECT_LE(4, missed);
	EXPECT_EQ(missed, rate.overruns);
	EXPECT_EQ(start_ns + (2 + missed) * period_ns, rate.deadline_ns);
}

TEST(invalid_rates_are_rejected)
{
	const double rates[] = { 0, -1, NAN, INFINITY, 1e-300 };
	struct topicdev_rate rate = {};

	for (size_t i = 0; i < ARRAY_SIZE(rates); i++)
		EXPECT_EQ(-EINVAL, topicdev_rate_start(&rate, rates[i]));
	EXPECT_EQ(-EINVAL, topicdev_rate_start_period(&rate, 0));
	EXPECT_EQ(-EINVAL, topicdev_rate_sleep(&rate));
}

TEST_HARNESS_MAIN
