// SPDX-License-Identifier: MIT
/*
 * The two sides of calls, queue groups and frames run in worker processes that are killed at random
 * times. Counters in shared memory record what each message has caused. Environment: SEED and KILLS.
 */
#include <sys/resource.h>
#include <sys/wait.h>

#include "test.h"

#define MAX_ID (1 << 20)
#define WORKER_COUNT 4
#define STEPS_PER_KILL 12
#define DMABUF_COUNT 4

/* @run_counts counts how often a server or a member has received each id. */
struct counters {
	long step_count;
	uint32_t last_id;
	long outcome_counts[ECANCELED + 1];
	uint8_t run_counts[MAX_ID];
	uint8_t outcomes[MAX_ID]; /* 1 more than the outcome */
};

static struct counters *counters;
static uint64_t seed;

#define increment(counter) __atomic_add_fetch(&counters->counter, 1, __ATOMIC_RELAXED)

static uint32_t get_random(uint32_t limit)
{
	return get_random_below(&seed, limit);
}

static uint32_t allocate_id(void)
{
	uint32_t id = increment(last_id);

	require(id < MAX_ID);
	return id;
}

/* Each size has room for the id. */
static uint32_t get_random_size(void)
{
	return INLINE_SIZE + get_random(get_random(2) ? TOPIC_INLINE_SIZE : POOLED_SIZE);
}

/* Lets the supervisor kill this process between any two stages. */
static void end_stage(void)
{
	increment(step_count);
	if (!get_random(4))
		usleep(get_random(200));
}

static pid_t start_worker(void (*run)(void))
{
	uint64_t worker_seed = 1 + get_random(INT32_MAX);
	pid_t worker = spawn_child();

	if (!worker) {
		/* An inherited endpoint would outlive the supervisor's close(). */
		close_device();
		closefrom(STDERR_FILENO + 1);
		seed = worker_seed;
		check_result(setpriority(PRIO_PROCESS, 0, 0));
		run();
	}
	return worker;
}

static void kill_worker(pid_t worker)
{
	check_result(kill(worker, SIGKILL));
	require(wait_for_death_by(worker, SIGKILL));
}

/* Workers with an even index run @first, and the others @second. Returns the number of kills. */
static long supervise_workers(void (*first)(void), void (*second)(void), void (*between)(void))
{
	long kill_count = getenv_long("KILLS", SCALE_ITERATIONS(60));
	pid_t workers[WORKER_COUNT];

	check_result(setpriority(PRIO_PROCESS, 0, PRIO_MIN));
	for (int i = 0; i < WORKER_COUNT; i++)
		workers[i] = start_worker(i % 2 ? second : first);
	for (long i = 0; i < kill_count; i++) {
		long target = increment(step_count) + get_random(2 * STEPS_PER_KILL);
		uint32_t victim = get_random(WORKER_COUNT);

		/* The supervisor's own steps end the wait if all workers are blocked. */
		while (increment(step_count) < target)
			usleep(2000);
		if (between)
			between();
		kill_worker(workers[victim]);
		workers[victim] = start_worker(victim % 2 ? second : first);
	}
	for (int i = 0; i < WORKER_COUNT; i++)
		kill_worker(workers[i]);
	return kill_count + WORKER_COUNT;
}

FIXTURE(kills){};

FIXTURE_SETUP(kills)
{
	seed = getenv_long("SEED", 1);
	counters = alloc_shared_memory(sizeof(*counters));
}

FIXTURE_TEARDOWN_PARENT(kills)
{
	EXPECT_TRUE(wait_until(!get_limits().quota_used));
	EXPECT_EQ(0, list_topics("", &(struct topic_info){}, 1));
}

/* Returns the number of outcomes that it has read. */
static int record_outcomes(int client)
{
	struct topic_record record;
	int count = 0, outcome;

	for (; (outcome = read_outcome(client, &record)) != -EAGAIN; count++) {
		require(outcome >= 0 && !counters->outcomes[record.sequence]);
		counters->outcomes[record.sequence] = outcome + 1;
		increment(outcome_counts[outcome]);
	}
	return count;
}

