/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * Publish/subscribe and request/reply through /dev/topic.
 *
 * Structures have no holes and one layout for 32- and 64-bit processes. The argument of an ioctl
 * may grow at its end: the kernel takes the size from the command, and unknown trailing bytes must
 * be zero, as must reserved fields and unknown flags. Strings end with a NUL. Times and deadlines
 * are nanoseconds of CLOCK_MONOTONIC.
 */
#ifndef _UAPI_LINUX_TOPIC_H
#define _UAPI_LINUX_TOPIC_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define TOPIC_ABI_VERSION 2

/* Sizes of strings, with their NUL. */
#define TOPIC_DOMAIN_SIZE 64
#define TOPIC_NAME_SIZE 256
#define TOPIC_ENCODING_SIZE 32
#define TOPIC_LABEL_SIZE 64

#define TOPIC_DEFAULT_DEPTH 256
#define TOPIC_DEFAULT_MAX_HELD 8
#define TOPIC_DEFAULT_LOANS 8
#define TOPIC_DEFAULT_MODE 0644
#define TOPIC_DEFAULT_SERVICE_MODE 0600
#define TOPIC_DEFAULT_BACKLOG 64

#define TOPIC_MAX_ALIGNMENT 4096
#define TOPIC_MAX_BACKLOG 4096
#define TOPIC_MAX_BATCH 65536
#define TOPIC_MAX_DEPARTED_HISTORIES 32
#define TOPIC_MAX_LOANS 64
/* Of one publisher, and of one message. */
#define TOPIC_MAX_DMABUFS 64
#define TOPIC_MAX_PLANES 4
/* The greatest depth of a client, and the most requests that one server holds. */
#define TOPIC_MAX_CALLS 1024
#define TOPIC_MAX_SCHEMA (4 << 20)

/**
 * struct topic_address - where a topic is found
 * @domain: its domain; the default one is empty
 * @name: its name or, in a &struct topic_filter, the start of its name
 */
struct topic_address {
	char domain[TOPIC_DOMAIN_SIZE];
	char name[TOPIC_NAME_SIZE];
};

/**
 * struct topic_label - the names of a publisher or a subscriber in listings
 * @name: its own name; the name of the process if empty
 * @node: the node that it belongs to, if any
 */
struct topic_label {
	char name[TOPIC_LABEL_SIZE];
	char node[TOPIC_LABEL_SIZE];
};

/* The fields of a contract, as bits. The first five and the layout hash describe the type. */
#define TOPIC_FIELD_TYPE (1U << 0)
#define TOPIC_FIELD_ENCODING (1U << 1)
#define TOPIC_FIELD_FIXED_SIZE (1U << 2)
#define TOPIC_FIELD_ALIGNMENT (1U << 3)
#define TOPIC_FIELD_TYPE_HASH (1U << 4)
#define TOPIC_FIELD_MAX_SIZE (1U << 5)
#define TOPIC_FIELD_MULTI_PUBLISHER (1U << 6)
#define TOPIC_FIELD_BLOCKING (1U << 7)
#define TOPIC_FIELD_HISTORY (1U << 8)
#define TOPIC_FIELD_LOANS (1U << 9)
#define TOPIC_FIELD_CEILING (1U << 10)
#define TOPIC_FIELD_OWNER (1U << 11)
#define TOPIC_FIELD_GROUP (1U << 12)
#define TOPIC_FIELD_MODE (1U << 13)
#define TOPIC_FIELD_CLOCK (1U << 14)
#define TOPIC_FIELD_LAYOUT_HASH (1U << 15)
/* Only in a request. */
#define TOPIC_FIELD_ALTERNATE_HASH (1U << 16)
/* Always compared: a request that does not set it asks for a topic. */
#define TOPIC_FIELD_SERVICE (1U << 17)

/**
 * enum topic_clock - the clock of a topic's source times
 * @TOPIC_CLOCK_UNIX: CLOCK_REALTIME; the default
 * @TOPIC_CLOCK_MONOTONIC: the host's CLOCK_MONOTONIC, which is also the clock of publish times
 * @TOPIC_CLOCK_DEVICE: a clock that has no known relation to the other two
 */
enum topic_clock {
	TOPIC_CLOCK_UNIX = 1,
	TOPIC_CLOCK_MONOTONIC,
	TOPIC_CLOCK_DEVICE,
};

/**
 * struct topic_contract - the immutable properties of a topic
 * @fields: the TOPIC_FIELD_* that the caller sets. The others must be zero; they accept what is
 *	there, or take their default. The kernel returns all of them set.
 * @fixed_size: the size of every message, or 0 if sizes vary
 * @max_size: the largest message, or 0 for the module's limit
 * @alignment: of each payload in memory: a power of two, or 0 for no requirement
 * @multi_publisher: 1 if several publishers may attach
 * @blocking: 1 if subscribers may use TOPIC_POLICY_BLOCK
 * @history: how many messages of each publisher are kept for late subscribers
 * @loans: how many of the largest messages @ceiling keeps for the publishers
 * @owner: user id; the creator's by default
 * @group: group id; the creator's by default
 * @mode: as for a file: reading subscribes, writing publishes
 * @clock: &enum topic_clock
 * @type_hash: identifies the type's definition
 * @ceiling: the most bytes of buffers that may be in use, or 0 for no bound but quotas. Only
 *	a passive or weak subscriber's earlier buffers, or its one message, can exceed @ceiling.
 * @layout_hash: identifies the fields of a type that has no definition. A topic that has 0 here
 *	accepts any value.
 * @alternate_hash: in a request, the hash of the same type in another encoding. For a topic with
 *	this @type_hash, @encoding, @fixed_size, @alignment and the hashes are not compared. A
 *	topic's own contract has 0.
 * @service: 1 for a service, whose publishers are servers and whose subscribers are clients.
 *	@fixed_size, @alignment, @blocking, @history and @ceiling must then be 0.
 * @reserved: zero
 * @type: the type's name
 * @encoding: how payloads and the schema are encoded
 */
struct topic_contract {
	__u32 fields;
	__u32 fixed_size;
	__u32 max_size;
	__u32 alignment;
	__u32 multi_publisher;
	__u32 blocking;
	__u32 history;
	__u32 loans;
	__u32 owner;
	__u32 group;
	__u32 mode;
	__u32 clock;
	__aligned_u64 type_hash;
	__aligned_u64 ceiling;
	__aligned_u64 layout_hash;
	__aligned_u64 alternate_hash;
	__u32 service;
	__u32 reserved[3];
	char type[TOPIC_NAME_SIZE];
	char encoding[TOPIC_ENCODING_SIZE];
};

