// SPDX-License-Identifier: MIT
/* Addresses, contracts, find-or-create, and subscribing before the topic exists. */
#include "test.h"

static const struct topic_contract scan_contract = {
	.type = "Scan",
	.encoding = "struct",
	.fixed_size = 64,
	.alignment = 8,
	.type_hash = 0x1122334455667788,
	.max_size = 64,
	.multi_publisher = 1,
	.blocking = 1,
	.history = 3,
	.loans = 5,
	.ceiling = MIB,
	.owner = ALICE,
	.group = BOB,
	.mode = 0660,
	.clock = TOPIC_CLOCK_MONOTONIC,
	.layout_hash = 7,
};

/* Each contract differs from scan_contract in one field. */
static const struct {
	uint32_t field;
	bool is_type;
	struct topic_contract contract;
} conflicts[] = {
	{ TOPIC_FIELD_TYPE, true, { .type = "scan" } },
	{ TOPIC_FIELD_ENCODING, true, { .encoding = "cdr" } },
	{ TOPIC_FIELD_FIXED_SIZE, true, { .fixed_size = 65 } },
	{ TOPIC_FIELD_ALIGNMENT, true, { .alignment = 4 } },
	{ TOPIC_FIELD_TYPE_HASH, true, { .type_hash = 0x55667788 } },
	{ TOPIC_FIELD_LAYOUT_HASH, true, { .layout_hash = 8 } },
	{ TOPIC_FIELD_MAX_SIZE, false, { .max_size = 65 } },
	{ TOPIC_FIELD_MULTI_PUBLISHER, false, { .fields = TOPIC_FIELD_MULTI_PUBLISHER } },
	{ TOPIC_FIELD_BLOCKING, false, { .fields = TOPIC_FIELD_BLOCKING } },
	{ TOPIC_FIELD_HISTORY, false, { .history = 4 } },
	{ TOPIC_FIELD_LOANS, false, { .loans = 6 } },
	{ TOPIC_FIELD_CEILING, false, { .ceiling = 2 * MIB } },
	{ TOPIC_FIELD_OWNER, false, { .owner = BOB } },
	{ TOPIC_FIELD_GROUP, false, { .group = ALICE } },
	{ TOPIC_FIELD_MODE, false, { .mode = 0666 } },
	{ TOPIC_FIELD_CLOCK, false, { .clock = TOPIC_CLOCK_DEVICE } },
};

static bool is_scan_contract(struct topic_contract contract)
{
	struct topic_contract expected =
		make_create_args(OPTIONS("t", .contract = scan_contract)).contract;

	expected.fields |= TOPIC_FIELD_SERVICE;
	return !memcmp(&expected, &contract, sizeof(expected));
}

TEST(names_and_domains_are_compared_as_exact_bytes)
{
	const struct options addresses[] = {
		{ .topic = "a/b" },
		{ .topic = "/a/b" },
		{ .topic = "a//b" },
		{ .topic = "a/B" },
		{ .topic = "a/b " },
		{ .topic = "a/b\n\xff" },
		{ .topic = "a/b", .domain = "d" },
		{ .topic = "a/b", .domain = "D" },
		{ .topic = "b", .domain = "a/" },
	};
	int subs[ARRAY_SIZE(addresses)];

	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		subs[i] = check_result(open_subscriber(&addresses[i]));
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		ASSERT_RESULT(publish_message(check_result(open_publisher(&addresses[i])), i + 1,
					      INLINE_SIZE),
			      1, 0);
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		EXPECT_EQ(i + 1, receive_message(subs[i], INLINE_SIZE));
}

TEST(unset_contract_fields_get_defaults)
{
	struct topic_contract contract;

	get_device_fd();
	set_fs_credentials(ALICE, BOB);
	contract = get_topic_info(create_publisher("t")).contract;
	EXPECT_EQ(ALICE, contract.owner);
	EXPECT_EQ(BOB, contract.group);
	EXPECT_EQ(0644, contract.mode);
	EXPECT_EQ(TOPIC_DEFAULT_LOANS, contract.loans);
	EXPECT_EQ(0, contract.multi_publisher | contract.blocking | contract.history);
}

TEST(unset_fields_match_the_existing_contract)
{
	struct topic_create args = make_create_args(OPTIONS("t"));
	int first = create_publisher("t", .contract = scan_contract);
	int second = check_result(try_ioctl(get_device_fd(), TOPIC_IOC_CREATE, &args));

	EXPECT_TRUE(is_scan_contract(args.contract));
	EXPECT_EQ(get_topic_info(first).id, get_topic_info(second).id);
	EXPECT_TRUE(is_scan_contract(get_topic_info(create_subscriber("t")).contract));
	EXPECT_LE(0, try_create_publisher("t", .contract = scan_contract));
	EXPECT_LE(0, try_create_subscriber("t", .contract = scan_contract));
}

