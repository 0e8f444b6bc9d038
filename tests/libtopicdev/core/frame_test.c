// SPDX-License-Identifier: MIT
/* Frames on untyped topics: descriptors, their cache, CPU access, fences and shares. */
#include <liburing.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "frame_fixture.h"

static int sync_start_count, sync_end_count;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker defines these names. */
int __real_ioctl(int fd, unsigned long command, void *argument);

int __wrap_ioctl(int fd, unsigned long command, void *argument)
{
	const struct dma_buf_sync *sync = argument;

	if (command == DMA_BUF_IOCTL_SYNC && !(sync->flags & DMA_BUF_SYNC_WRITE))
		++*(sync->flags & DMA_BUF_SYNC_END ? &sync_end_count : &sync_start_count);
	return __real_ioctl(fd, command, argument);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Releases @message. Returns whether it is a frame of publish_buffer() with @index. */
static bool verify_buffer(const struct topicdev_message *message, uint32_t index)
{
	const void *data;
	bool is_valid = !topicdev_map_plane(message, 0, &data) &&
			has_pixels(data, index, 0, DMABUF_SIZE) &&
			!memcmp(message->data, &index, sizeof(index));

	topicdev_release(message);
	return is_valid;
}

static void check_planes(struct __test_metadata *_metadata, int first_fd, int second_fd)
{
	struct topicdev_subscriber *sub = create_subscriber();
	struct topicdev_subscriber *tool = create_subscriber(.append_planes = true);
	struct topicdev_publisher *pub = create_publisher();
	const struct topicdev_message *message;
	const struct topicdev_frame *frame;
	const void *data;

	ASSERT_EQ(0, topicdev_register_dmabuf(pub, fill_dmabuf(first_fd, 0)));
	ASSERT_EQ(1, topicdev_register_dmabuf(pub, fill_dmabuf(second_fd, 1)));
	close(first_fd);
	close(second_fd);
	ASSERT_OK(topicdev_publish_frame(
		pub, FRAME("abc", 3, 77, PLANES({ 0, 5, 10 }, { 1 }, { 0, PAGE + 1 })), 0, NULL));
	topicdev_publisher_close(pub);

	message = receive_frame(sub);
	frame = topicdev_get_frame(message);
	EXPECT_TRUE(message->size == 3 && !memcmp(message->data, "abc", 3));
	EXPECT_EQ(77, message->source_time_ns);
	EXPECT_EQ(TOPICDEV_FRAME_METADATA, frame->payload);
	ASSERT_EQ(3, frame->plane_count);
	EXPECT_EQ(frame->planes[0].fd, frame->planes[2].fd);
	EXPECT_NE(frame->planes[0].id, frame->planes[1].id);
	EXPECT_EQ(FD_CLOEXEC, fcntl(frame->planes[1].fd, F_GETFD));
	EXPECT_EQ(DMABUF_SIZE, frame->planes[1].size);
	EXPECT_EQ(DMABUF_SIZE - PAGE - 1, frame->planes[2].size);
	for (unsigned int i = 0; i < 3; i++) {
		const struct topicdev_plane *plane = &frame->planes[i];

		ASSERT_OK(topicdev_map_plane(message, i, &data));
		EXPECT_TRUE(has_pixels(data, plane->index, plane->offset, plane->size));
	}
	ASSERT_ERROR(EINVAL, "no plane 3", topicdev_map_plane(message, 3, &data));
	EXPECT_EQ(2, sync_start_count);
	topicdev_unmap_plane(message, 0);
	EXPECT_EQ(0, sync_end_count);
	topicdev_unmap_plane(message, 1);
	EXPECT_EQ(1, sync_end_count);
	topicdev_release(message);
	EXPECT_EQ(2, sync_end_count);
	EXPECT_EQ(0, count_open_dmabufs());

	message = receive_frame(tool);
	EXPECT_EQ(TOPICDEV_FRAME_APPENDED, topicdev_get_frame(message)->payload);
	EXPECT_EQ(3, topicdev_get_frame(message)->metadata_size);
	ASSERT_EQ(3 + 10 + 2 * DMABUF_SIZE - PAGE - 1, message->size);
	EXPECT_EQ(0, memcmp(message->data, "abc", 3));
	EXPECT_TRUE(has_pixels((const char *)message->data + 3, 0, 5, 10));
	EXPECT_TRUE(has_pixels((const char *)message->data + 13, 1, 0, DMABUF_SIZE));
	topicdev_subscriber_close(tool);
	topicdev_subscriber_close(sub);
	EXPECT_EQ(0, count_open_dmabufs());
}

TEST(planes_outlive_their_publisher_and_are_read_with_synchronization)
{
	check_planes(_metadata, create_dmabuf(), create_dmabuf());
}

TEST(udmabuf_planes_are_read)
{
	int fd = try_create_udmabuf();

	if (fd < 0)
		SKIP(return, "the kernel has no udmabuf driver");
	check_planes(_metadata, fd, try_create_udmabuf());
}

TEST(invalid_arguments_name_their_cause)
{
	struct topicdev_publisher *pub = create_publisher(), *latched;
	static const char metadata[TOPICDEV_MAX_METADATA_SIZE + 1];
	struct topicdev_subscriber *sub;
	int fd = create_dmabuf();
	uint64_t indexes;

	ASSERT_ERROR(ENOENT, "index 0", publish_buffer(pub, 0));
	ASSERT_ERROR(EINVAL, "not a dma-buf",
		     topicdev_register_dmabuf(pub, topicdev_publisher_fd(pub)));
	ASSERT_ERROR(EBADF, "not open", topicdev_register_dmabuf(pub, -1));
	for (int i = 0; i < TOPICDEV_MAX_DMABUFS; i++)
		ASSERT_EQ(i, topicdev_register_dmabuf(pub, fd));
	ASSERT_ERROR(ENOSPC, "64 registered", topicdev_register_dmabuf(pub, fd));
	ASSERT_OK(topicdev_unregister_dmabuf(pub, 5));
	ASSERT_ERROR(ENOENT, "index 5", topicdev_unregister_dmabuf(pub, 5));
	ASSERT_ERROR(ENOENT, "index 5", publish_buffer(pub, 5));
	ASSERT_ERROR(ENOENT, "index 64", publish_buffer(pub, 64));
	ASSERT_ERROR(ERANGE, "1 to 4 planes", topicdev_publish_frame(pub, FRAME(), 0, NULL));
	ASSERT_ERROR(ERANGE, "exceeds dma-buf 0",
		     topicdev_publish_frame(pub, FRAME(PLANES({ 0, 1, DMABUF_SIZE })), 0, NULL));
	ASSERT_ERROR(EMSGSIZE, "limit is 3968",
		     topicdev_publish_frame(pub, FRAME(metadata, sizeof(metadata), PLANES({ 0 })),
					    0, NULL));
	ASSERT_ERROR(EINVAL, "not a CDR topic",
		     topicdev_publish_frame(pub, FRAME(PLANES({ 0 }), .array = "data"), 0, NULL));
	ASSERT_ERROR(EAGAIN, "idle", topicdev_reclaim_dmabufs(pub, &indexes, 0));
	ASSERT_ERROR(ETIMEDOUT, "idle", topicdev_reclaim_dmabufs(pub, &indexes, MS));
	ASSERT_OK(topicdev_publisher_shutdown(pub));
	ASSERT_ERROR(EPIPE, "shut down", topicdev_reclaim_dmabufs(pub, &indexes, TIMEOUT_NS));

	ASSERT_OK(topicdev_publisher_open(&latched, "latched_frames",
					  PUBLISHER_OPTIONS(.history = 1)));
	ASSERT_ERROR(EOPNOTSUPP, "history", topicdev_register_dmabuf(latched, fd));
	ASSERT_ERROR(ERANGE, "max_frames 65",
		     topicdev_subscriber_open(&sub, "t", SUBSCRIBER_OPTIONS(.max_frames = 65)));
	ASSERT_ERROR(
		EINVAL, "exclude",
		topicdev_subscriber_open(
			&sub, "t", SUBSCRIBER_OPTIONS(.dmabufs = true, .append_planes = true)));
	topicdev_publisher_close(latched);
	topicdev_publisher_close(pub);
}

/* Strict seccomp kills the process at any system call other than read(), write() and exit(). */
static void receive_without_system_calls(struct __test_metadata *_metadata)
{
	struct topicdev_subscriber *sub = create_subscriber(.max_frames = 8);
	struct topicdev_publisher *pub = create_publisher();
	const struct topicdev_message *message;
	int frame_count = 0;

	register_buffers(pub, 4);
	for (int i = 0; i < 8; i++)
		require(publish_buffer(pub, i % 2) == 1);
	/* These open the two buffers. */
	topicdev_release(receive_frame(sub));
	topicdev_release(receive_frame(sub));
	check_result(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	for (; topicdev_receive(sub, &message, 0) == 1; topicdev_release(message))
		frame_count += topicdev_get_frame(message)->planes[0].fd >= 0;
	syscall(SYS_exit, frame_count != 6);
}

TEST(a_known_buffer_is_received_and_released_without_a_system_call)
{
	pid_t child = spawn_child();

	if (!child)
		receive_without_system_calls(_metadata);
	EXPECT_TRUE(wait_for_success(child));
}

TEST(a_release_wakes_the_publisher_and_a_stalled_subscriber_has_a_bounded_share)
{
	struct topicdev_subscriber *stalled = create_subscriber(.max_frames = 1);
	struct topicdev_subscriber *sub = create_subscriber();
	struct topicdev_publisher *pub = create_publisher();
	const struct topicdev_message *message;
	int fd = topicdev_publisher_fd(pub);
	pid_t poller;

	register_buffers(pub, 4);
	ASSERT_EQ(2, publish_buffer(pub, 0));
	EXPECT_TRUE(verify_buffer(receive_frame(sub), 0));
	ASSERT_EQ(1, publish_buffer(pub, 1));
	message = receive_frame(sub);
	fd = dup(fd);
	poller = run_in_child(wait_for_events(fd, POLLIN));
	ASSERT_TRUE(wait_until_sleeping(poller));
	topicdev_release(message);
	EXPECT_TRUE(wait_for_success(poller));
	EXPECT_EQ(1 << 1, reclaim_buffers(pub, TIMEOUT_NS));
	topicdev_subscriber_close(stalled);
	EXPECT_EQ(1 << 0, reclaim_buffers(pub, TIMEOUT_NS));
	close(fd);
	close_endpoints(pub, sub);
}

TEST(the_cache_drops_unregistered_buffers_but_a_held_frame_keeps_them)
{
	struct topicdev_subscriber *sub = create_subscriber(.max_frames = 4);
	struct topicdev_publisher *pub = create_publisher();
	const struct topicdev_message *held;
	struct topicdev_peers peers;

	register_buffers(pub, 8);
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(1, publish_buffer(pub, i));
	held = receive_frame(sub);
	topicdev_release(receive_frame(sub));
	topicdev_release(receive_frame(sub));
	EXPECT_EQ(3, count_open_dmabufs());
	EXPECT_TRUE(wait_for_success(run_in_child(!count_open_dmabufs())));

	for (int i = 0; i < 3; i++)
		ASSERT_OK(topicdev_unregister_dmabuf(pub, i));
	register_buffers(pub, 1);
	ASSERT_EQ(1, publish_buffer(pub, 0));
	topicdev_release(receive_frame(sub));
	EXPECT_EQ(2, count_open_dmabufs());
	EXPECT_TRUE(verify_buffer(held, 0));
	EXPECT_EQ(1, count_open_dmabufs());

	topicdev_publisher_close(pub);
	ASSERT_OK(topicdev_subscriber_peers(sub, &peers));
	EXPECT_EQ(0, count_open_dmabufs());
	topicdev_subscriber_close(sub);
}

static void *receive_until_end(void *sub)
{
	require(receive_number(sub, TOPICDEV_FOREVER) == -EPIPE);
	return NULL;
}

TEST(the_cache_drops_the_buffers_of_a_departed_publisher)
{
	struct topicdev_subscriber *sub = create_subscriber();
	pthread_t thread;

	for (int round = 0; round < 3; round++) {
		struct topicdev_publisher *pub = create_publisher();

		register_buffers(pub, 1);
		ASSERT_EQ(1, publish_buffer(pub, 0));
		topicdev_release(receive_frame(sub));
		EXPECT_EQ(1, count_open_dmabufs());
		topicdev_publisher_close(pub);
	}
	ASSERT_EQ(0, pthread_create(&thread, NULL, receive_until_end, sub));
	EXPECT_TRUE(wait_until(!count_open_dmabufs()));
	ASSERT_OK(topicdev_subscriber_shutdown(sub));
	pthread_join(thread, NULL);
	topicdev_subscriber_close(sub);
}

TEST(running_out_of_descriptors_is_an_error_and_a_counted_loss)
{
	struct topicdev_subscriber *sub = create_subscriber();
	struct topicdev_publisher *pub = create_publisher();
	const struct topicdev_message *messages[4];
	struct rlimit limit;

	register_buffers(pub, 4);
	ASSERT_OK(publish_number(pub, 1, 4));
	ASSERT_EQ(1, publish_buffer(pub, 0));
	ASSERT_OK(publish_number(pub, 2, 4));
	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max });
	ASSERT_EQ(1, topicdev_receive_batch(sub, messages, 4, 0));
	topicdev_release(messages[0]);
	ASSERT_ERROR(EMFILE, "no descriptor", topicdev_receive(sub, messages, 0));
	setrlimit(RLIMIT_NOFILE, &limit);
	EXPECT_EQ(1, reclaim_buffers(pub, 0));
	ASSERT_EQ(1, topicdev_receive(sub, messages, 0));
	EXPECT_EQ(1, messages[0]->lost);
	EXPECT_EQ(NULL, topicdev_get_frame(messages[0]));
	close_endpoints(pub, sub);
}

