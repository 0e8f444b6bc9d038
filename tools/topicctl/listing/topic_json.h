/* SPDX-License-Identifier: MIT */
/* JSON members that several commands print. Each function appends to the open object in @json. */
#ifndef TOPICCTL_TOPIC_JSON_H
#define TOPICCTL_TOPIC_JSON_H

#include "endpoint_list.h"
#include "topic_list.h"
#include "util/json_append.h"

void json_append_topic(struct buffer *json, const struct topicdev_topic *topic);
void json_append_rate(struct buffer *json, struct topic_rate rate);
void json_append_endpoint_counts(struct buffer *json, const struct topicdev_topic *topic,
				 const struct endpoint_list *endpoints);
void json_append_endpoints(struct buffer *json, const struct topicdev_topic *topic,
			   const struct endpoint_list *endpoints);

void json_append_type(struct buffer *json, const struct topicdev_type *type);
void json_append_schema(struct buffer *json, const struct topicdev_type *type);

/* Appends the objects "request" and "reply" for the type of a service, which has its schema. */
void json_append_service_types(struct buffer *json, const struct topicdev_type *service_type,
			       bool with_schemas);

/* Appends the members of json_append_type() that json_append_topic() does not include. */
void json_append_layout(struct buffer *json, const struct topicdev_type *type);

#endif
