// SPDX-License-Identifier: MIT
/*
 * The sequence of rounds in a run: one round that checks every byte, the warm-up rounds, the timed
 * rounds, and a final round that checks every byte.
 */
#include "payload.h"

#define NS_PER_MS 1000000ULL
#define MIN_WARM_UP_ROUNDS 3

/* Returns false after the final round. */
bool start_next_round(struct round_state *rounds)
{
	struct run *run = rounds->run;
	const struct job *job = &run->job;

	if (run->last_round)
		return false;

	if (rounds->count == 0) {
		run->stride = WORD_SIZE;
	} else if (rounds->count == 1) {
		run->stride = job->stride;
		rounds->phase_end_ns = rounds->round_end_ns + job->duration_ms * NS_PER_MS / 4;
	} else if (!rounds->timed) {
		rounds->timed = rounds->count >= MIN_WARM_UP_ROUNDS &&
				rounds->round_end_ns >= rounds->phase_end_ns;
		if (rounds->timed) {
			rounds->phase_end_ns = rounds->round_end_ns + job->duration_ms * NS_PER_MS;
			run->syscall_count = -read_syscall_counter();
		}
	} else if (run->sample_count == job->max_samples ||
		   (run->sample_count >= job->min_samples &&
		    rounds->round_end_ns >= rounds->phase_end_ns)) {
		run->syscall_count += read_syscall_counter();
		rounds->timed = false;
		run->stride = WORD_SIZE;
		run->last_round = true;
	}
	rounds->count++;
	return true;
}

void record_sample(struct round_state *rounds, uint64_t start_ns, uint64_t end_ns)
{
	struct run *run = rounds->run;

	rounds->round_end_ns = end_ns;
	if (rounds->timed)
		run->samples[run->sample_count++] = end_ns - start_ns;
}
