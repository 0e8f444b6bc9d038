/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_STATUS_H
#define TOPIC_STATUS_H

#include <linux/seq_file.h>

#include "group.h"

void topic_endpoint_get_status(struct topic_endpoint *ep, struct topic_status *status);
int topic_group_get_status(struct topic_membership *membership, struct topic_status *status);
void topic_endpoint_show(struct seq_file *seq, struct topic_endpoint *ep);

#endif
