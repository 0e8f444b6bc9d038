/* SPDX-License-Identifier: MIT */
/* All routes, by topic name. Only the main thread calls these functions. */
#ifndef BRIDGE_DDS_ROUTE_TABLE_H
#define BRIDGE_DDS_ROUTE_TABLE_H

/* Records that the endpoints of @topic have changed. Creates a route if a pattern allows one. */
void route_table_mark_dirty(const char *topic);
void route_table_mark_all_dirty(void);

/* Reconciles the dirty routes. */
void route_table_reconcile(void);

void route_table_report_losses(void);
void route_table_print_stats(void);

/* Stops all forwarding, after which the statistics are final. */
void route_table_stop(void);
void route_table_free(void);

#endif
