# SPDX-License-Identifier: MIT
string text "none"
uint16[] codes
Point[<=2] corners
