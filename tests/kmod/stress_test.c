// SPDX-License-Identifier: MIT
/* Process kills, subscriber churn and CPU contention must not affect the other endpoints. */
#include <sched.h>
#include <semaphore.h>
#include <sys/resource.h>

#include "test.h"

#define FRAME_SIZE (4 * PAGE)

#define load_acquire(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define store_release(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

FIXTURE(stress)
{
	sem_t *started;
};

FIXTURE_SETUP(stress)
{
	self->started = alloc_shared_memory(sizeof(sem_t));
	check_result(sem_init(self->started, 1, 0));
	get_device_fd();
	set_fs_credentials(ALICE, ALICE);
}

/* All resources of the killed processes must have been freed. */
FIXTURE_TEARDOWN_PARENT(stress)
{
	get_device_fd();
	set_fs_credentials(ALICE, ALICE);
	EXPECT_EQ(0, get_limits().quota_used);
	EXPECT_EQ(0, list_topics("t", &(struct topic_info){}, 1));
}

static bool publish_forever(uint64_t seed, sem_t *started)
{
	int pub = create_publisher("t", .blocking_io = true);
	char *pool = map_pool_writable(pub);

	sem_post(started);
	for (uint64_t tag = seed << 16;; tag += 3) {
		struct loan loan = acquire_loan(pub, FRAME_SIZE);

		fill_payload(pool + loan.offset, FRAME_SIZE, tag);
		check_result(try_publish_batch(
			pub, tag + 1, 2, get_random_below(&seed, 2) ? FRAME_SIZE : INLINE_SIZE,
			&(struct topic_publish){}));
		if (try_commit_loan(pub, loan.id, tag, FRAME_SIZE) != 1)
			return false;
	}
}

static bool submit_forever(uint64_t seed, sem_t *started)
{
	struct submitter submitter = create_submitter(create_publisher("t", .blocking_io = true));

	sem_post(started);
	for (uint64_t tag = seed << 16; tag; tag++)
		submit_or_publish(&submitter, tag, get_random_below(&seed, 2) ? PAGE : INLINE_SIZE);
	return false;
}

static bool receive_forever(uint64_t seed, sem_t *started)
{
	struct topic_queue_config queue = { .policy = seed / 2 % 4, .depth = 3, .history = 2 };
	struct reader reader = create_reader(BY_RING, "t", .queue = queue, .blocking_io = true);
	static char records[2 * FRAME_SIZE];
	struct topic_slot slot;

	sem_post(started);
	for (;;) {
		long ret = get_random_below(&seed, 3) ? wait_and_consume(&reader, 0, &slot) :
							read(reader.fd, records, sizeof(records));

		if (ret <= 0)
			return false;
	}
}

/* wait_and_consume() checks every byte. */
static bool receive_without_gaps(struct reader *reader)
{
	struct topic_slot slot;
	uint64_t sequence = 0;

	while (wait_and_consume(reader, 0, &slot))
		require(slot.record.sequence == sequence++);
	return sequence && sequence == get_topic_info(reader->fd).messages;
}

static bool run_survivor(sem_t *started)
{
	struct reader reader =
		create_reader(IN_PLACE, "t", .queue = { .policy = TOPIC_POLICY_BLOCK, .depth = 8 });

	sem_post(started);
	return receive_without_gaps(&reader);
}

static pid_t start_victim(int number, sem_t *started)
{
	pid_t victim = run_in_child(number % 4 == 3 ? submit_forever(number, started) :
				    number % 2	    ? publish_forever(number, started) :
						      receive_forever(number, started));

	check_result(sem_wait(started));
	return victim;
}

