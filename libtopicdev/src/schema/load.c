// SPDX-License-Identifier: MIT
/* Loading a definition from a file or by name, with the files of the types that it uses. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "parse.h"
#include "search.h"
#include "source.h"

#define EXTENSION_LENGTH 4

static bool has_extension(const char *path, const char *extension)
{
	const char *dot = strrchr(path, '.');

	return dot && !strcmp(dot + 1, extension);
}

static int add_file(struct td_section_table *table, const char *path,
		    const struct td_type_name *name)
{
	const char *full_name = td_schema_format(table->schema, "%s/%s/%s", name->package,
						 name->category, name->type);
	const char *origin = td_schema_format(table->schema, "%s", path);
	char *buffer, *text;
	size_t size;
	FILE *file;
	int err;

	file = fopen(path, "re");
	if (!file)
		return td_fail(errno, "cannot open %s: %m", path);
	/* Read one byte more than the limit, so that td_add_source() rejects a larger file. */
	buffer = malloc(TOPICDEV_SCHEMA_MAX_TEXT + 1);
	size = buffer ? fread(buffer, 1, TOPICDEV_SCHEMA_MAX_TEXT + 1, file) : 0;
	err = ferror(file) ? td_fail(errno, "cannot read %s: %m", path) : 0;
	fclose(file);

	text = td_schema_alloc(table->schema, size);
	if (!err && (!full_name || !origin || !buffer || !text))
		err = td_fail_no_memory();
	else if (!err)
		err = td_add_source(table, full_name, origin,
				    (struct td_span){ text, mempcpy(text, buffer, size) },
				    has_extension(path, "idl"));
	free(buffer);
	return err;
}

/*
 * Records an error message with @context and the nearest name or, if the package is missing too,
 * where to get it. @search has failed with @search->suggests set.
 */
static int fail_missing_type(int code, const char *context, const struct td_search *search)
{
	const struct td_type_name *name = search->name;
	const char *distribution = secure_getenv("ROS_DISTRO") ?: "DISTRO";
	char debian_name[TD_TYPE_NAME_MAX + 1];

	if (*search->suggestion)
		return td_fail(code, "%s: no file defines %s/%s/%s; did you mean %s?", context,
			       name->package, name->category, name->type, search->suggestion);
	if (search->has_package)
		return td_fail(code, "%s: the package %s was found, but has no %s/%s", context,
			       name->package, name->category, name->type);
	snprintf(debian_name, sizeof(debian_name), "%s", name->package);
	for (char *c = debian_name; (c = strchr(c, '_'));)
		*c = '-';
	return td_fail(code,
		       "%s: no file defines %s/%s/%s. If %s is a released ROS 2 package, install "
		       "ros-%s-%s and source its setup.bash, or clone the repository listed at "
		       "https://index.ros.org/p/%s. Give a checkout as an include directory (-I)",
		       context, name->package, name->category, name->type, name->package,
		       distribution, debian_name, name->package);
}

static int load_nested_type(struct td_parser *parser, const struct td_section *referrer,
			    const struct td_type_name *name, struct td_span reference)
{
	struct td_search search = { .name = name, .directories = parser->search_directories };
	int err;

	if (td_find_nested_type_file(&search, referrer))
		return add_file(&parser->table, search.path, name);
	search.suggests = true;
	td_find_nested_type_file(&search, referrer);
	err = td_section_fail(referrer, "unknown type '%.*s'", TD_SPAN_ARGS(reference));
	if (!*search.suggestion && !strcmp(name->package, referrer->definition.package))
		return td_fail(-err, "%s: %s.msg was not found", topicdev_last_error(), name->type);
	return fail_missing_type(-err, topicdev_last_error(), &search);
}

static int add_root_file(struct td_parser *parser, const char *path, const char *package)
{
	const char *file_name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	struct td_type_name name = { .category = has_extension(path, "srv") ? "srv" : "msg" };
	struct td_directory parent;

	snprintf(name.storage, sizeof(name.storage), "%.*s", (int)strcspn(file_name, "."),
		 file_name);
	name.type = name.storage;
	td_resolve_parent_directory(path, &parent);
	name.package = package		       ?:
			       *parent.package ? parent.package :
						 TOPICDEV_SCHEMA_DEFAULT_PACKAGE;
	return add_file(&parser->table, path, &name);
}

