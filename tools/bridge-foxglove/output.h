/* SPDX-License-Identifier: MIT */
/*
 * Sends WebSocket messages without blocking. A large message is sent in fragments, so that little is
 * buffered when the socket is full. Sending happens in turns of a limited size, so that one viewer
 * cannot delay another.
 */
#ifndef BRIDGE_FOXGLOVE_OUTPUT_H
#define BRIDGE_FOXGLOVE_OUTPUT_H

#include <stdbool.h>
#include <wslay/wslay.h>

#include "util/buffer.h"

struct lws;

struct output {
	struct lws *socket;
	wslay_frame_context_ptr framer;
	const uint8_t *unsent; /* the rest of the current message */
	size_t unsent_size;
	struct buffer copy; /* holds @unsent after output_copy_unsent() */
	size_t turn_cost;
	bool is_corked;
	bool has_failed;
};

void output_init(struct output *output, struct lws *socket);
void output_free(struct output *output);

/*
 * Sends more of the current message. Returns true if that is complete, and this turn can start
 * another message.
 */
bool output_continue(struct output *output);

/*
 * These start a message, after output_continue() has returned true. @data must remain valid while
 * @output->unsent_size is nonzero.
 */
void output_send_text(struct output *output, const void *data, size_t size);
void output_send_message_data(struct output *output, uint32_t subscription_id, uint64_t time_ns,
			      const void *data, size_t size);

/* Counts a message that is not sent towards the turn, so that a stream of them cannot prolong it. */
void output_charge_skipped_message(struct output *output);

/* Lets the caller free the data of the current message. */
void output_copy_unsent(struct output *output);

/*
 * Transmits the data of this turn. With @has_more, or if the socket is full, requests a callback for
 * the next turn and returns true.
 */
bool output_end_turn(struct output *output, bool has_more);

#endif