/* Replace the caller's own topic if the contract conflicts and only weak publishers are left. */
#define TOPIC_CREATE_REPLACE (1U << 0)
/* Start as after TOPIC_IOC_ENABLE with 0. */
#define TOPIC_CREATE_DISABLED (1U << 1)
/* Wait for free space in each reject-newest queue, passive or not, as in a blocking one. */
#define TOPIC_CREATE_WAIT_REJECTING (1U << 2)
/* Wait for free space in each active subscriber's queue, whatever its policy. */
#define TOPIC_CREATE_WAIT_ACTIVE (1U << 3)
/*
 * As TOPIC_CREATE_REPLACE, but only if each subscriber that keeps the topic alive has
 * TOPIC_SUB_REATTACHES and would be admitted by the new topic.
 */
#define TOPIC_CREATE_AUTO_REPLACE (1U << 4)
/*
 * Never keep another publisher from starting. It may replace the topic in spite of this publisher
 * and, if this one created the topic, needs only write permission for that. A topic that has had
 * only weak publishers needs no permission once they have left.
 */
#define TOPIC_CREATE_WEAK (1U << 5)

/**
 * struct topic_create - find or create a topic, and become its publisher
 * @address: the topic
 * @label: the publisher
 * @contract: in, the required fields. Out, the topic's own, also if it refuses the caller.
 * @schema: for a new topic, a pointer to bytes that the kernel keeps and does not read. By
 *	convention they are the schema's name, a NUL and the schema.
 * @schema_size: their count
 * @flags: TOPIC_CREATE_*
 * @conflict: out, the TOPIC_FIELD_* that differs, or 0
 * @reserved: zero
 */
struct topic_create {
	struct topic_address address;
	struct topic_label label;
	struct topic_contract contract;
	__aligned_u64 schema;
	__u32 schema_size;
	__u32 flags;
	__u32 conflict;
	__u32 reserved;
};

/**
 * enum topic_policy - how a full queue handles a new message
 * @TOPIC_POLICY_REJECT_NEWEST: the message is refused
 * @TOPIC_POLICY_DROP_OLDEST: the oldest messages are evicted until the new one fits
 * @TOPIC_POLICY_KEEP_LATEST: all queued messages are evicted
 * @TOPIC_POLICY_BLOCK: the publisher waits
 */
enum topic_policy {
	TOPIC_POLICY_REJECT_NEWEST,
	TOPIC_POLICY_DROP_OLDEST,
	TOPIC_POLICY_KEEP_LATEST,
	TOPIC_POLICY_BLOCK,
};

/* Keep no topic alive, and stay out of publish results and peer events. */
#define TOPIC_SUB_PASSIVE (1U << 0)
/* read() returns a ticket and a reference for a payload in the pool, and does not copy it. */
#define TOPIC_SUB_BY_REFERENCE (1U << 1)
/* Be offered one message after each TOPIC_IOC_ARM, and no others. */
#define TOPIC_SUB_ONE_SHOT (1U << 2)
/* Be counted by publishers, but keep no topic alive and take at most a fair share of a ceiling. */
#define TOPIC_SUB_WEAK (1U << 3)
/* The subscriber handles TOPIC_STATE_DETACHED, so TOPIC_CREATE_AUTO_REPLACE may cause that. */
#define TOPIC_SUB_REATTACHES (1U << 4)
/* Accept messages with dma-bufs, which other queues reject. Needs TOPIC_SUB_BY_REFERENCE. */
#define TOPIC_SUB_DMABUFS (1U << 5)
/* Only in a status: the entry is a queue group's shared queue, or a client of a service. */
#define TOPIC_SUB_GROUP (1U << 30)
#define TOPIC_SUB_CLIENT (1U << 31)

/* As max_bytes: an eighth of the ceiling or quota, even if that is too little for the depth. */
#define TOPIC_FAIR_SHARE (~0ULL)

/**
 * struct topic_queue_config - a subscriber's queue
 * @flags: TOPIC_SUB_*
 * @policy: &enum topic_policy
 * @depth: the queue's capacity in messages; 0 for the default
 * @max_held: how many pool messages may be held without reducing the queue's capacity; 0 for the
 *	default
 * @history: how many of each publisher's kept messages to start with, at most
 * @min_depth: if not 0, replaces @depth when the subscriber's process already holds an eighth of
 *	its user's quota. At most @depth.
 * @max_bytes: the bound on pool buffers, queued and held together. With 0, it is what @depth
 *	needs at the topic's max_size if both are set, and otherwise TOPIC_FAIR_SHARE. Only the
 *	former is reserved in the subscriber's quota, unless the subscriber is passive.
 * @max_frames: the bound on messages with dma-bufs, queued and held together, up to
 *	TOPIC_MAX_DMABUFS. With 0, it is half of the publisher's frames, rounded up, and at most 2
 *	if the subscriber is passive. Unless the policy is TOPIC_POLICY_BLOCK, a message that has
 *	the publisher's last idle buffers goes only to an active subscriber that then pins at most
 *	two.
 * @reserved: zero
 */
struct topic_queue_config {
	__u32 flags;
	__u32 policy;
	__u32 depth;
	__u32 max_held;
	__u32 history;
	__u32 min_depth;
	__aligned_u64 max_bytes;
	__u32 max_frames;
	__u32 reserved[3];
};

/**
 * struct topic_subscribe - subscribe to a topic, which need not exist yet
 * @address: the topic
 * @label: the subscriber
 * @contract: in, what the subscriber requires. Out, the topic's own if it refuses the caller.
 * @queue: the queue
 * @conflict: out, the TOPIC_FIELD_* that differs, or 0
 * @schema_size: bytes at @schema
 * @schema: a pointer to the schema of the required type, for TOPIC_IOC_DESCRIBE_REQUIRED
 * @group: the queue group to join, or empty. @queue then describes the group's shared queue, except
 *	for max_held. A group refuses a member that has another depth or policy with EEXIST, and
 *	one of another user with EACCES unless that user may publish.
 */
struct topic_subscribe {
	struct topic_address address;
	struct topic_label label;
	struct topic_contract contract;
	struct topic_queue_config queue;
	__u32 conflict;
	__u32 schema_size;
	__aligned_u64 schema;
	char group[TOPIC_LABEL_SIZE];
};

/**
 * struct topic_refusal - why a topic has refused a subscriber that was waiting or reattaching
 * @error: a positive errno; 0 if the subscriber was never refused
 * @conflict: the TOPIC_FIELD_* that differs, or 0
 * @contract: the contract of the refusing topic
 */
struct topic_refusal {
	__u32 error;
	__u32 conflict;
	struct topic_contract contract;
};

/**
 * struct topic_message - one message to publish
 * @data: a pointer to the payload; 0 with @loan
 * @source_time_ns: passed on to subscribers; 0 for none
 * @size: of the payload
 * @loan: the loan that holds the payload, or 0
 */
