/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_SERVER_FILE_H
#define TOPIC_SERVER_FILE_H

#include "fd.h"
#include "publisher_state.h"

int topic_server_prepare_fd(struct topic_publisher *pub, struct topic_fd *fd);

#endif
