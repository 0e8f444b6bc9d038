// SPDX-License-Identifier: MIT
#include "command.h"
#include "util/units.h"

struct foxglove_options foxglove_options = {
	.address = "127.0.0.1",
	.port = 8765,
	.max_viewers = 16,
	.max_delay_ns = 500 * NS_PER_MS,
};

static const struct command_option options[] = {
	OPTION_COUNT("port", 'p', "N", &foxglove_options.port, 0, UINT16_MAX,
		     "the TCP port, or 0 for any free port (default: 8765)"),
	OPTION_TEXT("address", 0, "IP", &foxglove_options.address,
		    "the local IPv4 or IPv6 address to listen on (default: 127.0.0.1)"),
	OPTION_LIST("allow-origin", 0, "ORIGIN", &foxglove_options.allowed_origins,
		    "also accept web pages from ORIGIN, such as https://example.com; * for any"),
	OPTION_LIST("allow-host", 0, "NAME", &foxglove_options.allowed_hosts,
		    "also accept the host name NAME in a viewer's URL; * for any"),
	OPTION_FLAG("include-restricted", 0, &foxglove_options.include_restricted,
		    "also serve the topics whose mode does not let all users read"),
	OPTION_COUNT("max-viewers", 0, "N", &foxglove_options.max_viewers, 1, 1000,
		     "the maximum number of connected viewers (default: 16)"),
	OPTION_DURATION("max-delay", 0, "TIME", &foxglove_options.max_delay_ns,
			"skip to a topic's newest message when a viewer is this far behind "
			"(default: 500ms)"),
	{},
};

static const struct command_example examples[] = {
	{ "Serve all topics at ws://localhost:8765", "topicctl bridge foxglove" },
	{ "Also accept a viewer that your team hosts",
	  "topicctl bridge foxglove --port 9000 --allow-origin https://viewer.example.com" },
	{},
};

const struct command bridge_foxglove_command = {
	.name = "bridge foxglove",
	.summary = "Serve topics to the Foxglove and Lichtblick viewers",
	.description =
		"Runs a server for Foxglove's WebSocket protocol, and prints its URL on standard "
		"error when it is ready. With --json, it also prints the URL and the port on "
		"standard output.\n"
		"Viewers can only read. The bridge subscribes passively, and only to the topics that "
		"a viewer displays. A slow viewer gets the newest messages and delays nobody.\n"
		"There is no authentication: whoever can connect to the address can read the topics.",
	.options = options,
	.examples = examples,
	.program = "topicctl-foxglove",
	.program_dependency = "libwebsockets and wslay",
};
