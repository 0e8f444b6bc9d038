// SPDX-License-Identifier: MIT
/* Reads the input as an MCAP file in every read mode, and decodes its payloads. */
#include <sys/mman.h>
#include <unistd.h>

#include "codec/codec.h"
#include "fuzzer.h"
#include "mcap/crc.h"
#include "mcap/cursor.h"
#include "recording/contract.h"
#include "util/text.h"

struct read_result {
	uint64_t message_count;
	uint64_t digest; /* independent of the order of the messages */
};

static void read_channel(struct mcap_stream *stream)
{
	struct topicdev_type type = contract_get_stored_type(&stream->channel);
	struct contract contract;
	struct codec *codec;

	contract_read(&contract, &stream->channel);
	contract_free(&contract);
	contract_get_history(&stream->channel);
	free(contract_format_latch_key(&stream->channel));
	if (!codec_open(&type, &codec))
		stream->user_data = codec;
}

static void decode_payload(struct codec *codec, struct span bytes)
{
	void *payload = exact_copy(bytes.data, bytes.size);
	struct buffer json = {};

	codec_decode(codec, payload, bytes.size, &(struct codec_limits){ 8, 64 }, &json);
	buffer_free(&json);
	free(payload);
}

static struct read_result read_messages(struct mcap_reader *reader, bool file_order)
{
	struct mcap_query query = { &reader, 1, 0, UINT64_MAX, file_order };
	struct mcap_cursor *cursor = mcap_cursor_open(&query);
	struct mcap_message message;
	struct mcap_stream *stream;
	struct read_result result = {};
	uint64_t time = 0;

	while ((stream = mcap_cursor_next(cursor, &message))) {
		assert(stream->id == message.channel_id);
		assert(file_order || message.log_time >= time);
		time = message.log_time;
		result.message_count++;
		result.digest += time + mcap_update_crc(message.sequence, message.data);
		if (stream->user_data && file_order)
			decode_payload(stream->user_data, message.data);
	}
	mcap_cursor_close(cursor);
	return result;
}

/* Returns whether the file opened and no corruption was found. */
static bool read_file(const char *path, enum mcap_read_mode mode, struct read_result *result)
{
	struct mcap_reader *reader;
	struct read_result by_time;
	struct mcap_aux_view record;
	bool is_intact;

	if (mcap_reader_open(&reader, path, mode, NULL))
		return false;
	for (size_t i = 0; i < mcap_reader_count_streams(reader); i++) {
		mcap_reader_get_stream(reader, i)->selected = true;
		if (mode == MCAP_TRUST_INDEX)
			read_channel(mcap_reader_get_stream(reader, i));
	}
	for (size_t i = 0; i < mcap_reader_count_aux_records(reader); i++)
		mcap_reader_read_aux_record(reader, i, &record);

	*result = read_messages(reader, true);
	by_time = read_messages(reader, false);
	is_intact = !reader->corruption;
	if (is_intact)
		assert(by_time.message_count == result->message_count &&
		       by_time.digest == result->digest);
	if (is_intact && mode != MCAP_TRUST_INDEX)
		assert(result->message_count == reader->time_range.message_count);

	for (size_t i = 0; i < mcap_reader_count_streams(reader); i++)
		codec_close(mcap_reader_get_stream(reader, i)->user_data);
	mcap_reader_close(reader);
	return is_intact;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);
	char *path = text_format("/proc/self/fd/%d", fd);
	struct read_result trusted = {}, verified = {}, recovered = {};
	ssize_t written = write(fd, data, size);
	bool trusted_intact, verified_intact, recovered_intact;

	assert(written == (ssize_t)size);
	trusted_intact = read_file(path, MCAP_TRUST_INDEX, &trusted);
	verified_intact = read_file(path, MCAP_VERIFY_ALL, &verified);
	recovered_intact = read_file(path, MCAP_RECOVER, &recovered);

	/* No mode may lose a message without reporting corruption. */
	assert(recovered_intact == verified_intact &&
	       recovered.message_count >= verified.message_count);
	if (verified_intact)
		assert(recovered.digest == verified.digest);
	if (verified_intact && trusted_intact)
		assert(trusted.message_count == verified.message_count &&
		       trusted.digest == verified.digest);
	free(path);
	close(fd);
	return 0;
}
