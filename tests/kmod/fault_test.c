// SPDX-License-Identifier: MIT
/* Fault injection into allocations and user copies. Requires the debug kernel. */
#include <limits.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "test.h"

#define DEBUGFS "/sys/kernel/debug/"
#define TESTED_FAULT_SITES 100

/* Configures fault injection, and returns a descriptor of this thread's fail-nth file. */
static int open_fault_injector(void)
{
	check_result(write_file(DEBUGFS "failslab/ignore-gfp-wait", "N"));
	check_result(write_number(DEBUGFS "failslab/verbose", 0));
	check_result(write_file(DEBUGFS "fail_page_alloc/ignore-gfp-wait", "N"));
	check_result(write_number(DEBUGFS "fail_page_alloc/min-order", 0));
	check_result(write_number(DEBUGFS "fail_page_alloc/verbose", 0));
	check_result(write_number(DEBUGFS "fail_usercopy/verbose", 0));
	/* Prevents faults from being injected into the page faults of this program. */
	check_result(mlockall(MCL_CURRENT));
	return check_result(open("/proc/thread-self/fail-nth", O_RDWR));
}

static void set_fault(int injector, int nth)
{
	char text[16];

	check_result(pwrite(injector, text, snprintf(text, sizeof(text), "%d", nth), 0));
}

/* Cancels the fault. Returns the remaining fail-nth count, which is 0 if the fault was injected. */
static int cancel_fault(int injector)
{
	char remaining[16] = {};

	/* If the fault is injected into this pread() or pwrite(), that also cancels it. */
	if (pread(injector, remaining, sizeof(remaining) - 1, 0) < 0)
		return 1;
	require(pwrite(injector, "0", 1, 0) == 1 || errno == EFAULT);
	return parse_field(remaining, NULL);
}

/*
 * Initially @sub has two queued messages, @listener one topic, and @watch some events. @ended is a
 * subscriber whose topic was closed.
 */
struct test_state {
	int pub, sub, ended, watch, listener;
	struct loan loan;
	long published;
	long submitted; /* how many of the last @published messages have size PAGE */
	long received;
};

static char input[3][POOLED_SIZE],
	output[4 * POOLED_SIZE] __attribute__((aligned(TOPIC_RECORD_ALIGN)));

static uint32_t get_payload_size(long tag)
{
	return tag % 2 ? POOLED_SIZE : INLINE_SIZE;
}

static const char *make_payload(long tag)
{
	fill_payload(input[tag % 3], get_payload_size(tag), tag);
	return input[tag % 3];
}

/* Closes @fd and returns 0, or returns @fd if it is an error. */
static int close_if_open(int fd)
{
	return fd < 0 ? fd : close(fd);
}

static int create_topic(struct test_state *state)
{
	struct topic_create args = make_create_args(OPTIONS("u", .contract.history = 2));

	args.schema = (uintptr_t)make_payload(state->published);
	args.schema_size = INLINE_SIZE;
	return close_if_open(try_ioctl(get_device_fd(), TOPIC_IOC_CREATE, &args));
}

static int join_topic(struct test_state *state)
{
	(void)state;
	return close_if_open(try_create_publisher("t"));
}

static int subscribe_with_history(struct test_state *state)
{
	(void)state;
	return close_if_open(try_create_subscriber("t", .queue = { .depth = 1, .history = 1 }));
}

static int subscribe_before_create(struct test_state *state)
{
	(void)state;
	return close_if_open(try_create_subscriber("u", .queue.depth = 1));
}

static int reattach_to_topic(struct test_state *state)
{
	return try_ioctl(state->ended, TOPIC_IOC_REATTACH, 0);
}

static int create_watch(struct test_state *state)
{
	(void)state;
	return close_if_open(try_ioctl(get_device_fd(), TOPIC_IOC_WATCH, &(struct topic_filter){}));
}

static int open_listener(struct test_state *state)
{
	(void)state;
	struct topic_listen args = { .queue.depth = 1, .backlog = 1 };

	return close_if_open(try_ioctl(get_device_fd(), TOPIC_IOC_LISTEN, &args));
}

static int accept_topic(struct test_state *state)
{
	return close_if_open(try_ioctl(state->listener, TOPIC_IOC_ACCEPT, 0));
}

