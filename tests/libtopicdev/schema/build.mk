# SPDX-License-Identifier: MIT

TYPES_TESTS := $(B)/tests/libtopicdev/schema/schema_test $(B)/tests/libtopicdev/schema/packet_test \
	$(B)/tests/libtopicdev/schema/convert_test

HOST_TESTS += $(TYPES_TESTS)
HOST_PYTEST += tests/libtopicdev/schema/test_definitions.py

$(TYPES_TESTS:=.o): LOCAL_CFLAGS += $(HARNESS_CFLAGS)
$(TYPES_TESTS:=.o): $(HARNESS)
$(TYPES_TESTS): %: %.o $(LIB_STATIC)
	$(LINK) $(LIB_LDLIBS)

MISMATCH_TEST := $(B)/tests/libtopicdev/schema/mismatch_test

GUEST_TESTS += $(MISMATCH_TEST)

$(MISMATCH_TEST).o: private LOCAL_CFLAGS += $(HARNESS_CFLAGS) -I$(TYPED_OUT)
$(MISMATCH_TEST).o: $(HARNESS) $(TYPED_OUT)/pose.h
$(MISMATCH_TEST): %: %.o $(LIB_STATIC)
	$(LINK) $(LIB_LDLIBS)
