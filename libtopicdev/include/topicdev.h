/* SPDX-License-Identifier: MIT */
/**
 * DOC: Publish/subscribe through /dev/topic
 *
 * This header includes all public headers of libtopicdev. Compile and link with the flags from
 * "pkg-config --cflags --libs topicdev".
 *
 * A function that can fail returns a negative errno value, and topicdev_last_error() then returns
 * an error message. The "Context" section of each function states its thread safety.
 *
 * Handles are not usable in a child process after fork(). In the child, functions that use an
 * inherited handle fail with %-EBADF, and closing the handle only frees its memory.
 *
 * Zero-initialize every options struct. A zero member selects the default, and later releases
 * define new members in place of the reserved ones.
 */
#ifndef TOPICDEV_H
#define TOPICDEV_H

#include <topicdev/base.h>
#include <topicdev/cdr.h>
#include <topicdev/clock.h>
#include <topicdev/convert.h>
#include <topicdev/discovery.h>
#include <topicdev/dmabuf.h>
#include <topicdev/fusion.h>
#include <topicdev/lockstep.h>
#include <topicdev/node.h>
#include <topicdev/node_service.h>
#include <topicdev/packet.h>
#include <topicdev/publisher.h>
#include <topicdev/qos.h>
#include <topicdev/rate.h>
#include <topicdev/schema.h>
#include <topicdev/service.h>
#include <topicdev/status.h>
#include <topicdev/subscriber.h>
#include <topicdev/synchronizer.h>
#include <topicdev/synchronous.h>
#include <topicdev/type.h>
#include <topicdev/uring.h>

#endif
