// SPDX-License-Identifier: MIT
/* Converting messages between definitions and encodings. */
#include <math.h>

#include "library_assert.h"

#define NESTED(name) "===\nMSG: local/" name "\n"

static struct topicdev_type make_type(const char *encoding, const char *text)
{
	return (struct topicdev_type){
		.name = "Test", .encoding = encoding, .schema = text, .schema_size = strlen(text)
	};
}

FIXTURE(convert)
{
	struct topicdev_converter *converter;
	void *buffer;
	size_t capacity;
};

FIXTURE_SETUP(convert)
{
}

FIXTURE_TEARDOWN(convert)
{
	topicdev_converter_free(self->converter);
	free(self->buffer);
}

static int create_converter(FIXTURE_DATA(convert) * self, struct topicdev_type source,
			    struct topicdev_type target)
{
	topicdev_converter_free(self->converter);
	return topicdev_converter_create(&self->converter, &source, &target);
}

static int create_struct_converter(FIXTURE_DATA(convert) * self, const char *source,
				   const char *target)
{
	return create_converter(self, make_type("struct", source), make_type("struct", target));
}

static int convert_bytes(FIXTURE_DATA(convert) * self, const void *data, size_t size)
{
	return topicdev_convert(self->converter, data, size, &self->buffer, &self->capacity);
}

TEST_F(convert, fields_are_matched_by_name_and_missing_ones_get_defaults)
{
	struct source {
		struct {
			int16_t x, y;
		} points[2];
		char label[4];
		uint32_t dropped;
		float gain;
	} source = { { { 1, -2 }, { 3, -4 } }, "abc", 99, 0.5f };
	struct target {
		double gain;
		int32_t added;
		uint32_t count;
		struct {
			int32_t y, z, x;
		} points[3];
		char label[12];
	} *target;

	ASSERT_OK(create_struct_converter(
		self,
		"Point[2] points\nstring<=3 label\nuint32 dropped\nfloat32 gain\n" NESTED(
			"Point") "int16 x\nint16 y\n",
		"float64 gain\nint32 added 7\nVector[<=3] points\nstring<=11 label\n" NESTED(
			"Vector") "int32 y\nint32 z 5\nint32 x\n"));
	ASSERT_EQ(sizeof(*target), convert_bytes(self, &source, sizeof(source)));
	target = self->buffer;
	EXPECT_EQ(0, (uintptr_t)target % 16);
	EXPECT_TRUE(target->gain == 0.5);
	EXPECT_EQ(7, target->added);
	EXPECT_EQ(2, target->count);
	EXPECT_EQ(0, memcmp(target->points, (int32_t[9]){ -2, 5, 1, -4, 5, 3 },
			    sizeof(target->points)));
	EXPECT_STREQ("abc", target->label);
}

TEST_F(convert, big_endian_cdr_with_unbounded_fields_is_reordered)
{
	static const unsigned char source[] = { 0,
						0,
						0,
						0,
						/* name */ 0,
						0,
						0,
						3,
						'h',
						'i',
						0,
						0,
						/* data */ 0,
						0,
						0,
						2,
						1,
						2,
						3,
						4 };
	static const unsigned char expected[] = { 0,
						  1,
						  0,
						  0,
						  /* data */ 2,
						  0,
						  0,
						  0,
						  2,
						  1,
						  4,
						  3,
						  /* name */ 3,
						  0,
						  0,
						  0,
						  'h',
						  'i',
						  0 };

	ASSERT_OK(create_converter(self, make_type("cdr", "string name\nuint16[] data"),
				   make_type("cdr", "uint16[] data\nstring name")));
	ASSERT_EQ(sizeof(expected), convert_bytes(self, source, sizeof(source)));
	EXPECT_EQ(0, memcmp(expected, self->buffer, sizeof(expected)));
	ASSERT_ERROR(EBADMSG, "'data' of local/msg/Test",
		     convert_bytes(self, source, sizeof(source) - 1));
}

