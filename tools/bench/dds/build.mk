# SPDX-License-Identifier: MIT

BENCH_PROGRAMS += dds-bridge-small=tools/bench/dds/bench-small \
	dds-bridge-large=tools/bench/dds/bench-large

# A phony target, because tools/setup may install Cyclone DDS after make has read this file.
.PHONY: dds-bench-programs
BENCH_DEPS += dds-bench-programs

ifneq ($(WITH_DDS),)
DDS_BENCH := $(B)/tools/bench/dds

dds-bench-programs: $(TOPICCTL) $(TOPICCTL_DDS) $(DDS_BENCH)/throughput

$(DDS_BENCH)/generated/payload.c: tools/bench/dds/payload.idl
	@mkdir -p $(@D)
	cd $(@D) && idlc $(abspath $<)

$(DDS_BENCH)/throughput.o: LOCAL_CFLAGS += $(DDS_CFLAGS) -isystem $(DDS_BENCH)/generated
$(DDS_BENCH)/throughput.o: $(DDS_BENCH)/generated/payload.c
$(DDS_BENCH)/throughput: %: %.o $(DDS_BENCH)/generated/payload.c $(LIB_STATIC)
	$(LINK) $(DDS_CFLAGS) $(DDS_LDLIBS) $(LIB_LDLIBS)
endif
