/* SPDX-License-Identifier: MIT */
/**
 * DOC: Request/reply services
 *
 * A client, struct topicdev_client, sends each request to one server of a service, struct
 * topicdev_server. Services and topics share one name space. Either side may start first, and
 * several servers may share a service.
 *
 * Each call has exactly one outcome, and nothing is retried. topicdev_call() lists the outcomes. A
 * reply is an ordinary &struct topicdev_message, whose sequence is the call's ID and whose
 * publisher is the server's endpoint ID.
 *
 * A service has a request type and a reply type. For a .srv file these are NAME_Request and
 * NAME_Response. Each endpoint may use a .msg type as a plain struct or as CDR: if the type has a
 * plain struct, that is what the service carries, and the library converts CDR to it and back.
 *
 * Any number of threads may use a client or a server concurrently, except that closing it must
 * follow all other use. One thread at a time may use a request.
 */
#ifndef TOPICDEV_SERVICE_H
#define TOPICDEV_SERVICE_H

#include <topicdev/base.h>
#include <topicdev/publisher.h>
#include <topicdev/status.h>
#include <topicdev/subscriber.h>
#include <topicdev/type.h>

struct topicdev_client;
struct topicdev_server;

/**
 * define TOPICDEV_MAX_CALLS - limit of a client's max_calls, and of one server's open requests
 */
#define TOPICDEV_MAX_CALLS 1024

/**
 * define TOPICDEV_MAX_ERROR_TEXT - maximum length in bytes of a server's error text
 */
#define TOPICDEV_MAX_ERROR_TEXT 700

/**
 * define TOPICDEV_ENCODING_SERVICE - encoding of a typed service
 *
 * The schema contains the request type and the reply type. See topicdev_split_service_type().
 */
#define TOPICDEV_ENCODING_SERVICE "service"

/**
 * topicdev_split_service_type() - get the request type and the reply type of a service
 * @service_type: The type of a service, with its schema, as topicdev_describe() returns it.
 * @request_type: Receives the type of requests. It points into the schema of @service_type.
 * @reply_type: Receives the type of replies, likewise.
 *
 * The strings of the results are never %NULL. An untyped request or reply has empty strings. An
 * endpoint that is opened with the two results is compatible with the service.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EINVAL - @service_type has another encoding than that of a service, or its schema is missing
 *   or invalid.
 */
TOPICDEV_API int topicdev_split_service_type(const struct topicdev_type *service_type,
					     struct topicdev_type *request_type,
					     struct topicdev_type *reply_type);

/**
 * struct topicdev_client_options - options of topicdev_client_open()
 * @domain: The service's domain. Default: the environment variable TOPIC_DOMAIN, or else the empty
 *	domain.
 * @name: The client's name in listings. Default: the name of the process.
 * @node: The name of the client's node in listings. Default: none.
 * @request_type: The type of requests. Its alignment must be at most 16.
 * @reply_type: The type of replies, likewise. If both types are %NULL, the client accepts any
 *	service. Otherwise both must equal the service's, and %NULL means untyped.
 * @owner: The required owner of the service, as a user name or a decimal ID. Default: any owner.
 * @layout_hash: The required layout hash. See &topicdev_publisher_options.layout_hash.
 * @max_size: The required max_size of the service. If it is set, the memory quota reserves room for
 *	a request and a reply of that size for each call. Default: any, and nothing is reserved.
 * @max_calls: The maximum number of loans and of calls whose outcome has not been received, up to
 *	%TOPICDEV_MAX_CALLS. Default: 64.
 * @max_held: The number of unreleased replies with in_pool set that do not reduce @max_calls.
 *	Default: 64.
 * @weak: Do not keep the service alive, and never prevent a server from replacing it.
 * @reserved: Must be zero.
 */
struct topicdev_client_options {
	const char *domain TOPICDEV_OPTIONAL;
	const char *name TOPICDEV_OPTIONAL;
	const char *node TOPICDEV_OPTIONAL;
	const struct topicdev_type *request_type TOPICDEV_OPTIONAL;
	const struct topicdev_type *reply_type TOPICDEV_OPTIONAL;
	const char *owner TOPICDEV_OPTIONAL;
	uint64_t layout_hash TOPICDEV_OPTIONAL;
	size_t max_size TOPICDEV_OPTIONAL;
	uint32_t max_calls TOPICDEV_OPTIONAL;
	uint32_t max_held TOPICDEV_OPTIONAL;
	bool weak TOPICDEV_OPTIONAL;
	uint8_t reserved[31] TOPICDEV_OPTIONAL;
};

