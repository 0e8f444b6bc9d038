// SPDX-License-Identifier: MIT
/* Memory accounting and reclaim of backlogs, and the real-time guarantees of allocation. */
#include <limits.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <linux/topic.h>

#include "memory_fixture.h"

/* The long run adds the cases that take longest. */
#ifndef LONG_RUN
#define LONG_RUN 0
#endif

/* The debug kernel takes minutes at the real sizes. */
#define SCALE(bytes) ((bytes) / (is_kernel("debug") ? 8 : 1))

#define FRAME_SIZE SCALE(6000000)
#define MEMORY_MAX SCALE(128 * MIB)

/* The default, which depends on the quota and so does not scale by itself. */
#define QUEUE_MAX_BYTES (is_kernel("debug") ? SCALE(256 * MIB) : 0)

/* More than fit in MEMORY_MAX, and than a default queue takes in a guest of 4 GB. */
#define FRAME_COUNT 36

static uint64_t get_pool_bytes(const char *name)
{
	struct topicdev_topic *topic;
	uint64_t bytes;

	check_call(topicdev_describe(NULL, name, &topic));
	bytes = topic->pool_bytes;
	free(topic);
	return bytes;
}

static void wait_for_semaphore(sem_t *semaphore)
{
	check_result(TEMP_FAILURE_RETRY(sem_wait(semaphore)));
}

FIXTURE(stalled){};

FIXTURE_SETUP(stalled)
{
	set_up_cgroups();
}

FIXTURE_TEARDOWN_PARENT(stalled)
{
	tear_down_cgroups();
}

FIXTURE_VARIANT(stalled)
{
	const char *cgroup; /* the subscriber's */
	bool limited;
	bool passive;
	bool staggered; /* one more queue stalls before each frame */
};

FIXTURE_VARIANT_ADD(stalled, default_in_the_publishers_cgroup){ "publisher", .limited = true };
FIXTURE_VARIANT_ADD(stalled, default_in_a_limited_cgroup){ "subscriber", .limited = true };
FIXTURE_VARIANT_ADD(stalled, default_in_an_unlimited_cgroup){ "subscriber" };
FIXTURE_VARIANT_ADD(stalled, passive_in_the_publishers_cgroup){ "publisher", .limited = true,
								.passive = true };
FIXTURE_VARIANT_ADD(stalled, staggered_in_a_limited_cgroup){ "subscriber", .limited = true,
							     .staggered = true };
#if LONG_RUN
FIXTURE_VARIANT_ADD(stalled, passive_in_a_limited_cgroup){ "subscriber", .limited = true,
							   .passive = true };
FIXTURE_VARIANT_ADD(stalled, passive_in_an_unlimited_cgroup){ "subscriber", .passive = true };
FIXTURE_VARIANT_ADD(stalled, staggered_in_the_publishers_cgroup){ "publisher", .limited = true,
								  .staggered = true };
FIXTURE_VARIANT_ADD(stalled, staggered_in_an_unlimited_cgroup){ "subscriber", .staggered = true };
#endif

/* Shared with the process that has the stalled queues. */
struct stall_control {
	sem_t request;
	sem_t reply;
	bool resume; /* the request is to drain the queues, not to open another */
	struct topicdev_status first_status;
};

static void open_stalled_queue(struct stall_control *control)
{
	check_result(sem_post(&control->request));
	wait_for_semaphore(&control->reply);
}

/* Requires that each queued frame of @sub is intact. */
static void drain_stalled_queue(struct topicdev_subscriber *sub)
{
	const struct topicdev_message *message;

	for (uint64_t count = get_status(sub).queued; count; count--) {
		require(check_call(topicdev_receive(sub, &message, 0)) == 1);
		require(has_number(message, message->sequence));
		topicdev_release(message);
	}
}

static bool run_stalled_subscriber(const FIXTURE_VARIANT(stalled) * variant,
				   struct stall_control *control)
{
	struct topicdev_subscriber *subs[FRAME_COUNT + 1];
	/* A passive subscriber keeps no topic alive, so it is detached when the publisher exits. */
	unsigned int offered_count = variant->passive ? FRAME_COUNT : 2 * FRAME_COUNT;
	unsigned int count = 0;

