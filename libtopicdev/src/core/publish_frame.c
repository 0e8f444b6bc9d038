// SPDX-License-Identifier: MIT
/* The publisher's side of frames: registering, publishing and reclaiming dma-bufs. */
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <topicdev/dmabuf.h>

#include "atomic.h"
#include "bulk_array.h"
#include "deadline.h"
#include "device.h"
#include "plain_struct.h"
#include "publish_error.h"
#include "publisher_conversion.h"
#include "status.h"

ASSERT_SAME_VALUE(TOPICDEV_MAX_DMABUFS, TOPIC_MAX_DMABUFS);
ASSERT_SAME_VALUE(TOPICDEV_MAX_PLANES, TOPIC_MAX_PLANES);
ASSERT_SAME_VALUE(TOPICDEV_MAX_METADATA_SIZE, TOPIC_FRAME_OFFSET);

/* The topic's type decides the layout, because the publisher need not have declared one. */
static int create_table(struct topicdev_publisher *publisher)
{
	struct td_dmabuf_table *table = calloc(1, sizeof(*table));
	struct topicdev_topic *topic = NULL;
	int ret = table ? topicdev_publisher_topic(publisher, &topic) : td_fail_no_memory();

	if (!ret && topic->history)
		ret = td_fail(
			EOPNOTSUPP,
			"cannot publish dma-bufs on '%s': it keeps history, which would hold them indefinitely",
			publisher->address.name);
	ret = ret ?: td_parse_endpoint_type(&table->topic_type, &topic->type);
	if (!ret) {
		table->is_overaligned = topic->type.alignment > TOPIC_RECORD_ALIGN;
		/* Pairs with the acquire in topicdev_publish_frame(). */
		store_release(&publisher->dmabufs, table);
	} else {
		free(table);
	}
	free(topic);
	return ret;
}

static int register_locked(struct topicdev_publisher *publisher, int fd)
{
	const char *topic = publisher->address.name;
	int index = publisher->dmabufs ? 0 : create_table(publisher);

	if (index)
		return index;
	index = ioctl(publisher->handle.fd, TOPIC_IOC_REGISTER_DMABUF, (long)fd);
	if (index >= 0) {
		/* Seeking only reports the size of a dma-buf. */
		store_relaxed(&publisher->dmabufs->sizes[index], (size_t)lseek(fd, 0, SEEK_END));
		return index;
	}
	if (errno == EBADF || errno == EINVAL)
		return td_fail(errno, "cannot register descriptor %d with '%s': it is not %s", fd,
			       topic, errno == EBADF ? "open" : "a dma-buf");
	if (errno == ENOSPC)
		return td_fail(ENOSPC, "the publisher of '%s' already has %d registered dma-bufs",
			       topic, TOPIC_MAX_DMABUFS);
	return td_fail_ioctl(errno, "register a dma-buf with", topic);
}

int topicdev_register_dmabuf(struct topicdev_publisher *publisher, int fd)
{
	int ret;

	if (td_handle_is_inherited(&publisher->handle))
		return td_fail_inherited();
	pthread_mutex_lock(&publisher->pool_lock);
	ret = register_locked(publisher, fd);
	pthread_mutex_unlock(&publisher->pool_lock);
	return ret;
}

static int fail_unregistered(const struct topicdev_publisher *publisher, unsigned int index)
{
	return td_fail(ENOENT, "the publisher of '%s' has no registered dma-buf with index %u",
		       publisher->address.name, index);
}

int topicdev_unregister_dmabuf(struct topicdev_publisher *publisher, unsigned int index)
{
	int ret = 0;

	if (td_handle_is_inherited(&publisher->handle))
		return td_fail_inherited();
	pthread_mutex_lock(&publisher->pool_lock);
	if (!ioctl(publisher->handle.fd, TOPIC_IOC_UNREGISTER_DMABUF, (unsigned long)index))
		store_relaxed(&publisher->dmabufs->sizes[index], 0);
	else if (errno == ENOENT)
		ret = fail_unregistered(publisher, index);
	else
		ret = td_fail_ioctl(errno, "unregister a dma-buf from", publisher->address.name);
	pthread_mutex_unlock(&publisher->pool_lock);
	return ret;
}

