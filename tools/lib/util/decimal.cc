// SPDX-License-Identifier: MIT
/*
 * This file is C++ for std::to_chars(). With libc, the shortest representation can only be found
 * by trying each precision, which is many times slower.
 */
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "decimal.h"

static bool needs_exponent(double number)
{
	double magnitude = std::fabs(number);

	return magnitude != 0 && (magnitude < 1e-4 || magnitude >= 1e15);
}

template <typename Real> static decimal format_shortest(Real number)
{
	decimal result = {};
	auto format =
		needs_exponent(number) ? std::chars_format::scientific : std::chars_format::fixed;

	std::to_chars(result.text, result.text + sizeof(result.text) - 1, number, format);
	return result;
}

decimal decimal_from_double(double number)
{
	return format_shortest(number);
}

decimal decimal_from_float(float number)
{
	decimal result = format_shortest(number);

	/*
	 * JSON parsers read a double, which is then narrowed to a float. That double rounding
	 * changes a few values, such as 7.038531e-26, so those need more digits.
	 */
	if (needs_exponent(number) && static_cast<float>(strtod(result.text, nullptr)) != number)
		return decimal_from_double(number);
	return result;
}

size_t decimal_put_integer(char *out, uint64_t number)
{
	return std::to_chars(out, out + DECIMAL_INTEGER_DIGITS, number).ptr - out;
}