struct topic_message {
	__aligned_u64 data;
	__aligned_u64 source_time_ns;
	__u32 size;
	__u32 loan;
};

/**
 * struct topic_result - the result of one publish call, excluding passive subscribers
 * @sequence: of the last published message
 * @delivered: the number of deliveries to queues
 * @rejected: the number of rejections by queues. matched = @delivered + @rejected.
 */
struct topic_result {
	__aligned_u64 sequence;
	__u32 delivered;
	__u32 rejected;
};

/* Fail with EAGAIN rather than wait for a blocking subscriber, as O_NONBLOCK does. */
#define TOPIC_PUBLISH_NOWAIT (1U << 0)
/* After all messages are published, take a loan. */
#define TOPIC_PUBLISH_LOAN (1U << 1)
/* The messages are old: offer them only to subscribers that asked for history, and never wait. */
#define TOPIC_PUBLISH_HISTORY (1U << 2)

/**
 * struct topic_publish - publish messages in order, take a loan, or both
 * @messages: a pointer to an array of &struct topic_message
 * @deadline_ns: when to stop waiting for a blocking subscriber; 0 for never
 * @count: of @messages
 * @flags: TOPIC_PUBLISH_*
 * @result: out
 * @loan_size: with TOPIC_PUBLISH_LOAN, in, the bytes requested; out, the bytes lent
 * @loan: out, the new loan, from 1 to TOPIC_MAX_LOANS; 0 if messages were published but no
 *	loan was made
 * @loan_offset: out, where the loan lies in the pool; a multiple of the page size
 *
 * The ioctl returns the number of messages published, and fails only if none was published.
 */
struct topic_publish {
	__aligned_u64 messages;
	__aligned_u64 deadline_ns;
	__u32 count;
	__u32 flags;
	struct topic_result result;
	__u32 loan_size;
	__u32 loan;
	__aligned_u64 loan_offset;
};

/**
 * struct topic_populate - preallocate the pool's memory
 * @size: the size of the messages to prepare for
 * @count: how many buffers of that size to have idle
 */
struct topic_populate {
	__u32 size;
	__u32 count;
};

/**
 * struct topic_record - the header of a received message
 * @sequence: its index among the topic's messages, from 0; for a client, &topic_call.id
 * @ordinal: its index among those offered to this subscriber, from 0. A gap is a loss.
 * @publish_time_ns: when it was published
 * @source_time_ns: from the publisher; 0 for none
 * @outcome: for a client, 0 for a reply or else a positive errno; see &struct topic_call
 * @publisher: the publisher's id; for a client, that of the server that took the call, or 0
 * @size: of the payload
 * @ticket: 0 if the payload follows, padded with zeros to TOPIC_RECORD_ALIGN. Otherwise a &struct
 *	topic_reference follows, and the payload is held until this is in &topic_cursor.releases.
 */
struct topic_record {
	__aligned_u64 sequence;
	__aligned_u64 ordinal;
	__aligned_u64 publish_time_ns;
	union {
		__aligned_u64 source_time_ns;
		__aligned_u64 outcome;
	};
	__aligned_u64 publisher;
	__u32 size;
	__u32 ticket;
};

/**
 * struct topic_reference - a payload in the pool
 * @offset: from TOPIC_MMAP_POOL; a multiple of 128 and of the topic's alignment
 * @plane_count: the number of the message's dma-bufs. If it is not 0, a &struct topic_frame lies at
 *	@offset + TOPIC_FRAME_OFFSET.
 * @reserved: zero
 */
struct topic_reference {
	__aligned_u64 offset;
	__u32 plane_count;
	__u32 reserved;
};

/**
 * struct topic_plane - the part of a dma-buf that belongs to a message
 * @id: identifies the registration, and is never reused; set by the kernel
 * @offset: of the plane in the dma-buf
 * @size: of the plane
 * @index: from the publisher's TOPIC_IOC_REGISTER_DMABUF
 */
struct topic_plane {
	__aligned_u64 id;
	__aligned_u64 offset;
	__u32 size;
	__u32 index;
};

/* The largest payload of a message that has dma-bufs. */
#define TOPIC_FRAME_OFFSET 3968

/**
 * struct topic_frame - the dma-bufs of a message
 * @registered: a bit for each index that the publisher has in use; set by the kernel. A subscriber
 *	can close its descriptors for the other indexes.
 * @layout: from the publisher, and not read by the kernel: how the planes and the payload combine
 * @planes: &topic_reference.plane_count of them
 */
struct topic_frame {
	__aligned_u64 registered;
	__aligned_u64 layout;
	struct topic_plane planes[TOPIC_MAX_PLANES];
};

/**
 * struct topic_publish_frame - publish a message with dma-bufs
 * @message: the payload, which cannot be a loan
 * @deadline_ns: as in &struct topic_publish
 * @flags: TOPIC_PUBLISH_NOWAIT
 * @plane_count: from 1 to TOPIC_MAX_PLANES
 * @frame: in
 * @result: out
 *
 * A topic that keeps history refuses this with EOPNOTSUPP.
 */
struct topic_publish_frame {
	struct topic_message message;
	__aligned_u64 deadline_ns;
	__u32 flags;
	__u32 plane_count;
	struct topic_frame frame;
	struct topic_result result;
};

/**
 * struct topic_open_plane - get a close-on-exec descriptor for a dma-buf of a held message
 * @ticket: of the message
 * @plane: an index below its plane_count
 */
struct topic_open_plane {
	__u32 ticket;
	__u32 plane;
};

#define TOPIC_RECORD_ALIGN 16
#define TOPIC_INLINE_SIZE 80

/**
 * struct topic_slot - a message in a mapped ring
 * @record: its header
 * @payload: without a ticket
 * @reference: with a ticket
 */
struct topic_slot {
	struct topic_record record;
	union {
		__u8 payload[TOPIC_INLINE_SIZE];
		struct topic_reference reference;
	};
};

/**
 * enum topic_state - the state of a publisher or a subscriber
 * @TOPIC_STATE_WAITING: a subscriber's topic does not exist yet
 * @TOPIC_STATE_ATTACHED: the endpoint is attached to a live topic
 * @TOPIC_STATE_CLOSED: the topic was closed; reads drain, then return 0
 * @TOPIC_STATE_SHUT_DOWN: as TOPIC_STATE_CLOSED, but permanent and for this descriptor only
 * @TOPIC_STATE_DETACHED: the topic was replaced, or only passive and weak subscribers were left;
 *	reads drain, then fail with ESTALE
 * @TOPIC_STATE_REFUSED: the current topic has refused it; one read fails with the reason, and it
 *	waits for the next topic
 */
enum topic_state {
	TOPIC_STATE_WAITING,
	TOPIC_STATE_ATTACHED,
	TOPIC_STATE_CLOSED,
	TOPIC_STATE_SHUT_DOWN,
	TOPIC_STATE_DETACHED,
	TOPIC_STATE_REFUSED,
};

