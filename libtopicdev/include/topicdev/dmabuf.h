/* SPDX-License-Identifier: MIT */
/**
 * DOC: Publishing and receiving dma-bufs
 *
 * A frame is a message that consists of metadata and up to four planes. A plane is a range of a
 * dma-buf, such as a camera's or a GPU's buffer. The publisher registers each dma-buf once,
 * publishes frames, and reclaims each buffer when no subscriber and no device uses it any more.
 *
 * Every subscriber receives frames, with topicdev_receive() or any other receiving function, and
 * frees them with topicdev_release(). topicdev_get_frame() gives access to the planes.
 *
 * On a CDR topic whose type has a bulk array, such as the field "data" of sensor_msgs/Image, the
 * metadata is the message with that array empty, and the planes are the array's contents. A
 * subscriber gets the complete message, unless it has the option dmabufs. On any other topic, a
 * subscriber's payload is the metadata, unless it has the option append_planes.
 */
#ifndef TOPICDEV_DMABUF_H
#define TOPICDEV_DMABUF_H

#include <topicdev/publisher.h>
#include <topicdev/subscriber.h>

/**
 * define TOPICDEV_MAX_DMABUFS - maximum number of buffers that a publisher has registered
 */
#define TOPICDEV_MAX_DMABUFS 64

/**
 * define TOPICDEV_MAX_PLANES - maximum number of planes in a frame
 */
#define TOPICDEV_MAX_PLANES 4

/**
 * define TOPICDEV_MAX_METADATA_SIZE - maximum size in bytes of a frame's metadata
 */
#define TOPICDEV_MAX_METADATA_SIZE 3968

/**
 * topicdev_register_dmabuf() - register a dma-buf with a publisher
 * @publisher: The publisher.
 * @fd: A descriptor of the dma-buf. The publisher takes its own reference, so the caller may close
 *	@fd. Subscribers get descriptors with the access mode of @fd.
 *
 * Context: Thread-safe.
 * Return: The buffer's index, which is the lowest unused one, or a negative errno value:
 * * %-EINVAL - @fd is not a dma-buf.
 * * %-EBADF - @fd is not open, or @publisher was inherited through fork().
 * * %-ENOSPC - %TOPICDEV_MAX_DMABUFS buffers are registered.
 * * %-EOPNOTSUPP - The topic keeps history, or the kernel has no dma-buf support.
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_register_dmabuf(struct topicdev_publisher *publisher, int fd);

/**
 * topicdev_unregister_dmabuf() - unregister a dma-buf
 * @publisher: The publisher.
 * @index: The result of topicdev_register_dmabuf().
 *
 * Frames that are queued or held remain valid, but topicdev_reclaim_dmabufs() no longer reports the
 * buffer. Closing the publisher unregisters all its buffers.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-ENOENT - @index is not registered.
 * * %-EBADF - @publisher was inherited through fork().
 */
TOPICDEV_API int topicdev_unregister_dmabuf(struct topicdev_publisher *publisher,
					    unsigned int index);

/**
 * struct topicdev_outgoing_plane - a plane to publish
 * @index: The result of topicdev_register_dmabuf().
 * @offset: The offset of the plane in the dma-buf, in bytes. Default: 0.
 * @size: The size of the plane in bytes, below 4 GiB. Default: the rest of the dma-buf. Exporters
 *	round a buffer's size up to whole pages, so set this if the planes are a bulk array.
 */
struct topicdev_outgoing_plane {
	unsigned int index TOPICDEV_OPTIONAL;
	uint64_t offset TOPICDEV_OPTIONAL;
	uint64_t size TOPICDEV_OPTIONAL;
};

/**
 * struct topicdev_outgoing_frame - a frame to publish
 * @data: The metadata, which is a message of the publisher's type. The call copies it.
 * @size: The size of @data in bytes, at most %TOPICDEV_MAX_METADATA_SIZE.
 * @source_time_ns: The source time on the topic's clock, or 0 for none.
 * @planes: The planes. Several may be in the same dma-buf.
 * @plane_count: The number of @planes, from 1 to %TOPICDEV_MAX_PLANES.
 * @array: The name of the bulk array, or "" for none. It is a sequence of numbers in a CDR message,
 *	or in a nested message that is not itself in an array. Default: the first such sequence
 *	with the name "data", or else the only unbounded sequence of bytes, or else none.
 */
