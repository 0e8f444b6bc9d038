// SPDX-License-Identifier: MIT
/*
 * feeder PATTERN SIZE COUNT: publishes COUNT messages as fast as a recorder accepts them, then
 * prints the start time. The messages are successive SIZE-byte chunks of the file PATTERN, each with
 * its sequence number in the first 8 bytes.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include <topicdev.h>

#define TOPIC "bench"
#define BURST 128
#define FRAME_BUFFERS 4
#define BACKOFF_US 500

static struct topicdev_publisher *publisher;
static char *pattern;
static size_t pattern_size, size;

static int check_result(int result)
{
	if (result < 0)
		errx(1, "%s", topicdev_last_error());
	return result;
}

static uint64_t get_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

/* A recorder never blocks a publisher, so poll until its queue has @required free entries. */
static uint64_t wait_for_capacity(uint64_t required, uint64_t max_depth)
{
	for (;; usleep(BACKOFF_US)) {
		struct topicdev_status *endpoints;
		int count = check_result(topicdev_endpoints(NULL, TOPIC, &endpoints));
		uint64_t capacity = UINT64_MAX;

		for (const struct topicdev_status *entry = endpoints; entry < endpoints + count;
		     entry++) {
			uint64_t depth = MIN(entry->depth, max_depth);

			if (entry->role == TOPICDEV_SUBSCRIBER)
				capacity = depth - MIN(depth, entry->queued + entry->held);
		}
		free(endpoints);
		if (capacity >= required)
			return capacity;
	}
}

static uint64_t feed_bursts(uint64_t count)
{
	struct topicdev_outgoing burst[BURST] = {};
	uint64_t start_ns = get_time_ns(), capacity = 0;

	for (uint64_t number = 0; number < count;) {
		size_t length = MIN(BURST, count - number);

		for (size_t i = 0; i < length; i++, number++) {
			char *chunk = pattern + number * size % pattern_size;

			burst[i].data = memcpy(chunk, &number, sizeof(number));
			burst[i].size = size;
		}
		if (capacity < length)
			capacity = wait_for_capacity(length, UINT64_MAX);
		capacity -= check_result(topicdev_publish_batch(publisher, burst, length, 0, NULL));
	}
	return start_ns;
}

/* Simulates a camera, which fills its buffers without using the CPU. */
static uint64_t feed_frames(uint64_t count)
{
	struct topicdev_loan *loans[FRAME_BUFFERS + 1], *loan;
	uint64_t start_ns;

	for (int i = 0; i <= FRAME_BUFFERS; i++) {
		check_result(topicdev_borrow(publisher, size, &loans[i]));
		memcpy(loans[i]->data, pattern, size);
	}
	for (int i = 0; i <= FRAME_BUFFERS; i++)
		topicdev_cancel(loans[i]);

	start_ns = get_time_ns();
	for (uint64_t number = 0; number < count; number++) {
		wait_for_capacity(1, FRAME_BUFFERS);
		check_result(topicdev_borrow(publisher, size, &loan));
		memcpy(loan->data, &number, sizeof(number));
		check_result(topicdev_commit(loan, size, NULL));
	}
	return start_ns;
}

int main(int argc, char **argv)
{
	uint64_t count;
	int fd;

	if (argc != 4)
		errx(2, "usage: feeder PATTERN SIZE COUNT");
	size = strtoul(argv[2], NULL, 10);
	count = strtoull(argv[3], NULL, 10);
	fd = open(argv[1], O_RDONLY);
	if (fd < 0)
		err(1, "%s", argv[1]);
	pattern_size = lseek(fd, 0, SEEK_END);
	pattern =
		mmap(NULL, pattern_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	if (pattern == MAP_FAILED)
		err(1, "%s", argv[1]);

	check_result(topicdev_publisher_open(&publisher, TOPIC, NULL));
	printf("%" PRIu64 "\n", size == pattern_size ? feed_frames(count) : feed_bursts(count));
	fflush(stdout);
	topicdev_publisher_close(publisher);
	return 0;
}
