/* SPDX-License-Identifier: MIT */
/* Publishes the streams that an ingress receives from other bridges. Runs on the ingress thread. */
#ifndef BRIDGE_DDS_INGRESS_BRIDGE_H
#define BRIDGE_DDS_INGRESS_BRIDGE_H

#include "proxy_publisher.h"
#include "sample.h"

struct bridge_sources {
	struct proxy_group *proxies;
	struct bridge_source *list; /* one for each remote host, most recently used first */
	/*
	 * Messages that the full ingress queue rejected and counted in lost_in. They are subtracted
	 * from later sequence gaps, so that they are not counted twice.
	 */
	_Atomic uint64_t rejected_count;
};

void bridge_sources_receive(struct bridge_sources *sources, struct opaque_sample *sample,
			    uint64_t writer);
void bridge_sources_remove_writer(struct bridge_sources *sources, uint64_t writer);
void bridge_sources_free(struct bridge_sources *sources);

#endif
