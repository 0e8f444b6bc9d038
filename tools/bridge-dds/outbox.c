// SPDX-License-Identifier: MIT
#include "outbox.h"
#include "log.h"

struct outbox_item {
	struct outbox_item *next;
	struct opaque_sample *sample;
};

static bool write_sample(struct outbox *outbox, struct opaque_sample *sample)
{
	dds_return_t result;

	if (!outbox->writer.matched_count)
		return false;
	result = dds_writecdr(outbox->writer.entity, ddsi_serdata_ref(&sample->base));
	if (result < 0 && result != DDS_RETCODE_TIMEOUT)
		log_warning(outbox->writer.topic, "cannot write to DDS: %s",
			    dds_strretcode(result));
	dds_write_flush(outbox->writer.entity);
	outbox->written_count += result >= 0;
	return result >= 0;
}

bool outbox_try_write(struct outbox *outbox, struct opaque_sample *sample)
{
	return !outbox->oldest && write_sample(outbox, sample);
}

void outbox_add(struct outbox *outbox, struct opaque_sample *sample)
{
	struct outbox_item *item = check_alloc(malloc(sizeof(*item)));

	*item = (struct outbox_item){ .sample = sample };
	if (outbox->oldest)
		outbox->newest->next = item;
	else
		outbox->oldest = item;
	outbox->newest = item;
	outbox->queued_bytes += sample->size;
}

static void remove_oldest(struct outbox *outbox)
{
	struct outbox_item *item = outbox->oldest;

	outbox->oldest = item->next;
	outbox->queued_bytes -= item->sample->size;
	ddsi_serdata_unref(&item->sample->base);
	free(item);
}

bool outbox_flush(struct outbox *outbox)
{
	while (outbox->oldest && write_sample(outbox, outbox->oldest->sample))
		remove_oldest(outbox);
	return !outbox->oldest;
}

void outbox_close(struct outbox *outbox)
{
	while (outbox->oldest)
		remove_oldest(outbox);
	endpoint_close(&outbox->writer);
	outbox->written_count = 0;
}
