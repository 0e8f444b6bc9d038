// SPDX-License-Identifier: MIT
#include "announcer.h"
#include "util/json_append.h"
#include "util/text.h"

#define MAX_QUEUE_SIZE (64 << 10)
/* An advertise message ends with the channel that exceeds this size. */
#define ADVERTISE_SIZE (256 << 10)

void announcer_init(struct announcer *announcer, const struct channel_table *table,
		    const char *session_id)
{
	*announcer = (struct announcer){ .table = table };
	buffer_add_string(&announcer->queue, "{\"op\":\"serverInfo\",\"name\":\"topicdev\","
					     "\"capabilities\":[],\"supportedEncodings\":[]");
	json_append_text(&announcer->queue, "sessionId", session_id);
	buffer_add(&announcer->queue, "}", sizeof("}"));
}

void announcer_free(struct announcer *announcer)
{
	buffer_free(&announcer->queue);
	buffer_free(&announcer->advertised_ids);
	buffer_free(&announcer->json);
}

void announcer_add_status(struct announcer *announcer, enum status_level level, const char *format,
			  ...)
{
	va_list args;
	char *text;

	if (announcer->queue.size >= MAX_QUEUE_SIZE)
		return;
	va_start(args, format);
	text = text_vformat(format, args);
	va_end(args);
	buffer_add_string(&announcer->queue, "{\"op\":\"status\"");
	json_append_count(&announcer->queue, "level", level);
	json_append_text(&announcer->queue, "message", text);
	buffer_add(&announcer->queue, "}", sizeof("}"));
	free(text);
}

static void begin_message(struct announcer *announcer, const char *text)
{
	announcer->json.size = 0;
	buffer_add_string(&announcer->json, text);
}

bool announcer_take_queued(struct announcer *announcer)
{
	if (!announcer->queue.size)
		return false;
	begin_message(announcer, (const char *)announcer->queue.data + announcer->queue_offset);
	announcer->queue_offset += announcer->json.size + 1;
	if (announcer->queue_offset == announcer->queue.size) {
		announcer->queue_offset = 0;
		announcer->queue.size = 0;
	}
	return true;
}

static bool take_unadvertise(struct announcer *announcer)
{
	uint32_t *ids = buffer_items(&announcer->advertised_ids, uint32_t);
	size_t count = buffer_count(&announcer->advertised_ids, uint32_t), kept_count = 0;

	if (announcer->removal_count == announcer->table->removal_count)
		return false;
	announcer->removal_count = announcer->table->removal_count;
	begin_message(announcer, "{\"op\":\"unadvertise\",\"channelIds\":[");
	for (size_t i = 0; i < count; i++) {
		if (channel_table_find(announcer->table, ids[i])) {
			ids[kept_count++] = ids[i];
		} else {
			json_append_comma(&announcer->json);
			json_append_unsigned(&announcer->json, ids[i]);
		}
	}
	buffer_add_string(&announcer->json, "]}");
	announcer->advertised_ids.size = kept_count * sizeof(*ids);
	return kept_count < count;
}

static bool take_advertise(struct announcer *announcer)
{
	const struct channel *channel;

	if (announcer->last_id == announcer->table->last_id)
		return false;
	begin_message(announcer, "{\"op\":\"advertise\",\"channels\":[");
	channel = channel_table_find_from(announcer->table, announcer->last_id + 1);
	if (!channel) {
		announcer->last_id = announcer->table->last_id;
		return false;
	}
	while (channel && announcer->json.size < ADVERTISE_SIZE) {
		json_append_comma(&announcer->json);
		buffer_add(&announcer->json, channel->advertisement.data,
			   channel->advertisement.size);
		*buffer_append(&announcer->advertised_ids, uint32_t) = channel->id;
		announcer->last_id = channel->id;
		channel = channel_table_find_from(announcer->table, channel->id + 1);
	}
	buffer_add_string(&announcer->json, "]}");
	return true;
}

/* Viewers refuse a second channel with the same topic name, so removals come first. */
bool announcer_take_channel_change(struct announcer *announcer)
{
	return take_unadvertise(announcer) || take_advertise(announcer);
}
