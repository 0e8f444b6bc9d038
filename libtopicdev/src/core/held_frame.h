/* SPDX-License-Identifier: MIT */
/* The planes of a received message, from the receive until the release. */
#ifndef TD_HELD_FRAME_H
#define TD_HELD_FRAME_H

#include "subscriber_state.h"

/* Whether a message that the general receive path has just taken is a frame. */
static inline bool td_is_frame(const struct td_message_slot *slot)
{
	return slot->public.in_pool && slot->ticket && slot->reference.plane_count;
}

/*
 * The two steps that prepare a frame for the caller, before and after any conversion. The first
 * opens the planes and completes the bulk array, and the second implements the option append_planes.
 * A step may be repeated, also after a failure.
 */
int td_open_frame(struct td_message_slot *slot);
int td_append_planes(struct td_message_slot *slot);

/* Ends CPU access and drops the references of a slot in the state TD_SLOT_FRAME. */
void td_close_frame(struct td_message_slot *slot);

/* Frees the memory into which planes were copied. @slot must not have a held frame. */
void td_free_frame_copy(struct td_message_slot *slot);

#endif