TEST_F(stress, survivors_of_random_kills_see_no_gap_and_no_torn_message)
{
	/* In frames: 8 loans, 38 for the queues, and 2 for each of 3 running and 1 departed history. */
	int pub = create_publisher("t", .contract = { .max_size = FRAME_SIZE,
						      .multi_publisher = 1,
						      .blocking = 1,
						      .history = 2,
						      .ceiling = 54 * FRAME_SIZE });
	pid_t survivor = run_in_child(run_survivor(self->started)), victims[4];
	uint64_t seed = 1;

	check_result(sem_wait(self->started));
	for (int i = 0; i < 4; i++)
		victims[i] = start_victim(i, self->started);
	for (int i = 4; i < 4 + SCALE_ITERATIONS(80); i++) {
		usleep(get_random_below(&seed, 3000));
		kill_and_reap(victims[i % 4]);
		victims[i % 4] = start_victim(i, self->started);
	}
	for (int i = 0; i < 4; i++)
		kill_and_reap(victims[i]);
	check_result(try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	EXPECT_TRUE(wait_for_success(survivor));
}

static bool pin_buffers_and_pause(int pub, sem_t *started)
{
	struct reader reader = create_reader(BY_RING, "t", .queue = { .depth = 2, .max_held = 2 });
	struct topic_slot slot;

	for (int tag = 1; tag <= 4; tag++) {
		require(publish_message(pub, tag, FRAME_SIZE).delivered == 1);
		require(tag > 2 || acquire_message(&reader, 0, &slot) == tag);
	}
	acquire_loan(create_publisher("t"), FRAME_SIZE);
	return !sem_post(started) && !pause();
}

/* Each child needs the entire ceiling, so a single leaked buffer fails the next iteration. */
TEST_F(stress, killing_a_process_returns_its_buffers_to_the_pool)
{
	int pub = create_publisher("t", .contract = { .max_size = FRAME_SIZE,
						      .multi_publisher = 1,
						      .loans = 1,
						      .ceiling = 5 * FRAME_SIZE });

	for (int round = 0; round < SCALE_ITERATIONS(100); round++) {
		pid_t child = run_in_child(pin_buffers_and_pause(pub, self->started));

		check_result(sem_wait(self->started));
		ASSERT_EQ(5 * FRAME_SIZE, get_topic_info(pub).pool_bytes);
		kill_and_reap(child);
	}
	EXPECT_EQ(SCALE_ITERATIONS(100), get_peers(pub).died);
	for (int i = 0; i < 5; i++)
		acquire_loan(pub, FRAME_SIZE);
	EXPECT_EQ(5 * FRAME_SIZE, get_topic_info(pub).pool_bytes);
}

static bool subscribe_repeatedly(int number, int iterations)
{
	struct topic_queue_config queue = { .policy = number % 3, .depth = 2 };
	struct topic_slot slot;

	while (iterations--) {
		struct reader reader = create_reader(number / 3 % 3, "t", .queue = queue);

		require(wait_and_consume(&reader, INLINE_SIZE, &slot) > 0);
		close_reader(&reader);
	}
	return true;
}

static long count_voluntary_switches(void)
{
	struct rusage usage;

	check_result(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw;
}

TEST_F(stress, subscriber_churn_neither_blocks_the_publisher_nor_loses_messages)
{
	int pub = create_publisher("t"), iterations = SCALE_ITERATIONS(4),
	    steady = create_subscriber("t");
	long tag = 0, switch_count = 0;
	pid_t children[64];

	for (int i = 0; i < 64; i++)
		children[i] = run_in_child(subscribe_repeatedly(i, iterations));
	while (get_peers(pub).left < 64 * iterations) {
		long before = count_voluntary_switches();

		publish_message(pub, ++tag, INLINE_SIZE);
		switch_count += count_voluntary_switches() - before;
		ASSERT_EQ(tag, receive_message(steady, INLINE_SIZE));
		usleep(200);
	}
	for (int i = 0; i < 64; i++)
		EXPECT_TRUE(wait_for_success(children[i]));
	/* A publish takes only spinlocks, which sleep on PREEMPT_RT. A page fault may sleep too. */
	if (!is_kernel("rt"))
		EXPECT_GE(2, switch_count);
}

struct inversion_state {
	sem_t start_spinning;
	bool publishing;
	bool done;
};

static void run_at_priority(int priority)
{
	pin_to_cpu(1);
	check_result(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority }));
}

static bool contend_for_locks(struct inversion_state *state)
{
	run_at_priority(1);
	while (!load_acquire(&state->done)) {
		int sub = create_subscriber("t", .queue.depth = 1);

		for (int i = 0; i < 20; i++) {
			receive_message(sub, INLINE_SIZE);
			get_status(sub);
			list_topics("t", &(struct topic_info){}, 1);
		}
		close(sub);
	}
	return true;
}

static bool spin_during_publishes(struct inversion_state *state)
{
	run_at_priority(40);
	while (!sem_wait(&state->start_spinning) && !load_acquire(&state->done)) {
		uint64_t end_ns = get_monotonic_ns() + TIMEOUT_MS * MS;

		while (load_acquire(&state->publishing))
			require(get_monotonic_ns() < end_ns);
	}
	return true;
}

/*
 * On one CPU, the high-priority publisher preempts a low-priority reader at an arbitrary point, and
 * a medium-priority process spins until the publish returns. If the publish waited for the reader
 * without priority inheritance, it would never return.
 */
TEST_F(stress, real_time_publisher_suffers_no_priority_inversion)
{
	struct inversion_state *state = alloc_shared_memory(sizeof(*state));
	int pub = create_publisher("t");
	pid_t reader, spinner;

	check_result(sem_init(&state->start_spinning, 1, 0));
	run_at_priority(45);
	publish_message(pub, 1, INLINE_SIZE);
	spinner = run_in_child(spin_during_publishes(state));
	ASSERT_TRUE(wait_until_sleeping(spinner));
	reader = run_in_child(contend_for_locks(state));
	ASSERT_TRUE(wait_for_events(pub, POLLPRI));
	for (int tag = 2; tag < SCALE_ITERATIONS(400); tag++) {
		usleep(300 + tag % 300);
		store_release(&state->publishing, true);
		sem_post(&state->start_spinning);
		publish_message(pub, tag, INLINE_SIZE);
		store_release(&state->publishing, false);
	}
	store_release(&state->done, true);
	sem_post(&state->start_spinning);
	EXPECT_TRUE(wait_for_success(spinner));
	EXPECT_TRUE(wait_for_success(reader));
}

TEST_HARNESS_MAIN