TEST(fences_are_honoured_in_both_directions)
{
	struct topicdev_subscriber *sub = create_subscriber();
	struct topicdev_publisher *pub = create_publisher();
	const struct topicdev_message *message;
	int vgem = try_open_vgem(), fd;
	uint32_t handle, fence;
	const void *data;
	pid_t signaller;

	if (vgem < 0)
		SKIP(return, "the kernel has no vgem driver");
	fd = create_vgem_dmabuf(vgem, &handle);
	ASSERT_EQ(0, topicdev_register_dmabuf(pub, fill_dmabuf(fd, 0)));
	fence = attach_vgem_fence(vgem, fd, true);
	ASSERT_EQ(1, publish_buffer(pub, 0));
	message = receive_frame(sub);
	ASSERT_ERROR(EAGAIN, "fences", topicdev_wait_for_planes(message, 0));
	ASSERT_ERROR(ETIMEDOUT, "fences", topicdev_wait_for_planes(message, MS));
	signaller = spawn_child();
	if (!signaller) {
		require(wait_until_sleeping(getppid()));
		signal_vgem_fence(vgem, fence);
		_exit(0);
	}
	ASSERT_OK(topicdev_map_plane(message, 0, &data));
	ASSERT_OK(topicdev_wait_for_planes(message, 0));
	EXPECT_TRUE(wait_for_success(signaller));

	fence = attach_vgem_fence(vgem, topicdev_get_frame(message)->planes[0].fd, false);
	topicdev_release(message);
	EXPECT_EQ(0, reclaim_buffers(pub, MS));
	signal_vgem_fence(vgem, fence);
	EXPECT_EQ(1, reclaim_buffers(pub, TIMEOUT_NS));
	close_endpoints(pub, sub);
}

