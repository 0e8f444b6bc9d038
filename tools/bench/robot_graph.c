// SPDX-License-Identifier: MIT
/* A mobile robot with an arm. The image is 1080p RGB, and 324 bytes is a ROS 2 Imu. */

#include "robot_graph.h"

/* Bits, so that a set of nodes is a mask. */
enum node {
	HARDWARE = 1 << ROBOT_ROOT_NODE,
	CONTROLLER = 1 << 1,
	ESTIMATOR = 1 << 2,
	CAMERA = 1 << 3,
	LIDAR = 1 << 4,
	DETECTOR = 1 << 5,
	MAPPER = 1 << 6,
	PLANNER = 1 << 7,
	ARM = 1 << 8,
	SAFETY = 1 << 9,
	MONITOR = 1 << 10,
	LOGGER = 1 << 11,
};

static const struct trigger {
	enum node node;
	const char *topic;
} triggers[] = {
	{ CONTROLLER, "joint_states" }, { ESTIMATOR, "imu" },
	{ CAMERA, "sync_pulse" },	{ LIDAR, "sync_pulse" },
	{ DETECTOR, "depth" },		{ MAPPER, "scan" },
	{ PLANNER, "transforms" },	{ ARM, "force_torque" },
	{ SAFETY, "joint_commands" },	{ MONITOR, "stop" },
	{ LOGGER, "transforms" },
};

/* A node's trigger precedes its topics, and its rate is a multiple of each of their rates. */
static const struct definition {
	const char *name;
	unsigned int rate_hz;
	unsigned int size;
	enum node publisher;
	unsigned int subscribers;
} definitions[] = {
	{ "imu", 1000, 324, HARDWARE, ESTIMATOR | SAFETY },
	{ "joint_states", 1000, 128, HARDWARE, CONTROLLER },
	{ "force_torque", 500, 64, HARDWARE, CONTROLLER | ARM },
	{ "wheel_ticks", 200, 32, HARDWARE, ESTIMATOR },
	{ "sync_pulse", 100, 32, HARDWARE, CAMERA | LIDAR },
	{ "bumper", 50, 32, HARDWARE, SAFETY | PLANNER },
	{ "gnss", 10, 128, HARDWARE, ESTIMATOR | MAPPER | LOGGER },
	{ "battery", 10, 64, HARDWARE, SAFETY | MONITOR | PLANNER | LOGGER },
	{ "joint_commands", 1000, 128, CONTROLLER, SAFETY },
	{ "controller_state", 200, 324, CONTROLLER, ARM | LOGGER },
	{ "wheel_commands", 100, 32, CONTROLLER, SAFETY | ESTIMATOR },
	{ "tracking_error", 50, 64, CONTROLLER, PLANNER | MONITOR },
	{ "controller_status", 10, 720, CONTROLLER, MONITOR },
	{ "odometry", 200, 720, ESTIMATOR, CONTROLLER | PLANNER | MAPPER | SAFETY },
	{ "transforms", 100, 324, ESTIMATOR, DETECTOR | MAPPER | PLANNER | ARM | SAFETY | LOGGER },
	{ "pose", 50, 324, ESTIMATOR, PLANNER | MAPPER | DETECTOR },
	{ "imu_bias", 10, 64, ESTIMATOR, MONITOR },
	{ "estimator_status", 10, 720, ESTIMATOR, MONITOR },
	{ "image", 10, 6220800, CAMERA, DETECTOR | MAPPER | LOGGER },
	{ "depth", 20, 524288, CAMERA, DETECTOR | ARM },
	{ "camera_info", 20, 324, CAMERA, DETECTOR | ARM | MAPPER },
	{ "preview", 20, 65536, CAMERA, LOGGER },
	{ "camera_status", 10, 720, CAMERA, MONITOR },
	{ "points", 10, 2097152, LIDAR, DETECTOR | MAPPER },
	{ "scan", 50, 8192, LIDAR, SAFETY | MAPPER | PLANNER },
	{ "lidar_imu", 100, 324, LIDAR, ESTIMATOR },
	{ "sectors", 20, 2048, LIDAR, SAFETY },
	{ "lidar_status", 10, 720, LIDAR, MONITOR },
	{ "objects", 20, 2048, DETECTOR, PLANNER | ARM | LOGGER },
	{ "tracks", 20, 2048, DETECTOR, PLANNER | SAFETY },
	{ "ground", 10, 65536, DETECTOR, MAPPER },
	{ "markers", 10, 8192, DETECTOR, LOGGER },
	{ "detector_status", 10, 720, DETECTOR, MONITOR },
	{ "scan_match", 50, 324, MAPPER, ESTIMATOR },
	{ "costmap", 10, 65536, MAPPER, PLANNER | SAFETY },
	{ "map", 10, 524288, MAPPER, PLANNER },
	{ "keyframe", 10, 720, MAPPER, ESTIMATOR | LOGGER },
	{ "mapper_status", 10, 720, MAPPER, MONITOR },
	{ "velocity", 100, 64, PLANNER, CONTROLLER | SAFETY },
	{ "local_path", 20, 2048, PLANNER, CONTROLLER | LOGGER },
	{ "global_path", 10, 8192, PLANNER, LOGGER },
	{ "goal_feedback", 10, 128, PLANNER, ARM | MONITOR },
	{ "planner_status", 10, 720, PLANNER, MONITOR },
	{ "setpoint", 500, 128, ARM, CONTROLLER },
	{ "gripper", 100, 32, ARM, CONTROLLER },
	{ "tool_pose", 100, 64, ARM, DETECTOR | SAFETY },
	{ "trajectory", 10, 8192, ARM, SAFETY | LOGGER },
	{ "arm_status", 10, 720, ARM, MONITOR },
	{ "limits", 200, 64, SAFETY, CONTROLLER },
	{ "stop", 100, 32, SAFETY, CONTROLLER | PLANNER | ARM | MONITOR | LOGGER },
	{ "zones", 20, 720, SAFETY, PLANNER },
	{ "watchdog", 50, 32, SAFETY, MONITOR },
	{ "safety_status", 10, 720, SAFETY, MONITOR },
	{ "heartbeat", 10, 32, MONITOR, CONTROLLER | ESTIMATOR | CAMERA | LIDAR | ARM | SAFETY },
	{ "summary", 10, 2048, MONITOR, PLANNER | LOGGER },
	{ "cpu_load", 20, 128, MONITOR, LOGGER },
	{ "temperatures", 10, 64, MONITOR, SAFETY | LOGGER },
	{ "disk_rate", 10, 64, LOGGER, MONITOR },
	{ "events", 20, 720, LOGGER, MONITOR },
	{ "logger_status", 10, 720, LOGGER, MONITOR },
};