/**
 * struct topicdev_outcome - the end of an asynchronous call
 * @id: The ID that topicdev_call_start() returned.
 * @context: The context that was passed to topicdev_call_start().
 * @reply: The reply, or %NULL if @error is set. Free it with topicdev_release().
 * @error: 0, or one of the outcomes of topicdev_call() as a negative errno value.
 */
struct topicdev_outcome {
	uint64_t id;
	void *context;
	const struct topicdev_message *reply;
	int error;
};

/**
 * topicdev_client_open() - open a client of a service
 * @client: Receives the client, or %NULL on failure. Free it with topicdev_client_close().
 * @service: The name of the service, which need not exist yet. Leading slashes are ignored.
 * @options: The options, or %NULL for the defaults. The library keeps no pointer into them.
 *
 * A refusal by an existing service fails this call. A refusal by a later service fails each call
 * and topicdev_wait_server(), until a compatible service replaces that one.
 *
 * Context: Thread-safe.
 * Return: 0 on success, an error of topicdev_subscriber_open(), or a negative errno value:
 * * %-EPROTOTYPE - The service has other types, or @service is a topic.
 * * %-ERANGE - max_calls exceeds %TOPICDEV_MAX_CALLS.
 */
TOPICDEV_API int topicdev_client_open(struct topicdev_client **client, const char *service,
				      const struct topicdev_client_options *options);

/**
 * topicdev_client_close() - close and free a client
 * @client: The client, or %NULL.
 *
 * Its calls are cancelled, and its replies and loans become invalid.
 *
 * Context: No other thread may be using @client, its replies or its loans.
 */
TOPICDEV_API void topicdev_client_close(struct topicdev_client *client);

/**
 * topicdev_call() - send a request, and wait for its outcome
 * @client: The client.
 * @data: The request, which is copied unless it is a loan from topicdev_client_borrow(). May be
 *	%NULL if @size is 0.
 * @size: The size of the request in bytes.
 * @reply: Receives the reply, or %NULL on failure. Free it with topicdev_release().
 * @timeout_ns: The time limit of the call, which the server also sees, or %TOPICDEV_FOREVER.
 *
 * The function normally makes one system call. A signal does not end it, but
 * topicdev_client_shutdown() does. A client that has never had a server waits for the first one.
 * Otherwise a call fails at once while the service has no server. The unused bytes of a plain
 * struct are cleared as in topicdev_publish().
 *
 * Context: Thread-safe.
 * Return: 0 for a reply, or a negative errno value. After the first five, a server may have run the
 * request. After the others, no server has seen it.
 * * %-EREMOTEIO - The server reported an error. See topicdev_last_server_error().
 * * %-ETIMEDOUT - A server took the request, but the timeout expired.
 * * %-ECONNRESET - A server took the request, and then died, closed or dropped it.
 * * %-ECANCELED - The call was cancelled, or @client was shut down during the call.
 * * %-EPROTO - The reply is not valid for the reply type, or there is no memory to receive it.
 * * %-ECONNREFUSED - No server took the request: there is none, or the timeout expired first.
 * * %-EPROTOTYPE, %-EACCES, %-EPERM, %-ENOSPC - The service has refused @client.
 * * %-EMSGSIZE - @size exceeds the service's max_size or the loan, or differs from the request
 *   type's fixed size.
 * * %-EBADMSG - The library converts the request, and @data is not valid for its type.
 * * %-ENOBUFS - @client has max_calls calls and loans, or holds too many replies.
 * * %-EPIPE - @client is shut down.
 * * %-EINVAL - @timeout_ns is 0.
 * * %-EFAULT - @data is %NULL, and @size is not 0.
 * * %-EDQUOT, %-ENOMEM - The memory quota or the memory is exhausted.
 * * %-EBADF - @client was inherited through fork().
 */
TOPICDEV_API int topicdev_call(struct topicdev_client *client, const void *data, size_t size,
			       const struct topicdev_message **reply, int64_t timeout_ns);

