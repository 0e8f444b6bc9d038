# SPDX-License-Identifier: MIT

NODE_OVERHEAD := $(B)/tools/bench/node/overhead

TEST_DEPS += $(NODE_OVERHEAD)

$(NODE_OVERHEAD): %: %.o $(LIB_STATIC)
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $^ $(LIB_LDLIBS)

.PHONY: bench-nodes
bench-nodes: $(NODE_OVERHEAD)
	B=$(B) tools/vm --no-build --icount -- $<
