// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "crc.h"
#include "file_writer.h"
#include "util/text.h"

#define ROS2_PROFILE "ros2"
#define SYNC_INTERVAL_MS 250

/* Reserved in addition to the summary, for metadata that records the losses on a full disk. */
#define EXTRA_RESERVED_SIZE (64 << 10)

/* Data End, Statistics without channel entries, six Summary Offsets, Footer and the magic. */
#define FIXED_TRAILER_SIZE (MCAP_DATA_END_SIZE + 55 + 6 * 26 + MCAP_FOOTER_SIZE + MCAP_MAGIC_SIZE)
#define CHUNK_INDEX_SIZE 77 /* without channel entries */
#define CHANNEL_ENTRY_SIZE 10 /* in a Chunk Index or in Statistics */

/* The record groups of the summary section, in file order. */
enum group {
	GROUP_SCHEMAS,
	GROUP_CHANNELS,
	GROUP_STATISTICS,
	GROUP_METADATA,
	GROUP_ATTACHMENTS,
	GROUP_CHUNKS,
	GROUP_COUNT
};

struct mcap_file {
	int fd;
	bool seekable;
	mcap_write_function write_stream; /* or NULL for writev() */
	int stream_error; /* set if a failed write could not be undone */
	uint64_t offset;

	struct buffer header; /* the magic and the Header record */
	uint32_t crc; /* of the bytes after @header, which may be rewritten at the end */
	const char *library;
	bool may_be_ros2;
	struct buffer schema_is_ros2; /* of bool, indexed by schema ID - 1 */

	struct buffer groups[GROUP_COUNT];
	uint32_t record_counts[GROUP_COUNT];
	struct mcap_time_range time_range;
	struct buffer message_counts; /* of uint64_t, indexed by channel ID - 1 */

	pthread_t sync_thread;
	int stop_fd; /* an eventfd that stops @sync_thread */
	atomic_bool dirty;
	atomic_int sync_error;
};

/* Syncing in a separate thread lets writes continue while fdatasync() blocks. */
static void *run_sync_thread(void *argument)
{
	struct mcap_file *file = argument;
	struct pollfd stop_event = { .fd = file->stop_fd, .events = POLLIN };

	while (poll(&stop_event, 1, SYNC_INTERVAL_MS) <= 0)
		if (atomic_exchange(&file->dirty, false) && fdatasync(file->fd))
			file->sync_error = -errno;
	return NULL;
}

static int write_all(int fd, struct iovec *vectors, int count)
{
	while (count) {
		ssize_t written = writev(fd, vectors, count);

		if (written < 0 && errno == EINTR)
			continue;
		if (written < 0)
			return -errno;
		for (; count && (size_t)written >= vectors->iov_len; vectors++, count--)
			written -= (ssize_t)vectors->iov_len;
		if (count) {
			vectors->iov_base = (char *)vectors->iov_base + written;
			vectors->iov_len -= written;
		}
	}
	return 0;
}

static int write_with_function(mcap_write_function write_stream, int fd,
			       const struct iovec *vectors, int count)
{
	for (int i = 0; i < count; i++)
		if (write_stream(fd, vectors[i].iov_base, vectors[i].iov_len) < vectors[i].iov_len)
			return -errno;
	return 0;
}

static struct iovec make_iovec(struct span bytes)
{
	return (struct iovec){ (void *)bytes.data, bytes.size };
}

/*
 * Seeks back after a failure, so that the next write overwrites any partial record. A pipe cannot
 * seek, so all later writes to it fail too.
 */
static int append_vectors(struct mcap_file *file, struct iovec *vectors, int count, uint32_t crc)
{
	uint64_t size = 0;
	int error;

	if (file->stream_error)
		return file->stream_error;
	for (int i = 0; i < count; i++)
		size += vectors[i].iov_len;
	error = file->write_stream ?
			write_with_function(file->write_stream, file->fd, vectors, count) :
			write_all(file->fd, vectors, count);
	if (error) {
		if (lseek(file->fd, (off_t)file->offset, SEEK_SET) < 0)
			file->stream_error = error;
		return error;
	}
	file->offset += size;
	file->crc = mcap_combine_crcs(file->crc, crc, size);
	file->dirty = true;
	return 0;
}

static int append_bytes(struct mcap_file *file, struct span bytes)
{
	struct iovec vector = make_iovec(bytes);

	return append_vectors(file, &vector, 1, mcap_update_crc(0, bytes));
}

