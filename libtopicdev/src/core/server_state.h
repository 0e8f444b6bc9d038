/* SPDX-License-Identifier: MIT */
#ifndef TD_SERVER_STATE_H
#define TD_SERVER_STATE_H

#include <topicdev/service.h>

#include "handle.h"
#include "pool_cache.h"
#include "service_type.h"

struct td_request {
	struct topicdev_request public;
	struct topicdev_server *server;
	/* Atomic. One while it is open, one for each retain, and one during a node's callback. */
	unsigned int reference_count;
	unsigned int retain_count; /* atomic */
	bool is_open;
	bool is_kept; /* it has ended, but the kernel holds its payload until TOPIC_IOC_CANCEL */
	bool *is_deferred; /* a variable of the node's task during the callback; otherwise NULL */
	struct td_cached_pool *pool; /* NULL unless the payload or the loan is mapped */
	void *loan;
	size_t loan_size;
	void *copy; /* for a copied or converted payload */
	size_t copy_capacity;
	struct td_request *next_free;
	struct td_request *next;
	struct topic_request record __attribute__((aligned(TOPIC_RECORD_ALIGN)));
};

struct topicdev_server {
	struct td_handle handle;
	struct td_service_type type;
	struct td_pool_cache pool_cache;
	struct topic_address address;

	pthread_mutex_t lock; /* protects the lists */
	struct td_request *free_requests;
	struct td_request *requests; /* every allocated one, including free_requests */
};

#endif
