# SPDX-License-Identifier: MIT

# The tests are always listed, so that they show as skipped if the bridge is not built.
GUEST_PYTEST += $(addprefix tests/tools/bridge-dds/,test_bridges.py test_ros.py test_command.py \
	test_discovery.py test_services.py)
LONG_GUEST_TESTS += tests/tools/bridge-dds/test_long.py

# A phony target, because tools/setup may install Cyclone DDS after make has read this file.
.PHONY: dds-test-programs
TEST_DEPS += dds-test-programs

ifneq ($(WITH_DDS),)
DDS_TESTS := $(B)/tests/tools/bridge-dds

dds-test-programs: $(TOPICCTL_DDS) \
	$(addprefix $(DDS_TESTS)/,local_peer service_peer cyclone_peer fastdds_peer format_test)

$(DDS_TESTS)/generated/types.c: tests/tools/bridge-dds/types.idl
	@mkdir -p $(@D)
	cd $(@D) && idlc $(abspath $<)

$(DDS_TESTS)/cyclone_peer.o: LOCAL_CFLAGS += $(DDS_CFLAGS) -isystem $(DDS_TESTS)/generated
$(DDS_TESTS)/cyclone_peer.o: $(DDS_TESTS)/generated/types.c
$(DDS_TESTS)/cyclone_peer: %: %.o $(DDS_TESTS)/generated/types.c
	$(LINK) $(DDS_CFLAGS) $(DDS_LDLIBS)

$(DDS_TESTS)/local_peer $(DDS_TESTS)/service_peer: %: %.o $(LIB_STATIC)
	$(LINK) $(LIB_LDLIBS)

$(DDS_TESTS)/format_test.o: LOCAL_CFLAGS += $(HARNESS_CFLAGS) $(TOPICCTL_CFLAGS) -Itools $(DDS_CFLAGS)
$(DDS_TESTS)/format_test.o: $(HARNESS)
$(DDS_TESTS)/format_test: %: %.o $(call objects, \
		$(addprefix tools/bridge-dds/,call_format.c names.c reassembly.c rtps.c sample.c stream.c)) \
		$(CLI_STATIC) $(UTIL_STATIC) $(LIB_STATIC)
	$(LINK) $(TOPICCTL_LDLIBS) $(TOPICCTL_PACKAGE_LDLIBS) $(DDS_LDLIBS) $(LIB_LDLIBS)

# Optimizing the Fast DDS headers takes longer than running the tests.
$(DDS_TESTS)/fastdds_peer.o: LOCAL_CFLAGS += -O0 -g0
$(DDS_TESTS)/fastdds_peer: %: %.o
	$(LINK) -lfastrtps -lfastcdr -lstdc++
endif
