// SPDX-License-Identifier: MIT
/* The .msg parser, the layout, the type hash and the conversion to and from CDR. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <topicdev/schema.h>

#include "library_assert.h"
#include "random.h"

#define SECTION(name) "====\nMSG: " name "\n"

#define SAMPLE                                                                          \
	"int8 LOW=-128\nstring HELLO=\"a # b\"\n"                                       \
	"bool ok true\nfloat64 x 1.5\nstring<=5 id 'it\\'s'\nint16[<=3] list [1, -2]\n" \
	"Point[2] ends\nbuiltin_interfaces/Time stamp\n" SECTION(                       \
		"demo/Point") "float32 u 0.25\nint64 v\n"

struct sample {
	bool ok;
	double x __attribute__((aligned(8)));
	char id[6];
	struct {
		uint32_t count;
		int16_t items[3];
	} list;
	struct {
		float u;
		int64_t v __attribute__((aligned(8)));
	} ends[2];
	int32_t sec;
	uint32_t nanosec;
};

static struct topicdev_schema *parse_schema(const char *text)
{
	struct topicdev_schema *schema;

	topicdev_schema_parse("demo/msg/Sample", text, strlen(text), &schema);
	return schema;
}

static bool is_rejected(const char *text, const char *expected_error)
{
	struct topicdev_schema *schema = parse_schema(text);
	bool rejected = !schema && strstr(topicdev_last_error(), expected_error);

	if (!rejected)
		printf("# expected '%s', got '%s'\n", expected_error,
		       schema ? "" : topicdev_last_error());
	topicdev_schema_free(schema);
	return rejected;
}

static uint64_t compute_hash(const char *encoding, const char *text)
{
	struct topicdev_type type = {
		.name = "demo/msg/Sample",
		.encoding = encoding,
		.schema = text,
		.schema_size = strlen(text),
	};

	return topicdev_type_complete(&type) ? 0 : type.hash;
}

FIXTURE(sample)
{
	struct topicdev_schema *schema;
	struct sample value;
	unsigned char cdr[256];
	int length;
};

FIXTURE_SETUP(sample)
{
	self->schema = parse_schema(SAMPLE);
	ASSERT_NE(NULL, self->schema);
	memset(&self->value, 0, sizeof(self->value));
	self->value.ok = true;
	self->value.x = -2.25;
	memcpy(self->value.id, "abcde", 6);
	self->value.list.count = 1;
	self->value.list.items[0] = -7;
	self->value.ends[1].v = INT64_MIN;
	self->value.nanosec = 9;
	self->length = topicdev_struct_to_cdr(self->schema, &self->value, sizeof(self->value),
					      self->cdr, sizeof(self->cdr));
	ASSERT_GT(self->length, 0);
}

FIXTURE_TEARDOWN(sample)
{
	topicdev_schema_free(self->schema);
}

TEST_F(sample, layout_matches_the_compiler)
{
	const struct topicdev_definition *root = topicdev_schema_root(self->schema);

	EXPECT_EQ(sizeof(struct sample), root->size);
	EXPECT_EQ(8, root->alignment);
	ASSERT_EQ(6, root->field_count);
	EXPECT_EQ(offsetof(struct sample, x), root->fields[1].offset);
	EXPECT_EQ(6, root->fields[2].item_size);
	EXPECT_EQ(offsetof(struct sample, list.count), root->fields[3].offset);
	EXPECT_EQ(offsetof(struct sample, list.items), root->fields[3].items_offset);
	EXPECT_EQ(offsetof(struct sample, ends), root->fields[4].offset);
	EXPECT_EQ(offsetof(struct sample, sec), root->fields[5].offset);
	EXPECT_STREQ("demo/msg/Point", topicdev_schema_definition(self->schema, 0)->name);
	EXPECT_EQ(root, topicdev_schema_definition(self->schema, 2));
	EXPECT_EQ(NULL, topicdev_schema_definition(self->schema, 3));
}

TEST_F(sample, keeps_constants_and_defaults)
{
	const struct topicdev_definition *root = topicdev_schema_root(self->schema);

	ASSERT_EQ(2, root->constant_count);
	EXPECT_EQ(-128, (int64_t)root->constants[0].value.bits);
	EXPECT_STREQ("a # b", root->constants[1].value.text);
	EXPECT_TRUE(root->fields[1].defaults[0].real == 1.5);
	EXPECT_STREQ("it's", root->fields[2].defaults[0].text);
	ASSERT_EQ(2, root->fields[3].default_count);
	EXPECT_EQ(-2, (int64_t)root->fields[3].defaults[1].bits);
}

TEST_F(sample, formatting_does_not_affect_the_result)
{
	struct topicdev_schema *reformatted = parse_schema(
		"\xef\xbb\xbf# don't \"mind\" this\r\n\r\n  int8\tLOW = -0x80 # low\r\n"
		"string HELLO = 'a # b'\rbool ok TRUE\t\r\nfloat64\xc2\xa0x   1.5#\n"
		"string <= 5 id it's\nint16 [ <= 3 ]list [ +1,-2 , ]\n"
		"demo/msg/Point[2]ends\ntime stamp\n===\n\nMSG:Point \nfloat32 u 0.25\nint64 v\n" SECTION(
			"other/Unused") "invalid unused text");

	ASSERT_NE(NULL, reformatted) TH_LOG("%s", topicdev_last_error());
	EXPECT_STREQ(topicdev_schema_text(self->schema), topicdev_schema_text(reformatted));
	topicdev_schema_free(reformatted);
}

TEST_F(sample, round_trips_through_cdr)
{
	struct sample decoded;

	memset(&decoded, 0xff, sizeof(decoded));
	EXPECT_LE(self->length, topicdev_cdr_size_max(self->schema));
	ASSERT_EQ(sizeof(decoded), topicdev_cdr_to_struct(self->schema, self->cdr, self->length,
							  &decoded, sizeof(decoded)));
	EXPECT_EQ(0, memcmp((char *)&decoded, (char *)&self->value, sizeof(decoded)));
}

TEST_F(sample, rejects_truncated_cdr_and_ignores_trailing_bytes)
{
	unsigned char out[sizeof(self->cdr)];

	for (int size = 0; size < self->length; size++) {
		EXPECT_EQ(-EBADMSG,
			  topicdev_cdr_to_struct(self->schema, self->cdr, size, out, sizeof(out)));
		EXPECT_EQ(-ENOBUFS, topicdev_struct_to_cdr(self->schema, &self->value,
							   sizeof(self->value), out, size));
	}
	topicdev_cdr_to_struct(self->schema, self->cdr, self->length - 1, out, sizeof(out));
	EXPECT_STREQ("'nanosec' of builtin_interfaces/msg/Time: the message is truncated",
		     topicdev_last_error());
	EXPECT_LT(0, topicdev_cdr_to_struct(self->schema, self->cdr, self->length + 3, out,
					    sizeof(out)));
	EXPECT_LT(0, topicdev_cdr_to_struct(self->schema, self->cdr, self->length + 8, out,
					    sizeof(out)));
	EXPECT_EQ(-ENOBUFS, topicdev_cdr_to_struct(self->schema, self->cdr, self->length, out, 8));
}

TEST(finish_accepts_only_padding)
{
	static const unsigned char cdr[8] = { 0, 1 };
	struct topicdev_cdr_reader reader;

	ASSERT_OK(topicdev_cdr_open(&reader, cdr, sizeof(cdr)));
	ASSERT_ERROR(EBADMSG, "4 bytes follow", topicdev_cdr_finish(&reader));
	ASSERT_OK(topicdev_cdr_read_numbers(&reader, 1, 1, NULL));
	ASSERT_OK(topicdev_cdr_finish(&reader));
}

TEST_F(sample, rejects_a_struct_that_exceeds_a_bound)
{
	self->value.list.count = 4;
	EXPECT_EQ(-EBADMSG, topicdev_struct_to_cdr(self->schema, &self->value, sizeof(self->value),
						   self->cdr, sizeof(self->cdr)));
	EXPECT_STREQ("'list' has 4 items, more than its bound of 3", topicdev_last_error());
	self->value.id[5] = 'f';
	EXPECT_EQ(-EBADMSG, topicdev_struct_to_cdr(self->schema, &self->value, sizeof(self->value),
						   self->cdr, sizeof(self->cdr)));
	EXPECT_STREQ("the string 'id' is not NUL-terminated", topicdev_last_error());
}

TEST_F(sample, struct_init_stores_the_defaults)
{
	const struct topicdev_definition *root = topicdev_schema_root(self->schema);
	struct sample expected, actual;

	memset(&expected, 0, sizeof(expected));
	expected.ok = true;
	expected.x = 1.5;
	memcpy(expected.id, "it's", 5);
	expected.list.count = 2;
	expected.list.items[0] = 1;
	expected.list.items[1] = -2;
	expected.ends[0].u = expected.ends[1].u = 0.25F;
	memset(&actual, 0xff, sizeof(actual));
	ASSERT_EQ(sizeof(actual), topicdev_struct_init(root, &actual, sizeof(actual)));
	EXPECT_EQ(0, memcmp((char *)&expected, (char *)&actual, sizeof(actual)));
	ASSERT_ERROR(ENOBUFS, "capacity", topicdev_struct_init(root, &actual, sizeof(actual) - 1));
}

TEST_F(sample, writer_produces_the_same_cdr_as_the_struct)
{
	const struct topicdev_field *fields = topicdev_schema_root(self->schema)->fields;
	const struct topicdev_field *point_fields = fields[4].nested->fields;
	struct topicdev_cdr_writer writer;
	unsigned char cdr[sizeof(self->cdr)];

	memset(cdr, 0xff, sizeof(cdr));
	ASSERT_OK(topicdev_cdr_writer_init(&writer, cdr, self->length));
	ASSERT_OK(topicdev_cdr_write_default(&writer, &fields[0]));
	ASSERT_OK(topicdev_cdr_write_numbers(&writer, 8, 1, &self->value.x));
	ASSERT_OK(topicdev_cdr_write_string(&writer, &fields[2], "abcdef", 5));
	ASSERT_OK(topicdev_cdr_write_count(&writer, &fields[3], 1));
	ASSERT_OK(topicdev_cdr_write_literal(&writer, &fields[3],
					     &(struct topicdev_literal){ .bits = -7 }));
	ASSERT_OK(topicdev_cdr_write_count(&writer, &fields[4], 2));
	for (int i = 0; i < 2; i++) {
		struct topicdev_literal v = { .bits = self->value.ends[i].v };

		ASSERT_OK(topicdev_cdr_write_numbers(&writer, 4, 1, NULL));
		ASSERT_OK(topicdev_cdr_write_literal(&writer, &point_fields[1], &v));
	}
	ASSERT_OK(topicdev_cdr_write_numbers(&writer, 4, 2, (uint32_t[]){ 0, 9 }));
	ASSERT_EQ(self->length, topicdev_cdr_writer_get_size(&writer));
	EXPECT_EQ(0, memcmp(self->cdr, cdr, self->length));
	ASSERT_ERROR(ENOBUFS, "capacity", topicdev_cdr_write_numbers(&writer, 1, 1, NULL));
}

TEST_F(sample, writer_rejects_invalid_arguments)
{
	const struct topicdev_field *fields = topicdev_schema_root(self->schema)->fields;
	struct topicdev_cdr_writer writer;

	ASSERT_ERROR(ENOBUFS, "capacity", topicdev_cdr_writer_init(&writer, self->cdr, 3));
	ASSERT_OK(topicdev_cdr_writer_init(&writer, self->cdr, sizeof(self->cdr)));
	ASSERT_ERROR(EINVAL, "not 3", topicdev_cdr_write_numbers(&writer, 3, 1, NULL));
	ASSERT_ERROR(ENOBUFS, "capacity", topicdev_cdr_write_numbers(&writer, 8, 1 << 29, NULL));
	ASSERT_ERROR(ERANGE, "bound of 5",
		     topicdev_cdr_write_string(&writer, &fields[2], "abcdef", 6));
	ASSERT_ERROR(ERANGE, "bound of 3", topicdev_cdr_write_count(&writer, &fields[3], 4));
	ASSERT_ERROR(EINVAL, "expected 2 items", topicdev_cdr_write_count(&writer, &fields[4], 1));
	ASSERT_ERROR(EINVAL, "'ends'",
		     topicdev_cdr_write_literal(&writer, &fields[4], fields[0].defaults));
}

TEST(syntax_errors_give_the_line_and_the_cause)
{
	static const char *const cases[][2] = {
		{ "int32 a\r\n\r\nflaot64 b", "line 3: unknown type 'flaot64'" },
		{ "int32", "line 1: expected a name" },
		{ "int32 a;", "invalid name 'a;'" },
		{ "int32 2a", "invalid name '2a'" },
		{ "int32 a[3]", "must follow the type" },
		{ "int32[0] a", "invalid length '0'" },
		{ "int32[4294967296] a", "invalid length" },
		{ "int32[3 a", "expected ']'" },
		{ "int32 a\nint8 b\nbool a", "line 3: 'a' is already defined on line 1" },
		{ "uint8 A=256", "invalid value '256' for uint8 A" },
		{ "uint8 A=-1", "invalid value" },
		{ "int64 A=9223372036854775808", "invalid value" },
		{ "float32 a 1e39", "invalid value" },
		{ "float64 a 1,5", "invalid value" },
		{ "bool a yes", "invalid value" },
		{ "int8[2] A=[1, 2]", "must be a single number" },
		{ "int8[2] a [1]", "has 2 items but 1 defaults" },
		{ "int8[] a 1", "must be a list, as in [1, 2]" },
		{ "string<=2 a \"abc\"", "longer than 2" },
		{ "string a \"a\"b\"", "unbalanced quotes" },
		{ "int8 a\n---\nint8 b", "line 2: '---' is valid in a service" },
		{ "wstring a \xff", "is not UTF-8" },
		{ "Sample[] more", "line 1: demo/msg/Sample contains itself" },
		{ "A a\n" SECTION("demo/A") "\nSample s",
		  "line 5: demo/msg/Sample contains itself" },
		{ "int8 a\n====\nint8 b", "line 3: expected 'MSG: package/Type'" },
		{ "a/Point p\n" SECTION("b/Point") "int8 x", "unknown type 'a/Point'" },
		{ "a/../../B b", "line 1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_TRUE(is_rejected(cases[i][0], cases[i][1]));
}

/* Returns the text of @depth types, each with @width fields of the next type. */
static char *make_nested_text(int depth, int width)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (int level = 1; level < depth; level++) {
		for (int i = 0; i < width; i++)
			fprintf(out, "T%d f%d\n", level, i);
		fprintf(out, SECTION("demo/T%d"), level);
	}
	fclose(out);
	return text;
}

