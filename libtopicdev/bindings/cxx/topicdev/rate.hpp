// SPDX-License-Identifier: MIT
// Fixed-rate loops.
#ifndef TOPICDEV_RATE_HPP
#define TOPICDEV_RATE_HPP

#include <topicdev/rate.h>

#include <topicdev/wait.hpp>

namespace topicdev
{

/// Paces a loop on CLOCK_MONOTONIC, without drift. One thread at a time may use it.
class Rate
{
public:
	/// Starts the first cycle now. `hz` must be from 1e-9 to 1e9.
	explicit Rate(double hz)
	{
		detail::check_result(topicdev_rate_start(&rate, hz));
	}
	/// Starts the first cycle now. `period` must be positive.
	explicit Rate(AnyDuration period)
	{
		detail::check_result(topicdev_rate_start_period(&rate, period.count()));
	}

	/// Sleeps until the end of the cycle, even if a signal handler runs, and returns 0. If the
	/// deadline has passed, it immediately returns the number of missed deadlines.
	int sleep()
	{
		int missed;

		do
			missed = topicdev_rate_sleep(&rate);
		while (missed == -EINTR);
		return detail::check_result(missed);
	}
	/// Returns the period, the next deadline, the overrun count and the last cycle's duration.
	const topicdev_rate &info() const noexcept
	{
		return rate;
	}

private:
	topicdev_rate rate{};
};

} // namespace topicdev

#endif
