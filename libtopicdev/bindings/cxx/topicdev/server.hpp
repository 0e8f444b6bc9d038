// SPDX-License-Identifier: MIT
// Typed servers of a service.
#ifndef TOPICDEV_SERVER_HPP
#define TOPICDEV_SERVER_HPP

#include <chrono>
#include <cstdio>
#include <string>

#include <topicdev/discovery.hpp>
#include <topicdev/options.hpp>
#include <topicdev/request.hpp>

namespace topicdev
{

class Node;

/// Takes requests of RequestType, and replies with ReplyType. Each is a message type, as for a
/// Publisher. Several servers may share a service. All member functions are thread-safe.
template <class RequestType, class ReplyType = RequestType> class Server
{
public:
	/// The type of this server's requests.
	using Request = topicdev::Request<RequestType, ReplyType>;

	/// Finds or creates a service. Throws EPROTOTYPE if it has other types, or is a topic.
	explicit Server(const std::string &service, ServerOptions options = {})
	    : state(std::make_shared<detail::ServerState>())
	{
		detail::ServiceTypes types;
		topicdev_server *opened;

		detail::set_service_options<RequestType, ReplyType>(options, types);
		detail::check_result(topicdev_server_open(&opened, service.c_str(), &options));
		state->server.reset(opened);
		state->has_schema = detail::has_struct_schema(types.reply);
	}
	/// Takes over the endpoint of the argument.
	Server(Server &&) noexcept = default;
	/// Leaves the current service, and takes over the endpoint of `other`.
	Server &operator=(Server other) noexcept
	{
		std::swap(state, other.state);
		return *this;
	}
	/// Leaves the service immediately. Requests that still exist can be answered.
	~Server()
	{
		if (state.use_count() > 1)
			topicdev_server_shutdown(state->server.get());
	}

	/// Returns the next request. After the timeout, a signal or a shutdown, the request is empty and
	/// its error() gives the reason. A malformed request is answered with an error, and skipped.
	Request receive(AnyDuration timeout = forever)
	{
		for (;;) {
			const bool may_repeat = CdrMessage<RequestType> && timeout != forever;
			const uint64_t start_ns = may_repeat ? topicdev_now_ns() : 0;
			const topicdev_request *taken;
			const int result = topicdev_server_receive(handle(), &taken,
								   detail::to_timeout_ns(timeout));

			if (result <= 0)
				return Request(result ? detail::to_wait_error(result) :
							WaitError::end_of_stream);
			if (Request request(state, taken); request.decode())
				return request;
			if (may_repeat && timeout.count() > 0)
				timeout -= Duration(topicdev_now_ns() - start_ns);
		}
	}
	/// Like receive(), but does not wait.
	Request try_receive()
	{
		return receive(Duration::zero());
	}
	/// Calls `handler` for each request until shutdown(). A signal does not end the loop.
	///
	/// `handler` takes a `const RequestType &` and returns the reply. Or it takes a `Request &`, and
	/// either ends that request or moves it, to reply later. An exception becomes the caller's
	/// ServerError with the text of what(). If the request has already ended, the text is printed on
	/// standard error. The loop continues in both cases.
	template <class Function> void serve(Function handler)
	{
		const topicdev_request *taken = nullptr;
		int result = -EINTR;

		while (result) {
			if (result > 0)
				result = run_handler<true>(handler, taken);
			else if (result == -EINTR)
				result =
					topicdev_server_receive(handle(), &taken, TOPICDEV_FOREVER);
			else
				detail::throw_last_error(result);
		}
	}

	/// Stops or resumes offering the service. While it is not offered, a receive throws ENOTCONN.
	void set_offered(bool offered)
	{
		detail::check_result(topicdev_server_set_offered(handle(), offered));
	}
	/// Stops taking requests permanently, and wakes waiting receives. Open requests stay open.
	void shutdown()
	{
		detail::check_result(topicdev_server_shutdown(handle()));
	}

	/// Returns a snapshot of the state and the counters.
	topicdev_status status() const
	{
		return detail::query<topicdev_status>(topicdev_server_status, handle());
	}
	/// Returns the counts of clients, and clears POLLPRI.
	topicdev_peers peers()
	{
		return detail::query<topicdev_peers>(topicdev_server_peers, handle());
	}
	/// Describes the service, including its schema.
	TopicInfo topic() const
	{
		return TopicInfo(detail::query<topicdev_topic *>(topicdev_server_topic, handle()));
	}
	/// Returns a descriptor that reports POLLIN while a request is queued, and POLLPRI after the
	/// clients change.
	int fd() const
	{
		return detail::check_result(topicdev_server_fd(handle()));
	}
	/// Returns the C handle, which this object still owns.
	topicdev_server *handle() const
	{
		return detail::get_handle(state)->server.get();
	}

private:
	friend class Node;

	static void report_exception(Request &request, const char *text)
	{
		if (request.is_open())
			request.reply_error(text);
		else
			std::fprintf(stderr, "topicdev: the handler of a request failed: %s\n",
				     text);
	}
	// Replies and takes the next request in one system call, and returns the result of the receive.
	int reply_and_receive(Request &request, const ReplyType &value,
			      const topicdev_request *&next)
	{
		const int result = detail::send_payload(
			value, state->has_schema, [&](const void *data, size_t size) {
				next = std::exchange(request.request, nullptr);
				request.needs_reply = false;
				topicdev_request_release(next);
				return topicdev_reply_and_receive(&next, data, size,
								  TOPICDEV_FOREVER);
			});

		if (result == -EMSGSIZE || result == -EBADMSG || result == -EDQUOT ||
		    result == -ENOMEM)
			detail::throw_last_error(result);
		return result;
	}
	// Takes ownership of `taken`. Returns -EINTR, or with TakesNext the result of a receive that
	// has set `taken`.
	template <bool TakesNext, class Function>
	int run_handler(Function &handler, const topicdev_request *&taken)
	{
		Request request(state, taken);

		try {
			if (!request.decode())
				return -EINTR;
			if constexpr (!std::is_invocable_v<Function &, const RequestType &>) {
				static_assert(
					std::is_void_v<std::invoke_result_t<Function &, Request &>>,
					"a handler that takes a Request must call its reply()");
				handler(request);
			} else if constexpr (TakesNext) {
				return reply_and_receive(request, handler(*request), taken);
			} else {
				request.reply(static_cast<const ReplyType &>(handler(*request)));
			}
		} catch (const std::exception &error) {
			report_exception(request, error.what());
		} catch (...) {
			// The unwinding of pthread_cancel() is no C++ exception, and must continue.
			if (!std::current_exception())
				throw;
			report_exception(request, "an exception that is not a std::exception");
		}
		return -EINTR;
	}

	std::shared_ptr<detail::ServerState> state; // shared with the requests
};

} // namespace topicdev

#endif
