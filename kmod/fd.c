// SPDX-License-Identifier: GPL-2.0
/* Helpers for all of the module's descriptors: creation, deadlines and fdinfo lines. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/time_namespace.h>

#include "fd.h"

/* On success the file owns @object. @mapping is NULL for a file that cannot be mapped. */
int topic_fd_prepare(struct topic_fd *fd, const char *name, const struct file_operations *fops,
		     void *object, struct address_space *mapping)
{
	fd->fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd->fd < 0)
		return fd->fd;
	fd->file = anon_inode_getfile(name, fops, object, O_RDWR);
	if (IS_ERR(fd->file)) {
		put_unused_fd(fd->fd);
		return PTR_ERR(fd->file);
	}
	stream_open(file_inode(fd->file), fd->file);
	fd->file->f_mode |= FMODE_NOWAIT;
	if (mapping)
		fd->file->f_mapping = mapping;
	return 0;
}

/* Installs and returns the descriptor, or else drops it with its object and returns @error. */
int topic_fd_finish(struct topic_fd *fd, int error)
{
	if (error) {
		put_unused_fd(fd->fd);
		fput(fd->file);
		return error;
	}
	fd_install(fd->fd, fd->file);
	return fd->fd;
}

/* Nanoseconds by which CLOCK_MONOTONIC in the caller's time namespace is ahead of the host's. */
s64 topic_get_time_offset(void)
{
	struct timespec64 offset = {};

	timens_add_monotonic(&offset);
	return timespec64_to_ns(&offset);
}

/* Converts to the host's clock. 0, for no deadline, stays 0. */
u64 topic_convert_deadline(u64 user_deadline_ns)
{
	s64 deadline_ns;

	if (!user_deadline_ns)
		return 0;
	deadline_ns = min_t(u64, user_deadline_ns, KTIME_MAX / 2) - topic_get_time_offset();
	return max_t(s64, deadline_ns, 1);
}

/* Escapes @name, so that it cannot add a line. */
void topic_show_name(struct seq_file *seq, const char *key, const char *name)
{
	seq_printf(seq, "%s:\t%*pEhp\n", key, (int)strlen(name), name);
}

void topic_show_filter(struct seq_file *seq, const char *role, const struct topic_filter *filter)
{
	seq_printf(seq, "role:\t%s\nall-domains:\t%d\n", role,
		   !!(filter->flags & TOPIC_FILTER_ALL_DOMAINS));
	topic_show_name(seq, "domain", filter->prefix.domain);
	topic_show_name(seq, "prefix", filter->prefix.name);
}
