/* SPDX-License-Identifier: MIT */
/* Keeping stale data out of the unused bytes of the plain structs that a publisher sends. */
#ifndef TD_PLAIN_STRUCT_H
#define TD_PLAIN_STRUCT_H

#include "publisher_state.h"

/* Holds the cleared copies of one call's messages. Small ones need no allocation. */
struct td_struct_copies {
	void *allocation;
	struct {
		struct topicdev_outgoing message;
		unsigned char data[4096];
	} storage;
};

/*
 * Clears the unused bytes of each initialized loan in place. If another message has nonzero unused
 * bytes, points @messages to cleared copies in @copies. The caller frees @copies->allocation, also
 * after a failure.
 */
int td_clear_outgoing_structs(const struct topicdev_publisher *publisher,
			      const struct topicdev_outgoing **messages, size_t count,
			      struct td_struct_copies *copies);

#endif