/* Accepts "package/Type", "package/msg/Type" and "package/srv/Type", with any file extension. */
static bool parse_root_name(const char *path, struct td_type_name *name)
{
	struct td_span text = td_span_from_string(path);

	if (has_extension(path, "msg") || has_extension(path, "srv") || has_extension(path, "idl"))
		text.end -= EXTENSION_LENGTH;
	return strchr(path, '/') && td_split_type_name(text, "", name) &&
	       (!strcmp(name->category, "msg") || !strcmp(name->category, "srv"));
}

/* Without a category, a name is that of a message if there is one, and otherwise of a service. */
static bool find_root_file(struct td_search *search, struct td_type_name *name, const char *path,
			   bool is_service)
{
	if (strchr(path, '/') != strrchr(path, '/'))
		return td_find_root_type_file(search);
	name->category = "msg";
	if (!is_service && !has_extension(path, "srv") && td_find_root_type_file(search))
		return true;
	name->category = "srv";
	if (!has_extension(path, "msg") && td_find_root_type_file(search))
		return true;
	name->category = is_service ? "srv" : "msg";
	return false;
}

static int add_root(struct td_parser *parser, const char *path, const char *package,
		    bool is_service)
{
	struct td_type_name name;
	struct td_search search = { .name = &name, .directories = parser->search_directories };

	if (!access(path, F_OK) || errno != ENOENT || !parse_root_name(path, &name))
		return add_root_file(parser, path, package);
	if (find_root_file(&search, &name, path, is_service))
		return add_file(&parser->table, search.path, &name);
	search.suggests = true;
	find_root_file(&search, &name, path, is_service);
	/* "directory/Type.msg" is more likely to be a path than the name of a missing package. */
	if (!*search.suggestion && strchr(path, '.') && strchr(path, '/') == strrchr(path, '/'))
		return add_root_file(parser, path, package);
	td_fail(ENOENT, "cannot open %s", path);
	return fail_missing_type(ENOENT, topicdev_last_error(), &search);
}

/* Makes the part @suffix of the service that is the root of @table the new root. */
static int select_service_part(struct td_section_table *table, const char *path, const char *suffix)
{
	const struct td_definition *root = &table->root->definition;
	struct td_type_name name = { .package = root->package, .category = "srv" };

	name.type = td_schema_format(table->schema, "%.*s%s",
				     td_get_service_name_length(root->type), root->type, suffix);
	if (!name.type)
		return td_fail_no_memory();
	table->root = strcmp(root->category, "srv") ? NULL : td_find_section(table, &name);
	return table->root ?
		       0 :
		       td_fail(EINVAL,
			       "%s does not define a service: expected a request, '---' and a response",
			       path);
}

/* @service_suffix is NULL, or selects a part of a service. */
static int load_schema(const char *path, const char *package, const char *const *directories,
		       const char *service_suffix, struct topicdev_schema **schema)
{
	struct td_parser parser = { .load_type = load_nested_type,
				    .search_directories = directories };
	int err = td_parser_start(&parser);

	if (!err)
		err = add_root(&parser, path, package, service_suffix);
	if (!err && service_suffix)
		err = select_service_part(&parser.table, path, service_suffix);
	return td_parser_finish(&parser, err, schema);
}

int topicdev_schema_load(const char *path, const char *package, const char *const *directories,
			 struct topicdev_schema **schema)
{
	return load_schema(path, package, directories, NULL, schema);
}

int topicdev_schema_load_service(const char *path, const char *package,
				 const char *const *directories, struct topicdev_schema **request,
				 struct topicdev_schema **reply)
{
	int err = load_schema(path, package, directories, "_Request", request) ?:
			  load_schema(path, package, directories, "_Response", reply);

	if (err) {
		topicdev_schema_free(*request);
		*request = *reply = NULL;
	}
	return err;
}
