# SPDX-License-Identifier: MIT

HOST_PYTEST += tests/libtopicdev/python/test_structs.py tests/libtopicdev/python/test_stubs.py \
	tests/libtopicdev/python/test_docstrings.py tests/libtopicdev/python/test_values.py \
	tests/libtopicdev/python/test_rosbags.py
GUEST_PYTEST += $(addprefix tests/libtopicdev/python/test_,endpoints.py lifetimes.py blocking.py \
	dmabufs.py types.py nodes.py recovery.py stale_bytes.py \
	services.py value_topics.py discovery.py examples.py benchmark.py)

# These tests recompile the library, and pip needs a package index to get setuptools.
LONG_TESTS += tests/libtopicdev/python/test_install.py
LONG_GUEST_TESTS += tests/libtopicdev/python/run_with_sanitizers

.PHONY: test-python python-asan
tests/libtopicdev/python/run_with_sanitizers: | python-asan
python-asan:
	+@$(MAKE) --no-print-directory B=$(B)/$@ python CFLAGS='-O1 -g1 $(SANITIZE_asan)'
	@$(CC) -print-file-name=libasan.so >$(B)/$@/runtime

test-python:
	$(call run_tests,--on host $(filter tests/libtopicdev/python/%,$(HOST_PYTEST) $(LONG_TESTS)) \
		--on $(TEST_KERNEL) \
		$(filter tests/libtopicdev/python/%,$(GUEST_PYTEST) $(LONG_GUEST_TESTS)), \
		python-asan)
