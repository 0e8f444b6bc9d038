// SPDX-License-Identifier: MIT
#include <string.h>

#include "reassembly.h"
#include "util/alloc.h"

struct reassembly {
	struct reassembly *next;
	uint64_t writer;
	uint64_t sample_number;
	size_t filled_size;
	struct opaque_sample *sample;
};

static struct reassembly **find_link(struct reassembly **link, uint64_t writer)
{
	while (*link && (*link)->writer != writer)
		link = &(*link)->next;
	return link;
}

static struct opaque_sample *remove_entry(struct reassembly **link)
{
	struct reassembly *reassembly = *link;
	struct opaque_sample *sample = reassembly->sample;

	*link = reassembly->next;
	free(reassembly);
	return sample;
}

void reassembly_remove_writer(struct reassembly **list, uint64_t writer)
{
	struct reassembly **link = find_link(list, writer);

	if (*link)
		ddsi_serdata_unref(&remove_entry(link)->base);
}

void reassembly_free(struct reassembly **list)
{
	while (*list)
		ddsi_serdata_unref(&remove_entry(list)->base);
}

struct opaque_sample *reassembly_add(struct reassembly **list, const struct ddsi_sertype *type,
				     uint64_t writer, uint64_t sample_number,
				     const struct stream_fragment *fragment)
{
	struct reassembly **link, *reassembly;

	if (!fragment->offset) {
		reassembly_remove_writer(list, writer);
		reassembly = check_alloc(malloc(sizeof(*reassembly)));
		*reassembly = (struct reassembly){ .next = *list,
						   .writer = writer,
						   .sample_number = sample_number,
						   .sample = opaque_sample_new(
							   type, fragment->total_size) };
		*list = reassembly;
	}

	link = find_link(list, writer);
	reassembly = *link;
	if (!reassembly || reassembly->sample_number != sample_number ||
	    reassembly->filled_size != fragment->offset ||
	    reassembly->sample->size != fragment->total_size)
		return NULL;
	memcpy(reassembly->sample->bytes + fragment->offset, fragment->data, fragment->size);
	reassembly->filled_size += fragment->size;
	return reassembly->filled_size == fragment->total_size ? remove_entry(link) : NULL;
}