/**
 * topicdev_call_interruptible() - make a call whose wait a signal interrupts
 * @client: The client.
 * @data: As for topicdev_call().
 * @size: As for topicdev_call().
 * @reply: As for topicdev_call().
 * @timeout_ns: As for topicdev_call().
 * @id: Points to 0 for a new call, and receives the call's ID. If it points to the ID of an
 *	interrupted call, the wait continues, and @data, @size and @timeout_ns are ignored.
 *
 * After %-EINTR the call is still in progress. Repeat this function with the same @id, or discard
 * the call with topicdev_call_cancel().
 *
 * Context: Thread-safe.
 * Return: A result of topicdev_call(), or a negative errno value:
 * * %-EINTR - A signal interrupted the wait.
 * * %-ENOENT - @id is not that of an interrupted call.
 */
TOPICDEV_API int topicdev_call_interruptible(struct topicdev_client *client, const void *data,
					     size_t size, const struct topicdev_message **reply,
					     int64_t timeout_ns, uint64_t *id);

/**
 * topicdev_call_start() - send a request without waiting
 * @client: The client.
 * @data: As for topicdev_call().
 * @size: As for topicdev_call().
 * @context: Any value. The call's outcome contains it.
 * @timeout_ns: As for topicdev_call(). The kernel enforces it, so the caller needs no timer.
 * @id: Receives the call's ID, which is never 0 and never reused by @client. May be %NULL.
 *
 * If the function succeeds, topicdev_client_receive() later returns exactly one outcome for the
 * call. Otherwise no server has seen the request, and there is no outcome.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or an error of topicdev_call() from %-EMSGSIZE on.
 */
TOPICDEV_API int topicdev_call_start(struct topicdev_client *client, const void *data, size_t size,
				     void *context, int64_t timeout_ns, uint64_t *id);

/**
 * topicdev_client_receive() - receive the outcome of any asynchronous call
 * @client: The client.
 * @outcome: Receives the outcome if the result is 1. If its error member is set,
 *	topicdev_last_error() returns the error message.
 * @timeout_ns: The maximum time to wait for an outcome, or %TOPICDEV_FOREVER.
 *
 * Outcomes arrive in the order in which the calls end. Those of topicdev_call() never appear here.
 *
 * Context: Thread-safe.
 * Return: 1 for an outcome, 0 if @client is shut down and has no more outcomes, or a negative errno
 * value:
 * * %-EAGAIN - There is no outcome, and @timeout_ns is 0.
 * * %-ETIMEDOUT - The timeout expired.
 * * %-EINTR - A signal handler interrupted the wait.
 * * %-ENOMEM - Out of memory or address space. The outcome stays queued.
 * * %-EBADF - @client was inherited through fork().
 */
TOPICDEV_API int topicdev_client_receive(struct topicdev_client *client,
					 struct topicdev_outcome *outcome, int64_t timeout_ns);

/**
 * topicdev_call_cancel() - stop waiting for a call
 * @client: The client.
 * @id: From topicdev_call_start() or topicdev_call_interruptible().
 *
 * An asynchronous call gets the outcome %-ECANCELED, unless it already has another. An interrupted
 * call is discarded with its outcome. No server takes the request afterwards, and one that has
 * taken it can see that the caller has stopped waiting.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-ENOENT - The outcome of @id has been received, or there is no such call.
 * * %-EBADF - @client was inherited through fork().
 */
TOPICDEV_API int topicdev_call_cancel(struct topicdev_client *client, uint64_t id);

/**
 * topicdev_last_server_error() - get the text of the calling thread's last %-EREMOTEIO
 *
 * topicdev_last_error() contains the same text, after the service's name and with control
 * characters replaced. This one is as the server sent it.
 *
 * Context: Thread-safe. Each thread has its own text.
 * Return: A string that the library owns, never %NULL. It is valid until the next such error in the
 * calling thread.
 */
TOPICDEV_API const char *topicdev_last_server_error(void);

/**
 * topicdev_client_borrow() - get an uninitialized buffer for a zero-copy request
 * @client: The client.
 * @size: The size of the buffer in bytes.
 * @buffer: Receives the page-aligned buffer, or %NULL on failure.
 *
 * To send the loan, pass @buffer as the data of a call. That ends the loan, whatever the result,
 * and the buffer must no longer be used.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or an error of topicdev_call() from %-EMSGSIZE on.
 */
