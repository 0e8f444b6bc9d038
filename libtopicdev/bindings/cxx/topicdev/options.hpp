// SPDX-License-Identifier: MIT
// The option structs of the C library, and QoS.
#ifndef TOPICDEV_OPTIONS_HPP
#define TOPICDEV_OPTIONS_HPP

#include <topicdev/discovery.h>
#include <topicdev/node.h>
#include <topicdev/qos.h>
#include <topicdev/service.h>

#include <topicdev/error.hpp>

namespace topicdev
{

/// Options of a Node. In each of these structs, an omitted member selects the default.
using NodeOptions = topicdev_node_options;
/// Options of a Publisher.
using PublisherOptions = topicdev_publisher_options;
/// Options of a Subscriber.
using SubscriberOptions = topicdev_subscriber_options;
/// Options of a Server.
using ServerOptions = topicdev_server_options;
/// Options of a Client.
using ClientOptions = topicdev_client_options;
/// Selects topics by domain and name prefix.
using TopicFilter = topicdev_filter;
/// Options of Node::start().
using Workers = topicdev_workers;

/// Quality of service. It converts to the options of a publisher or of a subscriber.
struct Qos : topicdev_qos {
	/// Copies explicit settings.
	Qos(const topicdev_qos &qos) : topicdev_qos(qos)
	{
	}
	/// Selects "latest", "sensor", "reliable" or "latched". Any other name throws EINVAL.
	explicit Qos(const char *preset_name) : topicdev_qos()
	{
		const topicdev_qos *preset = topicdev_qos_preset(preset_name);

		if (!preset)
			detail::throw_last_error(-EINVAL);
		*this = *preset;
	}

	/// Returns the default publisher options with this QoS applied.
	operator PublisherOptions() const
	{
		PublisherOptions options{};

		topicdev_qos_publisher(this, &options);
		return options;
	}
	/// Returns the default subscriber options with this QoS applied.
	operator SubscriberOptions() const
	{
		SubscriberOptions options{};

		topicdev_qos_subscriber(this, &options);
		return options;
	}
};

} // namespace topicdev

#endif
