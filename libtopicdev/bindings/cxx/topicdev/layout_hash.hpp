// SPDX-License-Identifier: MIT
// The layout hash of a plain C++ struct, which has no schema.
#ifndef TOPICDEV_LAYOUT_HASH_HPP
#define TOPICDEV_LAYOUT_HASH_HPP

#include <cstdint>

#include <topicdev/reflection.hpp>

namespace topicdev::detail
{

// 64-bit FNV-1a. Programs compare the result, so neither the algorithm nor its input may change.
class LayoutHasher
{
public:
	template <class T> constexpr void add_type()
	{
		add_number(sizeof(T));
		if constexpr (std::is_enum_v<T>) {
			add_text(get_kind<std::underlying_type_t<T>>());
		} else if constexpr (std::is_array_v<T>) {
			add_text("array");
			add_type<CanonicalType<std::remove_extent_t<T>>>();
		} else if constexpr (Reflectable<T>) {
			add_text("struct");
			for_each_member<T>([&]<class Field>(Field member) {
				add_text(member.name);
				add_number(member.offset);
				add_type<typename Field::Type>();
			});
			add_text("end");
		} else {
			add_text(get_kind<T>());
		}
	}
	constexpr uint64_t get_value() const
	{
		return value;
	}

private:
	template <class T> static constexpr std::string_view get_kind()
	{
		if (std::is_same_v<T, bool>)
			return "bool";
		if (std::is_same_v<T, char>)
			return "char";
		if (std::is_integral_v<T>)
			return std::is_signed_v<T> ? "int" : "uint";
		return std::is_floating_point_v<T> ? "float" : "opaque";
	}
	constexpr void add_byte(unsigned char byte)
	{
		value = (value ^ byte) * 0x100000001b3;
	}
	constexpr void add_number(uint64_t number)
	{
		for (int shift = 0; shift < 64; shift += 8)
			add_byte(static_cast<unsigned char>(number >> shift));
	}
	constexpr void add_text(std::string_view text)
	{
		for (const char character : text)
			add_byte(static_cast<unsigned char>(character));
		add_byte(0);
	}

	uint64_t value = 0xcbf29ce484222325;
};

// Hashes the name, offset and type of every member of T, or returns 0 if T is not reflectable.
template <class T> consteval uint64_t get_layout_hash()
{
	LayoutHasher hasher;

	if (!Reflectable<T>)
		return 0;
	hasher.add_type<T>();
	return hasher.get_value();
}

} // namespace topicdev::detail

#endif
