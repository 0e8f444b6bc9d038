// SPDX-License-Identifier: MIT
/* Publishes frames from the system's dma-heap, and reads them through their dma-bufs. */
#include <err.h>
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/dma-heap.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <topicdev.h>
#include <unistd.h>

#define BUFFER_COUNT 4
#define FRAME_SIZE ((size_t)640 * 480)

static int check(int result)
{
	if (result < 0)
		errx(1, "%s", topicdev_last_error());
	return result;
}

static int allocate_dmabuf(void)
{
	struct dma_heap_allocation_data request = { .len = FRAME_SIZE,
						    .fd_flags = O_RDWR | O_CLOEXEC };
	int heap = open("/dev/dma_heap/system", O_RDONLY | O_CLOEXEC);

	if (heap < 0 || ioctl(heap, DMA_HEAP_IOCTL_ALLOC, &request))
		err(1, "/dev/dma_heap/system");
	close(heap);
	return (int)request.fd;
}

/* A camera or a GPU would do this. */
static void draw_frame(int fd, int brightness)
{
	struct dma_buf_sync start = { DMA_BUF_SYNC_START | DMA_BUF_SYNC_WRITE };
	struct dma_buf_sync end = { DMA_BUF_SYNC_END | DMA_BUF_SYNC_WRITE };
	void *pixels = mmap(NULL, FRAME_SIZE, PROT_WRITE, MAP_SHARED, fd, 0);

	if (pixels == MAP_FAILED || ioctl(fd, DMA_BUF_IOCTL_SYNC, &start))
		err(1, "cannot map the dma-buf");
	memset(pixels, brightness, FRAME_SIZE);
	ioctl(fd, DMA_BUF_IOCTL_SYNC, &end);
	munmap(pixels, FRAME_SIZE);
}

static void print_frame(struct topicdev_subscriber *sub)
{
	const struct topicdev_message *message;
	const struct topicdev_frame *frame;
	const void *pixels;

	check(topicdev_receive(sub, &message, TOPICDEV_FOREVER));
	frame = topicdev_get_frame(message);
	check(topicdev_map_plane(message, 0, &pixels));
	printf("frame %d: buffer %u, brightness %d\n", *(const int *)message->data,
	       frame->planes[0].index, *(const unsigned char *)pixels);
	topicdev_release(message);
}

int main(void)
{
	struct topicdev_subscriber_options options = { .dmabufs = true };
	struct topicdev_subscriber *sub;
	struct topicdev_publisher *pub;
	int fds[TOPICDEV_MAX_DMABUFS];
	uint64_t idle = 0;

	check(topicdev_subscriber_open(&sub, "frames", &options));
	check(topicdev_publisher_open(&pub, "frames", NULL));

	for (int i = 0; i < BUFFER_COUNT; i++) {
		int fd = allocate_dmabuf();
		int index = check(topicdev_register_dmabuf(pub, fd));

		fds[index] = fd;
		idle |= 1ULL << index;
	}

	for (int number = 0; number < 6; number++) {
		struct topicdev_outgoing_plane plane = { .size = FRAME_SIZE };
		struct topicdev_outgoing_frame frame = {
			.data = &number, .size = sizeof(number), .planes = &plane, .plane_count = 1
		};

		if (!idle)
			check(topicdev_reclaim_dmabufs(pub, &idle, TOPICDEV_FOREVER));
		plane.index = __builtin_ctzll(idle);
		idle &= ~(1ULL << plane.index);
		draw_frame(fds[plane.index], 10 * number);
		check(topicdev_publish_frame(pub, &frame, TOPICDEV_FOREVER, NULL));

		print_frame(sub);
	}
	topicdev_publisher_close(pub);
	topicdev_subscriber_close(sub);
}
