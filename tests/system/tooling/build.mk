# SPDX-License-Identifier: MIT

TOOLING_TESTS := $(patsubst %,tests/system/tooling/test_%.py,vm dkms vendor_kernels) \
	tests/system/install/test_topicdev_vm.py

HOST_PYTEST += tests/system/tooling/test_runner.py
LONG_TESTS += $(TOOLING_TESTS)

.PHONY: test-tooling
test-tooling:
	$(call run_tests,$(TOOLING_TESTS:%=--on host %))
