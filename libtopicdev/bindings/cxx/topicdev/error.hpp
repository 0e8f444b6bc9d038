// SPDX-License-Identifier: MIT
// Converts the C library's error codes into exceptions.
#ifndef TOPICDEV_ERROR_HPP
#define TOPICDEV_ERROR_HPP

#include <cerrno>
#include <stdexcept>
#include <system_error>

#include <topicdev/base.h>

namespace topicdev
{

/// A failed call. code().value() is the errno value, and what() contains the error message.
class Error : public std::system_error
{
public:
	/// `error_number` is a positive errno value.
	Error(int error_number, const char *message)
	    : system_error(error_number, std::generic_category(), message)
	{
	}
};

/// Messages were lost after the last one that was received. A receive throws it once, with the code
/// EOVERFLOW, before it reports the end of the stream.
class LossError : public Error
{
public:
	/// `count` is the number of lost messages.
	LossError(uint64_t count, const char *message)
	    : Error(EOVERFLOW, message), lost_count(count)
	{
	}

	/// Returns the number of lost messages.
	uint64_t count() const noexcept
	{
		return lost_count;
	}

private:
	uint64_t lost_count;
};

/// The server ended a call with an error. The code is EREMOTEIO.
class ServerError : public Error
{
public:
	/// `server_text` is the description that the server sent.
	ServerError(const char *server_text, const char *message)
	    : Error(EREMOTEIO, message), description(server_text)
	{
	}

	/// Returns the description that the server sent.
	const char *text() const noexcept
	{
		return description.what();
	}

private:
	std::runtime_error description; // unlike a std::string, it is copied without throwing
};

namespace detail
{

[[noreturn, gnu::cold]] inline void throw_last_error(int result)
{
	throw Error(-result, topicdev_last_error());
}

inline int check_result(int result)
{
	if (result < 0)
		throw_last_error(result);
	return result;
}

} // namespace detail

} // namespace topicdev

#endif
