# SPDX-License-Identifier: MIT
#
# The oldest and the newest kernel, arm64 in $(B)/arm64 and 32-bit programs in $(B)/i386.

ARM64 := $(CACHE)/kernel-arm64
I386 := $(CACHE)/i386

# Debian's headers choose the architecture, and look for its binutils on the path.
$(B)/kmod/newest/topicdev.ko: export PATH := $(CACHE)/kernel-newest/tools/usr/bin:$(PATH)
$(B)/kmod/newest/topicdev.ko: GUEST_KBUILD_FLAGS += CC=gcc-14
# No BTF is made, so pahole's version is nothing to warn of.
$(B)/kmod/newest/topicdev.ko: GUEST_KBUILD_FLAGS += PAHOLE_VERSION='$$(CONFIG_PAHOLE_VERSION)'
$(B)/kmod/arm64/topicdev.ko: export PATH := $(ARM64)/tools/usr/bin:$(PATH)
$(B)/kmod/arm64/topicdev.ko: GUEST_KBUILD_FLAGS += CC=aarch64-linux-gnu-gcc-12
$(foreach k,5.10 newest arm64,$(B)/kmod/$(k)/topicdev.ko): GUEST_KBUILD_FLAGS += W=1

ARM64_TOOL := $(ARM64)/tools/usr/bin/aarch64-linux-gnu
ARM64_PYTHON := $(B)/arm64/python/topicdev/_native.so
MAKE_arm64 = PKG_CONFIG_SYSROOT_DIR=$(ARM64)/system \
	PKG_CONFIG_SYSTEM_INCLUDE_PATH=$(ARM64)/system/usr/include \
	PKG_CONFIG_LIBDIR=$(ARM64)/system/usr/lib/aarch64-linux-gnu/pkgconfig \
	$(MAKE) --no-print-directory B=$(B)/arm64 C_STANDARD=gnu2x AR=$(ARM64_TOOL)-ar \
	CC='$(ARM64_TOOL)-gcc-12 --sysroot=$(ARM64)/system' \
	CXX='$(ARM64_TOOL)-g++-12 --sysroot=$(ARM64)/system' \
	CPPFLAGS=-I$(ARM64)/system/usr/include/python3.11 PYTHON_EXTENSION=$(ARM64_PYTHON)
MAKE_i386 = $(MAKE) --no-print-directory B=$(B)/i386 C_STANDARD=gnu2x \
	CC='gcc-12 -m32' CXX='g++-12 -m32' \
	CPPFLAGS='-isystem $(I386)/usr/include' LDFLAGS=-L$(I386)/usr/lib/i386-linux-gnu

# $(call ported,ARCHITECTURE,FILES)
ported = $(patsubst $(B)/%,$(B)/$(1)/%,$(2))

PORTABLE_TESTS = $(filter-out $(KSELFTESTS_32),$(MODULE_TESTS)) $(NODE_HOST_TESTS) \
	$(NODE_GUEST_TESTS) $(TYPES_TESTS)
PORT_RUNS = $(foreach k,5.10 newest,--on $(k) $(MODULE_TESTS) $(NODE_GUEST_TESTS)) \
	--on arm64 $(call ported,arm64,$(PORTABLE_TESTS)) \
	--on 6.12 $(call ported,i386,$(PORTABLE_TESTS)) \
	--on debug $(call ported,i386,$(DEBUG_TESTS)) \
	--on host tests/system/ports/test_arm64.py
PORT_PROGRAMS = $(MODULE_TESTS) $(NODE_GUEST_TESTS) tests-arm64 tests-i386

.PHONY: all-arm64 tests-arm64 tests-i386 test-ports

# All but what is made by running topicctl: its manual, and the examples' types.
all-arm64:
	@tools/setup arm64
	+@$(MAKE_arm64) $(call ported,arm64,$(LIB_SHARED) $(TOPICCTL)) python

tests-arm64: all-arm64
tests-arm64 tests-i386: tests-%:
	@tools/setup $*
	+@$(MAKE_$*) $(call ported,$*,$(PORTABLE_TESTS) $(DEBUG_TESTS))

test-ports:
	$(call run_tests,$(PORT_RUNS),$(PORT_PROGRAMS))
