// SPDX-License-Identifier: MIT
/* Validates the command line, and runs the server. */
#include <unistd.h>

#include "access.h"
#include "cli/dispatch.h"
#include "cli/report.h"
#include "command.h"
#include "server.h"

/* A malformed pattern would match nothing, without any sign of the cause. */
static int check_patterns(void)
{
	const struct string_list *origins = &foxglove_options.allowed_origins;
	const struct string_list *hosts = &foxglove_options.allowed_hosts;

	for (size_t i = 0; i < origins->count; i++)
		if (!is_valid_origin_pattern(origins->items[i]))
			return report_usage_error(
				"--allow-origin: expected SCHEME://HOST[:PORT] without a path, not '%s'",
				origins->items[i]);
	for (size_t i = 0; i < hosts->count; i++)
		if (!is_valid_host_pattern(hosts->items[i]))
			return report_usage_error(
				"--allow-host: expected a host name without a port, not '%s'",
				hosts->items[i]);
	return EXIT_SUCCESS;
}

static int run_command(int count __attribute__((unused)), char **operands __attribute__((unused)))
{
	struct listen_socket listener;
	int status = check_patterns();

	if (!status)
		status = listen_socket_open(&listener, foxglove_options.address,
					    foxglove_options.port);
	if (status)
		return status;
	status = server_run(&listener);
	close(listener.fd);
	return status;
}

int main(int argc, char **argv)
{
	return dispatch_launched_command(&bridge_foxglove_command, run_command, argc, argv);
}
