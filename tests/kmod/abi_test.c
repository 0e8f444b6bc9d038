// SPDX-License-Identifier: MIT
/*
 * Structure layouts, and calls with exactly one invalid argument. Also built as a 32-bit program.
 */
#include <sys/resource.h>
#include <sys/uio.h>

/* Implicit padding in any ABI structure fails the build. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
#include <linux/topic.h>
#pragma GCC diagnostic pop

#include "test.h"

#define BAD_POINTER 8
#define FIRST_LIMITS_SIZE 48
#define FIRST_SUBSCRIBE_SIZE 888
#define FIRST_STATUS_SIZE 320
#define RESIZE_COMMAND(command, size) (((command) & ~IOCSIZE_MASK) | (size) << _IOC_SIZESHIFT)

TEST(structure_sizes_are_independent_of_word_size)
{
	EXPECT_EQ(320, sizeof(struct topic_address));
	EXPECT_EQ(128, sizeof(struct topic_label));
	EXPECT_EQ(384, sizeof(struct topic_contract));
	EXPECT_EQ(856, sizeof(struct topic_create));
	EXPECT_EQ(48, sizeof(struct topic_queue_config));
	EXPECT_EQ(960, sizeof(struct topic_subscribe));
	EXPECT_EQ(24, sizeof(struct topic_message));
	EXPECT_EQ(16, sizeof(struct topic_result));
	EXPECT_EQ(56, sizeof(struct topic_publish));
	EXPECT_EQ(8, sizeof(struct topic_populate));
	EXPECT_EQ(48, sizeof(struct topic_record));
	EXPECT_EQ(16, sizeof(struct topic_reference));
	EXPECT_EQ(128, sizeof(struct topic_slot));
	EXPECT_EQ(48, sizeof(struct topic_pending));
	EXPECT_EQ(256, sizeof(struct topic_ring));
	EXPECT_EQ(128, sizeof(struct topic_cursor));
	EXPECT_EQ(24, sizeof(struct topic_submission_entry));
	EXPECT_EQ(4, sizeof(union topic_submission_head));
	EXPECT_EQ(65536, sizeof(struct topic_submission));
	EXPECT_EQ(56, sizeof(struct topic_credit));
	EXPECT_EQ(336, sizeof(struct topic_status));
	EXPECT_EQ(24, sizeof(struct topic_plane));
	EXPECT_EQ(112, sizeof(struct topic_frame));
	EXPECT_EQ(168, sizeof(struct topic_publish_frame));
	EXPECT_EQ(8, sizeof(struct topic_open_plane));
	EXPECT_EQ(32, sizeof(struct topic_call));
	EXPECT_EQ(128, sizeof(struct topic_request));
	EXPECT_EQ(40, sizeof(struct topic_serve));
	EXPECT_EQ(24, sizeof(struct topic_call_loan));
	EXPECT_EQ(24, sizeof(struct topic_peers));
	EXPECT_EQ(768, sizeof(struct topic_info));
	EXPECT_EQ(784, sizeof(struct topic_describe));
	EXPECT_EQ(328, sizeof(struct topic_filter));
	EXPECT_EQ(352, sizeof(struct topic_list));
	EXPECT_EQ(352, sizeof(struct topic_event));
	EXPECT_EQ(512, sizeof(struct topic_listen));
	EXPECT_EQ(56, sizeof(struct topic_limits));
	EXPECT_EQ(392, sizeof(struct topic_refusal));
	EXPECT_EQ(TOPIC_ABI_VERSION, get_limits().abi_version);
}

/* A topic with one queued message, and valid arguments for each ioctl. */
FIXTURE(abi)
{
	int pub, sub, watch, free_fd;
	uint64_t quota_used;
	struct topic_create create;
	struct topic_subscribe subscribe;
	struct topic_message message;
	struct topic_publish publish;
	struct topic_list list;
	struct topic_listen listen;
	struct topic_describe describe;
	struct topic_status entries[4];
};

static int get_first_free_fd(void)
{
	int fd = check_result(dup(get_device_fd()));

	close(fd);
	return fd;
}

