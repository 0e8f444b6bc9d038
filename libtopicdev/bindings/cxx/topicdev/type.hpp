// SPDX-License-Identifier: MIT
// Maps a C++ message type to the type of a topic.
#ifndef TOPICDEV_TYPE_HPP
#define TOPICDEV_TYPE_HPP

#include <cxxabi.h>
#include <new>
#include <string_view>
#include <type_traits>
#include <typeinfo>

#include <topicdev/subscriber.h>
#include <topicdev/type.h>

#include <topicdev/cdr.hpp>
#include <topicdev/error.hpp>
#include <topicdev/layout_hash.hpp>

namespace topicdev
{

/// The message type for untyped data of any length.
using Bytes = std::string_view;

namespace detail
{

template <class T>
concept IsBytes = std::is_same_v<T, Bytes>;

// A message that is the bytes of a T.
template <class T>
concept IsStruct = !IsBytes<T> && !CdrMessage<T>;

template <class T>
concept HasTypeFunction = requires(const T *value) { topicdev_type_of(value); };

} // namespace detail

/// Provides the topic type for messages of type T. A program may specialise it.
template <class T> struct Type {
	/// Marks a type that is identified only by its C++ name. A specialisation omits it.
	static constexpr bool is_plain = !detail::HasTypeFunction<T>;

	/// Returns the result of `topicdev_type_of(const T *)`, which "topicctl gen" generates. If
	/// there is no such function, returns the qualified name of T.
	static topicdev_type get()
	{
		if constexpr (detail::HasTypeFunction<T>) {
			return *topicdev_type_of(static_cast<const T *>(nullptr));
		} else {
			static const char *const name =
				abi::__cxa_demangle(typeid(T).name(), nullptr, nullptr, nullptr);
			topicdev_type type{};

			if (!name)
				throw std::bad_alloc();
			type.name = name;
			return type;
		}
	}
};

/// A generated value and its View have the same CDR type.
template <CdrMessage T> struct Type<T> {
	/// Returns the type from the header that "topicctl gen" generated for T.
	static topicdev_type get()
	{
		using Value = typename T::topicdev_value;

		static_assert(detail::HasTypeFunction<Value>,
			      "T is only a nested type here: generate and include its own header");
		return *topicdev_type_of(static_cast<const Value *>(nullptr));
	}
};

/// Bytes is compatible with every topic type.
template <> struct Type<Bytes> {
	/// Returns a type with no member set.
	static topicdev_type get()
	{
		return {};
	}
};

namespace detail
{

// Requiring the size and alignment of a struct makes the cast in get_value() safe.
template <class T> topicdev_type resolve_type(const topicdev_type *explicit_type)
{
	static_assert(CdrMessage<T> || (std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>),
		      "a message type must be trivially copyable and must not be a pointer");
	topicdev_type type = explicit_type ? *explicit_type : Type<T>::get();

	if constexpr (IsStruct<T>) {
		if (type.size && type.size != sizeof(T))
			throw Error(EPROTOTYPE, "the size in the topicdev_type is not sizeof(T)");
		type.size = sizeof(T);
		if (type.alignment < alignof(T))
			type.alignment = alignof(T);
	}
	return type;
}

// Sets the type and the layout hash of `options` for T. `type` must outlive the use of `options`.
template <class T, class Options> void set_type_options(Options &options, topicdev_type &type)
{
	if constexpr (requires { requires Type<T>::is_plain; })
		if (!options.type && !options.layout_hash)
			options.layout_hash = get_layout_hash<T>();
	type = resolve_type<T>(options.type);
	options.type = &type;
}

inline bool has_struct_schema(const topicdev_type &type) noexcept
{
	return type.schema_size && type.encoding &&
	       type.encoding == Bytes(TOPICDEV_ENCODING_STRUCT);
}

template <class T> decltype(auto) get_value(const topicdev_message *message) noexcept
{
	if constexpr (IsBytes<T>)
		return Bytes(static_cast<const char *>(message->data), message->size);
	else
		return *static_cast<const T *>(message->data);
}

} // namespace detail

} // namespace topicdev

#endif
