// SPDX-License-Identifier: MIT
/* Waiting in clients and servers: threads, signals and the number of system calls. */
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "service_fixture.h"

#define CALLS_PER_THREAD 200

static atomic_uint ioctl_count;
static _Atomic pid_t waiter_id;

/* Replaces libc's function in the statically linked library. */
int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	ioctl_count++;
	return (int)syscall(SYS_ioctl, fd, request, argument);
}

TEST(a_call_and_a_reply_are_one_system_call_each)
{
	struct topicdev_client *client = create_client();
	struct topicdev_server *server = create_server();
	pthread_t thread = start_thread(echo_requests, server);

	ASSERT_EQ(0, call_number(client, 0, POOLED_SIZE));
	ioctl_count = 0;
	for (uint32_t i = 0; i < 100; i++)
		ASSERT_EQ(i, call_number(client, i, i % 2 ? 64 : 1000));
	EXPECT_EQ(200, atomic_load(&ioctl_count));
	stop_service(thread, server, client);
}

static void *make_calls(void *client)
{
	for (uint32_t i = 0; i < CALLS_PER_THREAD; i++) {
		uint32_t number = (uint32_t)gettid() << 8 | i;

		require(call_number(client, number, i % 3 ? 8 : POOLED_SIZE) == number);
	}
	return NULL;
}

TEST(threads_share_a_client_and_a_server)
{
	struct topicdev_client *client = create_client();
	struct topicdev_server *server = create_server();
	pthread_t servers[2], callers[3];

	for (size_t i = 0; i < ARRAY_SIZE(servers); i++)
		servers[i] = start_thread(echo_requests, server);
	for (size_t i = 0; i < ARRAY_SIZE(callers); i++)
		callers[i] = start_thread(make_calls, client);
	for (uint32_t i = 0; i < CALLS_PER_THREAD; i++) {
		uint64_t id = start_call(client, &i, 4);
		struct topicdev_outcome outcome;

		if (i % 2)
			outcome = receive_outcome(client);
		else
			while (topicdev_client_receive(client, &outcome, 0) != 1)
				ASSERT_TRUE(wait_for_events(topicdev_client_fd(client), POLLIN));
		ASSERT_EQ(id, outcome.id);
		ASSERT_EQ(i, get_message_number(outcome.reply));
		topicdev_release(outcome.reply);
	}
	for (size_t i = 0; i < ARRAY_SIZE(callers); i++)
		pthread_join(callers[i], NULL);
	ASSERT_OK(topicdev_server_shutdown(server));
	pthread_join(servers[0], NULL);
	stop_service(servers[1], server, client);
}

static void *call_once(void *client)
{
	waiter_id = gettid();
	return (void *)(intptr_t)call_number(client, 7, 8);
}

static void *wait_for_server(void *client)
{
	waiter_id = gettid();
	return (void *)(intptr_t)topicdev_wait_server(client, TOPICDEV_FOREVER);
}

static pthread_t start_waiter(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	waiter_id = 0;
	thread = start_thread(function, argument);
	require(wait_until(waiter_id) && wait_until_sleeping(waiter_id));
	return thread;
}

static intptr_t join_thread(pthread_t thread)
{
	void *result;

	pthread_join(thread, &result);
	return (intptr_t)result;
}

TEST(a_client_may_start_first)
{
	struct topicdev_client *client = create_client();
	pthread_t caller = start_waiter(call_once, client);
	pthread_t waiter = start_waiter(wait_for_server, client);
	struct topicdev_server *server = create_server();
	pthread_t thread = start_thread(echo_requests, server);

	EXPECT_EQ(7, join_thread(caller));
	EXPECT_EQ(1, join_thread(waiter));
	stop_service(thread, server, client);
}

TEST(shutdown_wakes_every_thread_of_a_client)
{
	struct topicdev_client *client = create_client();
	pthread_t sleeper = start_waiter(call_once, client);
	pthread_t follower = start_waiter(call_once, client);
	pthread_t waiter = start_waiter(wait_for_server, client);
	struct topicdev_outcome outcome;

	EXPECT_EQ(-ETIMEDOUT, topicdev_client_receive(client, &outcome, MS));
	ASSERT_OK(topicdev_client_shutdown(client));
	EXPECT_EQ(-ECANCELED, join_thread(sleeper));
	EXPECT_EQ(-ECANCELED, join_thread(follower));
	EXPECT_EQ(-EPIPE, join_thread(waiter));
	topicdev_client_close(client);
}

static uint64_t interrupted_id;

static void *call_interruptibly(void *client)
{
	const struct topicdev_message *reply;

	waiter_id = gettid();
	interrupted_id = 0;
	return (void *)(intptr_t)topicdev_call_interruptible(client, "x", 1, &reply,
							     TOPICDEV_FOREVER, &interrupted_id);
}

/* The thread may have been sleeping before its wait, so one signal is not enough. */
static intptr_t interrupt_thread(pthread_t thread)
{
	void *result = NULL;

	require(wait_until(!pthread_tryjoin_np(thread, &result) ||
			   (pthread_kill(thread, SIGUSR1), false)));
	return (intptr_t)result;
}

TEST(a_signal_interrupts_only_an_interruptible_call)
{
	struct topicdev_client *client = create_client(.max_calls = 1);
	struct topicdev_server *server = create_server();
	pthread_t thread = start_waiter(call_once, client);
	const struct topicdev_request *request = take_request(server);
	const struct topicdev_message *reply;
	struct topicdev_outcome outcome;

	catch_signal(SIGUSR1);
	pthread_kill(thread, SIGUSR1);
	ASSERT_TRUE(wait_until_sleeping(waiter_id));
	ASSERT_EQ(0, topicdev_reply(request, request->data, request->size));
	EXPECT_EQ(7, join_thread(thread));

	ASSERT_EQ(-EINTR, interrupt_thread(start_waiter(call_interruptibly, client)));
	ASSERT_EQ(0, topicdev_reply(take_request(server), "ok", 2));
	EXPECT_EQ(-EAGAIN, topicdev_client_receive(client, &outcome, 0));
	ASSERT_OK(topicdev_call_interruptible(client, NULL, 0, &reply, 0, &interrupted_id));
	EXPECT_EQ(2, reply->size);
	EXPECT_EQ(-ENOENT,
		  topicdev_call_interruptible(client, NULL, 0, &reply, 0, &interrupted_id));

	ASSERT_EQ(-EINTR, interrupt_thread(start_waiter(call_interruptibly, client)));
	ASSERT_OK(topicdev_call_cancel(client, interrupted_id));
	EXPECT_EQ(-EAGAIN, topicdev_server_receive(server, &request, 0));
	start_call(client, "", 0);
	EXPECT_EQ(-EAGAIN, topicdev_client_receive(client, &outcome, 0));
	close_service(server, client);
}

static void *reply_and_wait(void *server)
{
	const struct topicdev_request *request;

	require(topicdev_server_receive(server, &request, 0) == 1);
	waiter_id = gettid();
	return (void *)(intptr_t)topicdev_reply_and_receive(&request, "", 0, TOPICDEV_FOREVER);
}

TEST(a_signal_interrupts_the_wait_after_a_reply)
{
	struct topicdev_client *client = create_client();
	struct topicdev_server *server = create_server();

	catch_signal(SIGUSR1);
	start_call(client, "", 0);
	EXPECT_EQ(-EINTR, interrupt_thread(start_waiter(reply_and_wait, server)));
	EXPECT_EQ(0, receive_error(client));
	close_service(server, client);
}

TEST_HARNESS_MAIN
