# SPDX-License-Identifier: MIT

GUEST_PYTEST += $(wildcard tests/tools/topicctl/pub/test_*.py)
