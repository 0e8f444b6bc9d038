// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "cli/command.h"
#include "cli/interruptible_output.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/stop.h"
#include "codec/codec.h"
#include "input.h"
#include "listing/endpoint_list.h"
#include "listing/endpoint_wait.h"
#include "listing/topic_list.h"
#include "pub.h"
#include "sender.h"
#include "type_wait.h"
#include "util/json_append.h"
#include "util/text.h"
#include "util/units.h"

#define MAX_BATCH_COUNT 1024
#define MAX_BATCH_BYTES (16 << 20) /* an encoded line may be far larger than its text */
#define MAX_JSON_SIZE (256 << 20) /* of one message */

static struct pub_options options;

struct pub {
	struct sender sender;
	struct input input;
	struct codec *codec; /* NULL if payloads are published unchanged */
	int64_t subscriber_deadline_ns;
	bool has_input_error;
	bool input_is_json;
	struct topicdev_outgoing batch[MAX_BATCH_COUNT];
	size_t batch_count;
};

static struct topicdev_publisher_options get_new_topic_options(const struct sender *sender,
							       const struct topicdev_type *type)
{
	return (struct topicdev_publisher_options){
		.name = options.name,
		.node = options.node_name,
		.type = type,
		.history = options.history ?: options.latch,
		.multi_publisher = options.multi_publisher,
		.allow_blocking = true,
		.clock = options.clock,
		.wait_rejecting = sender_uses_backpressure(sender),
		.weak = true,
	};
}

/*
 * For an existing topic, pub requires only what the user specified: any other conflict could
 * replace the topic, and lose its type.
 */
static int try_open_publisher(struct sender *sender, const struct topicdev_type *type)
{
	struct topicdev_publisher_options publisher_options = get_new_topic_options(sender, type);
	struct topicdev_topic *topic;

	if (!topicdev_describe(NULL, sender->topic_name, &topic)) {
		publisher_options.allow_blocking = topic->allow_blocking;
		publisher_options.history = options.history;
		free(topic);
	}
	return topicdev_publisher_open(&sender->publisher, sender->topic_name, &publisher_options);
}

static int open_publisher(struct sender *sender, const struct topicdev_type *type)
{
	int err = try_open_publisher(sender, type);

	/* Another publisher may have created the topic since topicdev_describe(). */
	if (err == -EEXIST)
		err = try_open_publisher(sender, type);
	return err ? report_library_error("publish on '%s'", sender->topic_name) : 0;
}

/* Chooses the codec, the input size limit and the clock from the topic's contract. */
static int configure_input(struct pub *pub, const struct topicdev_type *own_type)
{
	const char *name = pub->sender.topic_name;
	const struct topicdev_type *type;
	struct topicdev_limits limits;
	struct topicdev_topic *topic;
	int status = 0;

	if (topicdev_publisher_topic(pub->sender.publisher, &topic))
		return report_library_error("describe '%s'", name);
	/* If the encodings differ, the library converts from own_type to that of the topic. */
	type = own_type->schema_size && strcmp(own_type->encoding, topic->type.encoding) != 0 ?
		       own_type :
		       &topic->type;
	if (options.latch && !topic->history)
		status = report_error(
			"latch '%s': the topic already exists without a history; --history 1 replaces it if it has no publisher",
			name);
	else if (options.documents &&
		 (!*type->encoding || !strcmp(type->encoding, TOPICDEV_ENCODING_TEXT)))
		status = report_error(
			"encode for '%s': --yaml-file requires a typed topic; give TYPE or --schema",
			name);
	else if (*type->encoding && !options.raw && codec_open(type, &pub->codec))
		status = report_error(
			"encode for '%s': %s; --raw publishes bytes without encoding them", name,
			codec_error());
	pub->sender.clock = topic->clock;
	pub->input_is_json = pub->codec && strcmp(type->encoding, TOPICDEV_ENCODING_TEXT) != 0;
	if (!pub->input_is_json && !topicdev_get_limits(&limits))
		pub->input.max_size = type->size				       ?:
					      (type == own_type ? 0 : topic->max_size) ?:
					      limits.max_size;
	free(topic);
	return status;
}

/* Returns whether @text starts with a brace, a comment, a document marker, or a key and a colon. */
static bool resembles_fields(const char *text, size_t length)
{
	size_t start = 0, end;

	text_skip_byte_order_mark(&text, &length);
	while (start < length && isspace((unsigned char)text[start]))
		start++;
	for (end = start; end < length && (isalnum((unsigned char)text[end]) || text[end] == '_');)
		end++;
	if (end == length)
		return false;
	if (end > start)
		return text[end] == ':';
	return text[end] == '{' || text[end] == '#' ||
	       (length - end >= 3 && !memcmp(text + end, "---", 3));
}

