// SPDX-License-Identifier: MIT
// Compile-time access to the names, types and offsets of a struct's members.
//
// It uses structured binding packs, a C++26 feature that GCC 16 and Clang 21 also accept in C++23.
// With an older compiler, no type is reflectable.
#ifndef TOPICDEV_REFLECTION_HPP
#define TOPICDEV_REFLECTION_HPP

#include <array>
#include <cstddef>
#include <source_location>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace topicdev::detail
{

// Describes std::array<T, N> as T[N], which has the same layout, and removes cv-qualifiers.
template <class T> struct Canonical : std::type_identity<T> {
};
template <class T> using CanonicalType = typename Canonical<std::remove_cv_t<T>>::type;
template <class T, size_t Size>
	requires(Size > 0)
struct Canonical<std::array<T, Size>> : std::type_identity<T[Size]> {
};

template <class T> struct Member {
	using Type = CanonicalType<T>;

	std::string_view name;
	size_t offset;
};

#if __has_builtin(__builtin_structured_binding_size)

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wc++26-extensions"
#pragma GCC diagnostic ignored "-Waddress-of-packed-member"

// Gives the members of T constant addresses, without constructing a T.
template <class T> union Placeholder {
	constexpr Placeholder() : active()
	{
	}

	char active;
	char bytes[sizeof(T) + 1];
	T value;
};

template <class T> inline constexpr Placeholder<T> placeholder;

// Returns a tuple of pointers to the members, or nullptr if a member is a reference, is
// volatile, or has no address or no size.
template <class T> consteval auto get_member_addresses()
{
	auto &[... members] = placeholder<T>.value;

	if constexpr (((!std::is_reference_v<decltype(members)> &&
			!std::is_volatile_v<decltype(members)> &&
			requires {
				&members;
				sizeof(members);
			}) &&
		       ...))
		return std::tuple<decltype(&members)...>(&members...);
	else
		return nullptr;
}

// The signature of this function ends with the path of the member, such as "&value.x]".
template <auto Address> consteval auto get_member_name()
{
	constexpr auto is_identifier_character = [](unsigned char character) {
		return character == '_' || (character >= '0' && character <= '9') ||
		       (character >= 'A' && character <= 'Z') ||
		       (character >= 'a' && character <= 'z') || character >= 0x80;
	};
	const std::string_view signature = std::source_location::current().function_name();
	size_t end = signature.size();

	while (!is_identifier_character(signature[end - 1]))
		end--;
	size_t start = end;

	while (is_identifier_character(signature[start - 1]))
		start--;
	return signature.substr(start, end - start);
}

inline constexpr size_t unknown_offset = -1;

// A constant expression cannot subtract pointers of different types, but it can compare them. The
// search starts at `next_offset`, the end of the previous member, and so covers only padding.
template <class T, class MemberType>
consteval size_t find_member_offset(MemberType *address, size_t &next_offset)
{
	constexpr size_t max_alignment = 4096;

	for (size_t offset = next_offset;
	     offset <= sizeof(T) && offset - next_offset < max_alignment; offset++) {
		if (static_cast<const volatile void *>(address) == &placeholder<T>.bytes[offset]) {
			next_offset = offset + sizeof(MemberType);
			return offset;
		}
	}
	return unknown_offset;
}

template <class T, size_t... Index> consteval auto describe_members(std::index_sequence<Index...>)
{
	[[maybe_unused]] constexpr auto addresses = get_member_addresses<T>();
	[[maybe_unused]] size_t next_offset = 0;

	return std::tuple{ Member<std::remove_reference_t<decltype(*std::get<Index>(addresses))>>{
		get_member_name<std::get<Index>(addresses)>(),
		find_member_offset<T>(std::get<Index>(addresses), next_offset) }... };
}

// A tuple with one Member for each member of T, in declaration order.
template <class T>
inline constexpr auto members_of =
	describe_members<T>(std::make_index_sequence<__builtin_structured_binding_size(T)>());

// False for a type with private members, anonymous unions, bit-fields or overlapping members.
template <class T>
concept Reflectable =
	std::is_class_v<T> && !requires { std::tuple_size<T>::value; } &&
	requires { __builtin_structured_binding_size(T); } &&
	!std::is_null_pointer_v<decltype(get_member_addresses<T>())> &&
	std::apply([](auto... member) { return ((member.offset != unknown_offset) && ...); },
		   members_of<T>);

#pragma GCC diagnostic pop

#else

template <class T> inline constexpr std::tuple<> members_of;

template <class T>
concept Reflectable = false;

#endif

// Calls `function` with the Member of each member of T.
template <Reflectable T, class Function> constexpr void for_each_member(Function &&function)
{
	std::apply([&](auto... member) { (function(member), ...); }, members_of<T>);
}

} // namespace topicdev::detail

#endif
