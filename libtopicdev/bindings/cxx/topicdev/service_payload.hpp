// SPDX-License-Identifier: MIT
// The types, the encoding and the loans of requests and replies.
#ifndef TOPICDEV_SERVICE_PAYLOAD_HPP
#define TOPICDEV_SERVICE_PAYLOAD_HPP

#include <cstring>
#include <memory>
#include <utility>

#include <topicdev/schema.h>
#include <topicdev/service.h>

#include <topicdev/handle.hpp>
#include <topicdev/payload.hpp>

namespace topicdev
{

template <class RequestType, class ReplyType> class Client;
template <class RequestType, class ReplyType> class Request;

namespace detail
{

struct ServiceTypes {
	topicdev_type request;
	topicdev_type reply;
};

// Returns 0 if T needs a layout hash and has none, and 1 if it needs none.
template <class T> uint64_t get_service_layout_hash(const topicdev_type *explicit_type)
{
	if constexpr (requires { requires Type<T>::is_plain; })
		if (!explicit_type)
			return get_layout_hash<T>();
	return 1;
}

// Sets the types and the layout hash of `options`. `types` must outlive the use of `options`.
template <class RequestType, class ReplyType, class Options>
void set_service_options(Options &options, ServiceTypes &types)
{
	const uint64_t request_hash = get_service_layout_hash<RequestType>(options.request_type);
	const uint64_t reply_hash = get_service_layout_hash<ReplyType>(options.reply_type);

	if (!options.layout_hash && request_hash && reply_hash && (request_hash | reply_hash) != 1)
		options.layout_hash = request_hash * 0x100000001b3 + reply_hash;
	types = { resolve_type<RequestType>(options.request_type),
		  resolve_type<ReplyType>(options.reply_type) };
	options.request_type = &types.request;
	options.reply_type = &types.reply;
}

// Sets `buffer`, which has sizeof(T) bytes, to a T with its default values and otherwise zeros.
template <class T> void initialize_struct(void *buffer)
{
	static const auto schema = [] {
		const topicdev_type type = Type<T>::get();
		topicdev_schema *parsed = nullptr;

		if (has_struct_schema(type))
			check_result(topicdev_schema_parse(
				type.schema_name && *type.schema_name ? type.schema_name :
									type.name,
				static_cast<const char *>(type.schema), type.schema_size, &parsed));
		return UniqueHandle<topicdev_schema, topicdev_schema_free>(parsed);
	}();

	if (schema)
		check_result(topicdev_struct_init(topicdev_schema_root(schema.get()), buffer,
						  sizeof(T)));
	else
		std::memset(buffer, 0, sizeof(T));
	if constexpr (std::is_default_constructible_v<T> &&
		      !std::is_trivially_default_constructible_v<T>)
		::new (buffer) T;
}

// A received payload as a T. A CDR type is decoded, and the others are read in place.
template <class T> class PayloadReader
{
public:
	// Returns 0 or -EBADMSG.
	int read(const void *data, size_t size)
	{
		if constexpr (CdrMessage<T>)
			return read_message(data, size, stored);
		else if constexpr (IsBytes<T>)
			stored = Bytes(static_cast<const char *>(data), size);
		else
			stored = static_cast<const T *>(data);
		return 0;
	}
	const T &get() const noexcept
	{
		if constexpr (IsStruct<T>)
			return *stored;
		else
			return stored;
	}

private:
	std::conditional_t<IsStruct<T>, const T *, T> stored{};
};

} // namespace detail

/// A request or a reply that is written directly in the memory that the peer reads. Sending it
/// leaves it empty, whatever the result. The destructor cancels a loan that was not sent.
template <class T> class ServiceLoan
{
public:
	/// Creates an empty loan.
	ServiceLoan() = default;
	/// Takes the buffer of the argument, which becomes empty.
	ServiceLoan(ServiceLoan &&other) noexcept
	{
		swap(other);
	}
	/// Cancels the current loan, and takes the buffer of `other`.
	ServiceLoan &operator=(ServiceLoan other) noexcept
	{
		swap(other);
		return *this;
	}
	/// Cancels the loan. A reply's buffer stays allocated until its request ends.
	~ServiceLoan()
	{
		if (client && buffer)
			topicdev_client_cancel_loan(client, buffer);
		topicdev_request_release(request);
	}

	/// Returns true if the loan has a buffer.
	explicit operator bool() const noexcept
	{
		return buffer != nullptr;
	}
	/// Accesses a member of the payload. The loan must not be empty.
	T *operator->() const noexcept
	{
		static_assert(detail::IsStruct<T>, "only the loan of a struct has members");
		return static_cast<T *>(buffer);
	}
	/// Returns the payload. The loan must not be empty.
	T &operator*() const noexcept
	{
		return *operator->();
	}
	/// Returns the page-aligned buffer, or null if the loan is empty.
	char *data() const noexcept
	{
		return static_cast<char *>(buffer);
	}
	/// Returns the number of bytes to send.
	size_t size() const noexcept
	{
		return used_size;
	}
	/// Sends only the first `new_size` bytes. Throws EMSGSIZE if that exceeds size().
	void truncate(size_t new_size)
		requires detail::IsBytes<T>
	{
		if (new_size > used_size)
			throw Error(EMSGSIZE, "new_size exceeds the size of the loan");
		used_size = new_size;
	}

private:
	template <class, class> friend class Client;
	template <class, class> friend class Request;

	void swap(ServiceLoan &other) noexcept
	{
		std::swap(endpoint, other.endpoint);
		std::swap(client, other.client);
		std::swap(request, other.request);
		std::swap(buffer, other.buffer);
		std::swap(used_size, other.used_size);
	}
	// Returns send_bytes(data, size), which must use `sender`. A loan of another client is copied.
	template <class Send> int send(const topicdev_client *sender, Send send_bytes)
	{
		if (!buffer)
			throw Error(EINVAL, "the loan is empty");
		// Assigning a whole T to the loan may have copied its padding.
		if constexpr (detail::IsStruct<T>)
			detail::clear_padding<T>(buffer);
		return send_bytes(sender == client ? std::exchange(buffer, nullptr) : buffer,
				  used_size);
	}

	std::shared_ptr<void> endpoint; // keeps the buffer mapped
	topicdev_client *client = nullptr; // for a request
	const topicdev_request *request = nullptr; // retained, for a reply
	void *buffer = nullptr;
	size_t used_size = 0;
};

namespace detail
{

// The loan() functions of Derived, whose borrow(size) returns a ServiceLoan<T>.
template <class Derived, class T> class LoanSource
{
public:
	/// Borrows a buffer that contains a T with its default values, and otherwise zeros.
	ServiceLoan<T> loan()
	{
		ServiceLoan<T> borrowed = loan_uninitialized();

		initialize_struct<T>(borrowed.data());
		return borrowed;
	}
	/// Borrows a T that may contain an earlier request or reply, so write every member.
	ServiceLoan<T> loan_uninitialized()
	{
		static_assert(IsStruct<T>, "use loan(size) for Bytes, and loan(value) for CDR");
		return static_cast<Derived *>(this)->borrow(sizeof(T));
	}
	/// Borrows `size` uninitialised bytes.
	ServiceLoan<T> loan(size_t size)
	{
		static_assert(IsBytes<T>, "a typed loan has the size of T: use loan()");
		return static_cast<Derived *>(this)->borrow(size);
	}
	/// Borrows a buffer and serialises a generated value or View into it. The program then fills the
	/// view's InPlace arrays, and sends the loan.
	ServiceLoan<T> loan(const T &value)
		requires CdrMessage<T>
	{
		ServiceLoan<T> borrowed =
			static_cast<Derived *>(this)->borrow(get_serialized_size(value));

		write_message(value, borrowed.data(), borrowed.size(), true);
		return borrowed;
	}

private:
	friend Derived;

	LoanSource() = default;
};

} // namespace detail

} // namespace topicdev

#endif
