/* SPDX-License-Identifier: MIT */
/* Allocates, fills and counts dma-bufs of DMABUF_SIZE bytes in a guest, and attaches fences. */
#ifndef EXPORTERS_H
#define EXPORTERS_H

#include <dirent.h>
#include <linux/dma-buf.h>
#include <linux/dma-heap.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>

#include "process.h"

#define DMABUF_SIZE ((size_t)4 * PAGE)

/* The parts of the DRM and vgem ABIs that tests need. libc's headers do not include them. */
struct dumb_buffer {
	uint32_t height, width, bits_per_pixel, flags, handle, pitch;
	uint64_t size;
};

struct prime_handle {
	uint32_t handle, flags;
	int32_t fd;
};

struct vgem_attach {
	uint32_t handle, flags, fence, padding;
};

struct vgem_signal {
	uint32_t fence, flags;
};

#define DRM_CREATE_DUMB _IOWR('d', 0xb2, struct dumb_buffer)
#define DRM_HANDLE_TO_FD _IOWR('d', 0x2d, struct prime_handle)
#define DRM_FD_TO_HANDLE _IOWR('d', 0x2e, struct prime_handle)
#define VGEM_ATTACH_FENCE _IOWR('d', 0x41, struct vgem_attach)
#define VGEM_SIGNAL_FENCE _IOW('d', 0x42, struct vgem_signal)

/* Returns the open vgem device, or -errno. */
static inline int try_open_vgem(void)
{
	if (access("/sys/devices/platform/vgem", F_OK) && access("/sys/devices/faux/vgem", F_OK) &&
	    system("modprobe vgem 2>/dev/null")) /* NOLINT(bugprone-command-processor) */
		return -ENODEV;
	return to_negative_errno(open("/dev/dri/card0", O_RDWR | O_CLOEXEC));
}

/* Returns a buffer of the vgem driver, and its handle in the open device @vgem. */
static inline int create_vgem_dmabuf(int vgem, uint32_t *handle)
{
	struct dumb_buffer buffer = { .height = 1, .width = DMABUF_SIZE, .bits_per_pixel = 8 };
	struct prime_handle prime = { .flags = O_RDWR | O_CLOEXEC };

	check_result(ioctl(vgem, DRM_CREATE_DUMB, &buffer));
	*handle = prime.handle = buffer.handle;
	check_result(ioctl(vgem, DRM_HANDLE_TO_FD, &prime));
	return prime.fd;
}

/* Imports @dmabuf as a device would, and returns a new fence of that device on it. */
static inline uint32_t attach_vgem_fence(int vgem, int dmabuf, bool is_write)
{
	struct prime_handle prime = { .fd = dmabuf };
	struct vgem_attach attach = { .flags = is_write };

	check_result(ioctl(vgem, DRM_FD_TO_HANDLE, &prime));
	attach.handle = prime.handle;
	check_result(ioctl(vgem, VGEM_ATTACH_FENCE, &attach));
	return attach.fence;
}

static inline void signal_vgem_fence(int vgem, uint32_t fence)
{
	check_result(ioctl(vgem, VGEM_SIGNAL_FENCE, &(struct vgem_signal){ .fence = fence }));
}

/* Returns -errno if the kernel has no udmabuf driver. */
static inline int try_create_udmabuf(void)
{
	struct udmabuf_create args = { .flags = UDMABUF_FLAGS_CLOEXEC, .size = DMABUF_SIZE };
	int device = open("/dev/udmabuf", O_RDWR | O_CLOEXEC), memory, dmabuf;

	if (device < 0)
		return -errno;
	args.memfd = memory = check_result(memfd_create("frame", MFD_ALLOW_SEALING));
	check_result(ftruncate(memory, DMABUF_SIZE));
	check_result(fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK));
	dmabuf = check_result(ioctl(device, UDMABUF_CREATE, &args));
	close(memory);
	close(device);
	return dmabuf;
}

/* Returns a buffer of the system heap, or of vgem if the kernel has no heap. */
static inline int create_dmabuf(void)
{
	struct dma_heap_allocation_data args = { .len = DMABUF_SIZE,
						 .fd_flags = O_RDWR | O_CLOEXEC };
	int device = open("/dev/dma_heap/system", O_RDONLY | O_CLOEXEC);
	uint32_t handle;

	if (device >= 0) {
		check_result(ioctl(device, DMA_HEAP_IOCTL_ALLOC, &args));
	} else {
		device = check_result(try_open_vgem());
		args.fd = create_vgem_dmabuf(device, &handle);
	}
	close(device);
	return args.fd;
}

/* The sequence does not repeat at page boundaries, so a wrong offset is detected. */
static inline uint8_t get_pixel(unsigned int seed, size_t offset)
{
	return (seed + offset) % 251;
}

static inline bool has_pixels(const void *data, unsigned int seed, size_t offset, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (((const uint8_t *)data)[i] != get_pixel(seed, offset + i))
			return false;
	return true;
}

/* Returns @fd. */
static inline int fill_dmabuf(int fd, unsigned int seed)
{
	struct dma_buf_sync sync = { DMA_BUF_SYNC_START | DMA_BUF_SYNC_WRITE };
	uint8_t *data = mmap(NULL, DMABUF_SIZE, PROT_WRITE | PROT_READ, MAP_SHARED, fd, 0);

	require(data != MAP_FAILED);
	check_result(ioctl(fd, DMA_BUF_IOCTL_SYNC, &sync));
	for (size_t i = 0; i < DMABUF_SIZE; i++)
		data[i] = get_pixel(seed, i);
	sync.flags = DMA_BUF_SYNC_END | DMA_BUF_SYNC_WRITE;
	check_result(ioctl(fd, DMA_BUF_IOCTL_SYNC, &sync));
	munmap(data, DMABUF_SIZE);
	return fd;
}

/* Returns the number of this process's descriptors and mappings of dma-bufs. */
static inline int count_open_dmabufs(void)
{
	DIR *directory = opendir("/proc/self/fd");
	FILE *maps = fopen("/proc/self/maps", "re");
	char text[512];
	int count = 0;

	for (const struct dirent *entry; (entry = readdir(directory));)
		count += readlinkat(dirfd(directory), entry->d_name, text, sizeof(text)) >= 7 &&
			 !memcmp(text, "/dmabuf", 7);
	while (fgets(text, sizeof(text), maps))
		count += strstr(text, "/dmabuf") || strstr(text, "/dev/dri/");
	closedir(directory);
	fclose(maps);
	return count;
}

#endif
