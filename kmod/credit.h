/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_CREDIT_H
#define TOPIC_CREDIT_H

#include "publisher_state.h"

long topic_credit_ioctl(struct topic_publisher *pub, void __user *argp, size_t size);
void topic_release_submission(struct topic_publisher *pub);

#endif
