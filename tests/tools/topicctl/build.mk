# SPDX-License-Identifier: MIT

ENDPOINT_HELPER := $(B)/tests/tools/topicctl/endpoint_helper
CONFIGURED_ENDPOINT := $(B)/tests/tools/topicctl/configured_endpoint

$(ENDPOINT_HELPER) $(CONFIGURED_ENDPOINT): %: %.o $(LIB_STATIC)
	$(LINK) $(LIB_LDLIBS)

TEST_DEPS += $(TOPICCTL) $(ENDPOINT_HELPER) $(CONFIGURED_ENDPOINT)
