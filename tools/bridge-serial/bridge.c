// SPDX-License-Identifier: MIT
/*
 * While the line is disconnected, outgoing messages are discarded and counted, because a device that
 * reconnects must not receive stale commands.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "bridge.h"
#include "cli/report.h"
#include "cli/stop.h"
#include "egress.h"
#include "ingress.h"
#include "util/units.h"

/* After this long without input, the parser abandons an incomplete packet. */
#define IDLE_TIMEOUT_NS (20 * NS_PER_MS)
/* The interval between attempts to reopen the line, publishers and subscribers. */
#define RETRY_INTERVAL_NS (250 * NS_PER_MS)
#define DRAIN_TIMEOUT_NS NS_PER_SECOND

/* Indexes in poll_fds */
enum {
	INDEX_STOP,
	INDEX_INPUT,
	INDEX_OUTPUT,
	INDEX_FIRST_ROUTE
};

struct bridge {
	struct line *line;
	struct ingress ingress;
	struct egress egress;
	struct serial_stats stats;
	struct pollfd *poll_fds;
	bool finished;
	int exit_status;
	int64_t idle_deadline_ns;
	char reported_error[LINE_ERROR_SIZE];
};

static void report_stats(struct bridge *bridge, bool is_final)
{
	stats_report(&bridge->stats, topicdev_packet_parser_stats(bridge->ingress.parser),
		     bridge->line->name, is_final);
}

/* @error is an errno, or 0 for end-of-file. */
static void disconnect_line(struct bridge *bridge, int error)
{
	struct line *line = bridge->line;

	topicdev_packet_parser_end(bridge->ingress.parser);
	egress_clear_batch(&bridge->egress);
	line_close(line);
	bridge->finished |= line->is_finite;
	if (line->is_finite && error)
		bridge->exit_status = report_error("%s: %s", line->name, strerror(error));
	if (bridge->finished)
		return;
	ingress_set_offered(&bridge->ingress, false);
	report_notice("lost %s: %s", line->name, error ? strerror(error) : "the device hung up");
}

static void try_connect_line(struct bridge *bridge)
{
	struct line *line = bridge->line;
	enum line_result result = line_open(line);

	if (result == LINE_OPEN) {
		egress_discard_backlog(&bridge->egress);
		ingress_set_offered(&bridge->ingress, true);
		bridge->stats.connections++;
		*bridge->reported_error = '\0';
		report_notice("connected to %s", line->name);
	} else if (result == LINE_INVALID) {
		bridge->exit_status = report_error("cannot use %s: %s", line->name, line->error);
		bridge->finished = true;
	} else if (strcmp(bridge->reported_error, line->error) != 0) {
		memcpy(bridge->reported_error, line->error, LINE_ERROR_SIZE);
		report_notice("waiting for %s: %s", line->name, line->error);
	}
}

static void write_output(struct bridge *bridge)
{
	int error = egress_write_batch(&bridge->egress, bridge->line->output_fd);

	if (error)
		disconnect_line(bridge, error);
}

static void read_input(struct bridge *bridge)
{
	unsigned char bytes[65536];
	ssize_t length = read(bridge->line->input_fd, bytes, sizeof(bytes));

	if (length > 0) {
		topicdev_packet_parser_feed(bridge->ingress.parser, bytes, length);
		bridge->idle_deadline_ns = get_monotonic_ns() + IDLE_TIMEOUT_NS;
	} else if (!length || (errno != EAGAIN && errno != EINTR)) {
		disconnect_line(bridge, length ? errno : 0);
	}
}

/*
 * Polls the line and the subscribers. While a batch is pending, a subscriber reports only the end of
 * its topic. Returns false if poll() fails.
 */
static bool wait_for_io(struct bridge *bridge, int64_t deadline_ns)
{
	int64_t timeout_ns = MIN(deadline_ns, bridge->idle_deadline_ns) - get_monotonic_ns();
	size_t route_count = bridge->egress.routes.count;
	struct pollfd *fds = bridge->poll_fds;

	fds[INDEX_STOP] = (struct pollfd){ .fd = stop_fd(), .events = POLLIN };
	fds[INDEX_INPUT] = (struct pollfd){ .fd = bridge->line->input_fd, .events = POLLIN };
	fds[INDEX_OUTPUT] = (struct pollfd){ .fd = bridge->line->output_fd,
					     .events = bridge->egress.batch_size ? POLLOUT : 0 };
	for (size_t i = 0; i < route_count; i++) {
		struct subscriber_chain *chain = &bridge->egress.routes.items[i].subscribers;
		struct topicdev_subscriber *subscriber = subscriber_chain_get_current(chain);
		struct pollfd *entry = &fds[INDEX_FIRST_ROUTE + i];

		if (bridge->egress.batch_size || !subscriber)
			*entry = (struct pollfd){ .fd = subscriber_chain_get_end_fd(chain) };
		else
			*entry = (struct pollfd){ .fd = topicdev_subscriber_fd(subscriber),
						  .events = POLLIN };
	}
	return poll(fds, INDEX_FIRST_ROUTE + route_count,
		    (int)howmany(MAX(timeout_ns, 0), NS_PER_MS)) >= 0;
}

