/* SPDX-License-Identifier: MIT */
#ifndef TD_PUBLISH_ERROR_H
#define TD_PUBLISH_ERROR_H

#include "publisher_state.h"

/* Fails with the message for the error @code of a publish or a borrow of @size bytes. */
int td_fail_publish(const struct topicdev_publisher *publisher, int code, size_t size);

/* Fails because @size exceeds the max_size of the endpoint @fd. @description is "reply", for example. */
int td_fail_max_size(int fd, const char *topic, const char *description, size_t size);

#endif
