// SPDX-License-Identifier: MIT
/* Lockstep sessions: their arguments, turns and limit, and the death of each party. */
#include <stdatomic.h>

#include "test.h"

#define START_NS 1000
#define WAIT_FLAGS                                                                           \
	(TOPIC_TURN_DECLARE | TOPIC_TURN_WAITING | TOPIC_TURN_RELEASE | TOPIC_TURN_ACQUIRE | \
	 TOPIC_TURN_SLEEP)

#define try_open_session(...)                              \
	try_ioctl(get_device_fd(), TOPIC_IOC_OPEN_SESSION, \
		  (&(struct topic_open_session){ __VA_ARGS__ }))
#define try_open_participant(...)                              \
	try_ioctl(get_device_fd(), TOPIC_IOC_OPEN_PARTICIPANT, \
		  (&(struct topic_open_participant){ __VA_ARGS__ }))
#define open_session() check_result(try_open_session(.start_ns = START_NS))

static int try_step(int session, uint64_t time_ns, uint64_t timeout_ns, struct topic_step *step)
{
	*step = (struct topic_step){ .time_ns = time_ns, .timeout_ns = timeout_ns };
	return try_ioctl(session, TOPIC_IOC_STEP, step);
}

/* Calls TOPIC_IOC_TURN in the current session of @participant. */
static struct topic_turn update_turn(int participant, uint32_t flags, uint64_t deadline_ns)
{
	struct topic_turn turn = {};

	check_result(try_ioctl(participant, TOPIC_IOC_TURN, &turn));
	turn.flags = flags;
	turn.deadline_ns = deadline_ns;
	turn.order_key = (uintptr_t)"key";
	check_result(try_ioctl(participant, TOPIC_IOC_TURN, &turn));
	return turn;
}

TEST(bad_arguments_are_refused)
{
	int session = open_session(), node = check_result(try_open_participant());
	int sub = create_subscriber("t");
	struct topic_open_session unterminated = { .start_ns = START_NS };
	char long_key[TOPIC_ORDER_KEY_SIZE + 1] = {};
	struct topic_step step;

	memset(unterminated.domain, 'x', sizeof(unterminated.domain));
	memset(long_key, 'x', TOPIC_ORDER_KEY_SIZE);
	EXPECT_EQ(-EBUSY, try_open_session(.start_ns = START_NS));
	EXPECT_EQ(-EINVAL, try_open_session(.start_ns = 0));
	EXPECT_EQ(-EINVAL, try_open_session(.start_ns = 1ULL << 63));
	EXPECT_GT(0, try_ioctl(get_device_fd(), TOPIC_IOC_OPEN_SESSION, &unterminated));
	EXPECT_EQ(-EINVAL, try_open_participant(.flags = 2));
	EXPECT_EQ(-EINVAL, try_open_participant(.reserved = 1));
	EXPECT_EQ(-EINVAL, try_step(session, 1ULL << 63, 0, &step));
	EXPECT_EQ(-EFAULT, try_ioctl(session, TOPIC_IOC_STEP, NULL));
	EXPECT_EQ(-EFAULT, try_ioctl(get_device_fd(), TOPIC_IOC_SESSION_CLOCK, NULL));
	EXPECT_EQ(-ENOTTY, try_ioctl(session, TOPIC_IOC_TURN, &(struct topic_turn){}));
	EXPECT_EQ(-EINVAL,
		  try_ioctl(node, TOPIC_IOC_TURN, &(struct topic_turn){ .flags = 1U << 31 }));
	EXPECT_EQ(-EFAULT, try_ioctl(node, TOPIC_IOC_TURN, &(struct topic_turn){ .order_key = 1 }));
	EXPECT_EQ(-EINVAL, try_ioctl(node, TOPIC_IOC_TURN,
				     &(struct topic_turn){ .order_key = (uintptr_t)long_key }));
	EXPECT_EQ(-ENOTTY, try_ioctl(node, TOPIC_IOC_SET_NODE, node));
	EXPECT_EQ(-EINVAL, try_ioctl(sub, TOPIC_IOC_SET_NODE, sub));
	EXPECT_EQ(-EBADF, try_ioctl(sub, TOPIC_IOC_SET_NODE, -2));
}