FIXTURE_SETUP(abi)
{
	struct topic_address address = make_address(OPTIONS("abi/old"));

	get_device_fd();
	set_fs_credentials(ALICE, ALICE);
	self->pub = create_publisher("abi/old", .contract.max_size = POOLED_SIZE);
	self->sub = create_subscriber("abi/old");
	publish_message(self->pub, 1, INLINE_SIZE);
	check_result(try_populate(self->pub, POOLED_SIZE, 1));
	self->watch = open_watch("abi/");
	self->free_fd = get_first_free_fd();
	self->quota_used = get_limits().quota_used;

	self->create = make_create_args(OPTIONS("abi/new"));
	self->subscribe = make_subscribe_args(OPTIONS("abi/old"));
	self->message = (struct topic_message){ .data = (uintptr_t)self, .size = INLINE_SIZE };
	self->publish = (struct topic_publish){ .messages = (uintptr_t)&self->message, .count = 1 };
	self->list = (struct topic_list){ .filter.prefix = address,
					  .entries = (uintptr_t)self->entries,
					  .count = 1,
					  .entry_size = sizeof(struct topic_info) };
	self->listen = (struct topic_listen){ .filter.prefix = address, .backlog = 1 };
	self->describe = (struct topic_describe){ .info.address = address };
}

/* A failed call must have no side effects. */
FIXTURE_TEARDOWN(abi)
{
	EXPECT_EQ(0, get_pending_events(self->watch, POLLIN));
	EXPECT_EQ(self->free_fd, get_first_free_fd());
	EXPECT_EQ(self->quota_used, get_limits().quota_used);
	EXPECT_EQ(1, get_topic_info(self->pub).messages);
	EXPECT_EQ(0, get_status(self->pub).held);
	EXPECT_EQ(1, receive_message(self->sub, INLINE_SIZE));
}

/*
 * Copies @valid_args to "bad", applies the statement @change, and expects the ioctl to fail with
 * @error.
 */
