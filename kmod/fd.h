/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_FD_H
#define TOPIC_FD_H

#include <linux/fs.h>
#include <linux/seq_file.h>
#include <linux/topic.h>

/* A descriptor that is not installed yet. */
struct topic_fd {
	int fd;
	struct file *file;
};

int topic_fd_prepare(struct topic_fd *fd, const char *name, const struct file_operations *fops,
		     void *object, struct address_space *mapping);
int topic_fd_finish(struct topic_fd *fd, int error);

s64 topic_get_time_offset(void);
u64 topic_convert_deadline(u64 user_deadline_ns);

void topic_show_name(struct seq_file *seq, const char *key, const char *name);
void topic_show_filter(struct seq_file *seq, const char *role, const struct topic_filter *filter);

static inline bool topic_is_nowait(const struct kiocb *iocb)
{
	return iocb->ki_flags & IOCB_NOWAIT || iocb->ki_filp->f_flags & O_NONBLOCK;
}

#endif
