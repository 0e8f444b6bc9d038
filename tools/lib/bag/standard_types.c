// SPDX-License-Identifier: MIT
/* An SQLite bag of ROS 2 Humble or earlier has no definitions, and ROS 2 may not be installed. */
#include <stdlib.h>
#include <string.h>

#include "standard_types.h"
#include "util/text.h"

static const struct {
	const char *name;
	const char *text;
} standard_types[] = {
	{ "action_msgs/msg/GoalInfo",
	  "unique_identifier_msgs/UUID goal_id\nbuiltin_interfaces/Time stamp\n" },
	{ "action_msgs/msg/GoalStatus", "GoalInfo goal_info\nint8 status\n" },
	{ "action_msgs/msg/GoalStatusArray", "GoalStatus[] status_list\n" },
	{ "action_msgs/srv/CancelGoal",
	  "GoalInfo goal_info\n---\nint8 return_code\nGoalInfo[] goals_canceling\n" },
	{ "diagnostic_msgs/msg/DiagnosticArray",
	  "std_msgs/Header header\nDiagnosticStatus[] status\n" },
	{ "diagnostic_msgs/msg/DiagnosticStatus",
	  "byte level\nstring name\nstring message\nstring hardware_id\nKeyValue[] values\n" },
	{ "diagnostic_msgs/msg/KeyValue", "string key\nstring value\n" },
	{ "example_interfaces/action/Fibonacci",
	  "int32 order\n---\nint32[] sequence\n---\nint32[] sequence\n" },
	{ "example_interfaces/srv/AddTwoInts", "int64 a\nint64 b\n---\nint64 sum\n" },
	{ "geometry_msgs/msg/Point", "float64 x\nfloat64 y\nfloat64 z\n" },
	{ "geometry_msgs/msg/PointStamped", "std_msgs/Header header\nPoint point\n" },
	{ "geometry_msgs/msg/Pose", "Point position\nQuaternion orientation\n" },
	{ "geometry_msgs/msg/PoseArray", "std_msgs/Header header\nPose[] poses\n" },
	{ "geometry_msgs/msg/PoseStamped", "std_msgs/Header header\nPose pose\n" },
	{ "geometry_msgs/msg/PoseWithCovariance", "Pose pose\nfloat64[36] covariance\n" },
	{ "geometry_msgs/msg/PoseWithCovarianceStamped",
	  "std_msgs/Header header\nPoseWithCovariance pose\n" },
	{ "geometry_msgs/msg/Quaternion", "float64 x\nfloat64 y\nfloat64 z\nfloat64 w 1\n" },
	{ "geometry_msgs/msg/Transform", "Vector3 translation\nQuaternion rotation\n" },
	{ "geometry_msgs/msg/TransformStamped",
	  "std_msgs/Header header\nstring child_frame_id\nTransform transform\n" },
	{ "geometry_msgs/msg/Twist", "Vector3 linear\nVector3 angular\n" },
	{ "geometry_msgs/msg/TwistStamped", "std_msgs/Header header\nTwist twist\n" },
	{ "geometry_msgs/msg/TwistWithCovariance", "Twist twist\nfloat64[36] covariance\n" },
	{ "geometry_msgs/msg/TwistWithCovarianceStamped",
	  "std_msgs/Header header\nTwistWithCovariance twist\n" },
	{ "geometry_msgs/msg/Vector3", "float64 x\nfloat64 y\nfloat64 z\n" },
	{ "geometry_msgs/msg/Vector3Stamped", "std_msgs/Header header\nVector3 vector\n" },
	{ "geometry_msgs/msg/Wrench", "Vector3 force\nVector3 torque\n" },
	{ "geometry_msgs/msg/WrenchStamped", "std_msgs/Header header\nWrench wrench\n" },
	{ "nav_msgs/msg/MapMetaData",
	  "builtin_interfaces/Time map_load_time\nfloat32 resolution\nuint32 width\n"
	  "uint32 height\ngeometry_msgs/Pose origin\n" },
	{ "nav_msgs/msg/OccupancyGrid", "std_msgs/Header header\nMapMetaData info\nint8[] data\n" },
	{ "nav_msgs/msg/Odometry",
	  "std_msgs/Header header\nstring child_frame_id\n"
	  "geometry_msgs/PoseWithCovariance pose\ngeometry_msgs/TwistWithCovariance twist\n" },
	{ "nav_msgs/msg/Path", "std_msgs/Header header\ngeometry_msgs/PoseStamped[] poses\n" },
	{ "rcl_interfaces/msg/Log",
	  "builtin_interfaces/Time stamp\nuint8 level\nstring name\nstring msg\nstring file\n"
	  "string function\nuint32 line\n" },
	{ "rcl_interfaces/msg/Parameter", "string name\nParameterValue value\n" },
	{ "rcl_interfaces/msg/ParameterEvent",
	  "builtin_interfaces/Time stamp\nstring node\nParameter[] new_parameters\n"
	  "Parameter[] changed_parameters\nParameter[] deleted_parameters\n" },
	{ "rcl_interfaces/msg/ParameterValue",
	  "uint8 type\nbool bool_value\nint64 integer_value\nfloat64 double_value\n"
	  "string string_value\nbyte[] byte_array_value\nbool[] bool_array_value\n"
	  "int64[] integer_array_value\nfloat64[] double_array_value\n"
	  "string[] string_array_value\n" },
	{ "rosgraph_msgs/msg/Clock", "builtin_interfaces/Time clock\n" },
	{ "sensor_msgs/msg/CameraInfo",
	  "std_msgs/Header header\nuint32 height\nuint32 width\nstring distortion_model\n"
	  "float64[] d\nfloat64[9] k\nfloat64[9] r\nfloat64[12] p\nuint32 binning_x\n"
	  "uint32 binning_y\nRegionOfInterest roi\n" },
	{ "sensor_msgs/msg/CompressedImage",
	  "std_msgs/Header header\nstring format\nuint8[] data\n" },
	{ "sensor_msgs/msg/Image",
	  "std_msgs/Header header\nuint32 height\nuint32 width\nstring encoding\n"
	  "uint8 is_bigendian\nuint32 step\nuint8[] data\n" },
	{ "sensor_msgs/msg/Imu",
	  "std_msgs/Header header\ngeometry_msgs/Quaternion orientation\n"
	  "float64[9] orientation_covariance\ngeometry_msgs/Vector3 angular_velocity\n"
	  "float64[9] angular_velocity_covariance\ngeometry_msgs/Vector3 linear_acceleration\n"
	  "float64[9] linear_acceleration_covariance\n" },
	{ "sensor_msgs/msg/JointState",
	  "std_msgs/Header header\nstring[] name\nfloat64[] position\nfloat64[] velocity\n"
	  "float64[] effort\n" },
	{ "sensor_msgs/msg/Joy", "std_msgs/Header header\nfloat32[] axes\nint32[] buttons\n" },
	{ "sensor_msgs/msg/LaserScan",
	  "std_msgs/Header header\nfloat32 angle_min\nfloat32 angle_max\n"
	  "float32 angle_increment\nfloat32 time_increment\nfloat32 scan_time\n"
	  "float32 range_min\nfloat32 range_max\nfloat32[] ranges\nfloat32[] intensities\n" },
	{ "sensor_msgs/msg/MagneticField",
	  "std_msgs/Header header\ngeometry_msgs/Vector3 magnetic_field\n"
	  "float64[9] magnetic_field_covariance\n" },
	{ "sensor_msgs/msg/NavSatFix",
	  "std_msgs/Header header\nNavSatStatus status\nfloat64 latitude\nfloat64 longitude\n"
	  "float64 altitude\nfloat64[9] position_covariance\nuint8 position_covariance_type\n" },
	{ "sensor_msgs/msg/NavSatStatus", "int8 status\nuint16 service\n" },
	{ "sensor_msgs/msg/PointCloud2",
	  "std_msgs/Header header\nuint32 height\nuint32 width\nPointField[] fields\n"
	  "bool is_bigendian\nuint32 point_step\nuint32 row_step\nuint8[] data\nbool is_dense\n" },
	{ "sensor_msgs/msg/PointField",
	  "string name\nuint32 offset\nuint8 datatype\nuint32 count\n" },
	{ "sensor_msgs/msg/RegionOfInterest",
	  "uint32 x_offset\nuint32 y_offset\nuint32 height\nuint32 width\nbool do_rectify\n" },
	{ "sensor_msgs/msg/Temperature",
	  "std_msgs/Header header\nfloat64 temperature\nfloat64 variance\n" },
	{ "std_msgs/msg/Bool", "bool data\n" },
	{ "std_msgs/msg/Byte", "byte data\n" },
	{ "std_msgs/msg/Char", "char data\n" },
	{ "std_msgs/msg/ColorRGBA", "float32 r\nfloat32 g\nfloat32 b\nfloat32 a\n" },
	{ "std_msgs/msg/Empty", "\n" },
	{ "std_msgs/msg/Float32", "float32 data\n" },
	{ "std_msgs/msg/Float32MultiArray", "MultiArrayLayout layout\nfloat32[] data\n" },
	{ "std_msgs/msg/Float64", "float64 data\n" },
	{ "std_msgs/msg/Float64MultiArray", "MultiArrayLayout layout\nfloat64[] data\n" },
	{ "std_msgs/msg/Header", "builtin_interfaces/Time stamp\nstring frame_id\n" },
	{ "std_msgs/msg/Int16", "int16 data\n" },
	{ "std_msgs/msg/Int32", "int32 data\n" },
	{ "std_msgs/msg/Int32MultiArray", "MultiArrayLayout layout\nint32[] data\n" },
	{ "std_msgs/msg/Int64", "int64 data\n" },
	{ "std_msgs/msg/Int8", "int8 data\n" },
	{ "std_msgs/msg/MultiArrayDimension", "string label\nuint32 size\nuint32 stride\n" },
	{ "std_msgs/msg/MultiArrayLayout", "MultiArrayDimension[] dim\nuint32 data_offset\n" },
	{ "std_msgs/msg/String", "string data\n" },
	{ "std_msgs/msg/UInt16", "uint16 data\n" },
	{ "std_msgs/msg/UInt32", "uint32 data\n" },
	{ "std_msgs/msg/UInt64", "uint64 data\n" },
	{ "std_msgs/msg/UInt8", "uint8 data\n" },
	{ "std_msgs/msg/UInt8MultiArray", "MultiArrayLayout layout\nuint8[] data\n" },
	{ "tf2_msgs/msg/TFMessage", "geometry_msgs/TransformStamped[] transforms\n" },
	{ "unique_identifier_msgs/msg/UUID", "uint8[16] uuid\n" },
};

const char *bag_find_standard_type(const struct bag_type_name *type)
{
	char *name = text_format("%s/%s/%s", type->package, type->category, type->interface);
	const char *text = NULL;

	for (size_t i = 0; i < sizeof(standard_types) / sizeof(*standard_types) && !text; i++)
		if (!strcmp(standard_types[i].name, name))
			text = standard_types[i].text;
	free(name);
	return text;
}
