// SPDX-License-Identifier: MIT
// Publishes a buffer of the system's dma-heap, and reads it through its dma-buf.
#include <fcntl.h>
#include <linux/dma-heap.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <iostream>

#include <topicdev.hpp>

struct Metadata {
	int width, height;
};

// Returns the descriptor of a zeroed buffer. A camera or a GPU would export its own.
static int allocate_dmabuf(size_t size)
{
	dma_heap_allocation_data request{ size, 0, O_RDWR | O_CLOEXEC, 0 };
	const int heap = open("/dev/dma_heap/system", O_RDONLY | O_CLOEXEC);

	if (heap < 0 || ioctl(heap, DMA_HEAP_IOCTL_ALLOC, &request))
		throw std::system_error(errno, std::generic_category(), "/dev/dma_heap/system");
	close(heap);
	return static_cast<int>(request.fd);
}

int main()
try {
	const int fd = allocate_dmabuf(size_t{ 640 } * 480);

	topicdev::Publisher<Metadata> publisher("frames");
	topicdev::Subscriber<Metadata> subscriber("frames", { .dmabufs = true });
	const topicdev::DmaBuffer buffer = publisher.register_dmabuf(fd);

	publisher.publish_frame({ 640, 480 }, { buffer });
	if (const auto frame = subscriber.receive())
		std::cout << frame->width << " columns in " << frame.map_plane(0).size()
			  << " bytes\n";
	if (const auto idle_buffers = publisher.reclaim_dmabufs())
		std::cout << "buffer " << idle_buffers->front().index << " is idle\n";

	close(fd);
} catch (const std::exception &error) {
	std::cerr << error.what() << '\n';
	return 1;
}
