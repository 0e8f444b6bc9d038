// SPDX-License-Identifier: MIT
/* The outcomes of calls, and the lifetimes of requests, replies and loans. */
#include <liburing.h>

#include "service_fixture.h"

TEST(payloads_of_every_size_are_echoed)
{
	static const size_t sizes[] = { 0, 1, 80, 81, 4096, 4097, 3 * MIB, 100 };
	struct topicdev_client *client = create_client();
	struct topicdev_server *server = create_server();
	pthread_t thread = start_thread(echo_requests, server);
	char *payload = malloc(3 * MIB);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		const struct topicdev_message *reply;

		memset(payload, 'a' + (int)i, sizes[i]);
		ASSERT_OK(topicdev_call(client, payload, sizes[i], &reply, TIMEOUT_NS));
		ASSERT_EQ(sizes[i], reply->size);
		EXPECT_EQ(0, memcmp(payload, reply->data, sizes[i]));
		topicdev_release(reply);
	}
	free(payload);
	stop_service(thread, server, client);
}

TEST(a_request_describes_its_caller)
{
	struct topicdev_server *server = create_server(.mode = 0644);
	uint64_t start_ns = topicdev_now_ns(), id;
	const struct topicdev_request *request;
	struct topicdev_client *client;
	struct topicdev_status status;
	struct topicdev_topic *topic;

	set_fs_credentials(1234, 1234);
	client = create_client();
	set_fs_credentials(0, 0);
	ASSERT_OK(topicdev_call_start(client, "x", 1, NULL, TIMEOUT_NS, &id));
	request = take_request(server);
	ASSERT_OK(topicdev_client_status(client, &status));
	EXPECT_TRUE(status.client);
	EXPECT_EQ(status.id, request->client);
	EXPECT_EQ(getpid(), request->pid);
	EXPECT_EQ(1234, request->uid);
	EXPECT_GE(request->call_time_ns, start_ns);
	EXPECT_GE(request->deadline_ns, start_ns + TIMEOUT_NS);
	EXPECT_LE(request->deadline_ns, topicdev_now_ns() + TIMEOUT_NS);
	ASSERT_OK(topicdev_server_topic(server, &topic));
	EXPECT_TRUE(topic->service);
	free(topic);

	EXPECT_TRUE(topicdev_request_is_awaited(request));
	ASSERT_OK(topicdev_call_cancel(client, id));
	EXPECT_FALSE(topicdev_request_is_awaited(request));
	EXPECT_EQ(1, topicdev_reply(request, "late", 4));
	ASSERT_ERROR(ECANCELED, "was cancelled", receive_error(client));
	ASSERT_ERROR(ENOENT, "no such call", topicdev_call_cancel(client, id));
	close_service(server, client);
}

TEST(each_failure_has_its_own_error)
{
	struct topicdev_client *client = create_client();
	const struct topicdev_message *reply;
	const struct topicdev_request *request;
	struct topicdev_server *server;
	struct topicdev_outcome outcome;

	ASSERT_ERROR(EINVAL, "timeout of 0", topicdev_call(client, "", 0, &reply, 0));
	ASSERT_ERROR(ECONNREFUSED, "has no server", topicdev_call(client, "", 0, &reply, MS));
	server = create_server(.max_size = 200);
	ASSERT_ERROR(ECONNREFUSED, "took the request in time",
		     topicdev_call(client, "", 0, &reply, MS));
	EXPECT_EQ(NULL, reply);
	ASSERT_ERROR(EMSGSIZE, "201 bytes is over the max_size", call_number(client, 0, 201));
	EXPECT_EQ(-EFAULT, topicdev_call(client, NULL, 1, &reply, TIMEOUT_NS));

	/* On a loaded machine, the deadline can pass before the server takes the request. */
	for (int64_t timeout_ns = 20 * MS;; timeout_ns *= 2) {
		ASSERT_OK(topicdev_call_start(client, "", 0, NULL, timeout_ns, NULL));
		if (topicdev_server_receive(server, &request, 0) == 1)
			break;
		ASSERT_EQ(-ECONNREFUSED, receive_error(client));
	}
	ASSERT_ERROR(ETIMEDOUT, "which took the request", receive_error(client));
	EXPECT_EQ(1, topicdev_reply_error(request, "late"));

	start_call(client, "", 0);
	EXPECT_EQ(0, topicdev_reply_error(take_request(server), "no\npath"));
	ASSERT_ERROR(EREMOTEIO, "reported an error: no?path", receive_error(client));
	EXPECT_STREQ("no\npath", topicdev_last_server_error());

	start_call(client, "", 0);
	topicdev_request_drop(take_request(server));
	ASSERT_ERROR(ECONNRESET, "may have run", receive_error(client));

	start_call(client, "", 0);
	ASSERT_ERROR(EMSGSIZE, "201 bytes",
		     topicdev_reply(take_request(server), (char[201]){}, 201));
	ASSERT_ERROR(EREMOTEIO, "the reply failed: a reply of 201", receive_error(client));

	start_call(client, "", 0);
	ASSERT_OK(topicdev_client_shutdown(client));
	EXPECT_EQ(-ECANCELED, receive_error(client));
	EXPECT_EQ(0, topicdev_client_receive(client, &outcome, TIMEOUT_NS));
	ASSERT_ERROR(EPIPE, "shut down", call_number(client, 0, 8));
	close_service(server, client);
}