static int write_message(struct test_state *state)
{
	long tag = state->published + 1,
	     ret = to_negative_errno(write(state->pub, make_payload(tag), get_payload_size(tag)));

	state->published += ret > 0;
	return ret;
}

static int write_vector(struct test_state *state)
{
	char *payload = (char *)make_payload(state->published + 1);
	struct iovec parts[] = { { payload, 1 },
				 { payload + 1, get_payload_size(state->published + 1) - 1 } };
	long ret = to_negative_errno(writev(state->pub, parts, 2));

	state->published += ret > 0;
	return ret;
}

/* Passes an extended argument, because only that copy path supports fault injection. */
static int publish_batch(struct test_state *state)
{
	struct topic_message messages[3];
	struct topic_publish args[2] = { { (uintptr_t)messages, .count = 3 } };
	int ret;

	for (long i = 0, tag = state->published + 1; i < 3; i++, tag++)
		messages[i] = (struct topic_message){ (uintptr_t)make_payload(tag), 0,
						      get_payload_size(tag), 0 };
	ret = try_ioctl(state->pub, TOPIC_IOC_PUBLISH + (sizeof(*args) << _IOC_SIZESHIFT), args);
	state->published += ret > 0 ? ret : 0;
	return ret;
}

static int borrow_buffer(struct test_state *state)
{
	return try_acquire_loan(state->pub, POOLED_SIZE, &state->loan);
}

static int populate_pool(struct test_state *state)
{
	return try_populate(state->pub, POOLED_SIZE, 2);
}

/* An address far from other mappings, so that mmap() must allocate page tables. */
#define DISTANT_ADDRESS ((void *)(1UL << (sizeof(long) == 8 ? 44 : 29)))

static int map_queue(struct test_state *state)
{
	void *ring =
		mmap(DISTANT_ADDRESS, PAGE, PROT_READ, MAP_SHARED, state->sub, TOPIC_MMAP_RING);

	return ring == MAP_FAILED ? -errno : munmap(ring, PAGE);
}

static int fault_in_pool(struct test_state *state)
{
	char *pool =
		mmap(DISTANT_ADDRESS, PAGE, PROT_READ, MAP_SHARED, state->sub, TOPIC_MMAP_POOL);
	int ret;

	if (pool == MAP_FAILED)
		return -errno;
	ret = to_negative_errno(madvise(pool, PAGE, MADV_POPULATE_READ));
	require(ret || is_payload_valid(pool, PAGE, 1));
	check_result(munmap(pool, PAGE));
	return ret;
}

static int map_submission(struct test_state *state)
{
	void *ring = mmap(DISTANT_ADDRESS, TOPIC_SUBMISSION_SIZE, PROT_READ | PROT_WRITE,
			  MAP_SHARED, state->pub, TOPIC_MMAP_SUBMISSION);

	return ring == MAP_FAILED ? -errno : munmap(ring, TOPIC_SUBMISSION_SIZE);
}

/* Uses up one credit, for which the pool must grow. Its entries are flushed by the next call. */
static int submit_entries(struct test_state *state)
{
	struct submitter submitter;
	int ret = try_init_submitter(&submitter, state->pub);

	if (ret)
		return ret;
	ret = request_credit(&submitter, PAGE);
	while (submit_entry(&submitter, state->published + 1, PAGE)) {
		state->published++;
		state->submitted++;
	}
	unmap_submitter(&submitter);
	/* A pool that cannot grow gives no credit, which is not an error. */
	return ret == -EAGAIN ? 0 : ret;
}

static int read_messages(struct test_state *state)
{
	long ret = to_negative_errno(read(state->sub, output, sizeof(output)));

	for (long done = 0; done < ret;) {
		const struct topic_slot *slot = (void *)(output + done);
		long tag = ++state->received;
		uint32_t size =
			tag > state->published - state->submitted ? PAGE : get_payload_size(tag);

		require(slot->record.sequence == tag - 1 && slot->record.size == size);
		require(is_payload_valid(slot->payload, size, tag));
		done += get_record_size(size);
	}
	return ret;
}

static int read_event(struct test_state *state)
{
	long ret = to_negative_errno(read(state->watch, output, sizeof(struct topic_event)));

	require(ret < 0 || ((struct topic_event *)output)->kind == TOPIC_EVENT_CREATED);
	return ret;
}

