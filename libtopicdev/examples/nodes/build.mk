# SPDX-License-Identifier: MIT

NODE_EXAMPLES := $(patsubst %.c,$(B)/%,$(wildcard libtopicdev/examples/nodes/*.c))

$(B)/libtopicdev/examples/nodes/libuv: private LDLIBS += -luv
$(NODE_EXAMPLES): %: %.o $(LIB_STATIC)
	$(LINK) $(LIB_LDLIBS)
