// SPDX-License-Identifier: MIT
/*
 * Decides when a publisher requests credit. A request costs a system call, which is worthwhile only
 * if more messages follow before a subscriber sleeps. If the subscribers sleep between messages, the
 * publisher backs off exponentially and never maps the submission ring.
 */
#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "credit.h"

/* A topic with only a few messages does not need a submission ring. */
#define INITIAL_SKIP_COUNT 2
#define PROBES_BEFORE_MAPPING 3

#define MAX_BACKOFF 64

/* A credit that covered fewer messages than this saved no system call. */
#define MIN_USEFUL_COUNT 2

void td_credit_init(struct td_credit *credit, const struct topic_contract *contract)
{
	uint32_t max_size = TOPIC_SUBMISSION_MAX_SIZE;

	if (contract->max_size && contract->max_size < max_size)
		max_size = contract->max_size;
	/* With a fixed size above the maximum, the kernel refuses the credit. */
	credit->min_size = contract->fixed_size < max_size ? contract->fixed_size : max_size;
	credit->size_range = max_size - credit->min_size;
	credit->skip_count = INITIAL_SKIP_COUNT;
}

void td_credit_destroy(struct td_credit *credit)
{
	if (credit->ring)
		munmap(credit->ring, sizeof(*credit->ring));
}

/* The child has no mapping. Holding the lock forces a system call, which fails with EBADF. */
void td_credit_invalidate_after_fork(struct td_credit *credit)
{
	credit->ring = NULL;
	credit->locked = true;
}

/* On failure, the publisher continues to use system calls. */
static void map_ring(struct td_credit *credit, int fd)
{
	void *ring = mmap(NULL, sizeof(*credit->ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			  TOPIC_MMAP_SUBMISSION);

	credit->ring = ring == MAP_FAILED ? NULL : ring;
}

void td_credit_populate(struct td_credit *credit, int fd)
{
	if (!td_credit_try_lock(credit))
		return;
	if (!credit->ring)
		map_ring(credit, fd);
	td_credit_unlock(credit);
}

int td_credit_request(struct td_credit *credit, int fd, uint32_t size)
{
	int saved_errno = errno, error = 0;

	credit->granted = (struct topic_credit){ .size = size };
	credit->count = 0;
	credit->offset = 0;
	if (ioctl(fd, TOPIC_IOC_GET_CREDIT, &credit->granted))
		error = errno;
	/* The ring exists, because an earlier publisher mapped it, but this one has not. */
	else if (!credit->ring)
		error = ENXIO;
	if (error)
		credit->granted.count = 0;
	errno = saved_errno;
	return error;
}

static enum td_credit_action back_off(struct td_credit *credit)
{
	credit->backoff = credit->backoff < MAX_BACKOFF / 2 ? 2 * credit->backoff + 1 : MAX_BACKOFF;
	credit->probe_count = 0;
	store_relaxed(&credit->skip_count, credit->backoff - 1);
	return TD_CREDIT_SYSCALL;
}

/* Mapping allocates, so a real-time thread does it only in topicdev_publisher_populate(). */
static bool is_realtime_thread(void)
{
	int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;

	return policy != SCHED_OTHER && policy != SCHED_BATCH && policy != SCHED_IDLE;
}

int td_credit_request_or_map(struct td_credit *credit, int fd, uint32_t size)
{
	int error = td_credit_request(credit, fd, size);

	if (error != ENXIO || is_realtime_thread())
		return error;
	map_ring(credit, fd);
	return credit->ring ? td_credit_request(credit, fd, size) : error;
}

enum td_credit_action td_credit_renew(struct td_credit *credit, int fd, uint32_t size)
{
	int error;

	if (credit->granted.count) {
		bool revoked = !td_credit_is_open(credit);
		bool useful = credit->count >= MIN_USEFUL_COUNT;

		credit->granted.count = 0;
		if (useful) {
			credit->backoff = 0;
			if (revoked)
				return TD_CREDIT_SYSCALL_AND_REQUEST;
			credit->probe_count = 0;
		} else if (revoked || credit->probe_count++ >= TOPIC_SIZE_CLASSES) {
			return back_off(credit);
		}
	}

	if (credit->ring || ++credit->probe_count >= PROBES_BEFORE_MAPPING) {
		error = td_credit_request_or_map(credit, fd, size);
	} else {
		error = td_credit_request(credit, fd, size);
		if (error == ENXIO)
			return TD_CREDIT_SYSCALL;
	}
	return error ? back_off(credit) : TD_CREDIT_APPEND;
}
