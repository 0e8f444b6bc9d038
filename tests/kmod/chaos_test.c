// SPDX-License-Identifier: MIT
/*
 * Worker processes perform random valid operations on shared topics, and are killed at random
 * times, some while stopped. Workers follow the ABI's rules, so each verifies every payload and
 * counter that it reads. The exception is CORRUPT_TOPIC, whose publishers corrupt its submission
 * ring.
 *
 * Environment: SEED, KILLS, and DURATION in seconds. The test runs until both KILLS and DURATION
 * are reached.
 */
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "isolation_fixture.h"

#define WORKER_COUNT 5
#define HANDLE_COUNT 3
#define STEPS_PER_KILL 30
#define FRAME_SIZE (16 * PAGE)

/* Does not match the prefix that exercise_discovery() listens to. */
#define CORRUPT_TOPIC "corrupt"

struct writer {
	int fd;
	char *pool;
	struct loan loan;
	struct submitter submitter;
	bool may_submit; /* true in at most one of the processes that share @fd */
	bool corrupts;
};

struct receiver {
	struct reader reader;
	struct topic_slot held;
	uint64_t next_ordinal;
};

struct counters {
	long steps;
	long received;
	long committed;
	long taken_in_place;
	long corruptions;
	long remaining_steps;
	sem_t steps_done;
};

static struct counters *counters;
static int fd_sockets[2];

/* Per-worker state. A descriptor of 0 marks an unused entry. */
static struct writer writers[HANDLE_COUNT];
static struct receiver receivers[HANDLE_COUNT];
static int discovery_fd;

#define increment_counter(name) __atomic_fetch_add(&counters->name, 1, __ATOMIC_RELAXED)

/* Aborts unless @result is a success or one of the listed errors. Returns true for a success. */
#define check_allowed(result, ...) is_allowed(__LINE__, #result, result, (int[]){ __VA_ARGS__, 0 })

static bool is_allowed(int line, const char *expression, long result, const int *errors)
{
	while (*errors && *errors != -result)
		errors++;
	if (result < 0 && !*errors)
		abort_test(__FILE__, line, expression, -result);
	return result >= 0;
}

static const char *get_random_topic(void)
{
	static const char *const names[] = { "c/0", "c/0", "c/1", "c/2" };

	return *PICK_RANDOM(names);
}

static uint32_t get_random_size(void)
{
	static const uint32_t bounds[] = { TOPIC_INLINE_SIZE, 2 * TOPIC_INLINE_SIZE, POOLED_SIZE,
					   FRAME_SIZE };

	return get_random(*PICK_RANDOM(bounds) + 1);
}

static uint64_t get_random_tag(void)
{
	return 1 + get_random(INT32_MAX);
}

static void unmap_pool(char **pool)
{
	if (*pool)
		check_result(munmap(*pool, POOL_MAP_SIZE));
	*pool = NULL;
}

static void close_writer(struct writer *writer)
{
	unmap_pool(&writer->pool);
	unmap_submitter(&writer->submitter);
	if (writer->fd)
		check_result(close(writer->fd));
	*writer = (struct writer){};
}

static void open_writer(struct writer *writer)
{
	bool corrupts = !get_random(6);
	struct options options = { .topic = corrupts ? CORRUPT_TOPIC : get_random_topic(),
				   .flags = get_random(2) ? TOPIC_CREATE_REPLACE :
							    TOPIC_CREATE_AUTO_REPLACE };
	int fd;

	close_writer(writer);
	options.flags |= get_random(4) ? 0 : TOPIC_CREATE_WEAK;
	options.blocking_io = !get_random(3);
	options.contract = (struct topic_contract){ .max_size = FRAME_SIZE,
						    .multi_publisher = 1,
						    .blocking = 1,
						    .history = get_random(3) ? 0 : 3 };
	if (!get_random(4)) {
		options.contract.loans = 1 + get_random(2);
		options.contract.ceiling = 24 * FRAME_SIZE;
	}
	fd = open_publisher(&options);
	if (check_allowed(fd, EEXIST, EDQUOT, ENOSPC))
		*writer = (struct writer){ .fd = fd, .may_submit = true, .corrupts = corrupts };
}

