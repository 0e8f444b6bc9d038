// SPDX-License-Identifier: MIT
#include "cli/report.h"
#include "recording/contract.h"
#include "stream_copy.h"

static const char too_many_channels[] = "there are more than 65,535 channels";

/* The topic's contract does not apply to the JSON, so only its history is kept. */
static int add_json_channel(struct mcap_writer *writer, const struct mcap_channel *original)
{
	struct mcap_channel channel = { .topic = original->topic,
					.encoding = TOPICDEV_ENCODING_JSON };
	struct buffer map = {};
	int id;

	contract_put_qos(&map, contract_get_history(original));
	channel.metadata = make_buffer_span(&map);
	id = ros_channel_add(writer, &channel,
			     (struct ros_conversion){ .wrapper = BAG_STRING_WRAPPER });
	buffer_free(&map);
	return id;
}

static int add_converted_channel(struct stream_copy *copy, struct mcap_writer *writer)
{
	const struct mcap_channel *channel = &copy->stream->channel;
	struct topicdev_type type = contract_get_stored_type(channel);

	if (!strcmp(channel->encoding, TOPICDEV_ENCODING_PROTOBUF)) {
		if (!codec_open(&type, &copy->codec)) {
			copy->wrapper = BAG_STRING_WRAPPER;
			return add_json_channel(writer, channel);
		}
		report_notice("%s is copied as bytes: %s", channel->topic, codec_error());
	}
	copy->wrapper = ros_channel_choose_wrapper(channel);
	return ros_channel_add(writer, channel,
			       (struct ros_conversion){ .wrapper = copy->wrapper });
}

const char *stream_copy_init(struct stream_copy *copy, struct mcap_writer *writer,
			     struct mcap_stream *stream, bool convert_for_ros)
{
	const struct mcap_channel *stored = &stream->stored_channel;
	bool is_converted = ros_channel_is_converted(stored);

	*copy = (struct stream_copy){ .stream = stream };
	if (convert_for_ros &&
	    !(is_converted && !strcmp(stored->encoding, TOPICDEV_ENCODING_CDR))) {
		copy->channel_id = add_converted_channel(copy, writer);
	} else {
		/* Another tool's channel keeps the definition that was found for its type. */
		copy->channel_id =
			mcap_writer_add_channel(writer, is_converted ? stored : &stream->channel);
		stream->unwrap_payload = NULL;
	}
	return copy->channel_id < 0 ? too_many_channels : NULL;
}

/* Returns NULL, or the cause for which *@payload is left for the fallback channel. */
static const char *convert_payload(struct stream_copy *copy, struct span *payload)
{
	if (!copy->codec)
		return bag_can_wrap(copy->wrapper, *payload) ?
			       NULL :
			       "the text is not UTF-8, or contains a NUL byte";
	copy->json.size = 0;
	if (codec_decode(copy->codec, payload->data, payload->size, NULL, &copy->json))
		return codec_error();
	if (copy->json.size > MCAP_MAX_PAYLOAD_SIZE)
		return "the JSON exceeds the limit of 255 MiB";
	*payload = make_buffer_span(&copy->json);
	return NULL;
}

const char *stream_copy_add_message(struct stream_copy *copy, struct mcap_writer *writer,
				    const struct mcap_message *message)
{
	const struct mcap_channel *channel = &copy->stream->channel;
	struct mcap_message converted = *message;
	const char *cause;

	if (message->data.size > MCAP_MAX_PAYLOAD_SIZE)
		return "a message is larger than the limit of 255 MiB";
	cause = convert_payload(copy, &converted.data);
	if (cause && !copy->fallback_id) {
		report_notice("%s has messages that are copied as bytes: %s", channel->topic,
			      cause);
		copy->fallback_id = ros_channel_add(
			writer, channel, (struct ros_conversion){ BAG_BYTES_WRAPPER, true });
	}
	if (copy->fallback_id < 0)
		return too_many_channels;
	converted.channel_id = cause ? copy->fallback_id : copy->channel_id;
	bag_write_message(writer, &converted, cause ? BAG_BYTES_WRAPPER : copy->wrapper);
	return NULL;
}

void stream_copy_free(struct stream_copy *copy)
{
	codec_close(copy->codec);
	buffer_free(&copy->json);
}
