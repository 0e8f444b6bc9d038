# SPDX-License-Identifier: MIT

ifneq ($(WITH_FOXGLOVE),)
# A link, because a guest does not know the location of the cache.
FOXGLOVE_NODE_MODULES := $(B)/tests/tools/bridge-foxglove/node_modules

TEST_DEPS += $(TOPICCTL_FOXGLOVE) foxglove-node-modules
GUEST_PYTEST += tests/tools/bridge-foxglove/test_bridge_foxglove.py

.PHONY: foxglove-node-modules
foxglove-node-modules:
	@tools/setup node
	@mkdir -p $(dir $(FOXGLOVE_NODE_MODULES))
	@ln -sfn $(CACHE)/node/node_modules $(FOXGLOVE_NODE_MODULES)
endif