/* Offsets for mmap(), with MAP_SHARED. */
#define TOPIC_MMAP_RING 0x10000000ULL /* subscriber, read-only: struct topic_ring */
#define TOPIC_MMAP_CURSOR 0x40000000ULL /* subscriber: struct topic_cursor */
#define TOPIC_MMAP_SUBMISSION 0x70000000ULL /* as the pool: struct topic_submission */
#define TOPIC_MMAP_POOL 0x80000000ULL /* publisher; subscriber, read-only */

/**
 * struct topic_pending - how a queue continues in the topic's &struct topic_submission
 * @sequence: of the first entry
 * @ordinal: of the first entry
 * @publisher: the id of the publisher that has the credit
 * @limit: the credit; 0 if the queue takes no entries, and the other fields are then stale
 * @depth: with more than this many messages unread, call TOPIC_IOC_SYNC before taking one
 * @min_size: of a valid entry
 * @max_size: of a valid entry
 * @claim_base: entry N is claimed by storing @claim_base + N + 1 in &topic_cursor.pending_claim
 * @accepted: the last &topic_cursor.pending_claim that the kernel honoured; never stale
 *
 * Entry N has the position &topic_ring.head + N.
 */
struct topic_pending {
	__aligned_u64 sequence;
	__aligned_u64 ordinal;
	__aligned_u64 publisher;
	__u32 limit;
	__u32 depth;
	__u32 min_size;
	__u32 max_size;
	__u32 claim_base;
	__u32 accepted;
};

/**
 * struct topic_ring - a subscriber's queue, as the kernel writes it
 * @head: the position after the newest message. Positions wrap, and do not start at 0.
 * @reserved0: keeps @head in a cache line of its own
 * @turn: odd while the kernel may take messages itself or changes @pending
 * @tail: the position of the oldest message when @turn last became even
 * @accepted: the last &topic_cursor.tail that the kernel honoured
 * @blocked: 1 if a publisher assumes that the queue is full: after freeing space, call
 *	TOPIC_IOC_SYNC
 * @state: &enum topic_state. It is TOPIC_STATE_REFUSED exactly while a refusal is unreported, even
 *	if a later topic has admitted the subscriber. @turn changes when it becomes that.
 * @frame_waiter: 1 if a publisher waits for dma-bufs: after releasing a message that has any, call
 *	TOPIC_IOC_SYNC
 * @pending: the messages that follow @head and are not in @slots yet
 * @lockstep: 1 while the subscriber takes part in a lockstep session: take messages only in a
 *	turn, see TOPIC_IOC_TURN. @turn changes when it becomes 1.
 * @reserved1: zero
 * @slots: &topic_status.slot_count of them, indexed by position modulo that count
 */
struct topic_ring {
	__u32 head;
	__u32 reserved0[31];
	__u32 turn;
	__u32 tail;
	__u32 accepted;
	__u32 blocked;
	__u32 state;
	__u32 frame_waiter;
	struct topic_pending pending;
	__u32 lockstep;
	__u32 reserved1[13];
	struct topic_slot slots[];
};

/* A publish processes at least this many releases of a queue that is full without them. */
#define TOPIC_RELEASE_BATCH 160

/**
 * struct topic_cursor - a subscriber's progress, as it writes it
 * @tail: the position after the last message that it has copied out of the ring
 * @pending_claim: see &topic_pending.claim_base
 * @peak: the most unread messages that it has seen while entries were pending
 * @copies_taken: counts the entries of over TOPIC_INLINE_SIZE that it has received
 * @copies_released: counts the released ones. The difference adds to &topic_status.held.
 * @reserved: zero
 * @releases: a ring of &topic_status.release_count tickets, filled in order from index 0. The
 *	kernel zeroes each entry that it has seen.
 */
struct topic_cursor {
	__u32 tail;
	__u32 pending_claim;
	__u32 peak;
	__u32 copies_taken;
	__u32 copies_released;
	__u32 reserved[27];
	__u32 releases[];
};

#define TOPIC_SUBMISSION_SIZE 65536
#define TOPIC_SUBMISSION_ENTRIES 256
/* The largest payload of an entry, and the greatest offset at which one may start. */
#define TOPIC_SUBMISSION_MAX_SIZE 4096
#define TOPIC_SUBMISSION_MAX_OFFSET 55168

/* Class 0 has the sizes up to TOPIC_INLINE_SIZE, and class N the larger ones up to 64 << N. */
#define TOPIC_SIZE_CLASSES 7

/**
 * struct topic_submission_entry - a message that was published with no system call
 * @publish_time_ns: from the publisher's clock
 * @source_time_ns: 0 for none
 * @offset: of the payload in &topic_submission.data
 * @size: of the payload
 */
struct topic_submission_entry {
	__aligned_u64 publish_time_ns;
	__aligned_u64 source_time_ns;
	__u32 offset;
	__u32 size;
};

/**
 * union topic_submission_head - the arbiter between a publisher and the kernel
 * @count: how many entries are published
 * @closed: the kernel stores 1 here to revoke the credit, and then reads @count
 * @word: a publisher commits entries by a compare-and-swap that raises @count while @closed is 0
 */
union topic_submission_head {
	struct {
		__u16 count;
		__u16 closed;
	};
	__u32 word;
};

/**
 * struct topic_submission - where a publisher with credit appends, and subscribers read
 * @head: TOPIC_IOC_GET_CREDIT sets it to zero
 * @reserved: keeps @head in a cache line of its own
 * @entries: in order of publication
 * @data: their payloads
 */
struct topic_submission {
	union topic_submission_head head;
	__u32 reserved[31];
	struct topic_submission_entry entries[TOPIC_SUBMISSION_ENTRIES];
	__u8 data[TOPIC_SUBMISSION_MAX_OFFSET + TOPIC_SUBMISSION_MAX_SIZE];
};

/**
 * struct topic_credit - ask to publish through &struct topic_submission
 * @size: in, the size of the next message
 * @count: out, how many entries may be committed
 * @result: out, the result of the first entry. Each later one has the next sequence number.
 * @class_counts: out, how many entries of each size class may be committed
 * @reserved: zero
 */
struct topic_credit {
	__u32 size;
	__u32 count;
	struct topic_result result;
	__u32 class_counts[TOPIC_SIZE_CLASSES];
	__u32 reserved;
};

/* The payload is in the loan of this call or request, and the pointer is 0. */
#define TOPIC_CALL_LOANED (1U << 0)
/* After a call, sleep as in TOPIC_IOC_WAIT. After a reply, sleep until there is a request. */
#define TOPIC_CALL_WAIT (1U << 1)
/* Only for a server: the payload describes an error. */
#define TOPIC_CALL_ERROR (1U << 2)
/* Only for a server: hold the request's payload and an unsent loan until TOPIC_IOC_CANCEL. */
#define TOPIC_CALL_KEEP (1U << 3)

