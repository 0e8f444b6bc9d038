// SPDX-License-Identifier: GPL-2.0
/* The descriptors of lockstep sessions and of their participants. */
#include <linux/compat.h>
#include <linux/file.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "abi.h"
#include "fd.h"
#include "lockstep_file.h"
#include "lockstep_schedule.h"
#include "lockstep_session.h"

#define TURN_FLAGS (2 * TOPIC_TURN_POLL - 1)
#define MAX_STEP_TIMEOUT_NS (3600ULL * NSEC_PER_SEC)

static const struct file_operations participant_fops;

static long turn_ioctl(struct topic_participant *participant, void __user *argp, size_t size)
{
	struct topic_turn args;
	int ret = topic_copy_in(&args, sizeof(args), argp, size);

	if (ret || args.flags & ~TURN_FLAGS)
		return ret ?: -EINVAL;
	args.result = 0;
	if (args.flags & TOPIC_TURN_LEAVE && !participant->subscriber &&
	    READ_ONCE(participant->session))
		topic_lockstep_report_stopped_node(participant);
	ret = topic_participant_take_turn(participant, &args);
	return ret ?: topic_copy_out(argp, size, &args, sizeof(args));
}

static long set_node_ioctl(struct topic_participant *participant, int fd)
{
	struct file *file = fd == -1 ? NULL : fget(fd);
	struct topic_file_participant *node = NULL;

	if (fd != -1 && !file)
		return -EBADF;
	if (file && file->f_op != &participant_fops) {
		fput(file);
		return -EINVAL;
	}
	if (file)
		node = file->private_data;

	mutex_lock(&topic_lockstep_lock);
	swap(participant->node_file, file);
	participant->node = node ? &node->participant : NULL;
	participant->event_count = U64_MAX;
	if (participant->session) {
		/* A subscriber that its node has released is not initializing. */
		participant->checked_in = true;
		if (participant->turn_granted)
			topic_session_end_turn(participant->session);
		topic_session_schedule(participant->session);
	}
	mutex_unlock(&topic_lockstep_lock);
	if (file)
		fput(file);
	return 0;
}

long topic_participant_ioctl(struct topic_participant *participant, unsigned int cmd,
			     unsigned long arg)
{
	if (TOPIC_CMD(cmd) == TOPIC_CMD(TOPIC_IOC_TURN))
		return turn_ioctl(participant, (void __user *)arg, _IOC_SIZE(cmd));
	if (cmd == TOPIC_IOC_SET_NODE && participant->subscriber &&
	    topic_endpoint_can_be_participant(&participant->subscriber->ep))
		return set_node_ioctl(participant, (int)arg);
	return -ENOTTY;
}

static long participant_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct topic_file_participant *file_participant = file->private_data;

	return topic_participant_ioctl(&file_participant->participant, cmd, arg);
}

static __poll_t participant_poll(struct file *file, poll_table *table)
{
	struct topic_file_participant *file_participant = file->private_data;
	const struct topic_participant *participant = &file_participant->participant;

	poll_wait(file, &file_participant->wait, table);
	if (READ_ONCE(participant->turn_granted) || READ_ONCE(participant->clock_changed))
		return EPOLLIN | EPOLLRDNORM;
	return 0;
}

static int participant_release(struct inode *inode, struct file *file)
{
	struct topic_file_participant *file_participant = file->private_data;

	topic_lockstep_remove_participant(file_participant);
	topic_participant_exit(&file_participant->participant);
	put_pid(file_participant->participant.process);
	topic_uncharge(&file_participant->charge);
	kfree(file_participant);
	return 0;
}

static const struct file_operations participant_fops = {
	.owner = THIS_MODULE,
	.poll = participant_poll,
	.unlocked_ioctl = participant_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.release = participant_release,
};

static int check_participant_args(struct topic_open_participant *args)
{
	if (args->flags & ~TOPIC_PARTICIPANT_RATE || args->reserved)
		return -EINVAL;
	return topic_check_string(args->domain, sizeof(args->domain)) ?:
		       topic_check_label(&args->label);
}

long topic_open_participant_ioctl(void __user *argp, size_t size)
{
	struct topic_file_participant *file_participant =
		kzalloc(sizeof(*file_participant), GFP_KERNEL_ACCOUNT);
	struct topic_fd fd;
	int ret;

	if (!file_participant)
		return -ENOMEM;
	ret = topic_copy_in(&file_participant->args, sizeof(file_participant->args), argp, size);
	ret = ret ?: check_participant_args(&file_participant->args);
	file_participant->uid = current_fsuid();
	if (!ret)
		ret = topic_charge(&file_participant->charge, file_participant->uid,
				   TOPIC_RESOURCE_PARTICIPANT, 0);
	if (!ret)
		ret = topic_fd_prepare(&fd, "[topic-participant]", &participant_fops,
				       file_participant, NULL);
	if (ret) {
		topic_uncharge(&file_participant->charge);
		kfree(file_participant);
		return ret;
	}
	init_waitqueue_head(&file_participant->wait);
	file_participant->participant.wait = &file_participant->wait;
	file_participant->participant.label = &file_participant->args.label;
	file_participant->participant.process = get_pid(task_tgid(current));
	topic_lockstep_add_participant(file_participant);
	return topic_fd_finish(&fd, 0);
}

