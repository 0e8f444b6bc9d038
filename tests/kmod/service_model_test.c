// SPDX-License-Identifier: MIT
/* Compares seeded random operations on a service with a reference model. Environment: SEED. */
#include "test.h"

#define CLIENT_COUNT 3
#define SERVER_COUNT 2
#define DEPTH 4
#define MAX_CALLS 16

enum stage {
	UNUSED,
	QUEUED,
	TAKEN,
	ABANDONED, /* a server has it, but its client has the outcome or has closed */
};

struct call {
	enum stage stage;
	uint64_t id;
	uint64_t request_id;
	int client;
	int server;
};

/* A descriptor of 0 is closed. @ids and @outcomes are the unread outcomes. */
struct client {
	int fd;
	bool has_had_server;
	int active_count;
	int unread_count;
	uint64_t ids[DEPTH];
	int outcomes[DEPTH];
};

static struct call calls[MAX_CALLS];
static struct client clients[CLIENT_COUNT];
static int servers[SERVER_COUNT];
static uint64_t seed, last_id;

#define for_each_call(call) for (struct call *call = calls; call < calls + MAX_CALLS; call++)

static uint32_t get_random(uint32_t limit)
{
	return get_random_below(&seed, limit);
}

static uint32_t get_random_size(void)
{
	return get_random(2 * TOPIC_INLINE_SIZE);
}

static bool has_server(void)
{
	return servers[0] || servers[1];
}

/* Returns the call with the lowest id in @stage, or NULL. */
static struct call *find_oldest(enum stage stage)
{
	struct call *oldest = NULL;

	for_each_call(call)
		if (call->stage == stage && (!oldest || call->id < oldest->id))
			oldest = call;
	return oldest;
}

static void end_call(struct call *call, int outcome, enum stage next_stage)
{
	struct client *client = &clients[call->client];

	if (call->stage != ABANDONED) {
		client->ids[client->unread_count] = call->id;
		client->outcomes[client->unread_count++] = outcome;
		client->active_count--;
	}
	call->stage = next_stage;
}

static void make_call(int index)
{
	struct client *client = &clients[index];
	struct call *call = find_oldest(UNUSED);
	bool has_room = client->active_count + client->unread_count < DEPTH;

	if (!call)
		return;
	require(try_call(client->fd, ++last_id, get_random_size(), 0, 0) ==
		(has_room ? 0 : -ENOBUFS));
	if (!has_room)
		return;
	*call = (struct call){ .stage = QUEUED, .id = last_id, .client = index };
	client->active_count++;
	if (client->has_had_server && !has_server())
		end_call(call, ECONNREFUSED, UNUSED);
}

static void cancel_call(struct call *call)
{
	if (call->stage != QUEUED && call->stage != TAKEN)
		return;
	check_result(try_ioctl(clients[call->client].fd, TOPIC_IOC_CANCEL, &call->id));
	end_call(call, ECANCELED, call->stage == TAKEN ? ABANDONED : UNUSED);
}

/* The outcomes of a server's end come in no stated order, so any unread one is accepted. */
static void check_outcome(struct client *client)
{
	struct topic_record record;
	int outcome = read_outcome(client->fd, &record), i = 0;

	require((outcome == -EAGAIN) == !client->unread_count);
	if (!client->unread_count)
		return;
	while (i < client->unread_count && client->ids[i] != record.sequence)
		i++;
	require(i < client->unread_count && client->outcomes[i] == outcome);
	client->ids[i] = client->ids[--client->unread_count];
	client->outcomes[i] = client->outcomes[client->unread_count];
}

static void reopen_client(int index)
{
	if (clients[index].fd)
		close(clients[index].fd);
	for_each_call(call)
		if (call->client == index && (call->stage == QUEUED || call->stage == TAKEN))
			call->stage = call->stage == TAKEN ? ABANDONED : UNUSED;
	clients[index] = (struct client){ .fd = create_client("s", .queue.depth = DEPTH),
					  .has_had_server = has_server() };
}

static void take_call(int index)
{
	struct call *call = find_oldest(QUEUED);
	struct topic_request request;

	require(!!get_pending_events(servers[index], POLLIN) == !!call);
	if (!call) {
		require(try_take_request(servers[index], &request) == -EAGAIN);
		return;
	}
	call->request_id = take_request(servers[index], call->id).id;
	call->server = index;
	call->stage = TAKEN;
}

static void answer_call(struct call *call)
{
	int server = servers[call->server];
	bool is_late = call->stage == ABANDONED, is_error = get_random(2);

	if (call->stage != TAKEN && !is_late)
		return;
	require(try_ioctl(server, TOPIC_IOC_CHECK_CALLER, &call->request_id) ==
		(is_late ? -ECANCELED : 0));
	if (!get_random(8)) {
		check_result(try_ioctl(server, TOPIC_IOC_CANCEL, &call->request_id));
		end_call(call, ECONNRESET, UNUSED);
		return;
	}
	require(try_reply(server, call->request_id, call->id, get_random_size(),
			  is_error ? TOPIC_CALL_ERROR : 0) == (is_late ? TOPIC_SERVED_LATE : 0));
	end_call(call, is_error ? EREMOTEIO : 0, UNUSED);
}

static void toggle_server(int index)
{
	if (!servers[index]) {
		servers[index] = create_server("s");
		for (int i = 0; i < CLIENT_COUNT; i++)
			clients[i].has_had_server = true;
		return;
	}
	close(servers[index]);
	servers[index] = 0;
	for_each_call(call) {
		if (call->stage == QUEUED && !has_server())
			end_call(call, ECONNREFUSED, UNUSED);
		else if (call->stage >= TAKEN && call->server == index)
			end_call(call, ECONNRESET, UNUSED);
	}
}

TEST(a_service_agrees_with_its_model)
{
	seed = getenv_long("SEED", 1);
	for (int i = 0; i < CLIENT_COUNT; i++)
		reopen_client(i);
	for (int step = 0; step < SCALE_ITERATIONS(12000); step++) {
		int client = get_random(CLIENT_COUNT), server = get_random(SERVER_COUNT);
		uint32_t choice = get_random(100);

		if (choice < 20)
			make_call(client);
		else if (choice < 40)
			check_outcome(&clients[client]);
		else if (choice < 55 && servers[server])
			take_call(server);
		else if (choice < 90)
			answer_call(&calls[get_random(MAX_CALLS)]);
		else if (choice < 98)
			cancel_call(&calls[get_random(MAX_CALLS)]);
		else if (choice < 99)
			toggle_server(server);
		else
			reopen_client(client);
	}
	EXPECT_LT(100, last_id);
}

TEST_HARNESS_MAIN
