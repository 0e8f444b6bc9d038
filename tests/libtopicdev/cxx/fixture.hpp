// SPDX-License-Identifier: MIT
// Message types and helpers for the tests that use the module.
#ifndef TESTS_CXX_FIXTURE_HPP
#define TESTS_CXX_FIXTURE_HPP

#include <poll.h>

#include <topicdev.hpp>

#include "harness.hpp"

namespace robot
{

struct Pose {
	int x, y;
};

struct alignas(64) Frame {
	int number;
	char pixels[20000];
};

} // namespace robot

using namespace robot;
using namespace std::chrono_literals;
using namespace topicdev;

inline bool is_ready(int fd, short events)
{
	pollfd descriptor{ fd, events, 0 };

	return poll(&descriptor, 1, 0) == 1 && descriptor.revents & events;
}

template <class T> bool has_error(const T &result, WaitError expected)
{
	return !result && result.error() == expected;
}

#endif