#define EXPECT_IOCTL_ERROR(error, fd, command, valid_args, change) \
	do {                                                       \
		typeof(valid_args) bad = valid_args;               \
		change;                                            \
		EXPECT_EQ(-error, try_ioctl(fd, command, &bad))    \
		{                                                  \
			TH_LOG("after %s", #change);               \
		}                                                  \
	} while (0)

#define EXPECT_CREATE_ERROR(error, change) \
	EXPECT_IOCTL_ERROR(error, get_device_fd(), TOPIC_IOC_CREATE, self->create, change)
#define EXPECT_SUBSCRIBE_ERROR(error, change) \
	EXPECT_IOCTL_ERROR(error, get_device_fd(), TOPIC_IOC_SUBSCRIBE, self->subscribe, change)
#define EXPECT_PUBLISH_ERROR(error, change) \
	EXPECT_IOCTL_ERROR(error, self->pub, TOPIC_IOC_PUBLISH, self->publish, change)
#define EXPECT_MESSAGE_ERROR(error, change)                                               \
	EXPECT_PUBLISH_ERROR(error, struct topic_message message = self->message; change; \
			     bad.messages = (uintptr_t)&message)
#define EXPECT_LISTEN_ERROR(error, change) \
	EXPECT_IOCTL_ERROR(error, get_device_fd(), TOPIC_IOC_LISTEN, self->listen, change)
#define EXPECT_LIST_ERROR(error, command, change) \
	EXPECT_IOCTL_ERROR(error, get_device_fd(), command, self->list, change)
#define EXPECT_WATCH_ERROR(error, change) \
	EXPECT_IOCTL_ERROR(error, get_device_fd(), TOPIC_IOC_WATCH, self->list.filter, change)
#define EXPECT_DESCRIBE_ERROR(error, change) \
	EXPECT_IOCTL_ERROR(error, get_device_fd(), TOPIC_IOC_DESCRIBE, self->describe, change)
#define FILL_UNTERMINATED(string) memset(string, 'x', sizeof(string))

TEST_F(abi, bad_create)
{
	EXPECT_CREATE_ERROR(EINVAL, bad.flags = 1U << 31);
	EXPECT_CREATE_ERROR(EINVAL, bad.reserved = 1);
	EXPECT_CREATE_ERROR(EINVAL, bad.address.name[0] = 0);
	EXPECT_CREATE_ERROR(ENAMETOOLONG, FILL_UNTERMINATED(bad.address.name));
	EXPECT_CREATE_ERROR(ENAMETOOLONG, FILL_UNTERMINATED(bad.address.domain));
	EXPECT_CREATE_ERROR(ENAMETOOLONG, FILL_UNTERMINATED(bad.label.name));
	EXPECT_CREATE_ERROR(ENAMETOOLONG, FILL_UNTERMINATED(bad.label.node));
	EXPECT_CREATE_ERROR(ENAMETOOLONG, bad.contract.fields = TOPIC_FIELD_TYPE;
			    FILL_UNTERMINATED(bad.contract.type));
	EXPECT_CREATE_ERROR(ENAMETOOLONG, bad.contract.fields = TOPIC_FIELD_ENCODING;
			    FILL_UNTERMINATED(bad.contract.encoding));
	EXPECT_CREATE_ERROR(EFAULT, bad.schema = BAD_POINTER; bad.schema_size = 1);
	EXPECT_CREATE_ERROR(ERANGE, bad.schema = (uintptr_t)self;
			    bad.schema_size = TOPIC_MAX_SCHEMA + 1);
}

TEST_F(abi, bad_contract)
{
	const struct topic_limits limits = get_limits();
	const struct {
		int error;
		struct topic_contract contract;
	} cases[] = {
		{ EINVAL, { .fields = 1U << 31 } },
		{ EINVAL, { .fields = TOPIC_FIELD_CLOCK } },
		{ EINVAL, { .clock = TOPIC_CLOCK_DEVICE + 1 } },
		{ EINVAL, { .reserved[1] = 1 } },
		{ EINVAL, { .alignment = 24 } },
		{ EINVAL, { .multi_publisher = 2 } },
		{ EINVAL, { .blocking = 2 } },
		{ EINVAL, { .mode = 01644 } },
		{ EINVAL, { .owner = -1 } },
		{ EINVAL, { .group = -1 } },
		{ EINVAL, { .fixed_size = 8, .max_size = 16 } },
		{ ERANGE, { .fixed_size = limits.max_size + 1 } },
		{ ERANGE, { .max_size = limits.max_size + 1 } },
		{ ERANGE, { .history = limits.max_history + 1 } },
		{ ERANGE, { .loans = TOPIC_MAX_LOANS + 1 } },
		{ ERANGE, { .alignment = 2 * TOPIC_MAX_ALIGNMENT } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(-cases[i].error,
			  try_create_publisher("abi/new", .contract = cases[i].contract));
		EXPECT_EQ(-cases[i].error,
			  try_create_subscriber("abi/new", .contract = cases[i].contract));
	}
	/* A nonzero member whose bit is not set in contract.fields. */
	EXPECT_CREATE_ERROR(EINVAL, bad.contract.history = 1);
}

TEST_F(abi, bad_subscribe)
{
	EXPECT_SUBSCRIBE_ERROR(EFAULT, bad.schema_size = 1);
	EXPECT_SUBSCRIBE_ERROR(ERANGE, bad.schema_size = TOPIC_MAX_SCHEMA + 1);
	EXPECT_SUBSCRIBE_ERROR(EINVAL, bad.queue.flags = 1U << 31);
	EXPECT_SUBSCRIBE_ERROR(EINVAL, bad.queue.policy = TOPIC_POLICY_BLOCK + 1);
	EXPECT_SUBSCRIBE_ERROR(EINVAL, bad.queue.min_depth = TOPIC_DEFAULT_DEPTH + 1);
	EXPECT_SUBSCRIBE_ERROR(EINVAL, bad.queue.reserved[1] = 1);
	EXPECT_SUBSCRIBE_ERROR(EINVAL, bad.queue.flags = TOPIC_SUB_ONE_SHOT; bad.queue.history = 1);
	EXPECT_SUBSCRIBE_ERROR(EINVAL, bad.address.name[0] = 0);
	EXPECT_SUBSCRIBE_ERROR(ERANGE, bad.queue.depth = get_limits().max_depth + 1);
	EXPECT_SUBSCRIBE_ERROR(ERANGE, bad.queue.max_held = get_limits().max_depth + 1);
	EXPECT_SUBSCRIBE_ERROR(ENAMETOOLONG, FILL_UNTERMINATED(bad.address.name));
	EXPECT_SUBSCRIBE_ERROR(ENAMETOOLONG, FILL_UNTERMINATED(bad.address.domain));
	EXPECT_SUBSCRIBE_ERROR(ENAMETOOLONG, FILL_UNTERMINATED(bad.label.name));
}

/* The teardown checks that no failed publish delivered a message. */
TEST_F(abi, bad_publish)
{
	void *truncated = make_guarded_copy(NULL, POOLED_SIZE - 1, PROT_READ);

	EXPECT_PUBLISH_ERROR(EINVAL, bad.flags = 1U << 31);
	EXPECT_PUBLISH_ERROR(ERANGE, bad.count = TOPIC_MAX_BATCH + 1);
	EXPECT_PUBLISH_ERROR(EFAULT, bad.messages = BAD_POINTER);
	EXPECT_PUBLISH_ERROR(EMSGSIZE, bad.flags = TOPIC_PUBLISH_LOAN;
			     bad.loan_size = POOLED_SIZE + 1);
	EXPECT_MESSAGE_ERROR(EFAULT, message.data = BAD_POINTER);
	EXPECT_MESSAGE_ERROR(EFAULT, message.data = 0xffff888000000000ULL);
	EXPECT_MESSAGE_ERROR(EFAULT, message.data = (uintptr_t)truncated;
			     message.size = POOLED_SIZE);
	EXPECT_MESSAGE_ERROR(EMSGSIZE, message.size = POOLED_SIZE + 1);
	EXPECT_MESSAGE_ERROR(EINVAL, message.loan = 1);
	EXPECT_MESSAGE_ERROR(ENOENT, message.data = 0; message.loan = 1);
	EXPECT_MESSAGE_ERROR(ENOENT, message.data = 0; message.loan = TOPIC_MAX_LOANS + 1);
	EXPECT_EQ(-EFAULT, to_negative_errno(write(self->pub, truncated, POOLED_SIZE)));
	EXPECT_EQ(-EFAULT, to_negative_errno(write(self->pub, truncated + POOLED_SIZE - INLINE_SIZE,
						   INLINE_SIZE)));
	EXPECT_EQ(-EMSGSIZE,
		  to_negative_errno(
			  write(self->pub, alloc_shared_memory(2 * POOLED_SIZE), POOLED_SIZE + 1)));
}

TEST_F(abi, bad_credit_request)
{
	struct topic_credit credit = { .size = INLINE_SIZE };
	int fixed = create_publisher("fixed", .contract.fixed_size = 2 * INLINE_SIZE);
	int aligned = create_publisher("aligned", .contract.alignment = 2 * TOPIC_RECORD_ALIGN);

	EXPECT_IOCTL_ERROR(EINVAL, self->pub, TOPIC_IOC_GET_CREDIT, credit, bad.reserved = 1);
	EXPECT_IOCTL_ERROR(EMSGSIZE, self->pub, TOPIC_IOC_GET_CREDIT, credit,
			   bad.size = TOPIC_SUBMISSION_MAX_SIZE + 1);
	EXPECT_IOCTL_ERROR(EMSGSIZE, fixed, TOPIC_IOC_GET_CREDIT, credit, bad.size = INLINE_SIZE);
	EXPECT_IOCTL_ERROR(EOPNOTSUPP, aligned, TOPIC_IOC_GET_CREDIT, credit,
			   bad.size = INLINE_SIZE);
	EXPECT_IOCTL_ERROR(ENOTTY, self->sub, TOPIC_IOC_GET_CREDIT, credit, bad.size = INLINE_SIZE);
	close(fixed);
	close(aligned);
}

TEST_F(abi, bad_discovery)
{
	const unsigned long lists[] = { TOPIC_IOC_LIST_TOPICS, TOPIC_IOC_LIST_ENDPOINTS };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		EXPECT_LIST_ERROR(EINVAL, lists[i], bad.filter.flags = 1U << 31);
		EXPECT_LIST_ERROR(EINVAL, lists[i], bad.filter.reserved = 1);
		EXPECT_LIST_ERROR(EINVAL, lists[i], bad.entry_size = FIRST_STATUS_SIZE - 8);
		EXPECT_LIST_ERROR(EFAULT, lists[i], bad.entries = BAD_POINTER);
		EXPECT_LIST_ERROR(ENAMETOOLONG, lists[i],
				  FILL_UNTERMINATED(bad.filter.prefix.name));
	}
	EXPECT_LIST_ERROR(EINVAL, TOPIC_IOC_LIST_ENDPOINTS,
			  bad.filter.flags = TOPIC_FILTER_ALL_DOMAINS);
	EXPECT_WATCH_ERROR(EINVAL, bad.flags = 1U << 31);
	EXPECT_WATCH_ERROR(EINVAL, bad.reserved = 1);
	EXPECT_WATCH_ERROR(ENAMETOOLONG, FILL_UNTERMINATED(bad.prefix.domain));
	EXPECT_LISTEN_ERROR(EINVAL, bad.reserved = 1);
	EXPECT_LISTEN_ERROR(EINVAL, bad.filter.flags = 1U << 31);
	EXPECT_LISTEN_ERROR(EINVAL, bad.queue.flags = 1U << 31);
	EXPECT_LISTEN_ERROR(ERANGE, bad.backlog = TOPIC_MAX_BACKLOG + 1);
	EXPECT_LISTEN_ERROR(ENAMETOOLONG, FILL_UNTERMINATED(bad.label.node));
	EXPECT_DESCRIBE_ERROR(EINVAL, bad.reserved = 1);
	EXPECT_DESCRIBE_ERROR(ENOENT, bad.info.address.name[0] = 'x');
	EXPECT_DESCRIBE_ERROR(ENAMETOOLONG, FILL_UNTERMINATED(bad.info.address.name));
}

TEST_F(abi, bad_values)
{
	EXPECT_EQ(-EINVAL, try_ioctl(self->pub, TOPIC_IOC_ENABLE, 2));
	EXPECT_EQ(-EINVAL, try_ioctl(self->sub, TOPIC_IOC_SHUTDOWN, 1));
	EXPECT_EQ(-EINVAL, try_ioctl(self->pub, TOPIC_IOC_CLOSE_TOPIC, 1));
	EXPECT_EQ(-EINVAL, try_ioctl(self->sub, TOPIC_IOC_SYNC, 1));
	EXPECT_EQ(-EINVAL, try_ioctl(self->sub, TOPIC_IOC_REATTACH, 1));
	EXPECT_EQ(-EINVAL, try_ioctl(self->sub, TOPIC_IOC_ARM, 1));
	EXPECT_EQ(-EFAULT, try_ioctl(self->sub, TOPIC_IOC_WAIT, BAD_POINTER));
	EXPECT_EQ(-ENOENT, try_ioctl(self->pub, TOPIC_IOC_CANCEL_LOAN, 0));
	EXPECT_EQ(-ENOENT, try_ioctl(self->pub, TOPIC_IOC_CANCEL_LOAN, -1));
	EXPECT_EQ(-EMSGSIZE, try_populate(self->pub, POOLED_SIZE + 1, 1));
	EXPECT_EQ(-ENOSPC, try_populate(self->pub, POOLED_SIZE, -1));
}

TEST_F(abi, calls_on_the_wrong_descriptor)
{
	int fds[] = { get_device_fd(), self->pub, self->sub, self->watch };
	char byte = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		EXPECT_EQ(-ENOTTY, try_ioctl(fds[i], _IO(TOPIC_IOC_MAGIC, 0xff), 0));
		EXPECT_EQ(-ENOTTY, try_ioctl(fds[i], TOPIC_IOC_ACCEPT, 0));
		EXPECT_EQ(-ESPIPE, to_negative_errno(lseek(fds[i], 0, SEEK_SET)));
	}
	EXPECT_EQ(-ENOTTY, try_ioctl(self->sub, TOPIC_IOC_PUBLISH, &self->publish));
	EXPECT_EQ(-ENOTTY, try_ioctl(self->sub, TOPIC_IOC_CLOSE_TOPIC, 0));
	EXPECT_EQ(-ENOTTY, try_ioctl(self->pub, TOPIC_IOC_SYNC, 0));
	EXPECT_EQ(-ENOTTY, try_ioctl(self->pub, TOPIC_IOC_CREATE, &self->create));
	EXPECT_EQ(-EINVAL, to_negative_errno(write(self->sub, &byte, 1)));
	EXPECT_EQ(-EINVAL, to_negative_errno(read(self->pub, &byte, 1)));
}

