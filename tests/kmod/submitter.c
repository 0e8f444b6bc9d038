// SPDX-License-Identifier: MIT
#include "submitter.h"

int try_init_submitter(struct submitter *submitter, int pub)
{
	void *ring = mmap(NULL, TOPIC_SUBMISSION_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, pub,
			  TOPIC_MMAP_SUBMISSION);

	if (ring == MAP_FAILED)
		return -errno;
	*submitter = (struct submitter){ .fd = pub, .ring = ring };
	return 0;
}

struct submitter create_submitter(int pub)
{
	struct submitter submitter = {};

	check_result(try_init_submitter(&submitter, pub));
	return submitter;
}

void unmap_submitter(struct submitter *submitter)
{
	if (submitter->ring)
		check_result(munmap(submitter->ring, TOPIC_SUBMISSION_SIZE));
	*submitter = (struct submitter){};
}

int request_credit(struct submitter *submitter, uint32_t size)
{
	struct topic_credit credit = { .size = size };
	int ret = try_ioctl(submitter->fd, TOPIC_IOC_GET_CREDIT, &credit);

	*submitter = (struct submitter){ .fd = submitter->fd, .ring = submitter->ring };
	if (ret)
		return ret;
	require(credit.count && credit.count <= TOPIC_SUBMISSION_ENTRIES && !credit.reserved);
	submitter->credit = credit;
	return credit.count;
}

static uint32_t get_size_class(uint32_t size)
{
	uint32_t size_class = 0;

	while (size > (size_class ? 64U << size_class : TOPIC_INLINE_SIZE))
		size_class++;
	return size_class;
}

bool append_entry(struct submitter *submitter, uint64_t tag, uint32_t size)
{
	uint32_t size_class = get_size_class(size);

	if (size_class >= TOPIC_SIZE_CLASSES || !submitter->credit.class_counts[size_class] ||
	    submitter->appended_count == submitter->credit.count ||
	    submitter->offset > TOPIC_SUBMISSION_MAX_OFFSET)
		return false;
	submitter->credit.class_counts[size_class]--;
	submitter->ring->entries[submitter->appended_count++] = (struct topic_submission_entry){
		.publish_time_ns = get_monotonic_ns(),
		.source_time_ns = tag,
		.offset = submitter->offset,
		.size = size,
	};
	fill_payload(submitter->ring->data + submitter->offset, size, tag);
	submitter->offset += (size + TOPIC_RECORD_ALIGN - 1) & -TOPIC_RECORD_ALIGN;
	return true;
}

bool commit_entries(struct submitter *submitter)
{
	union topic_submission_head expected = { .count = submitter->committed_count };
	union topic_submission_head desired = { .count = submitter->appended_count };

	if (!__atomic_compare_exchange_n(&submitter->ring->head.word, &expected.word, desired.word,
					 false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		return false;
	submitter->committed_count = submitter->appended_count;
	return true;
}

bool submit_entry(struct submitter *submitter, uint64_t tag, uint32_t size)
{
	return append_entry(submitter, tag, size) && commit_entries(submitter);
}

struct topic_result get_entry_result(const struct submitter *submitter)
{
	struct topic_result result = submitter->credit.result;

	result.sequence += submitter->committed_count - 1;
	return result;
}

int try_submit(struct submitter *submitter, uint64_t tag, uint32_t size)
{
	while (!submit_entry(submitter, tag, size)) {
		int ret = request_credit(submitter, size);

		if (ret < 0)
			return ret;
		require(submitter->credit.class_counts[get_size_class(size)]);
	}
	return 0;
}

struct topic_result submit_message(struct submitter *submitter, uint64_t tag, uint32_t size)
{
	check_result(try_submit(submitter, tag, size));
	return get_entry_result(submitter);
}

void submit_range(struct submitter *submitter, uint64_t first_tag, uint64_t last_tag, uint32_t size)
{
	for (uint64_t tag = first_tag; tag <= last_tag; tag++)
		submit_message(submitter, tag, size);
}

struct topic_result submit_or_publish(struct submitter *submitter, uint64_t tag, uint32_t size)
{
	if (try_submit(submitter, tag, size))
		return publish_message(submitter->fd, tag, size);
	return get_entry_result(submitter);
}

void corrupt_submission(struct topic_submission *ring, uint64_t *random_state)
{
	static const uint32_t bounds[] = {
		0,
		4,
		TOPIC_INLINE_SIZE,
		TOPIC_SUBMISSION_ENTRIES,
		TOPIC_SUBMISSION_MAX_SIZE,
		TOPIC_SUBMISSION_MAX_OFFSET,
		TOPIC_SUBMISSION_SIZE,
		INT32_MAX,
	};
	uint32_t bound = bounds[get_random_below(random_state, sizeof(bounds) / sizeof(*bounds))];
	uint32_t value = bound + get_random_below(random_state, 3) - 1;
	uint32_t index_limit = get_random_below(random_state, 4) ? 4 : TOPIC_SUBMISSION_ENTRIES;
	struct topic_submission_entry *entry =
		&ring->entries[get_random_below(random_state, index_limit)];

	switch (get_random_below(random_state, 8)) {
	case 0:
		ring->head.closed = value;
		break;
	case 1:
	case 2:
		ring->head.count = value;
		break;
	case 3:
		entry->publish_time_ns = (uint64_t)value << get_random_below(random_state, 33);
		break;
	case 4:
	case 5:
		entry->offset = value;
		break;
	default:
		entry->size = value;
	}
}
