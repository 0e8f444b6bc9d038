# SPDX-License-Identifier: MIT
#
#   make demo [CAMERA=/dev/video0]

CAMERA_SOURCE := libtopicdev/examples/camera
CAMERA_BUILD := $(B)/$(CAMERA_SOURCE)
CAMERA_EXAMPLES := $(addprefix $(CAMERA_BUILD)/,camera dmabuf_camera planner preview)

TEST_DEPS += $(CAMERA_EXAMPLES)

$(CAMERA_BUILD)/image.h: $(wildcard $(CAMERA_SOURCE)/*/msg/*.msg) $(B)/bin/topicctl
	@mkdir -p $(@D)
	$(B)/bin/topicctl gen $(CAMERA_SOURCE)/sensor_msgs/msg/Image.msg -o $@

$(CAMERA_EXAMPLES:=.o): $(CAMERA_BUILD)/image.h
$(CAMERA_EXAMPLES:=.o): private LOCAL_CFLAGS += -I$(CAMERA_BUILD)
$(CAMERA_EXAMPLES): private LDLIBS += $(LIB_LDLIBS) -lz
$(CAMERA_EXAMPLES): %: %.o $(LIB_STATIC)
	$(LINK)

.PHONY: demo
demo:
	@tools/setup build
	+@$(MAKE) -s $(SUBMAKE_FLAGS) $(CAMERA_EXAMPLES) $(B)/libtopicdev/examples/contract python
	@B=$(B) tools/demo $(CAMERA)
