// SPDX-License-Identifier: MIT
// Typed clients of a service.
#ifndef TOPICDEV_CLIENT_HPP
#define TOPICDEV_CLIENT_HPP

#include <functional>
#include <mutex>
#include <string>
#include <unordered_map>

#include <topicdev/discovery.hpp>
#include <topicdev/options.hpp>
#include <topicdev/reply.hpp>

namespace topicdev
{

class Node;

/// Sends requests of RequestType to one server of a service, and gets replies of ReplyType. Each is a
/// message type, as for a Publisher. All member functions are thread-safe.
///
/// loan(), loan(size), loan(value) and loan_uninitialized() borrow a request as in Publisher.
template <class RequestType, class ReplyType = RequestType>
class Client : public detail::LoanSource<Client<RequestType, ReplyType>, RequestType>
{
public:
	/// Receives the outcome of an asynchronous call. It may move from its argument.
	using Callback = std::function<void(Reply<ReplyType> &reply)>;

	/// Opens a client of a service, which need not exist yet. Throws if an existing service refuses
	/// it, for example with EPROTOTYPE if its types differ. Client<Bytes> accepts any service.
	explicit Client(const std::string &service, ClientOptions options = {})
	    : state(std::make_shared<State>())
	{
		detail::ServiceTypes types;
		topicdev_client *opened;

		detail::set_service_options<RequestType, ReplyType>(options, types);
		detail::check_result(topicdev_client_open(&opened, service.c_str(), &options));
		state->client.reset(opened);
		state->has_schema = detail::has_struct_schema(types.request);
	}
	/// Takes over the endpoint of the argument.
	Client(Client &&) noexcept = default;
	/// Leaves the current service, and takes over the endpoint of `other`.
	Client &operator=(Client other) noexcept
	{
		std::swap(state, other.state);
		std::swap(task_guard, other.task_guard);
		return *this;
	}
	/// Cancels all calls without running their callbacks. Replies and loans remain valid.
	~Client()
	{
		task_guard.reset();
		if (state.use_count() > 1) {
			topicdev_client_shutdown(state->client.get());
			state->clear_callbacks();
		}
	}

	/// Sends a copy of `value`, and returns the reply. A client that has never had a server waits
	/// for the first one. A signal does not end the call; shutdown() does.
	///
	/// After these exceptions the request may have run: ServerError; ETIMEDOUT; ECONNRESET if the
	/// server died or dropped it; ECANCELED; EPROTO for a malformed reply. After ECONNREFUSED and
	/// the other errors of topicdev_call(), no server has seen it.
	Reply<ReplyType> call(const RequestType &value, AnyDuration timeout = forever)
	{
		return require_reply(try_call(value, timeout));
	}
	/// Like call(value, timeout), for a loan. The parameter is deduced, so that {} is a value.
	template <std::same_as<ServiceLoan<RequestType>> Loaned>
	Reply<ReplyType> call(Loaned &&loan, AnyDuration timeout = forever)
	{
		return require_reply(try_call(std::forward<Loaned>(loan), timeout));
	}
	/// Like call(), but returns a failure in the Reply instead of throwing it.
	[[nodiscard]] Reply<ReplyType> try_call(const RequestType &value,
						AnyDuration timeout = forever)
	{
		return call_with(value, timeout);
	}
	/// Like try_call(value, timeout), for a loan.
	template <std::same_as<ServiceLoan<RequestType>> Loaned>
	[[nodiscard]] Reply<ReplyType> try_call(Loaned &&loan, AnyDuration timeout = forever)
	{
		return call_with(std::forward<Loaned>(loan), timeout);
	}

	/// Sends a copy of `value` without waiting, and returns the id of the call. receive(), or the
	/// client's node, later gets its outcome and passes it to `on_done`, if that is set. After an
	/// exception, such as ENOBUFS at max_calls, there is no call.
	uint64_t start_call(const RequestType &value, AnyDuration timeout = forever,
			    Callback on_done = {})
	{
		return start_call_with(value, timeout, std::move(on_done));
	}
	/// Like start_call(value, timeout, on_done), for a loan.
	template <std::same_as<ServiceLoan<RequestType>> Loaned>
	uint64_t start_call(Loaned &&loan, AnyDuration timeout = forever, Callback on_done = {})
	{
		return start_call_with(std::forward<Loaned>(loan), timeout, std::move(on_done));
	}
	/// Returns the outcome of any call of start_call(), after running its `on_done`. The error is
	/// end_of_stream when the client is shut down and has no more outcomes.
	[[nodiscard]] WaitResult<Reply<ReplyType>> receive(AnyDuration timeout = forever)
	{
		topicdev_outcome outcome;
		const int result =
			topicdev_client_receive(handle(), &outcome, detail::to_timeout_ns(timeout));

		if (result <= 0)
			return std::unexpected(result ? detail::to_wait_error(result) :
							WaitError::end_of_stream);
		return finish_call(state, outcome);
	}
	/// Gives a call the outcome ECANCELED, unless it has another. Returns false if the outcome of
	/// `id` was already received.
	bool cancel(uint64_t id)
	{
		const int result = topicdev_call_cancel(handle(), id);

		return result != -ENOENT && !detail::check_result(result);
	}

