// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <stdlib.h>

#include "core/participant.h"
#include "rate_participant.h"

struct rate_participant {
	struct td_handle handle;
	bool is_inherited;
};

static pthread_key_t participant_key;
static bool has_participant_key;

static void free_participant(void *value)
{
	struct rate_participant *participant = value;

	td_handle_close(&participant->handle);
	free(participant);
}

static __attribute__((constructor)) void create_participant_key(void)
{
	has_participant_key = !pthread_key_create(&participant_key, free_participant);
}

/* After dlclose(), an exiting thread must not call free_participant(). */
static __attribute__((destructor)) void delete_participant_key(void)
{
	if (has_participant_key)
		pthread_key_delete(participant_key);
}

static void mark_inherited(struct td_handle *handle)
{
	((struct rate_participant *)handle)->is_inherited = true;
}

int td_get_rate_participant(void)
{
	struct rate_participant *participant =
		has_participant_key ? pthread_getspecific(participant_key) : NULL;

	if (participant && !participant->is_inherited)
		return participant->handle.fd;
	if (!participant) {
		participant = has_participant_key ? malloc(sizeof(*participant)) : NULL;
		if (!participant || pthread_setspecific(participant_key, participant)) {
			free(participant);
			return -1;
		}
	}
	*participant = (struct rate_participant){ .handle.invalidate = mark_inherited };
	td_participant_open(&participant->handle, NULL, NULL);
	return participant->handle.fd;
}
