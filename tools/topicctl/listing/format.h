/* SPDX-License-Identifier: MIT */
/* Formats the timestamps and the user and group ids that appear in listings. */
#ifndef TOPICCTL_LISTING_FORMAT_H
#define TOPICCTL_LISTING_FORMAT_H

#include "util/units.h"

/* Returns the time elapsed since @publish_time_ns, or "-" if that is 0. */
struct short_text format_age(uint64_t publish_time_ns);

/* These return the name, or the number if it has no name. format_user() is not thread-safe. */
struct short_text format_user(uint32_t uid);
struct short_text format_group(uint32_t gid);

#endif
