# SPDX-License-Identifier: MIT

HOST_PYTEST += $(wildcard tests/tools/topicctl/file/test_*.py)
