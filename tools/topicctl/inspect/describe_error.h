/* SPDX-License-Identifier: MIT */
#ifndef TOPICCTL_DESCRIBE_ERROR_H
#define TOPICCTL_DESCRIBE_ERROR_H

/* Reports @err from a look-up of @topic_name, and returns EXIT_FAILURE. */
int report_describe_error(const char *topic_name, int err);

#endif
