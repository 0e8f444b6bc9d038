// SPDX-License-Identifier: MIT
// Test registration and assertions. The kselftest harness does not compile as C++.
#ifndef TESTS_CXX_HARNESS_HPP
#define TESTS_CXX_HARNESS_HPP

#include <functional>
#include <string_view>

// Defines a test. main() runs the tests in sequence, each in its own domain, and prints TAP.
#define TEST(name)                                                        \
	static void name();                                               \
	static const bool name##_registered = register_test(#name, name); \
	static void name()

#define CHECK(...) check_condition(bool(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

// Checks that the statement throws topicdev::Error with `error_number`, and `text` in its message.
#define CHECK_THROWS(error_number, text, ...) \
	CHECK(throws_error(error_number, text, [&] { __VA_ARGS__; }))

bool register_test(const char *name, void (*function)()) noexcept;
void check_condition(bool passed, const char *condition, const char *file, int line);
bool throws_error(int error_number, std::string_view text, const std::function<void()> &function);

// While it exists, SIGALRM interrupts blocking calls every few milliseconds.
class PeriodicSignal
{
public:
	PeriodicSignal();
	~PeriodicSignal();
};

#endif
