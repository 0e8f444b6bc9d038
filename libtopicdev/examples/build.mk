# SPDX-License-Identifier: MIT

EXAMPLES := $(patsubst %.c,$(B)/%,$(wildcard libtopicdev/examples/*.c))

TEST_DEPS += $(EXAMPLES)

$(EXAMPLES): LDLIBS += $(LIB_LDLIBS)
$(EXAMPLES): %: %.o $(LIB_STATIC)
	$(LINK)

include $(wildcard libtopicdev/examples/*/build.mk)