TEST(a_long_error_text_is_truncated_between_characters)
{
	struct topicdev_server *server = create_server();
	struct topicdev_client *client = create_client();
	char text[3 * 300 + 1] = {};

	for (int i = 0; i < 300; i++)
		memcpy(text + 3 * i, "€", sizeof("€"));
	start_call(client, "", 0);
	ASSERT_OK(topicdev_reply_error(take_request(server), text));
	EXPECT_EQ(-EREMOTEIO, receive_error(client));
	EXPECT_EQ(TOPICDEV_MAX_ERROR_TEXT / 3 * 3, strlen(topicdev_last_server_error()));
	close_service(server, client);
}

TEST(a_dead_server_ends_taken_and_queued_calls_differently)
{
	struct topicdev_client *client = create_client();
	uint64_t taken_id = start_call(client, "a", 1), queued_id = start_call(client, "b", 1);
	volatile bool *has_taken = alloc_shared_memory(1);
	pid_t child = spawn_child();

	if (!child) {
		take_request(create_server());
		*has_taken = true;
		pause();
	}
	ASSERT_TRUE(wait_until(*has_taken));
	kill_and_reap(child);
	for (int i = 0; i < 2; i++) {
		struct topicdev_outcome outcome = receive_outcome(client);

		EXPECT_EQ(outcome.error == -ECONNRESET ? taken_id : queued_id, outcome.id);
		EXPECT_EQ(outcome.id == taken_id ? -ECONNRESET : -ECONNREFUSED, outcome.error);
	}
	ASSERT_OK(topicdev_call_start(client, "", 0, NULL, TOPICDEV_FOREVER, NULL));
	EXPECT_EQ(-ECONNREFUSED, receive_error(client));
	topicdev_client_close(client);
}

TEST(replies_arrive_in_any_order_up_to_max_calls)
{
	struct topicdev_client *client = create_client(.max_calls = TOPICDEV_MAX_CALLS);
	static const struct topicdev_request *requests[TOPICDEV_MAX_CALLS];
	struct topicdev_server *server = create_server();
	static uint64_t ids[TOPICDEV_MAX_CALLS];

	for (uint32_t i = 0; i < TOPICDEV_MAX_CALLS; i++) {
		ASSERT_OK(topicdev_call_start(client, &i, 4, &ids[i], TOPICDEV_FOREVER, &ids[i]));
		requests[i] = take_request(server);
	}
	ASSERT_ERROR(ENOBUFS, "max_calls", call_number(client, 0, 8));
	for (int i = TOPICDEV_MAX_CALLS - 1; i >= 0; i--)
		ASSERT_EQ(0, topicdev_reply(requests[i], requests[i]->data, 4));
	for (int i = TOPICDEV_MAX_CALLS - 1; i >= 0; i--) {
		struct topicdev_outcome outcome = receive_outcome(client);

		ASSERT_EQ(ids[i], outcome.id);
		ASSERT_EQ(&ids[i], outcome.context);
		ASSERT_EQ(i, get_message_number(outcome.reply));
		topicdev_release(outcome.reply);
	}
	close_service(server, client);
}