TOPICDEV_API int topicdev_client_borrow(struct topicdev_client *client, size_t size, void **buffer);

/**
 * topicdev_client_cancel_loan() - return a loan without sending it
 * @client: The client.
 * @buffer: From topicdev_client_borrow(). Any other pointer is ignored.
 *
 * Context: Thread-safe.
 */
TOPICDEV_API void topicdev_client_cancel_loan(struct topicdev_client *client, void *buffer);

/**
 * topicdev_wait_server() - wait until a service has a server
 * @client: The client.
 * @timeout_ns: The maximum time to wait, or %TOPICDEV_FOREVER.
 *
 * The call clears %POLLPRI on topicdev_client_peer_fd().
 *
 * Context: Thread-safe.
 * Return: The number of servers, which is at least 1, or a negative errno value:
 * * %-EAGAIN - There is no server, and @timeout_ns is 0.
 * * %-ETIMEDOUT - The timeout expired.
 * * %-EINTR - A signal handler interrupted the wait.
 * * %-EPROTOTYPE, %-EACCES, %-EPERM, %-ENOSPC - The service has refused @client.
 * * %-EPIPE - @client is shut down.
 * * %-EBADF - @client was inherited through fork().
 */
TOPICDEV_API int topicdev_wait_server(struct topicdev_client *client, int64_t timeout_ns);

/**
 * topicdev_client_shutdown() - cancel a client's calls, and refuse further ones
 * @client: The client. The caller must still close it.
 *
 * Each call in progress ends with %-ECANCELED, so threads that are waiting wake up.
 *
 * Context: Thread-safe and async-signal-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADF - @client was inherited through fork().
 */
TOPICDEV_API int topicdev_client_shutdown(struct topicdev_client *client);

/**
 * topicdev_client_fd() - get a client's file descriptor for poll(), epoll or an io_uring poll
 * @client: The client, which owns the file descriptor.
 *
 * %POLLIN is set while topicdev_client_receive() has work. That function may still fail with
 * %-EAGAIN, for example if the event belonged to another thread's topicdev_call().
 *
 * Context: Thread-safe.
 * Return: The file descriptor, or a negative errno value:
 * * %-EMFILE, %-ENFILE, %-ENOSPC, %-ENOMEM - The first call could not create the descriptor.
 * * %-EBADF - @client was inherited through fork().
 */
TOPICDEV_API int topicdev_client_fd(struct topicdev_client *client);

/**
 * topicdev_client_peer_fd() - get a file descriptor that reports changes of a client's servers
 * @client: The client, which owns the file descriptor.
 *
 * %POLLPRI is set from a change of the servers until the next topicdev_client_peers(). %POLLIN is
 * set when the service has been replaced or has refused @client, and while outcomes arrive. To wait
 * for a server in an event loop, call topicdev_wait_server() with a timeout of 0 after either event.
 *
 * Context: Thread-safe.
 * Return: The file descriptor, or a negative errno value:
 * * %-EBADF - @client was inherited through fork().
 */
TOPICDEV_API int topicdev_client_peer_fd(const struct topicdev_client *client);

/**
 * topicdev_client_peers() - count a client's servers
 * @client: The client.
 * @peers: Receives the counts.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADF - @client was inherited through fork().
 */
TOPICDEV_API int topicdev_client_peers(struct topicdev_client *client,
				       struct topicdev_peers *peers);

/**
 * topicdev_client_status() - get a client's state and counters
 * @client: The client.
 * @status: Receives the snapshot. Its published member counts calls, and its offered member counts
 *	outcomes.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADF - @client was inherited through fork().
 */
TOPICDEV_API int topicdev_client_status(struct topicdev_client *client,
					struct topicdev_status *status);

/**
 * topicdev_client_topic() - describe a client's service, with its schema
 * @client: The client.
 * @topic: As for topicdev_subscriber_topic().
 *
 * Context: Thread-safe.
 * Return: 0 on success, or an error of topicdev_subscriber_topic().
 */
TOPICDEV_API int topicdev_client_topic(struct topicdev_client *client,
				       struct topicdev_topic **topic);

