# SPDX-License-Identifier: MIT

GUEST_PYTEST += $(wildcard tests/tools/topicctl/monitor/test_*.py)
