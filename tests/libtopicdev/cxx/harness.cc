// SPDX-License-Identifier: MIT
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <sys/time.h>
#include <vector>

#include <topicdev/error.hpp>

#include "harness.hpp"

namespace
{

struct Test {
	std::string name;
	void (*function)();
};

std::vector<Test> &get_tests()
{
	static std::vector<Test> tests;

	return tests;
}

void set_alarm_interval(suseconds_t interval_us)
{
	const itimerval timer{ { 0, interval_us }, { 0, interval_us } };

	setitimer(ITIMER_REAL, &timer, nullptr);
}

} // namespace

bool register_test(const char *name, void (*function)()) noexcept
{
	get_tests().push_back({ name, function });
	return true;
}

void check_condition(bool passed, const char *condition, const char *file, int line)
{
	if (!passed)
		throw std::logic_error(file + (":" + std::to_string(line)) + ": " + condition);
}

bool throws_error(int error_number, std::string_view text, const std::function<void()> &function)
{
	try {
		function();
	} catch (const topicdev::Error &error) {
		if (error.code().value() == error_number &&
		    std::string_view(error.what()).contains(text))
			return true;
		std::cout << "# unexpected error: " << error.what() << '\n';
	}
	return false;
}

PeriodicSignal::PeriodicSignal()
{
	struct sigaction action = {};

	action.sa_handler = [](int) {};
	sigaction(SIGALRM, &action, nullptr);
	set_alarm_interval(10000);
}

PeriodicSignal::~PeriodicSignal()
{
	set_alarm_interval(0);
}

int main()
{
	int test_number = 0, status = EXIT_SUCCESS;

	std::cout << "1.." << get_tests().size() << '\n' << std::unitbuf;
	for (const auto &[name, function] : get_tests()) {
		setenv("TOPIC_DOMAIN", ("cxx-test-" + std::to_string(++test_number)).c_str(), 1);
		try {
			function();
		} catch (const std::exception &error) {
			std::cout << "# " << error.what() << "\nnot ";
			status = EXIT_FAILURE;
		}
		std::cout << "ok " << test_number << ' ' << name << '\n';
	}
	return status;
}
