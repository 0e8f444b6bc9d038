// SPDX-License-Identifier: MIT
/*
 * Aeron's C client, with an exclusive publication on the IPC channel for each topic. Subscribers
 * poll their images directly, and read unfragmented messages in place.
 */
#include <sched.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include <aeron_agent.h>
#include <aeronc.h>

#include "../bench.h"

#define DIRECTORY "/dev/shm/aeron"
#define MAX_MTU 65504
#define FRAME_HEADER_SIZE 32
/* Aeron limits a message to an eighth of a term. */
#define MIN_MESSAGES_PER_TERM 8
#define MIN_TERM_SIZE (64 << 10)
/* Half of a term is the publisher's window, which must last between two cycles of the driver. */
#define MIN_STREAM_TERM_SIZE (4 << 20)
#define UNUSED_STREAM_ID INT32_MAX
#define DRIVER_POLL_US 1000
#define JOIN_POLL_US 50
#define JOIN_IDLE_SLEEP "50us"
/* Long enough for an emulated guest on a busy host. */
#define DRIVER_TIMEOUT_MS 60000
#define LIVENESS_TIMEOUT "60s"
#define UNBLOCK_TIMEOUT "90s"

struct publisher {
	const struct job *job;
	aeron_exclusive_publication_t *publications[MAX_TOPICS];
};

struct subscriber {
	unsigned int topic_count;
	aeron_subscription_t *subscriptions[MAX_TOPICS];
	aeron_image_t *images[MAX_TOPICS];
	/* NULL where every message fits in one frame. */
	aeron_image_fragment_assembler_t *assemblers[MAX_TOPICS];
	aeron_idle_strategy_func_t idle;
	void *idle_state;

	message_fn *handle;
	void *context;
	bool done;
};

static pid_t driver;
static aeron_t *client;
static unsigned int poll_interval_us = DRIVER_POLL_US;

static int check(int result, const char *operation)
{
	if (result < 0)
		errx(1, "%s: %s", operation, aeron_errmsg());
	return result;
}

/*
 * The driver is not on the data path: it advances each publisher's window and zeroes consumed
 * terms. One thread that sleeps between cycles therefore leaves the most CPU time to the clients.
 */
static pid_t start_driver(const struct job *job)
{
	driver = fork_child();
	if (!driver) {
		setenv("AERON_DIR", DIRECTORY, 1);
		setenv("AERON_THREADING_MODE", "SHARED", 1);
		setenv("AERON_SHARED_IDLE_STRATEGY", "sleep-ns", 1);
		setenv("AERON_SHARED_IDLE_STRATEGY_INIT_ARGS", "1ms", 1);
		/* The minimum, which holds every counter and saves memory and start-up time. */
		setenv("AERON_COUNTERS_BUFFER_LENGTH", "1m", 1);
		setenv("AERON_CLIENT_LIVENESS_TIMEOUT", LIVENESS_TIMEOUT, 1);
		setenv("AERON_PUBLICATION_UNBLOCK_TIMEOUT", UNBLOCK_TIMEOUT, 1);
		setenv("AERON_LOW_FILE_STORE_WARNING_THRESHOLD", "0", 1);
		exec_program(PROGRAM_AERON_DRIVER, (const char *[]){ "aeronmd", NULL });
	}
	/* Clients wait for the rest of its start-up. */
	while (access(DIRECTORY "/cnc.dat", F_OK)) {
		check_running(driver, "Aeron's media driver");
		usleep(DRIVER_POLL_US);
	}
	return driver;
}

static void stop_driver(void)
{
	kill_program(driver);
	remove_files(DIRECTORY);
}

