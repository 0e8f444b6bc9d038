// SPDX-License-Identifier: MIT
/*
 * A randomized test with an unprivileged client that violates the ABI's rules: invalid arguments in
 * any order, garbage in its cursors and submission rings, writes to read-only mappings, and a
 * signal every 2 ms. Two processes share its descriptors. Environment: SEED and CALLS.
 *
 * The client writes only FILL_BYTE to payloads, so any other nonzero byte in its topics is an
 * information leak.
 */
#include <grp.h>
#include <setjmp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/uio.h>

#include "isolation_fixture.h"

#define FILL_BYTE 0x5a
#define BUFFER_SIZE (16 * PAGE)
#define CALLS_PER_CLIENT 20000
#define KERNEL_ADDRESS 0xffffffff81000000

enum kind {
	DEVICE,
	PUBLISHER,
	SUBSCRIBER,
	WATCH,
	LISTENER,
	SERVER,
	CLIENT,
	KIND_COUNT
};

/* An @fd of 0 marks an unused handle. */
struct handle {
	int fd;
	bool is_bob_topic;
};

struct mapping {
	char *start;
	size_t size;
	uint64_t offset;
	int fd; /* the mapped descriptor, which may since have been closed or reused */
	bool is_bob_topic;
	bool may_write;
};

/* @succeeded and @failed are indexed by ioctl number. */
struct counters {
	long calls;
	long submissions;
	long succeeded[256];
	long failed[256];
};

union args {
	struct topic_create create;
	struct topic_subscribe subscribe;
	struct topic_list list;
	struct topic_filter filter;
	struct topic_listen listen;
	struct topic_describe describe;
	struct topic_status status;
	struct topic_publish publish;
	struct topic_populate populate;
	struct topic_credit credit;
	struct topic_publish_frame frame;
	struct topic_open_plane plane;
	struct topic_call call;
	struct topic_serve serve;
	struct topic_call_loan loan;
	uint64_t id;
	uint64_t deadline_ns;
	uint32_t words[PAGE / sizeof(uint32_t)];
};

static struct counters *counters;
static struct handle handles[KIND_COUNT][4];
static struct mapping mappings[8];
static long calls;
static int dmabuf;
static struct topic_request last_request;
static int last_server;
static struct topic_open_plane last_plane;
static int last_frame_reader;
static sigjmp_buf after_fault;
static volatile bool may_fault;

/* Each buffer is followed by a guard page. @input is read-only and contains FILL_BYTE. */
static char *input, *output;
static union args *args;

static uint32_t get_boundary_value(void)
{
	static const uint32_t edges[] = { 0, 64, 80, PAGE, 64 * KIB, 64 * MIB, INT32_MAX, ~0U };

	if (get_random(4))
		return *PICK_RANDOM(edges) + get_random(3) - 1;
	return get_random(2) ? 1U << get_random(32) : get_random(INT32_MAX) * 2 + 1;
}

/* Returns a number below @limit, or occasionally a boundary value. */
static uint32_t get_fuzzed_number(uint32_t limit)
{
	return get_random(40) ? get_random(limit) : get_boundary_value();
}

/* Returns @value one time in eight, and otherwise 0. */
static uint32_t pick_rarely(uint32_t value)
{
	return get_random(8) ? 0 : value;
}

static uint32_t get_random_size(void)
{
	return get_fuzzed_number(get_random(4) ? 2 * TOPIC_INLINE_SIZE :
				 get_random(8) ? POOLED_SIZE :
						 BUFFER_SIZE);
}

/* Returns @area, or occasionally a bad pointer that cannot overwrite this program's own data. */
static uint64_t get_fuzzed_pointer(const void *area, size_t size)
{
	const uint64_t bad_pointers[] = { 0, ~0ULL, KERNEL_ADDRESS, (uintptr_t)input,
					  (uintptr_t)area + size -
						  get_random(16) * TOPIC_RECORD_ALIGN };

	return get_random(24) ? (uintptr_t)area : *PICK_RANDOM(bad_pointers);
}

/* Counts a call, and aborts on an errno that would indicate a bug in the module or in this test. */
static long check_call(long result)
{
	static const int errors[] = { E2BIG,  EACCES,	  EAGAIN,     EBUSY,	EDQUOT,
				      EEXIST, EFAULT,	  EINTR,      EINVAL,	EISCONN,
				      EMLINK, EMSGSIZE,	  ENOENT,     ENOBUFS,	ENAMETOOLONG,
				      ENOSPC, ENOTCONN,	  ENOTTY,     EPERM,	EOVERFLOW,
				      EPIPE,  ERANGE,	  EPROTOTYPE, ESTALE,	ETIMEDOUT,
				      ENXIO,  EOPNOTSUPP, EBADF,      ECANCELED };
	bool is_expected = result >= 0;

	for (size_t i = 0; !is_expected && i < ARRAY_SIZE(errors); i++)
		is_expected = result == -errors[i];
	require(is_expected);
	calls++;
	return result;
}

