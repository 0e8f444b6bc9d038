# SPDX-License-Identifier: MIT
#
# The plugin is omitted if GStreamer's development files are missing, or if WITH_GSTREAMER is empty.

GSTREAMER_PACKAGES := gstreamer-base-1.0 gstreamer-video-1.0 gstreamer-allocators-1.0
WITH_GSTREAMER ?= $(shell pkg-config --exists 'gstreamer-1.0 >= 1.20' $(GSTREAMER_PACKAGES) && echo yes)
WITH_GSTREAMER := $(WITH_GSTREAMER)

ifneq ($(WITH_GSTREAMER),)
GSTREAMER_PLUGIN := $(B)/lib/gstreamer-1.0/libgsttopicdev.so
GSTREAMER_BUILD := $(B)/tools/gstreamer
GSTREAMER_OBJECTS := $(call objects,$(wildcard tools/gstreamer/*.c))
GSTREAMER_HEADERS := $(GSTREAMER_BUILD)/Image.h $(GSTREAMER_BUILD)/MediaBuffer.h
GSTREAMER_CFLAGS := -I$(GSTREAMER_BUILD) \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(GSTREAMER_PACKAGES)))
GSTREAMER_LDLIBS := $(shell pkg-config --libs $(GSTREAMER_PACKAGES))

all: $(GSTREAMER_PLUGIN)

$(GSTREAMER_BUILD)/Image.h: $(CAMERA_SOURCE)/sensor_msgs/msg/Image.msg \
	$(CAMERA_SOURCE)/std_msgs/msg/Header.msg
$(GSTREAMER_BUILD)/MediaBuffer.h: tools/gstreamer/topicdev_msgs/msg/MediaBuffer.msg
$(GSTREAMER_HEADERS): $(TOPICCTL)
	@mkdir -p $(@D)
	$(TOPICCTL) gen $(firstword $(filter %.msg,$^)) -o $@

$(GSTREAMER_OBJECTS): $(GSTREAMER_HEADERS)
$(GSTREAMER_OBJECTS): private LOCAL_CFLAGS += $(GSTREAMER_CFLAGS) -fPIC -fvisibility=hidden \
	-DVERSION='"$(VERSION)"'

$(GSTREAMER_PLUGIN): $(GSTREAMER_OBJECTS) $(LIB_SHARED)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs -o $@ $^ $(GSTREAMER_LDLIBS)
endif