TEST(limits_match_the_header)
{
	const struct {
		char *text;
		const char *error;
	} cases[] = {
		{ make_nested_text(TOPICDEV_SCHEMA_MAX_DEPTH, 1), NULL },
		{ make_nested_text(TOPICDEV_SCHEMA_MAX_DEPTH + 1, 1),
		  "nested more than 32 levels deep" },
		{ make_nested_text(2, TOPICDEV_SCHEMA_MAX_MEMBERS), NULL },
		{ make_nested_text(2, TOPICDEV_SCHEMA_MAX_MEMBERS + 1), "at most 16384 fields" },
		{ make_nested_text(TOPICDEV_SCHEMA_MAX_TYPES + 1, 0), "at most 1024 types" },
		{ make_nested_text(2, 200000), "bytes of text" },
		{ make_nested_text(29, 2), NULL },
		{ make_nested_text(30, 2), "every message exceeds 268435456 bytes" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_TRUE(cases[i].error ? is_rejected(cases[i].text, cases[i].error) :
					     compute_hash("struct", cases[i].text) != 0);
		free(cases[i].text);
	}
}

TEST(an_unbounded_type_has_no_struct)
{
	EXPECT_EQ(0, compute_hash("struct", "A a\n" SECTION("demo/A") "string name"));
	EXPECT_NE(NULL, strstr(topicdev_last_error(), "'name' of demo/msg/A needs a bound"));
	EXPECT_EQ(0, compute_hash("struct", "float64[<=4294967295] a"));
	EXPECT_EQ(0, compute_hash("struct", "wstring<=3 a"));
	EXPECT_NE(NULL, strstr(topicdev_last_error(), "'a' of demo/msg/Sample is a wstring"));
	EXPECT_NE(0, compute_hash("cdr", "float64[<=4294967295] a\nstring<=4294967295[<=9] b"));
}

TEST(the_hash_depends_on_the_fields_and_the_encoding)
{
	static const char *const distinct_texts[] = {
		"int32 a\nint32 b",
		"int32 b\nint32 a",
		"uint32 a\nint32 b",
		"int32[1] a\nint32 b",
		"int32[<=1] a\nint32 b",
		"int32[] a\nint32 b",
		"string a",
		"string<=9 a",
		"A a\n" SECTION("demo/A") "int8 x",
		"A a\n" SECTION("demo/A") "int8 y",
	};

	for (size_t i = 0; i < ARRAY_SIZE(distinct_texts); i++)
		for (size_t j = 0; j < i; j++)
			EXPECT_NE(compute_hash("cdr", distinct_texts[i]),
				  compute_hash("cdr", distinct_texts[j]));
	EXPECT_NE(compute_hash("cdr", "int32 a"), compute_hash("struct", "int32 a"));
	EXPECT_NE(compute_hash("json", ""), compute_hash("text", ""));
	EXPECT_EQ(compute_hash("cdr", "uint8 a"),
		  compute_hash("cdr", "int8 NEW=1\n byte  a 7 # seven"));
	EXPECT_EQ(compute_hash("protobuf", "one descriptor"), compute_hash("protobuf", "another"));
	EXPECT_EQ(0, compute_hash("cdr", ""));
}

/* The normalised text of every accepted schema normalises to itself. */
TEST(mutated_text_is_rejected_or_stable)
{
	static const char alphabet[] = " \t\r\n#\"'\\[]<=,/_-.09aZ\xc2\xa0";
	int accepted_count = 0;

	for (int round = 0; round < 20000; round++) {
		struct topicdev_schema *first, *second;
		char text[] = SAMPLE;

		for (uint32_t edits = 1 + get_random_below(3); edits; edits--)
			text[get_random_below(sizeof(text) - 1)] =
				alphabet[get_random_below(sizeof(alphabet) - 1)];
		first = parse_schema(text);
		if (!first)
			continue;
		second = parse_schema(topicdev_schema_text(first));
		ASSERT_NE(NULL, second) TH_LOG("%s: %s", text, topicdev_last_error());
		ASSERT_STREQ(topicdev_schema_text(first), topicdev_schema_text(second));
		topicdev_schema_free(first);
		topicdev_schema_free(second);
		accepted_count++;
	}
	EXPECT_GT(accepted_count, 500);
}

TEST_HARNESS_MAIN
