# SPDX-License-Identifier: MIT
uint8 id
float64 value
string<=15 label
int16[<=4] samples
