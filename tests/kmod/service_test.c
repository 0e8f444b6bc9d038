// SPDX-License-Identifier: MIT
/* Each call has exactly one outcome, which only its caller can read. */
#include "test.h"

static struct topic_call_loan borrow_buffer(int fd, uint64_t id, uint32_t size)
{
	struct topic_call_loan loan = { .id = id, .size = size };

	check_result(try_ioctl(fd, TOPIC_IOC_BORROW, &loan));
	return loan;
}

static int try_with_id(int fd, unsigned long command, uint64_t id)
{
	return try_ioctl(fd, command, &id);
}

TEST(replies_of_any_size_arrive_in_the_order_in_which_they_are_made)
{
	const uint32_t sizes[] = { 0, TOPIC_INLINE_SIZE, TOPIC_INLINE_SIZE + 1, POOLED_SIZE };
	int server = create_server("s"), client = create_client("s");
	struct topic_request requests[ARRAY_SIZE(sizes)];
	struct topic_record record;

	for (int i = 0; i < 4; i++)
		submit_call(client, i + 1, sizes[i]);
	EXPECT_EQ(POLLIN, get_pending_events(server, POLLIN));
	EXPECT_EQ(4, get_status(server).queued);
	for (int i = 0; i < 4; i++)
		requests[i] = take_request(server, i + 1);
	EXPECT_EQ(0, get_pending_events(server, POLLIN));
	EXPECT_EQ(0, get_pending_events(client, POLLIN));
	EXPECT_EQ(getpid(), requests[0].pid);
	EXPECT_EQ(get_status(client).id, requests[0].client);

	for (int i = 3; i >= 0; i--) {
		ASSERT_EQ(0, try_reply(server, requests[i].id, i + 1, sizes[3 - i], 0));
		EXPECT_EQ(-ENOENT, try_reply(server, requests[i].id, i + 1, 0, 0));
		ASSERT_EQ(0, read_outcome(client, &record));
		EXPECT_EQ(i + 1, record.sequence);
		EXPECT_EQ(sizes[3 - i], record.size);
	}
	EXPECT_EQ(-EAGAIN, read_outcome(client, &record));
	EXPECT_EQ(4, get_topic_info(server).messages);
}

TEST(a_call_ends_with_an_error_a_timeout_or_a_cancellation)
{
	int server = create_server("s"), client = create_client("s");
	struct topic_request request;

	submit_call(client, 1, INLINE_SIZE);
	ASSERT_EQ(0, try_reply(server, take_request(server, 1).id, 1, 9, TOPIC_CALL_ERROR));
	EXPECT_TRUE(has_outcome(client, 1, EREMOTEIO));

	submit_call(client, 2, POOLED_SIZE);
	request = take_request(server, 2);
	EXPECT_EQ(0, try_with_id(server, TOPIC_IOC_CHECK_CALLER, request.id));
	EXPECT_EQ(0, try_with_id(client, TOPIC_IOC_CANCEL, 2));
	EXPECT_EQ(-ENOENT, try_with_id(client, TOPIC_IOC_CANCEL, 2));
	EXPECT_EQ(-ECANCELED, try_with_id(server, TOPIC_IOC_CHECK_CALLER, request.id));
	EXPECT_EQ(TOPIC_SERVED_LATE, try_reply(server, request.id, 2, POOLED_SIZE, 0));
	EXPECT_TRUE(has_outcome(client, 2, ECANCELED));

	/* The deadline can pass before this thread takes the request. */
	for (uint64_t timeout_ns = 20 * MS;; timeout_ns *= 2) {
		ASSERT_EQ(0, try_call(client, 3, 0, get_monotonic_ns() + timeout_ns, 0));
		if (!try_take_request(server, &request))
			break;
		ASSERT_TRUE(has_outcome(client, 3, ECONNREFUSED));
	}
	ASSERT_TRUE(wait_for_events(client, POLLIN));
	EXPECT_GE(get_monotonic_ns(), request.deadline_ns);
	EXPECT_TRUE(has_outcome(client, 3, ETIMEDOUT));
	EXPECT_EQ(TOPIC_SERVED_LATE, try_reply(server, request.id, 3, 0, 0));

	ASSERT_EQ(0, try_call(client, 4, 0, get_monotonic_ns() + MS, TOPIC_CALL_WAIT));
	EXPECT_TRUE(has_outcome(client, 4, ECONNREFUSED));
	EXPECT_EQ(-EAGAIN, try_take_request(server, &request));
	ASSERT_COUNTS(client, .received = get_status(client).published);
}

