# SPDX-License-Identifier: MIT
string data
