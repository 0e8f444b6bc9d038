# SPDX-License-Identifier: MIT

RECORDING_PEER := $(B)/tests/tools/topicctl/recording/peer

TEST_DEPS += $(RECORDING_PEER)
GUEST_PYTEST += $(addprefix tests/tools/topicctl/recording/test_recording_,bags.py clocks.py types.py)
LONG_GUEST_TESTS += tests/tools/topicctl/recording/test_recording_long.py

$(RECORDING_PEER): $(RECORDING_PEER).o $(LIB_STATIC)
	$(LINK) $(LIB_LDLIBS)
