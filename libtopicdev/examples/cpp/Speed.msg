# SPDX-License-Identifier: MIT
uint32 step
float64 metres_per_second
