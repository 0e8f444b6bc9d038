# SPDX-License-Identifier: MIT
string frame_id "laser"
float32 range_max 30
float32[] ranges
Target[] targets
