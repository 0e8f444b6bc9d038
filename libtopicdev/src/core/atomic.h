/* SPDX-License-Identifier: MIT */
#ifndef TD_ATOMIC_H
#define TD_ATOMIC_H

#define load_relaxed(pointer) __atomic_load_n(pointer, __ATOMIC_RELAXED)
#define load_acquire(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define store_relaxed(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELAXED)
#define store_release(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

/* A load_seq_cst() is never reordered before an earlier store_seq_cst(), as with a full barrier. */
#define store_seq_cst(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_SEQ_CST)
#define load_seq_cst(pointer) __atomic_load_n(pointer, __ATOMIC_SEQ_CST)

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

static inline void td_relax_cpu(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

#endif
