// SPDX-License-Identifier: MIT
#include <topicdev/packet.h>

#include "command.h"

struct serial_options serial_options = { .baud = 115200, .max_size = 4096 };

static const struct command_option options[] = {
	OPTION_LIST("in", 0, "ROUTE", &serial_options.in,
		    "publish the device's packets that have this name"),
	OPTION_LIST("out", 0, "ROUTE", &serial_options.out, "send this topic to the device"),
	OPTION_COUNT("baud", 'b', "RATE", &serial_options.baud, 1, UINT32_MAX,
		     "the baud rate of a tty (default: 115200)"),
	OPTION_SIZE("max-size", 0, "SIZE", &serial_options.max_size, 1, TOPICDEV_PACKET_MAX_SIZE,
		    "the maximum payload size for routes without a size (default: 4KiB)"),
	OPTION_COUNT("depth", 0, "N", &serial_options.depth, 1, UINT32_MAX,
		     "capacity of each outgoing queue, in messages (default: 256)"),
	OPTION_LIST("include", 'I', "DIR", &serial_options.include_directories,
		    "also search DIR for the types that .msg files refer to"),
	{},
};

static const struct option_rule rules[] = {
	RULE_REQUIRES("depth", "out"),
	{},
};

static const struct command_example examples[] = {
	{ "Connect a sensor and a motor on a USB serial port",
	  "topicctl bridge serial /dev/ttyACM0 --in imu:Imu.msg --out cmd=motor/speed:4" },
	{ "Receive packets over TCP",
	  "topicctl bridge serial tcp:localhost:5000 --in temperature:4" },
	{},
};

const struct command bridge_serial_command = {
	.name = "bridge serial",
	.operands = "LINE",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Exchange topics with a microcontroller as LibXR packets",
	.description =
		"LINE is a tty, a named pipe, a file to read, tcp:HOST:PORT, or - for standard input "
		"and output. If the line is unavailable or disconnects, the bridge keeps trying to "
		"open it.\n"
		"A ROUTE has the form NAME[=TOPIC][:SIZE|:FILE.msg]. NAME is the device's name for "
		"the topic, and TOPIC is the local name if that differs. SIZE or FILE.msg fixes "
		"the message size; messages of any other size are rejected. The device's "
		"timestamps become source times.\n"
		"Invalid packets and unsent messages are counted and reported.",
	.options = options,
	.rules = rules,
	.examples = examples,
	.program = "topicctl-serial",
};
