// SPDX-License-Identifier: MIT
// Serializes the benchmark's values with Fast CDR, one call for each field, as the type support
// that ROS 2 generates does.
#ifndef BENCH_TYPED_FAST_CDR_HPP
#define BENCH_TYPED_FAST_CDR_HPP

#include <fastcdr/Cdr.h>
#include <fastcdr/FastBuffer.h>

#include <topicdev.hpp>

#include "Image.h"
#include "Imu.h"
#include "PointCloud2.h"

namespace fast_cdr
{
using eprosima::fastcdr::Cdr;
using eprosima::fastcdr::FastBuffer;
namespace messages = topicdev::msg::typed;

enum class Direction {
	serialize,
	deserialize
};

template <Direction direction> class Codec
{
public:
	Codec(void *data, size_t size)
	    : buffer(static_cast<char *>(data), size),
	      cdr(buffer, Cdr::DEFAULT_ENDIAN, Cdr::DDS_CDR)
	{
		if constexpr (direction == Direction::serialize)
			cdr.serialize_encapsulation();
		else
			cdr.read_encapsulation();
	}

	void process(messages::Imu &imu)
	{
		const auto process_vector = [this](messages::Vector3 &vector) {
			process_fields(vector.x, vector.y, vector.z);
		};

		process(imu.header);
		process_fields(imu.orientation.x, imu.orientation.y, imu.orientation.z,
			       imu.orientation.w, imu.orientation_covariance);
		process_vector(imu.angular_velocity);
		process_fields(imu.angular_velocity_covariance);
		process_vector(imu.linear_acceleration);
		process_fields(imu.linear_acceleration_covariance);
	}

	void process(messages::Image &image)
	{
		process(image.header);
		process_fields(image.height, image.width, image.encoding, image.is_bigendian,
			       image.step, image.data);
	}

	void process(messages::PointCloud2 &cloud)
	{
		auto field_count = static_cast<uint32_t>(cloud.fields.size());

		process(cloud.header);
		process_fields(cloud.height, cloud.width, field_count);
		cloud.fields.resize(field_count);
		for (auto &field : cloud.fields)
			process_fields(field.name, field.offset, field.datatype, field.count);
		process_fields(cloud.is_bigendian, cloud.point_step, cloud.row_step, cloud.data,
			       cloud.is_dense);
	}

private:
	FastBuffer buffer;
	Cdr cdr;

	void process(messages::StampedHeader &header)
	{
		process_fields(header.stamp.sec, header.stamp.nanosec, header.frame_id);
	}

	void process_fields(auto &...fields)
	{
		if constexpr (direction == Direction::serialize)
			(cdr << ... << fields);
		else
			(cdr >> ... >> fields);
	}
};
} // namespace fast_cdr

#endif
