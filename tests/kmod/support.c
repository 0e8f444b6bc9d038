// SPDX-License-Identifier: MIT
#include <limits.h>
#include <sys/syscall.h>

#include "support.h"

static int device_fd = -1;

int get_device_fd(void)
{
	if (device_fd < 0)
		device_fd = check_result(open("/dev/topic", O_RDWR | O_CLOEXEC));
	return device_fd;
}

void close_device(void)
{
	if (device_fd >= 0)
		check_result(close(device_fd));
	device_fd = -1;
}

struct topic_address make_address(const struct options *options)
{
	struct topic_address address = {};

	snprintf(address.domain, sizeof(address.domain), "%s", options->domain ?: "");
	snprintf(address.name, sizeof(address.name), "%s", options->topic);
	return address;
}

uint32_t get_nonzero_fields(const struct topic_contract *contract)
{
	return (contract->type[0] ? TOPIC_FIELD_TYPE : 0) |
	       (contract->encoding[0] ? TOPIC_FIELD_ENCODING : 0) |
	       (contract->fixed_size ? TOPIC_FIELD_FIXED_SIZE : 0) |
	       (contract->alignment ? TOPIC_FIELD_ALIGNMENT : 0) |
	       (contract->type_hash ? TOPIC_FIELD_TYPE_HASH : 0) |
	       (contract->max_size ? TOPIC_FIELD_MAX_SIZE : 0) |
	       (contract->multi_publisher ? TOPIC_FIELD_MULTI_PUBLISHER : 0) |
	       (contract->blocking ? TOPIC_FIELD_BLOCKING : 0) |
	       (contract->history ? TOPIC_FIELD_HISTORY : 0) |
	       (contract->loans ? TOPIC_FIELD_LOANS : 0) |
	       (contract->ceiling ? TOPIC_FIELD_CEILING : 0) |
	       (contract->owner ? TOPIC_FIELD_OWNER : 0) |
	       (contract->group ? TOPIC_FIELD_GROUP : 0) | (contract->mode ? TOPIC_FIELD_MODE : 0) |
	       (contract->clock ? TOPIC_FIELD_CLOCK : 0) |
	       (contract->layout_hash ? TOPIC_FIELD_LAYOUT_HASH : 0) |
	       (contract->service ? TOPIC_FIELD_SERVICE : 0) |
	       (contract->alternate_hash ? TOPIC_FIELD_ALTERNATE_HASH : 0);
}

static struct topic_contract make_contract(const struct options *options)
{
	struct topic_contract contract = options->contract;

	contract.fields |= get_nonzero_fields(&contract);
	return contract;
}

struct topic_create make_create_args(const struct options *options)
{
	return (struct topic_create){
		.address = make_address(options),
		.label = options->label,
		.contract = make_contract(options),
		.flags = options->flags,
	};
}

struct topic_subscribe make_subscribe_args(const struct options *options)
{
	struct topic_subscribe args = {
		.address = make_address(options),
		.label = options->label,
		.contract = make_contract(options),
		.queue = options->queue,
	};

	snprintf(args.group, sizeof(args.group), "%s", options->group ?: "");
	return args;
}

static int open_descriptor(unsigned long command, void *args, bool blocking_io)
{
	int fd = try_ioctl(get_device_fd(), command, args);

	if (fd >= 0 && !blocking_io)
		check_result(fcntl(fd, F_SETFL, O_NONBLOCK));
	return fd;
}

int open_publisher(const struct options *options)
{
	struct topic_create args = make_create_args(options);

	return open_descriptor(TOPIC_IOC_CREATE, &args, options->blocking_io);
}

int open_subscriber(const struct options *options)
{
	struct topic_subscribe args = make_subscribe_args(options);

	return open_descriptor(TOPIC_IOC_SUBSCRIBE, &args, options->blocking_io);
}

int create_numbered_publisher(const char *prefix, int number)
{
	char name[32];

	snprintf(name, sizeof(name), "%s%d", prefix, number);
	return create_publisher(name);
}

int open_watch(const char *prefix)
{
	struct topic_filter filter = { .prefix = make_address(OPTIONS(prefix)) };

	return check_result(open_descriptor(TOPIC_IOC_WATCH, &filter, false));
}

int try_open_listener(const char *prefix, uint32_t backlog)
{
	struct topic_listen args = {
		.filter.prefix = make_address(OPTIONS(prefix)),
		.backlog = backlog,
	};

	return open_descriptor(TOPIC_IOC_LISTEN, &args, false);
}

static uint64_t get_pattern_word(uint64_t tag, size_t offset)
{
	return (tag + (offset << 12)) * 0x9e3779b97f4a7c15ULL + tag;
}

void fill_payload(void *payload, size_t size, uint64_t tag)
{
	uint64_t word;
	size_t i;

	for (i = 0; i + sizeof(word) <= size; i += sizeof(word)) {
		word = get_pattern_word(tag, i);
		memcpy(payload + i, &word, sizeof(word));
	}
	word = get_pattern_word(tag, i);
	memcpy(payload + i, &word, size - i);
}

