# SPDX-License-Identifier: MIT
# A robot's position, heading and state.

uint8 PARKED=0
uint8 DRIVING=1

uint8 state
string<=15 frame "map"
Point position
float32 heading  # radians
