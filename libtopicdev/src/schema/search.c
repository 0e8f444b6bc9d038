// SPDX-License-Identifier: MIT
/* Each find_*() function returns true with the search's path set to the file that it found. */
#include <dirent.h>
#include <glob.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/edit_distance.h"
#include "search.h"

/* Enough for WORKSPACE/src/REPOSITORY/PACKAGE. */
#define MAX_CHECKOUT_DEPTH 3
/* The name is the first element of a manifest, so it follows at most a licence comment. */
#define MAX_MANIFEST_PREFIX 16384

static __attribute__((format(printf, 2, 3))) bool format_path(char path[PATH_MAX],
							      const char *format, ...)
{
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(path, PATH_MAX, format, args);
	va_end(args);
	return length >= 0 && length < PATH_MAX;
}

static bool has_file(const char *directory, const char *name)
{
	char path[PATH_MAX];

	return format_path(path, "%s/%s", directory, name) && !access(path, F_OK);
}

/* Returns the contents of the first <name> element that is outside comments, or NULL. */
static const char *find_name_element(const char *xml)
{
	while (xml && (xml = strchr(xml, '<'))) {
		if (!strncmp(xml, "<name>", strlen("<name>")))
			return xml + strlen("<name>");
		xml = strncmp(xml, "<!--", strlen("<!--")) ? xml + 1 : strstr(xml, "-->");
	}
	return NULL;
}

/* Reads the name from the package.xml in @directory. Returns false if there is none. */
static bool read_package_name(const char *directory, char name[NAME_MAX + 1])
{
	char path[PATH_MAX], *xml;
	const char *element;
	bool is_found;
	FILE *file;

	file = format_path(path, "%s/package.xml", directory) ? fopen(path, "re") : NULL;
	if (!file)
		return false;
	xml = malloc(MAX_MANIFEST_PREFIX + 1);
	if (xml)
		xml[fread(xml, 1, MAX_MANIFEST_PREFIX, file)] = '\0';
	fclose(file);
	element = find_name_element(xml);
	is_found = element && sscanf(element, " %255[^< \t\r\n]", name) == 1;
	free(xml);
	return is_found;
}

static void resolve_directory(const char *path, struct td_directory *directory)
{
	char *last_slash;

	*directory->package = '\0';
	if (!realpath(path, directory->path)) {
		snprintf(directory->path, sizeof(directory->path), "%s", path);
		return;
	}
	last_slash = strrchr(directory->path, '/');
	if (!last_slash || last_slash == directory->path ||
	    (strcmp(last_slash, "/msg") != 0 && strcmp(last_slash, "/srv") != 0))
		return;
	*last_slash = '\0';
	if (!read_package_name(directory->path, directory->package))
		snprintf(directory->package, sizeof(directory->package), "%.*s", NAME_MAX,
			 strrchr(directory->path, '/') + 1);
	*last_slash = '/';
	for (char *c = directory->package; (c = strpbrk(c, "-. "));)
		*c = '_';
}

void td_resolve_parent_directory(const char *file_path, struct td_directory *directory)
{
	char copy[PATH_MAX];

	snprintf(copy, sizeof(copy), "%s", file_path);
	resolve_directory(dirname(copy), directory);
}

/* Returns the length of the part of the type's name that is also the name of its file. */
static int get_file_name_length(const struct td_type_name *name)
{
	return strcmp(name->category, "srv") ? (int)strlen(name->type) :
					       td_get_service_name_length(name->type);
}

/* Tests for the type's file in @directory, first as .msg or .srv and then as .idl. */
static bool has_type_file(struct td_search *search, const char *directory)
{
	const struct td_type_name *name = search->name;
	const char *extension = strcmp(name->category, "srv") ? "msg" : "srv";

	for (int i = 0; i < 2; i++)
		if (format_path(search->path, "%s/%.*s.%s", directory, get_file_name_length(name),
				name->type, i ? "idl" : extension) &&
		    !access(search->path, F_OK))
			return true;
	return false;
}

