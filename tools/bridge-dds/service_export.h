/* SPDX-License-Identifier: MIT */
/* An export calls a service of this host on behalf of other bridges and of ROS 2 clients. */
#ifndef BRIDGE_DDS_SERVICE_EXPORT_H
#define BRIDGE_DDS_SERVICE_EXPORT_H

#include "service_worker.h"

/* Returns NULL after logging a warning. */
struct service_worker *service_export_start(struct local_topic *local);

#endif
