// SPDX-License-Identifier: MIT
// Keeps a subscriber's handle open while its samples exist.
#ifndef TOPICDEV_SHARED_SUBSCRIBER_HPP
#define TOPICDEV_SHARED_SUBSCRIBER_HPP

#include <sys/single_threaded.h>

#include <atomic>
#include <cstdint>
#include <utility>

#include <topicdev/subscriber.h>

#include <topicdev/handle.hpp>

namespace topicdev::detail
{

// A reference count that is cheaper than std::shared_ptr's, because only the receiving thread adds
// references. It counts those in sample_count, without atomics. Each release decrements balance,
// which wraps around, and cannot return to 0 before release_owner() has added sample_count.
class SharedSubscriber
{
public:
	using Handle = UniqueHandle<topicdev_subscriber, topicdev_subscriber_close>;

	explicit SharedSubscriber(Handle opened) noexcept : subscriber(std::move(opened))
	{
	}

	topicdev_subscriber *get() const noexcept
	{
		return subscriber.get();
	}
	void add_sample() noexcept
	{
		sample_count++;
	}
	void release_sample() noexcept
	{
		if (__libc_single_threaded ? !--balance :
					     std::atomic_ref(balance).fetch_sub(1) == 1)
			[[unlikely]]
			destroy();
	}
	// Leaves the topic immediately, even if samples keep the handle open.
	static void release_owner(SharedSubscriber *shared) noexcept
	{
		const std::atomic_ref total(shared->balance);
		const uint64_t count = shared->sample_count;

		if (total.load() + count)
			topicdev_subscriber_shutdown(shared->get());
		if (!(total.fetch_add(count) + count))
			shared->destroy();
	}

private:
	[[gnu::cold, gnu::noinline]] void destroy() noexcept
	{
		delete this;
	}

	Handle subscriber;
	uint64_t sample_count = 0;
	alignas(std::atomic_ref<uint64_t>::required_alignment) uint64_t balance = 0;
};

} // namespace topicdev::detail

#endif
