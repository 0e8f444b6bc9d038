/* SPDX-License-Identifier: MIT */
/*
 * The wire formats of service calls.
 *
 * Between bridges, the samples are those of stream.h. The serving bridge sends STREAM_OFFER with the
 * service's contract, and STREAM_WITHDRAW while it has no server. Everything else is a STREAM_LIVE
 * sample with one record, whose sequence is the call's ID and whose skipped_count is a call_code.
 * A request repeats the stream_id of the offer. Cyclone may deliver it again after a lease expiry, but
 * the serving bridge then has a new stream_id, so no request runs twice.
 *
 * rmw_cyclonedds inserts a ros_call_header after the encapsulation header of a request, and the reply
 * repeats it. rmw_fastrtps adds nothing: a reply names its request in the inline QoS (see rtps.h).
 */
#ifndef BRIDGE_DDS_CALL_FORMAT_H
#define BRIDGE_DDS_CALL_FORMAT_H

#include "stream.h"

/* The DDS type name. An incompatible change to the format requires a new name. */
#define CALL_TYPE "topicdev::Call1"

enum call_code {
	CALL_QUERY, /* asks for an offer */
	CALL_REQUEST, /* time_ns is the timeout, or 0 for none */
	CALL_CANCEL,
	CALL_REPLY,
	CALL_ERROR, /* the payload is the error's text */
	CALL_RESET, /* there will be no reply */
};

struct ros_call_header {
	uint64_t client;
	uint64_t sequence;
};

struct opaque_sample *call_pack(const struct ddsi_sertype *type, uint64_t stream_id,
				const struct stream_record *record);

/* Returns false unless @sample is a valid result of call_pack(). */
bool call_read(const struct opaque_sample *sample, uint64_t *stream_id,
	       struct stream_record *record);

/* @header may be NULL. Returns NULL unless @cdr starts with a CDR header. */
struct opaque_sample *ros_call_pack(const struct ddsi_sertype *type,
				    const struct ros_call_header *header, const void *cdr,
				    size_t size);

/* Returns a copy of @sample without its @header, or NULL if @sample is malformed. */
struct opaque_sample *ros_call_unpack(const struct opaque_sample *sample,
				      struct ros_call_header *header);

#endif