TEST_F(convert, wstrings_are_copied_or_skipped_and_trailing_bytes_are_ignored)
{
	const uint32_t header = 0x100, source[] = { header, 1, 'a', 2, 0x3b1, 'c', 99, 99 };
	const uint32_t expected[] = { header, 2, 0x3b1, 'c' };
	const struct topicdev_type source_type = make_type("cdr", "wstring dropped\nwstring kept");

	ASSERT_OK(create_converter(self, source_type, make_type("cdr", "wstring<=2 kept")));
	ASSERT_EQ(sizeof(expected), convert_bytes(self, source, sizeof(source)));
	EXPECT_EQ(0, memcmp(expected, self->buffer, sizeof(expected)));
	ASSERT_OK(create_converter(self, source_type, make_type("cdr", "wstring<=1 kept")));
	ASSERT_ERROR(ERANGE, "'kept' of", convert_bytes(self, source, sizeof(source)));
}

TEST_F(convert, types_without_fields_and_large_defaults_are_handled)
{
	const uint8_t source[2] = { 0, 42 };

	ASSERT_OK(create_struct_converter(self, "Part a\nuint8 last\n" NESTED("Part"),
					  "Part a\nuint8 last\n" NESTED("Part") "uint8[100000] b"));
	ASSERT_EQ(100001, convert_bytes(self, source, sizeof(source)));
	EXPECT_EQ(42, ((uint8_t *)self->buffer)[100000]);
	ASSERT_OK(create_struct_converter(self, "Part a\nuint8 last\n" NESTED("Part") "uint8 b",
					  "Part a\nuint8 last\n" NESTED("Part")));
	ASSERT_EQ(2, convert_bytes(self, source, sizeof(source)));
	EXPECT_EQ(42, ((uint8_t *)self->buffer)[1]);
}

#define CONVERT_NUMBER(source_type, source_text, value, target_text)          \
	(create_struct_converter(self, source_text " n", target_text " n") ?: \
		 convert_bytes(self, &(source_type){ value }, sizeof(source_type)))

#define EXPECT_CONVERTS(source_type, source_text, value, target_type, target_text)       \
	do {                                                                             \
		ASSERT_OK(CONVERT_NUMBER(source_type, source_text, value, target_text)); \
		EXPECT_TRUE(*(target_type *)self->buffer == (target_type)(value));       \
	} while (0)

TEST_F(convert, numbers_are_range_checked)
{
	EXPECT_CONVERTS(int64_t, "int64", -128, int8_t, "int8");
	EXPECT_CONVERTS(int64_t, "int64", 127, int8_t, "int8");
	EXPECT_CONVERTS(int8_t, "int8", -128, double, "float64");
	EXPECT_CONVERTS(uint64_t, "uint64", INT64_MAX, int64_t, "int64");
	EXPECT_CONVERTS(double, "float64", -0x1p63, int64_t, "int64");
	EXPECT_CONVERTS(double, "float64", 0x1p63, uint64_t, "uint64");
	EXPECT_CONVERTS(double, "float64", 0.1, float, "float32");
	EXPECT_CONVERTS(double, "float64", INFINITY, float, "float32");
	EXPECT_CONVERTS(int32_t, "int32", 1, uint8_t, "bool");

	ASSERT_ERROR(ERANGE, "'n' of local/msg/Test: 128 does not fit in int8",
		     CONVERT_NUMBER(int64_t, "int64", 128, "int8"));
	ASSERT_ERROR(ERANGE, "-129 does", CONVERT_NUMBER(int16_t, "int16", -129, "int8"));
	ASSERT_ERROR(ERANGE, "-1 does", CONVERT_NUMBER(int8_t, "int8", -1, "uint64"));
	ASSERT_ERROR(ERANGE, "-9223372036854775808 does",
		     CONVERT_NUMBER(int64_t, "int64", INT64_MIN, "int32"));
	ASSERT_ERROR(ERANGE, "in int64", CONVERT_NUMBER(uint64_t, "uint64", 1ULL << 63, "int64"));
	ASSERT_ERROR(ERANGE, "2 does", CONVERT_NUMBER(uint8_t, "uint8", 2, "bool"));
	ASSERT_ERROR(ERANGE, "1.5 does", CONVERT_NUMBER(float, "float32", 1.5f, "int32"));
	ASSERT_ERROR(ERANGE, "nan does", CONVERT_NUMBER(double, "float64", NAN, "int32"));
	ASSERT_ERROR(ERANGE, "in uint64", CONVERT_NUMBER(double, "float64", 0x1p64, "uint64"));
	ASSERT_ERROR(ERANGE, "1e+39 does", CONVERT_NUMBER(double, "float64", 1e39, "float32"));
}

