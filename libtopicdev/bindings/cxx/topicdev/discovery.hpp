// SPDX-License-Identifier: MIT
// Listing and watching topics. A null `domain` selects the default domain.
#ifndef TOPICDEV_DISCOVERY_HPP
#define TOPICDEV_DISCOVERY_HPP

#include <cstdlib>
#include <string>
#include <vector>

#include <topicdev/discovery.h>

#include <topicdev/handle.hpp>
#include <topicdev/options.hpp>
#include <topicdev/wait.hpp>

namespace topicdev
{

namespace detail
{

struct MallocDeleter {
	void operator()(const void *memory) const noexcept
	{
		std::free(const_cast<void *>(memory));
	}
};

template <class T> using MallocPointer = std::unique_ptr<T, MallocDeleter>;

} // namespace detail

/// Owns a snapshot of one topic, including its strings and its schema.
using TopicInfo = detail::MallocPointer<const topicdev_topic>;

/// Owns the result of list_topics(). It is a contiguous range of `const topicdev_topic`.
class TopicList
{
public:
	/// Returns an iterator to the first topic.
	const topicdev_topic *begin() const noexcept
	{
		return topics.get();
	}
	/// Returns an iterator past the last topic.
	const topicdev_topic *end() const noexcept
	{
		return begin() + size();
	}
	/// Returns the number of topics.
	size_t size() const noexcept
	{
		return topics ? count : 0;
	}
	/// Returns true if there are no topics.
	bool empty() const noexcept
	{
		return !size();
	}
	/// Returns the topic at `index`, which must be less than size().
	const topicdev_topic &operator[](size_t index) const noexcept
	{
		return begin()[index];
	}

private:
	friend TopicList list_topics(const TopicFilter &filter);

	detail::MallocPointer<const topicdev_topic> topics;
	size_t count = 0;
};

/// Lists the topics that match `filter`, without their schemas. A name that has only waiting
/// subscribers is listed with id 0.
inline TopicList list_topics(const TopicFilter &filter = {})
{
	topicdev_topic *topics;
	TopicList list;

	list.count = detail::check_result(topicdev_list(&filter, &topics));
	list.topics.reset(topics);
	return list;
}

/// Returns a topic with its schema, or a null pointer if the topic does not exist.
inline TopicInfo describe_topic(const std::string &name, const char *domain = nullptr)
{
	topicdev_topic *topic;
	const int result = topicdev_describe(domain, name.c_str(), &topic);

	if (result == -ENOENT)
		return nullptr;
	detail::check_result(result);
	return TopicInfo(topic);
}

/// Returns the status of every publisher and subscriber of a topic name, in any state.
inline std::vector<topicdev_status> list_endpoints(const std::string &name,
						   const char *domain = nullptr)
{
	topicdev_status *endpoints;
	const int count =
		detail::check_result(topicdev_endpoints(domain, name.c_str(), &endpoints));
	const detail::MallocPointer<topicdev_status> owner(endpoints);

	return std::vector<topicdev_status>(endpoints, endpoints + count);
}

/// Waits until a topic exists.
inline WaitResult<void> wait_for_topic(const std::string &name, AnyDuration timeout = forever,
				       const char *domain = nullptr)
{
	const int result =
		topicdev_wait_topic(domain, name.c_str(), detail::to_timeout_ns(timeout));

	if (result < 0)
		return std::unexpected(detail::to_wait_error(result));
	return {};
}

/// Returns the module's limits and the caller's quota. Throws if the module is not loaded, is not
/// accessible, or is incompatible with the library.
inline topicdev_limits get_limits()
{
	topicdev_limits limits{};

	detail::check_result(topicdev_get_limits(&limits));
	return limits;
}

/// A stream of events about topics and their endpoints. To miss no change, create the watch before
/// calling list_topics().
class TopicWatch
{
public:
	/// Starts recording the events of the topics that match `filter`.
	explicit TopicWatch(const TopicFilter &filter = {})
	{
		topicdev_watch *opened;

		detail::check_result(topicdev_watch_open(&opened, &filter));
		watch.reset(opened);
	}

	/// Returns the next event. After TOPICDEV_EVENT_OVERFLOW, list the topics again.
	[[nodiscard]] WaitResult<topicdev_event> receive(AnyDuration timeout = forever)
	{
		topicdev_event event{};
		const int result =
			topicdev_watch_next(handle(), &event, detail::to_timeout_ns(timeout));

		return detail::make_wait_result(result, event);
	}
	/// Returns a descriptor that reports POLLIN while an event is queued.
	int fd() const
	{
		return detail::check_result(topicdev_watch_fd(handle()));
	}
	/// Returns the C handle, which this object still owns.
	topicdev_watch *handle() const
	{
		return detail::get_handle(watch);
	}

private:
	detail::UniqueHandle<topicdev_watch, topicdev_watch_close> watch;
};

} // namespace topicdev

#endif
