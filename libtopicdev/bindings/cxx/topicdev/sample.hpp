// SPDX-License-Identifier: MIT
// Ownership of a received message.
#ifndef TOPICDEV_SAMPLE_HPP
#define TOPICDEV_SAMPLE_HPP

#include <span>
#include <utility>

#include <topicdev/dmabuf.h>

#include <topicdev/shared_subscriber.hpp>
#include <topicdev/type.hpp>
#include <topicdev/wait.hpp>

namespace topicdev
{

class Node;
template <class T> class Subscriber;

/// A received message, or an empty result. The destructor releases the message. A sample stays
/// readable after its subscriber is destroyed. For a generated CDR type, the sample contains the
/// decoded value, or a View that points into the message.
template <class T> class Sample
{
public:
	/// Creates an empty sample.
	Sample() = default;
	/// Takes the message of the argument, which becomes empty.
	Sample(Sample &&other) noexcept
	    : subscriber(other.subscriber), message(std::exchange(other.message, nullptr)),
	      decoded(std::move(other.decoded)), wait_error(other.wait_error)
	{
	}
	/// Releases the current message, and takes the message of `other`.
	Sample &operator=(Sample other) noexcept
	{
		std::swap(subscriber, other.subscriber);
		std::swap(message, other.message);
		std::swap(decoded, other.decoded);
		wait_error = other.wait_error;
		return *this;
	}
	/// Releases the message.
	~Sample()
	{
		if (message) {
			topicdev_release(message);
			subscriber->release_sample();
		}
	}

	/// Returns true if the sample contains a message.
	explicit operator bool() const noexcept
	{
		return bool(message);
	}
	/// Returns the payload as `const T &`, or as Bytes. The sample must not be empty.
	decltype(auto) operator*() const noexcept
	{
		if constexpr (CdrMessage<T>)
			return static_cast<const T &>(decoded);
		else
			return detail::get_value<T>(message);
	}
	/// Accesses a member of the payload. The sample must not be empty.
	const T *operator->() const noexcept
	{
		static_assert(!detail::IsBytes<T>, "use *sample to read Bytes");
		return std::addressof(**this);
	}
	/// Returns the sequence number, the times, the publisher's id, and the number of messages that
	/// were lost before this one. The sample must not be empty.
	const topicdev_message &info() const noexcept
	{
		return *message;
	}
	/// Returns the planes, with a descriptor of each one's dma-buf, or none for an ordinary message.
	/// They are valid while the sample exists. The sample must not be empty.
	std::span<const topicdev_plane> dmabufs() const noexcept
	{
		const topicdev_frame *frame = topicdev_get_frame(message);

		if (!frame)
			return {};
		return { frame->planes, frame->plane_count };
	}
	/// Returns the bytes of the plane dmabufs()[index], after waiting for its write fences and
	/// synchronising the CPU's caches. They are valid until unmap_plane() or the destructor. One
	/// thread at a time may map the planes of a sample, which must not be empty.
	Bytes map_plane(unsigned int index) const
	{
		const void *data;

		detail::check_result(topicdev_map_plane(message, index, &data));
		return Bytes(static_cast<const char *>(data), dmabufs()[index].size);
	}
	/// Ends the CPU's access to a plane, if it is mapped. The sample must not be empty.
	void unmap_plane(unsigned int index) const noexcept
	{
		topicdev_unmap_plane(message, index);
	}
	/// Waits until devices have finished writing the planes. Returns false after the timeout or a
	/// signal. The sample must not be empty.
	bool wait_for_planes(AnyDuration timeout = forever) const
	{
		const int result =
			topicdev_wait_for_planes(message, detail::to_timeout_ns(timeout));

		return detail::make_wait_result(result, result).has_value();
	}
	/// For an empty sample that a receive returned, returns why there was no message.
	WaitError error() const noexcept
	{
		return wait_error;
	}

private:
	friend class Node;
	friend class Subscriber<T>;

	Sample(detail::SharedSubscriber &owner, const topicdev_message &received) noexcept
	    : subscriber(&owner), message(&received)
	{
		owner.add_sample();
	}
	explicit Sample(WaitError reason) noexcept : wait_error(reason)
	{
	}

	// Completes a new sample. Returns 0 or -EBADMSG.
	int decode()
	{
		if constexpr (CdrMessage<T>)
			return detail::read_message(message->data, message->size, decoded);
		else
			return 0;
	}

	struct Nothing {
	};

	detail::SharedSubscriber *subscriber = nullptr; // keeps the payload mapped
	const topicdev_message *message = nullptr;
	[[no_unique_address]] std::conditional_t<CdrMessage<T>, T, Nothing> decoded{};
	WaitError wait_error = WaitError::timeout;
};

} // namespace topicdev

#endif