/* The id is passed in the deadline's low bits, because the payload only follows from it. */
static int try_call_with_id(int client, uint32_t id, uint64_t timeout_ns, uint32_t size,
			    uint32_t flags)
{
	return try_call(client, id, size, (get_monotonic_ns() + timeout_ns) / MAX_ID * MAX_ID + id,
			flags);
}

static void run_client(void)
{
	int client = create_client("s", .queue.depth = 4), ret;
	char *pool = map_pool_writable(client);

	for (;; end_stage(), record_outcomes(client)) {
		struct topic_call_loan loan = { .id = allocate_id(), .size = get_random_size() };
		uint32_t size = loan.size, flags = get_random(2) ? TOPIC_CALL_WAIT : 0;

		if (!get_random(3) && !try_ioctl(client, TOPIC_IOC_BORROW, &loan)) {
			fill_payload(pool + loan.offset, size, loan.id);
			flags |= TOPIC_CALL_LOANED;
			end_stage();
		}
		ret = try_call_with_id(client, loan.id, get_random(2) ? 4 * MS : 1000 * MS, size,
				       flags);
		require(!ret || ret == -ENOBUFS);
		if (!ret && !get_random(6))
			require(!ioctl(client, TOPIC_IOC_CANCEL, &loan.id) || errno == ENOENT);
	}
}

static void answer_request(int server, const struct topic_request *request, uint32_t id)
{
	struct topic_call_loan loan = { .id = request->id, .size = get_random_size() };
	uint32_t size = loan.size, flags = get_random(8) ? 0 : TOPIC_CALL_ERROR;
	char *pool;

	if (!get_random(3) && !try_ioctl(server, TOPIC_IOC_BORROW, &loan)) {
		pool = map_client_pool(server, request->id);
		end_stage();
		fill_payload(pool + loan.offset, size, REPLY_TAG(id));
		munmap(pool, POOL_MAP_SIZE);
		flags |= TOPIC_CALL_LOANED;
	}
	check_result(try_reply(server, request->id, id, size, flags));
}

static void run_server(void)
{
	int server = create_server("s");
	struct topic_request request;
	struct topic_serve args = { .flags = TOPIC_CALL_WAIT, .request = (uintptr_t)&request };
	uint32_t id;

	for (;; end_stage()) {
		check_result(try_ioctl(server, TOPIC_IOC_SERVE, &args));
		id = request.deadline_ns % MAX_ID;
		require(increment(run_counts[id]) == 1);
		end_stage();
		require(is_request_valid(server, &request, id));
		/* Some requests stay open until the deadline, or until this server is killed. */
		if (get_random(6))
			answer_request(server, &request, id);
	}
}

static int survivor, survivor_pending_count;

static void call_from_survivor(void)
{
	survivor_pending_count -= record_outcomes(survivor);
	for (int i = 0; i < 2; i++)
		survivor_pending_count += !try_call_with_id(survivor, allocate_id(), 100000000 * MS,
							    get_random_size(), 0);
}

TEST_F(kills, each_call_has_one_outcome_that_agrees_with_what_the_servers_did)
{
	survivor = create_client("s");
	close(create_server("s"));
	supervise_workers(run_client, run_server, call_from_survivor);
	/* No server is left, so no call is, although their deadlines are far away. */
	EXPECT_EQ(survivor_pending_count, record_outcomes(survivor));

	for (uint32_t id = 1; id <= counters->last_id; id++) {
		int outcome = counters->outcomes[id] - 1;

		if (outcome == ECONNREFUSED)
			ASSERT_EQ(0, counters->run_counts[id]);
		if (!outcome || outcome == EREMOTEIO)
			ASSERT_EQ(1, counters->run_counts[id]);
	}
	EXPECT_LT(0, counters->outcome_counts[0]);
	EXPECT_LT(0, counters->outcome_counts[ECONNRESET]);
	EXPECT_LT(0, counters->outcome_counts[ECANCELED]);
}

#define MEMBER_OPTIONS .group = "workers", .queue.depth = 4096
#define TAGS_PER_KILL 12