static bool has_thread_exited(struct pid *thread)
{
	struct task_struct *task = get_pid_task(thread, PIDTYPE_PID);
	bool exited = !task;

	if (task)
		put_task_struct(task);
	return exited;
}

static void begin_step(struct topic_session *session, u64 time_ns)
{
	mutex_lock(&topic_lockstep_lock);
	/* A thread may return after its last message, and leave its subscriber open. */
	if (session->holder && has_thread_exited(session->holder))
		topic_session_end_turn(session);
	session->target_ns = max(time_ns, session->clock.now_ns);
	WRITE_ONCE(session->running, true);
	topic_session_schedule(session);
	mutex_unlock(&topic_lockstep_lock);
}

/* Fills the outputs of @args, and returns an &enum topic_step_result or -errno. */
static int finish_step(struct topic_session *session, struct topic_step *args)
{
	struct topic_participant *participant, *awaited = NULL;
	int result = TOPIC_STEP_DONE;

	mutex_lock(&topic_lockstep_lock);
	/* A participant's check-in can become unnecessary without any call. */
	topic_session_schedule(session);
	if (session->running || !args->time_ns)
		awaited = topic_session_find_awaited(session);
	*args = (struct topic_step){ .time_ns = session->clock.now_ns,
				     .timeout_ns = args->timeout_ns,
				     .generation = session->generation };
	for_each_session_participant(participant, session)
		args->subscriber_count += !!participant->subscriber;
	if (session->overflowed) {
		result = -EMLINK;
	} else if (kfifo_out(&session->departures, &args->participant, 1)) {
		result = TOPIC_STEP_DEPARTED;
	} else if (awaited) {
		topic_participant_describe(awaited, ns_of_pid(session->player), &args->participant);
		result = awaited == session->granted ? TOPIC_STEP_IN_TURN : TOPIC_STEP_STARTING;
	} else if (session->running) {
		/* The check-in has become unnecessary just now. */
		result = -EINTR;
	}
	mutex_unlock(&topic_lockstep_lock);
	return result;
}

static long session_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct topic_session *session = file->private_data;
	void __user *argp = (void __user *)arg;
	struct topic_step args;
	long ret;

	if (TOPIC_CMD(cmd) != TOPIC_CMD(TOPIC_IOC_STEP))
		return -ENOTTY;
	ret = topic_copy_in_writable(&args, sizeof(args), argp, _IOC_SIZE(cmd));
	if (ret || args.time_ns > S64_MAX)
		return ret ?: -EINVAL;
	if (READ_ONCE(session->overflowed))
		return -EMLINK;
	if (args.time_ns) {
		begin_step(session, args.time_ns);
		ret = wait_event_interruptible_timeout(
			session->wait,
			!READ_ONCE(session->running) || !kfifo_is_empty(&session->departures),
			nsecs_to_jiffies(min_t(u64, args.timeout_ns, MAX_STEP_TIMEOUT_NS)));
		if (ret < 0)
			return -ERESTARTNOHAND;
	}
	ret = finish_step(session, &args);
	return topic_copy_out(argp, _IOC_SIZE(cmd), &args, sizeof(args)) ?: ret;
}

static void free_session(struct topic_session *session)
{
	put_pid(session->player);
	topic_uncharge(&session->charge);
	kvfree(session);
}

static int session_release(struct inode *inode, struct file *file)
{
	struct topic_session *session = file->private_data;

	if (session->clock.session_id)
		topic_session_end(session);
	free_session(session);
	return 0;
}

static const struct file_operations session_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = session_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.release = session_release,
};

long topic_open_session_ioctl(void __user *argp, size_t size)
{
	struct topic_open_session args;
	struct topic_session *session;
	struct topic_fd fd;
	int ret;

	ret = topic_copy_in(&args, sizeof(args), argp, size);
	ret = ret ?: topic_check_string(args.domain, sizeof(args.domain));
	if (ret || !args.start_ns || args.start_ns > S64_MAX)
		return ret ?: -EINVAL;
	session = kvzalloc(sizeof(*session), GFP_KERNEL_ACCOUNT);
	if (!session)
		return -ENOMEM;
	INIT_LIST_HEAD(&session->participants);
	hash_init(session->waiters);
	init_waitqueue_head(&session->wait);
	INIT_KFIFO(session->departures);
	memcpy(session->domain, args.domain, sizeof(args.domain));
	session->uid = current_fsuid();
	session->controls_all_users = ns_capable_noaudit(&init_user_ns, CAP_SYS_TIME);
	session->player = get_pid(task_tgid(current));
	session->clock = (struct topic_session_clock){ .start_ns = args.start_ns,
						       .now_ns = args.start_ns,
						       .unix_offset_ns = args.unix_offset_ns };
	atomic64_set(&session->now_ns, args.start_ns);

	ret = topic_charge(&session->charge, session->uid, TOPIC_RESOURCE_WATCH, sizeof(*session));
	ret = ret ?: topic_fd_prepare(&fd, "[topic-session]", &session_fops, session, NULL);
	if (ret) {
		free_session(session);
		return ret;
	}
	return topic_fd_finish(&fd, topic_session_begin(session));
}

long topic_session_clock_ioctl(void __user *argp, size_t size)
{
	struct topic_session_clock clock;
	int ret = topic_copy_in(&clock, sizeof(clock), argp, size);

	if (ret)
		return ret;
	topic_session_get_clock(&clock);
	return topic_copy_out(argp, size, &clock, sizeof(clock));
}
