# SPDX-License-Identifier: MIT
#
# The Foxglove bridge is omitted if libwebsockets or wslay is missing, or if WITH_FOXGLOVE is empty.

# Debian's wslay has no pkg-config file.
WITH_FOXGLOVE ?= $(shell pkg-config --exists 'libwebsockets >= 4.0' && \
	$(CC) -E -include wslay/wslay.h -x c /dev/null >/dev/null 2>&1 && echo yes)
WITH_FOXGLOVE := $(WITH_FOXGLOVE)

ifneq ($(WITH_FOXGLOVE),)
TOPICCTL_FOXGLOVE := $(B)/libexec/topicdev/topicctl-foxglove
FOXGLOVE_CFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags libwebsockets))
FOXGLOVE_LDLIBS := $(shell pkg-config --libs libwebsockets) -lwslay

$(eval $(call define_bridge,foxglove,$(FOXGLOVE_CFLAGS),$(FOXGLOVE_LDLIBS)))
endif
