# SPDX-License-Identifier: MIT

CORE_TESTS_DIR := $(B)/tests/libtopicdev/core
CORE_TESTS := $(patsubst %.c,$(B)/%,$(wildcard tests/libtopicdev/core/*_test.c))
LONG_MEMORY_TEST := $(CORE_TESTS_DIR)/long/memory_test
MEMORY_TESTS := $(CORE_TESTS_DIR)/memory_test $(LONG_MEMORY_TEST)
ISOLATION_TEST := $(CORE_TESTS_DIR)/isolation_test
CORE_PROGRAMS := $(CORE_TESTS) $(LONG_MEMORY_TEST)
# These also run under the sanitizers, which would distort what the others measure.
LIB_TESTS := $(filter-out $(MEMORY_TESTS) $(ISOLATION_TEST),$(CORE_TESTS))

MODULE_TESTS += $(CORE_TESTS)
LONG_GUEST_TESTS += $(LONG_MEMORY_TEST)
GUEST_PYTEST += tests/libtopicdev/core/test_core_examples.py

$(CORE_PROGRAMS:=.o): LOCAL_CFLAGS := $(HARNESS_CFLAGS) -Wno-missing-field-initializers
$(CORE_PROGRAMS:=.o): $(HARNESS)
$(CORE_PROGRAMS): LDLIBS += $(LIB_LDLIBS)
$(CORE_PROGRAMS): %: %.o $(HARNESS_OBJECTS) $(LIB_STATIC)
	$(LINK)

$(LONG_MEMORY_TEST).o: tests/libtopicdev/core/memory_test.c
	@mkdir -p $(@D)
	$(COMPILE.c) -DLONG_RUN=1 -o $@ $<

$(CORE_TESTS_DIR)/frame_test: LDLIBS += -Wl,--wrap=ioctl
$(ISOLATION_TEST): LDLIBS += -Wl,--wrap=ioctl

# The test reads this file to fill a cgroup with page cache.
$(MEMORY_TESTS): %: | %.sparse
$(MEMORY_TESTS:=.sparse):
	@mkdir -p $(@D)
	truncate --size 136M $@
