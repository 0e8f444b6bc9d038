/* SPDX-License-Identifier: MIT */
/* Finding the file that defines a type. docs/types.md specifies the search order. */
#ifndef TOPICDEV_SRC_SCHEMA_SEARCH_H
#define TOPICDEV_SRC_SCHEMA_SEARCH_H

#include <limits.h>

#include "section.h"

struct td_directory {
	char path[PATH_MAX];
	char package[NAME_MAX + 1]; /* empty unless this is a package's msg or srv directory */
};

struct td_search {
	const struct td_type_name *name;
	const char *const *directories; /* NULL-terminated, or NULL */
	char path[PATH_MAX]; /* the result */

	/* Set by a failed search, if @suggests is true */
	bool suggests;
	bool has_package; /* the package exists, without the type */
	int suggestion_distance;
	char suggestion[2 * NAME_MAX + 8]; /* the nearest type's full name, or empty */
};

void td_resolve_parent_directory(const char *file_path, struct td_directory *directory);

/* Searches for a type that a field of @referrer uses. */
bool td_find_nested_type_file(struct td_search *search, const struct td_section *referrer);

/* Searches for a type that the user gave by name. */
bool td_find_root_type_file(struct td_search *search);

#endif