TEST(the_clock_stops_at_a_deadline_and_a_stopped_node_is_reported_once)
{
	int session = open_session(), node = check_result(try_open_participant());
	int sub = create_subscriber("t");
	struct topic_step step;

	EXPECT_EQ(TOPIC_STEP_STARTING, try_step(session, 0, 0, &step));
	check_result(try_ioctl(sub, TOPIC_IOC_SET_NODE, node));
	update_turn(node, TOPIC_TURN_DECLARE, 0);
	EXPECT_EQ(TOPIC_STEP_IN_TURN, try_step(session, 3 * START_NS, 0, &step));
	EXPECT_EQ(START_NS, update_turn(node, TOPIC_TURN_ACQUIRE, 0).clock.now_ns);
	EXPECT_EQ(2 * START_NS, update_turn(node, WAIT_FLAGS, 2 * START_NS).clock.now_ns);

	update_turn(node, TOPIC_TURN_LEAVE, 0);
	EXPECT_EQ(TOPIC_STEP_DEPARTED, try_step(session, 3 * START_NS, 0, &step));
	EXPECT_STREQ("t", step.participant.topic);
	close(node);
	close(sub);
	EXPECT_EQ(TOPIC_STEP_DONE, try_step(session, 3 * START_NS, UINT64_MAX, &step));
	EXPECT_EQ(3 * START_NS, step.time_ns);
}

TEST(a_participant_that_is_killed_in_its_turn_is_reported)
{
	int session = open_session(), pub = create_publisher("t");
	atomic_bool *has_turn = alloc_shared_memory(sizeof(*has_turn));
	struct topic_step step;
	pid_t child = spawn_child();

	if (!child) {
		*has_turn =
			update_turn(create_subscriber("t"), WAIT_FLAGS, 0).result & TOPIC_TURN_HELD;
		pause();
	}
	ASSERT_TRUE(wait_until(get_peers(pub).joined));
	publish_message(pub, 1, INLINE_SIZE);
	ASSERT_TRUE(wait_until(try_step(session, 2 * START_NS, MS, &step) == TOPIC_STEP_IN_TURN &&
			       *has_turn));
	EXPECT_EQ(START_NS, step.time_ns);
	kill_and_reap(child);
	EXPECT_EQ(TOPIC_STEP_DEPARTED, try_step(session, 2 * START_NS, 0, &step));
	EXPECT_EQ(child, step.participant.pid);
	EXPECT_EQ(SIGKILL, step.participant.exit_status);
	EXPECT_EQ(TOPIC_STEP_DONE, try_step(session, 2 * START_NS, 0, &step));
}

TEST(the_death_of_the_player_wakes_the_participants)
{
	int pub = create_publisher("t"), sub = create_subscriber("t");
	pid_t player = run_in_child(open_session() >= 0 && !pause()), reader;
	struct topic_session_clock clock;
	struct topic_record record;

	ASSERT_TRUE(wait_until((clock = update_turn(sub, 0, 0).clock).session_id));
	reader = run_in_child(!update_turn(sub, WAIT_FLAGS, 0).clock.session_id);
	ASSERT_TRUE(wait_until_sleeping(reader));
	publish_message(pub, 1, INLINE_SIZE);
	kill_and_reap(player);
	EXPECT_TRUE(wait_for_success(reader));
	check_result(try_ioctl(get_device_fd(), TOPIC_IOC_SESSION_CLOCK, &clock));
	EXPECT_EQ(0, clock.session_id);

	publish_message(pub, 2, INLINE_SIZE);
	EXPECT_EQ(1, receive_record(sub, INLINE_SIZE, &record));
	EXPECT_EQ(START_NS, record.publish_time_ns);
	EXPECT_EQ(2, receive_record(sub, INLINE_SIZE, &record));
	EXPECT_LT(START_NS, record.publish_time_ns);
}

TEST(a_new_session_ends_the_wait_of_a_group_member)
{
	int member = create_subscriber("t", .group = "workers");
	pid_t reader = run_in_child(!try_ioctl(member, TOPIC_IOC_TAKE, &(uint64_t){ 0 }));

	ASSERT_TRUE(wait_until_sleeping(reader));
	open_session();
	EXPECT_TRUE(wait_for_success(reader));
}

TEST(participants_are_limited_for_a_user_and_for_a_session)
{
	int session = open_session(), last_node = -1;
	struct topic_step step;

	raise_file_limit();
	for (int i = 0; i < TOPIC_MAX_PARTICIPANTS; i++)
		last_node = check_result(try_open_participant());
	EXPECT_EQ(-EMLINK, try_open_participant(.flags = TOPIC_PARTICIPANT_RATE));
	close(last_node);
	check_result(try_open_participant());
	EXPECT_EQ(TOPIC_STEP_DONE, try_step(session, 2 * START_NS, 0, &step));
	create_subscriber("t");
	EXPECT_EQ(-EMLINK, try_step(session, 3 * START_NS, 0, &step));
}

TEST_HARNESS_MAIN
