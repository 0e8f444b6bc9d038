// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "address.h"
#include "device.h"
#include "participant.h"

uint64_t td_process_session_id;
__thread uint64_t td_node_turn_session_id;

/* Programs that have equal names, such as Python scripts, differ in their command lines. */
static char command_line[TOPIC_ORDER_KEY_SIZE];

static void read_command_line(void)
{
	int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
	ssize_t size;

	if (fd < 0)
		return;
	size = read(fd, command_line, sizeof(command_line) - 1);
	close(fd);
	for (ssize_t i = 0; i < size; i++)
		if (!command_line[i])
			command_line[i] = ' ';
}

void td_participant_open(struct td_handle *handle, const char *node_name, const char *domain)
{
	struct topic_open_participant args = { .flags = node_name ? 0 : TOPIC_PARTICIPANT_RATE };
	int device;

	handle->fd = -1;
	if (td_set_label(&args.label, NULL, node_name) ||
	    (node_name && td_set_domain(args.domain, domain)))
		return;
	device = td_device_try_open();
	if (device < 0)
		return;
	td_handle_open(handle, device, TOPIC_IOC_OPEN_PARTICIPANT, &args);
	close(device);
}

int td_participant_update(int fd, uint32_t flags, uint64_t deadline_ns, struct topic_turn *turn)
{
	static pthread_once_t command_line_once = PTHREAD_ONCE_INIT;

	turn->flags = flags;
	turn->result = 0;
	turn->deadline_ns = deadline_ns;
	turn->order_key = 0;
	if (turn->clock.session_id) {
		pthread_once(&command_line_once, read_command_line);
		turn->order_key = (uintptr_t)command_line;
	}
	if (ioctl(fd, TOPIC_IOC_TURN, turn))
		return -errno;
	if (turn->clock.session_id)
		store_relaxed(&td_process_session_id, turn->clock.session_id);
	return 0;
}

void td_participant_notify(int fd, uint32_t flags)
{
	if (fd >= 0)
		td_participant_update(fd, flags, 0, &(struct topic_turn){});
}

/* It stays open, because any thread may be reading the clock. */
static int get_clock_device(void)
{
	static struct td_handle device = { .fd = -1 };
	int fd;

	td_lock_handles();
	if (device.fd < 0)
		td_handle_add(&device, td_device_try_open());
	fd = device.fd;
	td_unlock_handles();
	return fd;
}

/* A cached time would stay frozen in a process that does not notice the end of the session. */
bool td_read_session_clock(uint64_t session_id, struct topic_session_clock *clock)
{
	int saved_errno = errno;

	*clock = (struct topic_session_clock){ .session_id = session_id };
	if (ioctl(get_clock_device(), TOPIC_IOC_SESSION_CLOCK, clock))
		clock->session_id = 0;
	if (!clock->session_id)
		__atomic_compare_exchange_n(&td_process_session_id, &session_id, 0, false,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	errno = saved_errno;
	return clock->session_id;
}
