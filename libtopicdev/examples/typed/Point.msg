# SPDX-License-Identifier: MIT
# In metres.
float64 x
float64 y
