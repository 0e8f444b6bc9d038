// SPDX-License-Identifier: MIT
/* Server tasks, client tasks, and queue groups on worker threads. */
#include <topicdev/node_service.h>

#include "fixture.h"

#define SERVICE_CALLBACKS(...) (&(struct topicdev_service_callbacks){ __VA_ARGS__ })
#define WORKER_COUNT 4

static const struct topicdev_request *deferred_request;
static struct topicdev_client *client;

/* The request is a letter: reply, error, defer, or anything else to leave it open. */
static void handle_request(const struct topicdev_request *request, void *user)
{
	switch (*(const char *)request->data) {
	case 'r':
		topicdev_reply(request, "ok", 3);
		break;
	case 'e':
		topicdev_reply_error(request, "failed");
		break;
	case 'd':
		topicdev_request_defer(request);
		deferred_request = request;
		break;
	default:
		break;
	}
}

static void log_outcome(const struct topicdev_outcome *outcome, void *user)
{
	log_event("%s:%s", (char *)outcome->context,
		  outcome->reply ? (const char *)outcome->reply->data :
				   strerrorname_np(-outcome->error));
}

static int start_call(const char *letter)
{
	return topicdev_call_start(client, letter, 1, (void *)letter, TOPICDEV_FOREVER, NULL);
}

TEST_F(nodes, every_request_gets_an_outcome)
{
	struct topicdev_task *server;

	ASSERT_ERROR(EINVAL, "on_request", topicdev_node_serve(node, "s", NULL, NULL, NULL));
	ASSERT_OK(topicdev_node_connect(node, &client, "s", NULL,
					SERVICE_CALLBACKS(.on_outcome = log_outcome,
							  .on_peer = log_peer, .on_end = log_end),
					NULL));
	for (const char *letters = "d\0r\0e\0i\0"; *letters; letters += 2)
		ASSERT_OK(start_call(letters));
	ASSERT_OK(topicdev_node_serve(node, "s", NULL,
				      SERVICE_CALLBACKS(.on_request = handle_request), &server));
	ASSERT_OK(run_until_logged("i:"));
	EXPECT_LOG("joined:1 r:ok e:EREMOTEIO i:ECONNRESET");
	ASSERT_EQ(0, topicdev_reply(deferred_request, "late", 5));
	ASSERT_OK(start_call("d"));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("d:late");
	topicdev_task_remove(server);
	ASSERT_OK(topicdev_client_shutdown(client));
	ASSERT_OK(run_until_logged("end"));
	EXPECT_LOG("left:0 d:ECONNRESET end");
}

TEST_F(nodes, a_synchronous_call_does_not_hide_outcomes_from_the_task)
{
	const struct topicdev_message *reply;
	struct topicdev_node *server_node;

	ASSERT_OK(topicdev_node_open(&server_node, "server", NULL));
	ASSERT_OK(topicdev_node_serve(server_node, "s", NULL,
				      SERVICE_CALLBACKS(.on_request = handle_request), NULL));
	ASSERT_OK(topicdev_node_start(server_node, NULL));
	ASSERT_OK(topicdev_node_connect(node, &client, "s", NULL,
					SERVICE_CALLBACKS(.on_outcome = log_outcome), NULL));
	ASSERT_OK(start_call("r"));
	ASSERT_OK(topicdev_call(client, "r", 1, &reply, TOPICDEV_FOREVER));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("r:ok");
	topicdev_node_close(server_node);
}

static atomic_int call_result;

static void call_forever(uint64_t missed, void *user)
{
	const struct topicdev_message *reply;

	topicdev_node_stop(node);
	call_result = topicdev_call(client, "", 0, &reply, TOPICDEV_FOREVER);
}

TEST_F(nodes, a_stop_ends_a_call_that_blocks_a_worker)
{
	ASSERT_OK(topicdev_node_connect(node, &client, "absent", NULL, NULL, NULL));
	ASSERT_OK(topicdev_node_add_timer(node, MS, CALLBACKS(.on_tick = call_forever), NULL));
	ASSERT_OK(topicdev_node_start(node, NULL));
	ASSERT_OK(topicdev_node_spin(node));
	EXPECT_TRUE(call_result == -ECANCELED || call_result == -EPIPE);
}

static pthread_barrier_t barrier;
static atomic_int finished_count;

/* Returns only while every worker has a job, so a job that waits behind a busy one deadlocks. */
static void wait_for_all_workers(void)
{
	pthread_barrier_wait(&barrier);
	finished_count++;
}

static void run_job(const struct topicdev_message *message, void *user)
{
	wait_for_all_workers();
}

static void run_request(const struct topicdev_request *request, void *user)
{
	wait_for_all_workers();
}

TEST_F(nodes, the_members_of_a_queue_group_work_concurrently)
{
	struct topicdev_publisher *publisher;

	pthread_barrier_init(&barrier, NULL, WORKER_COUNT);
	ASSERT_OK(topicdev_node_advertise(node, &publisher, "jobs", NULL));
	for (int i = 0; i < WORKER_COUNT; i++)
		ASSERT_OK(topicdev_node_subscribe(node, "jobs",
						  SUBSCRIBER_OPTIONS(.queue_group = "g"),
						  CALLBACKS(.on_message = run_job), NULL));
	ASSERT_OK(topicdev_node_start(node, &(struct topicdev_workers){ .count = WORKER_COUNT }));
	for (int round = 1; round <= 5; round++) {
		ASSERT_OK(publish_range(publisher, 1, 10 * WORKER_COUNT));
		require(wait_until(finished_count == round * 10 * WORKER_COUNT));
	}
}

TEST_F(nodes, the_servers_of_a_service_work_concurrently)
{
	pthread_barrier_init(&barrier, NULL, WORKER_COUNT);
	ASSERT_OK(topicdev_node_connect(node, &client, "s", NULL, NULL, NULL));
	for (int i = 0; i < WORKER_COUNT; i++)
		ASSERT_OK(topicdev_node_serve(node, "s", NULL,
					      SERVICE_CALLBACKS(.on_request = run_request), NULL));
	ASSERT_OK(topicdev_node_start(node, &(struct topicdev_workers){ .count = WORKER_COUNT }));
	for (int i = 0; i < 10 * WORKER_COUNT; i++)
		ASSERT_OK(start_call("r"));
	require(wait_until(finished_count == 10 * WORKER_COUNT));
}

TEST_HARNESS_MAIN