/* Returns false if the input is plain text, which no subscriber's schema could encode. */
static bool may_have_fields(struct pub *pub)
{
	struct input *input = &pub->input;

	if (options.text)
		return resembles_fields(options.text, strlen(options.text));
	if (wait_for_fd(input->fd, POLLIN, pub->subscriber_deadline_ns) != WAIT_READY)
		return false;
	pub->has_input_error = input_fill(input);
	return input->end && resembles_fields(input->buffer, input->end);
}

static int wait_for_unknown_type(struct pub *pub)
{
	struct sender *sender = &pub->sender;
	struct topicdev_publisher_options untyped = get_new_topic_options(sender, NULL);

	if (!options.min_subscribers || options.raw || options.type.name || options.type.encoding ||
	    options.type.schema_path || options.type.include_directories.count)
		return EXIT_SUCCESS;
	if (!may_have_fields(pub))
		return pub->has_input_error ? EXIT_FAILURE : EXIT_SUCCESS;
	return wait_for_type(sender->topic_name, options.min_subscribers,
			     pub->subscriber_deadline_ns, &untyped, &sender->publisher);
}

static int open_topic(struct pub *pub)
{
	struct loaded_type loaded;
	int status = wait_for_unknown_type(pub);

	if (status)
		return status;
	status = load_type(&loaded, &options.type, pub->sender.topic_name);
	if (!status && !pub->sender.publisher)
		status = open_publisher(&pub->sender, &loaded.type);
	status = status ?: configure_input(pub, &loaded.type);
	free_type(&loaded);
	return status;
}

/* Reports refused subscribers, or that there is no subscriber. Fails if all were refused. */
static int check_subscribers(const char *name)
{
	int refused_count = 0, attached_count = 0;
	struct endpoint_list endpoints;

	endpoint_list_load(&endpoints, NULL, name);
	for_each_endpoint(endpoint, &endpoints) {
		if (endpoint->state == TOPICDEV_REFUSED && !endpoint->client) {
			report_notice("the topic has refused subscriber %s: %s",
				      endpoint_format_label(endpoint).text,
				      subscriber_describe_refusal(endpoint));
			refused_count++;
		}
		attached_count += endpoint->role == TOPICDEV_SUBSCRIBER &&
				  endpoint->state == TOPICDEV_ATTACHED;
	}
	endpoint_list_free(&endpoints);
	if (!attached_count && options.announces_wait)
		report_notice("waiting for a subscriber of '%s'; -w 0 publishes without one", name);
	if (attached_count || options.latch || options.min_subscribers)
		return EXIT_SUCCESS;
	if (refused_count)
		return report_error(
			"publish on '%s': the topic has refused every subscriber; --schema and --type set the type of a new topic",
			name);
	report_notice("nobody is subscribed to '%s'; --wait-subscribers 1 waits for a subscriber",
		      name);
	return EXIT_SUCCESS;
}

static int wait_for_subscribers(const struct pub *pub)
{
	const char *name = pub->sender.topic_name;
	int64_t timeout_ns = TOPICDEV_FOREVER;

	if (check_subscribers(name))
		return EXIT_FAILURE;
	if (!options.min_subscribers)
		return EXIT_SUCCESS;
	if (pub->subscriber_deadline_ns != NO_DEADLINE)
		timeout_ns = MAX(pub->subscriber_deadline_ns - get_monotonic_ns(), 0);
	return wait_for_endpoints(name, 0, options.min_subscribers, timeout_ns);
}

/* Appends one message to the batch. Returns 0 or the error of codec_encode_input(). */
static int add_message(struct pub *pub, const char *text, size_t length)
{
	struct topicdev_outgoing *message = &pub->batch[pub->batch_count];
	void *payload;

	*message = (struct topicdev_outgoing){ .data = text, .size = length };
	if (pub->codec) {
		int err = codec_encode_input(pub->codec, text, length, &payload, &message->size);

		if (err)
			return err;
		message->data = payload;
	}
	pub->batch_count++;
	return 0;
}

static void clear_batch(struct pub *pub)
{
	for (size_t i = 0; pub->codec && i < pub->batch_count; i++)
		free((void *)pub->batch[i].data);
	pub->batch_count = 0;
}

