# SPDX-License-Identifier: MIT

GUEST_PYTEST += $(wildcard tests/tools/topicctl/call/test_*.py)
