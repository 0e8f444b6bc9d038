# SPDX-License-Identifier: MIT

GUEST_PYTEST += $(filter-out %_long.py,$(wildcard tests/tools/topicctl/play/test_*.py))
LONG_GUEST_TESTS += tests/tools/topicctl/play/test_play_lockstep_long.py

LOCKSTEP_NODE := $(B)/tests/tools/topicctl/play/lockstep_node

$(LOCKSTEP_NODE): $(LOCKSTEP_NODE).o $(LIB_STATIC)
	$(LINK) $(LIB_LDLIBS)

LOCKSTEP_CXX_NODE := $(B)/tests/tools/topicctl/play/lockstep_cxx_node

$(LOCKSTEP_CXX_NODE): $(LOCKSTEP_CXX_NODE).o $(LIB_STATIC)
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $^ $(LIB_LDLIBS)

TEST_DEPS += $(LOCKSTEP_NODE) $(LOCKSTEP_CXX_NODE)
