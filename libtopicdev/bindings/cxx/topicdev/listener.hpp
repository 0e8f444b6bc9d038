// SPDX-License-Identifier: MIT
// Subscribing to every topic that matches a filter.
#ifndef TOPICDEV_LISTENER_HPP
#define TOPICDEV_LISTENER_HPP

#include <topicdev/subscriber.hpp>

namespace topicdev
{

/// Creates a subscriber for each matching topic: for those that exist, and for new ones from their
/// first message.
class TopicListener
{
public:
	/// `options` applies to every subscriber, and must not set domain, type, owner or follow. Up
	/// to `backlog` new subscribers can wait for accept(); 0 selects the default.
	explicit TopicListener(const TopicFilter &filter = {},
			       const SubscriberOptions &options = {}, unsigned int backlog = 0)
	{
		topicdev_listener *opened;

		detail::check_result(topicdev_listener_open(&opened, &filter, &options, backlog));
		listener.reset(opened);
	}

	/// Returns the next subscriber. Its topic() identifies the topic, and its stream ends with
	/// that topic. Throws EOVERFLOW once after topics were missed.
	[[nodiscard]] WaitResult<Subscriber<Bytes>> accept(AnyDuration timeout = forever)
	{
		topicdev_subscriber *accepted;
		const int result =
			topicdev_accept(handle(), &accepted, detail::to_timeout_ns(timeout));

		if (result < 0)
			return std::unexpected(detail::to_wait_error(result));
		return Subscriber<Bytes>(*accepted);
	}
	/// Returns a descriptor that reports POLLIN while accept() would not wait.
	int fd() const
	{
		return detail::check_result(topicdev_listener_fd(handle()));
	}
	/// Returns the C handle, which this object still owns.
	topicdev_listener *handle() const
	{
		return detail::get_handle(listener);
	}

private:
	detail::UniqueHandle<topicdev_listener, topicdev_listener_close> listener;
};

} // namespace topicdev

#endif
