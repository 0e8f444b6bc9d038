# SPDX-License-Identifier: MIT

LOCKSTEP_RELAY := $(B)/tools/bench/lockstep/relay

TEST_DEPS += $(LOCKSTEP_RELAY)

$(LOCKSTEP_RELAY): %: %.o $(LIB_STATIC)
	$(LINK) $(LIB_LDLIBS)

.PHONY: bench-lockstep
bench-lockstep: $(LOCKSTEP_RELAY) $(TOPICCTL)
	B=$(B) tools/vm --no-build $(VM_OPTIONS) -- python3 tools/bench/lockstep/measure.py $(TOPICCTL) $< $(ARGS)
