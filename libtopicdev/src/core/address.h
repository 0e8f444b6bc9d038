/* SPDX-License-Identifier: MIT */
#ifndef TD_ADDRESS_H
#define TD_ADDRESS_H

#include <stddef.h>

#include <linux/topic.h>
#include <topicdev/discovery.h>

/* Copies @from, which may be NULL. @description names the string in the error message. */
int td_copy_string(char *to, size_t capacity, const char *from, const char *description);

/* These fill zeroed structs of the kernel ABI. */
int td_set_domain(char to[TOPIC_DOMAIN_SIZE], const char *domain);
int td_set_address(struct topic_address *address, const char *domain, const char *name);
int td_set_label(struct topic_label *label, const char *name, const char *node);
int td_set_filter(struct topic_filter *to, const struct topicdev_filter *from);

#endif
