// SPDX-License-Identifier: MIT
/* iceoryx 2.0, through its untyped C++ API, which its C binding wraps. Queues use drop-oldest. */
#include <memory>
#include <string>
#include <vector>

#include <sched.h>
#include <unistd.h>

#include <iceoryx_hoofs/log/logmanager.hpp>
#include <iceoryx_posh/popo/untyped_publisher.hpp>
#include <iceoryx_posh/popo/untyped_subscriber.hpp>
#include <iceoryx_posh/popo/wait_set.hpp>
#include <iceoryx_posh/runtime/posh_runtime.hpp>

extern "C" {
#include "../transport.h"
}

namespace
{

using iox::cxx::TruncateToCapacity;
using iox::popo::UntypedPublisher;
using iox::popo::UntypedSubscriber;
using Publisher = std::vector<std::unique_ptr<UntypedPublisher>>;

struct Subscriber {
	std::vector<std::unique_ptr<UntypedSubscriber>> ports;
	std::unique_ptr<iox::popo::WaitSet<>> wait_set; /* null when spinning */
	std::vector<UntypedSubscriber *> ready;
	UntypedSubscriber *current = nullptr;
	const void *held_payload = nullptr;
};

iox::capro::ServiceDescription get_service(const char *name, unsigned int topic)
{
	return { "bench",
		 { TruncateToCapacity, name },
		 { TruncateToCapacity, std::to_string(topic) } };
}

void enter(const struct job *)
{
	iox::log::LogManager::GetLogManager().SetDefaultLogLevel(
		iox::log::LogLevel::kError, iox::log::LogLevelOutput::kHideLogLevel);
	iox::runtime::PoshRuntime::initRuntime(
		iox::RuntimeName_t(TruncateToCapacity, "bench" + std::to_string(getpid())));
}

void *advertise(const struct job *job, const char *name)
{
	auto *ports = new Publisher;

	for (unsigned int topic = 0; topic < job->topics; topic++)
		ports->push_back(std::make_unique<UntypedPublisher>(
			get_service(name, get_topic_spec(job, topic).id)));
	return ports;
}

UntypedPublisher &get_port(void *publisher, unsigned int topic)
{
	return *(*static_cast<Publisher *>(publisher))[topic];
}

void *loan_chunk(UntypedPublisher &port, size_t size)
{
	auto chunk = port.loan(size);

	if (chunk.has_error())
		errx(1, "iceoryx cannot loan %zu bytes", size);
	return chunk.value();
}

void publish(void *publisher, unsigned int topic, const void *data, size_t size)
{
	UntypedPublisher &port = get_port(publisher, topic);

	port.publish(memcpy(loan_chunk(port, size), data, size));
}

void *loan(void *publisher, unsigned int topic, size_t size)
{
	return loan_chunk(get_port(publisher, topic), size);
}

void commit(void *publisher, unsigned int topic, void *data, size_t)
{
	get_port(publisher, topic).publish(data);
}

void *subscribe(const struct job *job, const char *name)
{
	iox::popo::SubscriberOptions options;
	auto *sub = new Subscriber;

	options.queueCapacity = QUEUE_DEPTH;
	if (!job->spin)
		sub->wait_set = std::make_unique<iox::popo::WaitSet<>>();
	for (unsigned int topic = 0; topic < job->topics; topic++) {
		sub->ports.push_back(std::make_unique<UntypedSubscriber>(
			get_service(name, get_topic_spec(job, topic).id), options));
		sub->current = sub->ports.back().get();
		if (sub->wait_set &&
		    sub->wait_set
			    ->attachEvent(*sub->current, iox::popo::SubscriberEvent::DATA_RECEIVED,
					  topic)
			    .has_error())
			errx(1, "iceoryx cannot wait on %u topics", job->topics);
		while (sub->current->getSubscriptionState() != iox::SubscribeState::SUBSCRIBED)
			sched_yield();
	}
	return sub;
}

void wait_for_data(Subscriber *sub)
{
	while (sub->ready.empty())
		for (const auto *event : sub->wait_set->wait())
			sub->ready.push_back(sub->ports[event->getNotificationId()].get());
	sub->current = sub->ready.back();
	sub->ready.pop_back();
}

struct iovec receive(void *subscriber)
{
	auto *sub = static_cast<Subscriber *>(subscriber);

	if (sub->held_payload)
		sub->current->release(sub->held_payload);
	for (;;) {
		auto chunk = sub->current->take();

		if (!chunk.has_error()) {
			sub->held_payload = chunk.value();
			return make_iovec(
				sub->held_payload,
				iox::mepoo::ChunkHeader::fromUserPayload(sub->held_payload)
					->userPayloadSize());
		}
		if (sub->wait_set)
			wait_for_data(sub);
	}
}

} // namespace

const struct transport iceoryx_transport = {
	.name = "iceoryx",
	.set_up = roudi_resume,
	.tear_down = roudi_pause,
	.enter = enter,
	.advertise = advertise,
	.publish = publish,
	.loan = loan,
	.commit = commit,
	.subscribe = subscribe,
	.receive = receive,
};
