// SPDX-License-Identifier: MIT
/* The tracepoints, through ftrace and perf. */
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "test.h"

#define TRACEFS "/sys/kernel/tracing/"

FIXTURE(trace)
{
	uint64_t pub_id, sub_ids[3];
};

/*
 * Recording task names or counting per task would patch the running scheduler, which can crash an
 * emulated CPU. Events are therefore counted for one CPU.
 */
FIXTURE_SETUP(trace)
{
	check_result(write_number(TRACEFS "options/record-cmd", 0));
	pin_to_cpu(0);
}

FIXTURE_TEARDOWN_PARENT(trace)
{
	check_result(write_number(TRACEFS "events/topic/enable", 0));
}

/*
 * Generates two publishes, five deliveries, three drops, and one receive each by read() and ring.
 */
static void generate_traffic(FIXTURE_DATA(trace) * self)
{
	int pub = create_publisher("traced");
	struct reader readers[3];

	self->pub_id = get_status(pub).id;
	for (int policy = 0; policy < 3; policy++) {
		readers[policy] = create_reader(policy ? BY_RING : BY_COPY, "traced",
						.queue = { .policy = policy, .depth = 1 });
		self->sub_ids[policy] = get_status(readers[policy].fd).id;
	}
	publish_message(pub, 1, INLINE_SIZE);
	publish_message(pub, 2, POOLED_SIZE);
	require(consume_message(&readers[0], INLINE_SIZE) == 1 &&
		consume_message(&readers[1], POOLED_SIZE) == 2);
	get_status(readers[1].fd);
}

static bool was_traced(const char *event, uint64_t endpoint, const char *fields)
{
	char line[128];

	snprintf(line, sizeof(line), "%s: topic=traced endpoint=%llu %s\n", event,
		 (unsigned long long)endpoint, fields);
	return contains_text(read_file(TRACEFS "trace"), line);
}

TEST_F(trace, ftrace_shows_publish_deliver_drop_and_receive)
{
	const uint64_t *subs = self->sub_ids;

	check_result(write_file(TRACEFS "trace", ""));
	check_result(write_number(TRACEFS "events/topic/enable", 1));
	generate_traffic(self);
	EXPECT_TRUE(was_traced("topic_publish", self->pub_id, "sequence=1 size=5000"));
	EXPECT_TRUE(was_traced("topic_deliver", subs[0], "sequence=0 size=8"));
	EXPECT_TRUE(was_traced("topic_deliver", subs[2], "sequence=1 size=5000"));
	EXPECT_TRUE(was_traced("topic_drop", subs[0], "sequence=1 size=5000 reason=rejected"));
	EXPECT_TRUE(was_traced("topic_drop", subs[1], "sequence=0 size=8 reason=dropped"));
	EXPECT_TRUE(was_traced("topic_drop", subs[2], "sequence=0 size=8 reason=overwritten"));
	EXPECT_TRUE(was_traced("topic_receive", subs[0], "sequence=0 size=8 count=1"));
	EXPECT_TRUE(was_traced("topic_receive", subs[1], "sequence=1 size=5000 count=1"));
}

TEST_F(trace, each_enabled_tracepoint_prevents_credit)
{
	static const char *const paths[] = {
		TRACEFS "events/topic/topic_publish/enable",
		TRACEFS "events/topic/topic_deliver/enable",
		TRACEFS "events/topic/topic_drop/enable",
		TRACEFS "events/topic/topic_receive/enable",
	};
	struct submitter submitter = create_submitter(create_publisher("traced"));

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		check_result(write_number(paths[i], 1));
		EXPECT_EQ(-EAGAIN, request_credit(&submitter, INLINE_SIZE));
		check_result(write_number(paths[i], 0));
		EXPECT_LT(0, request_credit(&submitter, INLINE_SIZE));
	}
}

static int open_counter(const char *event)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attributes),
		.config = parse_field(read_file(TRACEFS "events/topic/%s/id", event), NULL),
	};

	return check_result(syscall(SYS_perf_event_open, &attributes, -1, 0, -1, 0));
}

static uint64_t read_counter(int counter)
{
	uint64_t count;

	require(read(counter, &count, sizeof(count)) == sizeof(count));
	return count;
}

TEST_F(trace, perf_counts_each_event)
{
	int published = open_counter("topic_publish"), delivered = open_counter("topic_deliver");
	int dropped = open_counter("topic_drop"), received = open_counter("topic_receive");

	generate_traffic(self);
	EXPECT_EQ(2, read_counter(published));
	EXPECT_EQ(5, read_counter(delivered));
	EXPECT_EQ(3, read_counter(dropped));
	EXPECT_EQ(2, read_counter(received));
}

TEST_HARNESS_MAIN
