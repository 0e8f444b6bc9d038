/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_GRANT_H
#define TOPIC_GRANT_H

#include "account.h"
#include "item.h"
#include "pages.h"

/* How many entries a flush copies before it visits the subscribers. */
#define TOPIC_FLUSH_CHUNK 16

/**
 * struct topic_grant - a pool's submission ring, and the credit to append to it; entry lock
 * @pages: hold the &struct topic_submission, whose contents are untrusted at all times
 * @account: of the publisher that mapped it first, which pays for it
 * @owner: the only publisher that gets credit, or NULL. It remains the owner until it is freed,
 *	because one of its threads may be writing an entry whose commit will fail.
 * @renewed: credit was requested since the pool's work last ran
 * @closed: the credit is revoked, and @count is final
 * @count: of committed entries, once @closed
 * @limit: the credit
 * @class_counts: the credit of each size class
 * @sizes: during a flush, the checked size of each entry
 * @items: during a flush, the current chunk
 *
 * The ring lasts as long as its pool, so that a preempted reader never finds it unmapped.
 */
struct topic_grant {
	struct topic_pages pages;
	struct topic_account *account;
	struct topic_publisher *owner;
	bool renewed;
	bool closed;
	u32 count;
	u32 limit;
	u32 class_counts[TOPIC_SIZE_CLASSES];
	u16 sizes[TOPIC_SUBMISSION_ENTRIES];
	struct topic_item items[TOPIC_FLUSH_CHUNK];
};

#define TOPIC_GRANT_BYTES (TOPIC_SUBMISSION_SIZE + sizeof(struct topic_grant))

#endif