static bool has_current_time(const struct pub *pub)
{
	return pub->codec && codec_has_current_time(pub->codec);
}

static void print_message(struct pub *pub, const struct topicdev_outgoing *message, uint64_t number)
{
	struct buffer json = {};

	printf("publishing #%" PRIu64 ": ", number);
	if (!pub->codec || codec_decode(pub->codec, message->data, message->size, NULL, &json))
		json_append_string(&json, message->data, message->size);
	json_print_line(&json);
	buffer_free(&json);
}

/* Publishes the first @count messages of the batch. */
static int send_batch(struct pub *pub, size_t count)
{
	uint64_t first_number = pub->sender.published_count + 1;
	int status = sender_send(&pub->sender, pub->batch, count);

	if (!options.print_interval)
		return status;
	for (uint64_t number = first_number; number <= pub->sender.published_count; number++)
		if (number % options.print_interval == 0)
			print_message(pub, &pub->batch[number - first_number], number);
	return flush_output() ? status : EXIT_FAILURE;
}

/* With a rate, each message is encoded when it is due, so that "now" is the time of publication. */
static size_t get_max_batch_count(void)
{
	return options.hz ? 1 : MAX_BATCH_COUNT;
}

static int send_with_current_time(struct pub *pub, const char *text, size_t length)
{
	clear_batch(pub);
	if (!sender_wait_until_due(&pub->sender))
		return EXIT_SUCCESS;
	if (add_message(pub, text, length))
		return report_error("encode the message: %s", codec_error());
	return send_batch(pub, 1);
}

static int send_repeatedly(struct pub *pub, const char *text, size_t length)
{
	uint64_t total_count = options.count ?: options.hz ? UINT64_MAX : 1;
	int status;

	if (add_message(pub, text, length))
		return report_error("encode the message: %s", codec_error());
	status = wait_for_subscribers(pub);
	for (size_t i = 1; i < MIN(total_count, MAX_BATCH_COUNT); i++)
		pub->batch[i] = pub->batch[0];
	while (!status && pub->sender.published_count < total_count && !stop_requested()) {
		if (has_current_time(pub))
			status = send_with_current_time(pub, text, length);
		else
			status = send_batch(pub, MIN(total_count - pub->sender.published_count,
						     get_max_batch_count()));
	}
	clear_batch(pub);
	if (!status && total_count != UINT64_MAX && pub->sender.published_count < total_count)
		return report_error("interrupted after %" PRIu64 " of %" PRIu64 " messages",
				    pub->sender.published_count, total_count);
	return status;
}

/* Removes a byte order mark and a trailing CR. Returns false for a blank line of JSON input. */
static bool trim_line(const struct pub *pub, const char **line, size_t *length)
{
	size_t blank_count = 0;

	if (options.raw)
		return true;
	if (pub->input.record_number == 1)
		text_skip_byte_order_mark(line, length);
	if (*length && (*line)[*length - 1] == '\r')
		--*length;
	if (!pub->input_is_json)
		return true;
	while (blank_count < *length &&
	       ((*line)[blank_count] == ' ' || (*line)[blank_count] == '\t'))
		blank_count++;
	return blank_count < *length;
}

/* Consumes the next buffered line or document that is a message. Returns false if there is none. */
static bool get_next_message(struct pub *pub, const char **text, size_t *length)
{
	if (options.documents)
		return input_next_document(&pub->input, text, length);
	while (input_next_line(&pub->input, text, length))
		if (trim_line(pub, text, length))
			return true;
	return false;
}

/* Fills the batch from the buffered input. Stops with an error at a message that cannot be encoded. */
static int fill_batch(struct pub *pub, uint64_t max_count)
{
	size_t length, batch_bytes = 0;
	const char *text;
	int err;

	while (pub->batch_count < MIN(max_count, get_max_batch_count()) &&
	       batch_bytes < MAX_BATCH_BYTES && get_next_message(pub, &text, &length)) {
		sender_wait_until_due(&pub->sender);
		err = add_message(pub, text, length);
		if (err)
			return err;
		batch_bytes += pub->batch[pub->batch_count - 1].size;
	}
	return 0;
}

static int report_encoding_error(const struct input *input, int err)
{
	return report_error(
		"%s, %s %" PRIu64 ": %s%s", input->name, options.documents ? "document" : "line",
		input->record_number, codec_error(),
		err == -ENODATA && options.lines ? "; --lines requires one message per line" : "");
}

