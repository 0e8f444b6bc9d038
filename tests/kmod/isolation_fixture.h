/* SPDX-License-Identifier: MIT */
/*
 * The fixture of the randomized tests. The test runs as ALICE, while a child process streams
 * verified messages as BOB and must be unaffected. The quota is low, so that ALICE reaches it and
 * memory is reclaimed continually.
 */
#ifndef ISOLATION_FIXTURE_H
#define ISOLATION_FIXTURE_H

#include "test.h"

/* ALICE has permission to subscribe to this topic. */
#define BOB_TOPIC "steady"

#define QUOTA_MIB 6
#define BURST_LENGTH 4
#define SOAK_TIMEOUT (LONG_RUN ? 3 * 3600 : TEST_TIMEOUT_DEFAULT)

#define PICK_RANDOM(array) (&(array)[get_random(ARRAY_SIZE(array))])

static uint64_t seed;

static uint32_t get_random(uint32_t limit)
{
	return get_random_below(&seed, limit);
}

struct stream {
	bool stop;
	long message_count;
};

/* Publishes BURST_LENGTH messages: a loan, a batch and, given credit, a submission ring entry. */
static void publish_burst(struct submitter *submitter, char *pool, long first_tag, uint32_t size)
{
	int pub = submitter->fd;

	publish_loan(pub, pool, first_tag, size);
	require(try_publish_batch(pub, first_tag + 1, BURST_LENGTH - 2, size,
				  &(struct topic_publish){}) == BURST_LENGTH - 2);
	submit_or_publish(submitter, first_tag + BURST_LENGTH - 1, size);
}

static bool run_stream(struct stream *self)
{
	int pub =
		create_publisher(BOB_TOPIC, .contract = { .max_size = POOLED_SIZE, .history = 2 });
	char *pool = map_pool_writable(pub);
	struct submitter submitter = create_submitter(pub);
	struct reader readers[IN_PLACE + 1];

	for (enum read_mode read_mode = BY_COPY; read_mode <= IN_PLACE; read_mode++)
		readers[read_mode] =
			create_reader(read_mode, BOB_TOPIC, .queue.depth = BURST_LENGTH);
	for (long sent = 0; !__atomic_load_n(&self->stop, __ATOMIC_RELAXED); sent += BURST_LENGTH) {
		uint32_t size = get_random(1 + (sent % 3 ? TOPIC_INLINE_SIZE : POOLED_SIZE));

		publish_burst(&submitter, pool, sent + 1, size);
		usleep(is_kernel("debug") ? 50000 : 10000);
		/* IN_PLACE comes first, because the other modes make the kernel flush. */
		for (int read_mode = IN_PLACE; read_mode >= BY_COPY; read_mode--) {
			struct reader *reader = &readers[read_mode];

			for (long tag = sent + 1; tag <= sent + BURST_LENGTH; tag++)
				require(consume_message(reader, size) == tag);
			require(has_counts(reader->fd, &(struct topic_status){
							       .received = sent + BURST_LENGTH }));
		}
		__atomic_store_n(&self->message_count, sent + BURST_LENGTH, __ATOMIC_RELAXED);
	}
	return true;
}

FIXTURE(isolation)
{
	struct stream *stream;
	pid_t stream_pid;
	long saved_quota_mib;
};

FIXTURE_SETUP(isolation)
{
	pid_t stream_pid;

	seed = getenv_long("SEED", 1);
	self->saved_quota_mib = get_limits().quota / MIB;
	check_result(write_number(PARAMETER_DIRECTORY "quota_mib", QUOTA_MIB));
	self->stream = alloc_shared_memory(sizeof(*self->stream));
	set_fs_credentials(BOB, BOB);
	stream_pid = run_in_child(run_stream(self->stream));
	self->stream_pid = stream_pid;
	set_fs_credentials(ALICE, ALICE);
	require(wait_until(__atomic_load_n(&self->stream->message_count, __ATOMIC_RELAXED)));
}

/* Stops BOB's stream and checks its result. Call this at the end of each test. */
#define EXPECT_BOB_STREAM_INTACT()                                                          \
	do {                                                                                \
		__atomic_store_n(&self->stream->stop, true, __ATOMIC_RELAXED);              \
		EXPECT_TRUE(wait_for_success(self->stream_pid));                            \
		TH_LOG("BOB's stream delivered %ld messages", self->stream->message_count); \
	} while (0)

FIXTURE_TEARDOWN_PARENT(isolation)
{
	check_result(write_number(PARAMETER_DIRECTORY "quota_mib", self->saved_quota_mib));
	get_device_fd();
	for (uid_t user = ALICE; user <= BOB; user++) {
		set_fs_credentials(user, user);
		EXPECT_TRUE(wait_until(!get_limits().quota_used));
	}
	EXPECT_EQ(0, list_topics("", &(struct topic_info){}, 1));
}

#endif
