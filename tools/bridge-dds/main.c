// SPDX-License-Identifier: MIT
/* The main thread monitors local and DDS discovery and updates the routes. It moves no messages. */
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sys/param.h>

#include "cli/dispatch.h"
#include "cli/report.h"
#include "cli/stop.h"
#include "discovery.h"
#include "discovery_range.h"
#include "instance.h"
#include "participant.h"
#include "ros_graph.h"
#include "route_table.h"
#include "settings.h"
#include "util/units.h"

#define LOSS_REPORT_INTERVAL_NS (2 * NS_PER_SECOND)
#define THREAD_STACK_BYTES (1 << 20)
#define MAX_EVENTS_PER_POLL 1024
/* The largest M_MMAP_THRESHOLD that glibc accepts on a 64-bit machine. */
#define MMAP_THRESHOLD_BYTES (32 << 20)

static void configure_process(void)
{
	pthread_attr_t attributes;

	/* Each ingress and egress has a thread. Default stacks would exhaust 32-bit addresses. */
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	pthread_setattr_default_np(&attributes);
	pthread_attr_destroy(&attributes);
	/* Keep large buffers on the heap, to avoid page faults for every camera frame. */
	if (mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES))
		mallopt(M_TRIM_THRESHOLD, 2 * MMAP_THRESHOLD_BYTES);
}

static bool rescan_local_topics(void)
{
	struct topicdev_topic *topics;
	int count = topicdev_list(NULL, &topics);

	if (count < 0) {
		report_library_error("list topics");
		return false;
	}
	for (int i = 0; i < count; i++)
		route_table_mark_dirty(topics[i].name);
	free(topics);
	route_table_mark_all_dirty();
	return true;
}

static bool read_local_events(struct topicdev_watch *watch)
{
	for (int i = 0; i < MAX_EVENTS_PER_POLL; i++) {
		struct topicdev_event event;
		int result = topicdev_watch_next(watch, &event, 0);

		if (result == -EAGAIN || result == -EINTR)
			break;
		if (result < 0) {
			report_library_error("watch topics");
			return false;
		}
		if (event.kind != TOPICDEV_EVENT_OVERFLOW)
			route_table_mark_dirty(event.topic);
		else if (!rescan_local_topics())
			return false;
	}
	return true;
}

static bool run_event_loop(struct topicdev_watch *watch)
{
	struct pollfd fds[] = {
		{ .fd = topicdev_watch_fd(watch), .events = POLLIN },
		{ .fd = discovery_get_fd(), .events = POLLIN },
		{ .fd = ros_graph_get_fd(), .events = POLLIN },
		{ .fd = stop_fd(), .events = POLLIN },
	};
	int64_t stats_interval_ns = dds_options.stats_interval_ns, next_loss_report_ns = 0;
	int64_t next_stats_ns = stats_interval_ns ? 0 : NO_DEADLINE;

	if (!rescan_local_topics())
		return false;
	route_table_reconcile();
	report_notice("ready in DDS domain %u%s", participant.domain,
		      discovery_range_get_description());

	while (!stop_requested()) {
		int64_t now_ns = get_monotonic_ns(), deadline_ns;

		if (now_ns >= next_loss_report_ns) {
			route_table_report_losses();
			next_loss_report_ns = now_ns + LOSS_REPORT_INTERVAL_NS;
		}
		if (now_ns >= next_stats_ns) {
			route_table_print_stats();
			if (!flush_output())
				return false;
			if (__builtin_add_overflow(now_ns, stats_interval_ns, &next_stats_ns))
				next_stats_ns = NO_DEADLINE;
		}
		deadline_ns = MIN(next_stats_ns, next_loss_report_ns);
		poll(fds, ARRAY_SIZE(fds), (int)((deadline_ns - now_ns) / NS_PER_MS) + 1);

		if (fds[0].revents && !read_local_events(watch))
			return false;
		if (fds[1].revents)
			discovery_apply_changes(route_table_mark_dirty);
		route_table_reconcile();
		ros_graph_update();
	}
	return true;
}

static int run_bridge(int count __attribute__((unused)), char **operands __attribute__((unused)))
{
	struct topicdev_publisher *instance_lock = NULL;
	struct topicdev_watch *watch;
	int status = settings_validate();
	bool succeeded = false;

	if (status)
		return status;
	configure_process();
	stop_on_signals();
	if (topicdev_watch_open(&watch, NULL))
		return report_library_error("watch topics");
	if (participant_join()) {
		instance_lock = instance_acquire_lock(participant.domain);
		succeeded = instance_lock && instance_init_host_id() && ros_graph_start() &&
			    discovery_start() && run_event_loop(watch);
		route_table_stop();
		ros_graph_stop();
		participant_leave();
	}
	route_table_report_losses();
	route_table_print_stats();
	route_table_free();
	discovery_free();
	topicdev_publisher_close(instance_lock);
	topicdev_watch_close(watch);
	return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	return dispatch_launched_command(&bridge_dds_command, run_bridge, argc, argv);
}