/**
 * struct topicdev_server_options - options of topicdev_server_open()
 * @domain: The service's domain. Default: the environment variable TOPIC_DOMAIN, or else the empty
 *	domain.
 * @name: The server's name in listings. Default: the name of the process.
 * @node: The name of the server's node in listings. Default: none.
 * @request_type: The type of requests. Its alignment must be at most 16. Default: untyped.
 * @reply_type: The type of replies, likewise.
 * @group: The service's group, as a name or a decimal ID. Default: the caller's group.
 * @layout_hash: See &topicdev_publisher_options.layout_hash.
 * @max_size: The maximum size in bytes of a request and of a reply. Default: the module parameter
 *	max_size.
 * @mode: Permission bits as for a file: read permission allows calling, and write permission allows
 *	serving. Default: 0600. Use %TOPICDEV_MODE_NONE for mode 0000.
 * @replace: See &topicdev_publisher_options.replace.
 * @withheld: Start without offering the service. See topicdev_server_set_offered().
 * @weak: Never prevent another server from replacing the service. Bridges use this.
 * @reserved: Must be zero.
 *
 * The members from @request_type to @mode form the service's contract. For those, zero accepts the
 * value of an existing service, and the default applies only to a new service. The two types are
 * compared together, unless both are %NULL.
 */
struct topicdev_server_options {
	const char *domain TOPICDEV_OPTIONAL;
	const char *name TOPICDEV_OPTIONAL;
	const char *node TOPICDEV_OPTIONAL;
	const struct topicdev_type *request_type TOPICDEV_OPTIONAL;
	const struct topicdev_type *reply_type TOPICDEV_OPTIONAL;
	const char *group TOPICDEV_OPTIONAL;
	uint64_t layout_hash TOPICDEV_OPTIONAL;
	size_t max_size TOPICDEV_OPTIONAL;
	uint32_t mode TOPICDEV_OPTIONAL;
	bool replace TOPICDEV_OPTIONAL;
	bool withheld TOPICDEV_OPTIONAL;
	bool weak TOPICDEV_OPTIONAL;
	uint8_t reserved[33] TOPICDEV_OPTIONAL;
};

/**
 * struct topicdev_request - a call that a server has taken
 * @data: The read-only payload, aligned to at least 16 bytes.
 * @size: The size of the payload in bytes. It equals the request type's fixed size, if there is one.
 * @client: The client's endpoint ID.
 * @call_time_ns: The time of the call, on the clock of topicdev_now_ns().
 * @deadline_ns: The time at which the caller stops waiting, on the same clock, or 0 for never.
 * @pid: The process that opened the client, or 0 if it is outside the server's PID namespace.
 * @uid: The user that opened the client.
 * @in_pool: @data is in memory that the client can still write. This is true for payloads over 4096
 *	bytes. A server that does not trust its callers copies such a payload before validating it.
 *
 * The library allocates this struct. A request is open until a reply function or
 * topicdev_request_drop() ends it, or its server is closed. The struct and the payload then become
 * invalid, unless topicdev_request_retain() was called.
 */
struct topicdev_request {
	const void *data;
	size_t size;
	uint64_t client;
	uint64_t call_time_ns;
	uint64_t deadline_ns;
	int32_t pid;
	uint32_t uid;
	bool in_pool;
};

/**
 * topicdev_server_open() - open a server, and create its service if necessary
 * @server: Receives the server, or %NULL on failure. Free it with topicdev_server_close().
 * @service: The name of the service. Leading slashes are ignored.
 * @options: The options, or %NULL for the defaults. The library keeps no pointer into them.
 *
 * Context: Thread-safe.
 * Return: 0 on success, an error of topicdev_publisher_open(), or a negative errno value:
 * * %-EPROTOTYPE - The existing service has other types, or @service is a topic.
 */
TOPICDEV_API int topicdev_server_open(struct topicdev_server **server, const char *service,
				      const struct topicdev_server_options *options);

/**
 * topicdev_server_close() - close and free a server
 * @server: The server, or %NULL.
 *
 * The callers of its open requests get %-ECONNRESET. All of its requests become invalid.
 *
 * Context: No other thread may be using @server or its requests.
 */
TOPICDEV_API void topicdev_server_close(struct topicdev_server *server);

