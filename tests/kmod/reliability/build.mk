# SPDX-License-Identifier: MIT
#
# The long runs of docs/reliability.md, longest first. Each boots its own guests.

RELIABILITY_TESTS := $(patsubst %,tests/kmod/reliability/test_%.py,memory races coverage mutations)
RELIABILITY_RUNS := $(foreach test,$(RELIABILITY_TESTS),--on host $(test))
RELIABILITY_PROGRAMS = kselftests $(KSELFTESTS_SOAK)

HOST_PYTEST += tests/kmod/reliability/test_mutation_targets.py

.PHONY: test-reliability
test-reliability:
	$(call run_tests,$(LONG_FLAGS) $(RELIABILITY_RUNS),$(RELIABILITY_PROGRAMS))
