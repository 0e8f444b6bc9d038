/* SPDX-License-Identifier: MIT */
/* A recording may contain commands, and a domain with publishers may be a running robot. */
#ifndef TOPICCTL_GUARD_H
#define TOPICCTL_GUARD_H

#include "routes.h"

/* Fails if the domain has a publisher. Returns 0 or the exit status. */
int check_domain_unused(void);

/*
 * The same, but accepts the publishers of processes that are downstream of the topics of @table,
 * unless they are publishing on one of those topics.
 */
int check_domain_has_only_nodes(const struct routing_table *table);

/* Sets is_node_output for each topic of @table that a downstream process publishes. */
void mark_node_outputs(const struct routing_table *table);

#endif
