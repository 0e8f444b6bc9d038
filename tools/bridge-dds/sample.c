// SPDX-License-Identifier: MIT
/* Implements Cyclone's internal sertype and serdata interfaces, which change between releases. */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include <dds/ddsi/ddsi_sertype.h>

#include "sample.h"
#include "util/alloc.h"

#if DDS_VERSION_MAJOR
#include <dds/ddsi/ddsi_radmin.h>
#else
#include <dds/ddsi/q_radmin.h>
#define ddsi_rdata nn_rdata
#define DDSI_RMSG_PAYLOADOFF NN_RMSG_PAYLOADOFF
#define DDSI_RDATA_PAYLOAD_OFF NN_RDATA_PAYLOAD_OFF
#define DDSI_RDATA_SUBMSG_OFF NN_RDATA_SUBMSG_OFF
#endif

/* Cyclone sends multiples of four bytes, so it reads up to three bytes past a sample. */
#define PADDING 3

static struct opaque_sample *to_sample(const struct ddsi_serdata *data)
{
	return (struct opaque_sample *)data;
}

void opaque_sample_truncate(struct opaque_sample *sample, size_t size)
{
	sample->size = size;
	memset(sample->bytes + size, 0, PADDING);
}

static struct opaque_sample *allocate_sample(const struct ddsi_sertype *type,
					     enum ddsi_serdata_kind kind, size_t size)
{
	struct opaque_sample *sample = check_alloc(malloc(sizeof(*sample) + size + PADDING));

	ddsi_serdata_init(&sample->base, type, kind);
	sample->base.hash = type->serdata_basehash;
	sample->sequence = 0;
	sample->related = (struct sample_identity){};
	opaque_sample_truncate(sample, size);
	return sample;
}

struct opaque_sample *opaque_sample_new(const struct ddsi_sertype *type, size_t size)
{
	return allocate_sample(type, SDK_DATA, size);
}

static struct ddsi_serdata *create_from_fragments(const struct ddsi_sertype *type,
						  enum ddsi_serdata_kind kind,
						  const struct ddsi_rdata *fragment, size_t size)
{
	struct opaque_sample *sample = allocate_sample(type, kind, size);
	size_t header_offset = DDSI_RDATA_SUBMSG_OFF(fragment);
	size_t payload_offset = DDSI_RDATA_PAYLOAD_OFF(fragment), filled = 0;

	if (header_offset && payload_offset > header_offset)
		sample->sequence =
			rtps_read_data_header(DDSI_RMSG_PAYLOADOFF(fragment->rmsg, header_offset),
					      payload_offset - header_offset, &sample->related);
	/* Fragments may overlap. */
	for (; fragment && fragment->min <= filled; fragment = fragment->nextfrag) {
		size_t end = MIN(fragment->maxp1, size);
		const unsigned char *start =
			DDSI_RMSG_PAYLOADOFF(fragment->rmsg, DDSI_RDATA_PAYLOAD_OFF(fragment));

		if (end > filled) {
			memcpy(sample->bytes + filled, start + (filled - fragment->min),
			       end - filled);
			filled = end;
		}
	}
	opaque_sample_truncate(sample, filled);
	return &sample->base;
}

static struct ddsi_serdata *create_from_vectors(const struct ddsi_sertype *type,
						enum ddsi_serdata_kind kind,
						ddsrt_msg_iovlen_t count,
						const ddsrt_iovec_t *vectors, size_t size)
{
	struct opaque_sample *sample = allocate_sample(type, kind, size);
	size_t filled = 0;

	for (ddsrt_msg_iovlen_t i = 0; i < count; i++) {
		size_t part_size = MIN(vectors[i].iov_len, size - filled);

		memcpy(sample->bytes + filled, vectors[i].iov_base, part_size);
		filled += part_size;
	}
	opaque_sample_truncate(sample, filled);
	return &sample->base;
}

static struct ddsi_serdata *create_from_key_hash(const struct ddsi_sertype *type,
						 const struct ddsi_keyhash *hash)
{
	struct opaque_sample *key = allocate_sample(type, SDK_KEY, ENCAPSULATION_SIZE);

	(void)hash;
	memcpy(key->bytes, LITTLE_ENDIAN_CDR, ENCAPSULATION_SIZE);
	return &key->base;
}

