# SPDX-License-Identifier: MIT

SERIAL_THROUGHPUT := $(B)/tools/bench/serial/serial_throughput

TEST_DEPS += $(SERIAL_THROUGHPUT)

$(SERIAL_THROUGHPUT): %: %.o $(LIB_STATIC)
	$(LINK) $(LIB_LDLIBS)

.PHONY: bench-serial
bench-serial: $(SERIAL_THROUGHPUT) $(TOPICCTL) $(TOPICCTL_SERIAL)
	B=$(B) tools/vm --no-build --icount -- $<