/* Returns true for a success. Reopens @writer if its topic has ended, as an application would. */
static bool check_publish_result(struct writer *writer, int result)
{
	if (result == -EPIPE)
		open_writer(writer);
	return check_allowed(result, EPIPE, EAGAIN, ETIMEDOUT, ENOBUFS, EDQUOT, ENOTCONN);
}

static void publish_copies(struct writer *writer)
{
	struct topic_publish args = { .deadline_ns = get_random(8) ? get_monotonic_ns() + MS : 0 };
	uint32_t size = get_random_size();

	check_publish_result(writer, try_publish_batch(writer->fd, get_random_tag(),
						       1 + get_random(size > POOLED_SIZE ? 2 : 6),
						       size, &args));
}

/* Alternates between acquiring a loan and committing or cancelling it, so that loans span steps. */
static void borrow_or_commit(struct writer *writer)
{
	struct loan *loan = &writer->loan;
	uint64_t tag = get_random_tag();
	uint32_t size;

	if (!loan->id) {
		check_publish_result(writer, try_acquire_loan(writer->fd, get_random_size(), loan));
		return;
	}
	if (!get_random(8)) {
		check_result(try_ioctl(writer->fd, TOPIC_IOC_CANCEL_LOAN, loan->id));
		loan->id = 0;
		return;
	}
	writer->pool = writer->pool ?: map_pool_writable(writer->fd);
	size = get_random(loan->size + 1);
	fill_payload(writer->pool + loan->offset, size, tag);
	if (check_publish_result(writer, try_commit_loan(writer->fd, loan->id, tag, size)))
		loan->id = 0;
}

static void receive_messages(struct receiver *receiver);

/* The last entry stays uncommitted until the next call, so that kills often occur in that state. */
static void submit_entries(struct writer *writer)
{
	struct submitter *submitter = &writer->submitter;
	uint32_t size = get_random_size() % (TOPIC_SUBMISSION_MAX_SIZE + 1);
	struct receiver *receiver;
	int ret;

	if (!writer->may_submit ||
	    (!submitter->ring && !check_allowed(try_init_submitter(submitter, writer->fd), EDQUOT)))
		return;
	for (int remaining = 1 + get_random(6); remaining; remaining--) {
		if (submitter->appended_count > submitter->committed_count &&
		    commit_entries(submitter))
			increment_counter(committed);
		if (writer->corrupts) {
			corrupt_submission(submitter->ring, &seed);
			increment_counter(corruptions);
		}
		receiver = PICK_RANDOM(receivers);
		if (receiver->reader.read_mode == IN_PLACE)
			receive_messages(receiver);
		if (submitter->appended_count == submitter->committed_count &&
		    append_entry(submitter, get_random_tag(), size))
			continue;
		ret = request_credit(submitter, size);
		if (ret == -EBUSY || !check_publish_result(writer, ret))
			return;
		require(append_entry(submitter, get_random_tag(), size));
	}
}

static void change_state(int fd)
{
	if (get_random(4)) {
		check_allowed(try_ioctl(fd, TOPIC_IOC_ENABLE, 0), EPIPE);
		check_allowed(try_ioctl(fd, TOPIC_IOC_ENABLE, 1), EPIPE);
	} else {
		check_result(try_ioctl(fd, TOPIC_IOC_SHUTDOWN, 0));
	}
}

static void change_writer(struct writer *writer)
{
	struct topic_populate populate = { get_random_size(), get_random(8) };

	switch (get_random(8)) {
	case 0:
		check_allowed(try_ioctl(writer->fd, TOPIC_IOC_CLOSE_TOPIC, 0), EPIPE);
		break;
	case 1:
		check_allowed(try_ioctl(writer->fd, TOPIC_IOC_POPULATE, &populate), EPIPE, ENOSPC,
			      EDQUOT);
		break;
	case 2:
		change_state(writer->fd);
		break;
	case 3:
		check_allowed(pass_descriptor(fd_sockets[0], writer->fd), EAGAIN);
		break;
	case 4:
		close_writer(writer);
		break;
	default:
		unmap_pool(&writer->pool);
	}
}

