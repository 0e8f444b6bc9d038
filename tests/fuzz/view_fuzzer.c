// SPDX-License-Identifier: MIT
/* The input is a CDR message, which is read through generated views. */
#include "fuzzer.h"

#include "everything.h"

static int serialize(const struct demo_everything_cdr_view *view, void **cdr)
{
	size_t size = demo_everything_cdr_get_size(view);
	int written;

	*cdr = check_alloc(malloc(size));
	written = demo_everything_cdr_serialize(view, *cdr, size);
	assert(written == (int)size);
	return written;
}

/* A publisher can modify a message after it was opened. Reads must stay within the message. */
static void read_after_modification(struct demo_everything_cdr_view *view, uint8_t *message,
				    size_t size)
{
	struct demo_label_cdr_view label;
	void *cdr = check_alloc(malloc(size));

	for (size_t i = 0; i < size; i += 1 + message[i])
		message[i] ^= view->u8;
	demo_everything_cdr_serialize(view, cdr, size);
	while (demo_label_cdr_next(&view->labels, &label) > 0)
		topicdev_array_copy(&label.codes, cdr);
	free(cdr);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct demo_everything_cdr_view view, reopened;
	uint8_t *message = exact_copy(data, size);
	void *first, *second;
	int first_size, result;

	if (!demo_everything_cdr_open(&view, message, size)) {
		first_size = serialize(&view, &first);
		result = demo_everything_cdr_open(&reopened, first, first_size);
		assert(!result);
		result = serialize(&reopened, &second);
		assert(result == first_size && !memcmp(first, second, first_size));
		read_after_modification(&view, message, size);
		free(first);
		free(second);
	}
	free(message);
	return 0;
}