static int wait_for_message(struct test_state *state)
{
	return try_ioctl(state->sub, TOPIC_IOC_WAIT, &(uint64_t){ 0 });
}

static int describe_topic(struct test_state *state)
{
	struct topic_describe args = { .schema = (uintptr_t)output, .schema_size = INLINE_SIZE };

	return try_ioctl(state->sub, TOPIC_IOC_DESCRIBE, &args);
}

static int list_entries(unsigned long command)
{
	struct topic_list args = { .filter.prefix.name = "t",
				   .entries = (uintptr_t)output,
				   .count = 2,
				   .entry_size = sizeof(struct topic_info) };

	return try_ioctl(get_device_fd(), command, &args);
}

static int list_topics_and_endpoints(struct test_state *state)
{
	(void)state;
	int ret = list_entries(TOPIC_IOC_LIST_TOPICS);

	return ret < 0 ? ret : list_entries(TOPIC_IOC_LIST_ENDPOINTS);
}

static int query_status(struct test_state *state)
{
	return try_ioctl(get_device_fd(), TOPIC_IOC_LIMITS, output)    ?:
		       try_ioctl(state->sub, TOPIC_IOC_STATUS, output) ?:
		       try_ioctl(state->sub, TOPIC_IOC_PEERS, output);
}

/* Closes each of the @count results in @fds that is a descriptor, and returns @ret. */
static int close_all(const int *fds, int count, int ret)
{
	for (int i = 0; i < count; i++)
		close_if_open(fds[i]);
	return ret;
}

/* Unlike try_create_subscriber(), makes no call that cannot return an injected fault. */
static int try_subscribe(const struct options *options)
{
	struct topic_subscribe args = make_subscribe_args(options);

	return try_ioctl(get_device_fd(), TOPIC_IOC_SUBSCRIBE, &args);
}

static int join_new_group(struct test_state *state)
{
	(void)state;
	return close_if_open(
		try_subscribe(OPTIONS("t", .group = "g", .queue = { .depth = 1, .history = 1 })));
}

static int exchange_call(int server, int client)
{
	struct topic_call call = { .id = 1,
				   .data = (uintptr_t)input,
				   .size = 2 * TOPIC_INLINE_SIZE };
	struct topic_serve reply = { .data = (uintptr_t)input, .size = POOLED_SIZE };
	struct topic_call_loan loan = { .size = 1 };
	struct topic_request request;
	int ret = try_ioctl(client, TOPIC_IOC_CALL, &call) ?: try_take_request(server, &request);

	if (ret)
		return ret;
	reply.id = loan.id = request.id;
	return close_if_open(try_ioctl(server, TOPIC_IOC_OPEN_POOL, &request.id)) ?:
		       try_ioctl(server, TOPIC_IOC_BORROW, &loan)		  ?:
		       try_ioctl(server, TOPIC_IOC_SERVE, &reply);
}

static int call_and_reply(struct test_state *state)
{
	(void)state;
	int fds[] = { try_create_server("s"),
		      try_subscribe(OPTIONS("s", .contract.service = 1, .queue.depth = 1)) };

	if (fds[0] < 0 || fds[1] < 0)
		return close_all(fds, 2, fds[0] < 0 ? fds[0] : fds[1]);
	return close_all(fds, 2, exchange_call(fds[0], fds[1]));
}

static int dmabuf;

static int exchange_frame(int pub, int sub)
{
	struct topic_open_plane plane = { .ticket = 1 };
	uint64_t idle;
	int ret = try_ioctl(pub, TOPIC_IOC_REGISTER_DMABUF, dmabuf) ?:
			  try_publish_frame(pub, 1, 0, NULL);

	ret = ret ?: to_negative_errno(read(sub, output, sizeof(output)));
	if (ret < 0)
		return ret;
	return close_if_open(try_ioctl(sub, TOPIC_IOC_OPEN_PLANE, &plane)) ?:
		       try_ioctl(pub, TOPIC_IOC_RECLAIM, &idle);
}

