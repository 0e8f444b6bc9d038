# SPDX-License-Identifier: MIT

TEST_DEPS += $(TOPICCTL_SERIAL)
GUEST_PYTEST += tests/tools/bridge-serial/test_bridge_serial.py