static int set_plane(const struct topicdev_publisher *publisher,
		     const struct td_dmabuf_table *table,
		     const struct topicdev_outgoing_plane *from, struct topic_plane *to)
{
	uint64_t buffer_size = table && from->index < TOPIC_MAX_DMABUFS ?
				       load_relaxed(&table->sizes[from->index]) :
				       0;
	uint64_t size = from->size ?: buffer_size - from->offset;

	if (!buffer_size)
		return fail_unregistered(publisher, from->index);
	if (from->offset >= buffer_size || size > buffer_size - from->offset)
		return td_fail(ERANGE,
			       "a plane with offset %" PRIu64 " and size %" PRIu64
			       " exceeds dma-buf %u, which has %" PRIu64 " bytes",
			       from->offset, from->size, from->index, buffer_size);
	if (size > UINT32_MAX)
		return td_fail(ERANGE, "a plane must be below 4 GiB, not %" PRIu64 " bytes", size);
	*to = (struct topic_plane){ .offset = from->offset, .size = size, .index = from->index };
	return 0;
}

/* @args has the planes and the metadata in the topic's encoding. */
static int set_layout(const struct topicdev_publisher *publisher,
		      const struct td_dmabuf_table *table, const char *array,
		      struct topic_publish_frame *args)
{
	const void *metadata = (const void *)(uintptr_t)args->message.data;
	uint64_t array_size = 0, size, *layout = (uint64_t *)&args->frame.layout;
	struct td_message_ends ends;
	int ret;

	if (array && !*array)
		return 0;
	if (!table->topic_type.schema || table->topic_type.is_struct)
		return array ? td_fail(EINVAL,
				       "'%s' has no array '%s', because it is not a CDR topic",
				       publisher->address.name, array) :
			       0;
	for (uint32_t i = 0; i < args->plane_count; i++)
		array_size += args->frame.planes[i].size;
	ret = td_find_bulk_array(topicdev_schema_root(table->topic_type.schema), array, metadata,
				 args->message.size, array_size, layout);
	if (ret || !*layout)
		return ret;

	size = array_size;
	if (td_split_metadata(*layout, metadata, args->message.size, array_size, &ends))
		size += ends.prefix_size + ends.suffix_size;
	if (publisher->max_size && size > publisher->max_size)
		return td_fail(EMSGSIZE,
			       "a frame of %" PRIu64 " bytes is over the max_size of '%s', %u",
			       size, publisher->address.name, publisher->max_size);
	if (size > INT32_MAX)
		return td_fail(EMSGSIZE, "a frame must be below 2 GiB, not %" PRIu64 " bytes",
			       size);
	*layout |= table->is_overaligned ? TD_LAYOUT_OVERALIGNED : 0;
	return 0;
}

static int submit_frame(struct topicdev_publisher *publisher,
			const struct topicdev_outgoing_frame *frame, const void *metadata,
			size_t size, struct topic_publish_frame *args)
{
	const struct td_dmabuf_table *table = load_acquire(&publisher->dmabufs);
	int ret = 0;

	if (size > TOPIC_FRAME_OFFSET)
		return td_fail(EMSGSIZE, "a frame's metadata has %zu bytes, and the limit is %d",
			       size, TOPIC_FRAME_OFFSET);
	if (!frame->plane_count || frame->plane_count > TOPIC_MAX_PLANES)
		return td_fail(ERANGE, "a frame must have 1 to %d planes, not %zu",
			       TOPIC_MAX_PLANES, frame->plane_count);
	if (!frame->planes || (!metadata && size))
		return td_fail(EFAULT, "cannot publish on '%s': %s is NULL",
			       publisher->address.name, frame->planes ? "data" : "planes");
	args->message.data = (uintptr_t)metadata;
	args->message.size = size;
	args->plane_count = frame->plane_count;
	for (size_t i = 0; !ret && i < frame->plane_count; i++)
		ret = set_plane(publisher, table, &frame->planes[i], &args->frame.planes[i]);
	ret = ret ?: set_layout(publisher, table, frame->array, args);
	if (ret || !ioctl(publisher->handle.fd, TOPIC_IOC_PUBLISH_FRAME, args))
		return ret;
	if (errno == ENOENT || errno == ERANGE)
		return td_fail(errno, "a dma-buf of '%s' was unregistered during the publish",
			       publisher->address.name);
	return td_fail_publish(publisher, errno, size);
}

