/* SPDX-License-Identifier: MIT */
/*
 * The type of an endpoint's requests or replies. A service carries a .msg type as its plain struct
 * if it has one, and otherwise as CDR. Endpoints therefore need not negotiate an encoding.
 */
#ifndef TD_PAYLOAD_TYPE_H
#define TD_PAYLOAD_TYPE_H

#include <topicdev/schema.h>

struct td_payload_type {
	struct topicdev_schema *schema; /* NULL unless it is a .msg type */
	uint32_t fixed_size; /* of the payloads that the service carries; 0 if sizes vary */
	bool converts; /* the endpoint uses CDR, and the service carries the plain struct */
	bool rewrites; /* it converts, or is a plain struct with unused bytes to clear */
};

/* A payload to send. A small rewritten copy needs no allocation. */
struct td_payload {
	const void *data;
	size_t size;
	void *allocation;
	unsigned char storage[1024];
};

/*
 * Fills the zeroed @parsed from the endpoint's @type, which may be NULL. Sets @carried to the type
 * that the service carries. Its strings are never NULL, and it points into @type and @parsed.
 */
int td_parse_payload_type(struct td_payload_type *parsed, const struct topicdev_type *type,
			  struct topicdev_type *carried);

/*
 * Checks the size of @payload, and converts it or clears its unused bytes. If it must change, and is
 * not a plain struct in a loan (@is_loan), points @payload->data to a copy. The caller frees
 * @payload->allocation, which it has set to NULL. @description is "request" or "reply".
 */
int td_encode_payload(const struct td_payload_type *type, struct td_payload *payload, bool is_loan,
		      const char *description);

/*
 * Checks the size of a received payload. If @type converts, replaces *@data and *@size with the CDR
 * form, in *@buffer. That buffer and *@capacity are as for td_reserve_buffer().
 */
int td_decode_payload(const struct td_payload_type *type, const void **data, size_t *size,
		      void **buffer, size_t *capacity);

/* Ensures that *@buffer, of *@capacity bytes, has at least @size. Its contents are not kept. */
int td_reserve_buffer(void **buffer, size_t *capacity, size_t size);

/* Whether the service carries a payload of @size bytes as it is, in either direction. */
static inline bool td_is_verbatim_payload(const struct td_payload_type *type, size_t size)
{
	return !type->rewrites && (!type->fixed_size || size == type->fixed_size);
}

#endif