static_assert(ARRAY_SIZE(definitions) == ROBOT_TOPIC_COUNT);
static_assert(ARRAY_SIZE(triggers) == ROBOT_NODE_COUNT - 1);

static unsigned int find_topic(const char *name)
{
	for (unsigned int id = 0; id < ROBOT_TOPIC_COUNT; id++)
		if (streq(definitions[id].name, name))
			return id;
	errx(2, "the robot has no topic '%s'", name);
}

static struct robot_topic schedule_topic(const struct robot_graph *graph, unsigned int id)
{
	static const struct robot_topic every_tick = { .period = 1 };
	const struct definition *definition = &definitions[id];
	unsigned int node = __builtin_ctz(definition->publisher);
	const struct robot_topic *trigger =
		node == ROBOT_ROOT_NODE ? &every_tick : &graph->topics[graph->trigger_topics[node]];
	unsigned int period = TICKS_PER_SECOND / definition->rate_hz;

	return (struct robot_topic){
		.spec = { .id = id,
			  .size = definition->size,
			  .subscriber_count = __builtin_popcount(definition->subscribers),
			  .publisher_node = node,
			  .subscriber_nodes = definition->subscribers },
		.period = period,
		/* The ID spreads topics of equal rate over the ticks in which the trigger is due. */
		.phase = (trigger->phase + id * trigger->period) % period,
	};
}

static void count_deliveries(struct robot_graph *graph, const struct robot_topic *topic)
{
	for (unsigned int tick = topic->phase; tick < TICKS_PER_ROUND; tick += topic->period) {
		graph->deliveries_by_tick[tick] += topic->spec.subscriber_count;
		graph->deliveries_per_round += topic->spec.subscriber_count;
		for (unsigned int node = 0; node < ROBOT_NODE_COUNT; node++)
			graph->deliveries_by_node[node] += topic->spec.subscriber_nodes >> node & 1;
	}
}

void build_robot_graph(struct robot_graph *graph)
{
	*graph = (struct robot_graph){};
	for (size_t i = 0; i < ARRAY_SIZE(triggers); i++)
		graph->trigger_topics[__builtin_ctz(triggers[i].node)] =
			find_topic(triggers[i].topic);
	for (unsigned int id = 0; id < ROBOT_TOPIC_COUNT; id++) {
		graph->topics[id] = schedule_topic(graph, id);
		count_deliveries(graph, &graph->topics[id]);
	}
}
