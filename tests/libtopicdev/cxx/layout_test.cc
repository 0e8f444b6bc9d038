// SPDX-License-Identifier: MIT
// Layout hashes and padding. This program is built with both GCC and Clang, which must agree.
#include <chrono>
#include <cstdint>
#include <string>

#include <topicdev/layout_hash.hpp>
#include <topicdev/padding.hpp>

#include "harness.hpp"

using namespace topicdev::detail;

namespace
{

struct Point {
	double x, y;
};

struct Tagged {
	char tag;
	int16_t value;
};

struct Nested {
	bool valid;
	Tagged items[2];
	std::array<Tagged, 1> more;
	enum class Mode : uint8_t {
	} mode;
	std::chrono::duration<int32_t> age;
	float gain;
	const uint8_t last;
};

struct [[gnu::packed]] Packed {
	char tag;
	double value;
};

struct WithAnonymousUnion {
	int kind;
	union {
		int number;
		float fraction;
	};
};

struct WithBitField {
	unsigned int flag : 1;
};

struct WithBase : Point {
	double z;
};

struct WithVolatile {
	volatile int value;
};

// Returns one digit for each byte of a T: 0 if clear_padding() clears it, and otherwise 1.
template <class T> std::string get_value_mask()
{
	alignas(T) char bytes[sizeof(T)];

	std::memset(bytes, '1', sizeof(bytes));
	clear_padding<T>(bytes);
	for (char &byte : bytes)
		byte = byte ?: '0';
	return std::string(bytes, sizeof(bytes));
}

} // namespace

// Separately built programs compare these hashes, so the values must never change.
TEST(hashes_are_stable)
{
	CHECK(get_layout_hash<Point>() == 0xd9642f7d4df587f2);
	CHECK(get_layout_hash<Nested>() == 0xb6e0a6e992fb3d23);
	CHECK(get_layout_hash<Packed>() == 0x423873713b2fb52d);
}

TEST(hash_depends_on_member_names_types_and_offsets)
{
	struct Swapped {
		double y, x;
	};
	struct Integers {
		int64_t x, y;
	};
	struct Unsigned {
		uint64_t x, y;
	};
	struct Early {
		alignas(8) char first;
		char second;
	};
	struct Late {
		alignas(8) char first;
		alignas(4) char second;
	};
	struct LongFirst {
		float a[4], b[3];
	};
	struct ShortFirst {
		float a[3], b[4];
	};
	struct HoldsPoint {
		Point inner;
	};
	struct HoldsSwapped {
		Swapped inner;
	};

	CHECK(get_layout_hash<Point>() != get_layout_hash<Swapped>());
	CHECK(get_layout_hash<Point>() != get_layout_hash<Integers>());
	CHECK(get_layout_hash<Integers>() != get_layout_hash<Unsigned>());
	CHECK(get_layout_hash<Early>() != get_layout_hash<Late>());
	CHECK(get_layout_hash<LongFirst>() != get_layout_hash<ShortFirst>());
	CHECK(get_layout_hash<HoldsPoint>() != get_layout_hash<HoldsSwapped>());
}

TEST(equivalent_declarations_have_the_same_hash)
{
	struct Builtin {
		long long values[3];
	};
	struct Standard {
		std::array<int64_t, 3> values = { 1, 2, 3 };
	};

	CHECK(get_layout_hash<Builtin>() &&
	      get_layout_hash<Builtin>() == get_layout_hash<Standard>());
}

TEST(unreflectable_types_have_no_hash)
{
	CHECK(!get_layout_hash<int>() && !get_layout_hash<std::chrono::seconds>());
	CHECK(!get_layout_hash<WithAnonymousUnion>() && !get_layout_hash<WithBitField>());
	CHECK(!get_layout_hash<WithBase>() && !get_layout_hash<WithVolatile>());
}

TEST(only_padding_is_cleared)
{
	struct Image {
		char format;
		uint32_t pixels[4096][4096];
	};

	CHECK(!has_padding<Point> && !has_padding<Packed> && has_padding<Image>);
	CHECK(get_value_mask<Tagged>() == "1011");
	CHECK(get_value_mask<Nested>() == "1010111011101110111111111000");
	CHECK(get_value_mask<WithAnonymousUnion>() == "11111111");
	if (is_x87_float<long double>)
		CHECK(get_value_mask<long double>().find('0') == 10);
}
