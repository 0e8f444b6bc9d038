/* SPDX-License-Identifier: MIT */
/* A min-heap keyed by time, for merging sorted sequences of messages. */
#ifndef MCAP_HEAP_H
#define MCAP_HEAP_H

#include <stdbool.h>
#include <stdint.h>

#include "util/alloc.h"

struct heap_entry {
	uint64_t time;
	uint64_t rank; /* orders entries with equal times */
	void *item;
};

/* A zero-initialized heap is empty. entries[0] is the root, which has the earliest time. */
struct heap {
	struct heap_entry *entries;
	size_t count;
	size_t capacity;
};

static inline bool heap_is_before(const struct heap_entry *a, const struct heap_entry *b)
{
	return a->time != b->time ? a->time < b->time : a->rank < b->rank;
}

static inline void heap_push(struct heap *heap, struct heap_entry entry)
{
	size_t index = heap->count++;

	if (heap->count > heap->capacity) {
		heap->capacity = 2 * heap->count;
		heap->entries =
			check_alloc(reallocarray(heap->entries, heap->capacity, sizeof(entry)));
	}
	for (; index && heap_is_before(&entry, &heap->entries[(index - 1) / 2]);
	     index = (index - 1) / 2)
		heap->entries[index] = heap->entries[(index - 1) / 2];
	heap->entries[index] = entry;
}

/* Sets the time of the root to @time and restores the heap order. */
static inline void heap_sift_down(struct heap *heap, uint64_t time)
{
	struct heap_entry *entries = heap->entries, entry = entries[0];
	size_t index = 0;

	entry.time = time;
	for (size_t child = 1; child < heap->count; child = 2 * index + 1) {
		if (child + 1 < heap->count && heap_is_before(&entries[child + 1], &entries[child]))
			child++;
		if (!heap_is_before(&entries[child], &entry))
			break;
		entries[index] = entries[child];
		index = child;
	}
	entries[index] = entry;
}

static inline void heap_pop(struct heap *heap)
{
	heap->entries[0] = heap->entries[--heap->count];
	heap_sift_down(heap, heap->entries[0].time);
}

#endif
