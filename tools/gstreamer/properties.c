// SPDX-License-Identifier: MIT
/* A property's ID is the offset of its member. */
#include "properties.h"

static void set_property(GObject *object, unsigned int offset, const GValue *value,
			 GParamSpec *spec)
{
	void *member = G_STRUCT_MEMBER_P(object, offset);

	if (GST_STATE(object) > GST_STATE_READY) {
		g_warning("%s: the property '%s' cannot change while the element is running",
			  GST_OBJECT_NAME(object), spec->name);
	} else if (G_VALUE_HOLDS_STRING(value)) {
		g_free(*(char **)member);
		*(char **)member = g_value_dup_string(value);
	} else if (G_VALUE_HOLDS_BOOLEAN(value)) {
		*(gboolean *)member = g_value_get_boolean(value);
	} else if (G_VALUE_HOLDS_ENUM(value)) {
		*(int *)member = g_value_get_enum(value);
	} else {
		*(unsigned int *)member = g_value_get_uint(value);
	}
}

static void get_property(GObject *object, unsigned int offset, GValue *value,
			 [[maybe_unused]] GParamSpec *spec)
{
	void *member = G_STRUCT_MEMBER_P(object, offset);

	if (G_VALUE_HOLDS_STRING(value))
		g_value_set_string(value, *(char **)member);
	else if (G_VALUE_HOLDS_BOOLEAN(value))
		g_value_set_boolean(value, *(gboolean *)member);
	else if (G_VALUE_HOLDS_ENUM(value))
		g_value_set_enum(value, *(int *)member);
	else
		g_value_set_uint(value, *(unsigned int *)member);
}

void add_property(void *element_class, size_t offset, GParamSpec *spec)
{
	GObjectClass *object_class = element_class;

	object_class->set_property = set_property;
	object_class->get_property = get_property;
	g_object_class_install_property(object_class, offset, spec);
}

void add_topic_properties(void *element_class, size_t topic_offset, size_t domain_offset)
{
	add_property(element_class, topic_offset,
		     g_param_spec_string("topic", "Topic", "The topic name", NULL, PROPERTY_FLAGS));
	add_property(element_class, domain_offset,
		     g_param_spec_string("domain", "Domain",
					 "The topic's domain (NULL = the variable TOPIC_DOMAIN)",
					 NULL, PROPERTY_FLAGS));
}

gboolean check_topic_property(void *element, const char *topic)
{
	if (topic && *topic)
		return TRUE;
	GST_ELEMENT_ERROR(element, RESOURCE, SETTINGS, ("the property 'topic' is not set"), (NULL));
	return FALSE;
}
