// SPDX-License-Identifier: GPL-2.0
/* Causes the selected kernel fault when loaded, to test that tools/vm detects it. */

#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string.h>

static char *fault = "";
module_param(fault, charp, 0);

/* A single pointer may survive in a register or on a stack, where kmemleak would find it. */
static void leak_memory(void)
{
	for (int i = 0; i < 32; i++) {
		void *leaked = kzalloc(200, GFP_KERNEL);

		OPTIMIZER_HIDE_VAR(leaked);
	}
}

static void read_freed_memory(void)
{
	int *memory = kzalloc(sizeof(*memory), GFP_KERNEL);
	int *stale = memory;

	OPTIMIZER_HIDE_VAR(stale);
	kfree(memory);
	if (stale)
		READ_ONCE(*stale);
}

static void lock_in_both_orders(void)
{
	static DEFINE_MUTEX(first);
	static DEFINE_MUTEX(second);

	mutex_lock(&first);
	mutex_lock(&second);
	mutex_unlock(&first);
	mutex_lock(&first);
	mutex_unlock(&first);
	mutex_unlock(&second);
}

static int __init faulty_init(void)
{
	if (!strcmp(fault, "warning"))
		WARN_ON(1);
	else if (!strcmp(fault, "pinned"))
		__module_get(THIS_MODULE);
	else if (!strcmp(fault, "leak"))
		leak_memory();
	else if (!strcmp(fault, "use-after-free"))
		read_freed_memory();
	else if (!strcmp(fault, "lock-order"))
		lock_in_both_orders();
	return 0;
}
module_init(faulty_init);

static void __exit faulty_exit(void)
{
}
module_exit(faulty_exit);

MODULE_DESCRIPTION("Causes kernel faults, for testing the guest runner");
MODULE_LICENSE("GPL");