TEST_F(abi, arguments_that_are_short_long_unmapped_or_read_only)
{
	static const char zeros[sizeof(struct topic_status)];
	const struct {
		int fd;
		unsigned int command;
		const void *args;
	} calls[] = {
		{ get_device_fd(), TOPIC_IOC_LIMITS, zeros },
		{ get_device_fd(), TOPIC_IOC_CREATE, &self->create },
		{ get_device_fd(), TOPIC_IOC_SUBSCRIBE, &self->subscribe },
		{ get_device_fd(), TOPIC_IOC_LIST_TOPICS, &self->list },
		{ get_device_fd(), TOPIC_IOC_LIST_ENDPOINTS, &self->list },
		{ get_device_fd(), TOPIC_IOC_WATCH, &self->list.filter },
		{ get_device_fd(), TOPIC_IOC_LISTEN, &self->listen },
		{ get_device_fd(), TOPIC_IOC_DESCRIBE, &self->describe },
		{ self->pub, TOPIC_IOC_PUBLISH, &self->publish },
		{ self->pub, TOPIC_IOC_POPULATE, zeros },
		{ self->pub, TOPIC_IOC_GET_CREDIT, zeros },
		{ self->pub, TOPIC_IOC_PEERS, zeros },
		{ self->sub, TOPIC_IOC_STATUS, zeros },
	};
	char *buffer = alloc_shared_memory(2 * PAGE);

	/* TOPIC_IOC_GET_CREDIT needs the submission ring, which stays allocated after munmap(). */
	check_result(try_map(self->pub, TOPIC_MMAP_SUBMISSION, PAGE, PROT_READ, MAP_SHARED));
	self->quota_used = get_limits().quota_used;
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		unsigned int command = calls[i].command, size = _IOC_SIZE(command);
		size_t min_size = command == TOPIC_IOC_LIMITS	 ? FIRST_LIMITS_SIZE :
				  command == TOPIC_IOC_SUBSCRIBE ? FIRST_SUBSCRIBE_SIZE :
				  command == TOPIC_IOC_STATUS	 ? FIRST_STATUS_SIZE :
								   size;
		const void *args = calls[i].args;
		int fd = calls[i].fd;

		memset(buffer, 0, 2 * PAGE);
		memcpy(buffer, args, size);
		EXPECT_EQ(-EFAULT, try_ioctl(fd, command, BAD_POINTER));
		EXPECT_EQ(-EFAULT,
			  try_ioctl(fd, command,
				    make_guarded_copy(args, size - 4, PROT_READ | PROT_WRITE)));
		EXPECT_EQ(-EINVAL, try_ioctl(fd, RESIZE_COMMAND(command, min_size - 4), buffer));
		EXPECT_EQ(-E2BIG, try_ioctl(fd, RESIZE_COMMAND(command, PAGE + 8), buffer));
		if (_IOC_DIR(command) & _IOC_READ)
			EXPECT_EQ(-EFAULT,
				  try_ioctl(fd, command, make_guarded_copy(args, size, PROT_READ)));
		buffer[size + 7] = 1;
		if (_IOC_DIR(command) & _IOC_WRITE)
			EXPECT_EQ(-E2BIG, try_ioctl(fd, RESIZE_COMMAND(command, size + 8), buffer));
	}
	/* The failed TOPIC_IOC_PEERS calls must not have cleared the event. */
	EXPECT_EQ(POLLPRI, get_pending_events(self->pub, POLLPRI));
}

