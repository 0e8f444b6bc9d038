# SPDX-License-Identifier: MIT
#
# The module's tests, which use the raw ABI. Each SUBJECT_test.c is one program.

KSELFTEST := $(B)/tests/kmod
KSELFTEST_SOURCES := $(wildcard tests/kmod/*_test.c)
KSELFTEST_SUPPORT := calls dmabufs reader submitter support
KSELFTESTS := $(KSELFTEST_SOURCES:%.c=$(B)/%)
KSELFTESTS_32 := $(patsubst %,$(KSELFTEST)/m32/%_test,abi delivery ring)
KSELFTESTS_LONG := $(patsubst %,$(KSELFTEST)/long/%_test,kill model ring service_model stress)
# tests/kmod/reliability runs these, on other kernels.
KSELFTESTS_SOAK := $(patsubst %,$(KSELFTEST)/long/%_test,chaos misuse)

DEBUG_TESTS += $(KSELFTEST)/fault_test
MODULE_TESTS += $(filter-out $(DEBUG_TESTS),$(KSELFTESTS)) $(KSELFTESTS_32)
LONG_GUEST_TESTS += $(KSELFTESTS_LONG)

# The harness's assertions expand to a lot of code that runs once, so optimising wastes build time.
KSELFTESTS_64 := $(KSELFTESTS) $(KSELFTESTS_LONG) $(KSELFTESTS_SOAK)
KSELFTEST_OBJECTS := $(addsuffix .o,$(KSELFTESTS_64) $(KSELFTESTS_32))
$(KSELFTEST_OBJECTS): LOCAL_CFLAGS := $(HARNESS_CFLAGS) -O0
$(KSELFTEST_OBJECTS): $(HARNESS)
$(foreach d,$(KSELFTEST) $(KSELFTEST)/m32,$(KSELFTEST_SUPPORT:%=$(d)/%.o)): \
	LOCAL_CFLAGS := -Itests/harness

# Use Debian's GCC, because the default compiler may have no 32-bit runtime.
$(KSELFTEST)/m32/%: override CC := gcc-12
$(KSELFTEST)/m32/%: C_STANDARD := gnu2x
$(KSELFTEST)/m32/%.o: tests/kmod/%.c
	@mkdir -p $(@D)
	$(COMPILE.c) -m32 -o $@ $<

$(KSELFTEST)/m32/%.o: tests/harness/%.c
	@mkdir -p $(@D)
	$(COMPILE.c) -m32 -o $@ $<

$(KSELFTEST)/long/%.o: tests/kmod/%.c
	@mkdir -p $(@D)
	$(COMPILE.c) -DLONG_RUN=1 -o $@ $<

# misuse_test is CPU-bound in user space, and its command table omits most members.
$(foreach d,$(KSELFTEST) $(KSELFTEST)/long,$(d)/misuse_test.o): LOCAL_CFLAGS += -O2 \
	-Wno-missing-field-initializers

# A static program has fewer mappings, so it forks and exits faster.
$(foreach d,$(KSELFTEST) $(KSELFTEST)/long,$(d)/chaos_test $(d)/kill_test): LDLIBS += -static
$(KSELFTEST)/poll_test: LDLIBS += -luring
$(KSELFTESTS_64): %: %.o $(KSELFTEST_SUPPORT:%=$(KSELFTEST)/%.o) $(HARNESS_OBJECTS)
	$(LINK) -pthread

$(KSELFTESTS_32): %: %.o $(KSELFTEST_SUPPORT:%=$(KSELFTEST)/m32/%.o) $(KSELFTEST)/m32/process.o
	$(LINK) -m32 -pthread

.PHONY: kselftests
kselftests: $(KSELFTESTS) $(KSELFTESTS_32)
