// SPDX-License-Identifier: GPL-2.0
/* The identity behind a request. */
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/user_namespace.h>

#include "caller.h"

/* @device is the open /dev/topic, whose private_data is its account key. */
int topic_caller_init_current(struct topic_caller *caller, const struct file *device)
{
	caller->account = topic_account_open((unsigned long)device->private_data, current_fsuid(),
					     current->mm);
	if (!caller->account)
		return -ENOMEM;
	caller->cred = get_current_cred();
	caller->pid = get_pid(task_tgid(current));
	caller->overrides_mode = ns_capable_noaudit(&init_user_ns, CAP_DAC_OVERRIDE);
	caller->overrides_owner = ns_capable_noaudit(&init_user_ns, CAP_CHOWN);
	return 0;
}

/* A driver acts as root, whichever process it runs in. */
int topic_caller_init_kernel(struct topic_caller *caller)
{
	caller->account = topic_account_open(0, GLOBAL_ROOT_UID, NULL);
	if (!caller->account)
		return -ENOMEM;
	caller->cred = get_task_cred(&init_task);
	caller->pid = NULL;
	caller->overrides_mode = true;
	caller->overrides_owner = true;
	return 0;
}

void topic_caller_copy(struct topic_caller *to, const struct topic_caller *from)
{
	*to = *from;
	get_cred(to->cred);
	get_pid(to->pid);
	topic_account_get(to->account);
}

void topic_caller_put(struct topic_caller *caller)
{
	topic_account_put(caller->account);
	put_pid(caller->pid);
	put_cred(caller->cred);
}

/* @uid, like @gid below, is of the initial user namespace. */
bool topic_caller_is_user(const struct topic_caller *caller, u32 uid)
{
	return __kuid_val(caller->cred->fsuid) == uid;
}

bool topic_caller_is_in_group(const struct topic_caller *caller, u32 gid)
{
	const struct group_info *groups = caller->cred->group_info;
	int i;

	for (i = 0; i < groups->ngroups; i++)
		if (__kgid_val(groups->gid[i]) == gid)
			return true;
	return __kgid_val(caller->cred->fsgid) == gid;
}
