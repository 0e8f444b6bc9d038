/* SPDX-License-Identifier: MIT */
/* The storage and the lifetime of a server's requests. */
#ifndef TD_REQUEST_H
#define TD_REQUEST_H

#include "server_state.h"

/* Returns a request that is not open and has one reference, or NULL if out of memory. */
struct td_request *td_allocate_request(struct topicdev_server *server);

/* Frees the pool buffers of a request that has ended, so that the struct can take another one. */
void td_clear_request(struct td_request *request);

void td_put_request(struct td_request *request);
void td_free_requests(struct topicdev_server *server);

#endif
