# SPDX-License-Identifier: MIT

NODE_TESTS := $(patsubst %.c,$(B)/%,$(wildcard tests/libtopicdev/node/*_test.c))
NODE_HOST_TESTS := $(B)/tests/libtopicdev/node/rate_test
NODE_GUEST_TESTS := $(filter-out $(NODE_HOST_TESTS),$(NODE_TESTS))

HOST_TESTS += $(NODE_HOST_TESTS)
GUEST_TESTS += $(NODE_GUEST_TESTS) tests/libtopicdev/node/examples_test.sh
TEST_DEPS += $(NODE_EXAMPLES)

$(NODE_TESTS:=.o): LOCAL_CFLAGS += $(HARNESS_CFLAGS) -Wno-unused-parameter
$(NODE_TESTS:=.o): $(HARNESS)
$(NODE_TESTS): %: %.o $(HARNESS_OBJECTS) $(LIB_STATIC)
	$(LINK) $(LIB_LDLIBS)