TEST_F(convert, strings_and_sequences_must_fit)
{
	const uint32_t sequence[4] = { 3, 1, 2, 3 };

	ASSERT_OK(create_struct_converter(self, "string<=3 s", "string<=2 s"));
	ASSERT_OK(convert_bytes(self, "ab\0", 4));
	ASSERT_ERROR(ERANGE, "'s' of", convert_bytes(self, "abc", 4));
	ASSERT_OK(create_struct_converter(self, "uint32[<=3] a", "uint32[<=2] a"));
	ASSERT_ERROR(ERANGE, "bound of 2", convert_bytes(self, sequence, sizeof(sequence)));
	ASSERT_OK(create_struct_converter(self, "uint32[<=3] a", "uint32[2] a"));
	ASSERT_ERROR(ERANGE, "expected 2 items", convert_bytes(self, sequence, sizeof(sequence)));
	ASSERT_OK(create_struct_converter(self, "uint32[<=3] a", "uint8[3] a"));
	ASSERT_EQ(3, convert_bytes(self, sequence, sizeof(sequence)));
}

TEST_F(convert, incompatible_types_are_refused)
{
	ASSERT_ERROR(EPROTOTYPE, "'a' of local/msg/Test: cannot convert string<=3 to int8",
		     create_struct_converter(self, "string<=3 a", "int8 a"));
	EXPECT_EQ(NULL, self->converter);
	ASSERT_ERROR(EPROTOTYPE, "int8[2] to int8[3]",
		     create_struct_converter(self, "int8[2] a", "int8[3] a"));
	ASSERT_ERROR(EPROTOTYPE, "int8 to int8[<=1]",
		     create_struct_converter(self, "int8 a", "int8[<=1] a"));
	ASSERT_ERROR(EINVAL, "no fixed size", create_struct_converter(self, "int8 a", "string b"));
	ASSERT_ERROR(EINVAL, "'struct' or 'cdr'",
		     create_converter(self, make_type("json", "{}"), make_type("cdr", "int8 a")));
}

/* The input has its own allocation, so that the sanitizer build detects a read beyond it. */
TEST_F(convert, random_input_is_converted_or_refused)
{
	unsigned int converted_count = 0;
	uint32_t seed = 1;

	ASSERT_OK(create_converter(
		self,
		make_type("cdr", "Item[] items\nstring name\nint16[] values\n" NESTED(
					 "Item") "uint8 a\nstring[] b"),
		make_type("cdr",
			  "int8[] values\nItem[<=2] items\n" NESTED("Item") "string[] b\nbool a")));
	for (int round = 0; round < 100000; round++) {
		size_t size = 4 + rand_r(&seed) % 40;
		unsigned char *input = calloc(1, size);
		int ret;

		for (size_t i = 4; input && i < size; i += 4)
			input[i] = rand_r(&seed) % 2 ? 0 : rand_r(&seed) % 3 ?: rand_r(&seed);
		if (input)
			input[1] = 1;
		ret = convert_bytes(self, input, size);
		free(input);
		ASSERT_TRUE(ret > 0 || ret == -EBADMSG || ret == -ERANGE);
		converted_count += ret > 0;
	}
	EXPECT_LT(1000, converted_count);
}

TEST_HARNESS_MAIN