TEST(held_replies_fail_the_next_call_and_never_a_reply)
{
	struct topicdev_client *client = create_client(.max_calls = 2, .max_held = 2);
	struct topicdev_server *server = create_server();
	pthread_t thread = start_thread(echo_requests, server);
	const struct topicdev_message *replies[5];

	for (int i = 0; i < 4; i++)
		ASSERT_OK(topicdev_call(client, (char[100]){}, 100, &replies[i], TIMEOUT_NS));
	ASSERT_ERROR(ENOBUFS, "too many replies", call_number(client, 1, 100));
	topicdev_release(replies[0]);
	EXPECT_EQ(1, call_number(client, 1, 100));
	stop_service(thread, server, client);
}

TEST(the_descriptor_reports_outcomes_that_a_synchronous_call_has_passed)
{
	struct topicdev_client *client = create_client();
	struct topicdev_server *server = create_server();
	uint64_t id = start_call(client, "x", 1);
	struct topicdev_outcome outcome;
	pthread_t thread;

	EXPECT_EQ(POLLIN, get_pending_events(topicdev_server_fd(server), POLLIN));
	thread = start_thread(echo_requests, server);
	for (int round = 0; round < 2; round++) {
		ASSERT_EQ(5, call_number(client, 5, 8));
		EXPECT_EQ(POLLIN, get_pending_events(topicdev_client_fd(client), POLLIN));
		EXPECT_EQ(id, receive_outcome(client).id);
		EXPECT_EQ(0, get_pending_events(topicdev_client_fd(client), POLLIN));
		EXPECT_EQ(-EAGAIN, topicdev_client_receive(client, &outcome, 0));
		id = start_call(client, "x", 1);
	}
	stop_service(thread, server, client);
}

static uint64_t wait_for_completion(struct io_uring *ring)
{
	struct io_uring_cqe *completion;
	uint64_t user_data;

	check_result(io_uring_wait_cqe(ring, &completion));
	user_data = completion->user_data;
	io_uring_cqe_seen(ring, completion);
	return user_data;
}

TEST(io_uring_polls_both_ends)
{
	struct topicdev_client *client = create_client();
	struct topicdev_server *server = create_server();
	int fds[] = { topicdev_server_fd(server), topicdev_client_fd(client) };
	struct io_uring ring;

	ASSERT_EQ(0, io_uring_queue_init(4, &ring, 0));
	for (int i = 0; i < 2; i++) {
		struct io_uring_sqe *submission = io_uring_get_sqe(&ring);

		io_uring_prep_poll_add(submission, fds[i], POLLIN);
		io_uring_sqe_set_data64(submission, i);
	}
	ASSERT_EQ(2, io_uring_submit(&ring));
	start_call(client, "", 0);
	EXPECT_EQ(0, wait_for_completion(&ring));
	ASSERT_OK(topicdev_reply(take_request(server), "", 0));
	EXPECT_EQ(1, wait_for_completion(&ring));
	EXPECT_EQ(0, receive_error(client));
	io_uring_queue_exit(&ring);
	close_service(server, client);
}

