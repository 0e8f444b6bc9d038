/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between the supported kernels. Kbuild includes this first in each file.
 *
 * Do not test the kernel's version number, because vendor kernels have backports. Test for a macro
 * with #ifdef, and add a probe to kmod/probe-features for anything else.
 */
#ifndef TOPIC_COMPAT_H
#define TOPIC_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/uio.h>

#include "topic_features.h"

/* Before 5.11, a page charged as kernel memory has a page type, and so cannot be mapped. */
#ifdef TOPIC_HAVE_KMEMCG_PAGE_TYPE
#define TOPIC_GFP_UNMAPPABLE __GFP_ACCOUNT
#else
#define TOPIC_GFP_UNMAPPABLE ((gfp_t)0)
#endif

/*
 * Before 5.14, set_active_memcg() refers to int_active_memcg, which is not exported. That variable
 * is used only in interrupt context, so this replacement is correct on any kernel.
 */
#if defined(CONFIG_MEMCG) && !defined(TOPIC_HAVE_INT_ACTIVE_MEMCG_EXPORT)
#define set_active_memcg(memcg) xchg(&current->active_memcg, memcg)
#endif

/* For a size that the caller has bounded. Only x86 exports the copy without the object check. */
#ifdef CONFIG_X86
#define topic_copy_from_user_bounded _copy_from_user
#else
#define topic_copy_from_user_bounded copy_from_user
#endif

/* Before 5.15, freeing a dma-buf is a BUG() while an earlier poll still waits for a fence. */
#ifdef TOPIC_HAVE_DMA_BUF_CB_EXCL
#define topic_wait_for_poll_callbacks(dma_buf) \
	wait_event((dma_buf)->poll, !(dma_buf)->cb_excl.active && !(dma_buf)->cb_shared.active)
#else
#define topic_wait_for_poll_callbacks(dma_buf) ((void)(dma_buf))
#endif

#ifndef __uninitialized
#define __uninitialized
#endif

#ifndef in_hardirq
#define in_hardirq() in_irq()
#endif

#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(callback) { .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (callback) }
#endif

#ifndef ITER_SOURCE
#define ITER_SOURCE WRITE
#endif

#ifndef TOPIC_HAVE_VM_FLAGS_MOD
static inline void vm_flags_mod(struct vm_area_struct *vma, unsigned long set, unsigned long clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#endif

/* Replaces __assign_str(), which takes two arguments before 6.10 and one since. */
#define topic_assign_str(field, value) \
	strscpy(__get_str(field), value, __get_dynamic_array_len(field))

#ifndef TOPIC_HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *timer),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#endif
