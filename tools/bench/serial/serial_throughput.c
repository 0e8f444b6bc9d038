// SPDX-License-Identifier: MIT
/*
 * The serial bridge's throughput over a pseudo-terminal: "make bench-serial". This program is both
 * the device and the application. Under "tools/vm --icount" one nanosecond is one instruction.
 * The optional argument is a number of additional outgoing topics, which stay idle.
 */
#include <err.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <topicdev.h>

#define BURST_LENGTH 128
#define BURST_COUNT 20
#define MAX_SIZE 4096

static unsigned char payload[MAX_SIZE],
	stream[BURST_LENGTH * (MAX_SIZE + TOPICDEV_PACKET_OVERHEAD)];
static struct topicdev_subscriber *subscriber;
static struct topicdev_publisher *publisher;
static int device_fd;

static int check_result(int result)
{
	if (result < 0)
		errx(1, "%s", topicdev_last_error());
	return result;
}

static void transfer_from_device(size_t size, size_t length)
{
	const struct topicdev_message *message;

	if (write(device_fd, stream, length) != (ssize_t)length)
		err(1, "write");
	for (int i = 0; i < BURST_LENGTH; i++) {
		if (!check_result(topicdev_receive(subscriber, &message, TOPICDEV_FOREVER)) ||
		    message->lost || message->size != size)
			errx(1, "a message was lost or has the wrong size");
		topicdev_release(message);
	}
}

static void transfer_to_device(size_t size, size_t length)
{
	for (int i = 0; i < BURST_LENGTH; i++)
		check_result(topicdev_publish(publisher, payload, size, NULL));
	for (ssize_t read_size; length; length -= read_size) {
		read_size = read(device_fd, stream, length);
		if (read_size <= 0)
			err(1, "read");
	}
}

static void measure_throughput(const char *name, void (*transfer_burst)(size_t size, size_t length),
			       size_t size)
{
	size_t length = 0;
	uint64_t start_ns;
	double packet_ns;

	for (int i = 0; i < BURST_LENGTH; i++)
		length += check_result(topicdev_packet_pack(topicdev_packet_key("in"), i, payload,
							    size, stream + length,
							    sizeof(stream) - length));
	transfer_burst(size, length);
	start_ns = topicdev_now_ns();
	for (int i = 0; i < BURST_COUNT; i++)
		transfer_burst(size, length);
	packet_ns = (double)(topicdev_now_ns() - start_ns) / (BURST_LENGTH * BURST_COUNT);
	printf("%-12s %5zu B %9.0f ns per packet %8.1f MB/s on the line\n", name, size, packet_ns,
	       (double)(size + TOPICDEV_PACKET_OVERHEAD) / packet_ns * 1e3);
}

static pid_t start_bridge(int idle_route_count)
{
	char **arguments = calloc(7 + idle_route_count, sizeof(*arguments));
	struct topicdev_peers peers = {};
	int terminal_fd, count = 0;
	pid_t bridge_pid;

	if (!arguments || openpty(&device_fd, &terminal_fd, NULL, NULL, NULL))
		err(1, "open a pseudo-terminal");
	arguments[count++] = "topicctl";
	arguments[count++] = "bridge";
	arguments[count++] = "serial";
	arguments[count++] = ttyname(terminal_fd);
	arguments[count++] = "--in=in";
	arguments[count++] = "--out=out";
	bridge_pid = fork();
	if (bridge_pid < 0)
		err(1, "fork");
	if (!bridge_pid) {
		while (idle_route_count--)
			if (asprintf(&arguments[count++], "--out=idle%d", idle_route_count) < 0)
				err(1, "asprintf");
		execvp(arguments[0], arguments);
		err(1, "%s", arguments[0]);
	}
	free(arguments);
	close(terminal_fd);
	/* The bridge offers its publishers when the line is open. */
	while (!peers.present && !usleep(1000)) {
		if (waitpid(bridge_pid, NULL, WNOHANG))
			errx(1, "the bridge exited");
		check_result(topicdev_subscriber_peers(subscriber, &peers));
	}
	return bridge_pid;
}

int main(int argc, char **argv)
{
	static const size_t sizes[] = { 16, 256, MAX_SIZE };
	pid_t bridge_pid;

	for (size_t i = 0; i < sizeof(payload); i++)
		payload[i] = i;
	check_result(topicdev_subscriber_open(&subscriber, "in", NULL));
	check_result(topicdev_publisher_open(&publisher, "out", NULL));
	bridge_pid = start_bridge(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0);
	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		measure_throughput("from device", transfer_from_device, sizes[i]);
		measure_throughput("to device", transfer_to_device, sizes[i]);
	}
	kill(bridge_pid, SIGINT);
	waitpid(bridge_pid, NULL, 0);
	return 0;
}