static void close_receiver(struct receiver *receiver)
{
	if (receiver->reader.fd)
		close_reader(&receiver->reader);
	*receiver = (struct receiver){};
}

static void open_receiver(struct receiver *receiver)
{
	bool is_corrupt = !get_random(6);
	struct options options = { .topic = get_random(6) ? get_random_topic() : BOB_TOPIC };
	enum read_mode read_mode = get_random(3) ? get_random(IN_PLACE + 1) : IN_PLACE;
	int fd;

	close_receiver(receiver);
	if (is_corrupt) {
		options.topic = CORRUPT_TOPIC;
		read_mode = IN_PLACE;
	}
	options.queue.policy = get_random(TOPIC_POLICY_BLOCK + 1);
	options.queue.depth = get_random(12);
	options.queue.max_held = get_random(3);
	options.queue.history = get_random(4);
	options.queue.max_bytes = get_random(4) ? 0 : FRAME_SIZE;
	if (options.queue.policy != TOPIC_POLICY_BLOCK && !get_random(4))
		options.queue.flags = TOPIC_SUB_PASSIVE;
	options.queue.flags |= TOPIC_SUB_REATTACHES | (get_random(4) ? 0 : TOPIC_SUB_WEAK);
	if (read_mode == BY_REFERENCE)
		options.queue.flags |= TOPIC_SUB_BY_REFERENCE;
	fd = open_subscriber(&options);
	if (!check_allowed(fd, EPERM, ENOSPC, EDQUOT))
		return;
	receiver->reader = wrap_subscriber(fd, read_mode);
	receiver->reader.skips_payload_check = is_corrupt;
}

/* Verifies that the held message is unchanged, and releases it. */
static void release_held_message(struct receiver *receiver)
{
	if (!receiver->held.record.ticket)
		return;
	require(is_slot_valid(&receiver->reader, &receiver->held));
	release_ticket(&receiver->reader, receiver->held.record.ticket);
	receiver->held.record.ticket = 0;
}

static long receive_one_message(struct receiver *receiver)
{
	static char records[2 * FRAME_SIZE] __attribute__((aligned(TOPIC_RECORD_ALIGN)));
	struct reader *reader = &receiver->reader;
	uint64_t old_in_place_count = reader->in_place_count;
	struct topic_slot slot;
	long ret;

	if (reader->read_mode == BY_COPY) {
		ret = to_negative_errno(read(reader->fd, records, sizeof(records)));
		check_records(records, ret > 0 ? ret : 0, is_payload_valid);
		return ret;
	}
	/* With BY_REFERENCE, these sizes never read a second record that has a ticket. */
	ret = acquire_message(reader, POOLED_SIZE, &slot);
	if (ret == -EMSGSIZE)
		ret = acquire_message(reader, TOPIC_INLINE_SIZE, &slot);
	if (ret > 0) {
		/* Entries are delivered twice if a corrupting publisher decreases the count. */
		require(slot.record.ordinal >= receiver->next_ordinal ||
			reader->skips_payload_check);
		if (reader->in_place_count != old_in_place_count)
			increment_counter(taken_in_place);
		receiver->next_ordinal = slot.record.ordinal + 1;
		release_held_message(receiver);
		receiver->held = slot;
	}
	return ret;
}

static void receive_messages(struct receiver *receiver)
{
	long ret = 0;

	for (int remaining = 1 + get_random(6);
	     remaining && (ret = receive_one_message(receiver)) > 0; remaining--)
		increment_counter(received);
	check_allowed(ret, EAGAIN, ESTALE, EPERM, ENOSPC);
	if (ret > 0 || ret == -EAGAIN)
		return;
	release_held_message(receiver);
	if (!check_allowed(reattach_reader(&receiver->reader), EPIPE, EISCONN, EBUSY))
		close_receiver(receiver);
}

