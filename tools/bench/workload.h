/* SPDX-License-Identifier: MIT */
/* The workloads, and the steps that they share. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "bench.h"

/* Each start_*() function spawns the processes of its workload and returns without waiting. */
void start_bursts(struct run *run);
void start_round_trip(struct run *run);
void start_calls(struct run *run);
void start_dmabuf(struct run *run);
void start_join(struct run *run);
void start_growth(struct run *run);
void start_memory(struct run *run);
void start_robot(struct run *run);

void configure_robot(struct job *job);

static inline void enter_transport(const struct run *run, const struct job *job)
{
	if (run->transport->enter)
		run->transport->enter(job);
}

static inline void leave_transport(const struct run *run, void *publisher, void *subscriber)
{
	const struct transport *transport = run->transport;

	if (subscriber && transport->unsubscribe)
		transport->unsubscribe(subscriber);
	if (publisher && transport->unadvertise)
		transport->unadvertise(publisher);
	if (transport->leave)
		transport->leave();
}

static inline void wait_for_subscribers(const struct run *run, void *publisher,
					unsigned int join_count)
{
	if (run->transport->wait_for_subscribers)
		run->transport->wait_for_subscribers(publisher, join_count);
}

/* Inlined together with @handle, so that a transport with receive() pays for no extra call. */
static __always_inline void receive_until(const struct transport *transport, void *subscriber,
					  message_fn *handle, void *context)
{
	struct iovec (*receive)(void *subscriber) = transport->receive;

	if (receive)
		while (!handle(context, receive(subscriber)))
			;
	else
		transport->dispatch(subscriber, handle, context);
}

/*
 * receive_until() for a small @state. The loop works on a copy whose address does not escape, so
 * the compiler keeps it in registers and the harness adds the fewest instructions to a message.
 */
#define receive_with_state(transport, subscriber, handle, state)                        \
	do {                                                                            \
		auto receive = (transport)->receive;                                    \
                                                                                        \
		if (__builtin_expect(!!receive, 1))                                     \
			for (auto copy = (state); !handle(&copy, receive(subscriber));) \
				;                                                       \
		else                                                                    \
			(transport)->dispatch(subscriber, handle, &(state));            \
	} while (0)

#endif