bool is_payload_valid(const void *payload, size_t size, uint64_t tag)
{
	uint64_t word;
	size_t i;

	for (i = 0; i + sizeof(word) <= size; i += sizeof(word)) {
		memcpy(&word, payload + i, sizeof(word));
		if (word != get_pattern_word(tag, i))
			return false;
	}
	word = get_pattern_word(tag, i);
	return !memcmp(payload + i, &word, size - i);
}

int try_publish_batch(int pub, uint64_t first_tag, uint32_t count, uint32_t size,
		      struct topic_publish *args)
{
	struct topic_message *messages = malloc(count * (sizeof(*messages) + size));
	char *payload = (char *)(messages + count);
	int ret;

	require(messages);
	for (uint32_t i = 0; i < count; i++, payload += size) {
		fill_payload(payload, size, first_tag + i);
		messages[i] = (struct topic_message){
			.data = (uintptr_t)payload,
			.source_time_ns = first_tag + i,
			.size = size,
		};
	}
	args->messages = (uintptr_t)messages;
	args->count = count;
	ret = try_ioctl(pub, TOPIC_IOC_PUBLISH, args);
	free(messages);
	return ret;
}

int try_publish(int pub, uint64_t tag, uint32_t size)
{
	return try_publish_batch(pub, tag, 1, size, &(struct topic_publish){});
}

struct topic_result publish_message(int pub, uint64_t tag, uint32_t size)
{
	struct topic_publish args = {};

	require(try_publish_batch(pub, tag, 1, size, &args) == 1);
	return args.result;
}

void publish_range(int pub, uint64_t first_tag, uint64_t last_tag, uint32_t size)
{
	for (uint64_t tag = first_tag; tag <= last_tag; tag++)
		publish_message(pub, tag, size);
}

int try_acquire_loan(int pub, uint32_t size, struct loan *loan)
{
	struct topic_publish args = { .flags = TOPIC_PUBLISH_LOAN, .loan_size = size };
	int ret = try_ioctl(pub, TOPIC_IOC_PUBLISH, &args);

	*loan = (struct loan){ args.loan, args.loan_size, args.loan_offset };
	return ret;
}

struct loan acquire_loan(int pub, uint32_t size)
{
	struct loan loan;

	check_result(try_acquire_loan(pub, size, &loan));
	require(loan.id && loan.size >= size && loan.offset % PAGE == 0);
	return loan;
}

int try_commit_loan(int pub, uint32_t loan, uint64_t tag, uint32_t size)
{
	struct topic_message message = { .source_time_ns = tag, .size = size, .loan = loan };
	struct topic_publish args = { .messages = (uintptr_t)&message, .count = 1 };

	return try_ioctl(pub, TOPIC_IOC_PUBLISH, &args);
}

void publish_loan(int pub, char *pool, uint64_t tag, uint32_t size)
{
	struct loan loan = acquire_loan(pub, size);

	fill_payload(pool + loan.offset, size, tag);
	require(try_commit_loan(pub, loan.id, tag, size) == 1);
}

int try_populate(int pub, uint32_t size, uint32_t count)
{
	struct topic_populate args = { size, count };

	return try_ioctl(pub, TOPIC_IOC_POPULATE, &args);
}

int try_map(int fd, uint64_t offset, size_t size, int prot, int flags)
{
	void *memory = mmap(NULL, size, prot, flags, fd, offset);

	return memory == MAP_FAILED ? -errno : munmap(memory, size);
}

void *map_shared(int fd, uint64_t offset, size_t size, int prot)
{
	void *memory = mmap(NULL, size, prot, MAP_SHARED, fd, offset);

	require(memory != MAP_FAILED);
	return memory;
}

char *map_pool_writable(int pub)
{
	return map_shared(pub, TOPIC_MMAP_POOL, POOL_MAP_SIZE, PROT_READ | PROT_WRITE);
}

size_t get_record_size(uint32_t size)
{
	return sizeof(struct topic_record) +
	       ((size + TOPIC_RECORD_ALIGN - 1) & -TOPIC_RECORD_ALIGN);
}

long receive_record(int sub, uint32_t size, struct topic_record *record)
{
	size_t buffer_size = get_record_size(size);
	char *buffer = malloc(buffer_size);
	long ret;

	require(buffer);
	memset(buffer + sizeof(*record) + size, 0xff, buffer_size - sizeof(*record) - size);
	ret = to_negative_errno(read(sub, buffer, buffer_size));
	if (ret > 0) {
		memcpy(record, buffer, sizeof(*record));
		require((size_t)ret == buffer_size && record->size == size && !record->ticket);
		require(is_payload_valid(buffer + sizeof(*record), size, record->source_time_ns));
		for (size_t i = sizeof(*record) + size; i < buffer_size; i++)
			require(!buffer[i]);
		ret = record->source_time_ns;
	}
	free(buffer);
	return ret;
}

