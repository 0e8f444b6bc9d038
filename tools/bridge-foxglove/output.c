// SPDX-License-Identifier: MIT
/*
 * libwebsockets can only frame a writable copy of the data, with one system call for each frame. So
 * wslay frames the outgoing messages, and libwebsockets writes the result as raw bytes: small frames in
 * batches, and large payloads directly from the topic's memory. It buffers what the socket does not
 * take, so its own control frames cannot split a frame.
 */
#include <endian.h>
#include <libwebsockets.h>
#include <netinet/tcp.h>

#include "output.h"

#define FRAGMENT_SIZE (128 << 10)
#define BATCH_CAPACITY (64 << 10)
/* Below this size, copying data into the batch costs less than a separate write. */
#define MIN_DIRECT_SIZE (16 << 10)
/* A turn's cost is its bytes, plus FRAME_COST for the work on each frame. */
#define MAX_TURN_COST (2 << 20)
#define FRAME_COST 512
/* Data in the socket cannot be skipped, so this limits how stale a slow viewer gets. */
#define MAX_SOCKET_BACKLOG (1 << 20)

#define OPCODE_MESSAGE_DATA 1

struct message_data_header {
	uint8_t opcode;
	uint32_t subscription_id;
	uint64_t time_ns;
} __attribute__((packed));

/* All outputs share the batch, because it is empty between turns. */
static uint8_t batch[BATCH_CAPACITY];
static size_t batch_size;

static void set_tcp_option(struct output *output, int name, int value)
{
	setsockopt(lws_get_socket_fd(output->socket), IPPROTO_TCP, name, &value, sizeof(value));
}

static void write_bytes(struct output *output, const uint8_t *data, size_t size)
{
	/* LWS_WRITE_HTTP adds no framing, and does not modify @data or the bytes before it. */
	if (size && !output->has_failed)
		output->has_failed =
			lws_write(output->socket, (uint8_t *)data, size, LWS_WRITE_HTTP) < 0;
}

static void flush_batch(struct output *output)
{
	write_bytes(output, batch, batch_size);
	batch_size = 0;
}

static ssize_t add_framed_bytes(const uint8_t *data, size_t size, int flags __attribute__((unused)),
				void *context)
{
	struct output *output = context;

	if (size >= MIN_DIRECT_SIZE) {
		/* Otherwise the frame's header would take a TCP segment of its own. */
		if (!output->is_corked)
			set_tcp_option(output, TCP_CORK, 1);
		output->is_corked = true;
		flush_batch(output);
		write_bytes(output, data, size);
	} else {
		if (size > BATCH_CAPACITY - batch_size)
			flush_batch(output);
		memcpy(batch + batch_size, data, size);
		batch_size += size;
	}
	return (ssize_t)size;
}

void output_init(struct output *output, struct lws *socket)
{
	static const struct wslay_frame_callbacks callbacks = { .send_callback = add_framed_bytes };

	*output = (struct output){ .socket = socket };
	if (wslay_frame_context_init(&output->framer, &callbacks, output))
		exit_out_of_memory();
	set_tcp_option(output, TCP_NODELAY, 1);
	set_tcp_option(output, TCP_NOTSENT_LOWAT, MAX_SOCKET_BACKLOG);
}

void output_free(struct output *output)
{
	wslay_frame_context_free(output->framer);
	buffer_free(&output->copy);
}

static void add_frame_data(struct output *output, struct wslay_frame_iocb *frame, const void *data,
			   size_t size)
{
	frame->data = data;
	frame->data_length = size;
	if (size && wslay_frame_send(output->framer, frame) != (ssize_t)size)
		output->has_failed = true;
}

/* Sends one frame, with the optional @header and the next fragment of @output->unsent. */
static void send_fragment(struct output *output, enum wslay_opcode opcode,
			  const struct message_data_header *header)
{
	size_t header_size = header ? sizeof(*header) : 0;
	size_t size = MIN(output->unsent_size, FRAGMENT_SIZE);
	struct wslay_frame_iocb frame = { .fin = size == output->unsent_size,
					  .opcode = opcode,
					  .payload_length = header_size + size };

	add_frame_data(output, &frame, header, header_size);
	add_frame_data(output, &frame, output->unsent, size);
	output->unsent += size;
	output->unsent_size -= size;
	output->turn_cost += size + FRAME_COST;
}

bool output_continue(struct output *output)
{
	while (!output->has_failed && output->turn_cost < MAX_TURN_COST &&
	       !lws_partial_buffered(output->socket)) {
		if (!output->unsent_size) {
			if (output->copy.data)
				buffer_free(&output->copy);
			return true;
		}
		send_fragment(output, WSLAY_CONTINUATION_FRAME, NULL);
	}
	return false;
}

void output_send_text(struct output *output, const void *data, size_t size)
{
	output->unsent = data;
	output->unsent_size = size;
	send_fragment(output, WSLAY_TEXT_FRAME, NULL);
}

void output_send_message_data(struct output *output, uint32_t subscription_id, uint64_t time_ns,
			      const void *data, size_t size)
{
	struct message_data_header header = { OPCODE_MESSAGE_DATA, htole32(subscription_id),
					      htole64(time_ns) };

	output->unsent = data;
	output->unsent_size = size;
	send_fragment(output, WSLAY_BINARY_FRAME, &header);
}

void output_charge_skipped_message(struct output *output)
{
	output->turn_cost += FRAME_COST;
}

void output_copy_unsent(struct output *output)
{
	struct buffer copy = {};

	buffer_add(&copy, output->unsent, output->unsent_size);
	buffer_free(&output->copy);
	output->copy = copy;
	output->unsent = copy.data;
}

bool output_end_turn(struct output *output, bool has_more)
{
	flush_batch(output);
	has_more |= !!lws_partial_buffered(output->socket);
	if (output->is_corked)
		set_tcp_option(output, TCP_CORK, 0);
	output->is_corked = false;
	output->turn_cost = 0;
	if (output->has_failed)
		lws_set_timeout(output->socket, PENDING_TIMEOUT_CLOSE_SEND, LWS_TO_KILL_ASYNC);
	else if (has_more)
		lws_callback_on_writable(output->socket);
	return has_more;
}
