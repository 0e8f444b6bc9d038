/* SPDX-License-Identifier: MIT */
/**
 * DOC: Snapshots of topics, publishers and subscribers
 *
 * Publishers and subscribers are both called endpoints. The structs here are copies, which do not
 * change after the call that fills them in. Times are on the clock of topicdev_now_ns().
 */
#ifndef TOPICDEV_STATUS_H
#define TOPICDEV_STATUS_H

#include <topicdev/base.h>
#include <topicdev/clock.h>
#include <topicdev/type.h>

/**
 * enum topicdev_policy - what happens when a message is offered to a full queue
 * @TOPICDEV_REJECT_NEWEST: The queue rejects the new message.
 * @TOPICDEV_DROP_OLDEST: The queue drops its oldest messages until the new one fits.
 * @TOPICDEV_KEEP_LATEST: The new message overwrites all queued messages.
 * @TOPICDEV_BLOCK: The publisher waits for free space. The topic must allow blocking.
 */
enum topicdev_policy {
	TOPICDEV_REJECT_NEWEST,
	TOPICDEV_DROP_OLDEST,
	TOPICDEV_KEEP_LATEST,
	TOPICDEV_BLOCK,
};

/**
 * enum topicdev_role - kind of an endpoint
 * @TOPICDEV_PUBLISHER: A publisher.
 * @TOPICDEV_SUBSCRIBER: A subscriber.
 */
enum topicdev_role {
	TOPICDEV_PUBLISHER,
	TOPICDEV_SUBSCRIBER,
};

/**
 * enum topicdev_state - state of an endpoint
 * @TOPICDEV_WAITING: The subscriber waits for its topic to be created.
 * @TOPICDEV_ATTACHED: The endpoint is attached to a topic.
 * @TOPICDEV_CLOSED: A publisher has closed the topic.
 * @TOPICDEV_SHUT_DOWN: The endpoint has been shut down.
 * @TOPICDEV_DETACHED: The topic was replaced, or ended because only passive and weak subscribers
 *	remained.
 * @TOPICDEV_REFUSED: The topic has refused the subscriber, which waits for the next topic.
 */
enum topicdev_state {
	TOPICDEV_WAITING,
	TOPICDEV_ATTACHED,
	TOPICDEV_CLOSED,
	TOPICDEV_SHUT_DOWN,
	TOPICDEV_DETACHED,
	TOPICDEV_REFUSED,
};

/**
 * struct topicdev_status - snapshot of an endpoint
 * @id: The endpoint ID, which is unique while the kernel module is loaded.
 * @topic_id: The ID of the topic, or 0 in the state %TOPICDEV_WAITING.
 * @name: The endpoint's name.
 * @node: The name of the endpoint's node, or an empty string.
 * @role: Whether the endpoint is a publisher or a subscriber.
 * @state: The endpoint's state.
 * @error: The cause of a refusal as a positive errno value, or 0.
 * @conflict: The static name of the contract field that caused the refusal, or %NULL.
 * @pid: The process that opened the endpoint. 0 for a driver, and for a process outside the
 *	caller's PID namespace.
 * @uid: The user that opened the endpoint.
 * @held: The number of a publisher's loans, or of a subscriber's unreleased messages that have
 *	in_pool set.
 * @enabled: The publisher is offering the topic, or the subscription is not paused.
 * @last_activity_ns: The publish time of the last message that was published or received.
 * @published: The number of messages that a publisher has published.
 * @overflowed: The number of messages that a driver could not publish from interrupt context.
 * @offered: The number of messages offered to a subscriber. It equals @received + @queued +
 *	@rejected + @dropped + @overwritten.
 * @received: The number of messages that the subscriber has taken from its queue.
 * @queued: The number of messages in the queue.
 * @rejected: The number of messages that were never queued.
 * @dropped: The number of messages that %TOPICDEV_DROP_OLDEST evicted.
 * @overwritten: The number of messages that %TOPICDEV_KEEP_LATEST evicted.
 * @pinned_bytes: The pool memory that the subscriber's queued and held messages occupy.
 * @max_bytes: The limit of @pinned_bytes.
 * @policy: The subscriber's policy.
 * @depth: The capacity of the queue in messages.
 * @peak: The highest value that @queued has had.
 * @max_held: The limit of a subscriber's @held.
 * @passive: The subscriber is passive.
 * @full: A publisher found the queue full, and the subscriber has freed no space since.
 * @weak: The subscriber is weak.
 * @oldest_queued_ns: The publish time of the oldest message in the queue, or 0 if it is empty.
 * @group_id: The ID of the queue group that the subscriber is a member of, or 0.
 * @group: This is not a subscriber, but the shared queue of a queue group. Its counters are the
 *	totals of the group.
 * @client: The subscriber is a client of a service.
 * @reserved: Zero.
 *
 * @published and @overflowed apply only to publishers, and the members from @offered on only to
 * subscribers. A server is listed as a publisher, and a client as a subscriber. See
 * topicdev_server_status() and topicdev_client_status() for their counters.
 */
