# SPDX-License-Identifier: MIT
#
# Each directory defines its targets in a build.mk. All output goes under $(B).

VERSION := $(shell sed -n 's/^.define TOPICDEV_VERSION_[A-Z]* //p' \
	libtopicdev/include/topicdev/base.h | paste -sd.)
B ?= build

# Debian 12's GCC, which builds its packages and the ports, accepts C23 only as gnu2x.
C_STANDARD := gnu23
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Werror
INCLUDES := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iuapi -Ilibtopicdev/include
COMPILE.c = $(CC) -std=$(C_STANDARD) $(INCLUDES) $(CPPFLAGS) $(WARNINGS) -Wmissing-prototypes \
	$(CFLAGS) $(LOCAL_CFLAGS) -MMD -MP -c
COMPILE.cc = $(CXX) -std=gnu++23 $(INCLUDES) -Ilibtopicdev/bindings/cxx $(CPPFLAGS) $(WARNINGS) \
	$(CXXFLAGS) $(LOCAL_CFLAGS) -MMD -MP -c
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

# $(call objects,SOURCES): the corresponding object files.
objects = $(patsubst %,$(B)/%.o,$(basename $(1)))

# $(call find_build_files,DIRECTORIES): every build.mk in those trees, parents first.
find_build_files = $(foreach d,$(1),$(wildcard $(d)/build.mk) \
	$(call find_build_files,$(patsubst %/.,%,$(sort $(wildcard $(d)/*/.)))))

# For recipes that run tools/setup and then a sub-make: use all CPUs unless -j was given.
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

CACHE := $(shell tools/setup --cache)
VENV := $(CACHE)/venv

.PHONY: all clean format lint
.DELETE_ON_ERROR:
.SECONDARY:
all:

include tests/build.mk libtopicdev/build.mk kmod/build.mk packaging/build.mk
include libtopicdev/examples/build.mk $(wildcard libtopicdev/bindings/*/build.mk)
# The bridges and the benchmarks use topicctl's variables.
include tools/topicctl/build.mk $(wildcard tools/bridge-*/build.mk) tools/gstreamer/build.mk
include tools/bench/build.mk $(wildcard tools/bench/*/build.mk)
# tests/system comes last, because it uses the variables of the other tests.
include $(call find_build_files,$(addprefix tests/,kmod fuzz libtopicdev tools system))

$(B)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE.c) -o $@ $<

$(B)/%.o: %.cc
	@mkdir -p $(@D)
	$(COMPILE.cc) -o $@ $<

# FILES="PATH..." limits both targets to those files and directories.
lint:
	@tools/setup build test lint venv source
	@B=$(B) $(VENV)/bin/python3 tools/lint $(FILES)

format:
	@tools/setup lint venv
	@$(VENV)/bin/python3 tools/lint --format $(FILES)

clean:
	$(RM) -r $(B)

-include $(shell find $(B) \( -name cargo -o -path $(B)/kmod -o -name deb \) -prune -o \
	-type f -name '*.d' -print 2>/dev/null)