/**
 * struct topic_call - send a request to one server
 * @id: chosen by the client, and not 0
 * @data: a pointer to the payload
 * @deadline_ns: when the call ends without a reply; 0 for never
 * @size: of the payload
 * @flags: TOPIC_CALL_LOANED and TOPIC_CALL_WAIT
 *
 * The ioctl fails with ENOBUFS unless the client's queue has a slot and a ticket for this call and
 * all earlier ones, and with ESTALE if the client must reattach. If it succeeds, even after a wait
 * that a signal has ended, the queue gets exactly one record, whose outcome is
 *
 * - 0: the payload is the reply
 * - EREMOTEIO: the payload is the server's description of an error
 * - ETIMEDOUT: a server took the request, and the deadline has passed
 * - ECONNRESET: a server took the request, and dropped it or closed
 * - ECONNREFUSED: no server took it before the deadline, or the last server has left. A client
 *   that has never had a server waits for the first.
 * - EMSGSIZE: no server took it, because it exceeds the service's max_size
 * - ECANCELED: after TOPIC_IOC_CANCEL or TOPIC_IOC_SHUTDOWN
 *
 * Each client has a pool of its own for larger requests and replies, which it may map writable.
 */
struct topic_call {
	__aligned_u64 id;
	__aligned_u64 data;
	__aligned_u64 deadline_ns;
	__u32 size;
	__u32 flags;
};

/**
 * struct topic_request - a call, as the server that has taken it sees it
 * @id: chosen by the kernel, and not 0
 * @client: the client's id
 * @call_time_ns: when the call was made, on the clock of publish times
 * @deadline_ns: of the call; 0 for none
 * @pid: of the process that opened the client, as in &struct topic_status
 * @uid: of that process
 * @size: of the payload
 * @reserved: zero
 * @payload: if @size is at most TOPIC_INLINE_SIZE
 * @reference: otherwise, in the client's pool
 */
struct topic_request {
	__aligned_u64 id;
	__aligned_u64 client;
	__aligned_u64 call_time_ns;
	__aligned_u64 deadline_ns;
	__u32 pid;
	__u32 uid;
	__u32 size;
	__u32 reserved;
	union {
		__u8 payload[TOPIC_INLINE_SIZE];
		struct topic_reference reference;
	};
};

/* The bits that TOPIC_IOC_SERVE returns: it has taken a request; the caller had stopped waiting. */
#define TOPIC_SERVED_REQUEST (1U << 0)
#define TOPIC_SERVED_LATE (1U << 1)

/**
 * struct topic_serve - reply to a request, take the next one, or both
 * @id: the request to reply to, or 0
 * @data: a pointer to the reply
 * @deadline_ns: for TOPIC_CALL_WAIT; 0 for never
 * @size: of the reply
 * @flags: TOPIC_CALL_*
 * @request: a pointer to a &struct topic_request to fill, or 0
 *
 * The ioctl fails only if it has done neither, and a request then stays open. Taking fails with
 * EAGAIN or ETIMEDOUT if there is no request, and with ENOBUFS if TOPIC_MAX_CALLS are held.
 */
struct topic_serve {
	__aligned_u64 id;
	__aligned_u64 data;
	__aligned_u64 deadline_ns;
	__u32 size;
	__u32 flags;
	__aligned_u64 request;
};

/**
 * struct topic_call_loan - borrow a buffer of the client's pool, for a request or its reply
 * @id: the call that the client is about to make, or the request that the server has taken
 * @offset: out, from TOPIC_MMAP_POOL; a multiple of the page size
 * @size: in, the bytes requested; out, the bytes lent
 * @reserved: zero
 */
struct topic_call_loan {
	__aligned_u64 id;
	__aligned_u64 offset;
	__u32 size;
	__u32 reserved;
};

/**
 * enum topic_role - the two kinds of endpoint
 * @TOPIC_ROLE_PUBLISHER: publishes
 * @TOPIC_ROLE_SUBSCRIBER: receives
 */
enum topic_role {
	TOPIC_ROLE_PUBLISHER,
	TOPIC_ROLE_SUBSCRIBER,
};

/**
 * struct topic_status - a snapshot of a publisher or a subscriber
 * @id: unique while the module is loaded
 * @topic_id: the topic that it is or was attached to, or refused by; 0 while waiting
 * @role: &enum topic_role
 * @state: &enum topic_state
 * @enabled: see TOPIC_IOC_ENABLE
 * @error: why it was refused, as a positive errno
 * @conflict: the TOPIC_FIELD_* that it was refused for, or 0
 * @pid: of the process that opened it, as the viewer sees it; 0 if unseen or in the kernel
 * @uid: of that process
 * @held: pool messages that a subscriber holds; a publisher's loans; a server's requests
 * @last_activity_ns: the publish time of the last message that it published or received
 * @published: messages from a publisher, replies from a server, or calls from a client
 * @overflowed: messages that a driver could not publish from an interrupt
 * @offered: messages offered to a subscriber: the sum of the next five
 * @received: taken by the subscriber
 * @queued: not taken yet. For a server, the service's calls that no server has taken.
 * @rejected: refused
 * @dropped: evicted by TOPIC_POLICY_DROP_OLDEST
 * @overwritten: evicted by TOPIC_POLICY_KEEP_LATEST
 * @pinned_bytes: of the pool buffers that it has queued or holds
 * @peak: the most that was ever queued
 * @slot_count: of its &struct topic_ring; a power of two
 * @release_count: of its &struct topic_cursor; a power of two
 * @full: 1 if a publisher has found the queue full, and the reader has freed no space since
 * @queue: its queue, with the defaults filled in. While it cannot pay for more memory, max_bytes is
 *	equal to @pinned_bytes.
 * @label: its names
 * @oldest_queued_ns: the publish time of the oldest queued message; 0 if there is none
 * @group_id: the @id of the queue group that a subscriber takes its messages from, or 0
 */
struct topic_status {
	__aligned_u64 id;
	__aligned_u64 topic_id;
	__u32 role;
	__u32 state;
	__u32 enabled;
	__u32 error;
	__u32 conflict;
	__u32 pid;
	__u32 uid;
	__u32 held;
	__aligned_u64 last_activity_ns;
	__aligned_u64 published;
	__aligned_u64 overflowed;
	__aligned_u64 offered;
	__aligned_u64 received;
	__aligned_u64 queued;
	__aligned_u64 rejected;
	__aligned_u64 dropped;
	__aligned_u64 overwritten;
	__aligned_u64 pinned_bytes;
	__u32 peak;
	__u32 slot_count;
	__u32 release_count;
	__u32 full;
	struct topic_queue_config queue;
	struct topic_label label;
	__aligned_u64 oldest_queued_ns;
	__aligned_u64 group_id;
};