static bool contains_only(const void *bytes, size_t size, char value)
{
	for (const char *byte = bytes; size--; byte++) {
		char actual = *(const volatile char *)byte;

		if (actual && actual != value)
			return false;
	}
	return true;
}

static bool is_fill_payload(const void *payload, size_t size, uint64_t tag)
{
	(void)tag;
	return contains_only(payload, size, FILL_BYTE);
}

#define is_zero(field) contains_only(&(field), sizeof(field), 0)
#define is_zero_padded(string) \
	contains_only((string) + strlen(string), sizeof(string) - strlen(string), 0)

static void check_address(const struct topic_address *address)
{
	require(is_zero_padded(address->domain) && is_zero_padded(address->name));
}

static void check_info(const struct topic_info *info)
{
	const struct topic_contract *contract = &info->contract;

	check_address(&info->address);
	require(is_zero_padded(contract->type) && is_zero_padded(contract->encoding));
	require(contract->clock <= TOPIC_CLOCK_DEVICE && is_zero(contract->reserved));
}

static void check_status(const struct topic_status *status)
{
	require(is_zero_padded(status->label.name) && is_zero_padded(status->label.node));
	require(status->full <= 1 && is_zero(status->queue.reserved));
	require(are_counts_consistent(status));
}

static void set_string(char *string, size_t size, const char *text)
{
	if (!get_random(100))
		memset(string, 'x', size - get_random(2));
	else
		strcpy(string, text);
}

static void set_address(struct topic_address *address)
{
	static const char *const names[] = { "m", "m", "m", "m/1", "m/1", "m/2", BOB_TOPIC };

	set_string(address->domain, sizeof(address->domain), "");
	set_string(address->name, sizeof(address->name), *PICK_RANDOM(names));
}

static void set_contract(struct topic_contract *contract)
{
	contract->fixed_size = pick_rarely(pick_rarely(get_random_size()));
	contract->max_size = pick_rarely(get_random(2) ? BUFFER_SIZE : get_random_size());
	contract->alignment = pick_rarely(pick_rarely(1U << get_random(14)));
	contract->multi_publisher = get_fuzzed_number(8) > 0;
	contract->blocking = get_random(2);
	contract->history = pick_rarely(get_fuzzed_number(5));
	contract->loans = pick_rarely(get_fuzzed_number(3));
	contract->owner = pick_rarely(pick_rarely(ALICE + get_fuzzed_number(2)));
	contract->group = pick_rarely(pick_rarely(ALICE + get_fuzzed_number(2)));
	contract->mode = pick_rarely(pick_rarely(get_fuzzed_number(01000)));
	contract->clock = pick_rarely(get_fuzzed_number(4));
	contract->layout_hash = pick_rarely(get_fuzzed_number(3));
	contract->ceiling = pick_rarely(get_fuzzed_number(40) * (uint64_t)BUFFER_SIZE);
	set_string(contract->type, sizeof(contract->type), get_random(16) ? "" : "T");
	contract->fields =
		get_nonzero_fields(contract) | pick_rarely(pick_rarely(1U << get_random(19)));
}

static void set_queue(struct topic_queue_config *queue)
{
	queue->flags = get_random(2) ? 0 : get_fuzzed_number(64);
	if (!get_random(4))
		queue->flags = TOPIC_SUB_BY_REFERENCE | TOPIC_SUB_DMABUFS;
	queue->max_frames = pick_rarely(pick_rarely(get_fuzzed_number(4)));
	queue->policy = get_fuzzed_number(TOPIC_POLICY_BLOCK + 1);
	queue->depth = get_fuzzed_number(10);
	queue->max_held = get_fuzzed_number(4);
	queue->history = get_random(2) ? 0 : get_fuzzed_number(5);
	queue->max_bytes = get_random(16) ? pick_rarely(get_random_size()) : TOPIC_FAIR_SHARE;
}

static void set_filter(struct topic_filter *filter)
{
	set_address(&filter->prefix);
	filter->flags = pick_rarely(get_fuzzed_number(2));
}

static void prepare_create(void)
{
	set_address(&args->create.address);
	set_contract(&args->create.contract);
	args->create.schema = get_fuzzed_pointer(input, BUFFER_SIZE);
	args->create.schema_size = pick_rarely(get_random_size());
	args->create.flags = get_random(2) ? TOPIC_CREATE_REPLACE : get_fuzzed_number(64);
}

static void prepare_subscribe(void)
{
	set_address(&args->subscribe.address);
	set_string(args->subscribe.label.node, TOPIC_LABEL_SIZE, "node");
	if (!get_random(8))
		set_contract(&args->subscribe.contract);
	set_queue(&args->subscribe.queue);
	set_string(args->subscribe.group, TOPIC_LABEL_SIZE, get_random(3) ? "" : "g");
	args->subscribe.schema = get_fuzzed_pointer(input, BUFFER_SIZE);
	args->subscribe.schema_size = get_random(2) ? 0 : get_random_size();
}

