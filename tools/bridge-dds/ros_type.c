// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "log.h"
#include "names.h"
#include "ros_type.h"
#include "util/text.h"

#define REQUEST_SUFFIX "_Request"
#define REPLY_SUFFIX "_Response"

/* NULL-terminated. */
static const char **search_path;
static size_t search_path_length;

bool ros_supports_encoding(const struct topicdev_type *type)
{
	return !strcmp(type->encoding, TOPICDEV_ENCODING_CDR) ||
	       !strcmp(type->encoding, TOPICDEV_ENCODING_STRUCT);
}

bool ros_mapping_init(struct ros_mapping *mapping, const char *topic,
		      const struct topicdev_type *type)
{
	const char *name = type->schema_name && *type->schema_name ? type->schema_name : type->name;

	*mapping = (struct ros_mapping){ .is_struct = !strcmp(type->encoding,
							      TOPICDEV_ENCODING_STRUCT) };
	if (!ros_supports_encoding(type)) {
		log_warning(topic, "has no ROS 2 type: its encoding is '%s', not cdr or struct",
			    type->encoding);
		return false;
	}
	if (type->schema_size) {
		if (topicdev_schema_parse(name, type->schema, type->schema_size,
					  &mapping->schema) ||
		    topicdev_schema_get_ros_hash(mapping->schema, mapping->hash)) {
			log_warning(topic, "has no ROS 2 type: %s", topicdev_last_error());
			ros_mapping_clear(mapping);
			return false;
		}
		name = topicdev_schema_root(mapping->schema)->name;
	} else if (mapping->is_struct) {
		log_warning(topic, "has no ROS 2 type: the struct has no schema");
		return false;
	}
	mapping->dds_type = ros_type_to_dds(name);
	if (!mapping->dds_type) {
		log_warning(topic, "has no ROS 2 type: '%s' is not PACKAGE/msg/TYPE", name);
		ros_mapping_clear(mapping);
	}
	return mapping->dds_type;
}

/* Only a warning, as different definitions can share a wire format: bounds do not affect it. */
void ros_mapping_check_hash(const struct ros_mapping *mapping, const char *topic, const char *role,
			    const char *hash)
{
	if (hash && *mapping->hash && strcmp(hash, mapping->hash) != 0)
		log_warning(
			topic,
			"type hash mismatch: a ROS 2 %s has another definition of %s (%s, not %s)",
			role, topicdev_schema_root(mapping->schema)->name, hash, mapping->hash);
}

int ros_mapping_get_cdr_type(const struct ros_mapping *mapping, struct topicdev_type *type)
{
	return mapping->schema ?
		       topicdev_schema_type(mapping->schema, TOPICDEV_ENCODING_CDR, type) :
		       0;
}

void ros_mapping_clear(struct ros_mapping *mapping)
{
	free(mapping->dds_type);
	topicdev_schema_free(mapping->schema);
	*mapping = (struct ros_mapping){};
}

static void add_directory(const char *directory)
{
	search_path = check_alloc(
		reallocarray(search_path, search_path_length + 1, sizeof(*search_path)));
	search_path[search_path_length++] = directory;
}

static void init_search_path(void)
{
	char *prefixes = check_alloc(strdup(getenv("AMENT_PREFIX_PATH") ?: "")), *rest;

	for (size_t i = 0; i < dds_options.msg_paths.count; i++)
		add_directory(dds_options.msg_paths.items[i]);
	for (char *p = strtok_r(prefixes, ":", &rest); p; p = strtok_r(NULL, ":", &rest))
		add_directory(text_format("%s/share", p));
	add_directory(NULL);
	free(prefixes);
}

/* Returns the path of the definition of @type, which the caller frees, or NULL. */
static char *find_definition(const char *type, const char *extension)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, init_search_path);
	for (const char **directory = search_path; *directory; directory++) {
		char *path = text_format("%s/%s.%s", *directory, type, extension);

		if (!access(path, F_OK))
			return path;
		free(path);
	}
	return NULL;
}

struct topicdev_schema *ros_find_schema(const char *topic, const char *type)
{
	char *path = find_definition(type, "msg");
	struct topicdev_schema *schema = NULL;

	if (path && topicdev_schema_load(path, NULL, search_path, &schema))
		log_warning(topic, "cannot use %s: %s", path, topicdev_last_error());
	free(path);
	return schema;
}

static bool init_call_type(struct ros_mapping *mapping, struct topicdev_type *type,
			   const char *name)
{
	*type = (struct topicdev_type){ .name = name, .encoding = TOPICDEV_ENCODING_CDR };
	mapping->dds_type = ros_type_to_dds(name);
	return !mapping->schema || (!topicdev_schema_get_ros_hash(mapping->schema, mapping->hash) &&
				    !ros_mapping_get_cdr_type(mapping, type));
}

static bool load_service_types(struct ros_service_types *types, const char *service,
			       const char *type)
{
	char *path = find_definition(type, "srv");
	bool succeeded = !path || !topicdev_schema_load_service(path, NULL, search_path,
								&types->request.schema,
								&types->reply.schema);

	types->request_name = text_format("%s" REQUEST_SUFFIX, type);
	types->reply_name = text_format("%s" REPLY_SUFFIX, type);
	succeeded = succeeded &&
		    init_call_type(&types->request, &types->request_type, types->request_name) &&
		    init_call_type(&types->reply, &types->reply_type, types->reply_name);
	if (!path)
		log_warning(service, "refuses typed clients: --msg-path has no %s.srv", type);
	else if (!succeeded)
		log_warning(service, "cannot use %s: %s", path, topicdev_last_error());
	free(path);
	return succeeded;
}

bool ros_service_types_init(struct ros_service_types *types, const char *service,
			    const char *dds_request_type)
{
	char *type = ros_type_from_dds(dds_request_type);
	char *suffix = type ? strrchr(type, '_') : NULL;
	bool succeeded = suffix && !strcmp(suffix, REQUEST_SUFFIX);

	if (succeeded) {
		*suffix = '\0';
		succeeded = load_service_types(types, service, type);
	} else {
		log_warning(service, "type mismatch: a ROS 2 server's %s is not a request type",
			    dds_request_type);
	}
	free(type);
	return succeeded;
}

void ros_service_types_clear(struct ros_service_types *types)
{
	ros_mapping_clear(&types->request);
	ros_mapping_clear(&types->reply);
	free(types->request_name);
	free(types->reply_name);
	*types = (struct ros_service_types){};
}
