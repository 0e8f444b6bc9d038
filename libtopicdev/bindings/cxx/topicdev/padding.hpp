// SPDX-License-Identifier: MIT
// Zeroes the padding of a message, which would otherwise send old stack or pool data to subscribers.
#ifndef TOPICDEV_PADDING_HPP
#define TOPICDEV_PADDING_HPP

#include <cstring>
#include <limits>
#include <memory>

#include <topicdev/reflection.hpp>

namespace topicdev::detail
{

#if __has_builtin(__builtin_clear_padding)
inline constexpr bool has_clear_padding_builtin = true;
#else
inline constexpr bool has_clear_padding_builtin = false;
#endif

// The x87 format stores its value in the first 10 bytes.
template <class T>
inline constexpr bool is_x87_float =
	std::is_same_v<T, long double> && std::numeric_limits<long double>::digits == 64;

// Returns false if clear_padding<T>() would do nothing, so that a T can be published directly.
template <class T> consteval bool needs_padding_cleared()
{
	if constexpr (std::is_array_v<T>) {
		return needs_padding_cleared<CanonicalType<std::remove_extent_t<T>>>();
	} else if constexpr (std::is_scalar_v<T>) {
		return is_x87_float<T>;
	} else if constexpr (std::has_unique_object_representations_v<T>) {
		return false;
	} else if constexpr (Reflectable<T>) {
		size_t value_size = 0;

		for_each_member<T>([&]<class Field>(Field) {
			if (!needs_padding_cleared<typename Field::Type>())
				value_size += sizeof(typename Field::Type);
		});
		return value_size != sizeof(T);
	} else {
		return has_clear_padding_builtin;
	}
}

// For a compiler without the builtin. It cannot clear the inside of a type that is not reflectable.
template <class T> void clear_padding_by_reflection([[maybe_unused]] char *bytes) noexcept
{
	if constexpr (!needs_padding_cleared<T>()) {
		return;
	} else if constexpr (std::is_array_v<T>) {
		using Element = CanonicalType<std::remove_extent_t<T>>;

		for (size_t index = 0; index < std::extent_v<T>; index++)
			clear_padding_by_reflection<Element>(bytes + index * sizeof(Element));
	} else if constexpr (is_x87_float<T>) {
		std::memset(bytes + 10, 0, sizeof(T) - 10);
	} else if constexpr (Reflectable<T>) {
		size_t padding_start = 0;

		for_each_member<T>([&]<class Field>(Field member) {
			std::memset(bytes + padding_start, 0, member.offset - padding_start);
			clear_padding_by_reflection<typename Field::Type>(bytes + member.offset);
			padding_start = member.offset + sizeof(typename Field::Type);
		});
		std::memset(bytes + padding_start, 0, sizeof(T) - padding_start);
	}
}

template <class T> inline constexpr bool has_padding = needs_padding_cleared<CanonicalType<T>>();

// `object` points to a T.
template <class T> void clear_padding([[maybe_unused]] void *object) noexcept
{
	if constexpr (has_padding<T>) {
#if __has_builtin(__builtin_clear_padding)
		__builtin_clear_padding(static_cast<std::remove_cv_t<T> *>(object));
#else
		clear_padding_by_reflection<CanonicalType<T>>(static_cast<char *>(object));
#endif
	}
}

// Copies `value` to memory that is aligned for a T, with zeros as padding.
template <class T> void copy_without_padding(void *destination, const T &value) noexcept
{
	std::memcpy(destination, std::addressof(value), sizeof(T));
	clear_padding<T>(destination);
}

} // namespace topicdev::detail

#endif