static void change_receiver(struct receiver *receiver)
{
	struct reader *reader = &receiver->reader;
	uint64_t deadline_ns = get_monotonic_ns() + MS;

	switch (get_random(8)) {
	case 0:
		change_state(reader->fd);
		break;
	case 1:
		/* Processes can share a subscriber only if they use read(). */
		if (reader->read_mode == BY_COPY)
			check_allowed(pass_descriptor(fd_sockets[0], reader->fd), EAGAIN);
		break;
	case 2:
		close_receiver(receiver);
		break;
	case 3:
		unmap_pool(&reader->pool);
		break;
	case 4:
		check_allowed(try_ioctl(reader->fd, TOPIC_IOC_WAIT, &deadline_ns), ETIMEDOUT);
		break;
	default:
		get_status(reader->fd);
	}
}

static void adopt_endpoint(int fd)
{
	if (get_status(fd).role == TOPIC_ROLE_PUBLISHER) {
		struct writer *writer = PICK_RANDOM(writers);

		close_writer(writer);
		writer->fd = fd;
	} else {
		struct receiver *receiver = PICK_RANDOM(receivers);

		close_receiver(receiver);
		check_result(fcntl(fd, F_SETFL, O_NONBLOCK));
		receiver->reader = wrap_subscriber(fd, BY_COPY);
	}
}

static void receive_endpoint(void)
{
	int fd = pass_descriptor(fd_sockets[1], -1);

	if (check_allowed(fd, EAGAIN))
		adopt_endpoint(fd);
}

static void exercise_discovery(void)
{
	struct topic_listen listen = { .filter.prefix.name = "c/", .queue.depth = 2, .backlog = 1 };
	struct topic_status endpoints[8];
	struct topic_event event;
	int fd;

	list_topics("c/", (struct topic_info[4]){}, 4);
	list_endpoints(get_random_topic(), endpoints, ARRAY_SIZE(endpoints));
	if (!discovery_fd) {
		fd = get_random(2) ? try_ioctl(get_device_fd(), TOPIC_IOC_LISTEN, &listen) :
				     try_ioctl(get_device_fd(), TOPIC_IOC_WATCH, &listen.filter);
		if (!check_allowed(fd, EDQUOT))
			return;
		discovery_fd = fd;
		check_result(fcntl(discovery_fd, F_SETFL, O_NONBLOCK));
	}
	check_allowed(to_negative_errno(read(discovery_fd, &event, sizeof(event))), EAGAIN, EINVAL);
	fd = try_ioctl(discovery_fd, TOPIC_IOC_ACCEPT, 0);
	if (check_allowed(fd, EAGAIN, EOVERFLOW, ENOTTY))
		adopt_endpoint(fd);
}

/* A forked child inherits no mappings, and must not use its parent's loans and rings. */
static void reset_after_fork(void)
{
	for (int i = 0; i < HANDLE_COUNT; i++) {
		writers[i] = (struct writer){ .fd = writers[i].fd };
		if (receivers[i].reader.read_mode != BY_COPY)
			receivers[i] = (struct receiver){};
	}
	seed++;
}

static void run_random_step(void)
{
	struct receiver *receiver = PICK_RANDOM(receivers);
	struct writer *writer = PICK_RANDOM(writers);
	uint32_t choice = get_random(100);

	if (choice < 45 && !writer->fd)
		open_writer(writer);
	else if (choice < 14)
		publish_copies(writer);
	else if (choice < 27)
		submit_entries(writer);
	else if (choice < 39)
		borrow_or_commit(writer);
	else if (choice < 45)
		change_writer(writer);
	else if (choice < 95 && !receiver->reader.fd)
		open_receiver(receiver);
	else if (choice < 83)
		receive_messages(receiver);
	else if (choice < 95)
		change_receiver(receiver);
	else if (choice < 96)
		exercise_discovery();
	else
		receive_endpoint();
	increment_counter(steps);
	if (!__atomic_sub_fetch(&counters->remaining_steps, 1, __ATOMIC_RELAXED))
		sem_post(&counters->steps_done);
}

static bool run_worker(uint64_t worker_seed)
{
	seed = worker_seed;
	check_result(setpriority(PRIO_PROCESS, 0, 0));
	while (get_random(200))
		run_random_step();
	if (!spawn_child()) {
		reset_after_fork();
		while (get_random(20))
			run_random_step();
		return true;
	}
	for (;;)
		run_random_step();
}

