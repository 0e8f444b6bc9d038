// SPDX-License-Identifier: MIT
#include <ctype.h>

#include "util/value_writer.h"

#include <kselftest_harness.h>

#define NESTED_VALUE "{a1 b{c[*2*3]} d[*{e4 f{}}*{e[*{g5}]}*6] h[]}"

void exit_out_of_memory(void)
{
	abort();
}

/* In @script, a letter is a key, '*' starts an item, and a digit is a scalar. */
static void run_script(struct value_writer *writer, const char *script)
{
	for (const char *c = script; *c; c++) {
		if (*c == '{')
			value_writer_begin_object(writer);
		else if (*c == '[')
			value_writer_begin_array(writer);
		else if (*c == '}')
			value_writer_end_object(writer);
		else if (*c == ']')
			value_writer_end_array(writer);
		else if (*c == '*')
			value_writer_add_item(writer);
		else if (isalpha(*c))
			value_writer_add_key(writer, c, 1);
		else if (isdigit(*c))
			buffer_add(writer->output, c, 1);
	}
}

/* The result is valid until the next call. */
static const char *write_value(const char *script, enum value_style style, const char *path)
{
	static struct buffer output;
	struct value_writer writer = {};

	output.size = 0;
	if (path)
		value_writer_select_field(&writer, path);
	value_writer_start(&writer, &output, style);
	run_script(&writer, script);
	if (!value_writer_finish(&writer))
		buffer_add_string(&output, "absent");
	value_writer_free(&writer);
	buffer_add(&output, "", 1);
	return (const char *)output.data;
}

TEST(json_has_no_whitespace)
{
	EXPECT_STREQ("{\"a\":1,\"b\":{\"c\":[2,3]},"
		     "\"d\":[{\"e\":4,\"f\":{}},{\"e\":[{\"g\":5}]},6],\"h\":[]}",
		     write_value(NESTED_VALUE, VALUE_STYLE_JSON, NULL));
}

TEST(yaml_uses_blocks_for_objects_and_arrays_of_objects)
{
	EXPECT_STREQ("a: 1\n"
		     "b:\n"
		     "  c: [2, 3]\n"
		     "d:\n"
		     "  - e: 4\n"
		     "    f: {}\n"
		     "  - e:\n"
		     "      - g: 5\n"
		     "  - 6\n"
		     "h: []\n"
		     "---\n",
		     write_value(NESTED_VALUE, VALUE_STYLE_YAML, NULL));
}

TEST(yaml_keeps_other_values_on_one_line)
{
	EXPECT_STREQ("7\n", write_value("7", VALUE_STYLE_YAML, NULL));
	EXPECT_STREQ("[{}, {\"a\":1}]\n", write_value("[*{}*{a1}]", VALUE_STYLE_YAML, NULL));
	EXPECT_STREQ("[[1,2], 3]\n", write_value("[*[*1*2]*3]", VALUE_STYLE_YAML, NULL));
}

TEST(selected_field_is_written_alone)
{
	EXPECT_STREQ("3\n", write_value(NESTED_VALUE, VALUE_STYLE_YAML, "b.c[1]"));
	EXPECT_STREQ("- g: 5\n---\n", write_value(NESTED_VALUE, VALUE_STYLE_YAML, "d[1].e"));
	EXPECT_STREQ("{\"e\":4,\"f\":{}}", write_value(NESTED_VALUE, VALUE_STYLE_JSON, "d[0]"));
}

TEST(absent_field_writes_nothing)
{
	EXPECT_STREQ("absent", write_value(NESTED_VALUE, VALUE_STYLE_YAML, "c"));
	EXPECT_STREQ("absent", write_value(NESTED_VALUE, VALUE_STYLE_YAML, "a.c"));
	EXPECT_STREQ("absent", write_value(NESTED_VALUE, VALUE_STYLE_YAML, "d[1].f"));
	EXPECT_STREQ("absent", write_value(NESTED_VALUE, VALUE_STYLE_JSON, "d[3]"));
}

TEST_HARNESS_MAIN
