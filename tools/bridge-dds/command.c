// SPDX-License-Identifier: MIT
#include "command.h"

struct dds_options dds_options = {
	.domain = BRIDGE_DOMAIN_UNSET,
	.depth = 4096,
	.queue_bytes = 64 << 20,
};

static const struct command_option options[] = {
	OPTION_LIST("out", 0, "PATTERN", &dds_options.out, "forward these topics from this host"),
	OPTION_LIST("in", 0, "PATTERN", &dds_options.in, "forward these topics to this host"),
	OPTION_LIST("both", 0, "PATTERN", &dds_options.both,
		    "forward these topics in both directions"),
	OPTION_LIST("export", 0, "PATTERN", &dds_options.exports,
		    "let other hosts and ROS 2 call these services of this host"),
	OPTION_LIST("import", 0, "PATTERN", &dds_options.imports,
		    "let this host call these services of other hosts and ROS 2"),
	OPTION_LIST("best-effort", 0, "PATTERN", &dds_options.best_effort,
		    "do not retransmit lost messages of these topics"),
	OPTION_LIST("rate", 0, "PATTERN=HZ", &dds_options.rates,
		    "send only the newest message of each of these topics, at most HZ times per "
		    "second"),
	OPTION_SIZE("bandwidth", 0, "SIZE", &dds_options.bandwidth, 1, UINT64_MAX,
		    "send at most SIZE bytes per second for all topics together"),
	OPTION_COUNT("depth", 0, "N", &dds_options.depth, 1, 65536,
		     "capacity of each outgoing queue, in messages (default: 4096)"),
	OPTION_SIZE("queue-size", 0, "SIZE", &dds_options.queue_bytes, 4096, UINT64_C(1) << 40,
		    "capacity of each outgoing or incoming queue, in bytes (default: 64MiB)"),
	OPTION_LIST("msg-path", 0, "DIR", &dds_options.msg_paths,
		    "search DIR for ROS 2 definitions (PACKAGE/msg/TYPE.msg and "
		    "PACKAGE/srv/TYPE.srv) before $AMENT_PREFIX_PATH"),
	OPTION_LIST("struct", 0, "PATTERN", &dds_options.structs,
		    "publish these ROS 2 topics as plain structs instead of CDR"),
	OPTION_COUNT("ros-history", 0, "N", &dds_options.ros_history, 1, MAX_ROS_HISTORY,
		     "messages to keep from each transient-local ROS 2 publisher "
		     "(default: from their QoS)"),
	OPTION_LIST("latched", 0, "PATTERN", &dds_options.latched,
		    "send the history of these topics to ROS 2 even if subscribers that did not "
		    "request it receive it too"),
	OPTION_TEXT("node", 0, "NAME", &dds_options.node_name,
		    "the bridge's node name in ROS 2 (default: topicdev_HOSTNAME)"),
	OPTION_COUNT("dds-domain", 0, "ID", &dds_options.domain, 0, BRIDGE_DOMAIN_MAX,
		     "the DDS domain (default: $ROS_DOMAIN_ID, the configured domain, or 0)"),
	OPTION_TEXT("config", 0, "FILE", &dds_options.config_path,
		    "the XML configuration of Cyclone DDS (default: $CYCLONEDDS_URI)"),
	OPTION_DURATION("stats", 0, "TIME", &dds_options.stats_interval_ns,
			"print each topic's statistics at this interval, as well as at exit"),
	{},
};

static const struct option_rule rules[] = {
	RULE_REQUIRES("queue-size", "out in both export"),
	RULE_REQUIRES("rate", "out both"),
	RULE_REQUIRES("bandwidth", "out both"),
	RULE_REQUIRES("depth", "out both"),
	RULE_REQUIRES("latched", "out both"),
	RULE_REQUIRES("msg-path", "in both import"),
	RULE_REQUIRES("struct", "in both"),
	RULE_REQUIRES("ros-history", "in both"),
	{},
};

static const struct command_example examples[] = {
	{ "On a robot, send sensor data and receive commands",
	  "topicctl bridge dds --out 'camera/*' --out odom --in cmd_vel" },
	{ "Let other hosts call a planner, and call the services of a ROS 2 arm",
	  "topicctl bridge dds --export plan --import 'arm/*'" },
	{ "Send two frames per second over a slow link",
	  "topicctl bridge dds --out 'camera/*' --rate 'camera/*=2'" },
	{},
};

const struct command bridge_dds_command = {
	.name = "bridge dds",
	.summary = "Connect topics and services to other hosts and to ROS 2",
	.description =
		"Joins a DDS domain with Eclipse Cyclone DDS. Other hosts that run this command "
		"receive each topic with its contract and schema. ROS 2 nodes see CDR and struct "
		"topics under the same names and types. A topic is forwarded only while the "
		"receiving side has a subscriber.\n"
		"A topic or a service is forwarded only if a pattern allows that direction. "
		"Patterns are shell wildcards, except that * also matches a slash.\n"
		"A slow or failed link delays a publisher only if the other host has a blocking "
		"subscriber. Otherwise the bridge drops the oldest queued messages and counts "
		"them.\n"
		"ROS_AUTOMATIC_DISCOVERY_RANGE, ROS_STATIC_PEERS and ROS_LOCALHOST_ONLY apply as "
		"they do to a ROS 2 node.",
	.options = options,
	.rules = rules,
	.examples = examples,
	.program = "topicctl-dds",
	.program_dependency = "Cyclone DDS 0.10 or 11 (cyclonedds-dev)",
};