TEST(a_servers_end_resets_its_calls_and_the_last_one_refuses_the_rest)
{
	int first = create_server("s"), second = create_server("s"), client = create_client("s");

	for (int id = 1; id <= 3; id++)
		submit_call(client, id, POOLED_SIZE);
	take_request(first, 1);
	close(first);
	EXPECT_TRUE(has_outcome(client, 1, ECONNRESET));
	take_request(second, 2);
	close(second);
	EXPECT_TRUE(has_outcome(client, 3, ECONNREFUSED));
	EXPECT_TRUE(has_outcome(client, 2, ECONNRESET));
	submit_call(client, 4, 0);
	EXPECT_TRUE(has_outcome(client, 4, ECONNREFUSED));

	first = create_server("s");
	submit_call(client, 5, 0);
	ASSERT_EQ(0, try_reply(first, take_request(first, 5).id, 5, 0, 0));
	EXPECT_TRUE(has_outcome(client, 5, 0));
}

TEST(a_call_waits_for_the_first_server_only_if_that_admits_it)
{
	int client = create_client("s"), other_type = create_client("s", .contract.type = "B");
	struct topic_request request;
	struct topic_record record;
	int server;

	submit_call(other_type, 1, 0);
	submit_call(client, 2, POOLED_SIZE);
	submit_call(client, 3, INLINE_SIZE);
	server = create_server("s", .contract.type = "A", .contract.max_size = 100);
	take_request(server, 3);
	EXPECT_EQ(-EAGAIN, try_take_request(server, &request));
	EXPECT_TRUE(has_outcome(client, 2, EMSGSIZE));
	EXPECT_EQ(-EPROTOTYPE, read_outcome(other_type, &record));
	EXPECT_TRUE(has_outcome(other_type, 1, ECONNREFUSED));
}

TEST(services_and_topics_do_not_mix)
{
	int listener = check_result(try_open_listener("", 0)), sub = create_subscriber("s");

	create_server("s");
	create_publisher("t");
	EXPECT_EQ(TOPIC_FIELD_SERVICE, get_status(sub).conflict);
	EXPECT_EQ(-EPROTOTYPE, try_create_publisher("s"));
	EXPECT_EQ(-EPROTOTYPE, try_create_client("t"));
	EXPECT_EQ(-EPROTOTYPE, try_create_server("t"));
	sub = check_result(try_ioctl(listener, TOPIC_IOC_ACCEPT, 0));
	EXPECT_STREQ("t", get_topic_info(sub).address.name);
	EXPECT_EQ(0, get_pending_events(listener, POLLIN));
}

TEST(only_the_owner_calls_by_default_and_the_server_sees_the_callers_uid)
{
	int server = create_server("open", .contract.mode = 0644);

	create_server("private");
	set_fs_credentials(ALICE, ALICE);
	EXPECT_EQ(-EACCES, try_create_client("private"));
	EXPECT_EQ(-EACCES, try_create_server("open"));
	submit_call(create_client("open"), 1, 0);
	set_fs_credentials(0, 0);
	EXPECT_EQ(ALICE, take_request(server, 1).uid);
}

TEST(a_served_client_does_not_follow_to_a_service_with_other_permissions)
{
	int server = create_server("s", .contract.mode = 0666), client = create_client("s");

	submit_call(client, 1, POOLED_SIZE);
	take_request(server, 1);
	close(server);
	EXPECT_TRUE(has_outcome(client, 1, ECONNRESET));
	create_server("s", .contract.mode = 0600, .flags = TOPIC_CREATE_AUTO_REPLACE);
	check_result(try_ioctl(client, TOPIC_IOC_REATTACH, 0));
	EXPECT_EQ(EPERM, get_status(client).error);
	EXPECT_EQ(TOPIC_FIELD_MODE, get_status(client).conflict);
}

TEST(replacing_a_service_refuses_the_calls_that_waited_for_its_first_server)
{
	int client = create_client("s"),
	    server = create_server("s", .flags = TOPIC_CREATE_DISABLED);

	submit_call(client, 1, 0);
	close(server);
	create_server("s", .contract.mode = 0644, .flags = TOPIC_CREATE_AUTO_REPLACE);
	EXPECT_TRUE(has_outcome(client, 1, ECONNREFUSED));
}

TEST(a_client_that_reads_nothing_is_refused_calls_but_never_blocks_a_reply)
{
	int server = create_server("s"), client = create_client("s", .queue.depth = 3);

	for (int id = 1; id <= 3; id++)
		submit_call(client, id, 0);
	EXPECT_EQ(-ENOBUFS, try_call(client, 4, 0, 0, 0));
	for (int id = 1; id <= 3; id++)
		ASSERT_EQ(0, try_reply(server, take_request(server, id).id, id, POOLED_SIZE, 0));
	EXPECT_EQ(-ENOBUFS, try_call(client, 4, 0, 0, 0));
	EXPECT_TRUE(has_outcome(client, 1, 0));
	EXPECT_EQ(0, try_call(client, 4, 0, 0, 0));
}

