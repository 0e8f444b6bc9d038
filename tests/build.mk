# SPDX-License-Identifier: MIT
#
# A test is an executable that prints TAP, or a pytest file. The Makefile includes every build.mk
# under tests/, parents first, and each appends its tests to these variables:
#
#   HOST_TESTS, HOST_PYTEST     need no module, and run on the host
#   GUEST_TESTS, GUEST_PYTEST   run in the guest of "make test"
#   MODULE_TESTS                run in that guest, and on every other kernel
#   DEBUG_TESTS                 run with MODULE_TESTS, but only on the debug kernel
#   LONG_TESTS                  run only in "make test-all", on the host; they may boot guests
#   LONG_GUEST_TESTS            run only in "make test-all", in a separate guest
#   TEST_DEPS                   other targets that must be built before the tests run

TEST_KERNEL := $(or $(KERNEL),6.12)

# Many long tests run for a fixed duration, so parallel jobs save time even with few CPUs.
LONG_FLAGS := --timeout 14400 --jobs 4

# An object that includes the kselftest harness needs $(HARNESS_CFLAGS), and $(HARNESS) as a
# prerequisite.
HARNESS := $(CACHE)/source/kselftest_harness.h
HARNESS_CFLAGS := -isystem $(dir $(HARNESS)) -Itests/harness -Wno-missing-prototypes -Wno-sign-compare

# The implementation of tests/harness/process.h.
HARNESS_OBJECTS := $(B)/tests/harness/process.o

$(HARNESS):
	tools/setup source

# $(call get_module_tests,KERNEL)
get_module_tests = $(MODULE_TESTS) $(if $(filter debug,$(1)),$(DEBUG_TESTS))

# $(call get_module_runs,KERNELS): the arguments of tests/run for one guest of each kernel.
get_module_runs = $(foreach k,$(1),--on $(k) $(call get_module_tests,$(k)))

QUICK_HOST_TESTS = $(HOST_TESTS) $(HOST_PYTEST)
QUICK_GUEST_TESTS = $(call get_module_tests,$(TEST_KERNEL)) $(GUEST_TESTS) $(GUEST_PYTEST)
QUICK_TESTS = $(QUICK_HOST_TESTS) $(QUICK_GUEST_TESTS)
QUICK_RUNS = --on host $(QUICK_HOST_TESTS) --on $(TEST_KERNEL) $(QUICK_GUEST_TESTS)

# $(call run_tests,ARGUMENTS OF tests/run,TARGETS TO BUILD FIRST)
define run_tests
@tools/setup build test venv source
+@$(MAKE) -s $(SUBMAKE_FLAGS) all $(TEST_DEPS) $(2)
@B=$(B) $(VENV)/bin/python3 tests/run $(TEST_FLAGS) $(1)
endef

.PHONY: test test-module test-all test-programs

# Everything that "make lint" checks. run_with_sanitizers would only build the same sources again.
test-programs:
	+@$(MAKE) --no-print-directory all $(TEST_DEPS) $(QUICK_TESTS) $(LONG_TESTS) \
		$(filter-out %/run_with_sanitizers,$(LONG_GUEST_TESTS)) $(RELIABILITY_PROGRAMS)

# ALL_KERNELS=y adds the module's tests on the other kernels, and the tooling tests. All share one queue,
# longest first, so that no CPU is idle between them. Each other kernel's module is built by its
# only guest.
test:
ifeq ($(ALL_KERNELS),y)
	$(call run_tests,--jobs 2 --on $(TEST_KERNEL) $(QUICK_GUEST_TESTS) \
		--on host $(QUICK_HOST_TESTS) $(call get_module_runs,debug 6.1 rt) \
		$(TOOLING_TESTS:%=--on host %), \
		$(QUICK_TESTS) $(DEBUG_TESTS) $(B)/kmod/$(TEST_KERNEL)/topicdev.ko)
else
	$(call run_tests,$(QUICK_RUNS),$(QUICK_TESTS))
endif

test-module: KERNELS ?= $(TEST_KERNEL)
test-module:
	$(call run_tests,$(call get_module_runs,$(KERNELS)),$(call get_module_tests,$(KERNELS)))

# The longest runs start first. The modules are built beforehand, because guests that start in
# parallel would otherwise build the same files concurrently.
test-all:
	$(call run_tests,$(LONG_FLAGS) $(RELIABILITY_RUNS) \
		--on $(TEST_KERNEL) $(LONG_GUEST_TESTS) --on host $(LONG_TESTS) $(QUICK_RUNS) \
		$(call get_module_runs,$(filter-out $(TEST_KERNEL),$(GUEST_KERNELS))) \
		$(PORT_RUNS), \
		$(QUICK_TESTS) $(DEBUG_TESTS) $(LONG_GUEST_TESTS) $(LONG_TESTS) \
		$(RELIABILITY_PROGRAMS) $(PORT_PROGRAMS) $(GUEST_KERNELS:%=$(B)/kmod/%/topicdev.ko))
