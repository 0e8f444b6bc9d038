# SPDX-License-Identifier: MIT

HOST_PYTEST += tests/tools/topicctl/cli/test_command_line.py