long receive_message(int sub, uint32_t size)
{
	return receive_record(sub, size, &(struct topic_record){});
}

void check_records(const void *records, size_t size,
		   bool (*is_valid)(const void *payload, size_t size, uint64_t tag))
{
	const void *end = records + size;

	while (records < end) {
		const struct topic_slot *slot = records;
		const struct topic_record *record = records;
		const char *payload = records + sizeof(*record);

		records += get_record_size(record->ticket ? sizeof(slot->reference) : record->size);
		require(records <= end);
		if (record->ticket) {
			require(slot->reference.offset % 128 == 0 && !slot->reference.reserved);
			continue;
		}
		require(is_valid(payload, record->size, record->source_time_ns));
		for (payload += record->size; payload < (const char *)records; payload++)
			require(!*payload);
	}
}

bool receive_range(int sub, long first_tag, long last_tag, uint32_t size)
{
	for (long tag = first_tag; tag <= last_tag; tag++) {
		long actual = receive_message(sub, size);

		if (actual != tag) {
			fprintf(stderr, "# expected tag %ld, got %ld\n", tag, actual);
			return false;
		}
	}
	return true;
}

bool are_counts_consistent(const struct topic_status *status)
{
	return status->offered == status->received + status->queued + status->rejected +
					  status->dropped + status->overwritten;
}

struct topic_status get_status(int fd)
{
	struct topic_status status;

	check_result(try_ioctl(fd, TOPIC_IOC_STATUS, &status));
	require(are_counts_consistent(&status));
	return status;
}

bool has_counts(int sub, const struct topic_status *expected)
{
	struct topic_status actual = get_status(sub);

	if (actual.received == expected->received && actual.queued == expected->queued &&
	    actual.rejected == expected->rejected && actual.dropped == expected->dropped &&
	    actual.overwritten == expected->overwritten && actual.held == expected->held)
		return true;
	fprintf(stderr,
		"# received %llu queued %llu rejected %llu dropped %llu overwritten %llu held %u\n",
		actual.received, actual.queued, actual.rejected, actual.dropped, actual.overwritten,
		actual.held);
	return false;
}

struct topic_peers get_peers(int fd)
{
	struct topic_peers peers;

	check_result(try_ioctl(fd, TOPIC_IOC_PEERS, &peers));
	return peers;
}

struct topic_info get_topic_info(int fd)
{
	struct topic_describe args = {};

	check_result(try_ioctl(fd, TOPIC_IOC_DESCRIBE, &args));
	return args.info;
}

int try_describe_topic(const char *topic, struct topic_info *info)
{
	struct topic_describe args = { .info.address = make_address(OPTIONS(topic)) };
	int ret = try_ioctl(get_device_fd(), TOPIC_IOC_DESCRIBE, &args);

	if (info)
		*info = args.info;
	return ret;
}

struct topic_limits get_limits(void)
{
	struct topic_limits limits;

	check_result(try_ioctl(get_device_fd(), TOPIC_IOC_LIMITS, &limits));
	return limits;
}

static int list_entries(unsigned long command, const char *name, void *entries, uint32_t count,
			size_t entry_size)
{
	struct topic_list args = {
		.filter.prefix = make_address(OPTIONS(name)),
		.entries = (uintptr_t)entries,
		.count = count,
		.entry_size = entry_size,
	};

	return check_result(try_ioctl(get_device_fd(), command, &args));
}

int list_topics(const char *prefix, struct topic_info *entries, uint32_t count)
{
	return list_entries(TOPIC_IOC_LIST_TOPICS, prefix, entries, count, sizeof(*entries));
}

int list_endpoints(const char *topic, struct topic_status *entries, uint32_t count)
{
	return list_entries(TOPIC_IOC_LIST_ENDPOINTS, topic, entries, count, sizeof(*entries));
}

bool contains_text(const char *text, const char *expected)
{
	if (!strstr(text, expected))
		fprintf(stderr, "# no \"%s\" in:\n%s", expected, text);
	return strstr(text, expected);
}

int open_module(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s.ko", getenv("TOPICDEV_MODULES") ?: ".", name);
	return check_result(open(path, O_RDONLY));
}

int try_load_module(const char *name, const char *parameters)
{
	int fd = open_module(name),
	    ret = to_negative_errno(syscall(SYS_finit_module, fd, parameters, 0));

	close(fd);
	return ret;
}

int try_unload_module(const char *name)
{
	return to_negative_errno(syscall(SYS_delete_module, name, O_NONBLOCK));
}

bool unload_topicdev(void)
{
	int ret;

	close_device();
	/* io_uring releases the files of an earlier test asynchronously. */
	return wait_until((ret = try_unload_module("topicdev")) != -EWOULDBLOCK) && !ret;
}