TEST(loans_carry_both_directions_in_a_pool_that_no_other_client_maps)
{
	int server = create_server("s"), client = create_client("s"), other = create_client("s");
	struct topic_call_loan loan = borrow_buffer(client, 1, POOLED_SIZE);
	char *other_pool = map_pool_writable(other);
	struct topic_request request;

	fill_payload(map_pool_writable(client) + loan.offset, POOLED_SIZE, 1);
	ASSERT_EQ(0, try_call(client, 1, POOLED_SIZE, 0, TOPIC_CALL_LOANED));
	request = take_request(server, 1);
	EXPECT_EQ(loan.offset, request.reference.offset);

	loan = borrow_buffer(server, request.id, POOLED_SIZE);
	fill_payload(map_client_pool(server, request.id) + loan.offset, POOLED_SIZE, REPLY_TAG(1));
	EXPECT_EQ(-EMSGSIZE, try_reply(server, request.id, 1, loan.size + 1, TOPIC_CALL_LOANED));
	ASSERT_EQ(0, try_reply(server, request.id, 1, POOLED_SIZE, TOPIC_CALL_LOANED));
	/* The other client's pool has no memory at that offset. */
	EXPECT_EQ(-1, write(memfd_create("copy", 0), other_pool + loan.offset, 1));
	EXPECT_TRUE(has_outcome(client, 1, 0));
}

TEST(a_kept_request_outlives_its_reply_and_its_client)
{
	uint64_t quota_used = get_limits().quota_used;
	int server = create_server("s"), client = create_client("s");
	struct topic_request request;
	char *pool;

	submit_call(client, 1, POOLED_SIZE);
	request = take_request(server, 1);
	pool = map_client_pool(server, request.id);
	ASSERT_EQ(0, try_reply(server, request.id, 1, POOLED_SIZE, TOPIC_CALL_KEEP));
	EXPECT_EQ(-ENOENT, try_reply(server, request.id, 1, 0, 0));
	close(client);
	EXPECT_TRUE(is_payload_valid(pool + request.reference.offset, POOLED_SIZE, 1));
	EXPECT_EQ(0, try_with_id(server, TOPIC_IOC_CANCEL, request.id));
	munmap(pool, POOL_MAP_SIZE);
	close(server);
	EXPECT_EQ(quota_used, get_limits().quota_used);
}

TEST(a_shutdown_cancels_a_clients_calls_and_lets_a_server_finish)
{
	int server = create_server("s"), client = create_client("s"), other = create_client("s");
	struct topic_request request;
	struct topic_record record;

	submit_call(other, 1, 0);
	submit_call(client, 2, 0);
	check_result(try_ioctl(client, TOPIC_IOC_SHUTDOWN, 0));
	EXPECT_TRUE(has_outcome(client, 2, ECANCELED));
	EXPECT_EQ(-EPIPE, read_outcome(client, &record));
	EXPECT_EQ(-EPIPE, try_call(client, 3, 0, 0, 0));

	ASSERT_EQ(sizeof(request), read(server, &request, sizeof(request)));
	check_result(try_ioctl(server, TOPIC_IOC_SHUTDOWN, 0));
	EXPECT_EQ(0, try_reply(server, request.id, 1, 0, 0));
	EXPECT_TRUE(has_outcome(other, 1, 0));
	EXPECT_EQ(0, read(server, &request, sizeof(request)));
}

/* Answers each call with the id 1, in one system call. */
static bool serve_forever(int server)
{
	struct topic_request request;
	struct topic_serve args = { .flags = TOPIC_CALL_WAIT, .request = (uintptr_t)&request };

	while (try_ioctl(server, TOPIC_IOC_SERVE, &args) == TOPIC_SERVED_REQUEST)
		args.id = request.id;
	return false;
}

TEST(sleeping_servers_share_the_calls_of_a_sleeping_client)
{
	int client = create_client("s");
	pid_t servers[2];

	for (int i = 0; i < 2; i++)
		servers[i] = run_in_child(serve_forever(create_server("s")));
	ASSERT_TRUE(wait_until(get_peers(client).joined == 2));
	for (int i = 0; i < SCALE_ITERATIONS(1000); i++) {
		ASSERT_EQ(0, try_call(client, 1, INLINE_SIZE, 0, TOPIC_CALL_WAIT));
		ASSERT_TRUE(has_outcome(client, 1, 0));
		if (i == 100)
			kill_and_reap(servers[0]);
	}
	kill_and_reap(servers[1]);
	EXPECT_EQ(2, get_peers(client).died);
}

TEST_HARNESS_MAIN
