// SPDX-License-Identifier: MIT
/* Messages with dma-bufs: who holds a buffer, and when its publisher gets it back. */
#include <sys/epoll.h>
#include <sys/stat.h>

#include "test.h"

static uint32_t hold_frame(struct reader *reader, long tag)
{
	struct topic_slot slot;

	require(acquire_message(reader, INLINE_SIZE, &slot) == tag);
	require(slot.reference.plane_count);
	return slot.record.ticket;
}

static bool is_same_file(int first, int second)
{
	struct stat first_stat, second_stat;

	check_result(fstat(first, &first_stat));
	check_result(fstat(second, &second_stat));
	return first_stat.st_ino == second_stat.st_ino;
}

/* Returns an edge-triggered epoll, which reports an event only after a wake-up. */
static int watch_publisher(int pub)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int epoll = check_result(epoll_create1(0));

	check_result(epoll_ctl(epoll, EPOLL_CTL_ADD, pub, &event));
	return epoll;
}

static int count_events(int epoll)
{
	struct epoll_event event;

	return check_result(epoll_wait(epoll, &event, 1, 0));
}

TEST(a_holder_opens_each_plane_and_the_buffers_outlive_their_publisher)
{
	struct reader reader = create_frame_reader("t");
	int pub = create_publisher("t"), fds[2], plane;
	char payload[INLINE_SIZE];
	struct topic_publish_frame args = make_frame_args(payload, 1, 1);
	const struct topic_frame *frame;
	struct topic_slot slot;
	long references;

	register_dmabufs(pub, 2, fds);
	references = count_dmabuf_references(fds[0]);
	args.plane_count = 2;
	args.frame.layout = 7;
	args.frame.planes[1] = (struct topic_plane){ .offset = PAGE, .size = PAGE };
	check_result(try_ioctl(pub, TOPIC_IOC_PUBLISH_FRAME, &args));
	close(pub);
	EXPECT_EQ(-ENOENT, try_open_plane(&reader, 1, 0));

	ASSERT_EQ(1, acquire_message(&reader, INLINE_SIZE, &slot));
	frame = (void *)(reader.pool + slot.reference.offset + TOPIC_FRAME_OFFSET);
	EXPECT_EQ(2, slot.reference.plane_count);
	EXPECT_EQ(7, frame->layout);
	EXPECT_EQ(3, frame->registered);
	EXPECT_EQ(PAGE, frame->planes[1].offset);
	EXPECT_NE(frame->planes[0].id, frame->planes[1].id);
	for (int i = 0; i < 2; i++) {
		plane = check_result(try_open_plane(&reader, slot.record.ticket, i));
		EXPECT_TRUE(is_same_file(plane, fds[1 - i]));
		close(plane);
	}
	EXPECT_EQ(-ENOENT, try_open_plane(&reader, slot.record.ticket, 2));
	EXPECT_EQ(references, count_dmabuf_references(fds[0]));
	release_frame(&reader, slot.record.ticket);
	EXPECT_EQ(references - 1, count_dmabuf_references(fds[0]));
}

TEST(the_publisher_is_woken_once_the_last_holder_has_released_or_closed)
{
	struct reader first = create_frame_reader("t"), second = create_frame_reader("t");
	int pub = create_publisher("t"), epoll;

	register_dmabufs(pub, 4, NULL);
	publish_frame(pub, 1, 0);
	EXPECT_EQ(0, first.ring->frame_waiter);
	epoll = watch_publisher(pub);
	publish_frame(pub, 2, 1);

	release_frame(&first, hold_frame(&first, 1));
	release_frame(&first, hold_frame(&first, 2));
	EXPECT_EQ(0, count_events(epoll));
	release_frame(&second, hold_frame(&second, 1));
	EXPECT_EQ(1, count_events(epoll));
	EXPECT_EQ(1, reclaim_dmabufs(pub));
	EXPECT_EQ(0, get_pending_events(pub, POLLIN));
	close_reader(&second);
	EXPECT_EQ(1, count_events(epoll));
	EXPECT_EQ(2, reclaim_dmabufs(pub));
	EXPECT_EQ(0, reclaim_dmabufs(pub));
}

TEST(queues_that_stall_one_after_another_leave_the_camera_a_buffer)
{
	struct reader planner = create_frame_reader("t"), first = create_frame_reader("t");
	struct reader second = create_frame_reader("t", .queue.policy = TOPIC_POLICY_DROP_OLDEST);
	int pub = create_publisher("t");
	uint64_t idle = 0x3f;

	register_dmabufs(pub, 6, NULL);
	for (int tag = 1; tag <= 20; tag++) {
		ASSERT_NE(0, idle);
		publish_frame(pub, tag, __builtin_ctzll(idle));
		idle &= idle - 1;
		release_frame(&planner, hold_frame(&planner, tag));
		if (tag < 5)
			release_frame(&second, hold_frame(&second, tag));
		else if (tag == 5)
			hold_frame(&second, tag);
		idle |= reclaim_dmabufs(pub);
	}
	ASSERT_COUNTS(first.fd, .queued = 3, .rejected = 17);
	ASSERT_COUNTS(second.fd, .received = 5, .queued = 1, .rejected = 14, .held = 1);
}

