// SPDX-License-Identifier: MIT
// Typed subscribers.
#ifndef TOPICDEV_SUBSCRIBER_HPP
#define TOPICDEV_SUBSCRIBER_HPP

#include <algorithm>
#include <exception>
#include <iterator>
#include <span>
#include <string>

#include <topicdev/synchronous.h>

#include <topicdev/discovery.hpp>
#include <topicdev/options.hpp>
#include <topicdev/sample.hpp>

namespace topicdev
{

class TopicListener;

/// Receives messages of type T from one topic. One thread at a time may receive, or call
/// take_loss() or populate(). The other member functions are thread-safe.
template <class T> class Subscriber
{
public:
	/// The most messages that one receive_batch() returns.
	static constexpr size_t max_batch_size = 256;

	/// An input iterator over the messages. See begin().
	class Iterator
	{
	public:
		using value_type = Sample<T>;
		using difference_type = std::ptrdiff_t;

		/// Returns the current sample. The caller may move from it.
		Sample<T> &operator*() const noexcept
		{
			return sample;
		}
		/// Releases the current sample, and waits for the next message.
		Iterator &operator++()
		{
			sample = {};
			while (!(sample = source->receive()) &&
			       sample.error() == WaitError::interrupted)
				continue;
			at_end = !sample;
			return *this;
		}
		/// The same as the prefix form.
		void operator++(int)
		{
			++*this;
		}
		/// Returns true at the end of the stream.
		bool operator==(std::default_sentinel_t) const noexcept
		{
			return at_end;
		}

	private:
		friend class Subscriber;

		explicit Iterator(Subscriber &subscriber) : source(&subscriber)
		{
			++*this;
		}

		Subscriber *source;
		mutable Sample<T> sample;
		bool at_end = false;
	};

	/// Subscribes to a topic, which need not exist yet. Throws if an existing topic refuses the
	/// subscriber, for example with EPROTOTYPE if its type is not T.
	explicit Subscriber(const std::string &topic_name, SubscriberOptions options = {})
	{
		topicdev_type type;
		topicdev_subscriber *opened;

		detail::set_type_options<T>(options, type);
		detail::check_result(
			topicdev_subscriber_open(&opened, topic_name.c_str(), &options));
		adopt(opened);
	}
	/// Takes over the subscription of the argument.
	Subscriber(Subscriber &&) noexcept = default;
	/// Ends the current subscription, and takes over the subscription of `other`.
	Subscriber &operator=(Subscriber other) noexcept
	{
		std::swap(subscriber, other.subscriber);
		std::swap(deferred_error, other.deferred_error);
		std::swap(has_ended, other.has_ended);
		return *this;
	}
	/// Leaves the topic immediately. Samples that still exist remain valid.
	~Subscriber() = default;

	/// Returns the next message. After the timeout, a signal or the end of the stream, the sample
	/// is empty and its error() gives the reason.
	///
	/// The subscriber remains usable after these exceptions: LossError; ENOBUFS while max_held
	/// samples are held; EBADMSG or ERANGE for a message that is malformed or cannot be converted,
	/// and is discarded; and a topic's refusal, such as EPROTOTYPE, which is thrown once.
	Sample<T> receive(AnyDuration timeout = forever)
	{
		return receive_with<topicdev_receive>(timeout);
	}
	/// Like receive(), but does not wait.
	Sample<T> try_receive()
	{
		return receive(Duration::zero());
	}
	/// Like receive(), for a one_shot subscriber: it receives only a message that is published
	/// during the call.
	Sample<T> receive_next(AnyDuration timeout = forever)
	{
		return receive_with<topicdev_receive_next>(timeout);
	}
	/// Empties `samples`, waits for one message, and stores as many queued messages as fit, up to
	/// max_batch_size. Returns the part of `samples` that was filled.
	[[nodiscard]] WaitResult<std::span<Sample<T>>> receive_batch(std::span<Sample<T>> samples,
								     AnyDuration timeout = forever)
	{
		const topicdev_message *messages[max_batch_size];

		if (samples.empty())
			throw Error(EINVAL, "the span of samples is empty");
		throw_deferred_error();
		// Samples from the previous batch would count towards max_held.
		for (Sample<T> &sample : samples)
			if (sample)
				sample = {};

		const int count = topicdev_receive_batch(handle(), messages,
							 std::min(samples.size(), max_batch_size),
							 detail::to_timeout_ns(timeout));

		if (count <= 0)
			return std::unexpected(handle_no_message(count));
		for (int i = 0; i < count; i++)
			samples[i] = Sample<T>(*subscriber, *messages[i]);
		if constexpr (CdrMessage<T>)
			return decode_batch(samples.first(count));
		return samples.first(count);
	}
	/// Waits for the first message of a range-based for loop, which runs until the end of the
	/// stream. A signal does not end the loop; shutdown() does.
	Iterator begin()
	{
		return Iterator(*this);
	}
	/// Returns the sentinel for the end of the stream.
	std::default_sentinel_t end() const noexcept
	{
		return {};
	}
	/// Returns true if a receive has reached the end of the stream. It is for the receiving thread.
	bool ended() const noexcept
	{
		return has_ended;
	}

	/// Returns the number of messages lost after the last received one, if the queue is empty. Each
	/// loss is reported once. Use it when the last publisher has left without closing the topic.
	uint64_t take_loss()
	{
		const int64_t count = topicdev_subscriber_take_loss(handle());

		if (count < 0)
			detail::throw_last_error(static_cast<int>(count));
		return count;
	}

	/// Arms or disarms a one_shot subscriber.
	void arm(bool armed = true)
	{
		detail::check_result(topicdev_arm(handle(), armed));
	}
	/// Pauses or resumes the subscription. Queued messages remain, and skipped ones are not losses.
	void set_subscribed(bool subscribed)
	{
		detail::check_result(topicdev_set_subscribed(handle(), subscribed));
	}
	/// Ends the stream after the messages that are queued, and wakes a waiting receive.
	void shutdown()
	{
		detail::check_result(topicdev_subscriber_shutdown(handle()));
	}
	/// Maps the topic's current buffers now, so that reading messages causes no page faults.
	void populate()
	{
		detail::check_result(topicdev_subscriber_populate(handle()));
	}

	/// Returns a snapshot of the state and the counters.
	topicdev_status status() const
	{
		return detail::query<topicdev_status>(topicdev_subscriber_status, handle());
	}
	/// Returns the status of the queue group, whose counters are the totals of all members. Throws
	/// EINVAL without the option queue_group, and ENOTCONN before the subscriber attaches.
	topicdev_status queue_group_status() const
	{
		return detail::query<topicdev_status>(topicdev_queue_group_status, handle());
	}
	/// Returns the counts of publishers, and clears POLLPRI.
	topicdev_peers peers()
	{
		return detail::query<topicdev_peers>(topicdev_subscriber_peers, handle());
	}
	/// Describes the topic that the messages come from. Its id is 0 before the subscriber attaches.
	TopicInfo topic() const
	{
		return TopicInfo(
			detail::query<topicdev_topic *>(topicdev_subscriber_topic, handle()));
	}
	/// Returns a descriptor that reports POLLIN while a receive would not wait, and POLLPRI after
	/// the publishers change.
	int fd() const
	{
		return detail::check_result(topicdev_subscriber_fd(handle()));
	}
	/// Returns the C handle, which this object still owns.
	topicdev_subscriber *handle() const
	{
		return detail::get_handle(subscriber)->get();
	}

private:
	friend class Node;
	friend class TopicListener;

	explicit Subscriber(topicdev_subscriber &accepted)
	{
		adopt(&accepted);
	}
	void adopt(topicdev_subscriber *opened)
	{
		// Closes the handle if the allocation throws.
		detail::SharedSubscriber::Handle owned(opened);

		subscriber.reset(new detail::SharedSubscriber(std::move(owned)));
	}

	template <auto Receive> Sample<T> receive_with(AnyDuration timeout)
	{
		const topicdev_message *message;

		throw_deferred_error();

		const int result = Receive(handle(), &message, detail::to_timeout_ns(timeout));

		if (result <= 0) [[unlikely]]
			return Sample<T>(handle_no_message(result));
		return make_sample(message);
	}
	Sample<T> make_sample(const topicdev_message *message)
	{
		Sample<T> sample(*subscriber, *message);

		detail::check_result(sample.decode());
		return sample;
	}
	// Removes the malformed samples. If any valid one remains, the next receive throws the error.
	std::span<Sample<T>> decode_batch(std::span<Sample<T>> samples)
	{
		size_t valid_count = 0;

		for (Sample<T> &slot : samples) {
			Sample<T> sample = std::move(slot);

			if (!sample.decode())
				samples[valid_count++] = std::move(sample);
			else if (!deferred_error)
				deferred_error = std::make_exception_ptr(
					Error(EBADMSG, topicdev_last_error()));
		}
		if (!valid_count)
			throw_deferred_error();
		return samples.first(valid_count);
	}
	void throw_deferred_error()
	{
		if (CdrMessage<T> && deferred_error)
			std::rethrow_exception(std::exchange(deferred_error, nullptr));
	}
	WaitError handle_no_message(int result)
	{
		if (result == -EOVERFLOW) {
			const uint64_t count = take_loss();

			throw LossError(count, topicdev_last_error());
		}

		const WaitError reason =
			result ? detail::to_wait_error(result) : WaitError::end_of_stream;

		has_ended = !result;
		return reason;
	}

	detail::UniqueHandle<detail::SharedSubscriber, detail::SharedSubscriber::release_owner>
		subscriber;
	std::exception_ptr deferred_error;
	bool has_ended = false;
};

} // namespace topicdev

#endif