TEST_F(abi, descriptor_limit_returns_emfile)
{
	struct rlimit saved_limit;

	check_result(getrlimit(RLIMIT_NOFILE, &saved_limit));
	check_result(
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ self->free_fd, saved_limit.rlim_max }));
	EXPECT_EQ(-EMFILE, try_create_publisher("abi/new"));
	EXPECT_EQ(-EMFILE, try_create_subscriber("abi/old"));
	EXPECT_EQ(-EMFILE, try_open_listener("abi/", 1));
	EXPECT_EQ(-EMFILE, try_ioctl(get_device_fd(), TOPIC_IOC_WATCH, &self->list.filter));
	check_result(setrlimit(RLIMIT_NOFILE, &saved_limit));
}

TEST(extended_argument_structures_are_accepted)
{
	struct {
		struct topic_create known;
		uint64_t unknown;
	} create = { .known = make_create_args(OPTIONS("abi/new")) };
	struct {
		struct topic_status known;
		uint64_t unknown;
	} status = { .unknown = -1 };
	int pub = try_ioctl(get_device_fd(), RESIZE_COMMAND(TOPIC_IOC_CREATE, sizeof(create)),
			    &create);

	ASSERT_LE(0, pub);
	ASSERT_EQ(0, try_ioctl(pub, RESIZE_COMMAND(TOPIC_IOC_STATUS, sizeof(status)), &status));
	EXPECT_EQ(TOPIC_STATE_ATTACHED, status.known.state);
	EXPECT_EQ(0, status.unknown);
}

