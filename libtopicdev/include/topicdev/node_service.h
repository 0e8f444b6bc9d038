/* SPDX-License-Identifier: MIT */
/**
 * DOC: Servers and clients in a node
 *
 * A server task passes each request to a callback, and a client task does that with the outcome of
 * each asynchronous call. As in every task, the callbacks run one at a time. To serve several
 * requests at once, start workers and call topicdev_node_serve() once for each, or defer the
 * replies.
 */
#ifndef TOPICDEV_NODE_SERVICE_H
#define TOPICDEV_NODE_SERVICE_H

#include <topicdev/node.h>
#include <topicdev/service.h>

/**
 * struct topicdev_service_callbacks - callbacks and options of a server task or a client task
 * @on_request: Called for each request of a server. If the request is still open on return, it is
 *	dropped, unless the callback has called topicdev_request_defer().
 * @on_outcome: Called for the outcome of each asynchronous call of a client. After an error,
 *	topicdev_last_error() returns the error message. The reply is released on return, unless
 *	@keep is set.
 * @on_peer: Called for each change of a server's clients or of a client's servers, with the number
 *	that is present after the change.
 * @on_end: Called when the endpoint was shut down or a server's service was replaced, and nothing
 *	is left to receive. Only @on_removed follows it.
 * @on_error: Called with the negative errno value that ends the task. Without it, the node stops and
 *	the spin functions return the error. The failure of a call is an outcome, not such an error.
 * @on_removed: Called last, as in &struct topicdev_callbacks.
 * @user: Passed to every callback.
 * @keep: Transfer ownership of each reply to @on_outcome.
 * @reserved: Must be zero.
 */
struct topicdev_service_callbacks {
	void (*on_request)(const struct topicdev_request *request, void *user) TOPICDEV_OPTIONAL;
	void (*on_outcome)(const struct topicdev_outcome *outcome, void *user) TOPICDEV_OPTIONAL;
	void (*on_peer)(enum topicdev_peer_change change, uint64_t present,
			void *user) TOPICDEV_OPTIONAL;
	void (*on_end)(void *user) TOPICDEV_OPTIONAL;
	void (*on_error)(int error, void *user) TOPICDEV_OPTIONAL;
	void (*on_removed)(void *user) TOPICDEV_OPTIONAL;
	void *user TOPICDEV_OPTIONAL;
	bool keep TOPICDEV_OPTIONAL;
	uint64_t reserved[4] TOPICDEV_OPTIONAL;
};

/**
 * topicdev_node_serve() - open a server and add a task that takes its requests
 * @node: Node that runs the callbacks, and supplies the default node name and domain.
 * @service: Name of the service.
 * @options: Options of the server, or %NULL for the defaults.
 * @callbacks: Callbacks, which are copied. on_request is required.
 * @task: Receives the new task, or %NULL on failure. May be %NULL.
 *
 * The task owns the server, and closes it after on_removed.
 *
 * Context: Thread-safe. May be called from a callback.
 * Return: 0 on success, or an error of topicdev_server_open() or topicdev_node_add_server().
 */
TOPICDEV_API int topicdev_node_serve(struct topicdev_node *node, const char *service,
				     const struct topicdev_server_options *options,
				     const struct topicdev_service_callbacks *callbacks,
				     struct topicdev_task **task);

/**
 * topicdev_node_add_server() - add a task that takes the requests of an existing server
 * @node: Node that runs the callbacks.
 * @server: The server. The caller still owns it, and must not close it until on_removed is called.
 * @callbacks: Callbacks, which are copied. on_request is required.
 * @task: Receives the new task, or %NULL on failure. May be %NULL.
 *
 * Context: Thread-safe. May be called from a callback.
 * Return: 0 on success, an error of topicdev_node_add_subscriber(), or:
 * * %-EINVAL - on_request is %NULL.
 */
TOPICDEV_API int topicdev_node_add_server(struct topicdev_node *node,
					  struct topicdev_server *server,
					  const struct topicdev_service_callbacks *callbacks,
					  struct topicdev_task **task);

/**
 * topicdev_request_defer() - keep a request open after on_request returns
 * @request: The request that was passed to the running callback.
 *
 * Any thread may then end the request, before the server is closed. Call this function before
 * passing the request to another thread.
 *
 * Context: The on_request callback.
 */
TOPICDEV_API void topicdev_request_defer(const struct topicdev_request *request);

/**
 * topicdev_node_connect() - open a client and add a task that receives its outcomes
 * @node: Node that runs the callbacks, and supplies the default node name and domain.
 * @client: Receives the client, or %NULL on failure.
 * @service: Name of the service, which need not exist yet.
 * @options: Options of the client, or %NULL for the defaults.
 * @callbacks: Callbacks, which are copied, or %NULL. Without on_outcome, outcomes are discarded.
 * @task: Receives the new task, or %NULL on failure. May be %NULL.
 *
 * The task owns the client, and closes it after on_removed. The caller must not close it.
 *
 * Context: Thread-safe. May be called from a callback.
 * Return: 0 on success, or an error of topicdev_client_open() or topicdev_node_add_client().
 */
TOPICDEV_API int topicdev_node_connect(struct topicdev_node *node, struct topicdev_client **client,
				       const char *service,
				       const struct topicdev_client_options *options,
				       const struct topicdev_service_callbacks *callbacks,
				       struct topicdev_task **task);

/**
 * topicdev_node_add_client() - add a task that receives the outcomes of an existing client
 * @node: Node that runs the callbacks.
 * @client: The client. The caller still owns it, and must not close it until on_removed is called.
 * @callbacks: Callbacks, which are copied, or %NULL. Without on_outcome, outcomes are discarded.
 * @task: Receives the new task, or %NULL on failure. May be %NULL.
 *
 * Any thread or callback may still use topicdev_call(). Outcomes that are undelivered when the task
 * is removed stay in @client.
 *
 * Context: Thread-safe. May be called from a callback.
 * Return: 0 on success, or an error of topicdev_node_add_subscriber().
 */
TOPICDEV_API int topicdev_node_add_client(struct topicdev_node *node,
					  struct topicdev_client *client,
					  const struct topicdev_service_callbacks *callbacks,
					  struct topicdev_task **task);

#endif