static int publish_and_open_frame(struct test_state *state)
{
	(void)state;
	int fds[] = { try_create_publisher("f"),
		      try_subscribe(
			      OPTIONS("f", .queue.depth = 1,
				      .queue.flags = TOPIC_SUB_BY_REFERENCE | TOPIC_SUB_DMABUFS)) };

	if (fds[0] < 0 || fds[1] < 0)
		return close_all(fds, 2, fds[0] < 0 ? fds[0] : fds[1]);
	return close_all(fds, 2, exchange_frame(fds[0], fds[1]));
}

#define OPERATION(function) { #function, function }

static const struct operation {
	const char *name;
	int (*run)(struct test_state *state);
} operations[] = {
	OPERATION(create_topic),
	OPERATION(join_topic),
	OPERATION(subscribe_with_history),
	OPERATION(subscribe_before_create),
	OPERATION(reattach_to_topic),
	OPERATION(create_watch),
	OPERATION(open_listener),
	OPERATION(accept_topic),
	OPERATION(write_message),
	OPERATION(write_vector),
	OPERATION(publish_batch),
	OPERATION(borrow_buffer),
	OPERATION(populate_pool),
	OPERATION(map_queue),
	OPERATION(fault_in_pool),
	OPERATION(map_submission),
	OPERATION(submit_entries),
	OPERATION(read_messages),
	OPERATION(read_event),
	OPERATION(wait_for_message),
	OPERATION(describe_topic),
	OPERATION(list_topics_and_endpoints),
	OPERATION(query_status),
	OPERATION(join_new_group),
	OPERATION(call_and_reply),
	OPERATION(publish_and_open_frame),
};

static struct test_state create_state(void)
{
	struct topic_listen args = { .filter.prefix.name = "t", .queue.depth = 1, .backlog = 1 };
	struct test_state state = { .ended = create_subscriber("t", .queue.depth = 1),
				    .pub = create_publisher("t") };

