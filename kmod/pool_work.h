/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_POOL_WORK_H
#define TOPIC_POOL_WORK_H

#include <linux/workqueue.h>

void topic_pool_run_work(struct work_struct *work);

#endif
