// SPDX-License-Identifier: MIT
/*
 * Protobuf, through libprotobuf's dynamic messages. The JSON follows protobuf's own mapping, except
 * that it uses the field names of the .proto file, includes zero values and has 64-bit integers as
 * numbers. Decoding uses reflection, so that items beyond the output limits are never formatted.
 */
#include <algorithm>
#include <cerrno>
#include <climits>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/descriptor_database.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>

/* Since release 22, libprotobuf uses Abseil for its strings and its log. */
#define PROTOBUF_USES_ABSEIL (GOOGLE_PROTOBUF_VERSION >= 4022000)
#define PROTOBUF_HAS_EDITIONS (GOOGLE_PROTOBUF_VERSION >= 5027000)

#if PROTOBUF_USES_ABSEIL
#include <absl/log/globals.h>
#include <absl/strings/escaping.h>
#else
#include <google/protobuf/stubs/strutil.h>
#endif

#include <topicdev/schema.h>

#include "protobuf_encode.hpp"

extern "C" {
#include "error.h"
#include "json_decode.h"
#include "protobuf.h"
}

using Field = proto::FieldDescriptor;

namespace
{

class FirstErrorCollector : public proto::DescriptorPool::ErrorCollector
{
public:
	std::string text;

#if PROTOBUF_USES_ABSEIL
	void RecordError(absl::string_view, absl::string_view element, const proto::Message *,
			 ErrorLocation, absl::string_view message) override
#else
	void AddError(const std::string &, const std::string &element, const proto::Message *,
		      ErrorLocation, const std::string &message) override
#endif
	{
		if (text.empty())
			text = std::string(element) + ": " + std::string(message);
	}
};

/* The log would print unescaped names on standard error. */
void disable_log()
{
#if PROTOBUF_USES_ABSEIL
	absl::SetMinLogLevel(absl::LogSeverityAtLeast::kInfinity);
#else
	proto::SetLogHandler(nullptr);
#endif
}

std::string encode_base64(const char *data, size_t size)
{
#if PROTOBUF_USES_ABSEIL
	return absl::Base64Escape({ data, size });
#else
	std::string text;

	proto::Base64Escape(proto::StringPiece(data, size), &text);
	return text;
#endif
}

/* Without this check, an older libprotobuf would report only an unrecognised syntax. */
int check_edition_support(const proto::FileDescriptorProto &file)
{
	if (PROTOBUF_HAS_EDITIONS || file.syntax() != "editions")
		return 0;
	return codec_fail(ENOTSUP,
			  "%s uses a protobuf edition, which requires libprotobuf 27 or later, but "
			  "topicctl was built with release %d; rebuild it, or use proto2 or proto3",
			  file.name().c_str(), GOOGLE_PROTOBUF_VERSION / 1000 % 1000);
}

/* Reports the end of input as soon as the arena of the parsed message exceeds the memory limit. */
class MemoryLimitedInput : public proto::io::ZeroCopyInputStream
{
public:
	MemoryLimitedInput(const void *data, int size, const proto::Arena &message_arena)
	    : input(data, size, 1024), arena(message_arena)
	{
	}

	bool is_limit_exceeded() const
	{
		return arena.SpaceAllocated() > CODEC_MAX_MEMORY / 2;
	}

	bool Next(const void **data, int *size) override
	{
		return !is_limit_exceeded() && input.Next(data, size);
	}

	void BackUp(int count) override
	{
		input.BackUp(count);
	}

	bool Skip(int count) override
	{
		return input.Skip(count);
	}