static void prepare_list(void)
{
	set_filter(&args->list.filter);
	args->list.entries = get_fuzzed_pointer(output, BUFFER_SIZE);
	args->list.cursor = (uint64_t)pick_rarely(get_fuzzed_number(4)) << get_random(2) * 63;
	args->list.count = get_fuzzed_number(4);
	args->list.entry_size = get_random(8) ? sizeof(struct topic_info) : get_random_size();
}

static void prepare_watch(void)
{
	set_filter(&args->filter);
}

static void prepare_listen(void)
{
	set_filter(&args->listen.filter);
	set_queue(&args->listen.queue);
	args->listen.backlog = 1 + get_fuzzed_number(2);
}

static void prepare_describe(void)
{
	set_address(&args->describe.info.address);
	args->describe.schema = get_fuzzed_pointer(output, BUFFER_SIZE);
	args->describe.schema_size = get_random_size();
}

static uint64_t get_random_deadline(void)
{
	return get_random(32) ? 1 :
	       get_random(2)  ? get_monotonic_ns() + MS / 2 :
				-(uint64_t)get_random(2);
}

static void prepare_publish(void)
{
	struct topic_message *messages = (void *)output;
	uint32_t count = get_random(2) ? 1 : get_random(32) ? get_random(4) : get_random(70);

	for (uint32_t i = 0; i < count; i++) {
		uint32_t loan = get_random(4) ? 0 : 1 + get_fuzzed_number(2);

		messages[i] = (struct topic_message){ .size = get_random_size(), .loan = loan };
		if (!loan || !get_random(16))
			messages[i].data = get_fuzzed_pointer(input, BUFFER_SIZE);
	}
	/* An invalid message terminates a batch whose count is too large. */
	messages[count] = (struct topic_message){ .size = ~0U };
	args->publish.messages = get_fuzzed_pointer(output, BUFFER_SIZE);
	args->publish.count = get_random(40) ? count : get_boundary_value();
	args->publish.deadline_ns = get_random_deadline();
	args->publish.flags = get_random(2) ? 0 : get_fuzzed_number(8);
	args->publish.loan_size = get_random_size();
}

static void prepare_populate(void)
{
	args->populate = (struct topic_populate){ get_random_size(), get_fuzzed_number(4) };
}

static void prepare_credit_request(void)
{
	args->credit.size = get_random_size();
}

static void prepare_wait(void)
{
	args->deadline_ns = get_random_deadline();
}

static void set_service(struct topic_address *address, struct topic_contract *contract)
{
	if (!get_random(8))
		set_contract(contract);
	set_string(address->name, sizeof(address->name), get_random(16) ? "s" : "m");
	contract->service = 1;
	contract->multi_publisher = 1;
	contract->fields |= get_nonzero_fields(contract);
}

static void prepare_server(void)
{
	set_service(&args->create.address, &args->create.contract);
	args->create.flags = pick_rarely(get_fuzzed_number(64));
}

static void prepare_client(void)
{
	set_service(&args->subscribe.address, &args->subscribe.contract);
	args->subscribe.queue.depth = 1 + get_fuzzed_number(40);
	if (!get_random(8))
		set_queue(&args->subscribe.queue);
}

static void prepare_call(void)
{
	args->call = (struct topic_call){ .id = get_fuzzed_number(4),
					  .deadline_ns = get_random(4) ? 0 : get_random_deadline(),
					  .size = get_random_size(),
					  .flags = pick_rarely(get_fuzzed_number(4)) };
	if (!(args->call.flags & TOPIC_CALL_LOANED))
		args->call.data = get_fuzzed_pointer(input, BUFFER_SIZE);
}

/* Returns the id of a call, or of the last request. */
static uint64_t get_random_id(void)
{
	return get_random(3) ? last_request.id : get_fuzzed_number(4);
}

static void prepare_serve(void)
{
	args->serve.request = get_random(4) ? get_fuzzed_pointer(output, BUFFER_SIZE) : 0;
	args->serve.deadline_ns = get_random_deadline();
	args->serve.flags = pick_rarely(get_fuzzed_number(16));
	if (get_random(2))
		return;
	args->serve.id = get_random_id();
	args->serve.size = get_random_size();
	if (!(args->serve.flags & TOPIC_CALL_LOANED))
		args->serve.data = get_fuzzed_pointer(input, BUFFER_SIZE);
}

static void prepare_borrow(void)
{
	args->loan = (struct topic_call_loan){ .id = get_random_id(), .size = get_random_size() };
}

static void prepare_id(void)
{
	args->id = get_random_id();
}

