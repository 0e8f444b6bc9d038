# SPDX-License-Identifier: MIT

FRAME_PUBLISHER := $(B)/tests/tools/topicctl/frames/frame_publisher

$(FRAME_PUBLISHER).o: LOCAL_CFLAGS := -Itests/harness
$(FRAME_PUBLISHER): $(FRAME_PUBLISHER).o $(HARNESS_OBJECTS) $(LIB_STATIC)
	$(LINK) $(LIB_LDLIBS)

TEST_DEPS += $(FRAME_PUBLISHER)
GUEST_PYTEST += tests/tools/topicctl/frames/test_frames.py