/**
 * struct topic_peers - the other side of an endpoint's topic, counted since it was opened
 * @joined: peers that attached, earlier or later. present = @joined - @left - @died.
 * @left: peers that closed, shut down or disabled themselves, or whose topic ended
 * @died: peers whose process ended without closing them
 */
struct topic_peers {
	__aligned_u64 joined;
	__aligned_u64 left;
	__aligned_u64 died;
};

/**
 * struct topic_info - a snapshot of a topic
 * @address: where it is
 * @contract: its contract
 * @id: unique while the module is loaded, and rising; 0 if there are only waiting subscribers
 * @messages: published so far
 * @bytes: in those messages
 * @last_publish_ns: the time of the last one
 * @pool_bytes: the memory that its pool has now
 * @publishers: attached and enabled
 * @subscribers: attached, enabled and not passive
 * @passive: attached, enabled and passive
 * @waiting: subscribers that are waiting or were refused
 * @schema_size: bytes of schema
 * @pool_span_pages: how far its pool reaches, counting ranges without memory
 */
struct topic_info {
	struct topic_address address;
	struct topic_contract contract;
	__aligned_u64 id;
	__aligned_u64 messages;
	__aligned_u64 bytes;
	__aligned_u64 last_publish_ns;
	__aligned_u64 pool_bytes;
	__u32 publishers;
	__u32 subscribers;
	__u32 passive;
	__u32 waiting;
	__u32 schema_size;
	__u32 pool_span_pages;
};

/**
 * struct topic_describe - describe one topic
 * @schema: a pointer to a buffer for the schema
 * @schema_size: the size of that buffer; a longer schema is truncated
 * @reserved: zero
 * @info: out. On /dev/topic its address is in; a publisher or subscriber describes its own topic.
 */
struct topic_describe {
	__aligned_u64 schema;
	__u32 schema_size;
	__u32 reserved;
	struct topic_info info;
};

#define TOPIC_FILTER_ALL_DOMAINS (1U << 0)

/**
 * struct topic_filter - a set of topics
 * @prefix: their domain, and the start of their names
 * @flags: TOPIC_FILTER_*
 * @reserved: zero
 */
struct topic_filter {
	struct topic_address prefix;
	__u32 flags;
	__u32 reserved;
};

/**
 * struct topic_list - list topics, or the endpoints at one address
 * @filter: which topics. For endpoints, the exact address and no flags.
 * @entries: a pointer to an array of &struct topic_info or of &struct topic_status
 * @cursor: 0 at first, then as the last call left it
 * @count: the capacity of @entries
 * @entry_size: the size of one entry
 *
 * The ioctl returns how many entries it wrote: fewer than @count at the end.
 */
struct topic_list {
	struct topic_filter filter;
	__aligned_u64 entries;
	__aligned_u64 cursor;
	__u32 count;
	__u32 entry_size;
};

/**
 * enum topic_event_kind - what changed
 * @TOPIC_EVENT_OVERFLOW: events were lost here; list again
 * @TOPIC_EVENT_CREATED: a topic began
 * @TOPIC_EVENT_ENDED: a topic was closed, replaced or left by all
 * @TOPIC_EVENT_WAITING: a subscriber began to wait, or was refused
 * @TOPIC_EVENT_JOINED: an endpoint attached or was enabled
 * @TOPIC_EVENT_LEFT: an endpoint closed, shut down or was disabled
 * @TOPIC_EVENT_DIED: an endpoint's process ended without closing it
 */
enum topic_event_kind {
	TOPIC_EVENT_OVERFLOW,
	TOPIC_EVENT_CREATED,
	TOPIC_EVENT_ENDED,
	TOPIC_EVENT_WAITING,
	TOPIC_EVENT_JOINED,
	TOPIC_EVENT_LEFT,
	TOPIC_EVENT_DIED,
};

/**
 * struct topic_event - the record that read() returns on a watch
 * @kind: &enum topic_event_kind
 * @role: the endpoint's &enum topic_role
 * @topic_id: the topic, or 0
 * @endpoint_id: the endpoint, or 0
 * @reserved: zero
 * @address: where it happened
 */
struct topic_event {
	__u32 kind;
	__u32 role;
	__aligned_u64 topic_id;
	__aligned_u64 endpoint_id;
	__aligned_u64 reserved;
	struct topic_address address;
};

/**
 * struct topic_listen - subscribe to every topic of a set, now and as each is created
 * @filter: which topics
 * @label: for each subscriber
 * @queue: for each subscriber
 * @backlog: how many new topics may await TOPIC_IOC_ACCEPT; 0 for the default
 * @reserved: zero
 */
struct topic_listen {
	struct topic_filter filter;
	struct topic_label label;
	struct topic_queue_config queue;
	__u32 backlog;
	__u32 reserved;
};

/**
 * struct topic_limits - the module's limits
 * @abi_version: its TOPIC_ABI_VERSION
 * @max_size: of a message
 * @max_depth: of a queue, and of its max_held
 * @max_history: of a topic
 * @max_topics: that one user owns
 * @max_endpoints: publishers, and subscribers, at one address
 * @max_watches: watches and listeners of one user
 * @reserved: zero
 * @quota: bytes for each user
 * @quota_used: by the caller's user
 * @time_offset_ns: the caller's CLOCK_MONOTONIC less the host's; 0 outside a time namespace
 */
struct topic_limits {
	__u32 abi_version;
	__u32 max_size;
	__u32 max_depth;
	__u32 max_history;
	__u32 max_topics;
	__u32 max_endpoints;
	__u32 max_watches;
	__u32 reserved;
	__aligned_u64 quota;
	__aligned_u64 quota_used;
	__s64 time_offset_ns;
};

/**
 * struct topic_session_clock - the clock of a lockstep session
 * @session_id: unique while the module is loaded; 0 for no session
 * @start_ns: the first value of @now_ns
 * @now_ns: replaces CLOCK_MONOTONIC for the participants, and in their messages' publish times
 * @unix_offset_ns: the Unix time less @now_ns
 */
struct topic_session_clock {
	__aligned_u64 session_id;
	__aligned_u64 start_ns;
	__aligned_u64 now_ns;
	__s64 unix_offset_ns;
};

/**
 * struct topic_open_session - begin a lockstep session, which lasts until its descriptor is closed
 * @domain: the session has the caller's user's endpoints and nodes there, or with CAP_SYS_TIME
 *	those of all users. A second session of one user and domain fails with EBUSY.
 * @start_ns: the clock's first value; from 1 to 2^63 - 1
 * @unix_offset_ns: see &struct topic_session_clock
 */
struct topic_open_session {
	char domain[TOPIC_DOMAIN_SIZE];
	__aligned_u64 start_ns;
	__s64 unix_offset_ns;
};

