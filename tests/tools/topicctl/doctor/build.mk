# SPDX-License-Identifier: MIT

GUEST_PYTEST += $(wildcard tests/tools/topicctl/doctor/test_*.py)
