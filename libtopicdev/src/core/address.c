// SPDX-License-Identifier: MIT
/* Converts topic names, domains and labels to the fixed-size strings of the kernel ABI. */
#include <stdlib.h>
#include <string.h>

#include "address.h"
#include "base/error.h"

const char *topicdev_canonical_name(const char *name)
{
	return name ? name + strspn(name, "/") : NULL;
}

int td_copy_string(char *to, size_t capacity, const char *from, const char *description)
{
	size_t length = from ? strlen(from) : 0;

	if (length >= capacity)
		return td_fail(ENAMETOOLONG, "the %s '%.40s...' has %zu bytes; the limit is %zu",
			       description, from, length, capacity - 1);
	memcpy(to, from ?: "", length + 1);
	return 0;
}

int td_set_domain(char to[TOPIC_DOMAIN_SIZE], const char *domain)
{
	return td_copy_string(to, TOPIC_DOMAIN_SIZE, domain ?: getenv("TOPIC_DOMAIN"), "domain");
}

static int set_prefix(struct topic_address *prefix, const char *domain, const char *name)
{
	int ret = td_copy_string(prefix->name, sizeof(prefix->name), topicdev_canonical_name(name),
				 "topic name");

	if (ret)
		return ret;
	return td_set_domain(prefix->domain, domain);
}

int td_set_address(struct topic_address *address, const char *domain, const char *name)
{
	if (!name || !*topicdev_canonical_name(name))
		return td_fail(EINVAL, "the topic name is empty");
	return set_prefix(address, domain, name);
}

int td_set_label(struct topic_label *label, const char *name, const char *node)
{
	int ret = td_copy_string(label->name, sizeof(label->name), name, "name");

	return ret ?: td_copy_string(label->node, sizeof(label->node), node, "node name");
}

int td_set_filter(struct topic_filter *to, const struct topicdev_filter *from)
{
	if (!from)
		return set_prefix(&to->prefix, NULL, NULL);
	to->flags = from->all_domains ? TOPIC_FILTER_ALL_DOMAINS : 0;
	return set_prefix(&to->prefix, from->domain, from->prefix);
}