/*
 * Of one user, beyond which TOPIC_IOC_OPEN_PARTICIPANT fails with EMLINK. Also of one session,
 * including its subscribers; once another one could not join, TOPIC_IOC_STEP fails with EMLINK.
 */
#define TOPIC_MAX_PARTICIPANTS 4096

/* The participant is a thread's rates. It joins a session that has an endpoint of its process. */
#define TOPIC_PARTICIPANT_RATE (1U << 0)

/**
 * struct topic_open_participant - create a participant for a node or for rates, for all later
 * sessions
 * @domain: of a node
 * @label: its names
 * @flags: TOPIC_PARTICIPANT_*
 * @reserved: zero
 *
 * The descriptor is readable while it is the participant's turn, or its session has begun or ended.
 */
struct topic_open_participant {
	char domain[TOPIC_DOMAIN_SIZE];
	struct topic_label label;
	__u32 flags;
	__u32 reserved;
};

/* The calling thread serves the participant, which needs a turn at deadline_ns unless that is 0. */
#define TOPIC_TURN_DECLARE (1U << 0)
/* With TOPIC_TURN_DECLARE: the thread serves no other participant until this one has had a turn. */
#define TOPIC_TURN_WAITING (1U << 1)
/* End the calling thread's turn, if it has one. */
#define TOPIC_TURN_RELEASE (1U << 2)
/* Take the turn if it is the participant's. */
#define TOPIC_TURN_ACQUIRE (1U << 3)
/* With TOPIC_TURN_ACQUIRE: sleep until it is, the session ends or the subscriber is shut down. */
#define TOPIC_TURN_SLEEP (1U << 4)
/* The participant needs a turn, and sessions wait for its first TOPIC_TURN_DECLARE. */
#define TOPIC_TURN_REQUEST (1U << 5)
/* The participant needs no turn until its next TOPIC_TURN_DECLARE. */
#define TOPIC_TURN_LEAVE (1U << 6)
/* The participant never needs a turn. */
#define TOPIC_TURN_IGNORE (1U << 7)
/* Without a session_id: sleep until a session begins, or fail with ETIMEDOUT at deadline_ns. */
#define TOPIC_TURN_RATE (1U << 8)
/* With TOPIC_TURN_ACQUIRE: the thread waits elsewhere, as in an event loop. */
#define TOPIC_TURN_POLL (1U << 9)

/* In a result: the calling thread has the turn. */
#define TOPIC_TURN_HELD (1U << 0)
/*
 * It has taken the turn for this participant with TOPIC_TURN_POLL, so it should release it when
 * idle.
 */
#define TOPIC_TURN_POLLED (1U << 1)
/* A subscriber of the node has changed, or there was a TOPIC_TURN_REQUEST. */
#define TOPIC_TURN_HAS_EVENTS (1U << 2)

#define TOPIC_ORDER_KEY_SIZE 4096

/**
 * struct topic_turn - end a turn, take one, or both
 * @flags: TOPIC_TURN_*
 * @result: out
 * @deadline_ns: on the clock of @clock.session_id
 * @order_key: a pointer to a string that orders participants of equal names, or 0. The first is
 *	kept.
 * @clock: out. Its session_id is also in: if that is outdated, a call with TOPIC_TURN_DECLARE or
 *	TOPIC_TURN_ACQUIRE only returns the clock.
 */
struct topic_turn {
	__u32 flags;
	__u32 result;
	__aligned_u64 deadline_ns;
	__aligned_u64 order_key;
	struct topic_session_clock clock;
};

/**
 * struct topic_participant_info - identifies a participant of a session
 * @topic: of a subscriber; empty for a node or rates
 * @label: its names
 * @pid: as in &struct topic_status
 * @exit_status: -1, or the wait() status of the process whose exit has closed the subscriber
 */
struct topic_participant_info {
	char topic[TOPIC_NAME_SIZE];
	struct topic_label label;
	__u32 pid;
	__s32 exit_status;
};

/**
 * enum topic_step_result - what TOPIC_IOC_STEP returns
 * @TOPIC_STEP_DONE: the clock has reached the time, and no participant needs a turn
 * @TOPIC_STEP_DEPARTED: the participant, a subscriber, has been closed, or its node has left. For a
 *	weak subscriber, only the exit of its process is reported.
 * @TOPIC_STEP_IN_TURN: at the timeout, the participant had not finished its turn
 * @TOPIC_STEP_STARTING: at the timeout, the participant had not declared a thread
 */
enum topic_step_result {
	TOPIC_STEP_DONE,
	TOPIC_STEP_DEPARTED,
	TOPIC_STEP_IN_TURN,
	TOPIC_STEP_STARTING,
};

/**
 * struct topic_step - give turns until a session's clock has reached a time
 * @time_ns: in, that time, or 0 to give no turns and only fill the outputs. Out, the clock.
 * @timeout_ns: the longest wait, in real time. The step continues after it.
 * @subscriber_count: out, the participants that are subscribers
 * @generation: out, changes when any subscriber of the domain is opened
 * @participant: out, unless the result is TOPIC_STEP_DONE
 */
struct topic_step {
	__aligned_u64 time_ns;
	__aligned_u64 timeout_ns;
	__u32 subscriber_count;
	__u32 generation;
	struct topic_participant_info participant;
};

#define TOPIC_IOC_MAGIC 0xD7

/* On /dev/topic. CREATE, SUBSCRIBE, WATCH and LISTEN return a close-on-exec descriptor. */
#define TOPIC_IOC_LIMITS _IOR(TOPIC_IOC_MAGIC, 0x00, struct topic_limits)
#define TOPIC_IOC_CREATE _IOWR(TOPIC_IOC_MAGIC, 0x01, struct topic_create)
#define TOPIC_IOC_SUBSCRIBE _IOWR(TOPIC_IOC_MAGIC, 0x02, struct topic_subscribe)
#define TOPIC_IOC_LIST_TOPICS _IOWR(TOPIC_IOC_MAGIC, 0x03, struct topic_list)
#define TOPIC_IOC_LIST_ENDPOINTS _IOWR(TOPIC_IOC_MAGIC, 0x04, struct topic_list)
#define TOPIC_IOC_WATCH _IOW(TOPIC_IOC_MAGIC, 0x05, struct topic_filter)
#define TOPIC_IOC_LISTEN _IOW(TOPIC_IOC_MAGIC, 0x06, struct topic_listen)
/*
 * Returns the required contract, the schema and the id of the oldest waiting subscriber that has a
 * schema. The caller's user's subscribers have precedence.
 */
#define TOPIC_IOC_DESCRIBE_REQUIRED _IOWR(TOPIC_IOC_MAGIC, 0x07, struct topic_describe)