	check_result(try_ioctl(state.pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	close(state.pub);
	state.watch = open_watch("t");
	state.pub = create_publisher("t", .contract = { .multi_publisher = 1, .history = 1 });
	state.sub = create_subscriber("t", .queue.depth = 8);
	state.listener = check_result(try_ioctl(get_device_fd(), TOPIC_IOC_LISTEN, &args));
	check_result(fcntl(state.listener, F_SETFL, O_NONBLOCK));
	check_result(write_message(&state));
	check_result(write_message(&state));
	return state;
}

/* Checks that each published message is received once, and that closing @state frees all memory. */
static bool verify_and_destroy(struct test_state *state)
{
	const int fds[] = { state->ended, state->watch, state->listener };
	struct topic_info info = get_topic_info(state->pub);
	/* The submission ring stays charged while a publisher has the topic's pool. */
	bool has_ring = !try_map(state->sub, TOPIC_MMAP_SUBMISSION, PAGE, PROT_READ, MAP_SHARED);
	static uint64_t baseline_bytes[2];

	while (read_messages(state) > 0)
		;
	require(state->received == state->published && info.messages == state->published);
	require(has_counts(state->sub, &(struct topic_status){ .received = state->received }));
	require(get_status(state->pub).held == !!state->loan.id);
	require(info.publishers == 1);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		check_result(close(fds[i]));

	/* A closed topic retains only buffers that are in use or leaked. */
	require(!state->loan.id || !try_ioctl(state->pub, TOPIC_IOC_CANCEL_LOAN, state->loan.id));
	check_result(try_ioctl(state->pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	check_result(close(state->sub));
	baseline_bytes[has_ring] = baseline_bytes[has_ring] ?: get_limits().quota_used;
	if (get_limits().quota_used != baseline_bytes[has_ring])
		return false;
	check_result(close(state->pub));
	return !get_limits().quota_used && !list_topics("", &info, 1);
}

#define for_each_operation(op)                                                                  \
	for (const struct operation *op = operations; op < operations + ARRAY_SIZE(operations); \
	     op++)

TEST(each_allocation_and_copy_of_each_call_can_fail_and_the_call_be_repeated)
{
	int injector = open_fault_injector(), faults = 0, errors = 0;
	long references;

	dmabuf = create_dmabuf();
	references = count_dmabuf_references(dmabuf);
	get_device_fd();
	set_fs_credentials(ALICE, ALICE);
	for_each_operation(op) {
		bool was_injected = true;

		for (int nth = 1; was_injected; nth++) {
			struct test_state state = create_state();
			int ret;

			set_fault(injector, nth);
			ret = op->run(&state);
			was_injected = !cancel_fault(injector);
			faults += was_injected;
			errors += ret < 0;

			ASSERT_TRUE(ret >= 0 ||
				    (was_injected && (ret == -ENOMEM || ret == -EFAULT)))
			TH_LOG("%s returned %d at fault %d", op->name, ret, nth);
			ASSERT_TRUE((ret >= 0 || op->run(&state) >= 0) &&
				    verify_and_destroy(&state))
			TH_LOG("after fault %d of %s", nth, op->name);
		}
	}
	TH_LOG("%d faults caused %d errors", faults, errors);
	EXPECT_LT(ARRAY_SIZE(operations), errors);
	EXPECT_EQ(references, count_dmabuf_references(dmabuf));
}

FIXTURE(quota)
{
	long saved_mib;
};

FIXTURE_SETUP(quota)
{
	self->saved_mib = get_limits().quota / MIB;
}

FIXTURE_TEARDOWN_PARENT(quota)
{
	check_result(write_number(PARAMETER_DIRECTORY "quota_mib", self->saved_mib));
}

TEST_F(quota, each_call_at_the_quota_works_or_is_refused_and_can_be_repeated)
{
	int refusals = 0;

	dmabuf = create_dmabuf();
	for_each_operation(op) {
		struct test_state state = create_state();
		int ret;

		check_result(write_number(PARAMETER_DIRECTORY "quota_mib", 0));
		ret = op->run(&state);
		check_result(write_number(PARAMETER_DIRECTORY "quota_mib", self->saved_mib));
		refusals += ret < 0;

		ASSERT_TRUE(ret >= 0 || ret == -EDQUOT || ret == -ENOSPC)
		TH_LOG("%s returned %d", op->name, ret);
		ASSERT_TRUE((ret >= 0 || op->run(&state) >= 0) && verify_and_destroy(&state))
		TH_LOG("after %s", op->name);
	}
	EXPECT_EQ(16, refusals);
}

FIXTURE(load){};

FIXTURE_VARIANT(load)
{
	const char *module;
	const char *parameters;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(load, core) { "topicdev", "" };
FIXTURE_VARIANT_ADD(load, driver) { "topic_relay", "check_refusals=0" };
/* clang-format on */

FIXTURE_SETUP(load)
{
	close_device();
	try_unload_module(variant->module);
}

FIXTURE_TEARDOWN_PARENT(load)
{
	try_unload_module(variant->module);
	unload_topicdev();
	EXPECT_EQ(0, system("load-topicdev")); /* NOLINT(bugprone-command-processor) */
}

/* The module's init function runs last, so its allocations are among the last fault sites. */
TEST_F(load, each_step_of_initialisation_can_fail_cleanly)
{
	int file = open_module(variant->module), failures = 0, site_count = 0, injector;
	size_t size = check_result(lseek(file, 0, SEEK_END));
	void *image = map_shared(file, 0, size, PROT_READ);
	bool is_core = !strcmp(variant->module, "topicdev");

	injector = open_fault_injector();
	/* The first load has additional fault sites, so count those of the second. */
	for (int i = 0; i < 2; i++) {
		set_fault(injector, INT_MAX);
		check_result(syscall(SYS_init_module, image, size, variant->parameters));
		site_count = INT_MAX - cancel_fault(injector);
		ASSERT_EQ(0, try_unload_module(variant->module));
	}

	for (int nth = site_count; nth > site_count - TESTED_FAULT_SITES; nth--) {
		int ret;

		set_fault(injector, nth);
		ret = to_negative_errno(syscall(SYS_init_module, image, size, variant->parameters));
		cancel_fault(injector);
		if (ret) {
			failures++;
			ASSERT_EQ(-ENOENT, try_unload_module(variant->module));
			ASSERT_TRUE(is_core ? access("/dev/topic", F_OK) :
					      !get_limits().quota_used);
		} else {
			ASSERT_EQ(0, try_unload_module(variant->module));
		}
	}
	EXPECT_LT(0, failures);
}

TEST_HARNESS_MAIN