	enter_cgroup(variant->cgroup, variant->limited ? MEMORY_MAX : 0);
	for (wait_for_semaphore(&control->request); !control->resume;
	     wait_for_semaphore(&control->request)) {
		subs[count++] = open_subscriber("frames", .passive = variant->passive,
						.max_bytes = QUEUE_MAX_BYTES);
		check_result(sem_post(&control->reply));
	}
	require(count);
	control->first_status = get_status(subs[0]);
	for (unsigned int i = 0; i < count; i++) {
		struct topicdev_status status = get_status(subs[i]);

		require(status.queued + status.rejected == offered_count - i);
	}
	drain_stalled_queue(subs[0]);
	return true;
}

/* Uses loans, or copies if @restarted. A subscriber that keeps up must get every frame. */
static bool run_frame_publisher(const FIXTURE_VARIANT(stalled) * variant,
				struct stall_control *control, bool restarted)
{
	uint32_t first = restarted && !variant->passive ? FRAME_COUNT : 0;
	struct topicdev_subscriber *healthy;
	struct topicdev_publisher *pub;

	enter_cgroup("publisher", MEMORY_MAX);
	pub = open_publisher("frames");
	healthy = open_subscriber("frames");
	for (uint32_t number = first; number < first + FRAME_COUNT; number++) {
		(restarted ? publish_copy : publish_loan)(pub, FRAME_SIZE, number);
		require_next_message(healthy, FRAME_SIZE, number);
		if (variant->staggered && !restarted)
			open_stalled_queue(control);
	}
	/* A few frames, and the payload of publish_copy(). */
	require(!strcmp(variant->cgroup, "publisher") ||
		get_cgroup_bytes("publisher") < SCALE(56 * MIB));
	return true;
}

TEST_F(stalled, subscriber_loses_frames_and_the_publisher_survives)
{
	struct stall_control *control = alloc_shared_memory(sizeof(*control));
	pid_t subscriber;

	if (is_kernel("5.10"))
		SKIP(return, NO_CHARGING_REASON);
	check_result(sem_init(&control->request, true, 0));
	check_result(sem_init(&control->reply, true, 0));
	subscriber = run_in_child(run_stalled_subscriber(variant, control));
	open_stalled_queue(control);
	ASSERT_TRUE(wait_for_success(run_in_child(run_frame_publisher(variant, control, false))));
	ASSERT_TRUE(wait_for_success(run_in_child(run_frame_publisher(variant, control, true))));
	TH_LOG("the subscriber's cgroup has %lld MiB", get_cgroup_bytes(variant->cgroup) / MIB);

	control->resume = true;
	check_result(sem_post(&control->request));
	ASSERT_TRUE(wait_for_success(subscriber));
	TH_LOG("its first queue took %" PRIu64 " frames and rejected %" PRIu64,
	       control->first_status.queued, control->first_status.rejected);
	EXPECT_LE(4, control->first_status.queued);
	EXPECT_LT(0, control->first_status.rejected);
}

FIXTURE(page_cache){};

FIXTURE_SETUP(page_cache)
{
	set_up_cgroups();
}

FIXTURE_TEARDOWN_PARENT(page_cache)
{
	tear_down_cgroups();
}

FIXTURE_VARIANT(page_cache)
{
	long read_bytes;
};

FIXTURE_VARIANT_ADD(page_cache, below_the_limit){ 100 * MIB };
FIXTURE_VARIANT_ADD(page_cache, at_the_limit){ 136 * MIB };