static void prepare_frame(void)
{
	args->frame.message.data = get_fuzzed_pointer(input, BUFFER_SIZE);
	args->frame.message.size = get_random_size();
	args->frame.deadline_ns = get_random_deadline();
	args->frame.plane_count = 1 + pick_rarely(get_fuzzed_number(TOPIC_MAX_PLANES));
	for (uint32_t i = 0; i < args->frame.plane_count && i < TOPIC_MAX_PLANES; i++)
		args->frame.frame.planes[i] = (struct topic_plane){ .offset = get_random_size(),
								    .size = get_random_size(),
								    .index = get_fuzzed_number(2) };
}

static void prepare_plane(void)
{
	args->plane = last_plane;
	if (!get_random(4))
		args->plane =
			(struct topic_open_plane){ get_fuzzed_number(8), get_fuzzed_number(2) };
}

/* A command without an argument structure takes an integer below @value_limit. */
static const struct command {
	unsigned int code;
	enum kind target;
	int weight;
	void (*prepare)(void);
	uint32_t value_limit;
	enum kind created_kind;
} commands[] = {
	{ TOPIC_IOC_LIMITS, DEVICE, 4 },
	{ TOPIC_IOC_CREATE, DEVICE, 12, prepare_create, .created_kind = PUBLISHER },
	{ TOPIC_IOC_SUBSCRIBE, DEVICE, 5, prepare_subscribe, .created_kind = SUBSCRIBER },
	{ TOPIC_IOC_LIST_TOPICS, DEVICE, 8, prepare_list },
	{ TOPIC_IOC_LIST_ENDPOINTS, DEVICE, 8, prepare_list },
	{ TOPIC_IOC_WATCH, DEVICE, 1, prepare_watch, .created_kind = WATCH },
	{ TOPIC_IOC_LISTEN, DEVICE, 1, prepare_listen, .created_kind = LISTENER },
	{ TOPIC_IOC_DESCRIBE_REQUIRED, DEVICE, 8, prepare_describe },
	{ TOPIC_IOC_DESCRIBE, DEVICE, 8, prepare_describe },
	{ TOPIC_IOC_DESCRIBE, SUBSCRIBER, 8, prepare_describe },
	{ TOPIC_IOC_STATUS, PUBLISHER, 8 },
	{ TOPIC_IOC_STATUS, SUBSCRIBER, 40 },
	{ TOPIC_IOC_PEERS, SUBSCRIBER, 10 },
	{ TOPIC_IOC_ENABLE, PUBLISHER, 4, .value_limit = 2 },
	{ TOPIC_IOC_ENABLE, SUBSCRIBER, 4, .value_limit = 2 },
	{ TOPIC_IOC_SHUTDOWN, PUBLISHER, 1, .value_limit = 1 },
	{ TOPIC_IOC_SHUTDOWN, SUBSCRIBER, 1, .value_limit = 1 },
	{ TOPIC_IOC_PUBLISH, PUBLISHER, 400, prepare_publish },
	{ TOPIC_IOC_CANCEL_LOAN, PUBLISHER, 60, .value_limit = 5 },
	{ TOPIC_IOC_POPULATE, PUBLISHER, 5, prepare_populate },
	{ TOPIC_IOC_CLOSE_TOPIC, PUBLISHER, 1, .value_limit = 1 },
	{ TOPIC_IOC_GET_CREDIT, PUBLISHER, 40, prepare_credit_request },
	{ TOPIC_IOC_SKIP_STALLED, PUBLISHER, 8, .value_limit = 1 },
	{ TOPIC_IOC_GET_REFUSAL, SUBSCRIBER, 8 },
	{ TOPIC_IOC_WAIT, SUBSCRIBER, 15, prepare_wait },
	{ TOPIC_IOC_SYNC, SUBSCRIBER, 100, .value_limit = 1 },
	{ TOPIC_IOC_REATTACH, SUBSCRIBER, 40, .value_limit = 1 },
	{ TOPIC_IOC_ARM, SUBSCRIBER, 40, .value_limit = 2 },
	{ TOPIC_IOC_ACCEPT, LISTENER, 3, .value_limit = 1, .created_kind = SUBSCRIBER },
	{ TOPIC_IOC_TAKE, SUBSCRIBER, 20, prepare_wait },
	{ TOPIC_IOC_GROUP_STATUS, SUBSCRIBER, 8 },
	{ TOPIC_IOC_REGISTER_DMABUF, PUBLISHER, 20, .value_limit = 16 },
	{ TOPIC_IOC_UNREGISTER_DMABUF, PUBLISHER, 4, .value_limit = 4 },
	{ TOPIC_IOC_PUBLISH_FRAME, PUBLISHER, 80, prepare_frame },
	{ TOPIC_IOC_RECLAIM, PUBLISHER, 10 },
	{ TOPIC_IOC_OPEN_PLANE, SUBSCRIBER, 20, prepare_plane },
	{ TOPIC_IOC_CREATE, DEVICE, 2, prepare_server, .created_kind = SERVER },
	{ TOPIC_IOC_SUBSCRIBE, DEVICE, 4, prepare_client, .created_kind = CLIENT },
	{ TOPIC_IOC_CALL, CLIENT, 60, prepare_call },
	{ TOPIC_IOC_BORROW, CLIENT, 10, prepare_borrow },
	{ TOPIC_IOC_CANCEL, CLIENT, 20, prepare_id },
	{ TOPIC_IOC_REATTACH, CLIENT, 4, .value_limit = 1 },
	{ TOPIC_IOC_SERVE, SERVER, 80, prepare_serve },
	{ TOPIC_IOC_BORROW, SERVER, 10, prepare_borrow },
	{ TOPIC_IOC_CANCEL, SERVER, 4, prepare_id },
	{ TOPIC_IOC_CHECK_CALLER, SERVER, 8, prepare_id },
	{ TOPIC_IOC_OPEN_POOL, SERVER, 10, prepare_id },
	{ TOPIC_IOC_STATUS, SERVER, 4 },
	{ TOPIC_IOC_ENABLE, SERVER, 1, .value_limit = 2 },
};