struct topicdev_outgoing_frame {
	const void *data TOPICDEV_OPTIONAL;
	size_t size TOPICDEV_OPTIONAL;
	uint64_t source_time_ns TOPICDEV_OPTIONAL;
	const struct topicdev_outgoing_plane *planes TOPICDEV_OPTIONAL;
	size_t plane_count TOPICDEV_OPTIONAL;
	const char *array TOPICDEV_OPTIONAL;
};

/**
 * topicdev_publish_frame() - publish metadata with planes of registered dma-bufs
 * @publisher: The publisher.
 * @frame: The frame. Its bulk array, if it has one, must be empty in the metadata.
 * @timeout_ns: The maximum time to wait for a blocking subscriber, or %TOPICDEV_FOREVER.
 * @result: Receives the outcome, or is %NULL.
 *
 * After a success, do not write to the frame's buffers until topicdev_reclaim_dmabufs() has reported
 * them. It does so even if no subscriber took the frame. A device may still be writing to a buffer
 * when it is published, if the buffer has an implicit fence for that write.
 *
 * Context: Thread-safe.
 * Return: 0 on success, an error of topicdev_publish_timed(), or a negative errno value:
 * * %-ENOENT - A plane's index is not registered.
 * * %-ERANGE - The number of planes is out of range, or a plane exceeds its dma-buf or 4 GiB.
 * * %-EMSGSIZE - The metadata is too large, or the complete message exceeds 2 GiB, the topic's
 *   max_size or the bound of the bulk array.
 * * %-EINVAL - The bulk array is not empty, is ambiguous or does not exist, or the planes are not a
 *   whole number of its items.
 * * %-EBADMSG - The topic is in CDR, and the metadata is not a valid message of its type.
 */
TOPICDEV_API int topicdev_publish_frame(struct topicdev_publisher *publisher,
					const struct topicdev_outgoing_frame *frame,
					int64_t timeout_ns, struct topicdev_result *result);

/**
 * topicdev_reclaim_dmabufs() - get the published buffers that have become idle
 * @publisher: The publisher.
 * @indexes: Receives a mask in which bit N is set if the buffer with index N has become idle, or 0
 *	on failure.
 * @timeout_ns: The maximum time to wait for an idle buffer, or %TOPICDEV_FOREVER.
 *
 * A buffer is idle when every subscriber has released it or has exited, and all its implicit fences
 * have signalled. It is reported once, until it is published again. %POLLIN is set on
 * topicdev_publisher_fd() while there is a buffer to report.
 *
 * Context: Thread-safe.
 * Return: The number of buffers, which is at least 1, or a negative errno value:
 * * %-EAGAIN - No buffer has become idle, and @timeout_ns is 0.
 * * %-ETIMEDOUT - The timeout expired.
 * * %-EINTR - A signal handler interrupted the wait.
 * * %-EPIPE - The call would wait, but @publisher is shut down or its topic has ended.
 * * %-EBADF - @publisher was inherited through fork().
 */
TOPICDEV_API int topicdev_reclaim_dmabufs(struct topicdev_publisher *publisher, uint64_t *indexes,
					  int64_t timeout_ns);

/**
 * struct topicdev_plane - a plane of a received frame
 * @id: Identifies the buffer's registration, and is never reused. Use it, not @fd, as the key of a
 *	cache of imported buffers.
 * @offset: The offset of the plane in the dma-buf, in bytes.
 * @size: The size of the plane in bytes.
 * @buffer_size: The size of the whole dma-buf in bytes.
 * @fd: A close-on-exec descriptor of the dma-buf. The subscriber owns it, and keeps it open at least
 *	until the message is released. A duplicate keeps the memory allocated, but does not keep the
 *	publisher from writing the next frame to it.
 * @index: The publisher's index of the buffer.
 */
