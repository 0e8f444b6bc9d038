// SPDX-License-Identifier: MIT
#include "part.h"
#include "record_io.h"

#define PART_RECORD_NAME "topicdev.part"

void mcap_part_build(const struct mcap_part *part, struct buffer *record)
{
	struct buffer map = {};

	map_put_number(&map, "id", 16, part->id);
	map_put_number(&map, "previous", 16, part->previous_id);
	put_metadata(record, PART_RECORD_NAME, make_buffer_span(&map));
	buffer_free(&map);
}

struct mcap_part mcap_part_read(struct mcap_reader *reader)
{
	const struct mcap_aux_record *first =
		buffer_items(&reader->aux_records, struct mcap_aux_record);
	struct mcap_part part = {};
	struct span record, map;
	bool valid = true;

	if (!reader->aux_records.size || first->opcode != MCAP_METADATA ||
	    mcap_read_bytes(reader, first->offset, first->size, &record))
		return part;
	take_bytes(&record, MCAP_RECORD_PREFIX_SIZE);
	if (!span_equals(take_prefixed(&record), PART_RECORD_NAME))
		return part;
	map = take_prefixed(&record);
	part.id = map_get_number(map, "id", UINT64_MAX, &valid);
	part.previous_id = map_get_number(map, "previous", UINT64_MAX, &valid);
	part.offset = first->offset;
	return valid ? part : (struct mcap_part){};
}
