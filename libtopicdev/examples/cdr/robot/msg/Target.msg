# SPDX-License-Identifier: MIT
string label
float64 distance
