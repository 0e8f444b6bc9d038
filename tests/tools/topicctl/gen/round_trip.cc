// SPDX-License-Identifier: MIT
// Checks the generated C views, C++ views and C++ values against each other and against Fast CDR.
//
// test_views.py writes types.h. Standard input has, for each type, a count and that many pairs of
// messages: one to read, and the same value as rosbags writes it in the host's byte order.
#include <cstdlib>
#include <fastcdr/Cdr.h>
#include <iostream>
#include <memory>
#include <random>
#include <sys/stat.h>

#include "types.h"

#define CHECK(condition) ((condition) ? void() : throw std::logic_error(#condition))

namespace
{

using eprosima::fastcdr::Cdr;
using MaybeCdr = std::unique_ptr<std::string>;

template <bool IsReading> struct FastCdrVisitor {
	template <class T> void transfer(T &item)
	{
		if constexpr (IsReading)
			cdr >> item;
		else
			cdr << item;
	}
	template <class T> void visit(T &item)
	{
		if constexpr (topicdev::CdrMessage<T>) {
			uint8_t placeholder = 0;

			if (std::is_empty_v<T>)
				transfer(placeholder);
			T::topicdev_visit_fields(item, *this);
		} else if constexpr (std::is_same_v<T, std::u16string>) {
			std::wstring wide(item.begin(), item.end());

			transfer(wide);
			item.assign(wide.begin(), wide.end());
		} else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string> ||
				     std::is_same_v<T, std::vector<bool>>) {
			transfer(item);
		} else {
			if constexpr (requires { item.clear(); }) {
				uint32_t count = item.size();

				transfer(count);
				item.resize(count);
			}
			for (auto &element : item)
				visit(element);
		}
	}
	template <class T> bool operator()(T &member, topicdev::detail::FieldInfo)
	{
		visit(member);
		return true;
	}

	Cdr &cdr;
};

template <class Value> void check_against_fast_cdr(Value value)
{
	std::string ours = topicdev::serialize(value);
	eprosima::fastcdr::FastBuffer input(ours.data(), ours.size());
	Cdr reader(input, Cdr::DEFAULT_ENDIAN, Cdr::DDS_CDR);
	Value decoded;

	reader.read_encapsulation();
	FastCdrVisitor<true>{ reader }.visit(decoded);
	CHECK(decoded == value && reader.getSerializedDataLength() == ours.size());

	for (const auto byte_order : { Cdr::LITTLE_ENDIANNESS, Cdr::BIG_ENDIANNESS }) {
		std::string theirs(ours.size(), '\xff');
		eprosima::fastcdr::FastBuffer output(theirs.data(), theirs.size());
		Cdr writer(output, byte_order, Cdr::DDS_CDR);

		writer.serialize_encapsulation();
		FastCdrVisitor<false>{ writer }.visit(value);
		decoded = {};
		topicdev::deserialize(theirs, decoded);
		CHECK(decoded == value);
	}
}

// The rewrite functions return null if `cdr` is malformed.
template <class Message> MaybeCdr rewrite_in_cxx(std::string_view cdr)
{
	Message message;

	if (topicdev::detail::read_message(cdr.data(), cdr.size(), message))
		return nullptr;
	return std::make_unique<std::string>(topicdev::serialize(message));
}

template <class View> struct CFunctions {
	std::string write(const View &view) const
	{
		std::string cdr(get_size(&view), '\xff');

		CHECK(serialize(&view, cdr.data(), cdr.size() - 1) == -ENOBUFS);
		CHECK(serialize(&view, cdr.data(), cdr.size()) == int(cdr.size()));
		return cdr;
	}
	MaybeCdr rewrite(std::string_view cdr) const
	{
		View view;

		return open(&view, cdr.data(), cdr.size()) ?
			       nullptr :
			       std::make_unique<std::string>(write(view));
	}

	void (*init)(View *);
	int (*open)(View *, const void *, size_t);
	size_t (*get_size)(const View *);
	int (*serialize)(const View *, void *, size_t);
};

// The library writes the defaults from the schema at run time.
std::string write_defaults(const topicdev_type &type)
{
	std::string cdr(1 << 16, '\xff');
	topicdev_cdr_writer writer;
	topicdev_schema *schema;
	topicdev_field root{};

	CHECK(!topicdev_schema_parse(type.schema_name, type.schema, type.schema_size, &schema));
	root.name = "root";
	root.kind = TOPICDEV_KIND_NESTED;
	root.length = 1;
	root.nested = topicdev_schema_root(schema);
	CHECK(!topicdev_cdr_writer_init(&writer, cdr.data(), cdr.size()));
	CHECK(!topicdev_cdr_write_default(&writer, &root));
	cdr.resize(topicdev_cdr_writer_get_size(&writer));
	topicdev_schema_free(schema);
	return cdr;
}

uint32_t read_count()
{
	uint32_t count;

	CHECK(std::cin.read(reinterpret_cast<char *>(&count), sizeof(count)));
	return count;
}

std::string read_message()
{
	std::string cdr(read_count(), '\0');

	CHECK(std::cin.read(cdr.data(), cdr.size()));
	return cdr;
}

template <class Value, class CView> void check_type(const topicdev_type &type, CFunctions<CView> c)
{
	const std::string defaults = write_defaults(type);
	std::minstd_rand random(1);
	Value reused_value;
	CView c_view;

	std::cout << type.name << std::endl;
	c.init(&c_view);
	CHECK(c.write(c_view) == defaults);
	CHECK(topicdev::serialize(Value()) == defaults);
	CHECK(topicdev::serialize(typename Value::View()) == defaults);
	check_against_fast_cdr(Value());

	for (uint32_t remaining = read_count(); remaining; remaining--) {
		const std::string input = read_message(), expected = read_message();
		const MaybeCdr from_c = c.rewrite(input),
			       from_view = rewrite_in_cxx<typename Value::View>(input);

		CHECK(from_c && *from_c == expected);
		CHECK(from_view && *from_view == expected);
		topicdev::deserialize(input, reused_value);
		CHECK(topicdev::serialize(reused_value) == expected);
		check_against_fast_cdr(reused_value);

		for (int i = 0; i < 20; i++) {
			// A vector of the exact size lets ASan detect a read beyond the end.
			const bool truncate = i % 2;
			std::vector<char> bytes(
				input.begin(),
				input.end() - (truncate ? 1 + random() % input.size() : 0));
			const std::string_view damaged(bytes.data(), bytes.size());

			if (!truncate)
				bytes[random() % bytes.size()] = char(random());
			const bool is_valid = bool(c.rewrite(damaged));

			CHECK(!truncate || !is_valid);
			CHECK(bool(rewrite_in_cxx<typename Value::View>(damaged)) == is_valid);
			CHECK(bool(rewrite_in_cxx<Value>(damaged)) == is_valid);
		}
	}
}

} // namespace

#define CHECK_TYPE(prefix, Value)         \
	check_type<Value, prefix##_view>( \
		prefix##_type,            \
		{ prefix##_init, prefix##_open, prefix##_get_size, prefix##_serialize });

int main()
try {
	FOR_EACH_TYPE(CHECK_TYPE)
} catch (const std::exception &error) {
	std::cerr << error.what() << '\n';
	return EXIT_FAILURE;
}