static void connect_client(const struct job *job)
{
	bool joins = streq(job->workload, "join");
	aeron_context_t *context;

	/* By default the client's thread sleeps for 16 ms between the driver's responses. */
	if (joins) {
		poll_interval_us = JOIN_POLL_US;
		setenv("AERON_CLIENT_IDLE_SLEEP_DURATION", JOIN_IDLE_SLEEP, 1);
	}
	check(aeron_context_init(&context), "aeron_context_init");
	check(aeron_context_set_dir(context, DIRECTORY), "aeron_context_set_dir");
	check(aeron_context_set_driver_timeout_ms(context, DRIVER_TIMEOUT_MS),
	      "aeron_context_set_driver_timeout_ms");
	/* Otherwise timed rounds would take the page faults of the first pass through a log. */
	check(aeron_context_set_pre_touch_mapped_memory(context, !joins),
	      "aeron_context_set_pre_touch_mapped_memory");
	check(aeron_init(&client, context), "aeron_init");
	check(aeron_start(client), "aeron_start");
}

static int32_t get_stream_id(const char *name, unsigned int topic_id)
{
	uint16_t hash = 0;

	for (; *name; name++)
		hash = hash * 31 + *name;
	return hash * MAX_TOPICS + topic_id;
}

static size_t get_term_size(const struct job *job, size_t message_size)
{
	size_t size = job->topics > 1 ? MIN_TERM_SIZE : MIN_STREAM_TERM_SIZE;

	/* The MTU has the same limit, and must include the header for a message to stay in one frame. */
	if (message_size < MAX_MTU)
		message_size += FRAME_HEADER_SIZE;
	while (size < MAX(MIN_MESSAGES_PER_TERM, 4 * job->burst / job->topics) * message_size)
		size *= 2;
	return size;
}

static void *advertise(const struct job *job, const char *name)
{
	aeron_async_add_exclusive_publication_t *requests[MAX_TOPICS];
	struct publisher *pub = allocate_zeroed(sizeof(*pub));

	pub->job = job;
	for (unsigned int i = 0; i < job->topics; i++) {
		struct topic_spec spec = get_topic_spec(job, i);
		size_t term_size = get_term_size(job, spec.size);
		char channel[2 * NAME_SIZE];

		snprintf(channel, sizeof(channel), "aeron:ipc?term-length=%zu|mtu=%zu", term_size,
			 MIN(MAX_MTU, term_size / MIN_MESSAGES_PER_TERM));
		check(aeron_async_add_exclusive_publication(&requests[i], client, channel,
							    get_stream_id(name, spec.id)),
		      channel);
	}
	for (unsigned int i = 0; i < job->topics; i++)
		while (!check(aeron_async_add_exclusive_publication_poll(&pub->publications[i],
									 requests[i]),
			      "cannot add a publication"))
			usleep(poll_interval_us);
	return pub;
}

/* Retries while the term rotates, or until the driver has opened or advanced the window. */
static void publish(void *publisher, unsigned int topic, const void *data, size_t size)
{
	aeron_exclusive_publication_t *publication =
		((struct publisher *)publisher)->publications[topic];
	int64_t result;

	while ((result = aeron_exclusive_publication_offer(publication, data, size, NULL, NULL)) <
	       0) {
		if (result == AERON_PUBLICATION_BACK_PRESSURED ||
		    result == AERON_PUBLICATION_NOT_CONNECTED)
			sched_yield();
		else if (result != AERON_PUBLICATION_ADMIN_ACTION)
			errx(1, "offer returned %lld: %s", (long long)result, aeron_errmsg());
	}
}

static void handle_fragment(void *context, const uint8_t *data, size_t size, aeron_header_t *header)
{
	struct subscriber *sub = context;

	sub->done = sub->handle(sub->context, make_iovec(data, size));
}

/* Spinning is fastest on a dedicated CPU, but would delay other processes on a shared one. */
static const char *choose_idle_strategy(const struct job *job)
{
	if (*job->variant)
		return job->variant;
	return has_own_cpus(job) ? "noop" : "yield";
}

static aeron_async_add_subscription_t *request_subscription(int32_t stream_id)
{
	aeron_async_add_subscription_t *request;

	check(aeron_async_add_subscription(&request, client, "aeron:ipc", stream_id, NULL, NULL,
					   NULL, NULL),
	      "aeron_async_add_subscription");
	return request;
}