static const struct command *pick_command(void)
{
	const struct command *command = commands;
	static int total;
	int choice;

	if (!total)
		for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
			total += commands[i].weight;
	for (choice = get_random(total); choice >= command->weight; command++)
		choice -= command->weight;
	return command;
}

/* Returns a handle of @kind, or occasionally of another kind. */
static struct handle pick_handle(enum kind kind)
{
	struct handle handle =
		*PICK_RANDOM(handles[get_random(32) ? kind : get_random(KIND_COUNT)]);

	return handle.fd ? handle : (struct handle){ get_device_fd() };
}

static bool has_kind(int fd, enum kind kind)
{
	for (size_t i = 0; i < ARRAY_SIZE(handles[kind]); i++)
		if (fd == handles[kind][i].fd)
			return true;
	return false;
}

/* Usually returns the descriptor for which the last request or frame is valid. */
static int pick_target(const struct command *command)
{
	int fd = command->target == SERVER	       ? last_server :
		 command->code == TOPIC_IOC_OPEN_PLANE ? last_frame_reader :
							 0;

	return fd && has_kind(fd, command->target) && get_random(4) ?
		       fd :
		       pick_handle(command->target).fd;
}

static void store_handle(int fd, enum kind kind)
{
	struct handle *handle = PICK_RANDOM(handles[kind]);

	if (handle->fd)
		check_result(close(handle->fd));
	*handle = (struct handle){ fd };
	if (kind == PUBLISHER || kind == SUBSCRIBER) {
		struct topic_address address = get_topic_info(fd).address;

		handle->is_bob_topic = !address.domain[0] && !strcmp(address.name, BOB_TOPIC);
		require(kind == SUBSCRIBER || !handle->is_bob_topic);
	}
	if (get_random(32))
		check_result(fcntl(fd, F_SETFL, O_NONBLOCK));
}

/*
 * Skips the low half of a pointer into @output: changing it could make the kernel overwrite this
 * program's data.
 */
static void corrupt_word(uint32_t *word)
{
	if (*word - (uint32_t)(uintptr_t)output > BUFFER_SIZE)
		*word = get_boundary_value();
}

/* Changes the size or the direction of @code, or its number to an unassigned one. */
static unsigned int corrupt_command(unsigned int code)
{
	switch (get_random(3)) {
	case 0:
		return (code & ~IOCSIZE_MASK) | (get_random_size() << IOCSIZE_SHIFT & IOCSIZE_MASK);
	case 1:
		return code ^ (1 + get_random(3)) << _IOC_DIRSHIFT;
	default:
		return code | 0x80;
	}
}

static void check_output(unsigned int code, long result)
{
	bool listed = result && args->list.entries == (uintptr_t)output;

	if (code == TOPIC_IOC_STATUS || code == TOPIC_IOC_GROUP_STATUS)
		check_status(&args->status);
	else if (code == TOPIC_IOC_GET_CREDIT)
		require(args->credit.count - 1 < TOPIC_SUBMISSION_ENTRIES &&
			!args->credit.reserved);
	else if (code == TOPIC_IOC_DESCRIBE)
		check_info(&args->describe.info);
	else if (code == TOPIC_IOC_LIST_TOPICS && listed)
		check_info((void *)output);
	else if (code == TOPIC_IOC_LIST_ENDPOINTS && listed)
		check_status((void *)output);
}

static void check_request(int server)
{
	last_request = *(struct topic_request *)output;
	last_server = server;
	require(!last_request.reserved);
	require(last_request.size > TOPIC_INLINE_SIZE ||
		contains_only(last_request.payload, TOPIC_INLINE_SIZE, FILL_BYTE));
}

