// SPDX-License-Identifier: MIT
/* The kernel's termios2 supports any baud rate. Its header conflicts with libc's <termios.h>. */
#include <asm/termbits.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "line.h"
#include "cli/report.h"
#include "cli/stop.h"
#include "util/units.h"

#define TCP_PREFIX "tcp:"
#define BAUD_ERROR "--baud applies only to a tty"
#define CONNECT_TIMEOUT_NS (3 * NS_PER_SECOND)

static enum line_result fail_open(struct line *line, enum line_result result, const char *error)
{
	snprintf(line->error, sizeof(line->error), "%s", error);
	line_close(line);
	return result;
}

static enum line_result open_stdio(struct line *line)
{
	line->is_finite = true;
	/* Both descriptors may share one open file, so save both flags before changing either. */
	for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO; fd++)
		line->saved_stdio_flags[fd] = fcntl(fd, F_GETFL);
	if (line->needs_input) {
		line->input_fd = STDIN_FILENO;
		fcntl(line->input_fd, F_SETFL,
		      line->saved_stdio_flags[line->input_fd] | O_NONBLOCK);
	}
	if (line->needs_output) {
		line->output_fd = STDOUT_FILENO;
		fcntl(line->output_fd, F_SETFL,
		      line->saved_stdio_flags[line->output_fd] | O_NONBLOCK);
	}
	if (isatty(line->input_fd) || isatty(line->output_fd))
		return fail_open(line, LINE_INVALID, "a terminal must be given by its path");
	return LINE_OPEN;
}

/* Returns 0 or an errno. */
static int connect_socket(int fd, const struct addrinfo *address)
{
	static const int socket_options[][3] = {
		{ IPPROTO_TCP, TCP_NODELAY, 1 },
		/* Keep the backlog in the drop-oldest queues instead of the socket buffer. */
		{ IPPROTO_TCP, TCP_NOTSENT_LOWAT, 4096 },
		/* A device that loses power sends no FIN. Keepalives detect that in about 10 s. */
		{ SOL_SOCKET, SO_KEEPALIVE, 1 },
		{ IPPROTO_TCP, TCP_KEEPIDLE, 2 },
		{ IPPROTO_TCP, TCP_KEEPINTVL, 2 },
		{ IPPROTO_TCP, TCP_USER_TIMEOUT, 10000 },
	};
	socklen_t size = sizeof(int);
	int error;

	for (size_t i = 0; i < ARRAY_SIZE(socket_options); i++)
		if (setsockopt(fd, socket_options[i][0], socket_options[i][1],
			       &socket_options[i][2], size))
			return errno;
	if (connect(fd, address->ai_addr, address->ai_addrlen) && errno != EINPROGRESS)
		return errno;
	if (wait_for_fd(fd, POLLOUT, get_monotonic_ns() + CONNECT_TIMEOUT_NS) != WAIT_READY)
		return ETIMEDOUT;
	return getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) ? errno : error;
}

static enum line_result open_tcp(struct line *line, const char *address)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	const char *port = strrchr(address, ':');
	int has_brackets = port && *address == '[' && port[-1] == ']';
	struct addrinfo *addresses;
	char host[NI_MAXHOST];
	uint64_t port_number;
	int error;

	if (!port || port == address || !parse_count(port + 1, &port_number) || !port_number ||
	    port_number > UINT16_MAX)
		return fail_open(line, LINE_INVALID, "expected tcp:HOST:PORT");
	snprintf(host, sizeof(host), "%.*s", (int)(port - address) - 2 * has_brackets,
		 address + has_brackets);
	error = getaddrinfo(host, port + 1, &hints, &addresses);
	if (error)
		return fail_open(line, LINE_UNAVAILABLE, gai_strerror(error));
	for (struct addrinfo *next = addresses; next && line->input_fd < 0; next = next->ai_next) {
		int fd = socket(next->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

		error = fd < 0 ? errno : connect_socket(fd, next);
		if (!error)
			line->input_fd = line->output_fd = fd;
		else if (fd >= 0)
			close(fd);
	}
	freeaddrinfo(addresses);
	return error ? fail_open(line, LINE_UNAVAILABLE, strerror(error)) : LINE_OPEN;
}

