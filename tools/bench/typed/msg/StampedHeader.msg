# SPDX-License-Identifier: MIT
# Has the wire format of std_msgs/Header.
builtin_interfaces/Time stamp
string frame_id