/* The bridge writes no typed values. Cyclone only requests a key, to unregister the instance. */
static struct ddsi_serdata *create_from_value(const struct ddsi_sertype *type,
					      enum ddsi_serdata_kind kind, const void *value)
{
	(void)value;
	return kind == SDK_KEY ? create_from_key_hash(type, NULL) : NULL;
}

static struct ddsi_serdata *create_untyped_key(const struct ddsi_serdata *data)
{
	struct ddsi_serdata *key = create_from_key_hash(data->type, NULL);

	key->type = NULL;
	return key;
}

static uint32_t get_size(const struct ddsi_serdata *data)
{
	return to_sample(data)->size;
}

static void copy_bytes(const struct ddsi_serdata *data, size_t offset, size_t size, void *buffer)
{
	memcpy(buffer, to_sample(data)->bytes + offset, size);
}

static struct ddsi_serdata *reference_bytes(const struct ddsi_serdata *data, size_t offset,
					    size_t size, ddsrt_iovec_t *vector)
{
	*vector = (ddsrt_iovec_t){ .iov_base = to_sample(data)->bytes + offset, .iov_len = size };
	return ddsi_serdata_ref(data);
}

static void unreference_bytes(struct ddsi_serdata *data, const ddsrt_iovec_t *vector)
{
	(void)vector;
	ddsi_serdata_unref(data);
}

static bool are_keys_equal(const struct ddsi_serdata *a, const struct ddsi_serdata *b)
{
	(void)a;
	(void)b;
	return true;
}

static void get_key_hash(const struct ddsi_serdata *data, struct ddsi_keyhash *hash, bool md5)
{
	(void)data;
	(void)md5;
	memset(hash, 0, sizeof(*hash));
}

static size_t format_sample(const struct ddsi_sertype *type, const struct ddsi_serdata *data,
			    char *text, size_t capacity)
{
	(void)type;
	return snprintf(text, capacity, "(%zu bytes)", to_sample(data)->size);
}

static void free_sample(struct ddsi_serdata *data)
{
	free(data);
}

static const struct ddsi_serdata_ops sample_ops = {
	.eqkey = are_keys_equal,
	.get_size = get_size,
	.from_ser = create_from_fragments,
	.from_ser_iov = create_from_vectors,
	.from_keyhash = create_from_key_hash,
	.from_sample = create_from_value,
	.to_ser = copy_bytes,
	.to_ser_ref = reference_bytes,
	.to_ser_unref = unreference_bytes,
	.to_untyped = create_untyped_key,
	.free = free_sample,
	.print = format_sample,
	.get_keyhash = get_key_hash,
};

static void free_type(struct ddsi_sertype *type)
{
	ddsi_sertype_fini(type);
	free(type);
}

/* Cyclone has already compared the type names, and an opaque type has no other properties. */
static bool are_types_equal(const struct ddsi_sertype *a, const struct ddsi_sertype *b)
{
	(void)a;
	(void)b;
	return true;
}

static uint32_t hash_type(const struct ddsi_sertype *type)
{
	(void)type;
	return 0;
}

/* Cyclone calls this when it deletes a reader, although the bridge borrows no typed values. */
static void free_values(const struct ddsi_sertype *type, void **values, size_t count,
			dds_free_op_t operation)
{
	(void)type;
	(void)values;
	(void)count;
	(void)operation;
}

static const struct ddsi_sertype_ops type_ops = {
	.version = ddsi_sertype_v0,
	.free = free_type,
	.free_samples = free_values,
	.equal = are_types_equal,
	.hash = hash_type,
};

dds_entity_t opaque_topic_create(dds_entity_t participant, const char *name, const char *type_name,
				 struct ddsi_sertype **type)
{
	dds_entity_t topic;

	*type = check_alloc(calloc(1, sizeof(**type)));
	ddsi_sertype_init_flags(*type, type_name, &type_ops, &sample_ops,
				DDSI_SERTYPE_FLAG_TOPICKIND_NO_KEY);
	topic = dds_create_topic_sertype(participant, name, type, NULL, NULL, NULL);
	if (topic < 0)
		free_type(*type);
	return topic;
}