/* Reads @size bytes of the sparse file that the build puts beside this program. */
static void fill_page_cache(long size)
{
	char program[PATH_MAX] = {}, path[PATH_MAX + 16];
	static char buffer[256 * KIB];
	int fd;

	check_result(readlink("/proc/self/exe", program, sizeof(program) - 1));
	snprintf(path, sizeof(path), "%s.sparse", program);
	fd = check_result(open(path, O_RDONLY));
	require(!posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
	for (long offset = 0; offset < size; offset += sizeof(buffer))
		require(read(fd, buffer, sizeof(buffer)) == sizeof(buffer));
}

TEST_F(page_cache, allows_a_burst_and_a_stall_causes_no_oom_kill)
{
	const uint32_t burst_count = 256, burst_size = SCALE(8 * KIB);
	struct topicdev_subscriber *sub;
	struct topicdev_publisher *pub;

	if (is_kernel("5.10"))
		SKIP(return, NO_CHARGING_REASON);
	enter_cgroup("node", MEMORY_MAX);
	fill_page_cache(SCALE(variant->read_bytes));
	ASSERT_LT(MEMORY_MAX / 4 * 3, get_cgroup_bytes("node"));
	ASSERT_EQ(SCALE(variant->read_bytes) > MEMORY_MAX,
		  get_cgroup_value("node", "memory.events", "max") > 0);

	pub = open_publisher("t");
	sub = open_subscriber("t");
	for (uint32_t number = 0; number < burst_count; number++)
		publish_copy(pub, burst_size, number);
	ASSERT_EQ(burst_count, get_status(sub).queued);
	for (uint32_t number = 0; number < burst_count; number++)
		require_next_message(sub, burst_size, number);

	for (uint32_t number = 0; number < FRAME_COUNT; number++)
		publish_loan(pub, FRAME_SIZE, number);
	TH_LOG("the stalled queue took %" PRIu64 " frames", get_status(sub).queued);
	EXPECT_LT(0, get_status(sub).rejected);
}

FIXTURE(packing){};

FIXTURE_SETUP(packing)
{
	set_up_cgroups();
}

FIXTURE_TEARDOWN_PARENT(packing)
{
	tear_down_cgroups();
}

FIXTURE_VARIANT(packing)
{
	struct topicdev_result (*publish)(struct topicdev_publisher *pub, size_t size,
					  uint32_t number);
};

FIXTURE_VARIANT_ADD(packing, by_copy){ publish_copy };
FIXTURE_VARIANT_ADD(packing, by_loan){ publish_loan };

TEST_F(packing, a_queued_message_of_81_bytes_takes_at_most_twice_its_payload_and_header)
{
	const uint32_t size = 81, count = is_kernel("debug") ? 8192 : 16384;
	const uint32_t max_bytes = 2 * (size + sizeof(struct topic_record));
	struct topicdev_subscriber *sub;
	struct topicdev_publisher *pub;
	long long cgroup_bytes, quota_bytes;

	enter_cgroup("node", 0);
	pub = open_publisher("t");
	sub = open_subscriber("t", .depth = count);
	cgroup_bytes = get_cgroup_bytes("node");
	quota_bytes = get_quota_used();
	for (uint32_t number = 0; number < count; number++)
		variant->publish(pub, size, number);
	ASSERT_EQ(count, get_status(sub).queued);

	cgroup_bytes = get_cgroup_bytes("node") - cgroup_bytes;
	quota_bytes = get_quota_used() - quota_bytes;
	TH_LOG("a message adds %lld bytes to the quota's usage and %lld to the cgroup's",
	       quota_bytes / count, cgroup_bytes / count);
	EXPECT_GE(max_bytes * count, get_pool_bytes("t"));
	EXPECT_GE(max_bytes * count, quota_bytes);
	EXPECT_GE(max_bytes * count, cgroup_bytes);
	for (uint32_t number = 0; number < count; number++)
		require_next_message(sub, size, number);
}

FIXTURE(memory){};

FIXTURE_SETUP(memory)
{
	set_up_cgroups();
}

FIXTURE_TEARDOWN_PARENT(memory)
{
	tear_down_cgroups();
}

/* Fills the queue of @sub with messages of @size, then drains it. Returns the pool's peak size. */
static uint64_t stall_and_drain(const char *name, struct topicdev_publisher *pub,
				struct topicdev_subscriber *sub, size_t size)
{
	const struct topicdev_message *message;
	uint64_t peak_bytes;

	while (publish_loan(pub, size, 0).delivered)
		;
	peak_bytes = get_pool_bytes(name);
	while (topicdev_receive(sub, &message, 0) == 1)
		topicdev_release(message);
	return peak_bytes;
}

/* Stalls once at each of @sizes, which ends with 0. If @streaming, then keeps publishing. */
static bool returns_to_working_set(const char *name, const size_t *sizes, bool streaming)
{
	/* Three buffers: the publisher's next loan, a queued message and a released one. */
	const uint64_t working_set_bytes = SCALE(3 * 8 * MIB);
	const struct topicdev_message *message;
	uint64_t peak_bytes = 0, start_ns, elapsed_ms;
	struct topicdev_subscriber *sub;
	struct topicdev_publisher *pub;

	enter_cgroup(name, 0);
	pub = open_publisher(name);
	sub = open_subscriber(name, .max_bytes = QUEUE_MAX_BYTES);
	for (; *sizes; sizes++) {
		uint64_t bytes = stall_and_drain(name, pub, sub, *sizes);

		peak_bytes = MAX(peak_bytes, bytes);
	}
	require(peak_bytes > 4 * working_set_bytes);

	start_ns = get_monotonic_ns();
	do {
		usleep(30000);
		if (streaming) {
			require(publish_loan(pub, sizes[-1], 0).delivered == 1);
			require(topicdev_receive(sub, &message, 0) == 1);
			topicdev_release(message);
		}
		elapsed_ms = (get_monotonic_ns() - start_ns) / MS;
		require(elapsed_ms < 10000);
	} while (get_pool_bytes(name) > working_set_bytes ||
		 get_cgroup_bytes(name) > working_set_bytes + 4 * MIB);
	fprintf(stderr, "# %s: from %" PRIu64 " MiB to %" PRIu64 " MiB in %" PRIu64 " ms\n", name,
		peak_bytes / MIB, get_pool_bytes(name) / MIB, elapsed_ms);
	return true;
}

TEST_F(memory, returns_within_10_s_after_a_stall_on_frames)
{
	const size_t sizes[] = { FRAME_SIZE, 0 };
	pid_t quiet = run_in_child(returns_to_working_set("quiet", sizes, false));
	pid_t streaming = run_in_child(returns_to_working_set("streaming", sizes, true));

	EXPECT_TRUE(wait_for_success(quiet));
	EXPECT_TRUE(wait_for_success(streaming));
}

#if LONG_RUN
TEST_F(memory, returns_within_10_s_after_stalls_at_six_sizes)
{
	const size_t sizes[] = { SCALE(200000),
				 SCALE(400000),
				 SCALE(800000),
				 SCALE(1600000),
				 SCALE(3200000),
				 SCALE(6400000),
				 0 };

	EXPECT_TRUE(returns_to_working_set("clouds", sizes, true));
}
#endif

TEST_F(memory, of_three_populated_topics_can_be_locked_under_a_limit_of_64_mib)
{
	const uid_t user = 50001;
	struct topicdev_subscriber *subs[3];
	struct topicdev_publisher *pubs[3];

	for (unsigned int i = 0; i < ARRAY_SIZE(pubs); i++) {
		pubs[i] = open_publisher(format_name("t", i));
		subs[i] = open_subscriber(format_name("t", i));
		check_call(topicdev_publisher_populate(pubs[i], KIB, 256));
		check_call(topicdev_subscriber_populate(subs[i]));
	}
	/* The limit does not apply to root, which has CAP_IPC_LOCK. */
	check_result(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 64 * MIB, 64 * MIB }));
	check_result(setresuid(user, user, user));
	ASSERT_EQ(0, to_negative_errno(mlockall(MCL_CURRENT | MCL_FUTURE)));
	ASSERT_EQ(MAP_FAILED, mmap(NULL, 64 * MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

	for (unsigned int i = 0; i < ARRAY_SIZE(pubs); i++) {
		for (uint32_t number = 0; number < 256; number++)
			(number % 2 ? publish_copy : publish_loan)(pubs[i], KIB, number);
		for (uint32_t number = 0; number < 256; number++)
			require_next_message(subs[i], KIB, number);
	}
	TH_LOG("the process maps %lld KiB", parse_field(read_file("/proc/self/status"), "VmSize"));
}

#define BACKLOG_COUNT 48
#define REALTIME_LOAN_COUNT 16

/* Shared by three processes on one CPU. */
struct inversion_control {
	sem_t start_hog;
	sem_t start_subscriber;
	sem_t subscriber_ready;
	bool hog_enabled;
	bool closing;
	unsigned long hog_iterations;
};

static void set_realtime_priority(int priority)
{
	check_result(sched_setscheduler(0, SCHED_FIFO,
					&(struct sched_param){ .sched_priority = priority }));
}

/* Is runnable during each loan, and so runs if and only if the publisher waits. */
static bool run_cpu_hog(struct inversion_control *control)
{
	set_realtime_priority(20);
	for (;;) {
		uint64_t end_ns;

		wait_for_semaphore(&control->start_hog);
		end_ns = get_monotonic_ns() + 120 * MS;
		while (load_shared(&control->hog_enabled) && get_monotonic_ns() < end_ns)
			store_shared(&control->hog_iterations, control->hog_iterations + 1);
	}
	return true;
}

static bool run_closing_subscriber(struct inversion_control *control)
{
	struct topicdev_subscriber *sub = open_subscriber("t");

	check_result(sem_post(&control->subscriber_ready));
	wait_for_semaphore(&control->start_subscriber);
	check_call(topicdev_subscriber_populate(sub));
	check_result(sem_post(&control->subscriber_ready));
	wait_for_semaphore(&control->start_subscriber);
	store_shared(&control->closing, true);
	topicdev_subscriber_close(sub);
	store_shared(&control->closing, false);
	return true;
}

static long count_voluntary_switches(void)
{
	struct rusage usage;

	check_result(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw;
}

/* Each loan allocates and maps a buffer, because the earlier ones are still held. */
static struct topicdev_loan *borrow_beside_hog(struct topicdev_publisher *pub,
					       struct inversion_control *control)
{
	long switch_count = count_voluntary_switches();
	struct topicdev_loan *loan;

	store_shared(&control->hog_enabled, true);
	check_result(sem_post(&control->start_hog));
	check_call(topicdev_borrow(pub, 64 * KIB, &loan));
	write_message_number(loan->data, loan->size, 0);
	publish_loan(pub, 64 * KIB, 0);
	store_shared(&control->hog_enabled, false);

	require(!load_shared(&control->hog_iterations));
	/* With PREEMPT_RT a contended spinlock sleeps, and its holder inherits the priority. */
	require(is_kernel("rt") || count_voluntary_switches() == switch_count);
	return loan;
}

/* Returns how many loans preempted the subscriber's close. */
static unsigned int borrow_during_close(struct inversion_control *control, uint64_t *seed)
{
	pid_t subscriber = run_in_child(run_closing_subscriber(control));
	struct topicdev_publisher *pub = open_publisher("t");
	siginfo_t exit_info = {};
	unsigned int count = 0;

	wait_for_semaphore(&control->subscriber_ready);
	for (uint32_t number = 0; number < BACKLOG_COUNT; number++)
		require(publish_loan(pub, MIB, number).delivered == 1);
	check_call(topicdev_publisher_populate(pub, 64 * KIB, 1));
	check_result(sem_post(&control->start_subscriber));
	wait_for_semaphore(&control->subscriber_ready);

	set_realtime_priority(40);
	check_result(sem_post(&control->start_subscriber));
	while (count < REALTIME_LOAN_COUNT && !exit_info.si_pid) {
		usleep(500 + get_random_below(seed, 4000));
		if (load_shared(&control->closing))
			count += !!borrow_beside_hog(pub, control);
		check_result(waitid(P_PID, subscriber, &exit_info, WEXITED | WNOHANG | WNOWAIT));
	}
	check_result(sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){}));
	require(wait_for_success(subscriber));
	topicdev_publisher_close(pub);
	return count;
}

TEST_F(memory, a_closing_subscriber_never_makes_a_realtime_publisher_wait)
{
	struct inversion_control *control = alloc_shared_memory(sizeof(*control));
	unsigned int loan_count = 0;
	uint64_t seed = 1;
	pid_t hog;

	check_result(sem_init(&control->start_hog, true, 0));
	check_result(sem_init(&control->start_subscriber, true, 0));
	check_result(sem_init(&control->subscriber_ready, true, 0));
	pin_to_cpu(0);
	hog = run_in_child(run_cpu_hog(control));
	ASSERT_TRUE(wait_until(sched_getscheduler(hog) == SCHED_FIFO));
	EXPECT_TRUE(wait_until((loan_count += borrow_during_close(control, &seed)) >= 48));
	TH_LOG("%u loans preempted a close", loan_count);
	kill_and_reap(hog);
}

TEST_HARNESS_MAIN