struct topicdev_plane {
	uint64_t id;
	uint64_t offset;
	uint64_t size;
	uint64_t buffer_size;
	int fd;
	unsigned int index;
};

/**
 * enum topicdev_frame_payload - what &topicdev_message.data of a frame contains
 * @TOPICDEV_FRAME_METADATA: The metadata, as it was published.
 * @TOPICDEV_FRAME_COMPLETE: The message with the planes' bytes in its bulk array.
 * @TOPICDEV_FRAME_APPENDED: The metadata, followed by the bytes of each plane.
 */
enum topicdev_frame_payload {
	TOPICDEV_FRAME_METADATA,
	TOPICDEV_FRAME_COMPLETE,
	TOPICDEV_FRAME_APPENDED,
};

/**
 * struct topicdev_frame - the planes of a received message
 * @planes: The planes.
 * @plane_count: The number of @planes, at least 1.
 * @payload: What the message's payload contains.
 * @metadata_size: The size of the metadata in bytes. With %TOPICDEV_FRAME_APPENDED, it is the offset
 *	of the first plane in the payload.
 */
struct topicdev_frame {
	struct topicdev_plane planes[TOPICDEV_MAX_PLANES];
	unsigned int plane_count;
	enum topicdev_frame_payload payload;
	size_t metadata_size;
};

/**
 * topicdev_get_frame() - get the planes of a received message
 * @message: A message from a subscriber.
 *
 * Context: Thread-safe. It makes no system call.
 * Return: The frame, which is valid until @message is released, or %NULL if @message has no planes.
 */
TOPICDEV_API const struct topicdev_frame *
topicdev_get_frame(const struct topicdev_message *message);

/**
 * topicdev_wait_for_planes() - wait until devices have finished writing a frame
 * @message: A message from a subscriber. Without planes, the call succeeds immediately.
 * @timeout_ns: The maximum time to wait, or %TOPICDEV_FOREVER.
 *
 * The call waits for the implicit write fences of all planes. Use it before passing a descriptor to
 * a device that ignores implicit fences. An event loop can instead poll each descriptor for %POLLIN.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EAGAIN - A fence has not signalled, and @timeout_ns is 0.
 * * %-ETIMEDOUT - The timeout expired.
 * * %-EINTR - A signal handler interrupted the wait.
 * * %-EBADF - The subscriber was inherited through fork().
 */
TOPICDEV_API int topicdev_wait_for_planes(const struct topicdev_message *message,
					  int64_t timeout_ns);

/**
 * topicdev_map_plane() - begin reading a plane with the CPU
 * @message: A message from a subscriber.
 * @plane_index: An index into &topicdev_frame.planes.
 * @data: Receives the address of the plane's first byte, or %NULL on failure. The memory is
 *	read-only, and valid until topicdev_unmap_plane() or topicdev_release().
 *
 * The call waits for the plane's write fences, and synchronizes the CPU's caches with
 * %DMA_BUF_IOCTL_SYNC. The subscriber maps each dma-buf only once. For a plane that is already
 * mapped, the call only returns the same address.
 *
 * Context: One thread at a time for each @message.
 * Return: 0 on success, an error of the exporter's mmap(), or a negative errno value:
 * * %-EINVAL - @message has no plane @plane_index.
 * * %-ENOMEM - Out of address space.
 * * %-EBADF - The subscriber was inherited through fork().
 */
TOPICDEV_API int topicdev_map_plane(const struct topicdev_message *message,
				    unsigned int plane_index, const void **data);

/**
 * topicdev_unmap_plane() - end reading a plane with the CPU
 * @message: A message from a subscriber.
 * @plane_index: The index that was passed to topicdev_map_plane(). If that plane is not mapped, the
 *	call does nothing.
 *
 * topicdev_release() does this for every plane that is still mapped.
 *
 * Context: One thread at a time for each @message.
 */
TOPICDEV_API void topicdev_unmap_plane(const struct topicdev_message *message,
				       unsigned int plane_index);

#endif
