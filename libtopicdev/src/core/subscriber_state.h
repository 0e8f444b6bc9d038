/* SPDX-License-Identifier: MIT */
#ifndef TD_SUBSCRIBER_STATE_H
#define TD_SUBSCRIBER_STATE_H

#include <linux/topic.h>
#include <topicdev/convert.h>
#include <topicdev/dmabuf.h>

#include "dmabuf_cache.h"
#include "handle.h"
#include "pool.h"
#include "schema/msg_type.h"

struct td_held_frame {
	struct topicdev_frame public; /* plane_count is 0 until the planes are open */
	struct td_dmabuf *dmabufs[TOPIC_MAX_PLANES];
	uint64_t layout; /* see bulk_array.h */
	unsigned int readers; /* a bit for each CPU access that has begun */
	char *copy; /* for a payload with the planes' bytes; kept for the next frame */
	size_t copy_capacity;
};

/* The value of td_message_slot.busy for a frame, so that releasing other messages needs no test. */
#define TD_SLOT_FRAME 2

/* Storage for a received message. A subscriber's slots form a circular list that only grows. */
struct td_message_slot {
	struct topicdev_message public;
	union {
		uint8_t payload[TOPIC_INLINE_SIZE];
		struct topic_reference reference;
	} __attribute__((aligned(TOPIC_RECORD_ALIGN)));
	struct topicdev_subscriber *subscriber;
	struct td_message_slot *next;
	void *copy; /* for a larger payload from the submission ring; allocated on first use */
	uint32_t ticket; /* 0 for a payload in @copy */
	uint8_t busy; /* a bool or TD_SLOT_FRAME; cleared by whichever thread releases the message */
	void *converted; /* the buffer of topicdev_convert() */
	size_t converted_capacity;
	struct td_held_frame frame;
};

/* The part of the queue that is in the submission ring, valid for the subscriber's turn. */
struct td_pending {
	struct topic_pending grant; /* grant.limit is 0 if no entries can be pending */
	uint32_t base; /* the position of the first entry */
	uint32_t size_range; /* grant.max_size - grant.min_size */
	uint32_t fast_path_limit; /* min(peak, grant.depth): a backlog up to this needs no check */
	uint32_t peak;

	/* For take_in_run(). A run is a sequence of consecutive entries that fit in a slot. */
	uint32_t run_limit; /* fast_path_limit, but 0 until the first entry has been taken */
	uint32_t run_index; /* position - base */
	int64_t run_size_range; /* size_range limited to a slot; negative if no entry fits */
	const struct topic_submission *ring; /* NULL until it is mapped */
};

/* How the messages of the current topic become the subscriber's type. */
enum td_conversion {
	TD_CONVERSION_NONE,
	TD_CONVERSION_FRAMES, /* the type needs none, but the topic has frames */
	TD_CONVERSION_UNDECIDED, /* the topic's type has not been examined yet */
	TD_CONVERSION_ACTIVE,
	TD_CONVERSION_IMPOSSIBLE, /* this has been reported, and messages are discarded */
};

struct td_frame_options {
	bool handles_dmabufs;
	bool appends_planes;
	bool allows_unaligned;
};

struct topicdev_subscriber {
	struct td_handle handle;

	/* Used only by the receiving thread */
	const struct topic_ring *ring;
	struct topic_cursor *cursor;
	struct td_message_slot *slot; /* the most recently used slot */
	uint32_t position;
	uint32_t head; /* cached copy of ring->head */
	uint32_t last_sleep_position;
	uint32_t turn; /* the ring->turn for which position and pending are valid */
	uint32_t slot_mask;
	uint64_t next_ordinal;
	uint32_t tickets_taken;
	struct td_pending pending;
	struct td_pool pool;
	bool populated; /* real-time use: a receive must not map the submission ring */
	bool skips_slot_fast_path; /* the queue evicts, or needs_general_path is set */
	union {
		struct {
			uint8_t conversion; /* enum td_conversion */
			bool in_lockstep; /* ring->lockstep, when it was last read */
		};
		uint16_t needs_general_path; /* tests both in one instruction */
	};
	bool is_group_member; /* the ring is empty until td_take_from_group() fills it */
	bool has_reader; /* an io_uring reader is open */

	/* Updated atomically by any thread. Also the index of the next entry in cursor->releases. */
	uint32_t tickets_released;

	uint32_t release_mask;
	uint32_t max_held;
	int64_t spin_ns;
	bool evicts;
	bool blocks;
	bool follows_close;
	bool follows_replacement;
	uint64_t untaken_loss_count; /* for topicdev_subscriber_take_loss() */
	size_t ring_size;
	size_t cursor_size;
	struct topic_address address;
	struct topic_contract required_contract;
	char group_name[TOPIC_LABEL_SIZE];

	struct td_frame_options frame_options;
	struct td_dmabuf_cache dmabuf_cache;

	struct td_msg_type type;
	bool converts_definitions; /* the option convert */
	struct topicdev_converter *converter;
	/* A message that failed to convert in the middle of a batch. The next receive reports it. */
	const struct topicdev_message *deferred_message;
	uint64_t carried_loss_count; /* from the lost members of messages that failed to convert */

	/* Used in lockstep sessions */
	uint64_t session_id; /* the last one seen */
	uint64_t node_session_id; /* the one in which a node's callback has last received */
	bool has_ended; /* a receive has returned the end of the stream */
};

#endif
