/* SPDX-License-Identifier: MIT */
/**
 * DOC: Listing, watching and subscribing to sets of topics
 *
 * These functions list and describe topics without subscribing to them. A watch, struct
 * topicdev_watch, is an opaque handle that reports changes as events. A listener, struct
 * topicdev_listener, is an opaque handle that subscribes to every topic of a set.
 *
 * A %NULL domain stands for the default domain: the value of the environment variable TOPIC_DOMAIN,
 * or else the empty domain. Leading slashes of names and prefixes are ignored.
 */
#ifndef TOPICDEV_DISCOVERY_H
#define TOPICDEV_DISCOVERY_H

#include <topicdev/base.h>
#include <topicdev/status.h>
#include <topicdev/subscriber.h>

struct topicdev_listener;
struct topicdev_watch;

/**
 * struct topicdev_filter - a set of topics
 * @domain: The domain of the topics, or %NULL for the default domain.
 * @prefix: The prefix of the topics' names, or %NULL for all names.
 * @all_domains: Match topics in every domain, and ignore @domain.
 */
struct topicdev_filter {
	const char *domain TOPICDEV_OPTIONAL;
	const char *prefix TOPICDEV_OPTIONAL;
	bool all_domains TOPICDEV_OPTIONAL;
};

/**
 * enum topicdev_event_kind - kind of a watch event
 * @TOPICDEV_EVENT_OVERFLOW: The watch's queue was full, and events were lost. List the topics again.
 * @TOPICDEV_EVENT_CREATED: A topic was created.
 * @TOPICDEV_EVENT_ENDED: A topic was closed or replaced, or no endpoint keeps it alive any more.
 * @TOPICDEV_EVENT_WAITING: A subscriber began to wait for a topic, or was refused.
 * @TOPICDEV_EVENT_JOINED: An endpoint attached to a topic, or resumed.
 * @TOPICDEV_EVENT_LEFT: An endpoint was closed, shut down or paused.
 * @TOPICDEV_EVENT_DIED: An endpoint's process ended without closing it.
 */
enum topicdev_event_kind {
	TOPICDEV_EVENT_OVERFLOW,
	TOPICDEV_EVENT_CREATED,
	TOPICDEV_EVENT_ENDED,
	TOPICDEV_EVENT_WAITING,
	TOPICDEV_EVENT_JOINED,
	TOPICDEV_EVENT_LEFT,
	TOPICDEV_EVENT_DIED,
};

/**
 * struct topicdev_event - a change that a watch reports
 * @kind: The kind of change.
 * @role: The endpoint's role, if @endpoint_id is not 0.
 * @topic_id: The ID of the topic, or 0 if no topic exists.
 * @endpoint_id: The ID of the endpoint, or 0 if the event concerns no endpoint.
 * @domain: The topic's domain.
 * @topic: The topic's name.
 */
struct topicdev_event {
	enum topicdev_event_kind kind;
	enum topicdev_role role;
	uint64_t topic_id;
	uint64_t endpoint_id;
	char domain[64];
	char topic[256];
};

/**
 * struct topicdev_limits - limits of the loaded kernel module
 * @abi_version: The module's ABI version.
 * @max_size: The maximum message size in bytes.
 * @max_depth: The maximum depth and max_held of a subscriber.
 * @max_history: The maximum history of a topic.
 * @max_topics: The maximum number of topics that one user owns.
 * @max_endpoints: The maximum number of publishers, and of subscribers, of one topic.
 * @max_watches: The maximum total number of watches and listeners of one user.
 * @quota: The memory quota of each user in bytes.
 * @quota_used: The number of bytes that the caller's user has in use.
 * @reserved: Zero.
 */
struct topicdev_limits {
	uint32_t abi_version;
	uint32_t max_size;
	uint32_t max_depth;
	uint32_t max_history;
	uint32_t max_topics;
	uint32_t max_endpoints;
	uint32_t max_watches;
	uint64_t quota;
	uint64_t quota_used;
	uint64_t reserved[4];
};

/**
 * topicdev_event_kind_name() - get the name of an event kind
 * @kind: The event kind.
 *
 * Context: Thread-safe.
 * Return: The static string "overflow", "created", "ended", "waiting", "joined", "left" or "died",
 * or %NULL if @kind is out of range.
 */
TOPICDEV_API const char *topicdev_event_kind_name(enum topicdev_event_kind kind);

