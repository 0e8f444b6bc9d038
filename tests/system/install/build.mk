# SPDX-License-Identifier: MIT

INSTALL_TESTS := tests/system/install/test_version_compatibility.py tests/system/install/debian

HOST_PYTEST += tests/system/install/test_make_install.py
LONG_TESTS += $(INSTALL_TESTS)

.PHONY: test-install
test-install: TEST_FLAGS += --timeout 3600
test-install:
	$(call run_tests,--on host tests/system/install/test_make_install.py $(INSTALL_TESTS))
