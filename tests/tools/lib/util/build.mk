# SPDX-License-Identifier: MIT

VALUE_WRITER_TEST := $(B)/tests/tools/lib/util/value_writer_test

HOST_TESTS += $(VALUE_WRITER_TEST)

$(VALUE_WRITER_TEST).o: $(HARNESS)
$(VALUE_WRITER_TEST).o: LOCAL_CFLAGS += $(HARNESS_CFLAGS) -Itools/lib
$(VALUE_WRITER_TEST): $(VALUE_WRITER_TEST).o $(UTIL_STATIC)
	$(LINK) -lstdc++ -lm -lunistring