	/// Waits until the service has a server. Returns false after the timeout or a signal.
	bool wait_server(AnyDuration timeout = forever)
	{
		const int result = topicdev_wait_server(handle(), detail::to_timeout_ns(timeout));

		return detail::make_wait_result(result, result).has_value();
	}
	/// Ends all calls with ECANCELED. Later calls fail with EPIPE.
	void shutdown()
	{
		detail::check_result(topicdev_client_shutdown(handle()));
	}

	/// Returns a snapshot of the state and the counters.
	topicdev_status status() const
	{
		return detail::query<topicdev_status>(topicdev_client_status, handle());
	}
	/// Returns the counts of servers, and clears POLLPRI.
	topicdev_peers peers()
	{
		return detail::query<topicdev_peers>(topicdev_client_peers, handle());
	}
	/// Describes the service, including its schema.
	TopicInfo topic() const
	{
		return TopicInfo(detail::query<topicdev_topic *>(topicdev_client_topic, handle()));
	}
	/// Returns a descriptor that reports POLLIN while receive() has work.
	int fd() const
	{
		return detail::check_result(topicdev_client_fd(handle()));
	}
	/// Returns a descriptor that reports POLLPRI after the servers change.
	int peer_fd() const
	{
		return detail::check_result(topicdev_client_peer_fd(handle()));
	}
	/// Returns the C handle, which this object still owns.
	topicdev_client *handle() const
	{
		return detail::get_handle(state)->client.get();
	}

private:
	friend class Node;
	friend class detail::LoanSource<Client, RequestType>;

	// The address of a stored callback is the context of its call.
	struct State {
		void *store_callback(Callback &&callback)
		{
			auto stored = std::make_unique<Callback>(std::move(callback));
			void *context = stored.get();
			const std::lock_guard lock(mutex);

			callbacks.emplace(context, std::move(stored));
			return context;
		}
		std::unique_ptr<Callback> take_callback(void *context)
		{
			if (!context)
				return nullptr;

			const std::lock_guard lock(mutex);
			const auto entry = callbacks.extract(context);

			return entry ? std::move(entry.mapped()) : nullptr;
		}
		// A callback may own a Reply or a loan, which refers to this object.
		void clear_callbacks()
		{
			decltype(callbacks) removed;
			const std::lock_guard lock(mutex);

			removed.swap(callbacks);
		}

		detail::UniqueHandle<topicdev_client, topicdev_client_close> client;
		std::mutex mutex;
		std::unordered_map<void *, std::unique_ptr<Callback>> callbacks;
		bool has_schema = false;
	};

	// An expired timeout must fail as a short one does. The C library rejects 0.
	static int64_t to_call_timeout_ns(Duration timeout) noexcept
	{
		return timeout.count() > 0 ? detail::to_timeout_ns(timeout) : 1;
	}
	static Reply<ReplyType> require_reply(Reply<ReplyType> reply)
	{
		reply.check();
		return reply;
	}
	static Reply<ReplyType> finish_call(const std::shared_ptr<State> &owner,
					    const topicdev_outcome &outcome)
	{
		Reply<ReplyType> reply(owner, outcome);

		if (const auto on_done = owner->take_callback(outcome.context))
			(*on_done)(reply);
		return reply;
	}

	template <class Send> int send(const RequestType &value, Send send_bytes)
	{
		return detail::send_payload(value, state->has_schema, send_bytes);
	}
	template <class Send> int send(ServiceLoan<RequestType> loan, Send send_bytes)
	{
		return loan.send(handle(), send_bytes);
	}
	template <class Payload> Reply<ReplyType> call_with(Payload &&payload, Duration timeout)
	{
		topicdev_client *client = handle();
		topicdev_outcome outcome{};

		outcome.error =
			send(std::forward<Payload>(payload), [&](const void *data, size_t size) {
				return topicdev_call(client, data, size, &outcome.reply,
						     to_call_timeout_ns(timeout));
			});
		return Reply<ReplyType>(state, outcome);
	}
	template <class Payload>
	uint64_t start_call_with(Payload &&payload, Duration timeout, Callback &&on_done)
	{
		topicdev_client *client = handle();
		void *context = on_done ? state->store_callback(std::move(on_done)) : nullptr;
		uint64_t id = 0;
		const auto start = [&](const void *data, size_t size) {
			return topicdev_call_start(client, data, size, context,
						   to_call_timeout_ns(timeout), &id);
		};

		try {
			detail::check_result(send(std::forward<Payload>(payload), start));
		} catch (...) {
			state->take_callback(context);
			throw;
		}
		return id;
	}
	ServiceLoan<RequestType> borrow(size_t size)
	{
		ServiceLoan<RequestType> borrowed;

		detail::check_result(topicdev_client_borrow(handle(), size, &borrowed.buffer));
		borrowed.endpoint = state;
		borrowed.client = handle();
		borrowed.used_size = size;
		return borrowed;
	}

	std::shared_ptr<State> state; // shared with the replies and the loans
	std::shared_ptr<void> task_guard; // its deleter removes the task that Node::connect() added
};

} // namespace topicdev

#endif