TEST(limits_accepts_its_first_size)
{
	struct topic_limits limits = { .time_offset_ns = -1 };

	ASSERT_EQ(0, try_ioctl(get_device_fd(), RESIZE_COMMAND(TOPIC_IOC_LIMITS, FIRST_LIMITS_SIZE),
			       &limits));
	EXPECT_EQ(get_limits().quota, limits.quota);
	EXPECT_EQ(-1, limits.time_offset_ns);
	EXPECT_EQ(0, get_limits().time_offset_ns);
}

TEST(subscribe_accepts_its_first_size)
{
	struct topic_subscribe args = make_subscribe_args(OPTIONS("abi/first"));

	args.schema = -1;
	EXPECT_LE(0, try_ioctl(get_device_fd(),
			       RESIZE_COMMAND(TOPIC_IOC_SUBSCRIBE, FIRST_SUBSCRIBE_SIZE), &args));
	EXPECT_EQ(-1, args.schema);
}

TEST(names_may_fill_their_fields_and_end_at_the_first_nul)
{
	struct topic_create create = {};
	struct topic_subscribe subscribe = {};
	int pub;

	memset(create.address.name, 'n', TOPIC_NAME_SIZE - 1);
	memset(create.address.domain, 'd', TOPIC_DOMAIN_SIZE - 1);
	pub = check_result(try_ioctl(get_device_fd(), TOPIC_IOC_CREATE, &create));
	EXPECT_STREQ(create.address.name, get_topic_info(pub).address.name);

	pub = create_publisher("abi/short");
	memcpy(subscribe.address.name, "abi/short\0junk", 14);
	check_result(try_ioctl(get_device_fd(), TOPIC_IOC_SUBSCRIBE, &subscribe));
	EXPECT_EQ(1, get_topic_info(pub).subscribers);
}

TEST(descriptors_close_on_exec)
{
	int listener = check_result(try_open_listener("abi/", 1));
	int fds[] = { listener, create_publisher("abi/new"), create_subscriber("abi/new"),
		      open_watch("abi/") };

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		EXPECT_EQ(FD_CLOEXEC, fcntl(fds[i], F_GETFD));
	EXPECT_EQ(FD_CLOEXEC, fcntl(try_ioctl(listener, TOPIC_IOC_ACCEPT, 0), F_GETFD));
}

TEST_HARNESS_MAIN