static void run_member(void)
{
	struct reader reader = create_reader(BY_RING, "t", MEMBER_OPTIONS);
	uint64_t no_deadline = 0;
	struct topic_slot slot;

	for (;; end_stage()) {
		require(try_ioctl(reader.fd, TOPIC_IOC_TAKE, &no_deadline) == 1);
		require(increment(run_counts[check_result(acquire_message(&reader, 0, &slot))]) ==
			1);
		end_stage();
		require(is_slot_valid(&reader, &slot));
		release_ticket(&reader, slot.record.ticket);
	}
}

static int group_publisher;

static void publish_to_group(void)
{
	for (int i = 0; i < TAGS_PER_KILL; i++)
		require(publish_message(group_publisher, allocate_id(), get_random_size())
				.delivered);
}

TEST_F(kills, a_killed_member_costs_its_group_at_most_the_message_that_it_took)
{
	struct reader last = create_reader(BY_RING, "t", MEMBER_OPTIONS);
	long kill_count, missing_count = 0;
	struct topic_status status;

	group_publisher = create_publisher("t");
	kill_count = supervise_workers(run_member, run_member, publish_to_group);
	while (check_result(try_ioctl(last.fd, TOPIC_IOC_TAKE, NULL)))
		ASSERT_EQ(1, increment(run_counts[check_result(consume_message(&last, 0))]));

	check_result(try_ioctl(last.fd, TOPIC_IOC_GROUP_STATUS, &status));
	EXPECT_EQ(counters->last_id, status.received);
	for (uint32_t id = 1; id <= counters->last_id; id++)
		missing_count += !counters->run_counts[id];
	EXPECT_GE(kill_count, missing_count);
}

/* Writes each frame's tag to its buffer, and reuses a buffer only after reclaiming it. */
static void run_camera(void)
{
	int pub = create_publisher("t", .contract.multi_publisher = 1), fds[DMABUF_COUNT];
	uint64_t idle = (1 << DMABUF_COUNT) - 1, *pixels[DMABUF_COUNT];
	uint32_t index;

	register_dmabufs(pub, DMABUF_COUNT, fds);
	for (int i = 0; i < DMABUF_COUNT; i++)
		pixels[i] = map_shared(fds[i], 0, PAGE, PROT_READ | PROT_WRITE);
	for (;; end_stage()) {
		if (!idle)
			require(wait_for_events(pub, POLLIN));
		idle |= reclaim_dmabufs(pub);
		index = __builtin_ctzll(idle);
		idle &= idle - 1;
		*pixels[index] = allocate_id();
		publish_frame(pub, *pixels[index], index);
		usleep(1000);
	}
}

static void run_viewer(void)
{
	bool is_member = !get_random(3);
	struct reader reader =
		create_frame_reader("t", .queue.policy = is_member ? 0 : get_random(3),
				    .group = is_member ? "viewers" : NULL);
	uint64_t no_deadline = 0, *pixels;
	struct topic_slot slot;
	long tag;
	int plane;

	for (;; end_stage()) {
		check_result(try_ioctl(reader.fd, is_member ? TOPIC_IOC_TAKE : TOPIC_IOC_WAIT,
				       &no_deadline));
		tag = acquire_message(&reader, 0, &slot);
		if (tag == -EAGAIN)
			continue;
		require(tag > 0);
		plane = check_result(try_open_plane(&reader, slot.record.ticket, 0));
		pixels = map_shared(plane, 0, PAGE, PROT_READ);
		end_stage();
		require(*pixels == (uint64_t)tag);
		increment(outcome_counts[0]);
		munmap(pixels, PAGE);
		close(plane);
		release_frame(&reader, slot.record.ticket);
	}
}

TEST_F(kills, a_held_frame_is_never_reused_and_no_dmabuf_is_left)
{
	long initial_count = count_all_dmabufs();

	supervise_workers(run_camera, run_viewer, NULL);
	EXPECT_LT(0, counters->outcome_counts[0]);
	EXPECT_TRUE(wait_until(count_all_dmabufs() == initial_count));
}

TEST_HARNESS_MAIN