static aeron_subscription_t *wait_for_subscription(aeron_async_add_subscription_t *request)
{
	aeron_subscription_t *subscription;

	while (!check(aeron_async_add_subscription_poll(&subscription, request),
		      "cannot add a subscription"))
		usleep(poll_interval_us);
	return subscription;
}

static aeron_image_t *wait_for_image(aeron_subscription_t *subscription)
{
	while (!check(aeron_subscription_image_count(subscription), "cannot count images"))
		usleep(poll_interval_us);
	return aeron_subscription_image_at_index(subscription, 0);
}

static void *subscribe(const struct job *job, const char *name)
{
	aeron_async_add_subscription_t *requests[MAX_TOPICS];
	struct subscriber *sub = allocate_zeroed(sizeof(*sub));

	sub->topic_count = job->topics;
	sub->idle =
		aeron_idle_strategy_load(choose_idle_strategy(job), &sub->idle_state, NULL, NULL);
	if (!sub->idle)
		errx(2, "variant must be one of Aeron's idle strategies, not '%s'", job->variant);
	for (unsigned int i = 0; i < job->topics; i++)
		requests[i] = request_subscription(get_stream_id(name, get_topic_spec(job, i).id));
	for (unsigned int i = 0; i < job->topics; i++) {
		sub->subscriptions[i] = wait_for_subscription(requests[i]);
		sub->images[i] = wait_for_image(sub->subscriptions[i]);
		if (get_topic_spec(job, i).size > MAX_MTU - FRAME_HEADER_SIZE)
			check(aeron_image_fragment_assembler_create(&sub->assemblers[i],
								    handle_fragment, sub),
			      "cannot create a fragment assembler");
	}
	return sub;
}

static int poll_image(struct subscriber *sub, unsigned int topic)
{
	if (sub->assemblers[topic])
		return aeron_image_poll(sub->images[topic], aeron_image_fragment_assembler_handler,
					sub->assemblers[topic], MAX_BURST);
	return aeron_image_poll(sub->images[topic], handle_fragment, sub, MAX_BURST);
}

static void dispatch(void *subscriber, message_fn *handle, void *context)
{
	struct subscriber *sub = subscriber;

	sub->handle = handle;
	sub->context = context;
	while (!sub->done) {
		int fragment_count = 0;

		for (unsigned int i = 0; i < sub->topic_count; i++)
			fragment_count += check(poll_image(sub, i), "aeron_image_poll");
		sub->idle(sub->idle_state, fragment_count);
	}
}

/* Returns after the driver has handled every earlier command, and run a complete cycle. */
static void wait_for_driver_cycle(void)
{
	wait_for_subscription(request_subscription(UNUSED_STREAM_ID));
	wait_for_subscription(request_subscription(UNUSED_STREAM_ID));
}

/*
 * A new subscription starts at the slowest position that the driver knows of. The driver must
 * therefore see this one's final position and its removal, or the next join gets an old message.
 */
static void unsubscribe(void *subscriber)
{
	struct subscriber *sub = subscriber;

	wait_for_driver_cycle();
	for (unsigned int i = 0; i < sub->topic_count; i++) {
		aeron_subscription_image_release(sub->subscriptions[i], sub->images[i]);
		check(aeron_subscription_close(sub->subscriptions[i], NULL, NULL),
		      "aeron_subscription_close");
	}
	wait_for_driver_cycle();
}

/* Aeron has no loans here, because a claim cannot exceed the MTU. */
const struct transport aeron_transport = {
	.name = "aeron",
	.polls = true,
	.set_up = start_driver,
	.tear_down = stop_driver,
	.enter = connect_client,
	.advertise = advertise,
	.publish = publish,
	.subscribe = subscribe,
	.dispatch = dispatch,
	.unsubscribe = unsubscribe,
};
