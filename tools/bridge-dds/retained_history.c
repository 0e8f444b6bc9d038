// SPDX-License-Identifier: MIT
#include <string.h>

#include "command.h"
#include "retained_history.h"
#include "util/alloc.h"

static void drop_oldest(struct retained_history *history)
{
	struct retained_message *oldest = history->oldest;

	history->oldest = oldest->next;
	history->count--;
	history->bytes -= oldest->message.size;
	free(oldest);
}

void retained_history_add(struct retained_history *history, const struct topicdev_outgoing *message,
			  uint32_t depth)
{
	struct retained_message *copy = check_alloc(malloc(sizeof(*copy) + message->size));

	copy->next = NULL;
	copy->message = *message;
	copy->message.data = memcpy(copy->payload, message->data, message->size);
	if (history->count)
		history->newest->next = copy;
	else
		history->oldest = copy;
	history->newest = copy;
	history->count++;
	history->bytes += message->size;
	while (history->count > depth ||
	       (history->count > 1 && history->bytes > dds_options.queue_bytes))
		drop_oldest(history);
}

void retained_history_clear(struct retained_history *history)
{
	while (history->count)
		drop_oldest(history);
}
