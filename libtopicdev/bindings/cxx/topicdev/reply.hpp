// SPDX-License-Identifier: MIT
// Ownership of the outcome of a call.
#ifndef TOPICDEV_REPLY_HPP
#define TOPICDEV_REPLY_HPP

#include <exception>
#include <memory>
#include <utility>

#include <topicdev/service_payload.hpp>

namespace topicdev
{

/// The outcome of a call: a reply or a failure. A reply stays readable after its client is
/// destroyed. Reading the payload of a failure throws that failure.
template <class T> class Reply
{
public:
	/// Creates an empty object, whose error() is EBADF.
	Reply() = default;
	/// Takes the outcome of the argument, which becomes empty.
	Reply(Reply &&) noexcept = default;
	/// Releases the current reply, and takes the outcome of `other`.
	Reply &operator=(Reply other) noexcept
	{
		// Memberwise assignment could close the old client before releasing its reply.
		std::swap(client, other.client);
		std::swap(message, other.message);
		reader = std::move(other.reader);
		failure = std::move(other.failure);
		error_number = other.error_number;
		call_id = other.call_id;
		return *this;
	}
	~Reply() = default;

	/// Returns true for a reply.
	explicit operator bool() const noexcept
	{
		return bool(message);
	}
	/// Returns the payload, or throws as check() does.
	const T &operator*() const
	{
		check();
		return reader.get();
	}
	/// Accesses a member of the payload, or throws as check() does.
	const T *operator->() const
	{
		return std::addressof(**this);
	}
	/// Returns the time of the reply and the server's endpoint id, or throws as check() does.
	const topicdev_message &info() const
	{
		check();
		return *message;
	}
	/// Returns the id that Client::start_call() returned, or 0 for a synchronous call.
	uint64_t id() const noexcept
	{
		return call_id;
	}
	/// Returns 0 for a reply, and otherwise an errno value that Client::call() lists.
	int error() const noexcept
	{
		return message ? 0 : error_number;
	}
	/// Throws the ServerError or Error of a call that failed.
	void check() const
	{
		if (message) [[likely]]
			return;
		if (failure)
			std::rethrow_exception(failure);
		detail::throw_moved_from();
	}

private:
	template <class, class> friend class Client;

	// Takes ownership of `outcome.reply`. The thread's last error must be that of `outcome`.
	Reply(std::shared_ptr<void> owner, const topicdev_outcome &outcome)
	    : client(std::move(owner)), message(outcome.reply), call_id(outcome.id)
	{
		if (outcome.error)
			set_failure(-outcome.error);
		else if (reader.read(message->data, message->size))
			set_failure(EPROTO);
	}
	[[gnu::cold]] void set_failure(int code)
	{
		failure = code == EREMOTEIO ?
				  std::make_exception_ptr(ServerError(topicdev_last_server_error(),
								      topicdev_last_error())) :
				  std::make_exception_ptr(Error(code, topicdev_last_error()));
		error_number = code;
		message.reset();
		client.reset();
	}

	std::shared_ptr<void> client; // keeps the payload mapped
	detail::UniqueHandle<const topicdev_message, topicdev_release> message;
	detail::PayloadReader<T> reader;
	std::exception_ptr failure;
	int error_number = EBADF;
	uint64_t call_id = 0;
};

} // namespace topicdev

#endif