TEST(loans_work_in_both_directions)
{
	struct topicdev_client *client = create_client(.max_calls = 2);
	struct topicdev_server *server = create_server();
	const struct topicdev_request *request;
	struct topicdev_outcome outcome;
	void *buffer, *second;

	ASSERT_OK(topicdev_client_borrow(client, MIB, &buffer));
	ASSERT_OK(topicdev_client_borrow(client, 10, &second));
	EXPECT_EQ(-ENOBUFS, call_number(client, 0, 8));
	topicdev_client_cancel_loan(client, second);
	ASSERT_OK(topicdev_client_borrow(client, 10, &second));
	ASSERT_ERROR(EMSGSIZE, "its loan of 10",
		     topicdev_call_start(client, second, 11, NULL, TIMEOUT_NS, NULL));

	start_call(client, memset(buffer, 'q', MIB), MIB);
	request = take_request(server);
	ASSERT_TRUE(request->in_pool);
	/* Both sides map the same memory. */
	*(char *)buffer = 'Q';
	EXPECT_EQ(0, memcmp(request->data, "Qq", 2));
	ASSERT_OK(topicdev_reply_borrow(request, 4 * MIB, &buffer));
	EXPECT_EQ(-EBUSY, topicdev_reply_borrow(request, 1, &second));
	memcpy(buffer, request->data, MIB);
	ASSERT_EQ(0, topicdev_reply(request, buffer, MIB));
	outcome = receive_outcome(client);
	ASSERT_EQ(MIB, outcome.reply->size);
	EXPECT_EQ('q', ((const char *)outcome.reply->data)[MIB - 1]);

	ASSERT_OK(topicdev_client_borrow(client, 200, &buffer));
	start_call(client, memset(buffer, 'a', 200), 200);
	request = take_request(server);
	*(char *)buffer = 'b';
	EXPECT_EQ('a', *(const char *)request->data);
	ASSERT_OK(topicdev_reply_borrow(request, 2, &buffer));
	ASSERT_EQ(0, topicdev_reply(request, memcpy(buffer, "ok", 2), 2));
	EXPECT_EQ(0, memcmp("ok", receive_outcome(client).reply->data, 2));
	close_service(server, client);
}

TEST(a_retained_request_outlives_its_reply_and_its_client)
{
	struct topicdev_client *client = create_client();
	struct topicdev_server *server = create_server();
	const struct topicdev_request *first, *request;
	struct topicdev_status status;
	char payload[POOLED_SIZE];

	start_call(client, memset(payload, 'a', POOLED_SIZE), POOLED_SIZE);
	first = request = take_request(server);
	topicdev_request_retain(first);
	ASSERT_EQ(-EAGAIN, topicdev_reply_and_receive(&request, "", 0, 0));
	ASSERT_ERROR(EALREADY, "already ended", topicdev_reply(first, "", 0));
	EXPECT_EQ(0, receive_error(client));
	for (int i = 0; i < 4; i++) {
		start_call(client, memset(payload, 'b', POOLED_SIZE), POOLED_SIZE);
		topicdev_request_drop(take_request(server));
	}
	topicdev_client_close(client);
	EXPECT_EQ(0, memcmp(first->data, memset(payload, 'a', POOLED_SIZE), POOLED_SIZE));
	topicdev_request_release(first);
	ASSERT_OK(topicdev_server_status(server, &status));
	EXPECT_EQ(0, status.held);
	topicdev_server_close(server);
}

static int count_pool_mappings(void)
{
	FILE *file = fopen("/proc/self/maps", "re");
	char line[512];
	int count = 0;

	require(file);
	while (fgets(line, sizeof(line), file))
		count += !!strstr(line, "topic-pool");
	fclose(file);
	return count;
}

TEST(a_server_keeps_a_bounded_number_of_mappings)
{
	struct topicdev_server *server = create_server();
	pthread_t thread = start_thread(echo_requests, server);

	for (uint32_t i = 0; i < 80; i++) {
		struct topicdev_client *client = create_client();

		ASSERT_EQ(i, call_number(client, i, POOLED_SIZE));
		topicdev_client_close(client);
	}
	EXPECT_EQ(64, count_pool_mappings());
	stop_service(thread, server, NULL);
	EXPECT_EQ(0, count_pool_mappings());
}