static pid_t start_worker(void)
{
	uint64_t worker_seed = get_random_tag();
	pid_t worker = run_in_child(!setpgid(0, 0) && run_worker(worker_seed));

	check_result(setpgid(worker, worker));
	return worker;
}

/*
 * Kills the worker's process group. As the subreaper, also checks the status of the worker's child.
 */
static void kill_worker(pid_t worker)
{
	int status;

	check_result(kill(-worker, SIGKILL));
	check_result(setpriority(PRIO_PGRP, worker, PRIO_MIN));
	while (waitpid(-worker, &status, 0) > 0)
		require(!status || status == SIGKILL);
}

/*
 * Waits for a number of steps, so that the work between kills is independent of CPU speed. The
 * timeout covers the case in which all workers are blocked.
 */
static void wait_for_steps(void)
{
	uint64_t end_ns = get_monotonic_ns() + 200 * MS;

	__atomic_store_n(&counters->remaining_steps, 1 + get_random(2 * STEPS_PER_KILL),
			 __ATOMIC_RELAXED);
	sem_clockwait(&counters->steps_done, CLOCK_MONOTONIC,
		      &(struct timespec){ end_ns / (1000 * MS), end_ns % (1000 * MS) });
	usleep(get_random(300));
}

static void print_progress(long kills, uint64_t start_ns)
{
	dprintf(STDOUT_FILENO, "# %ld commits, %ld entries taken in place and %ld corruptions\n",
		counters->committed, counters->taken_in_place, counters->corruptions);
	dprintf(STDOUT_FILENO, "# %ld kills, %ld steps and %ld checked receives in %llu s\n", kills,
		counters->steps, counters->received, (get_monotonic_ns() - start_ns) / (1000 * MS));
}

static bool supervise_workers(long kills, long duration_s)
{
	uint64_t start_ns = get_monotonic_ns(), end_ns = start_ns + duration_s * 1000 * MS;
	pid_t workers[WORKER_COUNT];
	long killed;

	/* At normal priority the workers would starve this process. */
	check_result(setpriority(PRIO_PROCESS, 0, PRIO_MIN));
	check_result(sem_init(&counters->steps_done, 1, 0));
	check_result(prctl(PR_SET_CHILD_SUBREAPER, 1));
	check_result(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, fd_sockets));
	for (int i = 0; i < WORKER_COUNT; i++)
		workers[i] = start_worker();
	for (killed = 0; killed < kills || get_monotonic_ns() < end_ns; killed++) {
		/* Low indices are chosen more often, so that worker lifetimes vary. */
		pid_t *victim = &workers[get_random(1 + get_random(WORKER_COUNT))];
		pid_t stopped = get_random(4) ? 0 : *PICK_RANDOM(workers);

		if (stopped)
			check_result(kill(stopped, SIGSTOP));
		wait_for_steps();
		if (stopped && stopped != *victim)
			check_result(kill(stopped, SIGCONT));
		kill_worker(*victim);
		*victim = start_worker();
		if (killed % 500 == 499)
			print_progress(killed + 1, start_ns);
	}
	for (int i = 0; i < WORKER_COUNT; i++)
		kill_worker(workers[i]);
	print_progress(killed, start_ns);
	return true;
}

TEST_F_TIMEOUT(isolation, random_operations_and_kills_preserve_integrity, SOAK_TIMEOUT)
{
	long kills = getenv_long("KILLS", LONG_RUN ? 10000 : SCALE_ITERATIONS(200));

	counters = alloc_shared_memory(sizeof(*counters));
	EXPECT_TRUE(wait_for_success(
		run_in_child(supervise_workers(kills, getenv_long("DURATION", LONG_RUN * 1800)))));
	EXPECT_LT(0, counters->received);
	EXPECT_LT(0, counters->committed);
	EXPECT_LT(0, counters->taken_in_place);
	EXPECT_LT(0, counters->corruptions);
	EXPECT_BOB_STREAM_INTACT();
}

TEST_HARNESS_MAIN
