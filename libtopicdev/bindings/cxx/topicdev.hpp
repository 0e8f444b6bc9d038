// SPDX-License-Identifier: MIT
/// topicdev for C++23. The classes own the C library's handles, and have the same thread safety.
/// Failures throw topicdev::Error. Using a moved-from object throws EBADF.
#ifndef TOPICDEV_HPP
#define TOPICDEV_HPP

#include <topicdev.h>

#include <topicdev/cdr.hpp>
#include <topicdev/client.hpp>
#include <topicdev/discovery.hpp>
#include <topicdev/error.hpp>
#include <topicdev/listener.hpp>
#include <topicdev/loan.hpp>
#include <topicdev/node.hpp>
#include <topicdev/options.hpp>
#include <topicdev/publisher.hpp>
#include <topicdev/rate.hpp>
#include <topicdev/sample.hpp>
#include <topicdev/server.hpp>
#include <topicdev/subscriber.hpp>
#include <topicdev/task.hpp>
#include <topicdev/type.hpp>
#include <topicdev/version.hpp>
#include <topicdev/view.hpp>
#include <topicdev/wait.hpp>

#endif