static void build_header(struct buffer *header, const char *profile, const char *library)
{
	size_t start;

	header->size = 0;
	put_bytes(header, make_string_span(MCAP_MAGIC));
	start = begin_record(header, MCAP_HEADER);
	put_string(header, profile);
	put_string(header, library);
	end_record(header, start);
}

static int open_path(const char *path, const struct mcap_writer_options *options)
{
	struct stat status;

	if (options->use_fd)
		return fcntl(options->fd, F_DUPFD_CLOEXEC, 0);
	/* A FIFO or a character device has no contents to overwrite. */
	if (!stat(path, &status) && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)))
		return open(path, O_WRONLY | O_CLOEXEC);
	return open(path, O_WRONLY | O_CLOEXEC | O_CREAT | (options->overwrite ? O_TRUNC : O_EXCL),
		    0666);
}

/* Makes the directory entry durable. Errors are ignored: not every file system supports this. */
static void sync_parent_directory(const char *path)
{
	char *copy = check_alloc(strdup(path));
	int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
	free(copy);
}

static int start_sync_thread(struct mcap_file *file)
{
	int error;

	file->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (file->stop_fd < 0)
		return -errno;
	error = pthread_create(&file->sync_thread, NULL, run_sync_thread, file);
	if (error)
		close(file->stop_fd);
	return -error;
}

static void free_file(struct mcap_file *file)
{
	for (int i = 0; i < GROUP_COUNT; i++)
		buffer_free(&file->groups[i]);
	buffer_free(&file->header);
	buffer_free(&file->schema_is_ros2);
	buffer_free(&file->message_counts);
	free(file);
}

int mcap_file_create(struct mcap_file **result, const char *path,
		     const struct mcap_writer_options *options)
{
	int fd = open_path(path, options), error;
	struct mcap_file *file;
	const char *default_profile;
	struct stat status;
	char *library;

	if (fd < 0)
		return -errno;
	file = check_alloc(calloc(1, sizeof(*file)));
	file->fd = fd;
	file->seekable = !options->use_fd && !fstat(fd, &status) && S_ISREG(status.st_mode);
	file->may_be_ros2 = !options->profile && file->seekable;
	default_profile = options->expects_ros2 && !file->seekable ? ROS2_PROFILE : "";
	file->library = options->library;
	file->write_stream = file->seekable ? NULL : options->write_stream;

	/* Pad the library name, so that set_ros2_profile() does not change the header's size. */
	library = text_format("%s%*s", options->library,
			      file->may_be_ros2 ? (int)strlen(ROS2_PROFILE) : 0, "");
	build_header(&file->header, options->profile ?: default_profile, library);
	free(library);
	error = append_bytes(file, make_buffer_span(&file->header));
	file->crc = 0;
	if (!error && file->seekable) {
		sync_parent_directory(path);
		error = start_sync_thread(file);
	}
	if (error) {
		if (file->seekable)
			unlink(path);
		close(fd);
		free_file(file);
		return error;
	}
	*result = file;
	return 0;
}

static void register_schema(struct mcap_file *file, struct span body)
{
	struct span encoding;

	take_uint(&body, 2); /* ID */
	take_prefixed(&body); /* name */
	encoding = take_prefixed(&body);
	*buffer_append(&file->schema_is_ros2, bool) = span_equals(encoding, "ros2msg") ||
						      span_equals(encoding, "ros2idl") ||
						      !encoding.size;
}

static void register_channel(struct mcap_file *file, struct span body)
{
	struct span encoding, qos;
	uint16_t schema_id;

	take_uint(&body, 2); /* ID */
	schema_id = take_uint(&body, 2);
	take_prefixed(&body); /* topic */
	encoding = take_prefixed(&body);
	if (!schema_id || !file->schema_is_ros2.data[schema_id - 1] ||
	    !span_equals(encoding, "cdr") ||
	    !map_find(take_prefixed(&body), "offered_qos_profiles", &qos))
		file->may_be_ros2 = false;
	*buffer_append(&file->message_counts, uint64_t) = 0;
}