/* A publisher must be able to restart with the same arguments. */
TEST(creating_request_matches_its_own_topic)
{
	const struct topic_contract contracts[] = {
		{ .fields = TOPIC_FIELD_LOANS },
		{ .fields = TOPIC_FIELD_MAX_SIZE },
		{ .fields = TOPIC_FIELD_MAX_SIZE, .ceiling = MIB },
		{ .fields = TOPIC_FIELD_CEILING | TOPIC_FIELD_FIXED_SIZE },
		{ .ceiling = MIB + 1 },
		{ .fixed_size = 100 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(contracts); i++) {
		int sub = create_subscriber("t", .contract = contracts[i]);

		close(create_publisher("t", .contract = contracts[i]));
		ASSERT_EQ(TOPIC_STATE_ATTACHED, get_status(sub).state);
		close(create_publisher("t", .contract = contracts[i]));
		close(sub);
	}
}

TEST(conflict_returns_the_field_and_the_existing_contract)
{
	int pub = create_publisher("t", .contract = scan_contract);

	for (size_t i = 0; i < ARRAY_SIZE(conflicts); i++) {
		const struct options *options = OPTIONS("t", .contract = conflicts[i].contract);
		struct topic_subscribe subscribe = make_subscribe_args(options);
		struct topic_create create = make_create_args(options);
		bool is_type = conflicts[i].is_type;

		EXPECT_EQ(is_type ? -EPROTOTYPE : -EEXIST,
			  try_ioctl(get_device_fd(), TOPIC_IOC_CREATE, &create));
		EXPECT_EQ(conflicts[i].field, create.conflict);
		EXPECT_TRUE(is_scan_contract(create.contract));
		EXPECT_EQ(is_type ? -EPROTOTYPE : -EPERM,
			  try_ioctl(get_device_fd(), TOPIC_IOC_SUBSCRIBE, &subscribe));
		EXPECT_EQ(conflicts[i].field, subscribe.conflict);
		EXPECT_TRUE(is_scan_contract(subscribe.contract));
	}
	EXPECT_TRUE(is_scan_contract(get_topic_info(pub).contract));
	EXPECT_EQ(1, list_endpoints("t", (struct topic_status[2]){}, 2));
}

TEST(a_second_publisher_is_refused_by_default)
{
	int first = create_publisher("t");

	create_subscriber("t");
	EXPECT_EQ(-EBUSY, try_create_publisher("t"));
	check_result(try_ioctl(first, TOPIC_IOC_ENABLE, 0));
	EXPECT_EQ(-EBUSY, try_create_publisher("t"));
	close(first);
	EXPECT_LE(0, try_create_publisher("t"));
}

/* The successful child keeps its publisher open until all three have tried. */
static bool race_to_create(int *attempt_count, int *success_count)
{
	int ret = try_create_publisher("t");

	__atomic_add_fetch(success_count, ret >= 0, __ATOMIC_SEQ_CST);
	__atomic_add_fetch(attempt_count, 1, __ATOMIC_SEQ_CST);
	return wait_until(__atomic_load_n(attempt_count, __ATOMIC_SEQ_CST) == 3) &&
	       (ret >= 0 || ret == -EBUSY);
}

TEST(exactly_one_concurrent_create_succeeds)
{
	int *counts = alloc_shared_memory(2 * sizeof(int));
	pid_t children[3];

	for (int round = 0; round < SCALE_ITERATIONS(12); round++) {
		counts[0] = 0;
		counts[1] = 0;
		for (int i = 0; i < 3; i++)
			children[i] = run_in_child(race_to_create(&counts[0], &counts[1]));
		for (int i = 0; i < 3; i++)
			ASSERT_TRUE(wait_for_success(children[i]));
		ASSERT_EQ(1, counts[1]);
	}
}

static int create_with_schema(const void *schema, uint32_t size)
{
	struct topic_create args = make_create_args(OPTIONS("t", .contract.multi_publisher = 1));

	args.schema = (uintptr_t)schema;
	args.schema_size = size;
	return check_result(try_ioctl(get_device_fd(), TOPIC_IOC_CREATE, &args));
}

TEST(the_first_schema_is_kept_byte_for_byte)
{
	char *schema = alloc_shared_memory(TOPIC_MAX_SCHEMA),
	     *copy = alloc_shared_memory(TOPIC_MAX_SCHEMA);
	struct topic_describe args = { .schema = (uintptr_t)copy, .schema_size = 100 };
	int sub = create_subscriber("t");

	fill_payload(schema, TOPIC_MAX_SCHEMA, 7);
	close(create_with_schema(schema, TOPIC_MAX_SCHEMA));
	create_with_schema("other", 5);

	ASSERT_EQ(0, try_ioctl(sub, TOPIC_IOC_DESCRIBE, &args));
	EXPECT_EQ(TOPIC_MAX_SCHEMA, args.info.schema_size);
	EXPECT_TRUE(is_payload_valid(copy, 100, 7));
	EXPECT_FALSE(is_payload_valid(copy, 108, 7));
	args.schema_size = TOPIC_MAX_SCHEMA;
	ASSERT_EQ(0, try_ioctl(get_device_fd(), TOPIC_IOC_DESCRIBE, &args));
	EXPECT_TRUE(is_payload_valid(copy, TOPIC_MAX_SCHEMA, 7));
}

TEST(early_subscriber_waits_creates_no_topic_and_receives_sequence_zero)
{
	int sub = create_subscriber("t", .contract.type = "Scan"),
	    untyped_sub = create_subscriber("t");
	struct topic_record record;
	struct topic_info info;
	int pub;

	EXPECT_EQ(TOPIC_STATE_WAITING, get_status(sub).state);
	EXPECT_EQ(-EAGAIN, receive_message(sub, INLINE_SIZE));
	EXPECT_EQ(0, get_pending_events(sub, POLLIN | POLLPRI));
	EXPECT_EQ(-ENOENT, try_describe_topic("t", NULL));
	ASSERT_EQ(1, list_topics("t", &info, 1));
	EXPECT_EQ(0, info.id);
	EXPECT_EQ(2, info.waiting);

	pub = create_publisher("t", .contract = scan_contract);
	EXPECT_TRUE(is_scan_contract(get_topic_info(pub).contract));
	ASSERT_RESULT(publish_message(pub, 1, 64), 2, 0);
	ASSERT_EQ(1, receive_record(sub, 64, &record));
	EXPECT_EQ(0, record.sequence);
	EXPECT_EQ(1, receive_message(untyped_sub, 64));
}

FIXTURE(refusal)
{
	int sub;
};

FIXTURE_VARIANT(refusal)
{
	int error;
	uint32_t conflict;
	uid_t user;
	struct topic_contract contract;
	struct topic_queue_config queue;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(refusal, type) { EPROTOTYPE, TOPIC_FIELD_TYPE, 0, { .type = "Other" }, {} };
FIXTURE_VARIANT_ADD(refusal, owner) { EPERM, TOPIC_FIELD_OWNER, 0, { .owner = BOB }, {} };
FIXTURE_VARIANT_ADD(refusal, permission) { EACCES, 0, BOB, {}, {} };
FIXTURE_VARIANT_ADD(refusal, policy) {
	EPERM, TOPIC_FIELD_BLOCKING, 0, {}, { .policy = TOPIC_POLICY_BLOCK }
};
FIXTURE_VARIANT_ADD(refusal, memory) { ENOSPC, 0, 0, {}, { .depth = 1000 } };
/* clang-format on */

#define STRICT_TOPIC \
	"t", .contract = { .type = "T", .mode = 0600, .max_size = PAGE, .ceiling = MIB }

static int subscribe_as(const FIXTURE_VARIANT(refusal) * variant, bool blocking_io)
{
	int ret;

	get_device_fd();
	set_fs_credentials(variant->user, variant->user);
	ret = try_create_subscriber("t", .contract = variant->contract, .queue = variant->queue,
				    .blocking_io = blocking_io);
	set_fs_credentials(0, 0);
	return ret;
}

FIXTURE_SETUP(refusal)
{
	self->sub = check_result(subscribe_as(variant, true));
}

FIXTURE_TEARDOWN(refusal)
{
}

TEST_F(refusal, is_reported_to_the_waiting_subscriber_and_not_to_the_creator)
{
	pid_t reader = run_in_child(receive_message(self->sub, INLINE_SIZE) == -variant->error);
	struct topic_status status;
	int pub;

	ASSERT_TRUE(wait_until_sleeping(reader));
	pub = create_publisher(STRICT_TOPIC);
	ASSERT_TRUE(wait_for_success(reader));
	ASSERT_RESULT(publish_message(pub, 1, INLINE_SIZE), 0, 0);

	EXPECT_EQ(0, get_pending_events(self->sub, POLLIN));
	status = get_status(self->sub);
	EXPECT_EQ(TOPIC_STATE_REFUSED, status.state);
	EXPECT_EQ(variant->error, status.error);
	EXPECT_EQ(variant->conflict, status.conflict);
	EXPECT_STREQ("T", get_topic_info(self->sub).contract.type);
	EXPECT_EQ(1, get_topic_info(pub).waiting);
	EXPECT_EQ(-ENOTCONN, try_map(self->sub, TOPIC_MMAP_POOL, PAGE, PROT_READ, MAP_SHARED));
	EXPECT_EQ(-variant->error, subscribe_as(variant, false));
}

TEST_F(refusal, keeps_no_topic_alive_and_is_followed_by_the_next_topic)
{
	int pub;

	close(create_publisher(STRICT_TOPIC));
	ASSERT_EQ(-ENOENT, try_describe_topic("t", NULL));
	EXPECT_EQ(POLLIN | POLLERR, get_pending_events(self->sub, POLLIN));
	pub = create_publisher("t", .contract = { .type = "Other", .owner = BOB, .blocking = 1 });
	ASSERT_RESULT(publish_message(pub, 1, INLINE_SIZE), 1, 0);
	EXPECT_EQ(-variant->error, receive_message(self->sub, INLINE_SIZE));
	EXPECT_EQ(1, receive_message(self->sub, INLINE_SIZE));
	EXPECT_EQ(0, get_status(self->sub).error);
}

TEST(a_topic_without_a_layout_hash_accepts_any_and_has_unix_source_times)
{
	int pub = create_publisher("t");

	EXPECT_LE(0, try_create_subscriber("t", .contract.layout_hash = 8));
	EXPECT_EQ(TOPIC_CLOCK_UNIX, get_topic_info(pub).contract.clock);
}

TEST(the_alternate_hash_admits_another_encoding_of_the_same_type_name)
{
	struct topic_contract cdr = { .type = "Scan", .encoding = "cdr", .type_hash = 5 };
	int pub = create_publisher("t", .contract = scan_contract);

	EXPECT_EQ(-EPROTOTYPE, try_create_subscriber("t", .contract = cdr));
	cdr.alternate_hash = scan_contract.type_hash;
	EXPECT_LE(0, try_create_subscriber("t", .contract = cdr));
	EXPECT_LE(0, try_create_publisher("t", .contract = cdr));
	EXPECT_TRUE(is_scan_contract(get_topic_info(pub).contract));
	EXPECT_EQ(0,
		  get_topic_info(create_publisher("u", .contract = cdr)).contract.alternate_hash);
	strcpy(cdr.type, "Other");
	EXPECT_EQ(-EPROTOTYPE, try_create_subscriber("t", .contract = cdr));
}

TEST(a_waiting_subscribers_type_and_schema_can_be_described)
{
	struct topic_subscribe args = make_subscribe_args(OPTIONS("t", .contract.type = "Scan"));
	char schema[16] = {};
	struct topic_describe describe = { .schema = (uintptr_t)schema,
					   .schema_size = sizeof(schema),
					   .info.address = args.address };
	int sub;

	create_subscriber("t");
	EXPECT_EQ(-ENOENT, try_ioctl(get_device_fd(), TOPIC_IOC_DESCRIBE_REQUIRED, &describe));
	args.schema = (uintptr_t)"int8 x";
	args.schema_size = 6;
	set_fs_credentials(BOB, BOB);
	check_result(try_ioctl(get_device_fd(), TOPIC_IOC_SUBSCRIBE, &args));
	set_fs_credentials(0, 0);
	sub = check_result(try_ioctl(get_device_fd(), TOPIC_IOC_SUBSCRIBE, &args));
	ASSERT_EQ(0, try_ioctl(get_device_fd(), TOPIC_IOC_DESCRIBE_REQUIRED, &describe));
	EXPECT_STREQ("int8 x", schema);
	EXPECT_STREQ("Scan", describe.info.contract.type);
	EXPECT_EQ(6, describe.info.schema_size);
	EXPECT_EQ(get_status(sub).id, describe.info.id);

	create_publisher("t", .contract.type = "Scan");
	EXPECT_EQ(-ENOENT, try_ioctl(get_device_fd(), TOPIC_IOC_DESCRIBE_REQUIRED, &describe));
}

TEST_HARNESS_MAIN
