// SPDX-License-Identifier: MIT
/* The driving side of a lockstep session. */
#include <stdlib.h>
#include <string.h>

#include <topicdev/lockstep.h>

#include "address.h"
#include "base/error.h"
#include "device.h"
#include "participant.h"

/* The kernel cannot wake the caller when a thread exits in its turn, or begins to poll. */
#define RECHECK_INTERVAL_NS 20000000

struct topicdev_lockstep {
	struct td_handle handle;
};

int topicdev_lockstep_open(struct topicdev_lockstep **session, const char *domain,
			   uint64_t start_ns, uint64_t unix_start_ns)
{
	struct topic_open_session args = { .start_ns = start_ns,
					   .unix_offset_ns = (int64_t)(unix_start_ns - start_ns) };
	int ret = td_set_domain(args.domain, domain);

	*session = NULL;
	if (ret)
		return ret;
	*session = calloc(1, sizeof(**session));
	if (!*session)
		return td_fail_no_memory();
	(*session)->handle.fd = -1;
	ret = td_handle_open_nonblocking(&(*session)->handle, TOPIC_IOC_OPEN_SESSION, &args,
					 "begin a lockstep session");
	if (ret) {
		free(*session);
		*session = NULL;
	}
	if (ret == -EBUSY)
		return td_fail(EBUSY, "the domain '%s' already has a lockstep session",
			       args.domain);
	return ret;
}

int topicdev_lockstep_step(struct topicdev_lockstep *session, uint64_t time_ns, int64_t timeout_ns,
			   struct topicdev_step *step)
{
	struct topic_step args;
	int ret;

	do {
		bool is_last_wait = timeout_ns >= 0 && timeout_ns <= RECHECK_INTERVAL_NS;

		args = (struct topic_step){
			.time_ns = time_ns,
			.timeout_ns = is_last_wait ? timeout_ns : RECHECK_INTERVAL_NS,
		};
		ret = td_ioctl(session->handle.fd, TOPIC_IOC_STEP, (uintptr_t)&args,
			       "step the lockstep session", NULL);
		if (timeout_ns > 0)
			timeout_ns -= (int64_t)args.timeout_ns;
	} while (ret >= TOPIC_STEP_IN_TURN && timeout_ns && time_ns);
	if (ret == -EMLINK)
		return td_fail(
			EMLINK,
			"the lockstep session has more than %d subscribers, nodes and rate loops",
			TOPIC_MAX_PARTICIPANTS);
	if (ret < 0)
		return ret;

	*step = (struct topicdev_step){ .time_ns = args.time_ns,
					.subscriber_count = args.subscriber_count,
					.generation = args.generation,
					.pid = (int32_t)args.participant.pid,
					.exit_status = args.participant.exit_status };
	memcpy(step->topic, args.participant.topic, sizeof(step->topic));
	memcpy(step->name, args.participant.label.name, sizeof(step->name));
	memcpy(step->node, args.participant.label.node, sizeof(step->node));
	return ret;
}

uint64_t topicdev_lockstep_get_session_id(void)
{
	struct topic_session_clock clock;

	return td_read_process_session_clock(&clock) ? clock.session_id : 0;
}

void topicdev_lockstep_close(struct topicdev_lockstep *session)
{
	if (session)
		td_device_close_handle(&session->handle);
	free(session);
}
