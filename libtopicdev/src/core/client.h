/* SPDX-License-Identifier: MIT */
#ifndef TD_CLIENT_H
#define TD_CLIENT_H

#include <topicdev/service.h>

/*
 * Returns a descriptor that is readable while the library holds outcomes that have left the kernel's
 * queue. topicdev_client_fd() is an epoll set of this descriptor and topicdev_client_peer_fd().
 */
int td_client_get_event_fd(struct topicdev_client *client);

#endif
