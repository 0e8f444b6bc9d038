// SPDX-License-Identifier: MIT
/* Reads the input as a bag's metadata.yaml and as its storage file, with all payload conversions. */
#include <sys/mman.h>
#include <unistd.h>

#include "bag/metadata.h"
#include "bag/schema_resolver.h"
#include "bag/storage_file.h"
#include "fuzzer.h"
#include "mcap/cursor.h"
#include "recording/contract.h"
#include "recording/ros_channel.h"
#include "util/text.h"

static void prepare_stream(struct mcap_reader *reader, struct mcap_stream *stream,
			   struct bag_schema_resolver *resolver)
{
	struct contract contract;

	stream->selected = true;
	stream->payload_compression = MCAP_PAYLOAD_DETECT;
	if (ros_channel_is_converted(&stream->channel))
		ros_channel_restore(reader, stream);
	bag_resolve_schema(resolver, reader, stream);
	ros_channel_choose_wrapper(&stream->channel);
	contract_read(&contract, &stream->channel);
	contract_free(&contract);
}

static void read_messages(struct mcap_reader *reader)
{
	struct mcap_query query = { .readers = &reader,
				    .reader_count = 1,
				    .last_time = UINT64_MAX };
	struct bag_schema_resolver resolver = {};
	uint64_t message_count = 0, time = 0;
	struct mcap_message message;
	struct mcap_cursor *cursor;

	for (size_t i = 0; i < mcap_reader_count_streams(reader); i++)
		prepare_stream(reader, mcap_reader_get_stream(reader, i), &resolver);
	bag_schema_resolver_free(&resolver);

	cursor = mcap_cursor_open(&query);
	for (; mcap_cursor_next(cursor, &message); message_count++) {
		assert(message.log_time >= time);
		time = message.log_time;
		free(exact_copy(message.data.data, message.data.size));
	}
	mcap_cursor_close(cursor);

	/* No message may be lost without a report. */
	for (size_t i = 0; i < mcap_reader_count_streams(reader); i++)
		message_count += mcap_reader_get_stream(reader, i)->skipped_count;
	assert(reader->corruption || message_count == reader->time_range.message_count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);
	char *path = text_format("/proc/self/fd/%d", fd), *error;
	ssize_t written = write(fd, data, size);
	struct bag_metadata metadata;
	struct mcap_reader *reader;

	assert(written == (ssize_t)size);
	free(bag_read_metadata(path, &metadata));
	bag_metadata_free(&metadata);
	error = bag_open_file(&reader, path, MCAP_VERIFY_ALL, NULL);
	if (!error) {
		read_messages(reader);
		mcap_reader_close(reader);
	}
	free(error);
	free(path);
	close(fd);
	return 0;
}