TEST(batches_mix_frames_with_other_messages)
{
	struct topicdev_subscriber *sub = create_subscriber();
	struct topicdev_publisher *pub = create_publisher();
	const struct topicdev_message *messages[8];

	register_buffers(pub, 8);
	ASSERT_OK(publish_number(pub, 0, POOLED_SIZE));
	ASSERT_EQ(1, publish_buffer(pub, 1));
	ASSERT_OK(publish_number(pub, 2, 4));
	ASSERT_EQ(1, publish_buffer(pub, 3));
	ASSERT_OK(publish_number(pub, 4, POOLED_SIZE));
	ASSERT_EQ(5, topicdev_receive_batch(sub, messages, 8, 0));
	for (int i = 0; i < 5; i++)
		EXPECT_TRUE(i % 2 ? verify_buffer(messages[i], i) :
				    !topicdev_get_frame(messages[i]));
	close_endpoints(pub, sub);
}

TEST(listeners_groups_and_evicting_queues_receive_frames)
{
	struct topicdev_subscriber *member = create_subscriber(.queue_group = "workers");
	struct topicdev_subscriber *latest = create_subscriber(.policy = TOPICDEV_KEEP_LATEST);
	struct topicdev_subscriber *accepted;
	struct topicdev_listener *listener;
	struct topicdev_publisher *pub;

	ASSERT_OK(topicdev_listener_open(&listener,
					 &(struct topicdev_filter){ .prefix = _metadata->name },
					 SUBSCRIBER_OPTIONS(.append_planes = true), 0));
	pub = create_publisher();
	ASSERT_OK(topicdev_accept(listener, &accepted, TIMEOUT_NS));
	register_buffers(pub, 4);
	for (int i = 0; i < 3; i++) {
		const struct topicdev_message *message;

		ASSERT_EQ(3, publish_buffer(pub, i));
		EXPECT_TRUE(verify_buffer(receive_frame(member), i));
		message = receive_frame(accepted);
		EXPECT_EQ(4 + DMABUF_SIZE, message->size);
		EXPECT_TRUE(verify_buffer(message, i));
	}
	EXPECT_TRUE(verify_buffer(receive_frame(latest), 2));
	EXPECT_EQ(7, reclaim_buffers(pub, 0));
	topicdev_listener_close(listener);
	topicdev_subscriber_close(accepted);
	topicdev_subscriber_close(member);
	close_endpoints(pub, latest);
}