/* Waits until @deadline_ns at most, and transfers the data that is ready. */
static void transfer_data(struct bridge *bridge, int64_t deadline_ns)
{
	struct egress *egress = &bridge->egress;
	bool was_writing = egress->batch_size;
	const struct pollfd *fds = bridge->poll_fds;
	bool has_messages = false;

	if (!wait_for_io(bridge, deadline_ns))
		return;
	if (fds[INDEX_INPUT].revents) {
		read_input(bridge);
	} else if (fds[INDEX_OUTPUT].revents & (POLLERR | POLLHUP | POLLNVAL)) {
		disconnect_line(bridge, EPIPE);
	} else if (get_monotonic_ns() >= bridge->idle_deadline_ns) {
		topicdev_packet_parser_idle(bridge->ingress.parser);
		bridge->idle_deadline_ns = NO_DEADLINE;
	}
	for (size_t i = 0; i < egress->routes.count; i++) {
		struct route *route = &egress->routes.items[i];
		short events = fds[INDEX_FIRST_ROUTE + i].revents;

		if (was_writing && events)
			bridge->stats.unsent += subscriber_chain_extend(&route->subscribers);
		route->idle = was_writing || !events;
		has_messages |= !route->idle;
	}
	if (has_messages && line_is_open(bridge->line))
		egress_fill_batch(egress);
	else if (has_messages)
		egress_discard_backlog(egress);
	if (egress->batch_size)
		write_output(bridge);
}

/* Sends the messages published before the stop, for at most DRAIN_TIMEOUT_NS. */
static void drain_and_disconnect(struct bridge *bridge)
{
	int64_t deadline_ns = get_monotonic_ns() + DRAIN_TIMEOUT_NS;
	struct pollfd output = { .fd = bridge->line->output_fd, .events = POLLOUT };
	struct egress *egress = &bridge->egress;

	bridge->finished = true;
	egress_shut_down(egress);
	while (line_is_open(bridge->line) && get_monotonic_ns() < deadline_ns) {
		if (!egress->batch_size)
			egress_fill_batch(egress);
		if (!egress->batch_size)
			break;
		if (poll(&output, 1, RETRY_INTERVAL_NS / NS_PER_MS) > 0)
			write_output(bridge);
	}
	disconnect_line(bridge, 0);
	egress_discard_backlog(egress);
}

static void run_event_loop(struct bridge *bridge)
{
	int64_t next_retry_ns;

	signal(SIGPIPE, SIG_IGN);
	stop_on_signals();
	try_connect_line(bridge);
	if (bridge->finished)
		return;
	report_notice("ready: %zu topics in, %zu out", bridge->ingress.routes.count,
		      bridge->egress.routes.count);
	next_retry_ns = get_monotonic_ns() + RETRY_INTERVAL_NS;
	while (!bridge->finished && !stop_requested()) {
		if (get_monotonic_ns() < next_retry_ns) {
			transfer_data(bridge, next_retry_ns);
			continue;
		}
		ingress_reopen(&bridge->ingress);
		egress_resubscribe(&bridge->egress);
		if (!line_is_open(bridge->line))
			try_connect_line(bridge);
		report_stats(bridge, false);
		next_retry_ns = get_monotonic_ns() + RETRY_INTERVAL_NS;
	}
	drain_and_disconnect(bridge);
	report_stats(bridge, true);
}

int bridge_run(struct bridge_config *config)
{
	struct bridge bridge = {
		.line = &config->line,
		.ingress = { .routes = config->incoming,
			     .max_size = config->max_size,
			     .stats = &bridge.stats },
		.egress = { .routes = config->outgoing,
			    .max_size = config->max_size,
			    .depth = config->depth,
			    .stats = &bridge.stats },
		.idle_deadline_ns = NO_DEADLINE,
	};

	bridge.poll_fds = check_alloc(
		calloc(INDEX_FIRST_ROUTE + config->outgoing.count, sizeof(*bridge.poll_fds)));
	bridge.exit_status = ingress_open(&bridge.ingress) ?: egress_open(&bridge.egress);
	if (!bridge.exit_status)
		run_event_loop(&bridge);
	ingress_close(&bridge.ingress);
	egress_close(&bridge.egress);
	free(bridge.poll_fds);
	return bridge.egress.has_failed ? EXIT_FAILURE : bridge.exit_status;
}
