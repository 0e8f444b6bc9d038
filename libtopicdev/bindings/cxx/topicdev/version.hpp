// SPDX-License-Identifier: MIT
// The version of the library.
#ifndef TOPICDEV_VERSION_HPP
#define TOPICDEV_VERSION_HPP

#include <string_view>

#include <topicdev/base.h>

namespace topicdev
{

/// Returns the version of the library that is loaded at run time, as "MAJOR.MINOR.PATCH".
inline std::string_view get_version() noexcept
{
	return topicdev_version();
}

} // namespace topicdev

#endif
