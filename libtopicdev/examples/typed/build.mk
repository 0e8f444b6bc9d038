# SPDX-License-Identifier: MIT

TYPED := libtopicdev/examples/typed
TYPED_OUT := $(B)/$(TYPED)
TYPED_STRUCT := $(TYPED_OUT)/struct_talker $(TYPED_OUT)/struct_listener
TYPED_PROTOBUF := $(TYPED_OUT)/protobuf_talker $(TYPED_OUT)/protobuf_listener

$(TYPED_OUT)/pose.h: $(TYPED)/Pose.msg $(TYPED)/Point.msg $(B)/bin/topicctl
	@mkdir -p $(@D)
	$(B)/bin/topicctl gen $< -o $@

$(TYPED_OUT)/status.desc $(TYPED_OUT)/status.pb-c.c $(TYPED_OUT)/status.pb-c.h &: $(TYPED)/status.proto
	@mkdir -p $(TYPED_OUT)
	protoc -I$(TYPED) --c_out=$(TYPED_OUT) --include_imports -o $(TYPED_OUT)/status.desc $<

$(TYPED_OUT)/status.h: $(TYPED_OUT)/status.desc $(B)/bin/topicctl
	$(B)/bin/topicctl gen --protobuf robot.Status $< -o $@

$(TYPED_OUT)/status.pb-c.o: $(TYPED_OUT)/status.pb-c.c
	$(COMPILE.c) -o $@ $<

$(TYPED_STRUCT:=.o) $(TYPED_PROTOBUF:=.o): private LOCAL_CFLAGS += -I$(TYPED_OUT)
$(TYPED_STRUCT:=.o): $(TYPED_OUT)/pose.h
$(TYPED_PROTOBUF:=.o): $(TYPED_OUT)/status.h $(TYPED_OUT)/status.pb-c.h

$(TYPED_STRUCT): %: %.o $(LIB_STATIC)
	$(LINK) $(LIB_LDLIBS)

$(TYPED_PROTOBUF): %: %.o $(TYPED_OUT)/status.pb-c.o $(LIB_STATIC)
	$(LINK) -lprotobuf-c $(LIB_LDLIBS)

TEST_DEPS += $(TYPED_STRUCT) $(TYPED_PROTOBUF)
