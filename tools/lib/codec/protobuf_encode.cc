// SPDX-License-Identifier: MIT
/*
 * JSON to protobuf. libprotobuf's JSON parser is slow, so values in their usual form are stored
 * from json-c's tree by reflection. Any other member, such as a map, a well-known type or a quoted
 * number, is passed to libprotobuf. If anything fails, libprotobuf parses the whole text, and so
 * determines the error. Each store_*() function returns false for input that it does not handle.
 */
#include <cfloat>
#include <cmath>
#include <memory>
#include <string>

#include <google/protobuf/util/json_util.h>

#include "protobuf_encode.hpp"

extern "C" {
#include "error.h"
}

using Field = proto::FieldDescriptor;

namespace
{

/* Below libprotobuf's recursion limit, which deeper input must still reach. */
constexpr int MAX_DEPTH = 16;
constexpr double MAX_EXACT_FLOAT_INTEGER = 0x1p24;

#define STORE(Type, value)                                                      \
	(field->is_repeated() ? reflection->Add##Type(&message, field, value) : \
				reflection->Set##Type(&message, field, value))

bool store_message(proto::Message &message, json_object *json, int depth);

bool store_integer(proto::Message &message, const Field *field, json_object *json)
{
	const proto::Reflection *reflection = message.GetReflection();
	int64_t value = json_object_get_int64(json);

	if (!json_object_is_type(json, json_type_int))
		return false;
	/* json_object_get_int64() clamps a larger value to INT64_MAX. */
	if (field->cpp_type() == Field::CPPTYPE_UINT64 && value >= 0)
		STORE(UInt64, json_object_get_uint64(json));
	else if (field->cpp_type() == Field::CPPTYPE_INT64 && value < INT64_MAX)
		STORE(Int64, value);
	else if (field->cpp_type() == Field::CPPTYPE_UINT32 && value >= 0 && value <= UINT32_MAX)
		STORE(UInt32, value);
	else if (field->cpp_type() == Field::CPPTYPE_INT32 && value >= INT32_MIN &&
		 value <= INT32_MAX)
		STORE(Int32, value);
	else
		return false;
	return true;
}

bool store_real(proto::Message &message, const Field *field, json_object *json)
{
	const proto::Reflection *reflection = message.GetReflection();
	bool is_float = field->cpp_type() == Field::CPPTYPE_FLOAT;
	double value = json_object_get_double(json), limit = is_float ? FLT_MAX : DBL_MAX;

	if (json_object_is_type(json, json_type_int))
		limit = MAX_EXACT_FLOAT_INTEGER;
	else if (!json_object_is_type(json, json_type_double))
		return false;
	if (std::isnan(value) || std::fabs(value) > limit)
		return false;
	if (is_float)
		STORE(Float, static_cast<float>(value));
	else
		STORE(Double, value);
	return true;
}

/* For a string, or the name of an enum's value. */
bool store_string(proto::Message &message, const Field *field, json_object *json)
{
	const proto::Reflection *reflection = message.GetReflection();

	if (!json_object_is_type(json, json_type_string) || field->type() == Field::TYPE_BYTES)
		return false;
	std::string text(json_object_get_string(json), json_object_get_string_len(json));

	if (field->type() == Field::TYPE_STRING)
		STORE(String, std::move(text));
	else if (const auto *value = field->enum_type()->FindValueByName(text))
		STORE(Enum, value);
	else
		return false;
	return true;
}

bool store_item(proto::Message &message, const Field *field, json_object *json, int depth)
{
	const proto::Reflection *reflection = message.GetReflection();

	switch (field->cpp_type()) {
	case Field::CPPTYPE_MESSAGE:
		return store_message(field->is_repeated() ?
					     *reflection->AddMessage(&message, field) :
					     *reflection->MutableMessage(&message, field),
				     json, depth + 1);
	case Field::CPPTYPE_STRING:
	case Field::CPPTYPE_ENUM:
		return store_string(message, field, json);
	case Field::CPPTYPE_FLOAT:
	case Field::CPPTYPE_DOUBLE:
		return store_real(message, field, json);
	case Field::CPPTYPE_BOOL:
		if (!json_object_is_type(json, json_type_boolean))
			return false;
		STORE(Bool, json_object_get_boolean(json));
		return true;
	default:
		return store_integer(message, field, json);
	}
}

bool store_field(proto::Message &message, const Field *field, json_object *json, int depth)
{
	if (!field->is_repeated())
		return store_item(message, field, json, depth);
	if (field->is_map() || !json_object_is_type(json, json_type_array))
		return false;
	for (size_t i = 0, count = json_object_array_length(json); i < count; i++)
		if (!store_item(message, field, json_object_array_get_idx(json, i), depth))
			return false;
	return true;
}

bool store_with_libprotobuf(proto::Message &message, const Field *field, json_object *json)
{
	std::unique_ptr<proto::Message> part(message.New());
	std::string text = "{\"" + std::string(field->name()) +
			   "\":" + json_object_to_json_string_ext(json, JSON_C_TO_STRING_PLAIN) +
			   "}";

	if (!proto::util::JsonStringToMessage(text, part.get()).ok())
		return false;
	message.MergeFrom(*part);
	return true;
}

const Field *find_field(const proto::Descriptor *type, const char *key)
{
	const Field *field = type->FindFieldByName(key);

	for (int i = 0; !field && i < type->field_count(); i++)
		if (type->field(i)->json_name() == key)
			field = type->field(i);
	return field;
}

/* A second value for a field or for its oneof may be an error. */
bool is_already_set(const proto::Message &message, const Field *field)
{
	const proto::Reflection *reflection = message.GetReflection();

	if (field->is_repeated())
		return reflection->FieldSize(message, field);
	if (field->containing_oneof())
		return reflection->HasOneof(message, field->containing_oneof());
	return reflection->HasField(message, field);
}

bool store_message(proto::Message &message, json_object *json, int depth)
{
	const proto::Descriptor *type = message.GetDescriptor();

	if (depth > MAX_DEPTH || !json_object_is_type(json, json_type_object) ||
	    type->well_known_type() != proto::Descriptor::WELLKNOWNTYPE_UNSPECIFIED)
		return false;
	json_object_object_foreach(json, key, member) {
		const Field *field = find_field(type, key);

		if (!field || is_already_set(message, field))
			return false;
		if (store_field(message, field, member, depth))
			continue;
		message.GetReflection()->ClearField(&message, field);
		if (!store_with_libprotobuf(message, field, member))
			return false;
	}
	return true;
}

} // namespace

int protobuf_fill_message(proto::Message &message, json_object *json, std::string_view text)
{
	if (store_message(message, json, 0) && message.IsInitialized())
		return 0;
	message.Clear();
	auto status = proto::util::JsonStringToMessage({ text.data(), text.size() }, &message);

	return status.ok() ? 0 : codec_fail(EINVAL, "%s", std::string(status.message()).c_str());
}