struct topicdev_status {
	uint64_t id;
	uint64_t topic_id;
	char name[64];
	char node[64];
	enum topicdev_role role;
	enum topicdev_state state;
	int error;
	const char *conflict;
	int32_t pid;
	uint32_t uid;
	uint32_t held;
	bool enabled;
	uint64_t last_activity_ns;
	uint64_t published;
	uint64_t overflowed;
	uint64_t offered;
	uint64_t received;
	uint64_t queued;
	uint64_t rejected;
	uint64_t dropped;
	uint64_t overwritten;
	uint64_t pinned_bytes;
	uint64_t max_bytes;
	enum topicdev_policy policy;
	uint32_t depth;
	uint32_t peak;
	uint32_t max_held;
	bool passive;
	alignas(uint64_t) bool full;
	bool weak;
	alignas(uint64_t) uint64_t oldest_queued_ns;
	uint64_t group_id;
	bool group;
	bool client;
	uint8_t reserved[6];
};

/**
 * struct topicdev_peers - counts of a publisher's subscribers, or of a subscriber's publishers
 * @present: The number of current peers: @joined - @left - @died.
 * @joined: The number of peers that were present when the endpoint was opened, or joined later.
 * @left: The number of peers that closed, shut down or paused, or whose topic ended.
 * @died: The number of peers whose process ended without closing them.
 *
 * Passive subscribers are not counted.
 */
struct topicdev_peers {
	uint64_t present;
	uint64_t joined;
	uint64_t left;
	uint64_t died;
};

/**
 * struct topicdev_topic - snapshot of a topic
 * @domain: The topic's domain.
 * @name: The topic's name.
 * @id: The topic ID, which is unique while the kernel module is loaded. It is 0, as are the members
 *	of the contract, if subscribers wait for the name but no topic exists.
 * @type: The message type. Its strings are never %NULL. topicdev_list() omits the schema.
 * @ceiling: The maximum memory in bytes for messages, or 0 if the creator set none.
 * @max_size: The maximum message size in bytes, or 0 if the creator set none.
 * @history: The number of each publisher's messages that are kept for late subscribers.
 * @loans: The number of messages of @max_size that @ceiling reserves for publishers.
 * @owner: The owner's user ID.
 * @group: The group ID.
 * @mode: The permission bits.
 * @multi_publisher: The topic allows more than one publisher.
 * @allow_blocking: Subscribers may use %TOPICDEV_BLOCK.
 * @publishers: The number of publishers that are offering the topic.
 * @subscribers: The number of attached subscribers that are neither passive nor paused.
 * @passive: The number of attached passive subscribers that are not paused.
 * @waiting: The number of subscribers that are waiting or refused.
 * @messages: The number of messages published.
 * @bytes: The total payload size of those messages.
 * @last_publish_ns: The publish time of the last message.
 * @pool_bytes: The memory currently allocated to the topic's buffer pool.
 * @clock: The clock of source times. %TOPICDEV_CLOCK_UNSET only if @id is 0.
 * @service: This is a service. Its publishers are servers, and its subscribers are clients. See
 *	topicdev_split_service_type().
 * @reserved: Zero.
 *
 * The library allocates the struct, its strings and its schema in one block, so one free() releases
 * them all.
 */
struct topicdev_topic {
	const char *domain;
	const char *name;
	uint64_t id;
	struct topicdev_type type;
	uint64_t ceiling;
	size_t max_size;
	uint32_t history;
	uint32_t loans;
	uint32_t owner;
	uint32_t group;
	uint32_t mode;
	bool multi_publisher;
	bool allow_blocking;
	uint32_t publishers;
	uint32_t subscribers;
	uint32_t passive;
	uint32_t waiting;
	uint64_t messages;
	uint64_t bytes;
	uint64_t last_publish_ns;
	uint64_t pool_bytes;
	enum topicdev_clock clock;
	bool service;
	uint8_t reserved[27];
};

/**
 * topicdev_policy_name() - get the name of a policy
 * @policy: The policy.
 *
 * Context: Thread-safe.
 * Return: The static string "reject-newest", "drop-oldest", "keep-latest" or "block", or %NULL if
 * @policy is out of range.
 */
TOPICDEV_API const char *topicdev_policy_name(enum topicdev_policy policy);

/**
 * topicdev_policy_from_name() - look up a policy by name
 * @name: A string that topicdev_policy_name() returns.
 *
 * Context: Thread-safe.
 * Return: An &enum topicdev_policy value, or a negative errno value:
 * * %-EINVAL - No policy has that name.
 */
TOPICDEV_API int topicdev_policy_from_name(const char *name);

/**
 * topicdev_role_name() - get the name of an endpoint role
 * @role: The role.
 *
 * Context: Thread-safe.
 * Return: The static string "publisher" or "subscriber", or %NULL if @role is out of range.
 */
TOPICDEV_API const char *topicdev_role_name(enum topicdev_role role);

/**
 * topicdev_state_name() - get the name of an endpoint state
 * @state: The state.
 *
 * Context: Thread-safe.
 * Return: The static string "waiting", "attached", "closed", "shut-down", "detached" or "refused",
 * or %NULL if @state is out of range.
 */
TOPICDEV_API const char *topicdev_state_name(enum topicdev_state state);

#endif
