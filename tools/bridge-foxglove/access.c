// SPDX-License-Identifier: MIT
#include <arpa/inet.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "access.h"
#include "cli/command.h"

#define HOST_SIZE 256
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._"

/* Desktop applications send file://. A local file in a browser sends "null", as any page can. */
static const char *const viewer_origins[] = {
	"file://",
	"https://app.foxglove.dev",
	"https://lichtblick-suite.github.io",
};

static bool is_in_list(const char *text, const char *const *items, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(items[i], "*") || !strcasecmp(items[i], text))
			return true;
	return false;
}

/* Copies HOST from "HOST[:PORT]" or "[HOST][:PORT]". Returns false if @authority is malformed. */
static bool parse_authority(const char *authority, char host[HOST_SIZE])
{
	bool has_brackets = *authority == '[';
	const char *start = authority + has_brackets;
	size_t length = strspn(start, has_brackets ? "0123456789abcdefABCDEF:." : NAME_CHARACTERS);
	const char *rest = start + length;

	if (!length || length >= HOST_SIZE || (has_brackets && *rest++ != ']'))
		return false;
	memcpy(host, start, length);
	host[length] = '\0';
	if (*rest == ':' && rest[1])
		rest += 1 + strspn(rest + 1, "0123456789");
	return !*rest;
}

static bool parse_origin_host(const char *origin, char host[HOST_SIZE])
{
	size_t scheme_length = strspn(origin, NAME_CHARACTERS "+");

	return scheme_length && !strncmp(origin + scheme_length, "://", 3) &&
	       parse_authority(origin + scheme_length + 3, host);
}

bool is_valid_origin_pattern(const char *text)
{
	char host[HOST_SIZE];

	return !strcmp(text, "*") || !strcmp(text, "null") || !strcmp(text, "file://") ||
	       parse_origin_host(text, host);
}

bool is_valid_host_pattern(const char *text)
{
	char host[HOST_SIZE];

	return !strcmp(text, "*") || (parse_authority(text, host) && !strcmp(text, host));
}

bool is_origin_allowed(const char *origin, const struct string_list *patterns)
{
	static const char *const loopback_hosts[] = { "localhost", "127.0.0.1", "::1" };
	char host[HOST_SIZE];

	return is_in_list(origin, patterns->items, patterns->count) ||
	       is_in_list(origin, viewer_origins, ARRAY_SIZE(viewer_origins)) ||
	       (parse_origin_host(origin, host) &&
		is_in_list(host, loopback_hosts, ARRAY_SIZE(loopback_hosts)));
}

static bool is_own_host_name(const char *name)
{
	char own_name[HOST_NAME_MAX + 1];
	size_t length;

	if (gethostname(own_name, sizeof(own_name)))
		return false;
	length = strlen(own_name);
	return !strncasecmp(name, own_name, length) &&
	       (!name[length] || !strcasecmp(name + length, ".local"));
}

bool is_host_allowed(const char *host, const struct string_list *patterns)
{
	struct in6_addr address;
	char name[HOST_SIZE];

	return parse_authority(host, name) &&
	       (inet_pton(AF_INET, name, &address) || inet_pton(AF_INET6, name, &address) ||
		!strcasecmp(name, "localhost") || is_own_host_name(name) ||
		is_in_list(name, patterns->items, patterns->count));
}
