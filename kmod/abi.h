/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_ABI_H
#define TOPIC_ABI_H

#include <linux/string.h>
#include <linux/topic.h>
#include <linux/uaccess.h>

/* A command without the size of its argument, which may grow. */
#define TOPIC_CMD(cmd) (_IOC_DIR(cmd) == _IOC_NONE ? (cmd) : (cmd) & ~IOCSIZE_MASK)

/* The part of an argument of @type that the caller has, if its first version ended with @member. */
#define TOPIC_KNOWN_SIZE(type, member, user_size) \
	clamp_t(size_t, user_size, offsetofend(type, member), sizeof(type))

#define topic_is_zero(field) (!memchr_inv(&(field), 0, sizeof(field)))

int topic_copy_in(void *to, size_t size, const void __user *from, size_t user_size);
int topic_copy_out(void __user *to, size_t user_size, const void *from, size_t size);
int topic_copy_in_writable(void *to, size_t size, void __user *from, size_t user_size);
int topic_copy_in_loan(struct topic_call_loan *to, void __user *from, size_t user_size);

/* topic_copy_in() for the data path. A copy of a constant size needs no check of its object. */
static __always_inline int topic_copy_in_fast(void *to, size_t size, const void __user *from,
					      size_t user_size)
{
	if (unlikely(user_size != size))
		return topic_copy_in(to, size, from, user_size);
	return copy_from_user(to, from, size) ? -EFAULT : 0;
}

int topic_check_string(char *string, size_t size);
int topic_check_address(struct topic_address *address);
int topic_check_label(struct topic_label *label);
int topic_check_filter(struct topic_filter *filter);
bool topic_filter_matches(const struct topic_filter *filter, const struct topic_address *address);

#endif
