/* SPDX-License-Identifier: MIT */
/*
 * An import offers a service of another host or of ROS 2 on this host, through a weak proxy server.
 * The proxy exists only while there is a remote server and no local one.
 */
#ifndef BRIDGE_DDS_SERVICE_IMPORT_H
#define BRIDGE_DDS_SERVICE_IMPORT_H

#include "service_worker.h"

/* Returns NULL after logging a warning. */
struct service_worker *service_import_start(struct local_topic *local);

#endif
