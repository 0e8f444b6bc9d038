// SPDX-License-Identifier: GPL-2.0
/* Moves the ABI's structures across the user boundary, and checks their common parts. */
#include <linux/uaccess.h>

#include "abi.h"

/* For an argument that has grown, @size comes from TOPIC_KNOWN_SIZE(). */
static int check_size(size_t user_size, size_t size)
{
	if (user_size < size)
		return -EINVAL;
	return user_size > PAGE_SIZE ? -E2BIG : 0;
}

int topic_copy_in(void *to, size_t size, const void __user *from, size_t user_size)
{
	return check_size(user_size, size) ?: copy_struct_from_user(to, size, from, user_size);
}

int topic_copy_out(void __user *to, size_t user_size, const void *from, size_t size)
{
	int ret = check_size(user_size, size);

	if (ret)
		return ret;
	if (copy_to_user(to, from, size) || clear_user(to + size, user_size - size))
		return -EFAULT;
	return 0;
}

/* For calls that cannot be undone when their output cannot be written. */
int topic_copy_in_writable(void *to, size_t size, void __user *from, size_t user_size)
{
	int ret = topic_copy_in(to, size, from, user_size);

	return ret ?: topic_copy_out(from, user_size, to, size);
}

int topic_copy_in_loan(struct topic_call_loan *to, void __user *from, size_t user_size)
{
	int ret = topic_copy_in_writable(to, sizeof(*to), from, user_size);

	return ret ?: !to->id || to->reserved ? -EINVAL : 0;
}

/* Zeroes what follows the NUL, so that whole fields can be hashed, compared and shown. */
int topic_check_string(char *string, size_t size)
{
	size_t length = strnlen(string, size);

	if (length == size)
		return -ENAMETOOLONG;
	memset(string + length, 0, size - length);
	return 0;
}

static int check_prefix(struct topic_address *prefix)
{
	return topic_check_string(prefix->domain, sizeof(prefix->domain)) ?:
		       topic_check_string(prefix->name, sizeof(prefix->name));
}

int topic_check_address(struct topic_address *address)
{
	return address->name[0] ? check_prefix(address) : -EINVAL;
}

/* Also sets an empty name to the name of the current process. */
int topic_check_label(struct topic_label *label)
{
	if (!label->name[0])
		strscpy(label->name, current->group_leader->comm, TASK_COMM_LEN);
	return topic_check_string(label->name, sizeof(label->name)) ?:
		       topic_check_string(label->node, sizeof(label->node));
}

int topic_check_filter(struct topic_filter *filter)
{
	if (filter->flags & ~TOPIC_FILTER_ALL_DOMAINS || filter->reserved)
		return -EINVAL;
	return check_prefix(&filter->prefix);
}

bool topic_filter_matches(const struct topic_filter *filter, const struct topic_address *address)
{
	if (!(filter->flags & TOPIC_FILTER_ALL_DOMAINS) &&
	    strcmp(filter->prefix.domain, address->domain))
		return false;
	return !strncmp(address->name, filter->prefix.name, strlen(filter->prefix.name));
}
