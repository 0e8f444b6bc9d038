# SPDX-License-Identifier: MIT

GUEST_PYTEST += $(wildcard tests/tools/topicctl/render/test_*.py)
