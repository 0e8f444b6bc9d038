/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_MMAP_H
#define TOPIC_MMAP_H

#include <linux/fs.h>

#include "pool.h"

int topic_endpoint_mmap(struct file *file, struct vm_area_struct *vma);
int topic_pool_mmap(struct topic_pool *pool, struct vm_area_struct *vma);

#endif
