# SPDX-License-Identifier: MIT
int8 tag -3
float64 x