static void add_suggestion(struct td_search *search, int distance, const char *package,
			   const char *file_name)
{
	const struct td_type_name *name = search->name;

	if (distance == INT_MAX || (*search->suggestion && distance >= search->suggestion_distance))
		return;
	search->suggestion_distance = distance;
	snprintf(search->suggestion, sizeof(search->suggestion), "%s/%s/%.*s%s", package,
		 name->category, (int)strcspn(file_name, "."), file_name,
		 name->type + get_file_name_length(name));
}

static int is_definition_file(const struct dirent *entry)
{
	const char *extension = strchrnul(entry->d_name, '.');

	return !strcmp(extension, ".msg") || !strcmp(extension, ".srv") ||
	       !strcmp(extension, ".idl");
}

/* Returns true if @directory has any definition. */
static bool suggest_similar_types(struct td_search *search, const char *directory)
{
	char requested[NAME_MAX + 1];
	struct dirent **entries;
	int count = scandir(directory, &entries, is_definition_file, alphasort);

	if (count < 0)
		return false;
	snprintf(requested, sizeof(requested), "%.*s", get_file_name_length(search->name),
		 search->name->type);
	for (int i = 0; i < count; i++) {
		char *file_name = entries[i]->d_name;

		*strchrnul(file_name, '.') = '\0';
		if (strcmp(requested, file_name) != 0)
			add_suggestion(search,
				       td_compute_misspelling_distance(requested, file_name),
				       search->name->package, file_name);
		free(entries[i]);
	}
	free((void *)entries);
	return count;
}

/* Suggests @package, which is in @directory, if it has the type and a similar name. */
static void suggest_package(struct td_search *search, const char *directory, const char *package)
{
	const struct td_type_name *name = search->name;
	int distance = td_compute_misspelling_distance(name->package, package);
	char path[PATH_MAX];

	if (distance != INT_MAX && format_path(path, "%s/%s", directory, name->category) &&
	    has_type_file(search, path))
		add_suggestion(search, distance, package, strrchr(search->path, '/') + 1);
}

static int is_visible_directory(const struct dirent *entry)
{
	return *entry->d_name != '.' &&
	       (entry->d_type == DT_DIR || entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN);
}

static void suggest_similar_packages(struct td_search *search, const char *directory)
{
	struct dirent **entries;
	int count = scandir(directory, &entries, is_visible_directory, alphasort);

	if (count < 0)
		return;
	for (int i = 0; i < count; i++) {
		char path[PATH_MAX];

		if (format_path(path, "%s/%s", directory, entries[i]->d_name))
			suggest_package(search, path, entries[i]->d_name);
		free(entries[i]);
	}
	free((void *)entries);
}

/* Unless @subdirectory is empty, @directory belongs to the type's package. */
static bool find_file(struct td_search *search, const char *directory, const char *subdirectory)
{
	char path[PATH_MAX];

	if (!format_path(path, "%s%s%s", directory, *subdirectory ? "/" : "", subdirectory))
		return false;
	if (has_type_file(search, path))
		return true;
	if (search->suggests && suggest_similar_types(search, path) && *subdirectory)
		search->has_package = true;
	return false;
}

/* Tests @directory/PACKAGE/CATEGORY, and then @directory/PACKAGE. */
static bool find_in_package_subdirectory(struct td_search *search, const char *directory)
{
	char path[PATH_MAX];

	if (search->suggests)
		suggest_similar_packages(search, directory);
	return format_path(path, "%s/%s", directory, search->name->package) &&
	       (find_file(search, path, search->name->category) || find_file(search, path, ""));
}

/* Skips another package's msg directory, where a file of the same name is a different type. */
static bool find_in_directory(struct td_search *search, const struct td_directory *directory)
{
	return (!*directory->package || !strcmp(directory->package, search->name->package)) &&
	       find_file(search, directory->path, "");
}

static bool find_in_search_directory(struct td_search *search, const char *path)
{
	struct td_directory directory;

	resolve_directory(path, &directory);
	return find_in_package_subdirectory(search, directory.path) ||
	       find_in_directory(search, &directory);
}