static int report_interruption(const struct sender *sender)
{
	return report_error("interrupted after %" PRIu64 " message%s, before the end of the input",
			    sender->published_count, get_plural_suffix(sender->published_count));
}

static int send_lines(struct pub *pub)
{
	uint64_t total_count = options.count ?: UINT64_MAX;
	struct sender *sender = &pub->sender;
	struct input *input = &pub->input;
	int status = wait_for_subscribers(pub);

	while (!status && sender->published_count < total_count) {
		int err = fill_batch(pub, total_count - sender->published_count);
		uint64_t expected_count = sender->published_count + pub->batch_count;

		if (!err && !pub->batch_count) {
			if (input->at_eof)
				break;
			if (stop_requested())
				return input_has_more(input) ? report_interruption(sender) : 0;
			status = input_fill(input);
			continue;
		}
		status = send_batch(pub, pub->batch_count);
		clear_batch(pub);
		if (!status && sender->published_count < expected_count)
			status = report_interruption(sender);
		if (!status && err)
			status = report_encoding_error(input, err);
	}
	return status;
}

static int send_all(struct pub *pub, const char *text)
{
	if (text)
		return send_repeatedly(pub, text, strlen(text));
	if (options.lines || options.documents)
		return send_lines(pub);
	if (input_read_all(&pub->input))
		return EXIT_FAILURE;
	return send_repeatedly(pub, pub->input.buffer, pub->input.end);
}

static int report_rejections(const struct sender *sender)
{
	struct endpoint_list endpoints;

	if (!sender->rejected_count || options.allows_losses)
		return EXIT_SUCCESS;
	endpoint_list_load(&endpoints, NULL, sender->topic_name);
	for_each_endpoint(endpoint, &endpoints)
		if (endpoint->rejected && !endpoint->passive && !endpoint->group_id)
			report_notice("subscriber %s has rejected %" PRIu64
				      " messages in total, with a depth of %u",
				      endpoint_format_label(endpoint).text, endpoint->rejected,
				      endpoint->depth);
	endpoint_list_free(&endpoints);
	return report_error("published %" PRIu64 " message%s, and full queues rejected %" PRIu64,
			    sender->published_count, get_plural_suffix(sender->published_count),
			    sender->rejected_count);
}

static void print_summary(const struct sender *sender)
{
	struct buffer json = {};

	buffer_add_string(&json, "{");
	json_append_text(&json, "topic", sender->topic_name);
	json_append_count(&json, "published", sender->published_count);
	json_append_count(&json, "rejected", sender->rejected_count);
	buffer_add_string(&json, "}");
	json_print_line(&json);
	buffer_free(&json);
	flush_output();
}

static int publish_input(struct pub *pub, const char *text)
{
	struct sender *sender = &pub->sender;
	int status = send_all(pub, text);
	bool complete = !status;

	status |= report_rejections(sender);
	if (common_options.json)
		print_summary(sender);
	if (complete && options.latch && !stop_requested()) {
		report_notice("ready: '%s' stays latched until this command is stopped",
			      sender->topic_name);
		if (wait_for_fd(topicdev_publisher_fd(sender->publisher), POLLHUP, NO_DEADLINE) ==
		    WAIT_READY)
			return report_error(
				"'%s' is no longer latched: another publisher has replaced or closed the topic",
				sender->topic_name);
	}
	if (complete && options.keep_alive_ns)
		wait_for_fd(-1, 0, get_deadline_ns(options.keep_alive_ns));
	/* After a failure the topic is not closed, because that would signal a complete stream. */
	if (complete && options.close && topicdev_close_topic(sender->publisher))
		return report_library_error("close '%s'", sender->topic_name);
	return status;
}

int publish_messages(const struct pub_options *pub_options)
{
	struct pub pub = {};
	int status;

	if (check_not_service(pub_options->topic_name))
		return EXIT_FAILURE;
	options = *pub_options;
	pub.sender = (struct sender){
		.topic_name = options.topic_name,
		.hz = options.hz,
		.stall_timeout_ns = options.stall_timeout_ns,
		.timeout_ns = options.timeout_ns,
	};
	pub.subscriber_deadline_ns = get_deadline_ns(options.subscriber_timeout_ns);
	status = input_open(&pub.input, options.file ?: "-", MAX_JSON_SIZE);
	stop_on_signals();
	begin_interruptible_output();
	if (!status)
		status = open_topic(&pub) ?: publish_input(&pub, options.text);
	sender_close(&pub.sender);
	codec_close(pub.codec);
	input_close(&pub.input);
	return finish_interruptible_output() ?: status;
}
