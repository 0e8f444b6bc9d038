# SPDX-License-Identifier: MIT
# One GStreamer buffer that is not a sensor_msgs/msg/Image, such as an encoded frame or audio.

builtin_interfaces/Time stamp  # the presentation time, or else the decode time or the publish time
string frame_id  # the coordinate frame
string caps  # the format in GStreamer's notation, or "" for a byte stream of unknown format
bool has_pts  # stamp is the presentation time
bool has_dts  # stamp + dts_offset_ns is the decode time
int64 dts_offset_ns
uint64 duration_ns  # this and the next two fields have all bits set if they are unknown
uint64 offset  # the position of the buffer's start, in a unit that depends on the format
uint64 offset_end
uint32 flags  # GstBufferFlags and GstVideoBufferFlags
uint32[<=4] plane_offsets  # in bytes; empty unless data is raw video
int32[<=4] plane_strides
uint8[] data
