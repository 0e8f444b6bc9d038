// SPDX-License-Identifier: MIT
#include "codec/error.h"
#include "codec/json_parse.h"
#include "request.h"

static bool parse_id(struct json_object *json, uint32_t *id)
{
	int64_t value = json_object_is_type(json, json_type_int) ? json_object_get_int64(json) : -1;

	*id = (uint32_t)value;
	return value >= 0 && value <= UINT32_MAX;
}

/* Returns NULL if @json is not an object or has no member @name. */
static struct json_object *get_member(struct json_object *json, const char *name)
{
	struct json_object *member;

	return json_object_object_get_ex(json, name, &member) ? member : NULL;
}

static bool parse_item(struct json_object *json, bool is_subscribe, struct request_item *item)
{
	*item = (struct request_item){};
	if (!is_subscribe)
		return parse_id(json, &item->subscription_id);
	return parse_id(get_member(json, "id"), &item->subscription_id) &&
	       parse_id(get_member(json, "channelId"), &item->channel_id);
}

static bool parse_items(struct request *request, struct json_object *array)
{
	if (!json_object_is_type(array, json_type_array))
		return false;
	for (size_t i = 0; i < json_object_array_length(array); i++)
		if (!parse_item(json_object_array_get_idx(array, i), request->is_subscribe,
				buffer_append(&request->items, struct request_item)))
			return false;
	return true;
}

static const char *parse_operation(struct request *request, struct json_object *json)
{
	struct json_object *operation = get_member(json, "op");

	if (!json_object_is_type(operation, json_type_string))
		return "a request must be an object with the string 'op'";
	request->is_subscribe = !strcmp(json_object_get_string(operation), "subscribe");
	if (request->is_subscribe) {
		if (!parse_items(request, get_member(json, "subscriptions")))
			return "'subscriptions' must be an array of objects whose 'id' and 'channelId' are 32-bit unsigned integers";
	} else if (strcmp(json_object_get_string(operation), "unsubscribe") != 0) {
		return READ_ONLY_ERROR;
	} else if (!parse_items(request, get_member(json, "subscriptionIds"))) {
		return "'subscriptionIds' must be an array of 32-bit unsigned integers";
	}
	return NULL;
}

const char *request_parse(struct request *request, const void *text, size_t size)
{
	struct json_object *json;
	const char *error;

	*request = (struct request){};
	error = codec_parse_json(text, size, &json) ? codec_error() :
						      parse_operation(request, json);
	json_object_put(json);
	return error;
}
