/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_ENDPOINT_FILE_H
#define TOPIC_ENDPOINT_FILE_H

#include <linux/poll.h>
#include <linux/seq_file.h>

#include "endpoint.h"

/* For the file operations of publishers and subscribers. A file's private_data is its endpoint. */
long topic_endpoint_ioctl(struct topic_endpoint *ep, unsigned int cmd, unsigned long arg);
int topic_endpoint_flush(struct file *file, fl_owner_t owner);
void topic_endpoint_fdinfo(struct seq_file *seq, struct file *file);

/*
 * EPOLLPRI stays set until TOPIC_IOC_PEERS. When a read or a write waits through ->poll(), as in
 * io_uring, it would be retried for that event without end. Such a wait asks for edges (or, in
 * older kernels, for one shot) and for errors, but not for hang-ups, which poll() and epoll always
 * ask for.
 */
static inline __poll_t topic_endpoint_poll_peers(const struct topic_endpoint *ep, poll_table *table)
{
	__poll_t events;

	if (likely(!READ_ONCE(ep->peers_changed)))
		return 0;
	events = poll_requested_events(table);
	if (events & (EPOLLET | EPOLLONESHOT) && (events & (EPOLLERR | EPOLLHUP)) == EPOLLERR)
		return 0;
	return EPOLLPRI;
}

#endif
