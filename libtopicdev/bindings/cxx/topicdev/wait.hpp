// SPDX-License-Identifier: MIT
// Timeouts, and the outcome of a call that waits.
#ifndef TOPICDEV_WAIT_HPP
#define TOPICDEV_WAIT_HPP

#include <chrono>
#include <expected>
#include <type_traits>

#include <topicdev/error.hpp>

namespace topicdev
{

/// A timeout, period or age. A negative timeout is treated as zero.
using Duration = std::chrono::nanoseconds;

/// A timeout that never expires.
inline constexpr Duration forever = Duration::max();

/// A parameter that accepts any std::chrono::duration, such as 0.01s. The value is rounded to the
/// nearest nanosecond. One that is too large, such as hours::max(), means forever.
class AnyDuration : public Duration
{
public:
	/// Creates a duration of zero.
	constexpr AnyDuration() noexcept : Duration(0)
	{
	}
	/// Keeps `value` as it is.
	constexpr AnyDuration(Duration value) noexcept : Duration(value)
	{
	}
	/// Converts `value`. Throws EINVAL if it is not a number.
	template <class Rep, class Period>
	constexpr AnyDuration(std::chrono::duration<Rep, Period> value) : Duration(convert(value))
	{
	}

private:
	template <class Source> static constexpr Duration convert(Source value)
	{
		// Slightly less than the largest int64_t, so that rounding cannot overflow.
		constexpr double limit_ns = 9.2e18;
		const double count_ns = std::chrono::duration<double, std::nano>(value).count();

		if (count_ns >= limit_ns)
			return forever;
		if (count_ns <= -limit_ns)
			return Duration::min();
		if (!(count_ns < limit_ns))
			throw Error(EINVAL, "the duration is not a number");
		if constexpr (std::is_convertible_v<Source, Duration>)
			return value;
		else
			return Duration(
				static_cast<int64_t>(count_ns + (count_ns < 0 ? -0.5 : 0.5)));
	}
};

/// Why a wait ended without a result. These outcomes are returned, not thrown.
enum class WaitError {
	timeout, ///< The timeout expired, or it was zero and the call would have waited.
	interrupted, ///< A signal handler ran.
	end_of_stream, ///< The topic was closed or the subscriber shut down, and the queue is empty.
};

/// The result of a call that waits.
template <class T> using WaitResult = std::expected<T, WaitError>;

namespace detail
{

// In C a negative timeout never expires, but "deadline - now" must not wait once it is negative.
inline int64_t to_timeout_ns(Duration timeout) noexcept
{
	if (timeout == forever)
		return TOPICDEV_FOREVER;
	return timeout.count() < 0 ? 0 : timeout.count();
}

// `result` is the negative result of a C call that waits. Throws if it is a failure.
inline WaitError to_wait_error(int result)
{
	if (result == -EAGAIN || result == -ETIMEDOUT)
		return WaitError::timeout;
	if (result != -EINTR)
		throw_last_error(result);
	return WaitError::interrupted;
}

template <class T> WaitResult<T> make_wait_result(int result, const T &value)
{
	if (result < 0)
		return std::unexpected(to_wait_error(result));
	return value;
}

} // namespace detail

} // namespace topicdev

#endif
