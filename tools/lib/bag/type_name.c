// SPDX-License-Identifier: MIT
#include <string.h>

#include "type_name.h"

#define IDENTIFIER_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static bool take_identifier(const char **text, char identifier[BAG_NAME_SIZE], char terminator)
{
	size_t length = strspn(*text, IDENTIFIER_CHARACTERS);

	if (!length || length >= BAG_NAME_SIZE || (*text)[length] != terminator)
		return false;
	*(char *)mempcpy(identifier, *text, length) = '\0';
	*text += length + 1;
	return true;
}

bool bag_parse_type_name(const char *text, struct bag_type_name *name)
{
	char *suffix;

	*name = (struct bag_type_name){ .category = "msg" };
	if (!take_identifier(&text, name->package, '/'))
		return false;
	take_identifier(&text, name->category, '/');
	if (!take_identifier(&text, name->interface, '\0'))
		return false;
	suffix = strchr(name->interface, '_');
	if (suffix && strcmp(name->category, "msg") != 0) {
		memcpy(name->suffix, suffix, strlen(suffix));
		*suffix = '\0';
	}
	return true;
}