static void index_aux_record(struct buffer *group, uint64_t offset, struct span record)
{
	bool is_metadata = record.data[0] == MCAP_METADATA;
	size_t start =
		begin_record(group, is_metadata ? MCAP_METADATA_INDEX : MCAP_ATTACHMENT_INDEX);
	struct mcap_attachment attachment;

	put_uint(group, offset, 8);
	put_uint(group, record.size, 8);
	take_bytes(&record, MCAP_RECORD_PREFIX_SIZE);
	if (is_metadata) {
		put_prefixed(group, take_prefixed(&record));
	} else {
		take_attachment(&record, &attachment);
		put_uint(group, attachment.log_time, 8);
		put_uint(group, attachment.create_time, 8);
		put_uint(group, attachment.data.size, 8);
		put_prefixed(group, attachment.name);
		put_prefixed(group, attachment.media_type);
	}
	end_record(group, start);
}

int mcap_file_write_record(struct mcap_file *file, struct span record)
{
	struct span body = get_record_body(record);
	uint64_t offset = file->offset;
	int error = append_bytes(file, record);
	enum group group;

	if (error)
		return error;
	if (record.data[0] == MCAP_SCHEMA) {
		group = GROUP_SCHEMAS;
		register_schema(file, body);
		put_bytes(&file->groups[group], record);
	} else if (record.data[0] == MCAP_CHANNEL) {
		group = GROUP_CHANNELS;
		register_channel(file, body);
		put_bytes(&file->groups[group], record);
	} else {
		group = record.data[0] == MCAP_METADATA ? GROUP_METADATA : GROUP_ATTACHMENTS;
		index_aux_record(&file->groups[group], offset, record);
	}
	file->record_counts[group]++;
	return 0;
}

uint64_t mcap_file_predict_size(const struct mcap_file *file, const struct mcap_chunk *chunk)
{
	uint64_t entry_count = file->record_counts[GROUP_CHANNELS] +
			       buffer_count(&chunk->channels, struct mcap_chunk_channel);
	uint64_t size = file->offset + mcap_chunk_get_size(chunk) + CHUNK_INDEX_SIZE +
			entry_count * CHANNEL_ENTRY_SIZE + FIXED_TRAILER_SIZE;

	for (int i = 0; i < GROUP_COUNT; i++)
		size += file->groups[i].size;
	return size;
}

static void index_chunk(struct mcap_file *file, uint64_t offset, const struct mcap_chunk *chunk)
{
	const struct mcap_chunk_channel *channels =
		buffer_items(&chunk->channels, struct mcap_chunk_channel);
	size_t count = buffer_count(&chunk->channels, struct mcap_chunk_channel);
	uint64_t length = chunk->header.size + chunk->stored_records.size;
	struct buffer *group = &file->groups[GROUP_CHUNKS];
	size_t start = begin_record(group, MCAP_CHUNK_INDEX);

	put_uint(group, chunk->time_range.start, 8);
	put_uint(group, chunk->time_range.end, 8);
	put_uint(group, offset, 8);
	put_uint(group, length, 8);
	put_uint(group, count * CHANNEL_ENTRY_SIZE, 4);
	for (size_t i = 0; i < count; i++) {
		put_uint(group, channels[i].id, 2);
		put_uint(group, offset + length + channels[i].index_offset, 8);
		buffer_items(&file->message_counts, uint64_t)[channels[i].id - 1] +=
			channels[i].message_count;
	}
	put_uint(group, chunk->indexes.size, 8);
	put_string(group, mcap_get_compression_id(chunk->compression));
	put_uint(group, chunk->stored_records.size, 8);
	put_uint(group, chunk->records.size, 8);
	end_record(group, start);

	file->record_counts[GROUP_CHUNKS]++;
	mcap_time_range_merge(&file->time_range, chunk->time_range);
}

/*
 * Reserves space for the summary after @chunk. If the write of @chunk fails, the summary uses the
 * previous chunk's reservation, so only a first chunk needs a pass over its own pages.
 */
static int reserve_space(const struct mcap_file *file, const struct mcap_chunk *chunk)
{
	uint64_t start =
		file->offset + (file->record_counts[GROUP_CHUNKS] ? mcap_chunk_get_size(chunk) : 0);
	uint64_t end = mcap_file_predict_size(file, chunk) + EXTRA_RESERVED_SIZE;

	if (file->seekable &&
	    fallocate(file->fd, FALLOC_FL_KEEP_SIZE, (off_t)start, (off_t)(end - start)) &&
	    (errno == ENOSPC || errno == EDQUOT))
		return -errno;
	return 0;
}