/**
 * topicdev_server_receive() - take the next request
 * @server: The server.
 * @request: Receives the request if the result is 1, and otherwise %NULL.
 * @timeout_ns: The maximum time to wait for a request, or %TOPICDEV_FOREVER.
 *
 * A server may hold many open requests, and reply to them in any order. The library itself replies
 * with an error to a request that does not have the request type's fixed size, or that it cannot
 * convert or map.
 *
 * Context: Thread-safe. Each request goes to one thread.
 * Return: 1 for a request, 0 if @server is shut down or its service was replaced, or a negative
 * errno value:
 * * %-EAGAIN - There is no request, and @timeout_ns is 0.
 * * %-ETIMEDOUT - The timeout expired.
 * * %-EINTR - A signal interrupted the wait.
 * * %-ENOBUFS - @server holds %TOPICDEV_MAX_CALLS requests.
 * * %-ENOTCONN - @server is not offering the service.
 * * %-ENOMEM - Out of memory.
 * * %-EBADF - @server was inherited through fork().
 */
TOPICDEV_API int topicdev_server_receive(struct topicdev_server *server,
					 const struct topicdev_request **request,
					 int64_t timeout_ns);

/**
 * topicdev_reply() - reply to a request
 * @request: The request, which ends whatever the result.
 * @data: The reply, which is copied unless it is the loan from topicdev_reply_borrow(). May be
 *	%NULL if @size is 0.
 * @size: The size of the reply in bytes.
 *
 * The function never waits for the client. If it fails, the caller gets %-EREMOTEIO with the cause.
 *
 * Context: Any thread.
 * Return: 0 on success, 1 if the caller had stopped waiting, or a negative errno value:
 * * %-EMSGSIZE - @size exceeds the service's max_size or the loan, or differs from the reply type's
 *   fixed size.
 * * %-EBADMSG - The library converts the reply, and @data is not valid for its type.
 * * %-EFAULT - @data is %NULL, and @size is not 0.
 * * %-EDQUOT, %-ENOMEM - The memory quota or the memory is exhausted.
 * * %-EALREADY - @request is retained, and has already ended.
 * * %-EBADF - The server was inherited through fork().
 */
TOPICDEV_API int topicdev_reply(const struct topicdev_request *request, const void *data,
				size_t size);

/**
 * topicdev_reply_and_receive() - reply to a request and take the next one, in one system call
 * @request: Points to the request, which ends whatever the result. Receives the next request if
 *	the result is 1, and otherwise %NULL.
 * @data: As for topicdev_reply().
 * @size: As for topicdev_reply().
 * @timeout_ns: As for topicdev_server_receive().
 *
 * Context: Any thread.
 * Return: An error of topicdev_reply(), or else the result of topicdev_server_receive().
 */
TOPICDEV_API int topicdev_reply_and_receive(const struct topicdev_request **request,
					    const void *data, size_t size, int64_t timeout_ns);

/**
 * topicdev_reply_error() - end a request with an error
 * @request: The request, which ends whatever the result.
 * @text: The description of the error, or %NULL. It is truncated to %TOPICDEV_MAX_ERROR_TEXT bytes.
 *
 * The caller gets %-EREMOTEIO, and @text from topicdev_last_server_error().
 *
 * Context: Any thread.
 * Return: 0 on success, 1 if the caller had stopped waiting, or a negative errno value:
 * * %-EALREADY - @request is retained, and has already ended.
 * * %-EBADF - The server was inherited through fork().
 */
TOPICDEV_API int topicdev_reply_error(const struct topicdev_request *request, const char *text);

/**
 * topicdev_reply_borrow() - get an uninitialized buffer for a zero-copy reply
 * @request: The request, which stays open whatever the result.
 * @size: The size of the buffer in bytes.
 * @buffer: Receives the page-aligned buffer, or %NULL on failure.
 *
 * To send the loan, pass @buffer as the data of the reply. The loan ends with @request, and the
 * buffer must then no longer be used. The client can read the buffer at any time.
 *
 * Context: Any thread.
 * Return: 0 on success, an error of topicdev_reply(), or a negative errno value:
 * * %-EBUSY - @request already has a loan.
 * * %-ECANCELED - The caller has stopped waiting.
 */