static void fuzz_ioctl(void)
{
	const struct command *command = pick_command();
	uint32_t size = _IOC_SIZE(command->code), code = command->code;
	uint64_t argument = size ? get_fuzzed_pointer(args, sizeof(*args)) :
				   get_fuzzed_number(command->value_limit);
	int fd = pick_target(command);
	long ret;

	if (code == TOPIC_IOC_REGISTER_DMABUF && get_random(4))
		argument = dmabuf;
	memset(args, 0, size + sizeof(uint64_t));
	if (command->prepare)
		command->prepare();
	if (size && !get_random(8))
		corrupt_word(&args->words[get_random(size / sizeof(uint32_t))]);
	if (!get_random(16))
		code = corrupt_command(code);

	ret = check_call(try_ioctl(fd, code, argument));
	__atomic_fetch_add(&(ret < 0 ? counters->failed : counters->succeeded)[_IOC_NR(code)], 1,
			   __ATOMIC_RELAXED);
	if (ret >= 0 && command->created_kind)
		store_handle(ret, command->created_kind);
	else if (ret >= 0 && (_IOC_NR(code) == _IOC_NR(TOPIC_IOC_OPEN_POOL) ||
			      _IOC_NR(code) == _IOC_NR(TOPIC_IOC_OPEN_PLANE)))
		check_result(close(ret));
	else if (ret > 0 && code == TOPIC_IOC_SERVE && ret & TOPIC_SERVED_REQUEST &&
		 argument == (uintptr_t)args && args->serve.request == (uintptr_t)output)
		check_request(fd);
	else if (ret >= 0 && argument == (uintptr_t)args)
		check_output(code, ret);
}

static bool is_cursor(const struct mapping *mapping)
{
	return mapping->offset >= TOPIC_MMAP_CURSOR && mapping->offset < TOPIC_MMAP_SUBMISSION;
}

static void fuzz_read(void)
{
	struct handle handle = pick_handle(SUBSCRIBER);
	const struct mapping *mapping = PICK_RANDOM(mappings);
	char *destination = (char *)(uintptr_t)get_fuzzed_pointer(output, BUFFER_SIZE);
	size_t size = get_random(2) ? BUFFER_SIZE : get_random_size();
	const struct topic_event *event = (void *)output;
	const struct topic_slot *slot = (void *)output;
	long ret;

	if (!get_random(16))
		handle = pick_handle(WATCH);
	else if (!get_random(8))
		handle = pick_handle(get_random(8) ? CLIENT : SERVER);
	if (!get_random(16) && (is_cursor(mapping) || !mapping->may_write)) {
		destination = mapping->start;
		size = mapping->size;
	}

	ret = check_call(to_negative_errno(read(handle.fd, destination, size)));
	if (ret <= 0 || destination != output)
		return;
	if (has_kind(handle.fd, SERVER)) {
		check_request(handle.fd);
	} else if (has_kind(handle.fd, WATCH)) {
		require(ret % sizeof(*event) == 0 && !event->reserved);
		check_address(&event->address);
	} else {
		check_records(output, ret,
			      handle.is_bob_topic ? is_payload_valid : is_fill_payload);
		if (slot->record.ticket && slot->reference.plane_count) {
			last_plane.ticket = slot->record.ticket;
			last_frame_reader = handle.fd;
		}
	}
}

static void fuzz_write(void)
{
	const struct mapping *mapping = PICK_RANDOM(mappings);
	int fd = pick_handle(PUBLISHER).fd;
	struct iovec parts[2];

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		parts[i] =
			(struct iovec){ (void *)(uintptr_t)get_fuzzed_pointer(input, BUFFER_SIZE),
					get_random_size() };
	/* The end of any page of the pool may describe a frame. */
	if (!get_random(8) && mapping->offset >= TOPIC_MMAP_POOL && !mapping->is_bob_topic)
		parts[0] = (struct iovec){ mapping->start + get_random(mapping->size / PAGE) * PAGE,
					   get_random(TOPIC_FRAME_OFFSET) };
	check_call(to_negative_errno(get_random(2) ? writev(fd, parts, 2) :
						     write(fd, parts->iov_base, parts->iov_len)));
}