TEST(a_stopped_server_takes_nothing_but_still_replies)
{
	struct topicdev_server *server = create_server(.withheld = true);
	struct topicdev_client *client = create_client();
	const struct topicdev_request *request;

	ASSERT_ERROR(ENOTCONN, "not offering", topicdev_server_receive(server, &request, 0));
	ASSERT_ERROR(EAGAIN, "has no server", topicdev_wait_server(client, 0));
	EXPECT_EQ(-ETIMEDOUT, topicdev_wait_server(client, MS));
	ASSERT_OK(topicdev_server_set_offered(server, true));
	EXPECT_EQ(1, topicdev_wait_server(client, 0));

	start_call(client, "", 0);
	request = take_request(server);
	EXPECT_EQ(-ETIMEDOUT, topicdev_reply_and_receive(&request, "", 0, MS));
	EXPECT_EQ(NULL, request);
	EXPECT_EQ(0, receive_error(client));
	start_call(client, "", 0);
	request = take_request(server);
	ASSERT_OK(topicdev_server_shutdown(server));
	EXPECT_EQ(0, topicdev_reply_and_receive(&request, "", 0, TIMEOUT_NS));
	EXPECT_EQ(0, receive_error(client));
	close_service(server, client);
}

TEST(a_client_follows_a_replacement_and_keeps_its_loan)
{
	struct topicdev_server *server = create_server(.max_size = 1000);
	struct topicdev_client *client = create_client();
	const struct topicdev_request *request;
	void *buffer;

	ASSERT_OK(topicdev_client_borrow(client, 500, &buffer));
	topicdev_server_close(server);
	server = create_server(.max_size = 2000);
	start_call(client, "", 0);
	topicdev_request_drop(take_request(server));
	start_call(client, memset(buffer, 'x', 500), 500);
	request = take_request(server);
	EXPECT_EQ('x', ((const char *)request->data)[499]);
	close_service(server, client);
}

TEST(a_name_is_a_topic_or_a_service_and_private_by_default)
{
	struct topicdev_publisher *pub = create_publisher();
	struct topicdev_subscriber *sub;
	struct topicdev_server *server;
	struct topicdev_client *client;

	ASSERT_ERROR(EPROTOTYPE, "it is a topic, not a service",
		     topicdev_client_open(&client, _metadata->name, NULL));
	ASSERT_ERROR(EPROTOTYPE, "it is a topic, not a service",
		     topicdev_server_open(&server, _metadata->name, NULL));
	topicdev_publisher_close(pub);
	server = create_server();
	ASSERT_ERROR(EPROTOTYPE, "it is a service, not a topic",
		     topicdev_subscriber_open(&sub, _metadata->name, NULL));
	set_fs_credentials(1234, 1234);
	ASSERT_ERROR(EACCES, "its mode 0600", topicdev_client_open(&client, _metadata->name, NULL));
	set_fs_credentials(0, 0);
	ASSERT_ERROR(ERANGE, "max_calls is 1025",
		     topicdev_client_open(&client, "x", CLIENT_OPTIONS(.max_calls = 1025)));
	topicdev_server_close(server);
}

static bool use_inherited_handles(struct topicdev_server *server, struct topicdev_client *client,
				  const struct topicdev_request *request)
{
	const struct topicdev_request *next;
	struct topicdev_outcome outcome;
	void *buffer;

	require(call_number(client, 0, 8) == -EBADF);
	require(topicdev_client_receive(client, &outcome, 0) == -EBADF);
	require(topicdev_client_borrow(client, 1, &buffer) == -EBADF);
	require(topicdev_wait_server(client, 0) == -EBADF);
	require(topicdev_client_fd(client) == -EBADF);
	require(topicdev_server_receive(server, &next, 0) == -EBADF);
	require(topicdev_reply(request, "", 0) == -EBADF);
	topicdev_request_drop(request);
	close_service(server, client);
	return true;
}

TEST(a_forked_child_cannot_disturb_a_call)
{
	struct topicdev_client *client = create_client();
	struct topicdev_server *server = create_server();
	const struct topicdev_request *request;

	ASSERT_OK(topicdev_client_fd(client));
	start_call(client, (char[POOLED_SIZE]){}, POOLED_SIZE);
	request = take_request(server);
	ASSERT_TRUE(wait_for_success(run_in_child(use_inherited_handles(server, client, request))));
	EXPECT_EQ(0, topicdev_reply(request, "", 0));
	EXPECT_EQ(0, receive_error(client));
	close_service(server, client);
}

TEST_HARNESS_MAIN