/**
 * topicdev_get_limits() - get the kernel module's limits, and check that it is usable
 * @limits: Receives the limits. It is also filled in if the module is too old.
 *
 * Every function that opens /dev/topic can fail with the errors below.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-ENOENT, %-ENODEV, %-ENXIO - The module is not loaded, or /dev/topic is missing.
 * * %-EACCES - The caller is not in the group that owns /dev/topic.
 * * %-EPERM - A security policy, such as a container's device list, forbids opening /dev/topic.
 * * %-ENOTTY - The module is older than the library.
 * * %-EMFILE, %-ENFILE - No file descriptor is available.
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_get_limits(struct topicdev_limits *limits);

/**
 * topicdev_list() - list topics
 * @filter: The set of topics, or %NULL for all topics of the default domain.
 * @topics: Receives an array of descriptions without schemas, or %NULL on failure. Free the array
 *	with one free(), even if it is empty.
 *
 * The list includes the names that subscribers wait for, with an id of 0. Each element is a
 * consistent snapshot, but the list as a whole is not.
 *
 * Context: Thread-safe.
 * Return: The number of elements, an error of topicdev_get_limits(), or a negative errno value:
 * * %-ENAMETOOLONG - The domain or the prefix is too long.
 */
TOPICDEV_API int topicdev_list(const struct topicdev_filter *filter,
			       struct topicdev_topic **topics);

/**
 * topicdev_describe() - describe a topic, with its schema
 * @domain: The topic's domain, or %NULL for the default domain.
 * @name: The topic's name.
 * @topic: Receives the description, or %NULL on failure. Free it with free().
 *
 * Context: Thread-safe.
 * Return: 0 on success, an error of topicdev_get_limits(), or a negative errno value:
 * * %-ENOENT - The topic does not exist.
 * * %-EINVAL - @name is empty.
 * * %-ENAMETOOLONG - @domain or @name is too long.
 */
TOPICDEV_API int topicdev_describe(const char *domain, const char *name,
				   struct topicdev_topic **topic);

/**
 * topicdev_describe_required() - get the type that a waiting subscriber requires
 * @domain: The topic's domain, or %NULL for the default domain.
 * @name: The name that the subscriber waits for.
 * @topic: Receives a description, or %NULL on failure. Free it with free(). Its id is 0, and its type
 *	is that of the oldest waiting subscriber whose type has an encoding and a schema.
 *
 * A tool can use this to create a topic that the waiting subscribers accept. For a subscriber with
 * the option convert, the encoding is CDR and the hash is 0.
 *
 * Context: Thread-safe.
 * Return: 0 on success, an error of topicdev_get_limits(), or a negative errno value:
 * * %-ENOENT - No such subscriber is waiting.
 * * %-EINVAL - @name is empty.
 * * %-ENAMETOOLONG - @domain or @name is too long.
 */
TOPICDEV_API int topicdev_describe_required(const char *domain, const char *name,
					    struct topicdev_topic **topic);

/**
 * topicdev_endpoints() - list the publishers and subscribers of a topic name
 * @domain: The topic's domain, or %NULL for the default domain.
 * @name: The topic's name. The topic need not exist.
 * @endpoints: Receives an array with a snapshot of each open endpoint, in any state, or %NULL on
 *	failure. Free the array with free(), even if it is empty.
 *
 * Context: Thread-safe.
 * Return: The number of elements, an error of topicdev_get_limits(), or a negative errno value:
 * * %-EINVAL - @name is empty.
 * * %-ENAMETOOLONG - @domain or @name is too long.
 */
TOPICDEV_API int topicdev_endpoints(const char *domain, const char *name,
				    struct topicdev_status **endpoints);

/**
 * topicdev_wait_topic() - wait until a topic exists
 * @domain: The topic's domain, or %NULL for the default domain.
 * @name: The topic's name.
 * @timeout_ns: The maximum time to wait, or %TOPICDEV_FOREVER.
 *
 * The call also succeeds if the topic is created and ends again during the wait.
 *
 * Context: Thread-safe.
 * Return: 0 on success, an error of topicdev_watch_open(), or a negative errno value:
 * * %-EAGAIN - The topic does not exist, and @timeout_ns is 0.
 * * %-ETIMEDOUT - The timeout expired.
 * * %-EINTR - A signal handler interrupted the wait.
 * * %-EINVAL - @name is empty.
 */
TOPICDEV_API int topicdev_wait_topic(const char *domain, const char *name, int64_t timeout_ns);

/**
 * topicdev_watch_open() - start watching a set of topics for changes
 * @watch: Receives the watch, or %NULL on failure. Free it with topicdev_watch_close().
 * @filter: The set of topics, or %NULL for all topics of the default domain.
 *
 * A watch reports only later changes. To miss none, open it before calling topicdev_list().
 *
 * Context: Thread-safe.
 * Return: 0 on success, an error of topicdev_get_limits(), or a negative errno value:
 * * %-ENAMETOOLONG - The domain or the prefix is too long.
 * * %-EMLINK - The user has too many watches and listeners.
 * * %-EDQUOT - The memory quota is exhausted.
 */
TOPICDEV_API int topicdev_watch_open(struct topicdev_watch **watch,
				     const struct topicdev_filter *filter);

