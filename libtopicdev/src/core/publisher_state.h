/* SPDX-License-Identifier: MIT */
#ifndef TD_PUBLISHER_STATE_H
#define TD_PUBLISHER_STATE_H

#include <pthread.h>

#include <linux/topic.h>
#include <topicdev/publisher.h>

#include "credit.h"
#include "handle.h"
#include "pool.h"
#include "schema/msg_type.h"

struct td_loan {
	struct topicdev_loan public;
	struct topicdev_publisher *publisher;
	uint32_t id; /* 0 for a private loan; see publisher_conversion.h */
	uint32_t capacity;
	bool has_struct; /* topicdev_borrow_initialized() stored the defaults in it */
};

struct td_dmabuf_table {
	struct td_msg_type topic_type;
	bool is_overaligned;
	size_t sizes[TOPIC_MAX_DMABUFS]; /* atomic; 0 for an index that is not registered */
};

struct topicdev_publisher {
	struct td_handle handle;
	struct td_credit credit;
	/* Borrowed by the last commit, so that the next borrow needs no system call. Atomic. */
	struct td_loan *spare_loan;
	uint32_t fixed_size;
	uint32_t max_size;
	bool may_block;
	bool converts; /* the topic has the other encoding of type */
	bool rewrites_messages; /* it converts, or type is a struct with unused bytes to clear */
	struct td_msg_type type;
	uint64_t private_loan_mask
		__attribute__((aligned(8))); /* the loans in use, if it converts */
	struct td_pool pool;
	pthread_mutex_t pool_lock; /* also serializes the changes to dmabufs */
	struct td_dmabuf_table *dmabufs; /* atomic; NULL until the first registration */
	struct topic_address address;
	struct td_loan loans[TOPIC_MAX_LOANS];
};

#endif
