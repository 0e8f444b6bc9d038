# SPDX-License-Identifier: MIT

CODEC_FILTER := $(B)/tests/tools/lib/codec/codec_filter

HOST_PYTEST += tests/tools/lib/codec/test_codec.py
TEST_DEPS += $(CODEC_FILTER)

$(CODEC_FILTER).o: LOCAL_CFLAGS += -Itools/lib \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags json-c))

# Without the command line library, so that a dependency on it fails to link.
$(CODEC_FILTER): $(CODEC_FILTER).o $(PROTOBUF_OBJECTS) $(CODEC_STATIC) $(UTIL_STATIC) $(LIB_STATIC)
	$(LINK) $(PROTOBUF_LDLIBS) $(shell pkg-config --libs json-c yaml-0.1) -lm -lunistring $(LIB_LDLIBS)