static void fuzz_mmap(void)
{
	static const uint64_t offsets[] = { TOPIC_MMAP_RING, TOPIC_MMAP_CURSOR, TOPIC_MMAP_CURSOR,
					    TOPIC_MMAP_SUBMISSION, TOPIC_MMAP_POOL };
	enum kind kind = get_random(3) ? SUBSCRIBER : PUBLISHER;
	struct handle handle = *PICK_RANDOM(handles[kind]);
	struct mapping new = { .fd = handle.fd, .is_bob_topic = handle.is_bob_topic },
		       *old = PICK_RANDOM(mappings);
	int prot, flags = get_random(16) ? MAP_SHARED | pick_rarely(MAP_POPULATE) : MAP_PRIVATE;

	if (!handle.fd)
		return;
	new.offset = *PICK_RANDOM(offsets);
	if (kind == PUBLISHER && get_random(8))
		new.offset = get_random(2) ? TOPIC_MMAP_POOL : TOPIC_MMAP_SUBMISSION;
	new.size = new.offset == TOPIC_MMAP_POOL ? BUFFER_SIZE :
						   PAGE * (1 + pick_rarely(get_random(16)));
	if (new.offset == TOPIC_MMAP_SUBMISSION)
		new.size = TOPIC_SUBMISSION_SIZE + pick_rarely(PAGE);
	new.offset += (uint64_t)pick_rarely(get_fuzzed_number(16)) * PAGE;
	new.may_write = kind == PUBLISHER || is_cursor(&new);
	prot = PROT_READ | (new.may_write ? PROT_WRITE : 0) | pick_rarely(get_random(8));

	new.start = mmap(NULL, new.size, prot, flags, handle.fd, new.offset);
	if (check_call(new.start == MAP_FAILED ? -errno : 0))
		return;
	require(!(prot & PROT_EXEC) && (new.may_write || !(prot & PROT_WRITE)));
	if (old->start)
		check_result(munmap(old->start, old->size));
	*old = new;
}

static void fuzz_mapping_calls(struct mapping *mapping)
{
	static const int advice[] = { MADV_DONTNEED, MADV_DONTNEED, MADV_REMOVE, MADV_FREE,
				      MADV_WILLNEED, MADV_DOFORK,   MADV_PAGEOUT };
	int memory;

	calls++;
	switch (get_random(8)) {
	case 0:
		require(mremap(mapping->start, mapping->size, 2 * mapping->size, MREMAP_MAYMOVE) ==
			MAP_FAILED);
		break;
	case 1:
		memory = check_result(open("/proc/self/mem", O_RDWR));
		require(pwrite(memory, input, 1, (uintptr_t)mapping->start) < 0 ||
			mapping->may_write);
		close(memory);
		break;
	case 2:
	case 3:
		require(mprotect(mapping->start, PAGE, PROT_WRITE | PROT_READ) ==
			(mapping->may_write ? 0 : -1));
		break;
	default:
		madvise(mapping->start, mapping->size, *PICK_RANDOM(advice));
	}
}

/* Nearly valid claims and releases reach more code than uniformly random values. */
static void corrupt_cursor(struct topic_cursor *cursor)
{
	cursor->tail = get_random(16) ? cursor->tail + get_random(5) - 1 : -get_fuzzed_number(120);
	cursor->pending_claim =
		TOPIC_SUBMISSION_ENTRIES * get_fuzzed_number(4) + get_fuzzed_number(5);
	cursor->peak = get_fuzzed_number(12);
	for (int i = get_random(16); i >= 0; i--)
		cursor->releases[i] = get_fuzzed_number(8);
}

/* Commits entries of any size at any offset, with or without credit, and corrupts some. */
static void submit_garbage(const struct mapping *mapping)
{
	struct topic_submission *ring = (void *)mapping->start;
	struct topic_credit credit = { .size = get_random_size() };
	uint32_t count = get_random(16) ? get_random(8) : TOPIC_SUBMISSION_ENTRIES;

	if (get_random(4) && fcntl(mapping->fd, F_GETFD) >= 0 &&
	    !check_call(try_ioctl(mapping->fd, TOPIC_IOC_GET_CREDIT, &credit)))
		__atomic_fetch_add(&counters->submissions, 1, __ATOMIC_RELAXED);
	memset(ring->data + get_random(TOPIC_SUBMISSION_MAX_OFFSET), FILL_BYTE, TOPIC_INLINE_SIZE);
	for (uint32_t i = 0; i < count; i++) {
		ring->entries[i].offset = get_fuzzed_number(TOPIC_SUBMISSION_SIZE);
		ring->entries[i].size = get_random(4) ? credit.size : get_random_size();
	}
	ring->head.count = count;
	while (get_random(2))
		corrupt_submission(ring, &seed);
}

/* Whether the bytes at @index of @mapping are control data, and not a slot or a payload. */
static bool is_header(const struct mapping *mapping, size_t index)
{
	if (mapping->offset >= TOPIC_MMAP_POOL)
		return index % PAGE == TOPIC_FRAME_OFFSET;
	if (mapping->offset == TOPIC_MMAP_SUBMISSION)
		return index < offsetof(struct topic_submission, data);
	return mapping->offset == TOPIC_MMAP_RING && index < sizeof(struct topic_ring);
}