/* Selects raw 8N1 mode without flow control, and ignores the modem control lines. */
static enum line_result configure_tty(struct line *line)
{
	struct termios2 settings;

	if (ioctl(line->input_fd, TCGETS2, &settings))
		return errno == ENOTTY ? fail_open(line, LINE_INVALID, "not a serial line") :
					 fail_open(line, LINE_UNAVAILABLE, strerror(errno));
	/* Two readers would each receive only part of the stream. */
	if (flock(line->input_fd, LOCK_EX | LOCK_NB))
		return fail_open(line, LINE_UNAVAILABLE, "another program has locked the device");
	settings.c_iflag = IGNBRK;
	settings.c_oflag = 0;
	settings.c_lflag = 0;
	settings.c_cflag = (settings.c_cflag & HUPCL) | CS8 | CREAD | CLOCAL | BOTHER;
	settings.c_ispeed = settings.c_ospeed = line->baud;
	settings.c_cc[VMIN] = 1;
	settings.c_cc[VTIME] = 0;
	if (ioctl(line->input_fd, TCSETS2, &settings) || ioctl(line->input_fd, TCGETS2, &settings))
		return fail_open(line, LINE_UNAVAILABLE, strerror(errno));
	/* A driver substitutes a rate that it supports. UART frames tolerate about 4% of error. */
	if (llabs((int64_t)settings.c_ospeed - line->baud) > line->baud / 25)
		return fail_open(line, LINE_INVALID, "the device does not support the baud rate");
	return LINE_OPEN;
}

static enum line_result open_path(struct line *line)
{
	struct stat status;
	int access_mode = O_RDWR, fd;

	if (stat(line->name, &status))
		return fail_open(line, LINE_UNAVAILABLE, strerror(errno));
	if (S_ISFIFO(status.st_mode) && line->needs_input && line->needs_output)
		return fail_open(line, LINE_INVALID,
				 "a pipe has one direction; for both, use - <IN >OUT");
	if (S_ISREG(status.st_mode) && line->needs_output)
		return fail_open(line, LINE_INVALID,
				 "a file can only be read; to write one, use - >FILE");
	if (!S_ISFIFO(status.st_mode) && !S_ISREG(status.st_mode) && !S_ISCHR(status.st_mode))
		return fail_open(line, LINE_INVALID, "not a serial line, a pipe or a regular file");

	if (line->requires_tty && !S_ISCHR(status.st_mode))
		return fail_open(line, LINE_INVALID, BAUD_ERROR);

	/* Open an input pipe with O_RDWR, so that it does not end when its last writer closes. */
	line->is_finite = S_ISREG(status.st_mode);
	if (line->is_finite)
		access_mode = O_RDONLY;
	else if (S_ISFIFO(status.st_mode) && line->needs_output)
		access_mode = O_WRONLY;
	fd = open(line->name, access_mode | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return fail_open(line, line->is_finite ? LINE_INVALID : LINE_UNAVAILABLE,
				 errno == ENXIO && access_mode == O_WRONLY ?
					 "the pipe has no reader" :
					 strerror(errno));
	line->input_fd = access_mode == O_WRONLY ? -1 : fd;
	line->output_fd = access_mode == O_RDONLY ? -1 : fd;
	return S_ISCHR(status.st_mode) ? configure_tty(line) : LINE_OPEN;
}

enum line_result line_open(struct line *line)
{
	bool is_tcp = !strncmp(line->name, TCP_PREFIX, strlen(TCP_PREFIX));
	bool is_stdio = !strcmp(line->name, "-");

	if (line->requires_tty && (is_stdio || is_tcp))
		return fail_open(line, LINE_INVALID, BAUD_ERROR);
	if (is_stdio)
		return open_stdio(line);
	if (is_tcp)
		return open_tcp(line, line->name + strlen(TCP_PREFIX));
	return open_path(line);
}

void line_close(struct line *line)
{
	if (!line_is_open(line))
		return;
	if (!strcmp(line->name, "-"))
		for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO; fd++)
			fcntl(fd, F_SETFL, line->saved_stdio_flags[fd]);
	else
		close(line->input_fd >= 0 ? line->input_fd : line->output_fd);
	line->input_fd = line->output_fd = -1;
}