TOPICDEV_API int topicdev_reply_borrow(const struct topicdev_request *request, size_t size,
				       void **buffer);

/**
 * topicdev_request_drop() - end a request without a reply
 * @request: The request, or %NULL. A retained request that has already ended is ignored.
 *
 * The caller gets %-ECONNRESET, or %-EREMOTEIO if @request is retained and has in_pool set or a
 * loan.
 *
 * Context: Any thread.
 */
TOPICDEV_API void topicdev_request_drop(const struct topicdev_request *request);

/**
 * topicdev_request_is_awaited() - check whether the caller is still waiting for a reply
 * @request: The request.
 *
 * A long computation can stop early if the result is false. It must still end the request. The
 * function makes a system call.
 *
 * Context: Any thread.
 * Return: false if the call has timed out or was cancelled, its client has closed or died, or
 * @request has ended.
 */
TOPICDEV_API bool topicdev_request_is_awaited(const struct topicdev_request *request);

/**
 * topicdev_request_retain() - keep a request's struct and payload valid after the request ends
 * @request: An open request.
 *
 * They stay valid until a matching topicdev_request_release(), or until the server is closed. If
 * the request has a loan that it does not send, so does that loan. With such a loan or with in_pool,
 * the request counts towards %TOPICDEV_MAX_CALLS until then.
 *
 * Context: Any thread.
 */
TOPICDEV_API void topicdev_request_retain(const struct topicdev_request *request);

/**
 * topicdev_request_release() - undo one topicdev_request_retain()
 * @request: A retained request, or %NULL. If it is open, it stays open.
 *
 * Context: Thread-safe.
 */
TOPICDEV_API void topicdev_request_release(const struct topicdev_request *request);

/**
 * topicdev_server_shutdown() - stop taking requests permanently
 * @server: The server. The caller must still close it.
 *
 * Receives that are waiting in other threads, and all later ones, return 0. Open requests can still
 * be answered. Requests that no server has taken go to the other servers, or end with
 * %-ECONNREFUSED if there is none.
 *
 * Context: Thread-safe and async-signal-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADF - @server was inherited through fork().
 */
TOPICDEV_API int topicdev_server_shutdown(struct topicdev_server *server);

/**
 * topicdev_server_set_offered() - stop or resume offering a service
 * @server: The server.
 * @offered: false to stop offering, true to resume.
 *
 * While a server is not offering its service, clients count it as having left. Its open requests
 * can still be answered.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or an error of topicdev_set_offered().
 */
TOPICDEV_API int topicdev_server_set_offered(struct topicdev_server *server, bool offered);

/**
 * topicdev_server_fd() - get a server's file descriptor for poll(), epoll or an io_uring poll
 * @server: The server, which owns the file descriptor.
 *
 * %POLLIN is set while a request is queued. Another server may take that request first. %POLLPRI is
 * set from a change of the clients until the next topicdev_server_peers(). %POLLHUP is set after a
 * shutdown.
 *
 * Context: Thread-safe.
 * Return: The file descriptor, or a negative errno value:
 * * %-EBADF - @server was inherited through fork().
 */
TOPICDEV_API int topicdev_server_fd(const struct topicdev_server *server);

/**
 * topicdev_server_peers() - count a server's clients
 * @server: The server.
 * @peers: Receives the counts.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADF - @server was inherited through fork().
 */
TOPICDEV_API int topicdev_server_peers(struct topicdev_server *server,
				       struct topicdev_peers *peers);

/**
 * topicdev_server_status() - get a server's state and counters
 * @server: The server.
 * @status: Receives the snapshot. Its published member counts replies, held counts the server's
 *	requests, and queued counts the service's requests that no server has taken.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADF - @server was inherited through fork().
 */
TOPICDEV_API int topicdev_server_status(struct topicdev_server *server,
					struct topicdev_status *status);

/**
 * topicdev_server_topic() - describe a server's service, with its schema
 * @server: The server.
 * @topic: As for topicdev_publisher_topic().
 *
 * Context: Thread-safe.
 * Return: 0 on success, or an error of topicdev_publisher_topic().
 */
TOPICDEV_API int topicdev_server_topic(struct topicdev_server *server,
				       struct topicdev_topic **topic);

#endif
