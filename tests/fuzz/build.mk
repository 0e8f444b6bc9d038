# SPDX-License-Identifier: MIT
#
# Each NAME_fuzzer.c becomes $(B)/fuzz/NAME_fuzzer. Only FUZZED_SOURCES are rebuilt with
# libFuzzer's instrumentation and the sanitizers. All other code is linked from the normal build.

FUZZ := $(B)/fuzz
FUZZER_SOURCES := $(wildcard tests/fuzz/*_fuzzer.c)
FUZZERS := $(FUZZER_SOURCES:tests/fuzz/%.c=$(FUZZ)/%)
FUZZED_SOURCES := $(wildcard $(addprefix libtopicdev/src/,base/error.c core/service_type.c schema/*.c) \
	$(addprefix tools/lib/,bag/*.c codec/*.c util/json_append.c util/text.c util/value_writer.c) \
	$(addprefix tools/topicctl/recording/,contract.c ros_channel.c) \
	$(addprefix tools/bridge-foxglove/,access.c request.c) \
	$(addprefix tools/lib/mcap/,compression.c crc.c cursor.c definitions.c map.c reader.c \
	record_io.c scan.c))
FUZZ_CC := clang-22 -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZ_CFLAGS = $(TOPICCTL_CFLAGS) $(patsubst -I%,-isystem %,$(shell pkg-config --cflags json-c))

TEST_DEPS += $(FUZZERS)
HOST_PYTEST += tests/fuzz/test_short.py
LONG_TESTS += tests/fuzz/test_long.py

# For "make lint".
$(call objects,$(FUZZER_SOURCES)): LOCAL_CFLAGS += $(FUZZ_CFLAGS)

$(FUZZ)/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) -std=$(C_STANDARD) $(INCLUDES) -Ilibtopicdev/src $(FUZZ_CFLAGS) -MMD -MP -c -o $@ $<

FUZZED_DEFINITIONS := tests/tools/topicctl/gen/definitions/demo/msg
VIEW_FUZZER_OBJECTS := $(FUZZ)/tests/fuzz/view_fuzzer.o $(B)/tests/fuzz/view_fuzzer.o

$(FUZZ)/everything.h: $(wildcard $(FUZZED_DEFINITIONS)/*.msg) $(B)/bin/topicctl
	@mkdir -p $(@D)
	$(B)/bin/topicctl gen $(FUZZED_DEFINITIONS)/Everything.msg -o $@

$(VIEW_FUZZER_OBJECTS): $(FUZZ)/everything.h
$(VIEW_FUZZER_OBJECTS): private FUZZ_CFLAGS += -I$(FUZZ)

$(FUZZ)/parsers.a: $(FUZZED_SOURCES:%.c=$(FUZZ)/%.o) \
		$(filter-out $(call objects,$(FUZZED_SOURCES)),$(LIB_OBJECTS) $(TOPICCTL_OBJECTS) \
		$(TOOL_LIBRARY_OBJECTS))
	$(RM) $@
	$(AR) qcs --thin $@ $^

$(FUZZERS): $(FUZZ)/%: $(FUZZ)/tests/fuzz/%.o $(PROTOBUF_OBJECTS) $(FUZZ)/parsers.a
	$(FUZZ_CC) -o $@ $^ $(PROTOBUF_LDLIBS) $(TOPICCTL_LDLIBS) \
		$(shell pkg-config --libs $(TOPICCTL_PACKAGES)) $(LIB_LDLIBS)

.PHONY: test-fuzz
test-fuzz:
	$(call run_tests,-v --on host tests/fuzz/test_long.py)