	int64_t ByteCount() const override
	{
		return input.ByteCount();
	}

private:
	proto::io::ArrayInputStream input;
	const proto::Arena &arena;
};

/* Well-known types, such as Timestamp, Duration and Any, have special JSON forms. */
bool is_well_known(const proto::Descriptor *type)
{
	return type->well_known_type() != proto::Descriptor::WELLKNOWNTYPE_UNSPECIFIED;
}

/* libprotobuf assumes, without checking, that a well-known type has its standard fields. */
bool redefines_well_known_type(const proto::Descriptor *type)
{
	for (int i = 0; i < type->nested_type_count(); i++)
		if (redefines_well_known_type(type->nested_type(i)))
			return true;
	if (!is_well_known(type))
		return false;
	auto *standard =
		proto::DescriptorPool::generated_pool()->FindMessageTypeByName(type->full_name());

	if (!standard || standard->field_count() != type->field_count())
		return true;
	for (int i = 0; i < type->field_count(); i++) {
		const Field *a = type->field(i), *b = standard->field(i);

		if (a->name() != b->name() || a->number() != b->number() ||
		    a->type() != b->type() || a->is_repeated() != b->is_repeated() ||
		    a->is_required() != b->is_required() || a->is_map() != b->is_map() ||
		    (a->message_type() &&
		     a->message_type()->full_name() != b->message_type()->full_name()))
			return true;
	}
	return false;
}

int decode_message(const codec_output *output, const proto::Message &message);

void decode_bytes(const codec_output *output, const std::string &bytes)
{
	size_t length = std::min(bytes.size(), output->max_items);
	std::string text = encode_base64(bytes.data(), length);

	buffer_add_string(output->json, "\"");
	buffer_add(output->json, text.data(), text.size());
	codec_end_string(output->json, bytes.size() - length);
}

/* @index is ignored unless @field is repeated. */
int decode_item(const codec_output *output, const proto::Message &message, const Field *field,
		int index)
{
#define GET(Type)                                                                      \
	(field->is_repeated() ? reflection->GetRepeated##Type(message, field, index) : \
				reflection->Get##Type(message, field))
	const proto::Reflection *reflection = message.GetReflection();
	buffer *json = output->json;

	switch (field->cpp_type()) {
	case Field::CPPTYPE_MESSAGE:
		return decode_message(output, GET(Message));
	case Field::CPPTYPE_STRING: {
		std::string scratch;
		const std::string &text =
			field->is_repeated() ?
				reflection->GetRepeatedStringReference(message, field, index,
								       &scratch) :
				reflection->GetStringReference(message, field, &scratch);

		if (field->type() == Field::TYPE_STRING)
			codec_append_string(output, text.data(), text.size());
		else
			decode_bytes(output, text);
		break;
	}
	case Field::CPPTYPE_ENUM:
		if (auto *value = field->enum_type()->FindValueByNumber(GET(EnumValue)))
			json_append_string(json, value->name().data(), value->name().size());
		else
			json_append_signed(json, GET(EnumValue));
		break;
	case Field::CPPTYPE_BOOL:
		buffer_add_string(json, GET(Bool) ? "true" : "false");
		break;
	case Field::CPPTYPE_INT32:
		json_append_signed(json, GET(Int32));
		break;
	case Field::CPPTYPE_UINT32:
		json_append_unsigned(json, GET(UInt32));
		break;
	case Field::CPPTYPE_INT64:
		json_append_signed(json, GET(Int64));
		break;
	case Field::CPPTYPE_UINT64:
		json_append_unsigned(json, GET(UInt64));
		break;
	case Field::CPPTYPE_FLOAT:
		json_append_real(json, GET(Float), true);
		break;
	case Field::CPPTYPE_DOUBLE:
		json_append_real(json, GET(Double), false);
		break;
	}
	return codec_check_output_size(output);
#undef GET
}

void add_key(const codec_output *output, std::string_view key)
{
	value_writer_add_key(output->writer, key.data(), key.size());
}

/* Keys are not truncated, because two of them could become equal. */
std::string format_map_key(const proto::Message &entry)
{
	const Field *field = entry.GetDescriptor()->map_key();
	std::string key;

	if (field->type() == Field::TYPE_STRING)
		return entry.GetReflection()->GetString(entry, field);
	proto::TextFormat::PrintFieldValueToString(entry, field, -1, &key);
	return key;
}

int decode_repeated_item(const codec_output *output, const proto::Message &message,
			 const Field *field, int index)
{
	if (!field->is_map()) {
		value_writer_add_item(output->writer);
		return decode_item(output, message, field, index);
	}
	const proto::Message &entry =
		message.GetReflection()->GetRepeatedMessage(message, field, index);

	add_key(output, format_map_key(entry));
	return decode_item(output, entry, entry.GetDescriptor()->map_value(), 0);
}

int decode_repeated(const codec_output *output, const proto::Message &message, const Field *field)
{
	const proto::Reflection *reflection = message.GetReflection();
	size_t count = reflection->FieldSize(message, field);
	int output_count = static_cast<int>(std::min(count, output->max_items));
	bool is_map = field->is_map();

	if (is_map)
		value_writer_begin_object(output->writer);
	else
		value_writer_begin_array(output->writer);
	for (int i = 0; i < output_count; i++) {
		int err = decode_repeated_item(output, message, field, i);

		if (err)
			return codec_add_index_context(err, i);
	}
	if (!is_map) {
		codec_end_array(output, count - output_count);
		return 0;
	}
	if (count > output->max_items) {
		add_key(output, "...");
		buffer_add_string(output->json, "\"");
		codec_end_string(output->json, count - output_count);
	}
	value_writer_end_object(output->writer);
	return 0;
}

int decode_well_known(const codec_output *output, const proto::Message &message)
{
	proto::util::JsonPrintOptions options;
	std::string text;

	options.preserve_proto_field_names = true;
	auto status = proto::util::MessageToJsonString(message, &text, options);

	if (!status.ok())
		return codec_fail(EBADMSG, "%s", std::string(status.message()).c_str());
	return codec_decode_json(output, text.data(), text.size()) ?:
								     codec_check_output_size(output);
}

int decode_message(const codec_output *output, const proto::Message &message)
{
	const proto::Reflection *reflection = message.GetReflection();
	const proto::Descriptor *type = message.GetDescriptor();
	int unknown_count = reflection->GetUnknownFields(message).field_count();

	if (is_well_known(type))
		return decode_well_known(output, message);
	value_writer_begin_object(output->writer);
	for (int i = 0; i < type->field_count(); i++) {
		const Field *field = type->field(i);
		int err;

		if (field->has_presence() && !reflection->HasField(message, field))
			continue;
		add_key(output, field->name());
		err = field->is_repeated() ? decode_repeated(output, message, field) :
					     decode_item(output, message, field, 0);
		if (err)
			return codec_add_field_context(err, std::string(field->name()).c_str());
	}
	if (unknown_count) {
		add_key(output, "(unknown fields)");
		json_append_unsigned(output->json, unknown_count);
	}
	value_writer_end_object(output->writer);
	return codec_check_output_size(output);
}

int check_required_fields(const proto::Message &message)
{
	std::vector<std::string> missing;

	if (message.IsInitialized())
		return 0;
	message.FindInitializationErrors(&missing);
	return codec_add_field_context(codec_fail(EBADMSG, "the required field is missing"),
				       missing.empty() ? "" : missing[0].c_str());
}

} // namespace

struct protobuf_type {
	proto::SimpleDescriptorDatabase files;
	FirstErrorCollector error;
	proto::DescriptorPool pool{ &files, &error };
	proto::DynamicMessageFactory factory{ &pool };
	const proto::Message *prototype = nullptr;
};

static int protobuf_open(const char *name, const void *schema, size_t size, protobuf_type **type)
{
	auto new_type = std::make_unique<protobuf_type>();
	std::set<std::string> names;
	proto::FileDescriptorSet set;

	disable_log();
	if (size > TOPICDEV_SCHEMA_MAX_TEXT)
		return codec_fail(E2BIG, "a schema can have at most %d bytes",
				  TOPICDEV_SCHEMA_MAX_TEXT);
	if (!set.ParseFromArray(schema, static_cast<int>(size)))
		return codec_fail(EINVAL, "the schema is not a FileDescriptorSet");
	if (set.file_size() > TOPICDEV_SCHEMA_MAX_TYPES)
		return codec_fail(E2BIG, "a schema can have at most %d files",
				  TOPICDEV_SCHEMA_MAX_TYPES);
	for (const auto &file : set.file()) {
		if (int err = check_edition_support(file))
			return err;
		if (names.insert(file.name()).second && !new_type->files.Add(file))
			return codec_fail(EINVAL,
					  "the schema's file %s has an invalid or duplicate name",
					  file.name().c_str());
	}
	for (const auto &file_name : names) {
		const proto::FileDescriptor *file = new_type->pool.FindFileByName(file_name);

		if (!file)
			return codec_fail(EINVAL, "invalid schema: %s",
					  new_type->error.text.c_str());
		for (int i = 0; i < file->message_type_count(); i++)
			if (redefines_well_known_type(file->message_type(i)))
				return codec_fail(
					EINVAL, "the schema redefines %s",
					std::string(file->message_type(i)->full_name()).c_str());
	}
	const proto::Descriptor *root = new_type->pool.FindMessageTypeByName(name);

	if (!root)
		return codec_fail(EINVAL, "the schema has no message '%s'", name);
	new_type->prototype = new_type->factory.GetPrototype(root);
	*type = new_type.release();
	return 0;
}

static void protobuf_close(protobuf_type *type)
{
	delete type;
}

static int protobuf_decode(const codec_output *output, protobuf_type *type, const void *payload,
			   size_t size)
{
	proto::Arena arena;
	proto::Message *message = type->prototype->New(&arena);
	MemoryLimitedInput input(payload, static_cast<int>(std::min<size_t>(size, INT_MAX)), arena);
	bool parsed = message->ParsePartialFromZeroCopyStream(&input);

	if (input.is_limit_exceeded())
		return codec_fail_memory_limit();
	if (!parsed)
		return codec_fail(EBADMSG, "the payload is not a valid %s",
				  std::string(message->GetTypeName()).c_str());
	return check_required_fields(*message) ?: decode_message(output, *message);
}

static int protobuf_encode(protobuf_type *type, json_object *json, const char *text, size_t length,
			   void **payload, size_t *size)
{
	std::unique_ptr<proto::Message> message(type->prototype->New());

	if (int err = protobuf_fill_message(*message, json, { text, length }))
		return err;
	auto *bytes = static_cast<uint8_t *>(check_alloc(malloc(message->ByteSizeLong() + 1)));

	*payload = bytes;
	*size = message->SerializeWithCachedSizesToArray(bytes) - bytes;
	return 0;
}

const protobuf_ops *protobuf_get_ops(void)
{
	static const protobuf_ops ops = { protobuf_open, protobuf_close, protobuf_decode,
					  protobuf_encode };

	return &ops;
}