/**
 * topicdev_watch_close() - close and free a watch
 * @watch: The watch, or %NULL.
 *
 * Context: No other thread may be using @watch.
 */
TOPICDEV_API void topicdev_watch_close(struct topicdev_watch *watch);

/**
 * topicdev_watch_fd() - get a watch's file descriptor for poll() or epoll
 * @watch: The watch, which owns the file descriptor.
 *
 * %POLLIN is set while an event is queued.
 *
 * Context: Thread-safe.
 * Return: The file descriptor, or a negative errno value:
 * * %-EBADF - @watch was inherited through fork().
 */
TOPICDEV_API int topicdev_watch_fd(const struct topicdev_watch *watch);

/**
 * topicdev_watch_next() - get a watch's next event
 * @watch: The watch.
 * @event: Receives the event.
 * @timeout_ns: The maximum time to wait for an event, or %TOPICDEV_FOREVER.
 *
 * Context: Thread-safe. Each event is returned to one caller.
 * Return: 1 on success, or a negative errno value:
 * * %-EAGAIN - No event is queued, and @timeout_ns is 0.
 * * %-ETIMEDOUT - The timeout expired.
 * * %-EINTR - A signal handler interrupted the wait.
 * * %-EBADF - @watch was inherited through fork().
 */
TOPICDEV_API int topicdev_watch_next(struct topicdev_watch *watch, struct topicdev_event *event,
				     int64_t timeout_ns);

/**
 * topicdev_listener_open() - subscribe to every topic of a set
 * @listener: Receives the listener, or %NULL on failure. Free it with topicdev_listener_close().
 * @filter: The set of topics, or %NULL for all topics of the default domain.
 * @options: The options of each subscriber, or %NULL for the defaults. The members domain, type,
 *	layout_hash, convert, owner and follow must be zero.
 * @backlog: The maximum number of new topics whose subscribers await topicdev_accept(), at most
 *	4096. 0 selects the default, 64.
 *
 * The listener subscribes to each existing topic now, and to each new topic before its first
 * message. Queues for new topics are allocated in advance.
 *
 * Context: Thread-safe.
 * Return: 0 on success, an error of topicdev_get_limits(), or a negative errno value:
 * * %-EINVAL - An option is invalid, or is one that must be zero.
 * * %-ENAMETOOLONG - The domain, the prefix or a name in @options is too long.
 * * %-ERANGE - @backlog, depth or max_held exceeds its limit.
 * * %-EMLINK - The user has too many watches and listeners.
 * * %-EDQUOT - The queues do not fit in the memory quota.
 */
TOPICDEV_API int topicdev_listener_open(struct topicdev_listener **listener,
					const struct topicdev_filter *filter,
					const struct topicdev_subscriber_options *options,
					unsigned int backlog);

/**
 * topicdev_listener_close() - close and free a listener
 * @listener: The listener, or %NULL.
 *
 * Accepted subscribers remain open. The others are closed.
 *
 * Context: No other thread may be using @listener.
 */
TOPICDEV_API void topicdev_listener_close(struct topicdev_listener *listener);

/**
 * topicdev_listener_fd() - get a listener's file descriptor for poll() or epoll
 * @listener: The listener, which owns the file descriptor.
 *
 * %POLLIN is set while topicdev_accept() would not wait.
 *
 * Context: Thread-safe.
 * Return: The file descriptor, or a negative errno value:
 * * %-EBADF - @listener was inherited through fork().
 */
TOPICDEV_API int topicdev_listener_fd(const struct topicdev_listener *listener);

/**
 * topicdev_accept() - get a listener's next subscriber
 * @listener: The listener.
 * @subscriber: Receives the subscriber, or %NULL on failure. Free it with
 *	topicdev_subscriber_close().
 * @timeout_ns: The maximum time to wait for a new topic, or %TOPICDEV_FOREVER.
 *
 * topicdev_subscriber_topic() describes the subscriber's topic. The subscriber's stream ends with
 * that topic, because a later topic with the same name gets its own subscriber. If the topic has
 * refused the subscriber, the first receive reports the cause.
 *
 * Context: Thread-safe. Each subscriber is returned to one caller.
 * Return: 0 on success, or a negative errno value:
 * * %-EAGAIN - No subscriber is ready, and @timeout_ns is 0.
 * * %-ETIMEDOUT - The timeout expired.
 * * %-EINTR - A signal handler interrupted the wait.
 * * %-EOVERFLOW - Topics were missed, because the backlog was full or a subscriber could not be
 *   created. This is reported once, and the listener remains usable.
 * * %-EMFILE, %-ENFILE - No file descriptor is available.
 * * %-ENOMEM - Out of memory.
 * * %-EBADF - @listener was inherited through fork().
 */
TOPICDEV_API int topicdev_accept(struct topicdev_listener *listener,
				 struct topicdev_subscriber **subscriber, int64_t timeout_ns);

#endif