static void access_mapping(struct mapping *mapping)
{
	size_t offset =
		get_random(mapping->size / sizeof(struct topic_slot)) * sizeof(struct topic_slot);
	const size_t header_size =
		offsetof(struct topic_slot, payload) + sizeof(struct topic_reference);
	bool is_pool = mapping->offset >= TOPIC_MMAP_POOL;

	/* An offset in the pool may have no backing page, which raises SIGBUS. */
	may_fault = is_pool;
	if (sigsetjmp(after_fault, 0))
		return;
	if (is_cursor(mapping))
		corrupt_cursor((void *)mapping->start);
	else if (mapping->may_write && mapping->offset == TOPIC_MMAP_SUBMISSION)
		submit_garbage(mapping);
	else if (mapping->may_write && get_random(2))
		memset(mapping->start + offset, FILL_BYTE, sizeof(struct topic_slot));
	else if (!mapping->is_bob_topic && !is_header(mapping, offset))
		require(contains_only(mapping->start + offset + header_size,
				      sizeof(struct topic_slot) - header_size, FILL_BYTE));
	may_fault = false;
}

static void handle_sigbus(int signal)
{
	(void)signal;
	require(may_fault);
	may_fault = false;
	siglongjmp(after_fault, 1);
}

static void make_random_calls(long count)
{
	const struct timeval period = { .tv_usec = is_kernel("debug") ? 20000 : 2000 };

	output = make_guarded_copy(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE);
	args = make_guarded_copy(NULL, sizeof(*args), PROT_READ | PROT_WRITE);
	check_result(setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL));
	for (calls = 0; calls < count;) {
		struct mapping *mapping = PICK_RANDOM(mappings);
		uint32_t choice = get_random(400);

		if (choice < 260)
			fuzz_ioctl();
		else if (choice < 315)
			fuzz_read();
		else if (choice < 340)
			fuzz_write();
		else if (choice < 350)
			check_call(to_negative_errno(
				poll(&(struct pollfd){ pick_handle(get_random(KIND_COUNT)).fd, ~0 },
				     1, 0)));
		else if (choice < 354)
			fuzz_mmap();
		else if (mapping->start && choice < 356)
			fuzz_mapping_calls(mapping);
		else if (mapping->start)
			access_mapping(mapping);
	}
	__atomic_fetch_add(&counters->calls, calls, __ATOMIC_RELAXED);
}

static bool run_client(uint64_t client_seed, long count)
{
	pid_t child;

	seed = client_seed;
	set_fs_credentials(0, 0);
	dmabuf = create_dmabuf();
	check_result(setgroups(0, NULL));
	check_result(setresgid(ALICE, ALICE, ALICE));
	check_result(setresuid(ALICE, ALICE, ALICE));
	check_result(prctl(PR_SET_DUMPABLE, 1));
	catch_signal(SIGALRM);
	check_result(sigaction(
		SIGBUS, &(struct sigaction){ .sa_handler = handle_sigbus, .sa_flags = SA_NODEFER },
		NULL));
	input = make_guarded_copy(memset(alloca(BUFFER_SIZE), FILL_BYTE, BUFFER_SIZE), BUFFER_SIZE,
				  PROT_READ);

	make_random_calls(count / 2);
	child = spawn_child();
	if (!child) {
		memset(mappings, 0, sizeof(mappings));
		seed++;
	}
	make_random_calls(count / 4);
	return !child || wait_for_success(child);
}

static bool has_each_command_succeeded_and_failed(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!counters->succeeded[_IOC_NR(commands[i].code)] ||
		    !counters->failed[_IOC_NR(commands[i].code)])
			return false;
	return true;
}

TEST_F_TIMEOUT(isolation, invalid_calls_return_errors_and_have_no_other_effect, SOAK_TIMEOUT)
{
	long call_target =
		getenv_long("CALLS", LONG_RUN ? 10000000 : SCALE_ITERATIONS(4 * CALLS_PER_CLIENT));
	long succeeded = 0, failed = 0;

	counters = alloc_shared_memory(sizeof(*counters));
	/* A short run may not reach both outcomes of a rare command, and is then extended. */
	while (counters->calls <
	       call_target + (has_each_command_succeeded_and_failed() ? 0 : 4 * CALLS_PER_CLIENT)) {
		uint64_t client_seed = get_random(INT32_MAX);

		ASSERT_TRUE(
			wait_for_success(run_in_child(run_client(client_seed, CALLS_PER_CLIENT))));
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		EXPECT_LT(0, counters->succeeded[_IOC_NR(commands[i].code)]);
		EXPECT_LT(0, counters->failed[_IOC_NR(commands[i].code)]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(counters->failed); i++) {
		succeeded += counters->succeeded[i];
		failed += counters->failed[i];
	}
	TH_LOG("%ld calls; %ld ioctls succeeded and %ld failed", counters->calls, succeeded,
	       failed);
	TH_LOG("%ld credits were filled with garbage", counters->submissions);
	EXPECT_LT(0, counters->submissions);
	EXPECT_BOB_STREAM_INTACT();
}

TEST_HARNESS_MAIN
