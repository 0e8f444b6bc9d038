/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_CALLER_H
#define TOPIC_CALLER_H

#include <linux/cred.h>

#include "account.h"

/**
 * struct topic_caller - the identity that opened an endpoint, kept for later attachments
 * @cred: the credentials of that call
 * @pid: the process, for listings; NULL for a driver
 * @account: pays for the endpoint's queue
 * @overrides_mode: has CAP_DAC_OVERRIDE
 * @overrides_owner: has CAP_CHOWN
 */
struct topic_caller {
	const struct cred *cred;
	struct pid *pid;
	struct topic_account *account;
	bool overrides_mode;
	bool overrides_owner;
};

int topic_caller_init_current(struct topic_caller *caller, const struct file *device);
int topic_caller_init_kernel(struct topic_caller *caller);
void topic_caller_copy(struct topic_caller *to, const struct topic_caller *from);
void topic_caller_put(struct topic_caller *caller);

bool topic_caller_is_user(const struct topic_caller *caller, u32 uid);
bool topic_caller_is_in_group(const struct topic_caller *caller, u32 gid);

#endif
