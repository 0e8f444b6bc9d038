// SPDX-License-Identifier: MIT
// Ownership of a request that a server has taken.
#ifndef TOPICDEV_REQUEST_HPP
#define TOPICDEV_REQUEST_HPP

#include <exception>
#include <memory>
#include <string>
#include <utility>

#include <topicdev/service_payload.hpp>
#include <topicdev/wait.hpp>

namespace topicdev
{

template <class RequestType, class ReplyType> class Server;

namespace detail
{

struct ServerState {
	UniqueHandle<topicdev_server, topicdev_server_close> server;
	bool has_schema = false; // of the reply type
};

} // namespace detail

/// A call that a Server has taken, or an empty result. It is open until reply(), reply_error() or
/// drop(), and the destructor drops it. The payload stays readable until the destructor, even after
/// the reply and after the server is destroyed. One thread at a time may use a request.
///
/// loan(), loan(size), loan(value) and loan_uninitialized() borrow the reply as in Publisher, once for
/// each request. They throw ECANCELED if the caller has stopped waiting.
template <class RequestType, class ReplyType = RequestType>
class Request : public detail::LoanSource<Request<RequestType, ReplyType>, ReplyType>
{
public:
	/// Creates an empty request.
	Request() noexcept
	{
	}
	/// Takes the request of the argument, which becomes empty.
	Request(Request &&other) noexcept
	{
		swap(other);
	}
	/// Drops the current request if it is open, and takes the request of `other`.
	Request &operator=(Request other) noexcept
	{
		swap(other);
		return *this;
	}
	/// Drops the request if it is open. The caller then gets ECONNRESET.
	~Request()
	{
		topicdev_request_release(request);
		drop();
	}

	/// Returns true if the object contains a request, open or not.
	explicit operator bool() const noexcept
	{
		return request != nullptr;
	}
	/// Returns the payload. The request must not be empty.
	const RequestType &operator*() const noexcept
	{
		return reader.get();
	}
	/// Accesses a member of the payload. The request must not be empty.
	const RequestType *operator->() const noexcept
	{
		return std::addressof(**this);
	}
	/// Returns the caller's pid, uid and deadline. The request must not be empty.
	const topicdev_request &info() const noexcept
	{
		return *request;
	}
	/// For an empty request that a receive returned, returns why there was no request.
	WaitError error() const noexcept
	{
		return wait_error;
	}
	/// Returns true until the request has ended.
	bool is_open() const noexcept
	{
		return needs_reply;
	}
	/// Returns true while the caller is still waiting for a reply. It makes a system call.
	bool is_awaited() const noexcept
	{
		return needs_reply && topicdev_request_is_awaited(request);
	}

	/// Replies with a copy of `value`, without waiting. Returns false if the caller had stopped
	/// waiting. Throws EALREADY if the request is not open. If the C library fails, for example with
	/// EMSGSIZE, the request has ended and the caller gets a ServerError with the cause.
	bool reply(const ReplyType &value)
	{
		check_open();
		return !detail::check_result(
			detail::send_payload(value, server->has_schema, get_reply_function()));
	}
	/// Like reply(value), for a loan. The parameter is deduced, so that {} is a value.
	template <std::same_as<ServiceLoan<ReplyType>> Loaned> bool reply(Loaned &&loan)
	{
		ServiceLoan<ReplyType> sent = std::forward<Loaned>(loan);

		check_open();
		return !detail::check_result(sent.send(nullptr, get_reply_function()));
	}
	/// Like reply(value), but the caller gets a ServerError with `text`.
	bool reply_error(const std::string &text)
	{
		check_open();
		needs_reply = false;
		return !detail::check_result(topicdev_reply_error(request, text.c_str()));
	}
	/// Ends an open request without a reply. The caller gets ECONNRESET, or a ServerError if the
	/// payload or a loan is in the pool.
	void drop() noexcept
	{
		if (std::exchange(needs_reply, false))
			topicdev_request_drop(request);
	}

private:
	friend class Server<RequestType, ReplyType>;
	friend class detail::LoanSource<Request, ReplyType>;

	explicit Request(WaitError reason) noexcept : wait_error(reason)
	{
	}
	Request(std::shared_ptr<detail::ServerState> owner, const topicdev_request *taken) noexcept
	    : server(std::move(owner)), request(taken), needs_reply(true)
	{
		topicdev_request_retain(request);
	}

	void swap(Request &other) noexcept
	{
		std::swap(server, other.server);
		std::swap(request, other.request);
		std::swap(reader, other.reader);
		std::swap(needs_reply, other.needs_reply);
		std::swap(wait_error, other.wait_error);
	}
	void check_open() const
	{
		if (!needs_reply)
			throw Error(EALREADY, "the request is empty, or has already ended");
	}
	auto get_reply_function() noexcept
	{
		return [this](const void *data, size_t size) {
			needs_reply = false;
			return topicdev_reply(request, data, size);
		};
	}
	// Completes a new request. Returns false after replying that it is malformed.
	bool decode()
	{
		if (!reader.read(request->data, request->size))
			return true;
		reply_error(std::string("the server cannot read the request: ") +
			    topicdev_last_error());
		return false;
	}
	ServiceLoan<ReplyType> borrow(size_t size)
	{
		ServiceLoan<ReplyType> borrowed;

		check_open();
		detail::check_result(topicdev_reply_borrow(request, size, &borrowed.buffer));
		topicdev_request_retain(request);
		borrowed.endpoint = server;
		borrowed.request = request;
		borrowed.used_size = size;
		return borrowed;
	}

	std::shared_ptr<detail::ServerState> server; // keeps the payload mapped
	const topicdev_request *request = nullptr; // retained
	detail::PayloadReader<RequestType> reader;
	bool needs_reply = false;
	WaitError wait_error = WaitError::timeout;
};

} // namespace topicdev

#endif