/* Converts the metadata or clears its unused bytes, as for any other message. */
static int rewrite_and_submit_frame(struct topicdev_publisher *publisher,
				    const struct topicdev_outgoing_frame *frame,
				    struct topic_publish_frame *args)
{
	const struct topicdev_outgoing original = { .data = frame->data, .size = frame->size };
	const struct topicdev_outgoing *message = &original;
	struct td_struct_copies copies;
	void *converted;
	int ret;

	if (!publisher->converts) {
		ret = td_clear_outgoing_structs(publisher, &message, 1, &copies);
		ret = ret ?: submit_frame(publisher, frame, message->data, message->size, args);
		free(copies.allocation);
		return ret;
	}
	converted = malloc(td_get_converted_capacity(publisher));
	ret = converted ? td_convert_outgoing(publisher, message, converted) : td_fail_no_memory();
	if (ret >= 0)
		ret = submit_frame(publisher, frame, converted, ret, args);
	free(converted);
	return ret;
}

int topicdev_publish_frame(struct topicdev_publisher *publisher,
			   const struct topicdev_outgoing_frame *frame, int64_t timeout_ns,
			   struct topicdev_result *result)
{
	struct topic_publish_frame args = {
		.message.source_time_ns = frame->source_time_ns,
		.deadline_ns = td_get_deadline(timeout_ns),
		.flags = timeout_ns ? 0 : TOPIC_PUBLISH_NOWAIT,
	};
	int ret = publisher->rewrites_messages ?
			  rewrite_and_submit_frame(publisher, frame, &args) :
			  submit_frame(publisher, frame, frame->data, frame->size, &args);

	if (result)
		*result = (struct topicdev_result){
			.sequence = args.result.sequence,
			.matched = args.result.delivered + args.result.rejected,
			.delivered = args.result.delivered,
			.rejected = args.result.rejected,
		};
	return ret;
}

/* poll() reports POLLHUP for a publisher that has left its topic, so waiting would spin. */
static int check_attached(struct topicdev_publisher *publisher)
{
	struct topicdev_status status;
	int ret = topicdev_publisher_status(publisher, &status);

	if (!ret && status.state != TOPICDEV_ATTACHED)
		return td_fail_ioctl(EPIPE, "wait for the dma-bufs of", publisher->address.name);
	return ret;
}

int topicdev_reclaim_dmabufs(struct topicdev_publisher *publisher, uint64_t *indexes,
			     int64_t timeout_ns)
{
	uint64_t deadline_ns = td_get_deadline(timeout_ns);
	int ret = 0;

	*indexes = 0;
	for (bool has_waited = false; !ret; has_waited = true) {
		ret = td_ioctl(publisher->handle.fd, TOPIC_IOC_RECLAIM, (uintptr_t)indexes,
			       "reclaim the dma-bufs of", publisher->address.name);
		if (!ret && *indexes)
			return __builtin_popcountll(*indexes);
		if (!ret && !timeout_ns)
			return td_fail_const(EAGAIN, "no dma-buf has become idle");
		if (!ret && has_waited)
			ret = check_attached(publisher);
		ret = ret   ?:
			      td_wait_for_fd(publisher->handle.fd, POLLIN, timeout_ns, deadline_ns,
					     "an idle dma-buf");
	}
	return ret;
}