/* On a publisher or a subscriber; DESCRIBE on /dev/topic too. */
#define TOPIC_IOC_DESCRIBE _IOWR(TOPIC_IOC_MAGIC, 0x10, struct topic_describe)
#define TOPIC_IOC_STATUS _IOR(TOPIC_IOC_MAGIC, 0x11, struct topic_status)
/* Also clears POLLPRI. */
#define TOPIC_IOC_PEERS _IOR(TOPIC_IOC_MAGIC, 0x12, struct topic_peers)
/* Takes the value 0 to stop offering or unsubscribe, and 1 to start again. */
#define TOPIC_IOC_ENABLE _IO(TOPIC_IOC_MAGIC, 0x13)
#define TOPIC_IOC_SHUTDOWN _IO(TOPIC_IOC_MAGIC, 0x14)

/* On a publisher. */
#define TOPIC_IOC_PUBLISH _IOWR(TOPIC_IOC_MAGIC, 0x20, struct topic_publish)
/* Takes the loan as its value. */
#define TOPIC_IOC_CANCEL_LOAN _IO(TOPIC_IOC_MAGIC, 0x21)
#define TOPIC_IOC_POPULATE _IOW(TOPIC_IOC_MAGIC, 0x22, struct topic_populate)
#define TOPIC_IOC_CLOSE_TOPIC _IO(TOPIC_IOC_MAGIC, 0x23)
#define TOPIC_IOC_GET_CREDIT _IOWR(TOPIC_IOC_MAGIC, 0x24, struct topic_credit)
/* Exempts each full queue from TOPIC_CREATE_WAIT_REJECTING until its reader frees space. */
#define TOPIC_IOC_SKIP_STALLED _IO(TOPIC_IOC_MAGIC, 0x25)
/* Takes a dma-buf's descriptor as its value, and returns the lowest unused index. */
#define TOPIC_IOC_REGISTER_DMABUF _IO(TOPIC_IOC_MAGIC, 0x26)
/* Takes the index as its value. Messages keep their references to the dma-buf. */
#define TOPIC_IOC_UNREGISTER_DMABUF _IO(TOPIC_IOC_MAGIC, 0x27)
#define TOPIC_IOC_PUBLISH_FRAME _IOWR(TOPIC_IOC_MAGIC, 0x28, struct topic_publish_frame)
/*
 * Writes a bit for each dma-buf that was published and is idle again: no queue has it, and its
 * fences have signalled. Each is reported once, and POLLIN is set while there is one to report.
 */
#define TOPIC_IOC_RECLAIM _IOR(TOPIC_IOC_MAGIC, 0x29, __u64)

/* On a subscriber. WAIT sleeps until it is readable; it takes a deadline, or NULL for none. */
#define TOPIC_IOC_WAIT _IOW(TOPIC_IOC_MAGIC, 0x30, __u64)
/* Processes the cursor, queues the pending entries, and wakes a blocked publisher. */
#define TOPIC_IOC_SYNC _IO(TOPIC_IOC_MAGIC, 0x31)
/* Once closed, detached or refused, and drained: attach to the address again, or wait there. */
#define TOPIC_IOC_REATTACH _IO(TOPIC_IOC_MAGIC, 0x32)
/* Takes the value 1 to arm a TOPIC_SUB_ONE_SHOT subscriber, and 0 to disarm it. */
#define TOPIC_IOC_ARM _IO(TOPIC_IOC_MAGIC, 0x33)
/* Returns the last refusal, and marks it as reported. */
#define TOPIC_IOC_GET_REFUSAL _IOR(TOPIC_IOC_MAGIC, 0x34, struct topic_refusal)
/*
 * For a member of a queue group whose ring is empty: moves the group's oldest message there, which
 * counts as receiving it. Returns 1, or 0 if the group has none, or fails with ENOBUFS if the
 * member holds too many. With a deadline it first waits as TOPIC_IOC_WAIT does; with NULL it does
 * not wait.
 */
#define TOPIC_IOC_TAKE _IOW(TOPIC_IOC_MAGIC, 0x35, __u64)
#define TOPIC_IOC_GROUP_STATUS _IOR(TOPIC_IOC_MAGIC, 0x36, struct topic_status)
#define TOPIC_IOC_OPEN_PLANE _IOW(TOPIC_IOC_MAGIC, 0x37, struct topic_open_plane)

/* On a listener. Returns a subscriber's descriptor, or fails once with EOVERFLOW after a miss. */
#define TOPIC_IOC_ACCEPT _IO(TOPIC_IOC_MAGIC, 0x40)

/* On a client, which is also a subscriber. */
#define TOPIC_IOC_CALL _IOW(TOPIC_IOC_MAGIC, 0x50, struct topic_call)

/*
 * On a server. read() takes one &struct topic_request, and returns 0 once the server has stopped.
 */
#define TOPIC_IOC_SERVE _IOW(TOPIC_IOC_MAGIC, 0x51, struct topic_serve)
/* Takes a request's id, and fails with ECANCELED if the caller has stopped waiting. */
#define TOPIC_IOC_CHECK_CALLER _IOW(TOPIC_IOC_MAGIC, 0x52, __u64)
/* Takes the id of a request that has a buffer. Returns a descriptor that maps its client's pool. */
#define TOPIC_IOC_OPEN_POOL _IOW(TOPIC_IOC_MAGIC, 0x53, __u64)

/* On a client or a server. */
#define TOPIC_IOC_BORROW _IOWR(TOPIC_IOC_MAGIC, 0x54, struct topic_call_loan)
/* Takes the id of a call or a request, and ends it and its loan. */
#define TOPIC_IOC_CANCEL _IOW(TOPIC_IOC_MAGIC, 0x55, __u64)

/* On /dev/topic. The first two return a descriptor, and the third takes a session_id. */
#define TOPIC_IOC_OPEN_SESSION _IOW(TOPIC_IOC_MAGIC, 0x70, struct topic_open_session)
#define TOPIC_IOC_OPEN_PARTICIPANT _IOW(TOPIC_IOC_MAGIC, 0x71, struct topic_open_participant)
#define TOPIC_IOC_SESSION_CLOCK _IOWR(TOPIC_IOC_MAGIC, 0x72, struct topic_session_clock)
/* On a session. */
#define TOPIC_IOC_STEP _IOWR(TOPIC_IOC_MAGIC, 0x73, struct topic_step)
/* On a participant or a subscriber. */
#define TOPIC_IOC_TURN _IOWR(TOPIC_IOC_MAGIC, 0x74, struct topic_turn)
/*
 * On a subscriber that is not passive. Takes its node's participant descriptor, or -1, as its
 * value.
 */
#define TOPIC_IOC_SET_NODE _IO(TOPIC_IOC_MAGIC, 0x75)

#endif /* _UAPI_LINUX_TOPIC_H */