TEST(a_stalled_queue_costs_nothing_to_a_reader_that_holds_each_frame_until_the_next)
{
	struct reader planner = create_frame_reader("t"), stalled = create_frame_reader("t");
	int pub = create_publisher("t");
	uint32_t previous = 0, ticket;
	uint64_t idle = 0xf;

	register_dmabufs(pub, 4, NULL);
	for (int tag = 1; tag <= 20; tag++, previous = ticket) {
		ASSERT_NE(0, idle);
		publish_frame(pub, tag, __builtin_ctzll(idle));
		idle &= idle - 1;
		ticket = hold_frame(&planner, tag);
		release_frame(&planner, previous);
		idle |= reclaim_dmabufs(pub);
	}
	ASSERT_COUNTS(stalled.fd, .queued = 2, .rejected = 18);
}

TEST(neither_a_large_share_nor_a_group_takes_the_last_buffer)
{
	struct reader greedy = create_frame_reader("t", .queue.max_frames = TOPIC_MAX_DMABUFS);
	int pub = create_publisher("t");

	register_dmabufs(pub, 4, NULL);
	for (int i = 0; i < 4; i++) {
		struct reader member = create_frame_reader("t", .group = "workers");

		publish_frame(pub, i + 1, i);
		EXPECT_EQ(i < 3, try_ioctl(member.fd, TOPIC_IOC_TAKE, NULL));
	}
	EXPECT_EQ(1 << 3, reclaim_dmabufs(pub));
	ASSERT_COUNTS(greedy.fd, .queued = 3, .rejected = 1);
}

TEST(a_stated_share_follows_the_policy)
{
	struct reader latest = create_frame_reader("t", .queue.max_frames = 1,
						   .queue.policy = TOPIC_POLICY_KEEP_LATEST);
	struct reader blocker =
		create_frame_reader("t", .queue.max_frames = 3, .queue.policy = TOPIC_POLICY_BLOCK);
	int pub = create_publisher("t", .contract.blocking = 1);

	register_dmabufs(pub, 4, NULL);
	for (int i = 0; i < 3; i++)
		ASSERT_RESULT(publish_frame(pub, i + 1, i), 2, 0);
	EXPECT_EQ(-EAGAIN, try_publish_frame(pub, 4, 3, NULL));
	release_frame(&blocker, hold_frame(&blocker, 1));
	EXPECT_EQ(1, reclaim_dmabufs(pub));
	ASSERT_RESULT(publish_frame(pub, 4, 3), 2, 0);
	ASSERT_COUNTS(latest.fd, .queued = 1, .overwritten = 3);
}

TEST(a_queue_that_cannot_take_dmabufs_rejects_a_frame)
{
	int pub = create_publisher("t", .contract.blocking = 1);
	int sub = create_subscriber("t", .queue.policy = TOPIC_POLICY_BLOCK);

	register_dmabufs(pub, 1, NULL);
	ASSERT_RESULT(publish_frame(pub, 1, 0), 0, 1);
	ASSERT_COUNTS(sub, .rejected = 1);
	EXPECT_EQ(POLLIN, get_pending_events(pub, POLLIN));
}

TEST(other_files_and_bad_planes_are_refused)
{
	int pub = create_publisher("t"), latched = create_publisher("u", .contract.history = 1);
	char payload[INLINE_SIZE];
	struct topic_publish_frame args = make_frame_args(payload, 1, 0);

	EXPECT_EQ(-EINVAL, try_ioctl(pub, TOPIC_IOC_REGISTER_DMABUF, pub));
	EXPECT_EQ(-EINVAL, try_ioctl(pub, TOPIC_IOC_REGISTER_DMABUF, memfd_create("m", 0)));
	EXPECT_EQ(-ENOENT, try_publish_frame(pub, 1, 0, NULL));
	register_dmabufs(pub, TOPIC_MAX_DMABUFS, NULL);
	EXPECT_EQ(-ENOSPC, try_ioctl(pub, TOPIC_IOC_REGISTER_DMABUF, create_dmabuf()));
	args.frame.planes[0].offset = 1;
	EXPECT_EQ(-ERANGE, try_ioctl(pub, TOPIC_IOC_PUBLISH_FRAME, &args));
	EXPECT_EQ(0, try_ioctl(pub, TOPIC_IOC_UNREGISTER_DMABUF, 0));
	EXPECT_EQ(-ENOENT, try_publish_frame(pub, 1, 0, NULL));
	register_dmabufs(latched, 1, NULL);
	EXPECT_EQ(-EOPNOTSUPP, try_publish_frame(latched, 1, 0, NULL));
}

TEST(a_buffer_is_reclaimed_only_after_its_fences)
{
	int vgem = try_open_vgem(), pub = create_publisher("t"), epoll;
	struct reader reader = create_frame_reader("t");
	uint32_t ticket, handle, fence;
	int dmabuf;

	if (vgem < 0)
		SKIP(return, "the kernel has no vgem driver");
	dmabuf = create_vgem_dmabuf(vgem, &handle);
	check_result(try_ioctl(pub, TOPIC_IOC_REGISTER_DMABUF, dmabuf));
	epoll = watch_publisher(pub);
	publish_frame(pub, 1, 0);
	ticket = hold_frame(&reader, 1);
	fence = attach_vgem_fence(vgem, dmabuf, false);
	release_frame(&reader, ticket);
	EXPECT_EQ(0, count_events(epoll));
	EXPECT_EQ(0, reclaim_dmabufs(pub));

	signal_vgem_fence(vgem, fence);
	EXPECT_EQ(1, count_events(epoll));
	EXPECT_EQ(1, reclaim_dmabufs(pub));
}

TEST_HARNESS_MAIN
