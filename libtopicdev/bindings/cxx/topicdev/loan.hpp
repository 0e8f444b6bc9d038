// SPDX-License-Identifier: MIT
// Ownership of a buffer for zero-copy publishing.
#ifndef TOPICDEV_LOAN_HPP
#define TOPICDEV_LOAN_HPP

#include <tuple>
#include <utility>

#include <topicdev/publisher.h>

#include <topicdev/handle.hpp>
#include <topicdev/padding.hpp>
#include <topicdev/type.hpp>
#include <topicdev/wait.hpp>

namespace topicdev
{

/// The sequence number of a published message, and how many subscribers accepted and rejected it.
using Result = topicdev_result;

template <class T> class Publisher;

/// A message that is written directly in the topic's memory. The destructor cancels a loan that was
/// not published. A loan stays writable after its publisher is destroyed.
///
/// A successful publish leaves the loan empty. After a timeout or an exception, the loan is still
/// valid. Publishing an empty loan throws EINVAL.
template <class T> class Loan
{
public:
	/// Creates an empty loan.
	Loan() = default;
	/// Takes the buffer of the argument, which becomes empty.
	Loan(Loan &&) noexcept = default;
	/// Cancels the current loan, and takes the buffer of `other`.
	Loan &operator=(Loan other) noexcept
	{
		// Memberwise assignment could close the old publisher before cancelling its loan.
		std::swap(publisher, other.publisher);
		std::swap(loan, other.loan);
		return *this;
	}
	~Loan() = default;

	/// Returns true if the loan has a buffer.
	explicit operator bool() const noexcept
	{
		return bool(loan);
	}
	/// Accesses a member of the message. The loan must not be empty.
	T *operator->() const noexcept
	{
		static_assert(detail::IsStruct<T>, "only the loan of a struct has members");
		return static_cast<T *>(loan->data);
	}
	/// Returns the message. The loan must not be empty.
	T &operator*() const noexcept
	{
		return *operator->();
	}
	/// Returns the page-aligned buffer. The loan must not be empty.
	char *data() const noexcept
	{
		return static_cast<char *>(loan->data);
	}
	/// Returns the size of the buffer in bytes, or 0 if the loan is empty.
	size_t size() const noexcept
	{
		return loan ? loan->size : 0;
	}

	/// Publishes the whole buffer, and waits for blocking subscribers.
	Result publish()
	{
		return commit(size(), 0);
	}
	/// Publishes the T with a source time, and waits for blocking subscribers.
	Result publish(uint64_t source_time_ns)
		requires(!detail::IsBytes<T>)
	{
		return commit(size(), source_time_ns);
	}
	/// Publishes the first `used_size` bytes, with a source time unless that is 0. Waits for
	/// blocking subscribers.
	Result publish(size_t used_size, uint64_t source_time_ns = 0)
		requires detail::IsBytes<T>
	{
		return commit(used_size, source_time_ns);
	}

	/// Like publish(), but waits at most `timeout`.
	[[nodiscard]] WaitResult<Result> try_publish(AnyDuration timeout = {})
	{
		return try_commit(size(), 0, timeout);
	}
	/// Like publish(source_time_ns), but waits at most `timeout`.
	[[nodiscard]] WaitResult<Result> try_publish(uint64_t source_time_ns, AnyDuration timeout)
		requires(!detail::IsBytes<T>)
	{
		return try_commit(size(), source_time_ns, timeout);
	}
	/// Like publish(used_size, source_time_ns), but waits at most `timeout`.
	[[nodiscard]] WaitResult<Result> try_publish(size_t used_size, uint64_t source_time_ns,
						     AnyDuration timeout)
		requires detail::IsBytes<T>
	{
		return try_commit(used_size, source_time_ns, timeout);
	}

private:
	template <class> friend class Publisher;

	Loan(const std::shared_ptr<topicdev_publisher> &owner, topicdev_loan *borrowed) noexcept
	    : publisher(owner), loan(borrowed)
	{
	}

	// Returns the result of the C call.
	int submit(size_t used_size, uint64_t source_time_ns, int64_t timeout_ns, Result &result)
	{
		if (!loan)
			throw Error(EINVAL, "the loan is empty");
		// Assigning a whole T to the loan may have copied its padding.
		if constexpr (detail::IsStruct<T>)
			detail::clear_padding<T>(loan->data);

		const int status = topicdev_commit_timed(loan.get(), used_size, source_time_ns,
							 timeout_ns, &result);

		if (status >= 0)
			std::ignore = loan.release();
		return status;
	}
	Result commit(size_t used_size, uint64_t source_time_ns)
	{
		Result result;

		detail::check_result(submit(used_size, source_time_ns, TOPICDEV_FOREVER, result));
		return result;
	}
	WaitResult<Result> try_commit(size_t used_size, uint64_t source_time_ns,
				      AnyDuration timeout)
	{
		Result result;
		const int status =
			submit(used_size, source_time_ns, detail::to_timeout_ns(timeout), result);

		return detail::make_wait_result(status, result);
	}

	std::shared_ptr<topicdev_publisher> publisher; // keeps the buffer mapped
	detail::UniqueHandle<topicdev_loan, topicdev_cancel> loan;
};

} // namespace topicdev

#endif
