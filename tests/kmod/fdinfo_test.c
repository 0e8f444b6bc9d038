// SPDX-License-Identifier: MIT
/* The contents of /proc/PID/fdinfo for each kind of descriptor. */
#include "test.h"

static const char *read_fdinfo(int fd)
{
	return read_file("/proc/self/fdinfo/%d", fd);
}

TEST(fdinfo_describes_a_publisher_and_a_subscriber)
{
	int pub = create_publisher("t", .domain = "d");
	int sub = create_subscriber("t", .domain = "d", .label = { "preview", "ui" },
				    .queue = { .depth = 5, .policy = TOPIC_POLICY_DROP_OLDEST });

	publish_range(pub, 1, 9, PAGE);
	acquire_loan(pub, 1);
	ASSERT_TRUE(receive_range(sub, 5, 6, PAGE));

	EXPECT_TRUE(contains_text(read_fdinfo(pub), "\ndomain:\td\ntopic:\tt\n"));
	EXPECT_TRUE(contains_text(read_fdinfo(pub), "\nrole:\tpublisher\n"));
	EXPECT_EQ(9, parse_field(read_fdinfo(pub), "published"));
	EXPECT_EQ(1, parse_field(read_fdinfo(pub), "held"));
	EXPECT_EQ(get_status(pub).id, parse_field(read_fdinfo(pub), "id"));

	EXPECT_TRUE(contains_text(read_fdinfo(sub), "\nname:\tpreview\nnode:\tui\n"));
	EXPECT_TRUE(contains_text(read_fdinfo(sub), "\nstate:\tattached\n"));
	EXPECT_TRUE(
		contains_text(read_fdinfo(sub), "\npolicy:\tdrop-oldest\ndepth:\t5\npeak:\t5\n"));
	EXPECT_TRUE(contains_text(read_fdinfo(sub),
				  "\noffered:\t9\nreceived:\t2\nqueued:\t3\n"
				  "rejected:\t0\ndropped:\t4\noverwritten:\t0\n"));
	EXPECT_EQ(3 * PAGE, parse_field(read_fdinfo(sub), "pinned-bytes"));
}

TEST(fdinfo_describes_a_watch_and_a_listener)
{
	int listener = check_result(try_open_listener("w/", 1)), watch;

	create_publisher("w/first");
	watch = open_watch("w/");
	create_publisher("w/second");
	EXPECT_TRUE(contains_text(read_fdinfo(watch), "\nrole:\twatch\n"));
	EXPECT_TRUE(contains_text(read_fdinfo(watch), "\nprefix:\tw/\n"));
	EXPECT_EQ(2, parse_field(read_fdinfo(watch), "queued"));
	EXPECT_TRUE(contains_text(read_fdinfo(listener), "\nrole:\tlistener\n"));
	EXPECT_EQ(1, parse_field(read_fdinfo(listener), "ready"));
	EXPECT_EQ(1, parse_field(read_fdinfo(listener), "missed"));
}

TEST(a_name_cannot_add_a_line_or_an_escape_sequence_to_fdinfo)
{
	int sub = create_subscriber("t\nqueued:\t7\033[2J", .label.name = "\nstate:\tclosed");

	EXPECT_EQ(0, parse_field(read_fdinfo(sub), "queued"));
	EXPECT_EQ(NULL, strchr(read_fdinfo(sub), '\033'));
	EXPECT_EQ(NULL, strstr(read_fdinfo(sub), "\nstate:\tclosed"));
}

TEST_HARNESS_MAIN
