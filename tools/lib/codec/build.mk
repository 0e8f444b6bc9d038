# SPDX-License-Identifier: MIT
#
# Loading libprotobuf takes longer than most commands run, so the C++ files are built as a plug-in.
# Tests link its objects directly, instead of protobuf_load.c.

TOPICCTL_PROTOBUF := $(B)/libexec/topicdev/topicctl-protobuf.so
PROTOBUF_OBJECTS := $(call objects,$(wildcard tools/lib/codec/*.cc))
PROTOBUF_LDLIBS = $(shell pkg-config --libs protobuf) -lstdc++

# Export the functions that the plug-in calls.
TOPICCTL_LDLIBS += -ldl $(patsubst %,-Xlinker '--export-dynamic-symbol=%',codec_* json_append_* value_writer_* exit_out_of_memory)

# Without -Itools/topicctl, so that the library cannot depend on the command line code.
$(call objects,$(wildcard tools/lib/codec/*.c)): TOPICCTL_CFLAGS := -Itools/lib

$(PROTOBUF_OBJECTS): LOCAL_CFLAGS += -fPIC -Itools/lib \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags json-c protobuf))

$(TOPICCTL_PROTOBUF): $(PROTOBUF_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -shared $(PROTOBUF_LDLIBS)

$(TOPICCTL): | $(TOPICCTL_PROTOBUF)