/* Searches @depth levels below @directory for the package, by the name in its package.xml. */
static bool find_in_checkout(struct td_search *search, const char *directory, int depth)
{
	char package[NAME_MAX + 1];
	struct dirent **entries;
	bool is_found = false;
	int count;

	if (read_package_name(directory, package)) {
		if (!strcmp(package, search->name->package))
			return find_file(search, directory, search->name->category);
		if (search->suggests)
			suggest_package(search, directory, package);
		return false;
	}
	/* colcon marks its build, install and log directories with this file. */
	if (!depth || has_file(directory, "COLCON_IGNORE"))
		return false;
	count = scandir(directory, &entries, is_visible_directory, alphasort);
	if (count < 0)
		return false;
	for (int i = 0; i < count; i++) {
		char path[PATH_MAX];

		is_found = is_found || (format_path(path, "%s/%s", directory, entries[i]->d_name) &&
					find_in_checkout(search, path, depth - 1));
		free(entries[i]);
	}
	free((void *)entries);
	return is_found;
}

static bool find_in_search_directories(struct td_search *search)
{
	for (const char *const *path = search->directories; path && *path; path++)
		if (find_in_search_directory(search, *path))
			return true;
	for (const char *const *path = search->directories; path && *path; path++)
		if (find_in_checkout(search, *path, MAX_CHECKOUT_DEPTH))
			return true;
	return false;
}

static bool find_in_sourced_installations(struct td_search *search)
{
	const char *prefixes = secure_getenv("AMENT_PREFIX_PATH") ?: "";
	char path[PATH_MAX];

	for (int length; *prefixes; prefixes += length + !!prefixes[length]) {
		length = (int)strcspn(prefixes, ":");
		if (length && format_path(path, "%.*s/share", length, prefixes) &&
		    find_in_search_directory(search, path))
			return true;
	}
	return false;
}

/* Definitions differ between ROS distributions, so an installation is used only if it is unique. */
static bool find_in_default_installation(struct td_search *search)
{
	glob_t matches;
	bool is_found;

	if (secure_getenv("AMENT_PREFIX_PATH") || glob("/opt/ros/*/share", 0, NULL, &matches))
		return false;
	is_found = matches.gl_pathc == 1 && find_in_package_subdirectory(search, *matches.gl_pathv);
	globfree(&matches);
	return is_found;
}

/* Searches the other packages of the same repository, and then of the same workspace. */
static bool find_in_surrounding_checkout(struct td_search *search,
					 const struct td_directory *current)
{
	char path[PATH_MAX];

	return has_file(current->path, "../package.xml") &&
	       ((format_path(path, "%s/../..", current->path) &&
		 find_in_checkout(search, path, 1)) ||
		(format_path(path, "%s/../../..", current->path) &&
		 find_in_checkout(search, path, 2)));
}

/* Tests CATEGORY in the package of @current, which is a package's msg or srv directory. */
static bool find_in_current_package(struct td_search *search, const struct td_directory *current)
{
	int length = (int)(strrchr(current->path, '/') - current->path);
	char path[PATH_MAX];

	return format_path(path, "%.*s", length, current->path) &&
	       find_file(search, path, search->name->category);
}

bool td_find_nested_type_file(struct td_search *search, const struct td_section *referrer)
{
	const struct td_type_name *name = search->name;
	struct td_directory current;
	char path[PATH_MAX];

	td_resolve_parent_directory(referrer->origin, &current);
	if (!strcmp(name->package, referrer->definition.package) &&
	    ((*current.package && find_in_current_package(search, &current)) ||
	     find_file(search, current.path, "")))
		return true;
	if (*current.package && format_path(path, "%s/../../%s", current.path, name->package) &&
	    find_file(search, path, name->category))
		return true;
	return find_in_package_subdirectory(search, current.path) ||
	       find_in_search_directories(search) || find_in_sourced_installations(search) ||
	       find_in_directory(search, &current) ||
	       (*current.package && find_in_surrounding_checkout(search, &current)) ||
	       find_in_default_installation(search);
}

bool td_find_root_type_file(struct td_search *search)
{
	return find_in_package_subdirectory(search, ".") || find_in_search_directories(search) ||
	       find_in_sourced_installations(search) ||
	       find_in_checkout(search, ".", MAX_CHECKOUT_DEPTH) ||
	       find_in_default_installation(search);
}