TEST(an_io_uring_reader_receives_frames)
{
	struct topicdev_subscriber *sub = create_subscriber();
	struct topicdev_publisher *pub = create_publisher();
	const struct topicdev_message *message;
	struct io_uring_cqe *completion;
	struct topicdev_reader *reader;
	struct io_uring ring;

	ASSERT_EQ(0, io_uring_queue_init(8, &ring, 0));
	ASSERT_OK(topicdev_reader_open(&reader, sub, &ring, 1, TOPICDEV_NO_BUFFER_GROUP));
	register_buffers(pub, 8);
	ASSERT_EQ(1, publish_buffer(pub, 0));
	ASSERT_EQ(1, publish_buffer(pub, 1));
	ASSERT_EQ(1, io_uring_submit_and_wait(&ring, 1));
	ASSERT_EQ(0, io_uring_peek_cqe(&ring, &completion));
	topicdev_reader_complete(reader, completion);
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(1, topicdev_reader_next(reader, &message));
		EXPECT_TRUE(verify_buffer(message, i));
	}
	EXPECT_EQ(3, reclaim_buffers(pub, 0));
	ASSERT_OK(topicdev_reader_close(reader));
	io_uring_queue_exit(&ring);
	close_endpoints(pub, sub);
}

TEST_HARNESS_MAIN
