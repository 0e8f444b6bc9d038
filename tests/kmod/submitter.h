/* SPDX-License-Identifier: MIT */
/* A publisher that uses the submission ring, with each step of the protocol as a function. */
#ifndef SUBMITTER_H
#define SUBMITTER_H

#include "support.h"

/* A payload size that needs a buffer of MEDIUM_CLASS when its entry is flushed. */
#define MEDIUM_SIZE 324
#define MEDIUM_CLASS 3
#define MEDIUM_BUFFER_SIZE 512

/**
 * struct submitter - a publisher's side of the submission ring
 * @fd: the publisher
 * @ring: the writable mapping of the submission ring
 * @credit: the latest credit; append_entry() decrements its class_counts
 * @committed_count: the number of entries committed under @credit
 * @appended_count: the number of entries appended under @credit, committed or not
 * @offset: the offset of the next payload in the ring's data
 */
struct submitter {
	int fd;
	struct topic_submission *ring;
	struct topic_credit credit;
	uint32_t committed_count;
	uint32_t appended_count;
	uint32_t offset;
};

/* Maps the submission ring of @pub. Returns 0 or -errno. */
int try_init_submitter(struct submitter *submitter, int pub);
struct submitter create_submitter(int pub);
/* Leaves the descriptor open. Accepts a zeroed @submitter. */
void unmap_submitter(struct submitter *submitter);

/* Returns the number of entries granted, or -errno. */
int request_credit(struct submitter *submitter, uint32_t size);
/* Returns false if the credit does not cover the entry. */
bool append_entry(struct submitter *submitter, uint64_t tag, uint32_t size);
/* Publishes the appended entries. Returns false if the credit has been revoked. */
bool commit_entries(struct submitter *submitter);
/* Appends and commits one entry under the current credit. */
bool submit_entry(struct submitter *submitter, uint64_t tag, uint32_t size);
/* The result of the last committed entry. */
struct topic_result get_entry_result(const struct submitter *submitter);

/* Like submit_entry(), but requests new credit if necessary. Returns 0 or -errno. */
int try_submit(struct submitter *submitter, uint64_t tag, uint32_t size);
struct topic_result submit_message(struct submitter *submitter, uint64_t tag, uint32_t size);
void submit_range(struct submitter *submitter, uint64_t first_tag, uint64_t last_tag,
		  uint32_t size);
/* Falls back to TOPIC_IOC_PUBLISH if there is no credit. */
struct topic_result submit_or_publish(struct submitter *submitter, uint64_t tag, uint32_t size);

/* Overwrites a random field of the head or of an entry, mostly with a value near a bound. */
void corrupt_submission(struct topic_submission *ring, uint64_t *random_state);

#endif