int mcap_file_write_chunk(struct mcap_file *file, const struct mcap_chunk *chunk)
{
	struct iovec vectors[] = { make_iovec(make_buffer_span(&chunk->header)),
				   make_iovec(chunk->stored_records),
				   make_iovec(make_buffer_span(&chunk->indexes)) };
	uint64_t offset = file->offset;
	int error = file->sync_error ?: reserve_space(file, chunk);

	if (error)
		return error;
	error = append_vectors(file, vectors, sizeof(vectors) / sizeof(vectors[0]), chunk->crc);
	if (!error)
		index_chunk(file, offset, chunk);
	return error;
}

static void build_statistics(struct mcap_file *file)
{
	struct buffer *group = &file->groups[GROUP_STATISTICS];
	size_t start = begin_record(group, MCAP_STATISTICS);
	uint64_t channel_count = file->record_counts[GROUP_CHANNELS];

	put_uint(group, file->time_range.message_count, 8);
	put_uint(group, file->record_counts[GROUP_SCHEMAS], 2);
	put_uint(group, channel_count, 4);
	put_uint(group, file->record_counts[GROUP_ATTACHMENTS], 4);
	put_uint(group, file->record_counts[GROUP_METADATA], 4);
	put_uint(group, file->record_counts[GROUP_CHUNKS], 4);
	put_uint(group, file->time_range.start, 8);
	put_uint(group, file->time_range.end, 8);
	put_uint(group, channel_count * CHANNEL_ENTRY_SIZE, 4);
	for (uint64_t i = 0; i < channel_count; i++) {
		put_uint(group, i + 1, 2);
		put_uint(group, buffer_items(&file->message_counts, uint64_t)[i], 8);
	}
	end_record(group, start);
}

static int write_trailer(struct mcap_file *file)
{
	uint64_t summary_start = file->offset + MCAP_DATA_END_SIZE, position = summary_start;
	uint32_t header_crc = mcap_update_crc(0, make_buffer_span(&file->header)), summary_crc = 0;
	struct buffer data_end = {}, tail = {};
	struct iovec vectors[GROUP_COUNT + 2];
	size_t start;
	int error;

	start = begin_record(&data_end, MCAP_DATA_END);
	put_uint(&data_end,
		 mcap_combine_crcs(header_crc, file->crc, file->offset - file->header.size), 4);
	end_record(&data_end, start);
	vectors[0] = make_iovec(make_buffer_span(&data_end));

	build_statistics(file);
	for (int i = 0; i < GROUP_COUNT; i++) {
		struct span group = make_buffer_span(&file->groups[i]);

		vectors[1 + i] = make_iovec(group);
		if (!group.size)
			continue;
		start = begin_record(&tail, MCAP_SUMMARY_OFFSET);
		put_uint(&tail, group.data[0], 1);
		put_uint(&tail, position, 8);
		put_uint(&tail, group.size, 8);
		end_record(&tail, start);
		summary_crc = mcap_update_crc(summary_crc, group);
		position += group.size;
	}

	put_uint(&tail, MCAP_FOOTER, 1);
	put_uint(&tail, MCAP_FOOTER_SIZE - MCAP_RECORD_PREFIX_SIZE, 8);
	put_uint(&tail, summary_start, 8);
	put_uint(&tail, position, 8);
	put_uint(&tail, mcap_update_crc(summary_crc, make_buffer_span(&tail)), 4);
	put_bytes(&tail, make_string_span(MCAP_MAGIC));
	vectors[1 + GROUP_COUNT] = make_iovec(make_buffer_span(&tail));

	error = append_vectors(file, vectors, GROUP_COUNT + 2, 0);
	buffer_free(&data_end);
	buffer_free(&tail);
	return error;
}

/* Some ROS 2 tools require this profile, but conformance is known only after the last channel. */
static int set_ros2_profile(struct mcap_file *file)
{
	if (!file->may_be_ros2)
		return 0;
	build_header(&file->header, ROS2_PROFILE, file->library);
	return pwrite(file->fd, file->header.data, file->header.size, 0) < 0 ? -errno : 0;
}

int mcap_file_finish(struct mcap_file *file, uint64_t *total_size)
{
	int error = set_ros2_profile(file) ?: write_trailer(file);

	if (file->seekable) {
		eventfd_write(file->stop_fd, 1);
		pthread_join(file->sync_thread, NULL);
		close(file->stop_fd);
		/* Release the reserved space and remove any partial record. */
		if ((ftruncate(file->fd, (off_t)file->offset) || fdatasync(file->fd)) && !error)
			error = -errno;
	}
	if (close(file->fd) && !error)
		error = -errno;
	error = error ?: file->sync_error;
	*total_size += file->offset;
	free_file(file);
	return error;
}
