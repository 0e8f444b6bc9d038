// SPDX-License-Identifier: MIT
/* Dispatches a node from a libuv event loop, and prints three messages from the talker. */
#include <stdio.h>
#include <uv.h>

#include "check.h"

static void print_message(const struct topicdev_message *message, void *node)
{
	static int message_count;

	printf("received %.*s\n", (int)message->size, (const char *)message->data);
	if (++message_count == 3)
		topicdev_node_stop(node);
}

static void dispatch_node(uv_poll_t *watcher, int, int)
{
	check_result(topicdev_node_spin_once(watcher->data, 0));
	if (!topicdev_node_ok(watcher->data))
		uv_close((uv_handle_t *)watcher, NULL);
}

int main(void)
{
	struct topicdev_callbacks callbacks = { .on_message = print_message };
	struct topicdev_node *node;
	uv_poll_t watcher;

	check_result(topicdev_node_open(&node, "libuv", NULL));
	callbacks.user = node;
	check_result(topicdev_node_subscribe(node, "chatter", NULL, &callbacks, NULL));

	if (uv_poll_init(uv_default_loop(), &watcher, topicdev_node_fd(node)) ||
	    uv_poll_start(&watcher, UV_READABLE, dispatch_node))
		errx(1, "cannot poll the node's descriptor with libuv");
	watcher.data = node;
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);

	topicdev_node_close(node);
	return 0;
}
